"""Lays constant matrices out as the blocked product reads them. Programs share the result."""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from infermeta.planner.layout import View, row_major
from infermeta.planner.words import Number, all_plain
from infermeta.support.dtypes import numpy_dtype
from infermeta_numba.cpu.memory import aligned_bytes, derived
from infermeta_numba.shared.shaping import stored_sizes
from infermeta_numba.shared.workspace import Numbers, Workspace


def packed(weight: View[Number], dtype: str, width: int, space: Workspace) -> View[Number] | None:
    """As [*batch, panels, depth, width]. None unless the matrices are the same in every call."""
    constant = space.constants.get(weight.buffer)
    strides, start = weight.strides, (weight.offset,)
    if constant is None or not all_plain(strides) or not all_plain(start):
        return None
    sizes = stored_sizes(weight)[:-2] + weight.shape[-2:]
    if not all_plain(sizes):
        return None
    *batch, depth, columns = sizes
    shape = (*batch, -(-columns // width), depth, width)
    placed: Numbers = shape

    def make() -> NDArray[np.generic]:
        steps = [each * constant.itemsize for each in strides]
        return _in_panels(
            as_strided(constant.reshape(-1)[start[0] :], sizes, steps), shape, numpy_dtype(dtype)
        )

    address = derived(constant, (sizes, strides, start, dtype, width), make, space)
    return View(space.buffer_at(address), dtype, weight.shape, (*row_major(placed)[:-3], 0, depth), 0)


def _in_panels(
    matrices: NDArray[np.generic], shape: tuple[int, ...], dtype: np.dtype[np.generic]
) -> NDArray[np.generic]:
    panels = aligned_bytes(prod(shape) * dtype.itemsize, np.zeros).view(dtype).reshape(shape)
    width = shape[-1]
    whole, rest = divmod(matrices.shape[-1], width)
    columns = matrices[..., : whole * width].reshape(*matrices.shape[:-1], whole, width)
    panels[..., :whole, :, :] = columns.swapaxes(-3, -2)
    if rest:
        panels[..., whole, :, :rest] = matrices[..., whole * width :]
    return panels
