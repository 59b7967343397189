"""What the planner asks about sizes. A rewrite rests on a proof; a hint may only decide what is faster."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import prod

from infermeta.ir.ops import Sizes
from infermeta.planner.layout import View, merge_axes, row_major
from infermeta.symbolic.conditions import Truth, any_of, at_most, below, choice, equal, negate
from infermeta.symbolic.dims import (
    Atom,
    Dim,
    Size,
    all_terms,
    evaluate,
    exact_quotient,
    from_terms,
    of_atom,
    replace_atoms,
)
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.spans import Spans

# The hint for a size that comes from data.
_USUAL_SIZE = 64


def quotient(size: Size, divisor: Size) -> Size | None:
    """Only one that leaves no remainder at any size."""
    if isinstance(size, int):
        return size // divisor if isinstance(divisor, int) and size % divisor == 0 else None if size else 0
    return size if divisor == 1 else exact_quotient(all_terms(size), divisor)


class Prover:
    def __init__(self, ranges: Mapping[str, Spans], hints: Mapping[str, int]) -> None:
        self.facts = Facts()
        for name, spans in ranges.items():
            self.facts.declare(name, spans)
        self._hints = defaultdict(lambda: _USUAL_SIZE, hints)
        # For each factor that is 0 where a size is 1, and else 1: that size.
        self._broadcast_sizes: dict[Atom, Size] = {}

    def hint(self, size: Size) -> int:
        return max(evaluate(size, self._hints), 1)

    def proves(self, truth: Truth) -> bool:
        return self.facts.simplify(truth) is True

    def same(self, first: Size, second: Size) -> bool:
        return first == second or self.proves(equal(first, second))

    def sizes(self, sizes: Sizes) -> Sizes:
        """In their shortest form."""
        return tuple([self.facts.size(size) for size in sizes])

    def broadcast_step(self, size: Size, target: Size) -> Size:
        """How far an axis moves for each step along the one that it is broadcast to: 1, 0, or a formula."""
        if size == target or size == 1:
            return int(size != 1)
        step = 1 if self.same(size, target) else choice(self.facts.simplify(negate(equal(size, 1))), 1, 0)
        if isinstance(step, Dim) and step.atom is not None:
            self._broadcast_sizes[step.atom] = size
        return step

    def broadcast(self, view: View[Size], shape: Sizes) -> View[Size]:
        if view.shape == shape:
            return view
        extra = len(shape) - len(view.shape)
        walks = zip(view.strides, view.shape, shape[extra:], strict=True)
        strides = [
            stride * self.broadcast_step(size, target) if target != 1 else 0 for stride, size, target in walks
        ]
        return view._replace(shape=shape, strides=(0,) * extra + tuple(strides))

    def reshaped(self, view: View[Size], shape: Sizes) -> Sizes | None:
        """The strides of the view under another shape, if each run of axes that it walks as one splits into some."""
        sizes, (steps,) = merge_axes(view.shape, [view.strides])
        runs = list(zip(sizes, steps, strict=True))
        strides: list[Size] = []
        covered: Size = 1
        for size in reversed(shape):
            if size != 1 and not runs:
                return None
            strides.append(0 if size == 1 else runs[-1][1] * covered)
            covered = covered * size
            if size != 1 and self.same(covered, runs[-1][0]):
                covered = 1
                runs.pop()
        return None if runs else tuple(reversed(strides))

    def compose(self, space: Sizes, walk: Sizes, start: Size, view: View[Size]) -> tuple[Size, Sizes] | None:
        """Walks a view whose elements are numbered in row-major order, and which is not empty.

        `walk` and `start` say which numbers each point of `space` visits. The result is the offset and the strides
        that visit the same elements in the view's buffer. It needs a proof that no walk runs over an axis's end.
        """
        sizes, (steps,) = merge_axes(view.shape, [view.strides])
        if not sizes:
            return 0, (0,) * len(walk)
        units = row_major(sizes)
        lowest = _digits(start, units)
        highest = lowest.copy()
        offset = sum(position * step for position, step in zip(lowest, steps, strict=True))
        composed: list[Size] = []
        for count, stride in zip(space, walk, strict=False):
            axis, step = next(
                (at, q) for at, unit in enumerate(units) if (q := quotient(stride, unit)) is not None
            )
            low, high = self.facts.span(step)
            if axis and low < 0 < high:
                return None
            ends = highest if low >= 0 else lowest
            ends[axis] = ends[axis] + self._reach(step, count)
            composed.append(step * steps[axis])
        # The whole walk stays in the view, so the first axis is safe once the others are.
        for low_end, high_end, size in zip(lowest[1:], highest[1:], sizes[1:], strict=True):
            if not self.proves(at_most(0, low_end)) or not (
                high_end == 0 or self.proves(below(high_end, size))
            ):
                return None
        return offset, tuple(composed)

    def _reach(self, step: Size, count: Size) -> Size:
        """How far `count` steps go at most. Along a broadcast, that is to the end of the axis that is broadcast."""
        for atom in step.atoms() if isinstance(step, Dim) else ():
            size = self._broadcast_sizes.get(atom)
            rest = None if size is None else quotient(step, of_atom(atom))
            if (
                size is not None
                and rest is not None
                and self.proves(any_of([equal(size, 1), equal(size, count)]))
            ):
                assert isinstance(step, Dim)
                return self._reach(replace_atoms(step, {atom: 1}), size)
        return step * (count - 1)

    def visits_once(self, space: Sizes, walk: Sizes, count: Size) -> bool:
        """Whether the walk visits `count` dense elements once each. Axes on which it stands still aside."""
        left = [(stride, size) for size, stride in zip(space, walk, strict=False) if stride != 0]
        covered: Size = 1
        while found := [pair for pair in left if pair[0] in (covered, -covered)]:
            left.remove(found[0])
            covered = covered * found[0][1]
        return not left and self.same(covered, count)

    def hinted_count(self, sizes: Sequence[Size]) -> int:
        return prod(map(self.hint, sizes))


def _digits(number: Size, units: Sizes) -> list[Size]:
    """Positions along the axes that add up to the number. They may lie outside the axes."""
    digits: list[Size] = []
    for unit in units:
        digit = quotient(number, unit)
        if digit is None:
            terms = [from_terms({monomial: factor}) for monomial, factor in all_terms(number).items()]
            plain = [term // unit for term in terms if isinstance(term, int) and isinstance(unit, int)]
            digit = sum(plain) + sum(quotient(term, unit) or 0 for term in terms if isinstance(term, Dim))
        digits.append(digit)
        number = number - digit * unit
    return digits
