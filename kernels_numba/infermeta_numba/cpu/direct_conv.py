"""The jobs of the direct convolution in `conv_tiles`, whose vectors lie along the points."""

from collections.abc import Iterator
from typing import NamedTuple

from infermeta.planner.launches import Conv, Fused
from infermeta.planner.layout import View, permuted, row_major, with_last
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, aligned, ceil_div, is_exactly, larger, product, smaller, where
from infermeta_numba.cpu.copies import copy_jobs, dense_copy
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.jobs import TASKS_PER_THREAD, Job, Task, even_chunk, position, threads_for, walked
from infermeta_numba.cpu.records import CONV_TILE_VECTORS
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.bodies import plain_copy, with_views
from infermeta_numba.shared.formulas import computed_as
from infermeta_numba.shared.native.loader import conv_tile_filters, entry_point, vector_bytes
from infermeta_numba.shared.workspace import Workspace

# With more filters in a group, vectors are better laid along them.
_MOST_DIRECT_FILTERS = 48
# What a task of the direct kernel copies stays in the second-level cache, and its sums in the first.
_COPY_BYTES, _MOST_POINTS = 256 << 10, 1024
_FEWEST_POINTS = 256


class _Axis(NamedTuple):
    """An axis of space, in the order of the direct kernel's parameters.

    The windows reach `halo` elements of a phase past the points. From tap to tap, the phase and the place in it move on
    by `to_next_phase` and `to_next_place`.
    """

    size: Number
    x_stride: Number
    step: Number
    phases: Number
    before: Number
    halo: Number
    taps: Number
    to_next_phase: Number
    to_next_place: Number


def suits_direct(conv: Conv[Number]) -> bool:
    if len(conv.strides) > 2 or conv.out.shape[1] // conv.groups > _MOST_DIRECT_FILTERS:
        return False
    # Most of the copy, or of the sums, would go unused.
    pairs = zip(_axes(conv), conv.out.shape[2:], strict=True)
    return not any((axis.phases > axis.taps) | (axis.halo > 4 * axis.taps + points) for axis, points in pairs)


def direct_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None) -> list[Job]:
    """The epilogue has its axes in the order of the result's memory."""
    jobs: list[Job] = []
    dtype, x, weight = computed_as(conv.out.dtype), conv.x, conv.weight
    if weight.dtype != dtype or weight.strides != row_major(weight.shape):
        conv = conv._replace(weight=space.temporary(weight.shape, dtype))
        jobs += copy_jobs(weight, conv.weight, space)
    if x.dtype != dtype or abs(x.strides[-1]) > 1:
        copying, x = dense_copy(x, dtype, space)
        jobs, conv = jobs + copying, conv._replace(x=x)
    down, across = [_Axis(1, 0, 1, 1, 0, 0, 1, 0, 0), *_axes(conv)][-2:]
    return [*jobs, _direct_job(conv, down, across, epilogue, space)]


def _axes(conv: Conv[Number]) -> Iterator[_Axis]:
    for at, (step, dilation) in enumerate(zip(conv.strides, conv.dilations, strict=True), 2):
        taps = conv.weight.shape[at]
        reach = (taps - 1) * dilation
        place = conv.x.shape[at], conv.x.strides[at], step, smaller(step, reach + 1), conv.before[at - 2]
        yield _Axis(*place, reach // step, taps, dilation % step, dilation // step)


def _direct_job(
    conv: Conv[Number], down: _Axis, across: _Axis, epilogue: Fused[Number] | None, space: Workspace
) -> Job:
    out, x, weight, groups = conv.out, conv.x, conv.weight, conv.groups
    filters, channels, size = out.shape[1] // groups, weight.shape[1], width_of(x.dtype)
    height, width = (1, *out.shape[2:])[-2:]
    grid, points, depth = (out.shape[0], groups, height, width), height * width, product(weight.shape[1:])
    operands = [
        x._replace(strides=(x.strides[0], channels * x.strides[1], 0, 0)),
        weight._replace(strides=(0, filters * depth, 0, 0)),
        out._replace(strides=(out.shape[1] * points, filters * points, width, 1)),
        position((0, 0, 1, 0)),
        position((0, 0, 0, 1)),
    ]
    planes = product([channels, down.phases, across.phases])
    work = product([*grid, depth * (filters + 2) // 2 + 4 * (planes + filters)])
    threads = threads_for(work)
    parts = where(threads > 1, ceil_div(threads * TASKS_PER_THREAD // 2, out.shape[0] * groups), 1)
    most = larger(
        smaller(smaller(_COPY_BYTES // (planes * size), points // parts), _MOST_POINTS), _FEWEST_POINTS
    )
    group = CONV_TILE_VECTORS * vector_bytes() // size
    # Each task copies its halo again, so it takes enough points for that to count little.
    columns = smaller(even_chunk(width, larger(most, 2 * across.halo), group), width)
    rows = even_chunk(height, larger(most // columns, larger(2 * down.halo, 1)))
    pitch = columns + across.halo
    sums, copy = conv_tile_filters() * (rows * pitch + group), planes * (rows + down.halo) * pitch
    scratch = (sums + copy + 2 * group) * size + aligned(8 * depth)
    is_last, task, out_filter = is_exactly(out.strides[1], 1), Task(), points
    stored = permuted(out, with_last(len(out.shape), 1)) if is_last else out
    if epilogue is None and (is_last or out.dtype != x.dtype):
        epilogue = plain_copy(stored, stored, stored.shape)
    if epilogue is not None:
        out_filter = rows * columns
        operands[2] = walked(task.private(filters * out_filter, x.dtype), 0, 0, columns, 1)
    source = entry_point(f"convolution_{x.dtype}", KERNEL_PARAMETERS, tuned=True)
    parameters = (channels, filters, x.strides[1], out_filter, *down, *across)
    task.jobs.append(Job(source, grid, (rows, columns), operands, parameters, 0, scratch))
    if epilogue is not None:
        rank = len(conv.strides)
        block, steps = (rows, columns)[-rank:], (columns, 1)[-rank:]
        if is_last:
            chunks, result = (*block, filters), walked(operands[2], 0, *steps, out_filter)
        else:
            epilogue = _by_group(epilogue, groups, filters)
            chunks, result = (filters, *block), walked(operands[2], 0, 0, out_filter, *steps)
        work += add_epilogue(task, epilogue, out.buffer, result, chunks, space)
    return task.job(work)


def _by_group(epilogue: Fused[Number], groups: Number, filters: Number) -> Fused[Number]:
    batch, _, *space = epilogue.kept

    def split(view: View[Number]) -> View[Number]:
        strides = view.strides[0], filters * view.strides[1], *view.strides[1:]
        return view._replace(shape=(batch, groups, filters, *space), strides=strides)

    return with_views(epilogue, split, len(space) + 3)
