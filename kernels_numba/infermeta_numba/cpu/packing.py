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


def is_constant(weight: View[Number], space: Workspace) -> bool:
    """Whether it has the same elements in every call, but for how often they are broadcast."""
    if weight.buffer not in space.constants or not all_plain((*weight.strides, weight.offset)):
        return False
    return all_plain(stored_sizes(weight)[:-2] + weight.shape[-2:])


def packed(
    weight: View[Number], dtype: str, space: Workspace, arrange: Callable[[Array], Array] = np.asarray
) -> View[Number]:
    """The matrices that `arrange` makes of a constant, as [*batch, panels, depth, width].

    The view has the strides that a grid of the batch, the rows of the result and its columns needs.
    """
    constant, width = space.constants[weight.buffer], panel_width(dtype)
    sizes, strides, start = stored_sizes(weight)[:-2] + weight.shape[-2:], weight.strides, (weight.offset,)
    assert all_plain(sizes) and all_plain(strides) and all_plain(start)

    def make() -> Array:
        steps = [each * constant.itemsize for each in strides]
        return _in_panels(arrange(as_strided(constant.reshape(-1)[start[0] :], sizes, steps)), width, dtype)

    panels = derived(constant, (sizes, strides, start, dtype, width, arrange), make, space)
    *batch, _, depth, _ = panels.shape
    walk = (*row_major(panels.shape)[: len(batch)], 0, depth)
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
