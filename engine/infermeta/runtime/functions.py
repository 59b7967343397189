"""The table of compiled functions, behind eager ops, `jit` and `compile` alike.

A function is an operation at given attributes, ranks and dtypes, on one device. It is written and planned on its first
call, and again only for a call that none of its specializations can take.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from infermeta.autodiff.pullback import pullback_form
from infermeta.graph.model import Constant, InMemory
from infermeta.ir.ops import AssumptionFailed, Function
from infermeta.ir.recorder import Operation
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves, meta_of
from infermeta.meta import Meta, raw_meta
from infermeta.planner.size_program.stopwatch import Stopwatch
from infermeta.runtime.backend import Array, Backend, Executable, OnDevice
from infermeta.runtime.executable import build, with_stored_forms
from infermeta.support.dtypes import dtype_name
from infermeta.support.errors import UnsupportedError
from infermeta.support.gc_pause import collector_paused
from infermeta.support.locks import ForkSafeLock
from infermeta.symbolic.dims import Dim

MAX_FUNCTIONS = 4096
MAX_SPECIALIZATIONS = 32

# Rules compile their parts on first use, and numba compiles one kernel at a time anyway.
writing = ForkSafeLock()


@dataclass(frozen=True, slots=True)
class Exactly:
    """A float or a bool in a key, where 1, 1.0 and True must differ, and so must 0.0 and -0.0."""

    text: str

    def value(self) -> float:
        return self.text == "True" if self.text in ("True", "False") else float(self.text)


class Specialization(NamedTuple):
    """`results` are the operation's, with a Meta for each array that `run` gives. The disk keeps no `function`."""

    function: Function | None
    run: Executable
    results: Arguments
    draws: bool


class CompiledFunction:
    """`signature` is the arguments, with a Meta for each array. Its dims are numbers or symbols."""

    def __init__(
        self,
        registry: Registry,
        generation: int,
        operation: Operation,
        signature: Arguments,
        backend: Backend,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self._registry, self._operation, self._signature, self._backend = (
            registry,
            operation,
            signature,
            backend,
        )
        self._stopwatch = stopwatch
        # The last one used comes first.
        self.specializations: list[Specialization] = []

    def __call__(self, arrays: Sequence[Array]) -> tuple[Specialization, list[Array]]:
        """A call keeps its seed through all that it tries, or the paths tried first would be favoured."""
        drawn: list[Array] = []

        def seed() -> Array:
            if not drawn:
                drawn.append(self._backend.upload(np.array(int.from_bytes(os.urandom(7)), np.int64)))
            return drawn[0]

        for each in self.specializations:
            try:
                results = each.run(*arrays, seed()) if each.draws else each.run(*arrays)
            except AssumptionFailed:
                continue
            if each is not self.specializations[0]:
                self._put_first(each)
            return each, results
        with writing, collector_paused():
            each = self._specialized(arrays, seed)
        self._put_first(each)
        return each, each.run(*arrays, seed()) if each.draws else each.run(*arrays)

    def _put_first(self, first: Specialization) -> None:
        """Safe without a lock: a race only loses an entry."""
        self.specializations = [first, *[each for each in self.specializations if each is not first]][
            :MAX_SPECIALIZATIONS
        ]

    def _specialized(self, arrays: Sequence[Array], seed: Callable[[], Array]) -> Specialization:
        from infermeta.ir.lowering import Lowering

        backend, metas = self._backend, leaves(self._signature, Meta)
        dims = [
            pair
            for meta, array in zip(metas, arrays, strict=True)
            for pair in zip(meta.shape or (), array.shape, strict=True)
        ]
        sample = {str(dim): size for dim, size in dims if isinstance(dim, Dim)}

        def peek(function: Function) -> list[int]:
            given = (*arrays, seed()) if len(function.inputs) > len(arrays) else arrays
            run = with_stored_forms(build(function, backend, sample), backend, metas, ())
            numbers: list[int] = backend.download(run(*given)[0]).tolist()
            return numbers

        lowering = Lowering(self._registry, pullback_form, backend, _Captured(), sample, peek, backend)
        given = map_leaves(lowering.builder.new_input, self._signature, Meta)
        results = lowering.recorder.apply(self._operation, map_leaves(Exactly.value, given, Exactly))
        function = lowering.function(leaves(results))
        run = build(function, backend, lowering.strategy.sample, self._stopwatch)
        results = map_leaves(meta_of, results)
        run = with_stored_forms(run, backend, metas, leaves(results, Meta))
        return Specialization(function, run, results, len(function.inputs) > len(arrays))


class _Captured(dict[object, Constant]):
    """Arrays that a function closes over, by their contents."""

    def __call__(self, tensor: Tensor) -> Constant:
        if not isinstance(tensor, OnDevice):
            raise UnsupportedError(
                "a value from inside jit or vjp was kept, and used after its function had ended"
            )
        # A copy, since the caller may go on to change the array.
        host = np.array(tensor.backend.download(tensor.data))
        constant = Constant(raw_meta(host.shape, dtype_name(host.dtype)), InMemory(host))
        content = tuple(host.flat) if constant.meta.dtype == "string" else host.tobytes()
        return self.setdefault((host.shape, host.dtype, content), constant)


class FunctionTable:
    """A `jit` function or a model has one of its own, so that its plans and weights go when it does."""

    def __init__(self, made: Callable[..., CompiledFunction] = CompiledFunction) -> None:
        self._compiled: Callable[..., CompiledFunction] = lru_cache(MAX_FUNCTIONS)(made)

    def get(
        self, registry: Registry, operation: Operation, signature: Arguments, backend: Backend
    ) -> CompiledFunction:
        return self._compiled(registry, registry.generation, operation, signature, backend)


def filled_in(results: Arguments, arrays: Sequence[object]) -> Arguments:
    """A specialization's results, with these in place of the metas."""
    rest = iter(arrays)
    return map_leaves(lambda _: next(rest), results, Meta)
