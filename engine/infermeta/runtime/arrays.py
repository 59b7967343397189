"""Real arrays as tensors, and the interpreter that runs an operation on them at once."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import count

from infermeta.autodiff.pullback import Pullback
from infermeta.ir.recorder import Operation, Recorder
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.meta import Meta, raw_meta
from infermeta.runtime import devices
from infermeta.runtime.backend import Array as DeviceArray
from infermeta.runtime.backend import Backend, OnDevice
from infermeta.runtime.functions import CompiledFunction, Exactly, FunctionTable, filled_in
from infermeta.support.dtypes import dtype_name
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import symbol

_dtype_name = lru_cache(None)(dtype_name)
_OPS = FunctionTable()


class _Tracing(threading.local):
    """The recorder of the `jit` function that is running, if there is one."""

    recorder: Recorder | None = None


tracing = _Tracing()


class Array(OnDevice):
    __slots__ = ()

    def __init__(self, backend: Backend, data: DeviceArray) -> None:
        self.owner, self.backend, self.data = ARRAYS, backend, data

    @classmethod
    def of(cls, foreign: object) -> "Array":
        return cls(*devices.adopt(foreign))

    @property
    def meta(self) -> Meta:
        return raw_meta(self.data.shape, _dtype_name(self.data.dtype))


def common_backend(arrays: Sequence[Array]) -> Backend:
    """Ops run where their inputs live. A 0-D array on the CPU counts as a number, and goes anywhere."""
    found = {array.backend for array in arrays if array.data.shape or array.backend.name != "cpu"}
    if len(found) > 1:
        names = " and ".join(sorted(backend.name for backend in found))
        raise InputError(f"the arrays are on {names}; bring them together with infermeta.to_device")
    return found.pop() if found else devices.backend("cpu")


def data_on(backend: Backend, array: Array) -> DeviceArray:
    """Strings stay on the host."""
    if array.backend is backend or array.data.dtype.kind in "OSUT":
        return array.data
    return backend.upload(array.backend.download(array.data))


@lru_cache(maxsize=4096)
def _of_any_size(position: int, rank: int, dtype: object) -> Meta:
    return raw_meta(tuple([symbol(f"arg{position}_{axis}") for axis in range(rank)]), dtype_name(dtype))


def compiled(operation: Operation, arguments: Arguments, backend: Backend) -> CompiledFunction:
    """The function for arguments with these attributes, ranks and dtypes."""
    positions = count()

    def in_key(value: Array | float) -> Meta | Exactly:
        if isinstance(value, Array):
            return _of_any_size(next(positions), len(value.data.shape), value.data.dtype)
        return Exactly(repr(value if isinstance(value, bool) else float(value)))

    forward = operation
    while isinstance(forward, Pullback):
        forward = forward.forward
    registry, table = (
        forward.registry if isinstance(forward, Rule) else DEFAULT,
        getattr(forward, "functions", _OPS),
    )
    return table.get(registry, operation, map_leaves(in_key, arguments, (Array, float, bool)), backend)


class _Arrays:
    """The oldest interpreter."""

    level = 0

    def apply(self, operation: Operation, arguments: Arguments) -> Arguments:
        arrays = leaves(arguments, Array)
        backend = common_backend(arrays)
        made, results = compiled(operation, arguments, backend)([data_on(backend, array) for array in arrays])
        if made.draws and tracing.recorder is not None:
            # As a constant of the function, it would be the same in every call.
            return tracing.recorder.apply(operation, arguments)
        return filled_in(made.results, [Array(backend, result) for result in results])


ARRAYS = _Arrays()
