"""Walks one version of an op with a set amount of work, and finds the smallest call that shows each fault."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, product
from typing import NamedTuple

from infermeta.explore.calls import given_of
from infermeta.explore.forms import PROOF_RANK, Forms
from infermeta.explore.paths import Walk
from infermeta.explore.points import Ranked
from infermeta.explore.probing import Decision, Fault, Kind, Pin, Run, contract_of, probe
from infermeta.explore.shrinking import size_of, smallest
from infermeta.language.evaluate.context import Arm
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import Meta, static_numel

_MAX_TYPINGS = 200
_TRACKED_CALLS, _INDEXED_CALLS = 6, 16
_MAX_ELEMENTS = 1 << 56


class Proof(NamedTuple):
    """No call up to the rank has a fault, whatever its sizes. `only_for` says what else it is confined to."""

    rank: int
    only_for: frozenset[str]


class Examination:
    """One version of an op, walked with so much work."""

    def __init__(self, rule: Rule, label: str, budget: int, walk: Walk | None = None) -> None:
        self.walk = (walk or Walk(rule, Forms(rule))).start().explore(budget // 2)
        self.rule, self.label, self.forms = rule, label, self.walk.forms
        if not self.accepted():
            self.walk.try_typings(_MAX_TYPINGS // 8)
        self.walk.explore(budget - self.walk.work)
        first = self.forms.first.dtypes
        self._other_typings = [dtypes for dtypes in self.forms.typings(_MAX_TYPINGS) if dtypes != first]
        self._concrete = [
            *self._with_other_dtypes(budget // 4),
            *self._with_elements(),
            *self._with_indexes(),
        ]
        if self.walk.work < budget // 2:
            self.walk.try_typings(4)
            self.walk.explore(budget // 8)

    def accepted(self) -> list[Run]:
        return [run for run in self.walk.runs if run.outputs is not None]

    def fired(self) -> set[object]:
        return {*self.walk.fired, *[run.fired for run in self._concrete]}

    def arms(self) -> set[Arm]:
        """Those that some call took."""
        return {arm for run in (*self.walk.runs, *self._concrete) for arm in run.arms}

    def proved_rank(self) -> int | None:
        """None where the proof reaches no rank above 0 at which a call is accepted, and so says little."""
        faulty = [self.walk.level(run) - 1 for run in self.walk.runs if run.fault is not None]
        rank = min(self.walk.proved_level(), PROOF_RANK, *faulty)
        return rank if rank > 0 and any(self.walk.level(run) <= rank for run in self.accepted()) else None

    def proof(self, budget: int) -> Proof | None:
        """Spends at most so much more work to carry it over to the other dtypes, which may show more faults."""
        if (rank := self.proved_rank()) is None:
            return None
        runs = [run for run in self.walk.runs if self.walk.level(run) <= rank]
        only_for = {self.forms.stand_ins.get(at) for run in runs for at in run.parameters_used()}
        if not self._holds_for_all_dtypes(runs, budget):
            only_for.add("one choice of dtypes")
        return Proof(rank, frozenset(filter(None, only_for)))

    def _holds_for_all_dtypes(self, runs: list[Run], budget: int) -> bool:
        """It does if no other choice adds a step to any path, or a fault."""
        others = self._other_typings
        if len(others) + 1 >= _MAX_TYPINGS or len(others) * sum(run.work for run in runs) > budget:
            return False
        for dtypes, run in product(others, runs):
            again = self.walk.follow(replace(run.point, dtypes=dtypes))
            if again.fault is not None:
                self._concrete.append(again)
            if again.fault is not None or not again.exact or again.steps != run.steps[: len(again.steps)]:
                return False
        return True

    def obstacle(self) -> str | None:
        """Why no call could be followed to its end; None if one was."""
        if any(run.obstacle is None for run in self.accepted()):
            return None
        met = next((run.obstacle for run in (*self.accepted(), *self.walk.runs) if run.obstacle), None)
        if met is None:
            return f"no call was found that {self.label} accepts"
        return f"no call of {self.label} could be followed to its end: {met}"

    def faults(self, code: str | None = None) -> Iterator[tuple[Fault, dict[str, object]]]:
        """Each with the smallest call that shows it, as an example would write it. The smallest come first."""
        alike: dict[object, list[Run]] = {}
        for run in (*self.walk.runs, *self._concrete):
            if run.fault is not None and code in (None, run.fault.code):
                alike.setdefault(run.fault.identity, []).append(run)
        found = filter(None, [smallest(self.walk, runs) for runs in alike.values()])
        for least in sorted(found, key=lambda run: size_of(run.point)):
            if least.fault is not None and _fits_in_memory(least):
                yield least.fault, given_of(self.rule, least.point.arguments())

    def ever_computed(self) -> bool:
        return any(run.computed for run in (*self.walk.runs, *self._concrete))

    def _with_other_dtypes(self, budget: int) -> Iterator[Run]:
        """Each choice of dtypes on one accepted call, and then on others, the calls with most tensors first."""
        runs = sorted(self.accepted(), key=lambda run: -len(leaves(run.point.patterns, Ranked)))
        typings = self._other_typings
        for first in range(len(runs)):
            for dtypes, run in zip(
                typings, cycle(runs[first : first + 1] if first == 0 else runs[first:] + runs[:first])
            ):
                yield (tried := self.walk.follow(replace(run.point, dtypes=dtypes), symbolic=False))
                if (budget := budget - tried.work) < 0:
                    return

    def _with_elements(self) -> Iterator[Run]:
        """An output's `value` is worked out only where the sizes are plain numbers."""
        if self.rule.holds_graph:
            # So is a loop that is followed turn by turn.
            for run in diverse(self.accepted(), 4 * _TRACKED_CALLS):
                yield self.walk.follow(run.point, symbolic=False)
        elif any(output.value for output in self.rule.spec.outputs.values()):
            contract, runs = contract_of(self.rule), self.accepted()
            for run in runs[:: len(runs) // _TRACKED_CALLS + 1]:
                yield probe(contract, replace(run.point, valued=run.point.stems()), symbolic=False)

    def _with_indexes(self) -> Iterator[Run]:
        """The range of an index is worked out only where its elements are known."""
        rule = self.rule
        stems = {
            str(rule.signature.positions[name]) for name, domain in rule.spec.data.items() if domain.indexes
        }
        if stems:
            contract = contract_of(rule)
            for run in diverse(self.accepted(), _INDEXED_CALLS):
                yield probe(contract, replace(run.point, valued=run.point.valued | stems), symbolic=False)


def _fits_in_memory(run: Run) -> bool:
    """Rules may take an end beyond 2**62 to be past any size, which no real tensor can disprove."""
    return all((static_numel(meta) or 0) < _MAX_ELEMENTS for meta in leaves(run.point.arguments(), Meta))


def diverse(runs: list[Run], count: int) -> list[Run]:
    """Runs that between them take as many different steps as can be, those with empty tensors last."""

    def steps(run: Run) -> set[object]:
        forms = {(at, run.point.patterns[at]) for at in run.parameters_used()}
        forks = {
            step.condition for step in run.steps if isinstance(step, Decision) and step.kind is Kind.FORK
        }
        return {*forms, *forks, *[step.condition for step in run.steps if isinstance(step, Pin)]}

    left = [(run, steps(run), size_of(run.point)[1] == 0) for run in runs]
    chosen: list[Run] = []
    seen: set[object] = set()
    while left and len(chosen) < count:
        run, taken, _ = left.pop(max(range(len(left)), key=lambda at: (left[at][2], len(left[at][1] - seen))))
        chosen.append(run)
        seen |= taken
    return chosen
