"""Convolution: a plain matrix product, the direct kernel of `conv_tiles`, or a product over windows read in place."""

from functools import reduce
from operator import add
from typing import NamedTuple

from infermeta.planner.launches import Conv, Element
from infermeta.planner.layout import View, row_major
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, aligned, ceil_div, larger, product, smaller, where
from infermeta_numba.cpu.copies import copy_jobs, dense_copy, in_wide_floats, offsets
from infermeta_numba.cpu.jobs import TASKS_PER_THREAD, Job, even_chunk, position, threads_for
from infermeta_numba.cpu.matmul import blocked_jobs, product_jobs
from infermeta_numba.cpu.records import CONV_TILE_VECTORS
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.native.loader import conv_tile_filters, entry_point, vector_bytes
from infermeta_numba.shared.workspace import Workspace

# With more filters in a group, vectors are better laid along them.
_MOST_DIRECT_FILTERS = 48
# What a task of the direct kernel copies stays in the second-level cache, and its sums in the first.
_COPY_BYTES, _MOST_POINTS = 256 << 10, 1024
_FEWEST_POINTS = 256
# With fewer points, a pointwise convolution too lays its vectors along the filters.
_FEWEST_VECTORS = 8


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


def conv_jobs(conv: Conv[Number], space: Workspace) -> list[Job]:
    return in_wide_floats(conv.out, space, lambda out: _jobs(conv._replace(out=out), space))


def _jobs(conv: Conv[Number], space: Workspace) -> list[Job]:
    out, weight = conv.out, conv.weight
    jobs: list[Job] = []
    is_pointwise = space.tuned and _is_pointwise(conv)
    is_direct = space.tuned and not is_pointwise and _direct_axes(conv) is not None
    if (is_direct and weight.dtype != out.dtype) or weight.strides != row_major(weight.shape):
        conv = conv._replace(weight=space.temporary(weight.shape, out.dtype))
        jobs += copy_jobs(weight, conv.weight, space)
    if is_pointwise and product(out.shape[2:]) * width_of(out.dtype) >= _FEWEST_VECTORS * vector_bytes():
        return jobs + _pointwise_jobs(conv, space)
    if is_direct and conv.x.dtype != out.dtype:
        widening, x = dense_copy(conv.x, out.dtype, space)
        jobs, conv = jobs + widening, conv._replace(x=x)
    axes = _direct_axes(conv) if is_direct else None
    return jobs + ([_direct_job(conv, *axes)] if axes else _window_jobs(conv, space))


def _is_padded(conv: Conv[Number]) -> bool:
    return bool(reduce(add, conv.before + conv.after, 0))


def _is_pointwise(conv: Conv[Number]) -> bool:
    """Whether each point of the output is made from the same one of x, and those lie in a row."""
    is_one_to_one = product([*conv.weight.shape[2:], *conv.strides]) == 1 and not _is_padded(conv)
    return bool(is_one_to_one) and conv.x.strides[2:] == row_major(conv.x.shape[2:])


def _pointwise_jobs(conv: Conv[Number], space: Workspace) -> list[Job]:
    out, x, weight, groups = conv.out, conv.x, conv.weight, conv.groups
    batch, filters, depth, points = (
        out.shape[0],
        out.shape[1] // groups,
        weight.shape[1],
        product(out.shape[2:]),
    )
    left = weight._replace(shape=(batch, groups, filters, depth), strides=(0, filters * depth, depth, 1))
    strides = x.strides[0], depth * x.strides[1], x.strides[1], 1
    right = x._replace(shape=(batch, groups, depth, points), strides=strides)
    shape = batch, groups, filters, points
    return blocked_jobs(left, right, out._replace(shape=shape, strides=row_major(shape)), space)


def _direct_axes(conv: Conv[Number]) -> tuple[_Axis, _Axis] | None:
    """None unless the direct kernel suits."""
    if len(conv.strides) > 2 or conv.out.shape[1] // conv.groups > _MOST_DIRECT_FILTERS:
        return None
    axes = [_Axis(1, 0, 1, 1, 0, 0, 1, 0, 0)]
    for at, (step, dilation) in enumerate(zip(conv.strides, conv.dilations, strict=True), 2):
        taps = conv.weight.shape[at]
        reach = (taps - 1) * dilation
        phases, halo = smaller(step, reach + 1), reach // step
        # Most of the copy, or of the sums, would go unused.
        if (phases > taps) | (halo > 4 * taps + conv.out.shape[at]):
            return None
        place = conv.x.shape[at], conv.x.strides[at], step, phases, conv.before[at - 2]
        axes.append(_Axis(*place, halo, taps, dilation % step, dilation // step))
    return axes[-2], axes[-1]


def _direct_job(conv: Conv[Number], down: _Axis, across: _Axis) -> Job:
    out, x, weight, groups = conv.out, conv.x, conv.weight, conv.groups
    filters, channels, size = out.shape[1] // groups, weight.shape[1], width_of(out.dtype)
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
    source = entry_point(f"convolution_{out.dtype}", KERNEL_PARAMETERS, tuned=True)
    parameters = (channels, filters, x.strides[1], points, *down, *across)
    return Job(source, grid, (rows, columns), operands, parameters, work, scratch)


def _padded(conv: Conv[Number], space: Workspace) -> tuple[list[Job], View[Number]]:
    x, dtype = conv.x, conv.out.dtype
    sizes = [
        before + size + after
        for before, size, after in zip(conv.before, x.shape[2:], conv.after, strict=True)
    ]
    shape = (*x.shape[:2], *sizes)
    whole = space.temporary((product(shape),), dtype)
    padded = whole._replace(
        shape=shape, strides=tuple([product(shape[axis + 1 :]) for axis in range(len(shape))])
    )
    corner = sum(count * stride for count, stride in zip(conv.before, padded.strides[2:], strict=True))
    inside = padded._replace(shape=x.shape, offset=corner)
    return copy_jobs(Element(0, dtype), whole, space) + copy_jobs(x, inside, space), padded


def _window_jobs(conv: Conv[Number], space: Workspace) -> list[Job]:
    out, weight, groups = conv.out, conv.weight, conv.groups
    jobs, x = _padded(conv, space) if conv.x.dtype != out.dtype or _is_padded(conv) else ([], conv.x)
    between, within = (
        tuple([by * stride for by, stride in zip(steps, x.strides[2:], strict=True)])
        for steps in (conv.strides, conv.dilations)
    )
    batch, filters = out.shape[0], out.shape[1] // groups
    depth, points = product(weight.shape[1:]), product(out.shape[2:])
    left = x._replace(strides=(x.strides[0], weight.shape[1] * x.strides[1], 0, 0))
    right = weight._replace(shape=(batch, groups, depth, filters), strides=(0, filters * depth, 1, depth))
    # Vectors run along the filters, whose weights can be packed once, and not along the points.
    strides = (groups * filters * points, filters * points, 1, points)
    result = out._replace(shape=(batch, groups, points, filters), strides=strides)
    for_points, point_offsets = offsets(out.shape[2:], between, space)
    for_taps, tap_offsets = offsets(weight.shape[1:], (x.strides[1], *within), space)
    return jobs + for_points + for_taps + product_jobs(left, point_offsets, tap_offsets, right, result, space)
