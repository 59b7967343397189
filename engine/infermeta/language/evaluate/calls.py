"""Compiles calls: of builtins, helpers and ops, and of the forms that evaluate their own arguments."""

from collections.abc import Callable
from typing import Protocol

from infermeta.language.evaluate.builtins import BUILTINS, YIELDING, check_arguments
from infermeta.language.evaluate.context import Callee, LoopForm
from infermeta.language.evaluate.deciding import Dead
from infermeta.language.evaluate.faults import ExpressionFault, LimitFault, items_of
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame, is_certain
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.library import Library
from infermeta.language.evaluate.numbers import as_truth
from infermeta.language.evaluate.operators import compare
from infermeta.language.evaluate.tensor import Arguments, meta_of
from infermeta.language.evaluate.widening import fixed_point
from infermeta.language.syntax.limits import MAX_ITERATIONS
from infermeta.language.syntax.tree import (
    CallExpr,
    Clause,
    ConstExpr,
    EachExpr,
    IfExpr,
    ListExpr,
    LogicExpr,
    Source,
    Tree,
)
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.unknown import UNKNOWN, Undetermined

# What an item that an open `if` may drop counts as.
_NEUTRAL = {"all": True, "any": False, "sum": 0, "prod": 1}


class TreeCompiler(Protocol):
    """Compiles the parts of one expression. `variables` gives each loop variable's key in the frame."""

    library: Library
    source: Source
    variables: dict[str, object]

    def code(self, tree: Tree) -> Code: ...
    def binding(self, *names: str) -> "TreeCompiler": ...


def is_form(helper: Callable[[str, str], object], name: str, file: str) -> bool:
    return name in FORMS and (name in RESERVED_FORMS or helper(name, file) is None)


def is_builtin(helper: Callable[[str, str], object], name: str, file: str) -> bool:
    return name in BUILTINS and (name not in YIELDING or helper(name, file) is None)


def compile_call(compiler: TreeCompiler, call: CallExpr) -> Code:
    if call.calls_op:
        rule, bound = _op_arguments(compiler, call)
        if len(rule.output_names) == 1:
            return lambda frame: frame[CONTEXT].call(rule, bound(frame))[0]
        return lambda frame: frame[CONTEXT].call(rule, bound(frame))
    if is_form(compiler.library.helper, call.name, compiler.source.location.file):
        return FORMS[call.name](compiler, call)
    if is_builtin(compiler.library.helper, call.name, compiler.source.location.file):
        return _builtin(compiler, call)
    helper = compiler.library.helper(call.name, compiler.source.location.file)
    if helper is None:
        raise ExpressionFault(f"{call.name} is not defined")
    by_name, rest = dict(call.keywords), helper.parameters[len(call.arguments) :]
    if len(call.arguments) > len(helper.parameters) or not by_name.keys() >= set(rest):
        raise ExpressionFault(f"call it as {call.name}({', '.join(helper.parameters)})")
    codes = [compiler.code(tree) for tree in [*call.arguments, *[by_name[parameter] for parameter in rest]]]
    return lambda frame: helper.call(frame[CONTEXT], [code(frame) for code in codes])


def _op_arguments(compiler: TreeCompiler, call: CallExpr) -> tuple[Callee, Callable[[Frame], Arguments]]:
    rule = compiler.library.rule(call.name)
    positional = [compiler.code(tree) for tree in call.arguments]
    named = [(key, compiler.code(tree)) for key, tree in call.keywords]
    bind = rule.signature.bind
    return rule, lambda frame: bind(
        [code(frame) for code in positional], {key: code(frame) for key, code in named}
    )


def _builtin(compiler: TreeCompiler, call: CallExpr) -> Code:
    name, arguments, builtin = call.name, call.arguments, BUILTINS[call.name]
    if not builtin.takes(len(arguments)):
        raise ExpressionFault(f"call it as {name}({', '.join(builtin.parameters)})")
    if name in _NEUTRAL and isinstance(each := arguments[0], EachExpr) and each.clauses[-1].conditions:
        at, last = each.at, each.clauses[-1]
        guarded = IfExpr(
            at, LogicExpr(at, "and", last.conditions), each.element, ConstExpr(at, _NEUTRAL[name])
        )
        arguments = (EachExpr(at, guarded, (*each.clauses[:-1], last._replace(conditions=()))),)
    function, codes = builtin.function, [compiler.code(tree) for tree in arguments]

    def run(frame: Frame) -> object:
        values = None
        try:
            values = [code(frame) for code in codes]
            return function(frame[CONTEXT], *values)
        except Undetermined:
            return UNKNOWN
        except (TypeError, AttributeError, KeyError):
            # Types are looked at only now, so that a sound call pays nothing. If they fit, the engine is at fault.
            if values is not None:
                check_arguments(name, values)
            raise

    return run


def _misused(form: str) -> ExpressionFault:
    return ExpressionFault(f"call it as {USAGES[form]}")


def _pullback(compiler: TreeCompiler, call: CallExpr) -> Code:
    """The gradient of each input of the op."""
    if len(call.arguments) != 2 or not isinstance(op := call.arguments[0], CallExpr):
        raise _misused(call.name)
    (rule, bound), cotangents = _op_arguments(compiler, op), compiler.code(call.arguments[1])

    def run(frame: Frame) -> object:
        arguments, given = bound(frame), cotangents(frame)
        seeds = (None,) * len(rule.output_names) if given is None else tuple(items_of(given))
        if len(seeds) != len(rule.output_names):
            raise ExpressionFault(f"{rule.name} has {len(rule.output_names)} outputs, not {len(seeds)}")
        return frame[CONTEXT].pullback(rule, arguments, seeds)

    return run


def _iterate(compiler: TreeCompiler, call: CallExpr) -> Code:
    """The state after each turn. The loop may end in `if GO_ON`."""
    match call.arguments, call.keywords:
        case (
            (EachExpr(clauses=(Clause(str(target), CallExpr(arguments=(limit_tree,))),)) as turns,),
            ((name, first_tree),),
        ):
            first, count = compiler.code(first_tree), compiler.code(limit_tree)
        case _:
            raise _misused(call.name)
    inner = compiler.binding(name, target)
    following = inner.code(turns.element)
    conditions = [inner.code(tree) for tree in turns.clauses[0].conditions]

    def run(frame: Frame) -> object:
        states: list[object] = []
        limit, state = count(frame), first(frame)
        try:
            while is_certain(frame, compare(frame[CONTEXT], "<", len(states), limit)):
                frame[inner.variables[name]], frame[inner.variables[target]] = state, len(states)
                if not all(is_certain(frame, condition(frame)) for condition in conditions):
                    break
                if len(states) == MAX_ITERATIONS:
                    raise LimitFault(f"a loop may take at most {MAX_ITERATIONS} turns")
                states.append(state := following(frame))
        except Undetermined:
            return UNKNOWN
        return tuple(states)

    return run


def _loop(compiler: TreeCompiler, call: CallExpr) -> Code:
    """The state after the last turn, and then the stack of each further item of NEXT."""
    match call.arguments, call.keywords:
        case (
            (EachExpr(clauses=(Clause(str(target), CallExpr(arguments=(limit_tree,))),)) as turns,),
            ((name, first_tree), *tabled),
        ) if len(tabled) + bool(turns.clauses[0].conditions) <= 1:
            rows_name, tables_tree = tabled[0] if tabled else ("", ListExpr(0, ()))
        case _:
            raise _misused(call.name)
    count, first, tables = map(compiler.code, (limit_tree, first_tree, tables_tree))
    inner, conditions = compiler.binding(target, name, rows_name), turns.clauses[0].conditions
    following = inner.code(turns.element)
    goes_on = inner.code(LogicExpr(turns.at, "and", conditions) if conditions else ConstExpr(0, True))
    keys = [inner.variables[each] for each in (target, name, rows_name)]

    def run(frame: Frame) -> object:
        def given(*values: object) -> Frame:
            for key, value in zip(keys, values, strict=False):
                frame[key] = value
            return frame

        limit, state, tabled = count(frame), first(frame), tables(frame)
        if UNKNOWN in (limit, state, tabled):
            return UNKNOWN
        if not isinstance(limit, int | Dim):
            raise ExpressionFault(f"a loop takes a whole number of turns, not {show(limit)}")
        form = LoopForm(
            limit,
            tuple(items_of(state)),
            tuple(items_of(tabled)),
            lambda *values: as_truth(goes_on(given(*values))),
            lambda *values: following(given(*values)),
        )
        try:
            return frame[CONTEXT].loop(form)
        except Undetermined:
            return UNKNOWN

    return run


def _settle(compiler: TreeCompiler, call: CallExpr) -> Code:
    """Metas that cover the state after any number of turns, then the rest of NEXT."""
    if len(call.arguments) != 1 or len(call.keywords) != 1:
        raise _misused(call.name)
    ((name, first_tree),) = call.keywords
    first, inner = compiler.code(first_tree), compiler.binding(name)
    following = inner.code(call.arguments[0])

    def run(frame: Frame) -> object:
        def turn(state: tuple[object, ...]) -> object:
            frame[inner.variables[name]] = state
            result = frame[CONTEXT].strategy.under(UNKNOWN, lambda: following(frame))
            return UNKNOWN if isinstance(result, Dead) else result

        try:
            return fixed_point(frame[CONTEXT], meta_of(first(frame)), turn)
        except Undetermined:
            return UNKNOWN

    return run


FORMS = {"pullback": _pullback, "iterate": _iterate, "loop": _loop, "settle": _settle}
# A rule file may have a helper with the name of any other form, and then calls that.
RESERVED_FORMS = ("pullback", "iterate", "settle")
USAGES = {
    "pullback": "pullback(dialect.op(...), [cotangents])",
    "iterate": "iterate([NEXT for i in range(N)], state=FIRST)",
    "loop": "loop([NEXT for i in range(N)], state=FIRST), with `if GO_ON` or with `rows=TABLES`",
    "settle": "settle(NEXT, state=FIRST)",
}
