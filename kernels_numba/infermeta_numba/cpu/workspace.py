"""The memory of a plan, with what the backend adds to it: scalars, temporaries, tables and packed weights."""

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infermeta.runtime.planning.layout import Shape, View, row_major
from infermeta.runtime.planning.memory import aligned
from infermeta.runtime.planning.plan import Plan
from infermeta.support.dtypes import BITS, numpy_dtype
from infermeta_numba.cpu.jobs import POSITION
from infermeta_numba.cpu.records import NOWHERE
from infermeta_numba.shared.formulas import require_dtype

_NO_PLAN = Plan((), (), (), {}, 0, (), tuned=True, poisoned=False)


def aligned_bytes(size: int, allocate: Callable[..., NDArray[np.uint8]] = np.empty) -> NDArray[np.uint8]:
    whole = allocate(size + 64, np.uint8)
    return whole[-whole.ctypes.data % 64 :][:size]


@lru_cache(maxsize=1024)
def _scalar(text: str, value: bool | int | float, dtype: str) -> tuple[NDArray[Any], int]:
    """`text` tells apart values that are equal, such as 0.0 and -0.0."""
    require_dtype(dtype)
    with np.errstate(all="ignore"):
        array = np.array(value).astype(numpy_dtype(dtype))
    return array, array.ctypes.data


@lru_cache(maxsize=256)
def _offsets(shape: Shape, strides: Shape) -> tuple[NDArray[np.int64], int]:
    table = np.zeros(1, np.int64)
    for size, stride in zip(shape, strides, strict=True):
        table = np.add.outer(table, np.arange(size) * stride).reshape(-1)
    return table, table.ctypes.data


class Workspace:
    """A call gives the driver the tuple (*inputs, *outputs, arena). `places` maps a buffer into it."""

    def __init__(self, plan: Plan = _NO_PLAN) -> None:
        self.tuned = plan.tuned
        self.arena = len(plan.inputs) + len(plan.outputs)
        self.arena_bytes = self._planned_bytes = self._temporary_end = plan.arena_bytes
        # The arrays whose addresses the tape holds.
        self.held: list[NDArray[Any]] = []
        self.constants: dict[int, NDArray[Any]] = {}
        self.places: dict[int, tuple[int, int]] = {POSITION: (NOWHERE, 0)}
        for buffer, (region, position) in plan.places.items():
            if region == "constant":
                array = self.constants[buffer] = plan.constants[position]
                self.held.append(array)
                self.places[buffer] = (NOWHERE, array.ctypes.data)
            elif region == "arena":
                self.places[buffer] = (self.arena, position)
            else:
                self.places[buffer] = (position + len(plan.inputs) * (region == "output"), 0)

    def _new_buffer(self, array: int, offset: int) -> int:
        buffer = POSITION + len(self.places)
        self.places[buffer] = (array, offset)
        return buffer

    def scalar(self, value: bool | int | float, dtype: str, rank: int) -> View:
        return View(self.hold(*_scalar(repr(value), value, dtype)), dtype, (), (0,) * rank)

    def hold(self, array: NDArray[Any], address: int) -> int:
        """Makes a buffer of an array that never changes."""
        self.held.append(array)
        return self._new_buffer(NOWHERE, address)

    def offsets(self, shape: Shape, strides: Shape) -> int:
        """The address of a table of a view's offsets."""
        table, address = _offsets(shape, strides)
        self.held.append(table)
        return address

    def temporary(self, shape: Shape, dtype: str) -> View:
        """A dense buffer that lasts until `next_launch`."""
        start = self._temporary_end
        self._temporary_end += aligned(prod(shape) * BITS[dtype] // 8)
        self.arena_bytes = max(self.arena_bytes, self._temporary_end)
        return View(self._new_buffer(self.arena, start), dtype, shape, row_major(shape))

    def next_launch(self) -> None:
        self._temporary_end = self._planned_bytes
