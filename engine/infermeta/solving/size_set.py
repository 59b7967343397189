"""The sizes that meet some conditions, and the least and greatest that one dim has among them.

Each answer is proved. Sizes that are said to exist have been evaluated. That there are none follows from the table of
a single dim, or from z3. Where z3 gives up, `Undecided` is raised.
"""

from collections.abc import Iterable, Mapping
from math import inf

from infermeta.symbolic import periodic
from infermeta.symbolic.conditions import Condition, Truth, all_of, at_most, holds, parts_of, within
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.solver import solve
from infermeta.symbolic.spans import End
from infermeta.symbolic.substitution import truth_with

Point = dict[str, int]

# A dim that may be this great counts as having no limit.
HUGE = 1 << 62
# A search over more dims than this at once takes minutes.
MAX_DIMS = 24


class Undecided(Exception):
    """The solver gave up, so nothing is known."""


def between(name: str, low: End, high: End = inf) -> Truth:
    return within(symbol(name), ((low, high),)) if low <= high else False


class SizeSet:
    def __init__(self, names: Iterable[str], conditions: Iterable[Truth]) -> None:
        self.names = list(names)
        self.truth = all_of(conditions)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return parts_of(self.truth, True) if isinstance(self.truth, Condition) else ()

    def where(self, *more: Truth) -> "SizeSet":
        return SizeSet(self.names, [self.truth, *more])

    def at(self, sizes: Mapping[str, int]) -> "SizeSet":
        """What is left for the other dims."""
        return SizeSet([name for name in self.names if name not in sizes], [truth_with(self.truth, sizes)])

    def around(self, name: str) -> "SizeSet":
        """The dim with those that conditions tie it to. The rest have no say in it, provided that they can be met."""
        tied, count = {name}, 0
        while count < (count := len(tied)):
            tied = tied.union(*[one.symbols for one in self.conditions if not tied.isdisjoint(one.symbols)])
        own = [one for one in self.conditions if one.symbols <= tied]
        return SizeSet([other for other in self.names if other in tied], [self.truth is not False, *own])

    def find(self) -> Point | None:
        """Any sizes of the set, or None if it is empty."""
        found: Point = {}
        for name in self.names:
            if name not in found:
                if (part := self.around(name)._find_tied()) is None:
                    return None
                found |= part
        return None if self.truth is False else found

    def _find_tied(self) -> Point | None:
        if isinstance(self.truth, bool):
            return dict.fromkeys(self.names, 0) if self.truth else None
        if len(self.names) == 1 and (table := periodic.table(self.truth)) is not None:
            return {self.names[0]: (table.bits & -table.bits).bit_length() - 1} if table.bits else None
        if len(self.names) > MAX_DIMS:
            raise Undecided
        answer = solve([*self.conditions, *[at_most(0, symbol(name)) for name in self.names]])
        if answer.clash is not None:
            return None
        if answer.sizes is None or not holds(self.truth, answer.sizes):
            raise Undecided
        return answer.sizes

    def find_near(self, known: Point, name: str, wanted: Truth) -> Point | None:
        """Sizes at which one dim is as wanted. With the others as they are `known` to work, that is far easier."""
        others = {other: size for other, size in known.items() if other != name}
        narrowed = self.where(wanted)
        if others and (found := narrowed.at(others).find()) is not None:
            return others | found
        return narrowed.find()

    def least(self, name: str) -> int | None:
        """None if the dim has no size at all."""
        tied = self.around(name)
        best, low = tied.find(), 0
        if best is None:
            return None
        while low < best[name]:
            middle = min((low + best[name] - 1) // 2, 2 * low + 1)
            found = tied.find_near(best, name, between(name, low, middle))
            best, low = (best, middle + 1) if found is None else (found, low)
        return best[name]

    def greatest(self, name: str) -> End | None:
        """It is inf where there is no limit, and None if the dim has no size at all."""
        tied = self.around(name)
        best, high = tied.find(), HUGE - 1
        if best is None:
            return None
        if tied.find_near(best, name, between(name, HUGE)) is not None:
            return inf
        while best[name] < high:
            middle = min((best[name] + high) // 2, 2 * best[name]) + 1
            found = tied.find_near(best, name, between(name, middle))
            best, high = (best, middle - 1) if found is None else (found, high)
        return best[name]

    def neighbours(self, name: str, size: int) -> tuple[int | None, int | None]:
        """The dim's nearest sizes: at most that size, and at least that size."""
        below = self.where(between(name, 0, size)).greatest(name)
        return None if below is None else int(min(below, size)), self.where(between(name, size)).least(name)

    def smallest(self) -> Point | None:
        """Each dim in turn as small as it can be. None if the set is empty."""
        sizes: Point = {}
        for name in self.names:
            if (size := self.at(sizes).least(name)) is None:
                return None
            sizes[name] = size
        return None if self.truth is False else sizes
