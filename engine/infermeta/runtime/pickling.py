"""Pickles plans. The elements of arrays go apart, as buffers, so that they can be mapped from a file."""

import copyreg
import io
import pickle
from collections.abc import Sequence
from pickle import PickleBuffer
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from infermeta.graph.model import Constant, InMemory
from infermeta.runtime import devices
from infermeta.runtime.weights import on_device

_Value = TypeVar("_Value")
_Reduced = tuple[type, tuple[object, ...]]
Bytes = NDArray[np.uint8]


def _reduced_array(array: NDArray[Any]) -> _Reduced:
    """NumPy's own way would copy the dtypes that it does not know, such as bfloat16."""
    elements = PickleBuffer(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return np.ndarray, (array.shape, array.dtype, elements)


def _reduced_constant(constant: Constant) -> _Reduced:
    """It no longer depends on the model's file."""
    return Constant, (constant.meta, InMemory(on_device(constant, devices.backend("cpu"))))


def dumps(value: object) -> tuple[bytes, list[Bytes]]:
    stream, buffers = io.BytesIO(), list[PickleBuffer]()
    pickler = pickle.Pickler(stream, 5, buffer_callback=buffers.append)
    pickler.dispatch_table = {
        **copyreg.dispatch_table,
        np.ndarray: _reduced_array,
        Constant: _reduced_constant,
    }
    pickler.dump(value)
    return stream.getvalue(), [np.frombuffer(each.raw(), np.uint8) for each in buffers]


def loads(stream: bytes, buffers: Sequence[Bytes]) -> Any:
    return pickle.loads(stream, buffers=buffers)


class Deferred(Generic[_Value]):
    """A value that never changes. Once it is pickled, it is unpickled only when it is asked for."""

    def __init__(self, value: _Value) -> None:
        self._value: _Value | None = value
        self._pickled: tuple[bytes, list[Bytes]] | None = None

    def get(self) -> _Value:
        if self._value is None:
            assert self._pickled is not None
            self._value = loads(*self._pickled)
        return self._value

    def __getstate__(self) -> dict[str, object]:
        return {"_value": None, "_pickled": self._pickled or dumps(self._value)}
