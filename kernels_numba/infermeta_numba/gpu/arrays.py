"""Arrays on the GPU."""

from math import prod
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from infermeta_numba.gpu.exchange import (
    CUDA_DEVICE,
    HOST_DEVICE,
    LEGACY_STREAM,
    Shape,
    interface_of,
    to_capsule,
)
from infermeta_numba.gpu.faults import Flag, check_all
from infermeta_numba.gpu.pool import Block, Pool, size_class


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
        self._export(None, lends=True)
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
        device = CUDA_DEVICE if dl_device is None else (int(dl_device[0]), dl_device[1])
        if device == HOST_DEVICE and copy is not False:
            host = self.on_host()
            return to_capsule(host, host.ctypes.data, self.shape, self.dtype, None, HOST_DEVICE)
        if device != CUDA_DEVICE:
            raise BufferError("this array can be shared on GPU 0, or copied to the host")
        array = self._copy() if copy else self
        # A stream of -1 asks for no ordering, and says nothing of where the array will be read.
        is_ours = stream in (None, 0, LEGACY_STREAM)
        array._export(None if is_ours or stream == -1 else stream, lends=not is_ours)
        return to_capsule(array, array.address, self.shape, self.dtype, self.layout, CUDA_DEVICE)

    def _export(self, stream: int | None, lends: bool) -> None:
        """Has `stream` wait for ours. If it `lends` the memory, any stream may be reading that when the array goes."""
        check_all(self.flags)
        self._pool.machine.hand_over(stream)
        if lends and isinstance(self.owner, Block):
            self._pool.lend(self.owner)

    def _span(self) -> tuple[int, int]:
        """The bytes from the lowest element to the first one, and to the end of the highest."""
        width = self.dtype.itemsize
        if self.layout is None:
            return 0, self.size * width
        reaches = [stride * (size - 1) * width for size, stride in zip(self.shape, self.layout, strict=True)]
        return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + width

    def _copy(self) -> "DeviceArray":
        before, size = self._span()
        block = self._pool.take(size_class(size))
        if size:
            self._pool.copy(self.address - before, block.address, size)
        return DeviceArray(
            self._pool, block, block.address + before, self.shape, self.dtype, self.layout, self.flags
        )

    def on_host(self) -> NDArray[np.generic]:
        """A dense copy."""
        check_all(self.flags)
        before, size = self._span()
        span = np.empty(size, np.uint8)
        if size:
            self._pool.machine.read(self.address - before, span)
        strides = self.layout and [stride * self.dtype.itemsize for stride in self.layout]
        return np.asarray(np.ndarray(self.shape, self.dtype, span, before, strides), order="C")
