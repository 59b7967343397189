"""The host's memory, and what a variant keeps in it: scalars, tables of offsets and packed weights."""

import ctypes
from collections.abc import Callable, Hashable
from functools import lru_cache
from weakref import WeakValueDictionary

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


def held(array: NDArray[np.generic], space: Workspace) -> Number:
    """The address of a dense array that never changes, and that now lives as long as the program."""
    return space.linked(array, array.ctypes.data)


class _Derived:
    """It holds the constant, so that the address in its key is not used again. An unpickled one is found too."""

    def __init__(self, constant: NDArray[np.generic], recipe: Hashable, array: NDArray[np.generic]) -> None:
        self.constant, self.recipe, self.array = constant, recipe, array
        _derived[_key(constant, recipe)] = self

    def __reduce__(self) -> tuple[object, ...]:
        return _Derived, (self.constant, self.recipe, self.array)


_derived: WeakValueDictionary[Hashable, _Derived] = WeakValueDictionary()


def _key(constant: NDArray[np.generic], recipe: Hashable) -> Hashable:
    return constant.ctypes.data, constant.shape, constant.dtype, recipe


def derived(
    constant: NDArray[np.generic], recipe: Hashable, make: Callable[[], NDArray[np.generic]], space: Workspace
) -> NDArray[np.generic]:
    """What `make` gives, which the constant and the recipe settle. Variants and programs share it."""
    made = _derived.get(_key(constant, recipe)) or _Derived(constant, recipe, make())
    space.held.append(made)
    return made.array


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
