"""Shares arrays with other libraries, by DLPack and the CUDA array interface."""

from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np

from infermeta.planner.layout import row_major
from infermeta.support.errors import InputError
from infermeta_numba.shared import dlpack
from infermeta_numba.shared.dlpack import exportable, tensor_in

Shape = tuple[int, ...]
# In the driver and in both protocols of exchange, this names the default stream that PyTorch and CuPy use too.
LEGACY_STREAM = 1
# DLPack's kind of device and its number.
HOST_DEVICE, CUDA_DEVICE = (1, 0), (2, 0)


class Foreign(NamedTuple):
    """Another library's array."""

    owner: object
    address: int
    shape: Shape
    dtype: np.dtype[np.generic]
    layout: Shape | None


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
    owner: object,
    address: int,
    shape: Shape,
    dtype: np.dtype[np.generic],
    layout: Shape | None,
    device: tuple[int, int],
) -> object:
    """NumPy makes the capsule, and so its deleter, for an array that it never reads. Only the device is changed."""
    is_bfloat16 = dtype.name == "bfloat16"
    interface = interface_of(address, shape, np.dtype(np.uint16) if is_bfloat16 else dtype, layout)
    capsule = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).__dlpack__()
    tensor = tensor_in(capsule)
    tensor.data, tensor.device_kind, tensor.device_number = address if prod(shape) else 0, *device
    if is_bfloat16:
        tensor.kind = dlpack.BFLOAT
    return capsule


def describe(foreign: Any) -> Foreign:
    """Our stream then waits for the array's own. The GPU's context must be current."""
    from cuda.core import CUDAError
    from cuda.core.utils import StridedMemoryView

    name = type(foreign).__name__
    elsewhere = InputError(
        f"this {name} is not in the memory of GPU 0, where infermeta runs; "
        "move it there, or choose the GPU with CUDA_VISIBLE_DEVICES"
    )
    try:
        if not hasattr(foreign, "__dlpack__"):
            # cuda.core insists on version 3, which only adds the stream to those before it.
            interface = {**foreign.__cuda_array_interface__, "version": 3}
            foreign = SimpleNamespace(__cuda_array_interface__=interface, owner=foreign)
        view = StridedMemoryView.from_any_interface(exportable(foreign), LEGACY_STREAM)
        shape, dtype = tuple(view.shape), view.dtype
        if not dtype.isnative or (dtype.kind not in "biufc" and dtype.name != "bfloat16"):
            raise TypeError("it holds no plain numbers")
        if view.ptr % dtype.itemsize:
            raise ValueError("its elements are not aligned")
        layout = _layout(shape, view.strides)
    except CUDAError as error:
        raise elsewhere from error
    except (BufferError, RuntimeError, TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError(f"this {name} cannot be shared on the GPU: {error}") from error
    if view.device_id != 0 and prod(shape):
        raise elsewhere
    return Foreign(view, view.ptr, shape, dtype, layout)


def dense_strides(shape: Shape) -> Shape:
    return cast("Shape", row_major(shape))


def _layout(shape: Shape, strides: Shape | None) -> Shape | None:
    if strides is None or not prod(shape):
        return None
    strides = tuple([0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)])
    return None if strides == dense_strides(shape) else strides
