"""The host's memory, and what a variant keeps in it: scalars and tables of offsets."""

import ctypes
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from infermeta.planner import instructions as ins
from infermeta.planner.launches import Element
from infermeta.planner.layout import View
from infermeta.planner.words import Number, Word, wrapped
from infermeta_numba.shared.workspace import Workspace, element_array


def aligned_bytes(size: int, allocate: Callable[..., NDArray[np.uint8]] = np.empty) -> NDArray[np.uint8]:
    whole = allocate(size + ins.ALIGNMENT, np.uint8)
    return whole[-whole.ctypes.data % ins.ALIGNMENT :][:size]


class HostMemory:
    def allocate(self, size: int) -> tuple[object, int]:
        array = aligned_bytes(size)
        return array, array.ctypes.data

    def copy(self, source: int, target: int, size: int) -> None:
        ctypes.memmove(target, source, size)


def held(array: NDArray[np.generic], space: Workspace) -> int:
    """The address of an array that never changes, and that now lives as long as the program."""
    space.held.append(array)
    address: int = array.ctypes.data
    return address


def scalar_view(element: Element, rank: int, space: Workspace) -> View[Number]:
    value, dtype = element
    if isinstance(value, Word):
        address: Number = space.writer.compute(ins.ADDRESS, value.register)
    else:
        assert isinstance(value, int | float)
        address = held(element_array(value, dtype), space)
    return View(space.buffer_at(address), dtype, (), (0,) * rank, 0)


@lru_cache(maxsize=256)
def offset_table(shape: tuple[int, ...], strides: tuple[int, ...]) -> NDArray[np.int64]:
    table = np.zeros(1, np.int64)
    for size, stride in zip(shape, strides, strict=True):
        table = np.add.outer(table, np.arange(size) * wrapped(stride)).reshape(-1)
    return table
