"""The greatest that one dim can be while some totals stay within a budget, by branch and bound.

The totals are products of many dims and floors, on which z3 gives up. A box gives each dim a span. It is dropped only
where interval arithmetic shows that no sizes in it are valid and fit, and is split otherwise. So the result is exact.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import isqrt

from infermeta.solving.size_set import HUGE, Point, SizeSet, Undecided
from infermeta.symbolic import spans as sets
from infermeta.symbolic.bounds import atom_interval, interval, shifted_low
from infermeta.symbolic.conditions import Choice, Condition, Junction, Within, holds
from infermeta.symbolic.dims import Atom, Dim, Size, evaluate, symbols_of
from infermeta.symbolic.spans import Span

_MAX_BOXES = 4000
_MAX_ROUNDS = 4


class _Box:
    def __init__(self, spans: Mapping[str, tuple[int, int]]) -> None:
        self.spans = spans
        self._atoms: dict[str, Span] = dict(spans)

    def having(self, name: str, low: int, high: int) -> "_Box":
        return _Box({**self.spans, name: (low, high)})

    def span(self, size: Size) -> Span:
        return interval(self, size)

    def atom_span(self, atom: Atom) -> Span:
        if atom not in self._atoms:
            if isinstance(atom, Choice) and (taken := self.truth(atom.condition)) is not None:
                self._atoms[atom] = self.span(atom.first if taken else atom.second)
            else:
                self._atoms[atom] = atom_interval(self, atom)
        return self._atoms[atom]

    def about(self, names: Iterable[str]) -> list[Condition]:
        return []

    def truth(self, condition: Condition) -> bool | None:
        """None unless it is the same all through the box."""
        if isinstance(condition, Junction):
            truths, decisive = [self.truth(part) for part in condition.parts], not condition.conjunctive
            return decisive if decisive in truths else None if None in truths else not decisive
        assert isinstance(condition, Within)
        possible = (self.span(condition.polynomial),)
        met = sets.intersect(condition.spans, possible)
        return bool(met) if not met or met == possible else None

    def blurring(self, total: Size, corner: Point) -> frozenset[str]:
        """The dims to split, so that the total's lower bound comes closer to its value at the corner."""
        for atom in total.atoms() if isinstance(total, Dim) else ():
            if self.atom_span(atom)[0] < atom.evaluate(corner):
                if isinstance(atom, Choice) and self.truth(atom.condition) is None:
                    return atom.condition.symbols
                return atom.symbols
        return symbols_of(total)

    def exceeds(self, total: Size, budget: int) -> bool:
        if self.span(total)[0] > budget:
            return True
        subtracts = isinstance(total, Dim) and any(factor < 0 for _, factor in total.terms)
        return isinstance(total, Dim) and subtracts and shifted_low(self, total) > budget


def greatest_within(sizes: SizeSet, name: str, totals: Sequence[Size], budget: int) -> Point | None:
    """Sizes of the set at which no total is over the budget, with the dim as great as can be; or None."""
    best: Point | None = None
    pending = [_Box(dict.fromkeys(sizes.names, (0, HUGE)))]
    for _ in range(_MAX_BOXES):
        if not pending:
            return best
        whole = pending.pop()
        low, high = whole.spans[name]
        low = low if best is None else max(low, best[name] + 1)
        box = _narrowed(whole.having(name, low, high), sizes.conditions) if low <= high else None
        if box is None or any(box.exceeds(total, budget) for total in totals):
            continue
        corner = {dim: span[0] for dim, span in box.spans.items()}
        failing = [one.symbols for one in sizes.conditions if not holds(one, corner)]
        failing = failing or [
            box.blurring(total, corner) for total in totals if evaluate(total, corner) > budget
        ]
        if not failing:
            best = corner
        # Where the corner fails, only a dim that the failure mentions can mend it.
        dims = [
            dim for dim in sorted(failing[0] if failing else [name]) if box.spans[dim][0] < box.spans[dim][1]
        ]
        if dims:
            widest = max(dims, key=lambda dim: (box.spans[dim][1] + 1) / (box.spans[dim][0] + 1))
            lower, upper = _halves(box, widest)
            pending += [lower, upper] if widest == name else [upper, lower]
    raise Undecided


def _halves(box: _Box, name: str) -> tuple[_Box, _Box]:
    """A wide span is halved in its number of digits."""
    low, high = box.spans[name]
    middle = isqrt(low * high)
    return box.having(name, low, middle), box.having(name, middle + 1, high)


def _narrowed(box: _Box, conditions: Sequence[Condition]) -> _Box | None:
    """Raises each dim's lower end past sizes that are refused. None if no size is left."""
    for _ in range(_MAX_ROUNDS):
        before = box
        for name, (low, high) in before.spans.items():
            first = _first_open(box, name, [one for one in conditions if name in one.symbols])
            if first > high:
                return None
            box = box if first == low else box.having(name, first, high)
        if box is before:
            break
    return box


def _first_open(box: _Box, name: str, conditions: Sequence[Condition]) -> int:
    """Strides over refused sizes: twice as far each time, and once that fails, half as far."""
    (first, high), stride, is_growing = box.spans[name], 1, True
    while stride and first <= high:
        part = box.having(name, first, min(first + stride - 1, high))
        is_refused = any(part.truth(one) is False for one in conditions)
        first, is_growing = first + stride * is_refused, is_growing and is_refused
        stride = 2 * stride if is_growing else stride // 2
    return first
