"""Arrays on the GPU."""

from math import prod
from typing import NoReturn

import numpy as np

from infermeta_numba.gpu.exchange import CUDA_DEVICE, Shape, interface_of, to_capsule
from infermeta_numba.gpu.faults import Flag, check_all
from infermeta_numba.gpu.machine import LEGACY_STREAM
from infermeta_numba.gpu.pool import Block, Pool


class DeviceArray:
    """An array in a GPU's memory. `infermeta.to_numpy` copies it to the host.

    Other libraries take it without a copy, by DLPack or the CUDA array interface.
    """

    __slots__ = ("__weakref__", "_pool", "address", "dtype", "flags", "layout", "owner", "shape")

    def __init__(
        self,
        pool: Pool,
        owner: object,
        address: int,
        shape: Shape,
        dtype: np.dtype[np.generic],
        layout: Shape | None = None,
        flags: tuple[Flag, ...] = (),
    ) -> None:
        """`owner` keeps the memory alive. `layout` has the strides in elements, unless it is dense and row-major."""
        self._pool, self.owner, self.address = pool, owner, address
        self.shape, self.dtype, self.layout, self.flags = shape, dtype, layout, flags

    def viewed(self, shape: Shape, dtype: np.dtype[np.generic], layout: Shape | None) -> "DeviceArray":
        return DeviceArray(self._pool, self.owner, self.address, shape, dtype, layout, self.flags)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __repr__(self) -> str:
        return f"<{self.dtype.name}{list(self.shape)} on cuda>"

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        raise TypeError("this array is on the GPU; copy it to the host with infermeta.to_numpy")

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        self._export(None)
        return {**interface_of(self.address, self.shape, self.dtype, self.layout), "stream": LEGACY_STREAM}

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA_DEVICE

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != CUDA_DEVICE):
            raise BufferError("this array can only be shared where it is; infermeta.to_numpy makes a copy")
        # A stream of -1 asks for no ordering.
        self._export(None if stream in (-1, 0, LEGACY_STREAM) else stream)
        return to_capsule(self, self.address, self.shape, self.dtype, self.layout)

    def _export(self, stream: int | None) -> None:
        """Makes the array fit for another library to use in `stream`, where None is our own."""
        check_all(self.flags)
        self._pool.machine.hand_over(stream)
        if stream is not None and isinstance(self.owner, Block):
            self._pool.lend(self.owner)
