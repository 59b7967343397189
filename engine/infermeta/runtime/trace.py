"""What tracing leaves: steps with symbolic sizes, and the conditions under which they are right.

A call tests the conditions and works out the sizes by integer arithmetic. No rule runs again. Where a size or a
branch depends on data, the steps are cut into stages, and the data is read between two of them.
"""

import os
import threading
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from infermeta.graph.model import Constant
from infermeta.language.evaluate.guards import Guard, refusal
from infermeta.language.evaluate.numbers import stored_as
from infermeta.meta import Meta
from infermeta.runtime.backend import Backend, Executable
from infermeta.runtime.executable import build
from infermeta.runtime.program import Program, Slot, Step
from infermeta.support.dtypes import numpy_dtype
from infermeta.symbolic.conditions import Condition, holds
from infermeta.symbolic.dims import Dim, evaluate
from infermeta.symbolic.ratios import Ratio

MAX_SIZES_KEPT = 64


class Outgrown(Exception):
    """The sizes, or the data, break what the trace assumed. The call needs another trace."""


def remember(cache: dict[Any, Any], key: object, value: Any, limit: int) -> Any:
    """Drops the oldest entry of a full cache. Safe without a lock: a race only loses an entry."""
    if len(cache) >= limit:
        for oldest in list(cache)[:1]:
            cache.pop(oldest, None)
    cache[key] = value
    return value


class _Draw(threading.local):
    """A call keeps its seed through all the traces that it tries, or the paths tried first would be favoured."""

    seed = 0


_draw = _Draw()


def new_draw() -> None:
    _draw.seed = int.from_bytes(os.urandom(7))


def draw_seed(backend: Backend, number: int) -> Any:
    return backend.upload(np.array(_draw.seed + number, np.int64))


class _Numbers(dict[Any, Any]):
    """Symbolic values at one set of sizes. A model repeats the same few formulas many times."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        super().__init__()
        self.sizes = sizes

    def __missing__(self, formula: Any) -> Any:
        if type(formula) is Ratio:
            number = self.of(formula.numerator) / self.of(formula.denominator)
        else:
            number = evaluate(formula, self.sizes) if type(formula) is Dim else holds(formula, self.sizes)
        self[formula] = number
        return number

    def of(self, value: Any) -> Any:
        if type(value) is tuple:
            return tuple([item if type(item) is int else self.of(item) for item in value])
        return self[value] if isinstance(value, Dim | Ratio | Condition) else value


@dataclass(slots=True)
class Values:
    """The numbered values of a trace. `weights` holds constants on the device, and is shared between traces."""

    backend: Backend
    weights: dict[Any, Any]
    metas: list[Meta] = field(default_factory=list)
    steps: dict[int, Step] = field(default_factory=dict)
    constants: dict[int, Constant] = field(default_factory=dict)
    literals: set[int] = field(default_factory=set)

    def steps_for(self, wanted: Iterable[int], known: Container[int]) -> list[Step]:
        needed, pending = set(), list(wanted)
        while pending:
            value = pending.pop()
            if value not in needed and value not in known and value in self.steps:
                needed.add(value)
                pending += self.steps[value].inputs
        return [self.steps[value] for value in sorted(needed)]

    def executable(
        self, steps: Sequence[Step], inputs: Sequence[int], outputs: Sequence[int], sizes: Mapping[str, int]
    ) -> Executable:
        numbers = _Numbers(sizes)
        used = {*inputs, *outputs, *[value for step in steps for value in (step.output, *step.inputs)]}
        slots = {
            value: Slot(numbers.of(self.metas[value].shape), self.metas[value].dtype or "") for value in used
        }
        constants = {
            value: self._weight(value) for value in used.intersection(self.constants).difference(inputs)
        }
        for value in self.literals.intersection(used).difference(inputs):
            elements = [
                stored_as(None, element, slots[value].dtype)
                for element in numbers.of(self.metas[value].value)
            ]
            host = np.array(elements, numpy_dtype(slots[value].dtype)).reshape(slots[value].shape)
            constants[value] = self.backend.upload(host)
        concrete = tuple(
            [
                step._replace(attrs={key: numbers.of(value) for key, value in step.attrs.items()})
                for step in steps
            ]
        )
        return build(Program(slots, tuple(inputs), constants, concrete, tuple(outputs)), self.backend)

    def _weight(self, value: int) -> Any:
        constant = self.constants[value]
        if constant not in self.weights:
            self.weights[constant] = self.backend.upload(constant.read())
        return self.weights[constant]


class Read(NamedTuple):
    """A value whose data was looked at. An integer element got a symbol; a float was taken as it was."""

    value: int
    elements: tuple[Any, ...]
    path_length: int


@dataclass(slots=True)
class _Stage:
    conditions: Sequence[Condition | Guard]
    steps: list[Step]
    inputs: list[int]
    outputs: list[int]
    read: Read | None
    by_sizes: dict[tuple[int, ...], Executable] = field(default_factory=dict)


class Trace:
    def __init__(
        self,
        values: Values,
        inputs: list[int],
        seeds: list[int],
        reads: list[Read],
        path: list[Condition | Guard],
        outputs: list[int],
    ) -> None:
        self._values, self._inputs, self._seeds, self._outputs = values, inputs, seeds, outputs
        self.reads_data, self.draws = bool(reads), bool(seeds)
        self._stages: list[_Stage] = []
        known, start = {*inputs, *seeds}, 0
        for read in [*reads, None]:
            steps = values.steps_for(outputs if read is None else [read.value], known)
            needs = {value for step in steps for value in step.inputs} | set(
                outputs if read is None else [read.value]
            )
            end = len(path) if read is None else read.path_length
            taken = sorted(needs & known) if reads else [*inputs, *seeds]
            self._stages.append(_Stage(path[start:end], steps, taken, outputs, read))
            known.update(step.output for step in steps)
            start = end
        later: set[int] = set()
        for stage in reversed(self._stages):
            if stage.read is not None:
                stage.outputs = [
                    stage.read.value,
                    *[step.output for step in stage.steps if step.output in later],
                ]
            later.update(stage.inputs)

    def bind(self, sizes: Mapping[str, int]) -> Callable[..., list[Any]]:
        """The function of the input arrays at these sizes.

        Raises the RuleError of a guard that they break, or Outgrown. So may the function, if it reads data.
        """
        first = self._executable(self._stages[0], sizes)
        if not self.reads_data and not self.draws:
            return first
        return lambda *arrays: self._run(dict(sizes), arrays)

    def _executable(self, stage: _Stage, sizes: Mapping[str, int]) -> Executable:
        key = tuple(sizes.values())
        executable = stage.by_sizes.get(key)
        if executable is None:
            for step in stage.conditions:
                if isinstance(step, Guard) and not holds(step.condition, sizes):
                    raise refusal(step.site, step.complaint, sizes)
                if not isinstance(step, Guard) and not holds(step, sizes):
                    raise Outgrown
            executable = self._values.executable(stage.steps, stage.inputs, stage.outputs, sizes)
            remember(stage.by_sizes, key, executable, MAX_SIZES_KEPT)
        return executable

    def _run(self, sizes: dict[str, int], given: Sequence[Any]) -> list[Any]:
        backend = self._values.backend
        arrays = dict(zip(self._inputs, given, strict=True))
        arrays.update({seed: draw_seed(backend, number) for number, seed in enumerate(self._seeds)})
        for stage in self._stages:
            results = self._executable(stage, sizes)(*[arrays[value] for value in stage.inputs])
            if stage.read is not None:
                arrays.update(zip(stage.outputs[1:], results[1:], strict=True))
                for element, number in zip(
                    stage.read.elements, backend.download(results[0]).ravel().tolist(), strict=True
                ):
                    if isinstance(element, Dim | Condition):
                        sizes[min(element.symbols)] = int(number)
                    elif repr(element) != repr(number):
                        raise Outgrown
        return results
