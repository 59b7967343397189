"""Trees to closures. A rule is compiled once; a call runs the closures on a frame, a dict of its names.

No text of a rule file reaches Python's own compiler.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from operator import getitem, itemgetter

from infermeta.language.evaluate import calls, operators
from infermeta.language.evaluate.builtins import CONSTANTS
from infermeta.language.evaluate.deciding import Dead
from infermeta.language.evaluate.faults import ExpressionFault, items_of, limit_list, primitive
from infermeta.language.evaluate.fields import FIELDS, read_field
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame, Loop, is_certain
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.library import Library
from infermeta.language.evaluate.numbers import as_truth
from infermeta.language.syntax.tree import (
    BinaryExpr,
    CallExpr,
    Clause,
    CompareExpr,
    ConstExpr,
    EachExpr,
    FieldExpr,
    IfExpr,
    IndexExpr,
    ListExpr,
    LogicExpr,
    MessageExpr,
    NameExpr,
    SliceExpr,
    Source,
    StarExpr,
    Target,
    Tree,
    UnaryExpr,
    children,
)
from infermeta.meta import Meta
from infermeta.support.errors import InfermetaError, RuleFault
from infermeta.symbolic.conditions import Condition, negate
from infermeta.symbolic.unknown import UNKNOWN, Undetermined


class Scope:
    """The names of one rule or helper. Its lets are compiled, and later evaluated, on first use."""

    def __init__(
        self,
        library: Library,
        names: frozenset[str],
        lets: Mapping[str, Source],
        results: frozenset[str] = frozenset(),
    ) -> None:
        self.library, self.names, self.lets = library, names, lets
        # Those of the names that get a value only in the course of a call.
        self.results = results
        self._let_codes: dict[str, Code] = {}

    def code(self, source: Source, variables: dict[str, object] | None = None) -> Code:
        """An expression that reports its faults with its place. It is compiled when it is first run."""
        compiled: Code | None = None

        def run(frame: Frame) -> object:
            nonlocal compiled
            try:
                if compiled is None:
                    compiled = Compiler(self, source, variables or {}).code(source.tree)
                return compiled(frame)
            except Undetermined:
                return UNKNOWN
            except ExpressionFault as error:
                raise _placed(source, error.message) from error
            except RecursionError as error:
                raise _too_deep(source, error) from error

        return run

    def loop(self, source: Source | None) -> tuple[Loop | None, dict[str, object]]:
        """The `for` of a check or an output, if it has one, and the variables that it sets."""
        if source is None:
            return None, {}
        try:
            turns, inner = Compiler(self, source, {}).loop(source.clauses)
        except ExpressionFault as error:
            raise _placed(source, error.message) from error

        def run(frame: Frame) -> Iterator[None]:
            try:
                yield from turns(frame)
            except ExpressionFault as error:
                raise _placed(source, error.message) from error
            except RecursionError as error:
                raise _too_deep(source, error) from error

        return run, inner.variables

    def let(self, name: str) -> Code:
        if name not in self._let_codes:
            key, code = ("let", name), self.code(self.lets[name])

            def run(frame: Frame) -> object:
                # The value, with the branch in which it was worked out.
                known = frame.get(key)
                if type(known) is tuple and known[1].open:
                    return known[0]
                value = code(frame)
                frame[key] = value, frame[CONTEXT].branch
                return value

            self._let_codes[name] = run
        return self._let_codes[name]


def _placed(source: Source, reason: str) -> RuleFault:
    return RuleFault(f"`{source.one_line[:120]}` fails: {reason}", "partial", source.place)


def _too_deep(source: Source, error: RecursionError) -> RuleFault:
    """Raises the error again where it is the engine's own code that took most of the stack."""
    foreign, step = 0, error.__traceback__
    while step is not None:
        foreign += step.tb_frame.f_globals is not globals()
        step = step.tb_next
    if foreign > sys.getrecursionlimit() // 2:
        raise error
    return _placed(source, "the rule calls itself too deeply")


class Compiler:
    """Has one method for each kind of tree."""

    def __init__(self, scope: Scope, source: Source, variables: dict[str, object]) -> None:
        self.scope, self.library, self.source, self.variables = scope, scope.library, source, variables

    def code(self, tree: Tree) -> Code:
        return _METHODS[type(tree)](self, tree)

    def binding(self, *names: str) -> "Compiler":
        return Compiler(self.scope, self.source, {**self.variables, **{name: object() for name in names}})

    def on_const(self, tree: ConstExpr) -> Code:
        return _always(tree.value)

    def on_name(self, tree: NameExpr) -> Code:
        name = tree.name
        if name in self.variables:
            return itemgetter(self.variables[name])
        if name in self.scope.lets:
            return self.scope.let(name)
        if name in self.scope.names:
            return _later(name) if name in self.scope.results else itemgetter(name)
        if name in CONSTANTS:
            return _always(CONSTANTS[name])
        group = self.library.group(name, self.source.location.file)
        if group is None:
            raise ExpressionFault(f"{name} is not defined")
        return _always(group)

    def on_field(self, tree: FieldExpr) -> Code:
        owner, name = self.code(tree.owner), tree.name
        if name not in FIELDS:
            raise ExpressionFault(f"a tensor has no .{name}")
        read, quick = FIELDS[name].read, Meta if FIELDS[name].owner == "tensor" else None

        def run(frame: Frame) -> object:
            value = owner(frame)
            if type(value) is quick:
                return read(frame[CONTEXT], value)
            return read_field(frame[CONTEXT], value, name)

        return run

    def on_list(self, tree: ListExpr) -> Code:
        constants = [item.value for item in tree.items if isinstance(item, ConstExpr)]
        if len(constants) == len(tree.items):
            return _always(tuple(constants))
        if not any(isinstance(item, StarExpr) for item in tree.items):
            codes = [self.code(item) for item in tree.items]
            return lambda frame: tuple([code(frame) for code in codes])
        joined: Tree = ListExpr(0, ())
        for item in tree.items:
            joined = BinaryExpr(
                0, "+", joined, item.items if isinstance(item, StarExpr) else ListExpr(0, (item,))
            )
        return self.code(joined)

    def on_index(self, tree: IndexExpr) -> Code:
        owner, index = self.code(tree.owner), self.code(tree.position)

        def run(frame: Frame) -> object:
            items, at = owner(frame), index(frame)
            try:
                position = at if type(at) is int else frame[CONTEXT].strategy.number(at)
            except Undetermined:
                return UNKNOWN
            try:
                if type(items) is tuple and type(position) is int:
                    return items[position]
                return primitive(getitem, items, position)
            except IndexError:
                raise ExpressionFault(
                    f"there is no position {at} in a list of {len(items_of(items))}"
                ) from None

        return run

    def on_slice(self, tree: SliceExpr) -> Code:
        owner, end_trees = self.code(tree.owner), [end or ConstExpr(0, None) for end in tree.ends]
        constants = [end.value for end in end_trees if isinstance(end, ConstExpr)]
        if len(constants) == len(end_trees):
            cut = slice(*constants)
            return lambda frame: _sliced(owner(frame), cut)
        ends = [self.code(end) for end in end_trees]

        def run(frame: Frame) -> object:
            number = frame[CONTEXT].strategy.number
            try:
                return _sliced(owner(frame), slice(*[number(end(frame)) for end in ends]))
            except Undetermined:
                return UNKNOWN

        return run

    def on_unary(self, tree: UnaryExpr) -> Code:
        sign, operand = tree.sign, self.code(tree.operand)
        return lambda frame: operators.unary(frame[CONTEXT], sign, operand(frame))

    def on_binary(self, tree: BinaryExpr) -> Code:
        sign, left, right = tree.sign, self.code(tree.left), self.code(tree.right)
        # Operators that can make a huge number out of small ones take the checked way, as does a division by 0.
        plain, quick = operators.PLAIN[sign], int if sign in ("+", "-", "//", "%") else None
        adds = sign in ("+", "-")

        def run(frame: Frame) -> object:
            first, second = left(frame), right(frame)
            if type(first) is quick and type(second) is quick and (adds or second):
                return plain(first, second)
            return operators.arithmetic(frame[CONTEXT], sign, first, second)

        return run

    def on_compare(self, tree: CompareExpr) -> Code:
        signs, operands = tree.signs, tree.operands
        if len(signs) > 1:
            links = [CompareExpr(0, (sign,), operands[at : at + 2]) for at, sign in enumerate(signs)]
            return self._short_circuit(tuple(links), False)
        sign, left, right = signs[0], self.code(operands[0]), self.code(operands[1])
        if sign in ("is", "is not"):
            wanted = sign == "is"
            return lambda frame: (left(frame) is None) == wanted
        plain = operators.PLAIN.get(sign)

        def run(frame: Frame) -> object:
            first, second = left(frame), right(frame)
            if plain is not None and type(first) is int and type(second) is int:
                return plain(first, second)
            return operators.compare(frame[CONTEXT], sign, first, second)

        return run

    def on_logic(self, tree: LogicExpr) -> Code:
        return self._short_circuit(tree.parts, tree.sign == "or")

    def _short_circuit(self, parts: tuple[Tree, ...], decisive: bool) -> Code:
        first = self.code(parts[0])
        if len(parts) == 1:
            return first
        rest = self._short_circuit(parts[1:], decisive)
        combine = operators.some if decisive else operators.every
        # Comparisons that check nothing and cannot fail need no branch of their own.
        harmless = all(isinstance(part, CompareExpr) and self._is_harmless(part) for part in parts[1:])

        def run(frame: Frame) -> object:
            value = first(frame)
            if harmless and isinstance(value, Condition):
                return combine([value, as_truth(rest(frame))])
            truth = value if type(value) is bool else frame[CONTEXT].strategy.decide(as_truth(value))
            if truth is decisive:
                return value if as_truth(value) is not value else truth
            if type(truth) is bool:
                return rest(frame)
            goes_on = negate(truth) if decisive and isinstance(truth, Condition) else truth
            later = frame[CONTEXT].strategy.under(goes_on, lambda: rest(frame))
            if isinstance(later, Dead):
                return value if as_truth(value) is not value else decisive
            if as_truth(value) is not value and as_truth(later) is not later:
                return frame[CONTEXT].strategy.either(goes_on, lambda: later, lambda: value)
            return combine([truth, as_truth(later)])

        return run

    def _is_harmless(self, tree: Tree) -> bool:
        match tree:
            case ConstExpr():
                return True
            case NameExpr(name=name):
                return name in self.variables or name not in self.scope.lets
            case UnaryExpr(sign="neg", operand=operand):
                return self._is_harmless(operand)
            case BinaryExpr(sign="+" | "-" | "*") | CompareExpr():
                return all(map(self._is_harmless, children(tree)))
        return False

    def on_if(self, tree: IfExpr) -> Code:
        test, then, otherwise = map(self.code, (tree.test, tree.then, tree.otherwise))
        arms = [(self.source.location, tree.test.at, way) for way in (False, True)]

        def run(frame: Frame) -> object:
            context, truth = frame[CONTEXT], test(frame)
            if type(truth) is not bool:
                truth = context.strategy.decide(as_truth(truth))
                if type(truth) is not bool:
                    if context.arms is not None:
                        context.arms.update(arms)
                    return context.strategy.either(truth, lambda: then(frame), lambda: otherwise(frame))
            if context.arms is not None:
                context.arms.add(arms[truth])
            return then(frame) if truth else otherwise(frame)

        return run

    def on_each(self, tree: EachExpr) -> Code:
        turns, inner = self.loop(tree.clauses)
        element = inner.code(tree.element)

        def run(frame: Frame) -> object:
            try:
                items = tuple([element(frame) for _ in turns(frame)])
            except Undetermined:
                return UNKNOWN
            limit_list(len(items))
            return items

        return run

    def loop(self, clauses: tuple[Clause, ...]) -> tuple[Loop, "Compiler"]:
        """Sets the variables for each turn. Raises Undetermined where the turns are not known."""
        target, iterable_tree, condition_trees = clauses[0]
        iterable, inner = self.code(iterable_tree), self.binding(*_names(target))
        assign, conditions = inner.assigner(target), [inner.code(tree) for tree in condition_trees]
        nested, innermost = inner.loop(clauses[1:]) if clauses[1:] else (None, inner)

        def turns(frame: Frame) -> Iterator[None]:
            context, items = frame[CONTEXT], items_of(iterable(frame))
            context.spend(len(items))
            for item in items:
                assign(frame, item)
                if conditions and not all(is_certain(frame, condition(frame)) for condition in conditions):
                    continue
                if nested is None:
                    yield None
                else:
                    yield from nested(frame)

        return turns, innermost

    def assigner(self, target: Target) -> Callable[[Frame, object], None]:
        if isinstance(target, str):
            key = self.variables[target]
            return lambda frame, value: frame.__setitem__(key, value)
        parts = [self.assigner(part) for part in target]

        def unpack(frame: Frame, values: object) -> None:
            if values is UNKNOWN:
                values = (UNKNOWN,) * len(parts)
            elif not isinstance(values, tuple | str) or len(values) != len(parts):
                raise ExpressionFault(f"{show(values)} cannot be taken apart into {len(parts)} values")
            for part, value in zip(parts, values, strict=True):
                part(frame, value)

        return unpack

    def on_message(self, tree: MessageExpr) -> Code:
        """A message. A value in it that cannot be worked out must not hide the refusal."""
        fields = [
            part
            if isinstance(part, str)
            else self.scope.code(self.source._replace(tree=part), self.variables)
            for part in tree.parts
        ]

        def field(frame: Frame, code: Code) -> object:
            try:
                return code(frame)
            except InfermetaError:
                return UNKNOWN

        return lambda frame: tuple([part if isinstance(part, str) else field(frame, part) for part in fields])


def _always(value: object) -> Code:
    return lambda _: value


def _later(name: str) -> Code:
    def run(frame: Frame) -> object:
        if name not in frame:
            raise ExpressionFault(f"{name} has no value at this point")
        return frame[name]

    return run


def _sliced(items: object, cut: slice) -> object:
    try:
        return items[cut] if type(items) is tuple else primitive(getitem, items, cut)
    except (TypeError, ValueError) as error:
        raise ExpressionFault(str(error)) from None


def _names(target: Target) -> list[str]:
    return [target] if isinstance(target, str) else [name for part in target for name in _names(part)]


_METHODS: dict[type, Callable[..., Code]] = {
    ConstExpr: Compiler.on_const,
    NameExpr: Compiler.on_name,
    FieldExpr: Compiler.on_field,
    ListExpr: Compiler.on_list,
    IndexExpr: Compiler.on_index,
    SliceExpr: Compiler.on_slice,
    UnaryExpr: Compiler.on_unary,
    BinaryExpr: Compiler.on_binary,
    CompareExpr: Compiler.on_compare,
    LogicExpr: Compiler.on_logic,
    IfExpr: Compiler.on_if,
    EachExpr: Compiler.on_each,
    MessageExpr: Compiler.on_message,
    CallExpr: calls.compile_call,
}
