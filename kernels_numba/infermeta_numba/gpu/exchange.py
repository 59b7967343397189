"""Shares arrays with other libraries, by DLPack and the CUDA array interface."""

from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np

from infermeta.planner.layout import row_major
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from infermeta_numba.gpu.machine import LEGACY_STREAM
from infermeta_numba.shared import dlpack
from infermeta_numba.shared.dlpack import exportable, tensor_in

Shape = tuple[int, ...]
# DLPack's kind of device and the GPU's number.
CUDA_DEVICE = (2, 0)
_KINDS = {
    dlpack.INT: "int", dlpack.UINT: "uint", dlpack.FLOAT: "float", dlpack.BFLOAT: "bfloat",
    dlpack.COMPLEX: "complex", dlpack.BOOL: "bool",
}  # fmt: skip


class Foreign(NamedTuple):
    """Another library's array. Work in `stream` may still be writing it."""

    owner: object
    address: int
    shape: Shape
    dtype: np.dtype[np.generic]
    layout: Shape | None
    stream: int | None


def interface_of(
    address: int, shape: Shape, dtype: np.dtype[np.generic], layout: Shape | None
) -> dict[str, object]:
    """What NumPy's array interface and CUDA's have in common."""
    return {
        "version": 3,
        "shape": shape,
        "typestr": dtype.str,
        "data": (address if prod(shape) else 0, False),
        "strides": layout and tuple([stride * dtype.itemsize for stride in layout]),
    }


def to_capsule(
    owner: object, address: int, shape: Shape, dtype: np.dtype[np.generic], layout: Shape | None
) -> object:
    """NumPy makes the capsule, and so its deleter, for an array that it never reads. Only the device is changed."""
    is_bfloat16 = dtype.name == "bfloat16"
    interface = interface_of(address, shape, np.dtype(np.uint16) if is_bfloat16 else dtype, layout)
    capsule = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).__dlpack__()
    tensor = tensor_in(capsule)
    tensor.data, tensor.device_kind, tensor.device_number = address if prod(shape) else 0, *CUDA_DEVICE
    if is_bfloat16:
        tensor.kind = dlpack.BFLOAT
    return capsule


def describe(foreign: Any) -> Foreign:
    try:
        found = _by_dlpack(foreign) if hasattr(foreign, "__dlpack__") else _by_interface(foreign)
        if found.address % found.dtype.itemsize:
            raise ValueError("its elements are not aligned")
    except (BufferError, RuntimeError, TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError(f"this {type(foreign).__name__} cannot be shared on the GPU: {error}") from error
    return found


def dense_strides(shape: Shape) -> Shape:
    return cast("Shape", row_major(shape))


def _layout(shape: Shape, strides: Shape | None) -> Shape | None:
    if strides is None or not prod(shape):
        return None
    strides = tuple([0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)])
    return None if strides == dense_strides(shape) else strides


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
