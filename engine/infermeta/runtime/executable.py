"""Turns a function of the IR into a function of arrays."""

import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pickle import PicklingError

from infermeta.graph.model import Constant, InMemory
from infermeta.ir.ops import Function
from infermeta.ir.strings import CONSTANT_STRINGS, decoded, encoded
from infermeta.meta import Meta, raw_meta
from infermeta.planner.size_program.stopwatch import Stopwatch
from infermeta.runtime.backend import Array, Backend, Executable
from infermeta.runtime.pickling import Deferred
from infermeta.runtime.weights import on_device
from infermeta.support.dtypes import COMPLEX

# What INFERMETA_POISON fills buffers with: NaN in a float, and -1 in an integer.
POISON = 0xFF
# How far from 0 the right bytes of a packed product may be, for each kind that a backend may offer.
_LARGEST_BYTES = {"packed matmul": 128, "reduced range matmul": 64}


def build(
    function: Function, backend: Backend, hints: Mapping[str, int], stopwatch: Stopwatch | None = None
) -> Executable:
    """It takes arrays of `backend`, with any strides. `hints` are the sizes of some call, and bear only on speed."""
    # A plan from the disk cache needs none of the planner.
    from infermeta.planner.constants import fold_constants
    from infermeta.planner.narrow_products import with_packed_products
    from infermeta.planner.narrow_weights import with_narrow_weights
    from infermeta.planner.operand_scales import with_scales_on_the_left

    def computed(part: Function) -> list[Constant]:
        hosts = map(backend.download, _load(part, backend, hints, None)())
        values = zip(part.body.results, hosts, strict=True)
        return [Constant(raw_meta(value.shape, value.dtype), InMemory(host)) for value, host in values]

    if backend.offers("packed matmul", "int16", 2):
        offered = [byte for kind, byte in _LARGEST_BYTES.items() if backend.offers(kind, "uint8", 2)]
        function = with_packed_products(function, max(offered, default=0))
    if backend.offers("narrow weight", "float32", 2):
        function = with_narrow_weights(function, computed)
    folded = with_scales_on_the_left(fold_constants(function, computed))
    return _load(folded, backend, hints, _Strided(folded, backend, hints, stopwatch), stopwatch)


class _Strided:
    """The function for inputs with any strides. It is planned when a call first has such."""

    def __init__(
        self, function: Function, backend: Backend, hints: Mapping[str, int], stopwatch: Stopwatch | None
    ) -> None:
        self._function, self._backend, self._hints, self._stopwatch = (
            Deferred(function),
            backend,
            hints,
            stopwatch,
        )
        self._run: Executable | None = None

    def __call__(self, *arrays: Array) -> list[Array]:
        if self._run is None:
            self._run = _load(self._function.get(), self._backend, self._hints, None, self._stopwatch)
        return self._run(*map(self._backend.adopt, arrays))


def with_stored_forms(
    run: Executable, backend: Backend, inputs: Sequence[Meta], outputs: Sequence[Meta]
) -> Executable:
    """The function for tensors of these metas, which ir/storage.py may hold otherwise. Strings are on the host."""
    taken, given = (
        {at: meta.dtype for at, meta in enumerate(side) if meta.dtype in ("string", *COMPLEX)}
        for side in (inputs, outputs)
    )
    return _Converting(run, backend, taken, given) if taken or given else run


@dataclass(frozen=True, slots=True)
class _Converting:
    """`taken` and `given` have the dtypes of the inputs and the outputs that are converted, by their positions."""

    run: Executable
    backend: Backend
    taken: Mapping[int, str | None]
    given: Mapping[int, str | None]

    def __call__(self, *arrays: Array) -> list[Array]:
        backend, seen, stored = self.backend, ChainMap({}, CONSTANT_STRINGS), list(arrays)
        for at, dtype in self.taken.items():
            array = arrays[at]
            stored[at] = backend.as_pairs(array) if dtype in COMPLEX else backend.upload(encoded(array, seen))
        results = self.run(*stored)
        for at, dtype in self.given.items():
            array = results[at]
            results[at] = (
                backend.as_complex(array) if dtype in COMPLEX else decoded(backend.download(array), seen)
            )
        return results

    def __reduce__(self) -> tuple[object, ...]:
        if "string" in (*self.taken.values(), *self.given.values()):
            raise PicklingError("only this process knows which strings the constants stand for")
        return _Converting, (self.run, self.backend, self.taken, self.given)


def poison() -> int | None:
    return None if os.environ.get("INFERMETA_POISON", "0") in ("", "0") else POISON


def _load(
    function: Function,
    backend: Backend,
    hints: Mapping[str, int],
    strided: Executable | None,
    stopwatch: Stopwatch | None = None,
) -> Executable:
    from infermeta.planner.plan import Preferences
    from infermeta.planner.planner import make_plan
    from infermeta.planner.size_program.assembler import assemble

    preferences = Preferences(
        backend.offers("chain", "float32", 2), backend.offers("channels last", "float32", 4)
    )
    plan = make_plan(function, hints, strided is None, preferences)
    return backend.load(
        assemble(plan, poison(), stopwatch), [on_device(each, backend) for each in plan.constants], strided
    )
