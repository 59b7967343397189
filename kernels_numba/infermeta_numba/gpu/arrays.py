"""Arrays on the GPU."""

from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from infermeta.runtime.planning.layout import Shape
from infermeta_numba.gpu.exchange import CUDA_DEVICE, LEGACY_STREAM, to_capsule
from infermeta_numba.gpu.faults import Flag

if TYPE_CHECKING:
    from infermeta_numba.gpu.device import CudaBackend


class DeviceArray:
    """An array in a GPU's memory. `infermeta.to_numpy` copies it to the host.

    Other libraries take it without a copy, by DLPack or the CUDA array interface.
    """

    __slots__ = ("__weakref__", "address", "backend", "dtype", "flags", "layout", "owner", "shape")

    def __init__(
        self,
        backend: "CudaBackend",
        owner: object,
        address: int,
        shape: Shape,
        dtype: np.dtype[Any],
        layout: Shape | None = None,
        flags: tuple[Flag, ...] = (),
    ) -> None:
        """`owner` keeps the memory alive. `layout` has the strides in elements, unless it is dense and row-major."""
        self.backend, self.owner, self.address = backend, owner, address
        self.shape, self.dtype, self.layout, self.flags = shape, dtype, layout, flags

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __repr__(self) -> str:
        return f"<{self.dtype.name}{list(self.shape)} on cuda>"

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("this array is on the GPU; copy it to the host with infermeta.to_numpy")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self.backend.export(self, None)
        return {**self.interface(), "stream": LEGACY_STREAM}

    def interface(self) -> dict[str, Any]:
        """What NumPy's array interface and CUDA's have in common."""
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address if self.size else 0, False),
            "strides": self.layout and tuple([stride * self.dtype.itemsize for stride in self.layout]),
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA_DEVICE

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != CUDA_DEVICE):
            raise BufferError("this array can only be shared where it is; infermeta.to_numpy makes a copy")
        # A stream of -1 asks for no ordering.
        self.backend.export(self, None if stream in (-1, 0, LEGACY_STREAM) else stream)
        return to_capsule(self)
