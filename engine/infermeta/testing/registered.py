"""Tries a registered kernel on calls that are drawn from its rule, and shrinks those that fail."""

from collections import Counter
from dataclasses import dataclass, field
from math import prod
from random import Random
from typing import NamedTuple

import numpy as np

from infermeta.explore.calls import OpCall
from infermeta.explore.forms import DTYPES
from infermeta.explore.gradient_check import run
from infermeta.fuzz.calls import Calls, data_for, has_empty
from infermeta.ir.user_kernels import dtypes_in, require_parameters
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.language.registry.user_kernel import UserKernel
from infermeta.meta import Meta
from infermeta.support.dtypes import Array
from infermeta.support.errors import RuleError, UnsupportedError
from infermeta.support.progress import with_progress
from infermeta.testing.faults import Call, Fault, fault_in
from infermeta.testing.worker import Offer, Registered

# How many simpler calls are tried for one finding. One that ends the process takes seconds, and counts as many.
_SHRINKS = 80
_COSTS = {"dies": 20, "hangs": _SHRINKS}


@dataclass(frozen=True, slots=True)
class Finding:
    """`data` has the elements of the counterexample's tensors. `calls` is how many of those drawn showed the same."""

    kind: str
    message: str
    counterexample: dict[str, object]
    data: dict[str, object]
    calls: int


@dataclass(slots=True)
class Outcome:
    """Of one kernel. It got `calls`, in `dtypes`, and the values of `compared` of them were held against compute.

    `left_out` says why it got no call, or why not all were compared.
    """

    op: str
    device: str
    simulated: bool = False
    calls: int = 0
    compared: int = 0
    dtypes: list[str] = field(default_factory=list)
    left_out: str | None = None
    findings: list[Finding] = field(default_factory=list)


class _Trial(NamedTuple):
    call: OpCall
    seed: int
    data: Arguments
    compared: bool
    fault: Fault | None


class KernelTest:
    """`registry` runs each op by its `compute`, and `call` reaches the kernel."""

    def __init__(
        self, registry: Registry, kernel: Registered, offer: Offer, call: Call, tolerance: float | None
    ) -> None:
        self._offer, self._call, self._tolerance = offer, call, tolerance
        self._rule = registry.rule(kernel.op, kernel.version)
        self._outcome = Outcome(kernel.op, kernel.device, offer.is_simulated)
        # The op is run with a spy for its kernel, so that the arguments are exactly those of a real run.
        spy, spied = UserKernel(self._spy, offer.parameters, offer.dtypes), registry.without_kernels()
        require_parameters(self._rule, kernel.device, spy)
        spied.set_kernel(self._rule.name, self._rule.spec, "cpu", spy)
        self._spied = spied.rule(kernel.op, kernel.version)
        self._arguments: Arguments | None = None
        self._unreached = "no drawn call reaches it: the outputs are empty, or follow from the shapes"
        self._uncompared: str | None = None

    def run(self, count: int, seed: int) -> Outcome:
        outcome, random = self._outcome, Random(seed)
        try:
            calls = Calls(self._rule, [name for name in DTYPES if name in self._offer.dtypes], random)
            drawn = calls.valid(count)
        except UnsupportedError as error:
            outcome.left_out = f"{error}, in the kernel's dtypes"
            return outcome
        drawn += [*calls.near(drawn), *calls.larger(drawn)]
        valid = {call.arguments: call for call in drawn if call.breaks is None and call.can_run()}
        trials: list[_Trial] = []
        for call in with_progress(sorted(valid.values(), key=_bulk), f"testing {outcome.op}"):
            if (trial := self._trial(call, random.getrandbits(32))) is not None:
                trials.append(trial)
                if trial.fault is not None and trial.fault.kind in _COSTS:
                    break
        outcome.calls, outcome.compared = len(trials), sum(trial.compared for trial in trials)
        outcome.dtypes = sorted(
            dtypes_in(tuple([(t.call.arguments, *(t.call.outputs or ())) for t in trials]))
        )
        outcome.left_out = self._uncompared if trials else self._unreached
        failed = [(trial.fault.kind, trial) for trial in trials if trial.fault is not None]
        for kind, times in Counter(kind for kind, _ in failed).items():
            first = next(trial for each, trial in failed if each == kind)
            outcome.findings.append(self._finding(self._shrunk(calls, first, kind), times))
        return outcome

    def _spy(self, *arguments: object) -> None:
        count = len(self._rule.signature.parameters)
        self._arguments = (
            *map_leaves(np.copy, arguments[:count], np.ndarray),
            *map_leaves(lambda array: Meta(array.shape, array.dtype), arguments[count:], np.ndarray),
        )

    def _trial(self, call: OpCall, seed: int) -> _Trial | None:
        """None where a run would not reach the kernel."""
        self._arguments = None
        try:
            data = data_for(call, seed)
            run(self._spied, data)
            if (arguments := self._arguments) is None:
                return None
            expected = self._expected(data)
        except (RuleError, UnsupportedError) as error:
            self._unreached = f"no drawn call can be run: {error}"
            return None
        fault = fault_in(self._call, self._offer.parameters, arguments, expected, self._tolerance)
        return _Trial(call, seed, data, expected is not None, fault)

    def _expected(self, data: Arguments) -> list[Array] | None:
        try:
            results, again = (run(self._rule, data) for _ in range(2))
        except UnsupportedError as error:
            self._uncompared = str(error) if self._rule.spec.runs else "the rule has no compute"
            return None
        values = [result for result in results if result is not None]
        if len(values) != len(leaves(self._arguments, Meta)):
            self._uncompared = "the rule's compute leaves an output out"
        elif [each.tobytes() for each in values] != [each.tobytes() for each in again if each is not None]:
            self._uncompared = "the rule's compute draws random numbers"
        else:
            return values
        return None

    def _shrunk(self, calls: Calls, best: _Trial, kind: str) -> _Trial:
        budget, seen = _SHRINKS - _COSTS.get(kind, 0), {best.call.arguments}
        simpler = calls.simpler(best.call)
        while budget > 0 and (call := next(simpler, None)) is not None:
            if call.breaks is not None or call.arguments in seen:
                continue
            seen.add(call.arguments)
            trial = self._trial(call, best.seed)
            found = trial.fault.kind if trial is not None and trial.fault is not None else ""
            budget -= _COSTS.get(found, 1)
            if trial is not None and found == kind:
                best, simpler = trial, calls.simpler(call)
        return best

    def _finding(self, trial: _Trial, times: int) -> Finding:
        assert trial.fault is not None
        data = {
            name: map_leaves(_elements, value, np.ndarray)
            for name, value in zip(self._offer.parameters, trial.data, strict=False)
            if leaves(value, np.ndarray)
        }
        return Finding(trial.fault.kind, trial.fault.message, trial.call.given, data, times)


def _bulk(call: OpCall) -> tuple[bool, int, int]:
    """Small calls come first, and those with an empty tensor last, as they would explain less."""
    shapes = [meta.static_shape or () for meta in leaves(call.arguments, Meta)]
    return has_empty(call), sum(map(prod, shapes)), sum(map(len, shapes))


def _elements(array: Array) -> list[object]:
    """In row-major order, as JSON can hold them."""
    flat: list[object] = array.reshape(-1).tolist()
    return [str(number) if isinstance(number, complex) else number for number in flat]
