"""Lays constant matrices out as the blocked product reads them. Programs share the result."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from infermeta.planner.layout import View, row_major
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, all_plain
from infermeta.support.dtypes import numpy_dtype
from infermeta_numba.cpu.memory import aligned_bytes, derived, held
from infermeta_numba.shared.native.loader import vector_bytes
from infermeta_numba.shared.shaping import stored_sizes
from infermeta_numba.shared.workspace import Workspace

Array = NDArray[np.generic]


def panel_width(dtype: str) -> int:
    return 2 * vector_bytes() // width_of(dtype)


def is_constant(weight: View[Number], space: Workspace, whole: bool = False) -> bool:
    """Whether it has the same elements in every call. Unless it must be so as a `whole`, its batch may be broadcast."""
    if weight.buffer not in space.constants or not all_plain((*weight.strides, weight.offset)):
        return False
    sizes = stored_sizes(weight)[:-2] + weight.shape[-2:]
    return all_plain(sizes) and (not whole or (all_plain(weight.shape) and sizes == weight.shape))


def split_for(columns: Number, run: Number, dtype: str) -> int:
    """Into how many lanes each column of a constant is best split, if so many steps of the depth lie side by side."""
    if not (isinstance(columns, int) and isinstance(run, int) and dtype == "float32" and run % 2 == 0):
        return 1
    width = panel_width(dtype)
    return 2 if columns < 2 * width and 0 < columns % width <= 3 * width // 4 else 1


def packed(
    weight: View[Number],
    dtype: str,
    space: Workspace,
    arrange: Callable[[Array], Array] = np.asarray,
    split: int = 1,
    width: int | None = None,
) -> View[Number]:
    """The matrices that `arrange` makes of a constant, as [*batch, panels, depth, width].

    The view has the strides that a grid of the batch, the rows of the result and its columns needs.
    """
    constant, width = space.constants[weight.buffer], width or panel_width(dtype)
    sizes, strides, start = stored_sizes(weight)[:-2] + weight.shape[-2:], weight.strides, (weight.offset,)
    assert all_plain(sizes) and all_plain(strides) and all_plain(start)

    def make() -> Array:
        steps = [each * constant.itemsize for each in strides]
        matrices = arrange(as_strided(constant.reshape(-1)[start[0] :], sizes, steps))
        *batch, depth, columns = matrices.shape
        dealt = matrices.reshape(*batch, depth // split, split, columns).swapaxes(-1, -2)
        return _in_panels(dealt.reshape(*batch, depth // split, columns * split), width, dtype)

    panels = derived(constant, (sizes, strides, start, dtype, width, arrange, split), make, space)
    *batch, _, depth, _ = panels.shape
    walk = (*row_major(panels.shape)[: len(batch)], 0, depth * split)
    return View(space.buffer_at(held(panels, space)), dtype, (), walk, 0)


def _in_panels(matrices: Array, width: int, dtype: str) -> Array:
    shape = (*matrices.shape[:-2], -(-matrices.shape[-1] // width), matrices.shape[-2], width)
    panels = aligned_bytes(prod(shape) * width_of(dtype), np.zeros).view(numpy_dtype(dtype)).reshape(shape)
    whole, rest = divmod(matrices.shape[-1], width)
    columns = matrices[..., : whole * width].reshape(*matrices.shape[:-1], whole, width)
    panels[..., :whole, :, :] = columns.swapaxes(-3, -2)
    if rest:
        panels[..., whole, :, :rest] = matrices[..., whole * width :]
    return panels
