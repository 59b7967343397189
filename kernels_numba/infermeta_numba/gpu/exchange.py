"""Shares arrays with other libraries, by DLPack and the CUDA array interface."""

import ctypes
from math import prod
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from infermeta.runtime.planning.layout import Shape, row_major
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from infermeta_numba.shared.tensors import exportable

if TYPE_CHECKING:
    from infermeta_numba.gpu.arrays import DeviceArray

# DLPack's kind of device and the GPU's number.
CUDA_DEVICE = (2, 0)
# In both protocols and in the driver, this names the default stream that PyTorch and CuPy use too.
LEGACY_STREAM = 1
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_BFLOAT = 4

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_kind", ctypes.c_int32),
        ("device_number", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Foreign(NamedTuple):
    """Another library's array. Work in `stream` may still be writing it."""

    owner: object
    address: int
    shape: Shape
    dtype: np.dtype[Any]
    layout: Shape | None
    stream: int | None


def tensor_in(capsule: Any) -> _Tensor:
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))


def to_capsule(array: "DeviceArray") -> Any:
    """NumPy makes the capsule, and so its deleter, for an array that it never reads. Only the device is changed."""
    is_bfloat16 = array.dtype.name == "bfloat16"
    interface = array.interface() | ({"typestr": "<u2"} if is_bfloat16 else {})
    capsule = np.asarray(SimpleNamespace(__array_interface__=interface, array=array)).__dlpack__()
    tensor = tensor_in(capsule)
    tensor.data, tensor.device_kind, tensor.device_number = interface["data"][0], *CUDA_DEVICE
    if is_bfloat16:
        tensor.kind = _BFLOAT
    return capsule


def describe(foreign: Any) -> Foreign:
    try:
        found = _by_dlpack(foreign) if hasattr(foreign, "__dlpack__") else _by_interface(foreign)
        if found.address % found.dtype.itemsize:
            raise ValueError("its elements are not aligned")
    except (BufferError, RuntimeError, TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError(f"this {type(foreign).__name__} cannot be shared on the GPU: {error}") from error
    return found


def _layout(shape: Shape, strides: Shape | None) -> Shape | None:
    if strides is None or not prod(shape):
        return None
    strides = tuple([0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)])
    return None if strides == row_major(shape) else strides


def _by_dlpack(foreign: Any) -> Foreign:
    # The producer has our stream wait for its own. The capsule is kept unconsumed, and frees the tensor when it goes.
    capsule = exportable(foreign).__dlpack__(stream=LEGACY_STREAM)
    tensor = tensor_in(capsule)
    if tensor.kind not in _KINDS or tensor.lanes != 1:
        raise TypeError("its dtype is not known")
    name = _KINDS[tensor.kind]
    dtype = numpy_dtype(name if name == "bool" else f"{name}{tensor.bits}")
    shape = tuple(tensor.shape[: tensor.rank])
    layout = _layout(shape, tuple(tensor.strides[: tensor.rank]) if tensor.strides else None)
    return Foreign(capsule, (tensor.data or 0) + tensor.byte_offset, shape, dtype, layout, None)


def _by_interface(foreign: Any) -> Foreign:
    interface = foreign.__cuda_array_interface__
    shape, dtype, strides = (
        tuple(interface["shape"]),
        np.dtype(interface["typestr"]),
        interface.get("strides"),
    )
    if interface.get("mask") is not None or not dtype.isnative or dtype.kind not in "biufc":
        raise TypeError("it is masked, or holds no plain numbers")
    if strides is not None:
        if any(stride % dtype.itemsize for stride in strides):
            raise ValueError("its elements are not aligned")
        strides = tuple([stride // dtype.itemsize for stride in strides])
    stream = interface.get("stream")
    stream = None if stream == LEGACY_STREAM else stream
    return Foreign(foreign, interface["data"][0] or 0, shape, dtype, _layout(shape, strides), stream)
