"""Tries the calls of each op in a framework, and shrinks and groups the differences."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Generic, NamedTuple

from infermeta.explore.calls import OpCall
from infermeta.fuzz.calls import Calls, data_for, has_empty
from infermeta.fuzz.framework import Request
from infermeta.fuzz.isolation import Isolated
from infermeta.fuzz.judging import IMPRECISE, NO_KERNEL, Difference, judge, judge_static
from infermeta.fuzz.scripts import script
from infermeta.fuzz.unknown_dims import has_unknown_dim, static_views
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments
from infermeta.support.errors import UnsupportedError

_CALLS_PER_CHECK = 1 / 5
# Fewer calls may miss all the dtypes that have a kernel.
_ENOUGH_CALLS = 16
# How many simpler calls are tried for one finding. A call that hangs costs the whole time limit, and counts as many.
_SHRINKS, _HANG_COST = 60, 20
# In how many ways a static call's sizes are hidden: when it is drawn, and when a finding is shrunk.
_VIEWS, _SHRINKING_VIEWS = 4, 12
# The engine's check of dtypes. A framework leaves that to its choice of a kernel, which a static call does not reach.
_DTYPE = "dtype"


class _Group(NamedTuple):
    """Trials that share these are one finding. Frameworks take paths of their own for an empty tensor and for -1."""

    check: str
    kind: str
    has_empty: bool
    has_unknown_dim: bool
    cause: str


@dataclass(frozen=True, slots=True)
class Finding:
    """`check` is the one that the call breaks, if any. `calls` is how many of the drawn ones showed the same."""

    op: str
    kind: str
    check: str | None
    message: str
    counterexample: dict[str, object]
    calls: int
    script: str


@dataclass(slots=True)
class Outcome:
    """Of one op. `calls` counts those that the framework had a kernel for, and `skipped` says why there were none.

    `imprecise` counts the static answers with -1 for a size that the rule knows.
    """

    op: str
    findings: list[Finding] = field(default_factory=list)
    calls: int = 0
    no_kernel: int = 0
    imprecise: int = 0
    skipped: str | None = None


class _Trial(NamedTuple, Generic[Request]):
    """`view` is what the framework got to see of the call: all of it, unless it is static."""

    call: OpCall
    view: OpCall
    seed: int
    request: Request
    difference: Difference | None
    hung: bool

    @property
    def kind(self) -> str | None:
        return self.difference.kind if self.difference else None

    @property
    def group(self) -> _Group | None:
        if self.difference is None or self.kind in (NO_KERNEL, IMPRECISE):
            return None
        view, (kind, _, cause, _) = self.view, self.difference
        return _Group(view.breaks or "", kind, has_empty(view), has_unknown_dim(view), cause)


def fuzz_op(registry: Registry, child: Isolated[Request], op: str, count: int, seed: int) -> Outcome:
    """With no @VERSION, the newest version of the op that the framework has a kernel for."""
    if registry.find(op.partition("@")[0]) is None:
        return Outcome(op, skipped="there is no rule for it; give its file with --rules")
    older = [] if "@" in op else [f"{op}@{version}" for version in registry.versions(op)[-2::-1]]
    no_kernel = 0
    for name in (op, *older):
        outcome = _Fuzzer(child, name, registry.rule(name), Random(f"{seed} {name}")).fuzz(count)
        no_kernel = outcome.no_kernel = no_kernel + outcome.no_kernel
        if outcome.calls or outcome.skipped:
            return outcome
    return Outcome(op, no_kernel=no_kernel, skipped=f"{child.framework.name} has no kernel for it")


class _Fuzzer(Generic[Request]):
    def __init__(self, child: Isolated[Request], name: str, rule: Rule, random: Random) -> None:
        self._child, self._framework, self._rule, self._random = child, child.framework, rule, random
        self._outcome = Outcome(name)
        self._groups: dict[_Group, _Trial[Request]] = {}
        self._counts: Counter[_Group] = Counter()
        self._tried: set[Arguments] = set()
        self._obstacle: str | None = None

    def fuzz(self, count: int) -> Outcome:
        outcome = self._outcome
        if reason := self._framework.obstacle(self._rule):
            return Outcome(outcome.op, skipped=reason)
        try:
            calls = Calls(self._rule, self._framework.dtypes, self._random)
            self._try_all(valid := calls.valid(count))
            if not outcome.calls and count < _ENOUGH_CALLS:
                self._try_all(valid := calls.valid(_ENOUGH_CALLS))
        except UnsupportedError as error:
            return Outcome(outcome.op, skipped=str(error))
        if not outcome.calls:
            outcome.skipped = None if outcome.no_kernel else self._obstacle
            return outcome
        self._try_all(calls.near(valid))
        self._try_all(calls.invalid(max(1, round(count * _CALLS_PER_CHECK))))
        outcome.findings = [
            self._finding(calls, group) for group in sorted(self._groups) if self._is_news(group)
        ]
        return outcome

    def _is_news(self, group: _Group) -> bool:
        """Static inference seldom has a path for empty tensors, so there they only repeat what others showed."""
        repeats = group.has_empty and group._replace(has_empty=False) in self._groups
        return not (self._framework.static and repeats)

    def _finding(self, calls: Calls, group: _Group) -> Finding:
        _, view, _, request, difference, _ = self._shrunk(calls, self._groups[group])
        assert difference is not None
        op, (kind, message, _, claim) = self._outcome.op, difference
        text = script(
            self._framework.program(request), f"{op}: {message}", valid=not view.breaks, claim=claim
        )
        return Finding(op, kind, view.breaks, message, view.given, self._counts[group], text)

    def _try_all(self, calls: Iterable[OpCall]) -> None:
        for call in calls:
            # A refusal does not depend on the data, so once is enough. So is one wait for a check whose calls hang.
            hangs = any(shown.hung and shown.call.breaks == call.breaks for shown in self._groups.values())
            if call.breaks is not None and (hangs or call.arguments in self._tried):
                continue
            self._tried.add(call.arguments)
            for trial in self._trials(call, self._random.getrandbits(32), _VIEWS):
                is_new = trial.group is not None and trial.group not in self._groups
                if confirmed := self._confirmed(trial) if is_new else trial:
                    self._count(confirmed)

    def _count(self, trial: _Trial[Request]) -> None:
        self._outcome.no_kernel += trial.kind == NO_KERNEL
        self._outcome.calls += trial.kind != NO_KERNEL
        self._outcome.imprecise += trial.kind == IMPRECISE
        if trial.group is not None:
            self._groups.setdefault(trial.group, trial)
            self._counts[trial.group] += 1

    def _trials(self, call: OpCall, seed: int, views: int) -> Iterator[_Trial[Request]]:
        """Sizes are hidden only in a call that goes well with all of them, so what differs then is due to -1."""
        static = self._framework.static
        if static and call.breaks == _DTYPE:
            return
        for view in static_views(call, Random(seed), views) if static else [call]:
            if (trial := self._trial(call, view, seed)) is None:
                return
            yield trial
            if trial.hung or (trial.kind not in (None, IMPRECISE) and not has_unknown_dim(view)):
                return

    def _trial(self, call: OpCall, view: OpCall, seed: int, alone: bool = False) -> _Trial[Request] | None:
        framework = self._framework
        try:
            data = view.arguments if framework.static else data_for(call, seed)
            request = framework.request(view, data)
            answer = self._child.ask(request, alone)
            if framework.static:
                difference = judge_static(framework, call, view, answer)
            else:
                difference = judge(framework, call, data, answer)
        except UnsupportedError as error:
            self._obstacle = str(error)
            return None
        return _Trial(call, view, seed, request, difference, answer.hung)

    def _confirmed(self, trial: _Trial[Request]) -> _Trial[Request] | None:
        """The same call in a new worker, since an earlier call may have damaged this one's memory."""
        return trial if trial.hung else self._trial(trial.call, trial.view, trial.seed, alone=True)

    def _shrunk(self, calls: Calls, best: _Trial[Request]) -> _Trial[Request]:
        budget, seen = _SHRINKS, {best.call.arguments}
        while budget > 0:
            for call in calls.simpler(best.call):
                if call.breaks != best.call.breaks or call.arguments in seen:
                    continue
                seen.add(call.arguments)
                alike, cost = self._alike(call, best)
                budget -= cost
                if alike is not None:
                    best = alike
                    break
                if budget <= 0:
                    break
            else:
                break
        return best

    def _alike(self, call: OpCall, best: _Trial[Request]) -> tuple[_Trial[Request] | None, int]:
        """A trial of the call that shows what `best` does, and what the search for it cost."""
        cost = 1
        for trial in self._trials(call, best.seed, _SHRINKING_VIEWS if has_unknown_dim(best.view) else 0):
            cost = _HANG_COST if trial.hung else cost
            if trial.group == best.group and (again := self._confirmed(trial)) and again.group == best.group:
                return again, cost
        return None, cost
