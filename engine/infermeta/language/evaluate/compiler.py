"""Trees to closures. A rule is compiled once; a call runs the closures on a frame, a dict of its names.

No text of a rule file reaches Python's own compiler.
"""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from infermeta.language.evaluate import calls, operators
from infermeta.language.evaluate.builtins import CONSTANTS
from infermeta.language.evaluate.context import Dead
from infermeta.language.evaluate.fields import FIELDS
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame, Loop, is_certain
from infermeta.language.evaluate.numbers import as_truth
from infermeta.language.evaluate.tensor import Tensor
from infermeta.language.syntax.limits import MAX_LIST
from infermeta.language.syntax.tree import Source, Spec, Tree, place_in
from infermeta.meta import Meta
from infermeta.support.errors import FAULTS, InfermetaError, RuleFault
from infermeta.symbolic.conditions import Condition, negate
from infermeta.symbolic.unknown import UNKNOWN, Undetermined

if TYPE_CHECKING:
    from infermeta.language.registry.registry import Registry


class Scope:
    """The names of one rule or helper. Its lets are compiled, and later evaluated, on first use."""

    def __init__(
        self, registry: "Registry", names: frozenset[str], lets: Spec, version: int | None = None
    ) -> None:
        self.registry, self.names, self.lets, self.version = registry, names, lets, version
        self._let_codes: dict[str, Code] = {}

    def code(self, source: Source, variables: dict[str, object] | None = None) -> Code:
        """An expression that reports its faults with its place. It is compiled when it is first run."""
        compiled: Code | None = None

        def run(frame: Frame) -> Any:
            nonlocal compiled
            try:
                if compiled is None:
                    compiled = Compiler(self, source, variables or {}).code(source[0])
                return compiled(frame)
            except Undetermined:
                return UNKNOWN
            except InfermetaError:
                raise
            except FAULTS as error:
                raise fault(source, error) from error

        return run

    def loop(self, source: Source | None) -> tuple[Loop | None, dict[str, object]]:
        """The `for` of a check or an output, if it has one, and the variables that it sets."""
        if source is None:
            return None, {}
        turns, inner = Compiler(self, source, {}).loop(source[0][2])

        def run(frame: Frame) -> Iterator[None]:
            try:
                yield from turns(frame)
            except InfermetaError:
                raise
            except FAULTS as error:
                raise fault(source, error) from error

        return run, inner.variables

    def let(self, name: str) -> Code:
        if name not in self._let_codes:
            key, code = ("let", name), self.code(self.lets[name])

            def run(frame: Frame) -> Any:
                known = frame.get(key)
                if known is not None and known[1].open:
                    return known[0]
                value = code(frame)
                frame[key] = value, frame[CONTEXT].branch
                return value

            self._let_codes[name] = run
        return self._let_codes[name]


def fault(source: Source, error: Exception) -> RuleFault:
    if isinstance(error, AttributeError) and "NoneType" in str(error):
        reason = "it uses something that is absent"
    else:
        reason = "the rule calls itself too deeply" if isinstance(error, RecursionError) else str(error)
    return RuleFault(
        f"`{' '.join(source[1].split())[:120]}` fails: {reason}", "partial", lambda: place_in(source)
    )


class Compiler:
    """Has one method for each kind of tree."""

    def __init__(self, scope: Scope, source: Source, variables: dict[str, object]) -> None:
        self.scope, self.source, self.variables = scope, source, variables

    def code(self, tree: Tree) -> Code:
        code: Code = _METHODS[tree[0]](self, *tree[2:])
        return code

    def binding(self, *names: str) -> "Compiler":
        return Compiler(self.scope, self.source, {**self.variables, **{name: object() for name in names}})

    def on_const(self, value: Any) -> Code:
        return lambda _: value

    def on_name(self, name: str) -> Code:
        if name in self.variables:
            return itemgetter(self.variables[name])
        if name in self.scope.lets:
            return self.scope.let(name)
        if name in self.scope.names:
            return itemgetter(name)
        if name in CONSTANTS:
            return self.on_const(CONSTANTS[name])
        group = self.scope.registry.shared("dtypes", name, self.source[2])
        if group is None:
            raise LookupError(f"{name} is not defined")
        return self.on_const(self.scope.registry.dtypes(group))

    def on_attr(self, tree: Tree, name: str) -> Code:
        owner, read = self.code(tree), FIELDS[name][1]

        def run(frame: Frame) -> Any:
            value = owner(frame)
            if type(value) is not Meta:
                if value is UNKNOWN:
                    return UNKNOWN
                if isinstance(value, Tensor):
                    value = value.meta
            return read(frame[CONTEXT], value)

        return run

    def on_list(self, items: tuple[Tree, ...]) -> Code:
        if all(item[0] == "const" for item in items):
            return self.on_const(tuple([item[2] for item in items]))
        if all(item[0] != "star" for item in items):
            codes = [self.code(item) for item in items]
            return lambda frame: tuple([code(frame) for code in codes])
        joined: Tree = ("list", 0, ())
        for item in items:
            joined = ("binary", 0, "+", joined, item[2] if item[0] == "star" else ("list", 0, (item,)))
        return self.code(joined)

    def on_index(self, tree: Tree, index_tree: Tree) -> Code:
        owner, index = self.code(tree), self.code(index_tree)

        def run(frame: Frame) -> Any:
            items, at = owner(frame), index(frame)
            try:
                return items[at if type(at) is int else frame[CONTEXT].number(at)]
            except Undetermined:
                return UNKNOWN
            except IndexError:
                raise IndexError(f"there is no position {at} in a list of {len(items)}") from None

        return run

    def on_slice(self, tree: Tree, *end_trees: Tree | None) -> Code:
        owner = self.code(tree)
        if all(end is None or end[0] == "const" for end in end_trees):
            cut = slice(*[end and end[2] for end in end_trees])
            return lambda frame: owner(frame)[cut]
        ends = [self.code(end or ("const", 0, None)) for end in end_trees]

        def run(frame: Frame) -> Any:
            number = frame[CONTEXT].number
            try:
                return owner(frame)[slice(*[number(end(frame)) for end in ends])]
            except Undetermined:
                return UNKNOWN

        return run

    def on_unary(self, sign: str, tree: Tree) -> Code:
        operand = self.code(tree)
        return lambda frame: operators.unary(frame[CONTEXT], sign, operand(frame))

    def on_binary(self, sign: str, left_tree: Tree, right_tree: Tree) -> Code:
        left, right, plain = self.code(left_tree), self.code(right_tree), operators.PLAIN[sign]
        # Operators that can make a huge number out of small ones take the checked way.
        quick = int if sign in ("+", "-", "//", "%") else None

        def run(frame: Frame) -> Any:
            first, second = left(frame), right(frame)
            if type(first) is quick and type(second) is quick:
                return plain(first, second)
            return operators.arithmetic(frame[CONTEXT], sign, first, second)

        return run

    def on_compare(self, signs: tuple[str, ...], operands: tuple[Tree, ...]) -> Code:
        if len(signs) > 1:
            return self.on_and(
                tuple([("compare", 0, (sign,), operands[at : at + 2]) for at, sign in enumerate(signs)])
            )
        sign, left, right = signs[0], self.code(operands[0]), self.code(operands[1])
        if sign in ("is", "is not"):
            wanted = sign == "is"
            return lambda frame: (left(frame) is None) == wanted
        plain = operators.PLAIN.get(sign)

        def run(frame: Frame) -> Any:
            first, second = left(frame), right(frame)
            if plain is not None and type(first) is int and type(second) is int:
                return plain(first, second)
            return operators.compare(frame[CONTEXT], sign, first, second)

        return run

    def on_and(self, parts: tuple[Tree, ...]) -> Code:
        return self._short_circuit(parts, False)

    def on_or(self, parts: tuple[Tree, ...]) -> Code:
        return self._short_circuit(parts, True)

    def _short_circuit(self, parts: tuple[Tree, ...], decisive: bool) -> Code:
        first = self.code(parts[0])
        if len(parts) == 1:
            return first
        rest = self._short_circuit(parts[1:], decisive)
        combine = operators.some if decisive else operators.every
        # Comparisons that check nothing and cannot fail need no branch of their own.
        harmless = all(part[0] == "compare" and self._is_harmless(part) for part in parts[1:])

        def run(frame: Frame) -> Any:
            value = first(frame)
            if harmless and isinstance(value, Condition):
                return combine([value, rest(frame)])
            truth = value if type(value) is bool else frame[CONTEXT].decide(as_truth(value))
            if truth is decisive:
                return value if as_truth(value) is not value else truth
            if type(truth) is bool:
                return rest(frame)
            goes_on = negate(truth) if decisive and truth is not UNKNOWN else truth
            later = frame[CONTEXT].under(goes_on, lambda: rest(frame))
            if isinstance(later, Dead):
                return value if as_truth(value) is not value else decisive
            if as_truth(value) is not value and as_truth(later) is not later:
                return frame[CONTEXT].either(goes_on, lambda: later, lambda: value)
            return combine([truth, as_truth(later)])

        return run

    def _is_harmless(self, tree: Tree) -> bool:
        match tree:
            case ("const", *_):
                return True
            case ("name", _, name):
                return name in self.variables or name not in self.scope.lets
            case ("unary", _, "neg", operand):
                return self._is_harmless(operand)
            case ("binary", _, "+" | "-" | "*", *operands) | ("compare", _, _, operands):
                return all(map(self._is_harmless, operands))
        return False

    def on_if(self, *trees: Tree) -> Code:
        test, then, otherwise = map(self.code, trees)

        def run(frame: Frame) -> Any:
            truth = test(frame)
            if type(truth) is not bool:
                truth = frame[CONTEXT].decide(as_truth(truth))
                if type(truth) is not bool:
                    return frame[CONTEXT].either(truth, lambda: then(frame), lambda: otherwise(frame))
            return then(frame) if truth else otherwise(frame)

        return run

    def on_each(self, element_tree: Tree, clauses: tuple[Any, ...]) -> Code:
        turns, inner = self.loop(clauses)
        element = inner.code(element_tree)

        def run(frame: Frame) -> Any:
            try:
                items = tuple([element(frame) for _ in turns(frame)])
            except Undetermined:
                return UNKNOWN
            if len(items) > MAX_LIST:
                raise OverflowError(f"a list may hold at most {MAX_LIST} items")
            return items

        return run

    def loop(self, clauses: tuple[Any, ...]) -> tuple[Loop, "Compiler"]:
        """Sets the variables for each turn. Raises Undetermined where the turns are not known."""
        target, iterable_tree, condition_trees = clauses[0]
        iterable, inner = self.code(iterable_tree), self.binding(*_names(target))
        assign, conditions = inner.assigner(target), [inner.code(tree) for tree in condition_trees]
        nested, innermost = inner.loop(clauses[1:]) if clauses[1:] else (None, inner)

        def turns(frame: Frame) -> Iterator[None]:
            context, items = frame[CONTEXT], iterable(frame)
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

    def assigner(self, target: Any) -> Callable[[Frame, Any], None]:
        if isinstance(target, str):
            key = self.variables[target]
            return lambda frame, value: frame.__setitem__(key, value)
        parts = [self.assigner(part) for part in target]

        def unpack(frame: Frame, values: Any) -> None:
            for part, value in zip(
                parts, [UNKNOWN] * len(parts) if values is UNKNOWN else values, strict=True
            ):
                part(frame, value)

        return unpack

    def on_text(self, parts: tuple[Any, ...]) -> Code:
        """A message. A value in it that cannot be worked out must not hide the refusal."""
        fields = [
            part if isinstance(part, str) else self.scope.code((part, *self.source[1:]), self.variables)
            for part in parts
        ]

        def field(frame: Frame, code: Code) -> Any:
            try:
                return code(frame)
            except InfermetaError:
                return UNKNOWN

        return lambda frame: tuple([part if isinstance(part, str) else field(frame, part) for part in fields])

    def on_call(self, name: str, arguments: tuple[Tree, ...], keywords: tuple[tuple[str, Tree], ...]) -> Code:
        return calls.compile_call(self, name, arguments, keywords)


def _names(target: Any) -> list[str]:
    return [target] if isinstance(target, str) else [name for part in target for name in _names(part)]


_METHODS: dict[str, Any] = {
    name[3:]: method for name, method in vars(Compiler).items() if name.startswith("on_")
}
