"""Real arrays as tensors, and the interpreter that runs an operation on them at once."""

from collections.abc import Sequence
from typing import Any

from infermeta.autodiff.operations import Operation, Owned
from infermeta.meta import Meta, raw_meta
from infermeta.runtime import devices
from infermeta.runtime.backend import Backend
from infermeta.support.dtypes import dtype_name
from infermeta.support.errors import InputError

_DTYPE_NAMES: dict[Any, str] = {}


class Array(Owned):
    __slots__ = ("backend", "data")

    def __init__(self, backend: Backend, data: Any) -> None:
        self.owner, self.backend, self.data = ARRAYS, backend, data

    @classmethod
    def of(cls, foreign: Any) -> "Array":
        return cls(*devices.adopt(foreign))

    @property
    def meta(self) -> Meta:
        dtype = self.data.dtype
        if dtype not in _DTYPE_NAMES:
            _DTYPE_NAMES[dtype] = dtype_name(dtype)
        return raw_meta(self.data.shape, _DTYPE_NAMES[dtype])


def common_backend(arrays: Sequence[Array]) -> Backend:
    """Ops run where their inputs live. A 0-D array on the CPU counts as a number, and goes anywhere."""
    found = {array.backend for array in arrays if array.data.shape or array.backend.name != "cpu"}
    if len(found) > 1:
        names = " and ".join(sorted(backend.name for backend in found))
        raise InputError(f"the arrays are on {names}; bring them together with infermeta.to_device")
    return found.pop() if found else devices.backend("cpu")


def data_on(backend: Backend, array: Array) -> Any:
    return array.data if array.backend is backend else backend.upload(array.backend.download(array.data))


class _Arrays:
    """The oldest interpreter."""

    level = 0

    def apply(self, operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        # Running takes a tracer, which in turn captures arrays.
        from infermeta.runtime.eager import run_now

        return run_now(operation, arguments)


ARRAYS = _Arrays()
