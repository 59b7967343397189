"""What the formulas of a function come to in the whole call, and in one part of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count

from infermeta.ir.ops import Value
from infermeta.sharding.layout import Unshardable
from infermeta.symbolic.conditions import Condition, Truth, at_most, equal, holds, implies
from infermeta.symbolic.dims import Dim, Size, evaluate, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.reals import Real, Scalar, symbols_in
from infermeta.symbolic.spans import NATURALS, Spans
from infermeta.symbolic.substitution import scalar_with, size_with, truth_with


class Impossible(Unshardable):
    """No valid call gets here."""


class Side:
    """The sizes of the whole call, or those of a part. `find` is asked for a symbol that has no value yet."""

    def __init__(self, facts: Facts, find: Callable[[str], None]) -> None:
        self.values: dict[str, Size] = {}
        self._facts, self._find = facts, find

    def of(self, names: Iterable[str]) -> dict[str, Size]:
        # Sorted, so that the search asks its questions in the same order each time.
        for name in sorted(names):
            if name not in self.values:
                self._find(name)
        return {name: self.values[name] for name in names}

    def size(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        values = self.of(size.symbols)
        numbers = _numbers(values)
        return self._facts.size(size_with(size, values)) if numbers is None else evaluate(size, numbers)

    def shape(self, value: Value) -> list[Size]:
        return [self.size(size) for size in value.shape]

    def truth(self, truth: Truth) -> Truth:
        values = self.of(symbols_in(truth))
        numbers = _numbers(values)
        return self._facts.simplify(truth_with(truth, values)) if numbers is None else holds(truth, numbers)

    def scalar(self, scalar: Scalar) -> Scalar:
        if isinstance(scalar, Real):
            return scalar_with(scalar, self.of(scalar.symbols))
        if isinstance(scalar, Condition):
            return self.truth(scalar)
        return self.size(scalar) if isinstance(scalar, Dim) else scalar


def _numbers(values: Mapping[str, Size]) -> dict[str, int] | None:
    numbers = {name: value for name, value in values.items() if isinstance(value, int)}
    return numbers if len(numbers) == len(values) else None


class Sizes:
    """`given` has the value of each symbol that the call binds. `is_cut` is asked about one when it is first needed.

    A size of the call that is a formula is taken to be at least 1, and to be a multiple of the parts if it is cut.
    """

    def __init__(self, given: Mapping[str, Size], parts: int, is_cut: Callable[[str], bool]) -> None:
        self.parts, self._given, self._is_cut = parts, given, is_cut
        formulas = [size for size in given.values() if isinstance(size, Dim)]
        names = sorted(frozenset().union(*map(symbols_of, formulas)))
        self.facts = Facts.about_sizes(names, [at_most(1, size) for size in formulas])
        self.whole, self.part = Side(self.facts, self._decide), Side(self.facts, self._decide)
        self._serial = count()

    # Symbols

    def _decide(self, name: str) -> None:
        size = self._given[name]
        self.bind(name, size, self._share_of(size) if self._is_cut(name) else size)

    def _share_of(self, size: Size) -> Size:
        size = self.facts.size(size)
        share = size // self.parts
        if share * self.parts != size:
            # A symbol of its own keeps floors out of all that follows.
            share = self._fresh(NATURALS)
            self.assume(equal(size, share * self.parts))
        return share

    def _fresh(self, spans: Spans) -> Dim:
        return self.facts.declare(f"fresh{next(self._serial)}", spans)

    def bind(self, name: str, whole: Size, part: Size) -> None:
        self.whole.values[name], self.part.values[name] = whole, part

    def bind_alike(self, name: str, spans: Spans) -> None:
        """For a symbol that only a run knows, and that is the same in the whole and in every part."""
        unknown = self._fresh(spans)
        self.bind(name, unknown, unknown)

    # Facts

    def assume(self, truth: Truth) -> None:
        if truth is not True and not self.facts.assume(truth):
            raise Impossible

    @contextmanager
    def assuming(self, truth: Truth) -> Iterator[None]:
        # What a cut says of a size must outlast the block.
        self.part.of(self._given)
        if not self.facts.push(truth):
            raise Impossible
        try:
            yield
        finally:
            self.facts.pop()

    def proves(self, truth: Truth) -> bool:
        return truth if isinstance(truth, bool) else self.facts.follows(truth)

    def are_equal(self, first: Size, second: Size) -> bool:
        return first == second or self.proves(equal(first, second))

    def quotient(self, size: Size, divisor: Size) -> Size | None:
        """None unless the division is proved to be exact."""
        size, divisor = self.facts.size(size), self.facts.size(divisor)
        if not self.proves(at_most(1, divisor)):
            return None
        return size // divisor if self.are_equal(size // divisor * divisor, size) else None

    # The whole against a part

    def is_same(self, scalar: Scalar) -> bool:
        names = symbols_in(scalar)
        if self.whole.of(names) == self.part.of(names):
            return True
        if isinstance(scalar, Dim):
            return self.are_equal(self.whole.size(scalar), self.part.size(scalar))
        if isinstance(scalar, Condition):
            whole, part = self.whole.truth(scalar), self.part.truth(scalar)
            return whole == part or (self.proves(implies(whole, part)) and self.proves(implies(part, whole)))
        assert isinstance(scalar, Real)
        return all(map(self.is_same, scalar.operands)) or self.whole.scalar(scalar) == self.part.scalar(
            scalar
        )

    def require_same(self, scalars: Iterable[Scalar]) -> None:
        if not all(map(self.is_same, scalars)):
            raise Unshardable

    def power(self, scalar: Scalar) -> int:
        """The k for which the whole's number is `parts ** k` times a part's."""
        if self.is_same(scalar):
            return 0
        if isinstance(scalar, Dim):
            if self.are_equal(self.whole.size(scalar), self.part.size(scalar) * self.parts):
                return 1
        elif isinstance(scalar, Real) and scalar.function in ("*", "/", "float32"):
            first, *rest = map(self.power, scalar.operands)
            return first - sum(rest) if scalar.function == "/" else first + sum(rest)
        elif isinstance(scalar, Real) and scalar.function == "where":
            condition, *arms = scalar.operands
            if isinstance(taken := self.whole.scalar(condition), bool) and self.is_same(condition):
                return self.power(arms[0] if taken else arms[1])
        raise Unshardable

    def cut_axis(self, value: Value) -> int | None:
        """The one axis on which a part is smaller than the whole."""
        axes = [axis for axis, size in enumerate(value.shape) if not self.is_same(size)]
        if len(axes) > 1 or (axes and self.power(value.shape[axes[0]]) != 1):
            raise Unshardable
        return axes[0] if axes else None
