"""Compiles calls: of builtins, helpers and ops, and of the three forms that evaluate their own arguments."""

from typing import TYPE_CHECKING, Any

from infermeta.language.evaluate.builtins import BUILTINS
from infermeta.language.evaluate.context import Dead
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame, is_certain
from infermeta.language.evaluate.operators import compare
from infermeta.language.evaluate.tensor import meta_of
from infermeta.language.evaluate.widening import fixed_point
from infermeta.language.syntax.limits import MAX_ITERATIONS
from infermeta.language.syntax.tree import Tree
from infermeta.symbolic.unknown import UNKNOWN, Undetermined

if TYPE_CHECKING:
    from infermeta.language.evaluate.compiler import Compiler
    from infermeta.language.evaluate.rule import Rule

Keywords = tuple[tuple[str, Tree], ...]
# What an item that an open `if` may drop counts as.
_NEUTRAL = {"all": True, "any": False, "sum": 0, "prod": 1}


def compile_call(compiler: "Compiler", name: str, arguments: tuple[Tree, ...], keywords: Keywords) -> Code:
    if "." in name:
        rule, bound = _op_arguments(compiler, name, arguments, keywords)
        if len(rule.output_names) == 1:
            return lambda frame: frame[CONTEXT].call(rule, bound(frame))[0]
        return lambda frame: frame[CONTEXT].call(rule, bound(frame))
    if name in FORMS:
        return FORMS[name](compiler, arguments, keywords)
    if name in BUILTINS:
        return _builtin(compiler, name, arguments)
    helper = compiler.scope.registry.helper(name, compiler.source[2])
    if helper is None:
        raise LookupError(f"{name} is not defined")
    by_name = dict(keywords)
    trees = [*arguments, *[by_name[parameter] for parameter in helper.parameters[len(arguments) :]]]
    codes = [compiler.code(tree) for tree in trees]
    return lambda frame: helper.call(frame[CONTEXT], [code(frame) for code in codes])


def _op_arguments(
    compiler: "Compiler", name: str, arguments: tuple[Tree, ...], keywords: Keywords
) -> tuple["Rule", Code]:
    rule = compiler.scope.registry.rule(name)
    positional = [compiler.code(tree) for tree in arguments]
    named = [(key, compiler.code(tree)) for key, tree in keywords]
    bind = rule.signature.bind
    return rule, lambda frame: bind(
        [code(frame) for code in positional], {key: code(frame) for key, code in named}
    )


def _builtin(compiler: "Compiler", name: str, arguments: tuple[Tree, ...]) -> Code:
    if name in _NEUTRAL and arguments[0][0] == "each" and (conditions := arguments[0][3][-1][2]):
        _, at, element, clauses = arguments[0]
        guarded = ("if", at, ("and", at, conditions), element, ("const", at, _NEUTRAL[name]))
        arguments = (("each", at, guarded, (*clauses[:-1], (*clauses[-1][:2], ()))),)
    function, codes = BUILTINS[name].function, [compiler.code(tree) for tree in arguments]

    def run(frame: Frame) -> Any:
        try:
            return function(frame[CONTEXT], *[code(frame) for code in codes])
        except Undetermined:
            return UNKNOWN

    return run


def _pullback(compiler: "Compiler", arguments: tuple[Tree, ...], _: Keywords) -> Code:
    """pullback(OP(...), cotangents): the gradient of each input of the op."""
    rule, bound = _op_arguments(compiler, *arguments[0][2:])
    cotangents = compiler.code(arguments[1])
    return lambda frame: frame[CONTEXT].pullback(rule, bound(frame), cotangents(frame))


def _iterate(compiler: "Compiler", arguments: tuple[Tree, ...], keywords: Keywords) -> Code:
    """iterate([NEXT for i in range(N) if GO_ON], state=FIRST): the state after each turn."""
    ((name, first_tree),) = keywords
    _, _, next_tree, ((target, steps, condition_trees),) = arguments[0]
    first, count = compiler.code(first_tree), compiler.code(steps[3][0])
    inner = compiler.binding(name, target)
    following, conditions = inner.code(next_tree), [inner.code(tree) for tree in condition_trees]

    def run(frame: Frame) -> Any:
        states: list[Any] = []
        limit, state = count(frame), first(frame)
        try:
            while is_certain(frame, compare(frame[CONTEXT], "<", len(states), limit)):
                frame[inner.variables[name]], frame[inner.variables[target]] = state, len(states)
                if not all(is_certain(frame, condition(frame)) for condition in conditions):
                    break
                if len(states) == MAX_ITERATIONS:
                    raise OverflowError(f"a loop may take at most {MAX_ITERATIONS} turns")
                states.append(state := following(frame))
        except Undetermined:
            return UNKNOWN
        return tuple(states)

    return run


def _settle(compiler: "Compiler", arguments: tuple[Tree, ...], keywords: Keywords) -> Code:
    """settle(NEXT, state=FIRST): metas that cover the state after any number of turns, then the rest of NEXT."""
    ((name, first_tree),) = keywords
    first, inner = compiler.code(first_tree), compiler.binding(name)
    following = inner.code(arguments[0])

    def run(frame: Frame) -> Any:
        def turn(state: tuple[Any, ...]) -> Any:
            frame[inner.variables[name]] = state
            result = frame[CONTEXT].under(UNKNOWN, lambda: following(frame))
            return UNKNOWN if isinstance(result, Dead) else result

        try:
            return fixed_point(frame[CONTEXT], meta_of(first(frame)), turn)
        except Undetermined:
            return UNKNOWN

    return run


FORMS = {"pullback": _pullback, "iterate": _iterate, "settle": _settle}
