"""A checked model, ready for questions."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from infermeta.graph.report import Report
from infermeta.language.evaluate.rule import Registry
from infermeta.solving.elements import ElementRange, element_ranges
from infermeta.solving.memory import Fit, Memory
from infermeta.solving.nearest import Refusal, refusals
from infermeta.solving.profile import Profile, Triple, profile_of
from infermeta.solving.ranges import DimRange, range_of
from infermeta.solving.size_set import HUGE, MAX_DIMS, Point, SizeSet, Undecided
from infermeta.support.errors import InputError, UnsupportedError, did_you_mean
from infermeta.symbolic.conditions import Condition, holds


def _assumed(report: Report) -> list[Condition]:
    """What the check takes for granted is no limit of the model, so it is left out."""
    granted = {one.condition for one in report.taken_for_granted}
    return [condition for condition in report.assumptions if condition not in granted]


def valid_sizes(report: Report) -> SizeSet:
    return SizeSet(report.dims, [*_assumed(report), *[guard.condition for guard in report.constraints]])


@contextmanager
def _proving(question: str) -> Iterator[None]:
    try:
        yield
    except Undecided:
        raise UnsupportedError(
            f"the solver could not decide {question}; it takes at most {MAX_DIMS} open dims at once, so pin some, "
            "or give alike ones one name"
        ) from None


class Solution:
    """Each answer is exact for the contract within the `assumptions`. `caveats` say where the model may ask more.

    `at` holds some dims at given sizes. A question that the solver cannot decide raises an InputError.
    """

    def __init__(self, registry: Registry, report: Report) -> None:
        self.report, self._registry, self._sizes = report, registry, valid_sizes(report)
        self.assumptions = _assumed(report)
        with _proving("whether any sizes are accepted"):
            if report.example is None and self._sizes.find() is None:
                raise InputError("the model accepts no sizes")

    @property
    def is_sufficient(self) -> bool:
        """Whether sizes that meet the contract are known to pass every check."""
        return self.report.complete and not self.report.data_constraints

    @property
    def caveats(self) -> list[str]:
        report, found = self.report, []
        if not report.complete:
            what = ", ".join(list(dict.fromkeys(entry.op or entry.reason for entry in report.unchecked))[:3])
            found.append(
                f"the check is partial ({what}): what is refused is refused, but other sizes may fail too"
            )
        if report.data_constraints:
            found.append("a run also asks things of its data, so other sizes may fail too; check lists them")
        if granted := list(dict.fromkeys(str(one.condition) for one in report.taken_for_granted)):
            found.append(f"the answers hold only while {' and '.join(granted)}")
        return found

    def ranges(self, at: Mapping[str, int] | None = None) -> dict[str, DimRange]:
        """For each dim that is not held: its least size, its greatest and its step."""
        sizes = self._sizes.at(self._accepted(at))
        return {name: range_of(sizes, name) for name in sizes.names}

    def refusals(self, sizes: Mapping[str, int]) -> list[Refusal]:
        """Each of the sizes that is refused, with the nearest that are not. Empty if they are accepted."""
        given = {name: self._size(name, size) for name, size in sizes.items()}
        for condition in self.assumptions:
            if condition.symbols <= given.keys() and not holds(condition, given):
                raise InputError(f"nothing is known of those sizes, as the check assumes {condition}")
        with _proving("whether those sizes are accepted"):
            return refusals(self._sizes, given)

    def fit(self, budget: int, at: Mapping[str, int] | None = None) -> Fit:
        """For each dim that is not held: the greatest size at which a run needs no more than so many bytes."""
        with _proving("what fits in that memory"):
            return self._memory.fit(self._sizes, budget, self._accepted(at))

    def profile(self, wishes: Mapping[str, int | Sequence[int]] | None = None) -> Profile:
        """A wish is one size, (min, max) or (min, opt, max). A dim without one follows from the contract."""
        triples = {name: self._triple(name, wish) for name, wish in (wishes or {}).items()}
        with _proving("the sizes of a profile"):
            return profile_of(self.report, self._sizes, triples)

    def elements(self) -> dict[str, ElementRange]:
        """For each integer input, the range that its elements must lie in."""
        return element_ranges(self._registry, self.report)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self._registry, self.report)

    def _accepted(self, at: Mapping[str, int] | None) -> Point:
        if refused := self.refusals(at or {}):
            raise InputError(f"{refused[0].dim} {refused[0].size} is refused")
        return {name: self._size(name, size) for name, size in (at or {}).items()}

    def _size(self, name: str, size: int) -> int:
        dims = self.report.dims
        if name not in dims:
            listed = f"; the dims are {', '.join(dims)}" if dims else "; the model has no open dims"
            raise InputError(f"there is no dim {name}{did_you_mean(name, dims) or listed}")
        if not hasattr(size, "__index__") or not 0 <= operator.index(size) < HUGE:
            raise InputError(
                f"{size!r} is not a size for {name}: it must be a whole number from 0 to below 2**62"
            )
        return operator.index(size)

    def _triple(self, name: str, wish: int | Sequence[int]) -> Triple:
        sizes = [self._size(name, size) for size in (wish if isinstance(wish, Sequence) else [wish])]
        if not 1 <= len(sizes) <= 3 or sizes != sorted(sizes):
            raise InputError(
                f"the profile of {name} must be one size, min and max, or min, opt and max, in rising order"
            )
        return sizes[0], sizes[len(sizes) // 2], sizes[-1]
