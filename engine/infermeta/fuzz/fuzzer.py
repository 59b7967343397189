"""Tries the calls of each op in a framework, and shrinks and groups the differences."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Generic, NamedTuple

from infermeta.explore.calls import OpCall
from infermeta.fuzz.calls import Calls, data_for, has_empty
from infermeta.fuzz.framework import Framework, Request
from infermeta.fuzz.isolation import Isolated
from infermeta.fuzz.judging import NO_KERNEL, Difference, judge
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments
from infermeta.support.errors import InputError, UnsupportedError

_CALLS_PER_CHECK = 1 / 5
# How many simpler calls are tried for one finding. A call that hangs costs the whole time limit, and counts as many.
_SHRINKS, _HANG_COST = 60, 20
# Trials are one finding if they share the broken check, the kind, whether a tensor is empty, and the cause.
_Group = tuple[str, str, bool, str]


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
    """Of one op. `calls` counts those that the framework had a kernel for, and `skipped` says why there were none."""

    op: str
    findings: list[Finding] = field(default_factory=list)
    calls: int = 0
    no_kernel: int = 0
    skipped: str | None = None


class _Trial(NamedTuple, Generic[Request]):
    call: OpCall
    seed: int
    request: Request
    difference: Difference | None
    hung: bool

    @property
    def group(self) -> _Group | None:
        """Frameworks take shortcuts for empty tensors, so what they do with those is a finding of its own."""
        if self.difference is None or self.difference.kind == NO_KERNEL:
            return None
        return self.call.breaks or "", self.difference.kind, has_empty(self.call), self.difference.cause


def full_names(registry: Registry, framework: Framework[Request], ops: Sequence[str]) -> list[str]:
    """A dialect stands for its ops, and no names for all. An op without a dialect is of the first that has it."""
    dialects = framework.dialects
    names: list[str] = []
    for op in ops or dialects:
        if op in dialects:
            names += registry.names("ops", op)
            continue
        options = [op] if "." in op else [f"{dialect}.{op}" for dialect in dialects]
        name = next((name for name in options if registry.find(name.partition("@")[0])), options[0])
        if registry.rule(name).name.partition(".")[0] not in dialects:
            raise InputError(
                f"{name} is not of the dialect {' or '.join(dialects)}, which {framework.name} runs"
            )
        names.append(name)
    return list(dict.fromkeys(names))


def fuzz_op(registry: Registry, child: Isolated[Request], op: str, count: int, seed: int) -> Outcome:
    """With no @VERSION, the newest version of the op that the framework has a kernel for."""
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
        if reason := self._framework.quirks.unreachable.get(self._framework.short_name(self._rule)):
            return Outcome(outcome.op, skipped=reason)
        try:
            calls = Calls(self._rule, self._framework.dtypes, self._random)
            valid = calls.valid(count)
        except UnsupportedError as error:
            return Outcome(outcome.op, skipped=str(error))
        self._try_all(valid)
        if not outcome.calls:
            outcome.skipped = None if outcome.no_kernel else self._obstacle
            return outcome
        self._try_all(calls.near(valid))
        self._try_all(calls.invalid(max(1, round(count * _CALLS_PER_CHECK))))
        for group in sorted(self._groups):
            call, _, request, difference, _ = self._shrunk(calls, self._groups[group])
            assert difference is not None
            script = self._framework.script(request)
            outcome.findings.append(
                Finding(
                    outcome.op,
                    difference.kind,
                    call.breaks,
                    difference.message,
                    call.given,
                    self._counts[group],
                    script,
                )
            )
        return outcome

    def _try_all(self, calls: Iterable[OpCall]) -> None:
        for call in calls:
            # A refusal does not depend on the data, so once is enough. So is one wait for a check whose calls hang.
            hangs = any(shown.hung and shown.call.breaks == call.breaks for shown in self._groups.values())
            if call.breaks is not None and (hangs or call.arguments in self._tried):
                continue
            self._tried.add(call.arguments)
            trial = self._trial(call, self._random.getrandbits(32))
            if trial is not None and trial.group is not None and trial.group not in self._groups:
                trial = self._confirmed(trial)
            if trial is None:
                continue
            lacking = trial.difference is not None and trial.group is None
            self._outcome.no_kernel += lacking
            self._outcome.calls += not lacking
            if trial.group is not None:
                self._groups.setdefault(trial.group, trial)
                self._counts[trial.group] += 1

    def _trial(self, call: OpCall, seed: int, alone: bool = False) -> _Trial[Request] | None:
        try:
            data = data_for(call, seed)
            request = self._framework.request(call, data)
            answer = self._child.ask(request, alone)
            return _Trial(call, seed, request, judge(self._framework, call, data, answer), answer.hung)
        except UnsupportedError as error:
            self._obstacle = str(error)
            return None

    def _confirmed(self, trial: _Trial[Request]) -> _Trial[Request] | None:
        """The same call in a new worker, since an earlier call may have damaged this one's memory."""
        return trial if trial.hung else self._trial(trial.call, trial.seed, alone=True)

    def _shrunk(self, calls: Calls, best: _Trial[Request]) -> _Trial[Request]:
        budget, seen = _SHRINKS, {best.call.arguments}
        while budget > 0:
            for call in calls.simpler(best.call):
                if call.breaks != best.call.breaks or call.arguments in seen:
                    continue
                seen.add(call.arguments)
                trial = self._trial(call, best.seed)
                if trial is not None and trial.group == best.group:
                    trial = self._confirmed(trial)
                budget -= _HANG_COST if trial is not None and trial.hung else 1
                if trial is not None and trial.group == best.group:
                    best = trial
                    break
                if budget <= 0:
                    break
            else:
                break
        return best
