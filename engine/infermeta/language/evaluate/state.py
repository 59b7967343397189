"""What the evaluation of rules has come to know: the facts, the guards so far, and the sizes that data fixes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Generic, NamedTuple, TypeVar, cast

from infermeta.language.evaluate.faults import LimitFault
from infermeta.language.evaluate.guards import ARGUMENTS, Complaint, Guard, Site, refusal
from infermeta.language.syntax.limits import FUEL
from infermeta.support.errors import RuleError
from infermeta.symbolic.conditions import at_most
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.ratios import Limit
from infermeta.symbolic.spans import EVERYTHING

_Result = TypeVar("_Result")


class DataSize(NamedTuple):
    """A size or an element that the inputs' shapes do not fix. An end of None is open."""

    name: str
    least: Size | None
    greatest: Size | None
    site: Site
    # False where the inputs' shapes do fix it, in a way that was not followed.
    from_data: bool = True
    # What it stands for, if it is only a name for a long formula.
    formula: Dim | None = None


class Branch:
    """What was worked out under a condition may be used again only while its branch is open."""

    __slots__ = ("memo", "open", "outer")

    def __init__(self, outer: "Branch | None" = None) -> None:
        self.open, self.outer = True, outer
        self.memo: dict[Hashable, object] = {}

    def recall(self, key: Hashable) -> object:
        """From this branch or one around it. None if none has it."""
        found = self.memo.get(key)
        return self.outer.recall(key) if found is None and self.outer is not None else found

    def once(self, key: Hashable, make: Callable[[], _Result]) -> _Result:
        found = self.recall(key)
        if found is None:
            found = self.memo[key] = make()
        return cast(_Result, found)


@dataclass(slots=True)
class Remembered(Generic[_Result]):
    result: _Result
    notes: list[object]


class State:
    def __init__(self, facts: Facts | None = None) -> None:
        self.facts = Facts() if facts is None else facts
        self.guards: list[Guard] = []
        self.data_sizes: list[DataSize] = []
        self.site = Site("", None, ())
        self.node: str | None = None
        self.branch = Branch()
        self.depth = 0
        self.fuel = FUEL
        # Set while a message or an output's elements are worked out, which must never refuse a call.
        self.tracking = False
        # How many checks were passed over, for want of a rank or a value.
        self.skipped = 0
        # What a strategy has noted of the calls so far. A call that is remembered gives its notes again.
        self.notes: list[object] = []
        # Rises whenever a result comes to depend on which tensor it was given, not only on the meta.
        self.identity_uses = 0
        self._name_count = 0

    def spend(self, steps: int) -> None:
        self.fuel -= steps
        if self.fuel < 0:
            raise LimitFault(f"a rule may take at most {FUEL} steps")

    def take_for_granted(self, limits: Sequence[Limit]) -> bool:
        """Whether what follows may rely on them."""
        return True

    def misfit(self, reason: str) -> RuleError:
        return refusal(self.site, Complaint(ARGUMENTS, "TypeError", (reason,)))

    def new_name(self, stem: str) -> str:
        name = ""
        while not name or self.facts.is_declared(name):
            name, self._name_count = f"{stem}_{self._name_count}", self._name_count + 1
        return name

    def fresh(
        self, stem: str, least: Size | None = 0, greatest: Size | None = None, formula: Dim | None = None
    ) -> Dim:
        name = self.new_name(stem)
        low = -inf if least is None else self.facts.span(least)[0]
        high = inf if greatest is None else self.facts.span(greatest)[1]
        # Only plain numbers outlast the branch in which they were stated.
        lasting = (low if isinstance(least, int) else min(low, 0), high if isinstance(greatest, int) else inf)
        size = self.facts.declare(
            name, (lasting,) if lasting[0] <= lasting[1] else EVERYTHING, from_data=True
        )
        for low_side, high_side in ((least, size), (size, greatest)):
            if isinstance(low_side, Dim) and isinstance(high_side, Dim):
                self.facts.assume(at_most(low_side, high_side))
        self.data_sizes.append(DataSize(name, least, greatest, self.site, formula=formula))
        self.identity_uses += 1
        return size
