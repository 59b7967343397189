"""The strategy that follows one set of sizes, while it keeps the sizes symbolic.

Every open decision goes the way that the sample's sizes say, and is noted as an assumption. The result then holds
for all sizes that meet the assumptions and the guards.
"""

from infermeta.language.evaluate.deciding import Deciding
from infermeta.language.evaluate.guards import Complaint, Guard, Site, refusal
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.state import State
from infermeta.support.errors import RuleFault
from infermeta.symbolic.conditions import Condition, Truth, at_most, equal, holds, negate
from infermeta.symbolic.dims import Dim, Size, evaluate, length
from infermeta.symbolic.unknown import Unknown

# A longer formula is pinned to its value.
_MAX_KEPT = 1000


class Sampling(Deciding):
    sample: dict[str, int]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.sample = {}
        # The assumptions and the guards in the order in which they arose: each may rely on those before it.
        self.path: list[Condition | Guard] = []

    def covers(self, value: Dim | Condition) -> bool:
        return value.symbols <= self.sample.keys()

    def decide(self, truth: Verdict) -> Verdict:
        verdict = super().decide(truth)
        if not isinstance(verdict, Condition) or not self.covers(verdict):
            return verdict
        outcome = holds(verdict, self.sample)
        taken = verdict if outcome else negate(verdict)
        assert isinstance(taken, Condition)
        self.facts.assume(taken)
        self.path.append(taken)
        return outcome

    def number(self, value: object) -> object:
        if isinstance(value, Condition):
            value = self.decide(value)
        if type(value) is Dim and self.covers(value):
            size = evaluate(value, self.sample)
            self.decide(equal(value, size))
            return size
        return super().number(value)

    def add_guard(self, verdict: Truth, site: Site, complaint: Complaint) -> None:
        if isinstance(verdict, Condition) and self.covers(verdict):
            self.path.append(Guard(verdict, site, complaint))
            verdict = verdict if holds(verdict, self.sample) else False
        if verdict is False:
            raise refusal(site, complaint, self.sample)
        super().add_guard(verdict, site, complaint)

    def output_dim(self, dim: Size | Unknown) -> Size:
        if type(dim) is Dim and self.covers(dim):
            if self.facts.span(dim)[0] < 0 and self.decide(at_most(dim, -1)):
                raise RuleFault(
                    f"{self.state.site.op} gives a size below 0: {evaluate(dim, self.sample)}", "negative-dim"
                )
            size = self.facts.size(dim)
            pinned = size if length(size) <= _MAX_KEPT else self.number(size)
            assert isinstance(pinned, int | Dim)
            return pinned
        return super().output_dim(dim)
