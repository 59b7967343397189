"""Depthwise convolution with the channels last, and vectors along them. It reads x in place, and skips the padding."""

from functools import cache

import numpy as np

from infermeta.planner.launches import Conv, Fused
from infermeta.planner.layout import permuted, with_last
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, all_plain, ceil_div, is_exactly, larger, product
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.jobs import Job, Task, even_chunk, position, walked
from infermeta_numba.cpu.packing import Array, is_constant, packed
from infermeta_numba.cpu.records import DEPTHWISE_TILE_POINTS
from infermeta_numba.cpu.source import Source
from infermeta_numba.cpu.windows import Axis, axes_of
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.native.loader import vector_bytes
from infermeta_numba.shared.workspace import Workspace

# The tile is written out for each tap of a line.
_MOST_TAPS = 32
# A task's sums stay in the first-level cache.
_TASK_ELEMENTS = 6 << 10


def suits_depthwise(conv: Conv[Number], space: Workspace) -> bool:
    shape, along = conv.weight.shape, (conv.groups, conv.strides[-1], conv.dilations[-1])
    if not (all_plain(shape) and all_plain(along) and is_exactly(conv.x.strides[1], 1) and len(shape) <= 4):
        return False
    is_depthwise = shape[1] == 1 and shape[0] == along[0] > 1
    is_wide = conv.x.dtype in ("float32", "float64")
    return (
        is_depthwise and is_wide and shape[-1] <= _MOST_TAPS and is_constant(conv.weight, space, whole=True)
    )


def _by_tap(weight: Array) -> Array:
    return np.reshape(weight, (len(weight), -1)).T


@cache
def _source(dtype: str, taps: int, step: int, dilation: int) -> str:
    size, lanes = width_of(dtype), vector_bytes() // width_of(dtype)
    names = "channels", "height", "width", "x_line", "x_point", "taps_down", "step_down", "gap_down"
    code = Source(
        {"x": dtype, "weight": dtype, "out": dtype, "top": "uint8", "left": "uint8"}, names, tuned=True
    )
    with code.rows(["out"]):
        code.add(
            "top = top_start + row * step_down",
            "first_tap = max(0, -(top // gap_down))",
            "lines = min(taps_down, (height - top + gap_down - 1) // gap_down) - first_tap",
            f"line = x_start + {size} * x_line * (top + first_tap * gap_down)",
        )
        with code.block(f"for column in range(0, columns, {DEPTHWISE_TILE_POINTS})"):
            code.add(f"left = left_start + column * {step}")
            with code.block(f"for channel in range(0, channels, {lanes})"):
                x = f"line + {size} * (left * x_point + channel), {size} * x_line * gap_down, {size} * x_point"
                weight = f"weight_start + {size * taps} * (channel * taps_down + first_tap * {lanes}), lines"
                out = f"out + {size} * (column * out_column + channel), {size} * out_column"
                words = f"{x}, -left, width - left, {weight}, {out}, columns - column, channels - channel"
                code.add(f"depthwise_tile(({8 * size}, {taps}, {step}, {dilation}), ({words}))")
    return code.text()


def depthwise_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None) -> list[Job]:
    x, dtype, out = conv.x, conv.x.dtype, permuted(conv.out, with_last(len(conv.out.shape), 1))
    down, across = [Axis(1, 0, 1), *axes_of(conv)][-2:]
    grid, channels = (x.shape[0], down.windows, across.windows), out.shape[-1]
    points = larger(_TASK_ELEMENTS // channels, DEPTHWISE_TILE_POINTS)
    chunks = (
        even_chunk(grid[1], larger(points // grid[2], 1)),
        even_chunk(grid[2], points, DEPTHWISE_TILE_POINTS),
    )
    task, sums = Task(), out
    if epilogue is None and out.strides[-1] != 1:
        epilogue = plain_copy(out, out, out.shape)
    if epilogue is not None:
        strides = (chunks[1] * channels, channels, 1)[1 - len(out.shape) :]
        sums = walked(task.private(product([*chunks, channels]), dtype), 0, *strides)
    operands = [
        walked(x, x.strides[0], 0, 0),
        walked(packed(conv.weight, dtype, space, _by_tap, width=vector_bytes() // width_of(dtype)), 0, 0, 0),
        walked(sums, sums.strides[0], *sums.strides[-3:-1]),
        position((0, down.step, 0), -down.before),
        position((0, 0, across.step), -across.before),
    ]
    sizes = channels, down.size, across.size, down.stride, across.stride, down.taps, down.step, down.dilation
    task.jobs.append(
        Job(_source(dtype, across.taps, across.step, across.dilation), grid, chunks, operands, sizes, 0)
    )
    work = product([*grid, ceil_div(channels, 16) * 16, down.taps * across.taps + 4])
    if epilogue is not None:
        work += add_epilogue(
            task, epilogue, out.buffer, sums, (*chunks, channels)[1 - len(out.shape) :], space
        )
    return [task.job(work)]
