"""Convolution as a matrix product, with vectors along the filters. The windows of x are the left matrix, read in place.

A task takes whole lines of the result. If there is padding, it first copies the block of x that they need.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

from infermeta.planner.launches import Conv, Element, Fused
from infermeta.planner.layout import View, dense, permuted, row_major, with_last
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, is_exactly, larger, product, smaller, where
from infermeta_numba.cpu.copies import copy_jobs, offsets
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.jobs import Job, Task, even_chunk, position, threads_for, walked
from infermeta_numba.cpu.packing import Array, is_constant, packed, panel_width, split_for
from infermeta_numba.cpu.products import (
    MOST_ROWS,
    Left,
    Right,
    chunk_of_columns,
    cuts,
    product_job,
    product_work,
    terms_of,
)
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.formulas import computed_as
from infermeta_numba.shared.native.loader import entry_point, vector_bytes
from infermeta_numba.shared.workspace import Numbers, Workspace

# The sequences of a batch are taken as the lines of one image if they have at most so many points.
_SHORT_SEQUENCE = 32
# With few channels a task takes more rows than a matrix product's, up to so many elements of x and of the result.
_TASK_ELEMENTS = 1 << 14
# A slice of the channels is copied with those between, unless they are more than so many times its own.
_MOST_UNUSED = 4


class Axis(NamedTuple):
    """An axis of x, along which there are so many `windows`."""

    size: Number
    stride: Number
    windows: Number
    step: Number = 1
    taps: Number = 1
    dilation: Number = 1
    before: Number = 0

    def extent(self, count: Number) -> Number:
        """Of so many windows."""
        return (count - 1) * self.step + (self.taps - 1) * self.dilation + 1


def is_padded(conv: Conv[Number]) -> bool:
    return bool(reduce(add, conv.before + conv.after, 0))


def axes_of(conv: Conv[Number]) -> list[Axis]:
    x, settings = conv.x, (conv.strides, conv.weight.shape[2:], conv.dilations, conv.before)
    return [
        Axis(*each) for each in zip(x.shape[2:], x.strides[2:], conv.out.shape[2:], *settings, strict=True)
    ]


def with_channels_last(conv: Conv[Number], space: Workspace) -> tuple[list[Job], Conv[Number]]:
    """Also in the dtype of the sums."""
    x, dtype = conv.x, computed_as(conv.out.dtype)
    if (
        x.dtype == dtype
        and x.strides[1] == 1
        and (x.shape[-1] == 1 or x.shape[1] <= x.strides[-1] <= _MOST_UNUSED * x.shape[1])
    ):
        return [], conv
    copy = dense(space.temporary(x.shape, dtype).buffer, dtype, x.shape, 1)
    order = with_last(len(x.shape), 1)
    return copy_jobs(permuted(x, order), permuted(copy, order), space), conv._replace(x=copy)


def copied_block(
    task: Task, x: View[Number], axes: list[Axis], extents: Numbers, cut: int, grid: Numbers, chunks: Numbers
) -> View[Number]:
    """Has the task copy a block of so many elements along two axes, with its padding. The view walks that by channel.

    The grid is the batch, the windows along the axis `cut`, and filters. Either the channels of x are dense, or its
    last axis is.
    """
    (down, across), channels, channel_stride = axes, x.shape[1], x.strides[1]
    is_planar = bool(channel_stride != 1)
    planes, point = (channels, 1) if is_planar else (1, where(across.size == 1, channels, across.stride))
    pitch, width = extents[1] * point, (across.size - 1) * point + channels // planes
    # The copy writes, and the transform of windows reads, up to a vector past the end.
    block = task.private(product([planes, extents[0], pitch]) + vector_bytes(), x.dtype)
    starts = [
        position((0, axis.step * unit * (at == cut), 0), -axis.before * unit)
        for at, (axis, unit) in enumerate(((down, 1), (across, point)))
    ]
    operands = [walked(x, x.strides[0], 0, 0), walked(block, 0, 0, 0), *starts]
    parameters = planes, channel_stride, down.size, down.stride, width, extents[0], pitch
    source = entry_point(f"padded_copy_{width_of(x.dtype)}", KERNEL_PARAMETERS, tuned=True)
    task.jobs.append(Job(source, grid, chunks, operands, parameters, 0))
    return walked(block, extents[0] * pitch if is_planar else 1, pitch, point)


class _Lines(NamedTuple):
    """The axes of a convolution as a task sees them. `outer` has an image at each point.

    `inner` is the image's lines and, if a line has more than one, its points.
    """

    outer: list[Axis]
    inner: list[Axis]

    @property
    def batch(self) -> Numbers:
        return tuple([axis.windows for axis in self.outer])

    @property
    def line(self) -> Numbers:
        return tuple([axis.windows for axis in self.inner[1:]])


def _lines_of(conv: Conv[Number]) -> _Lines:
    x = conv.x
    *outer, down, across = Axis(x.shape[0], x.strides[0], x.shape[0]), *axes_of(conv)
    return (
        _Lines(outer, [down, across])
        if outer or across.windows <= _SHORT_SEQUENCE
        else _Lines([down], [across])
    )


def window_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None) -> list[Job]:
    """The grid of the product is the images, the groups, the lines and the filters of a group."""
    dtype, groups, task = computed_as(conv.out.dtype), conv.groups, Task()
    for_x, conv = _readable(conv, space)
    for_weight, right, is_by_tap = _weight(conv, dtype, space)
    axes, out = _lines_of(conv), permuted(conv.out, with_last(len(conv.out.shape), 1))
    lines, points, filters, still = (
        axes.inner[0].windows,
        product(axes.line),
        out.shape[-1] // groups,
        (0,) * len(axes.outer),
    )
    work = product(
        [*axes.batch, groups, product_work(lines * points, filters, product(conv.weight.shape[1:]), dtype)]
    )
    height, columns = _chunks(conv, axes, filters, work)
    x = _in_task(conv, axes, task, (lines, filters), (height, columns))
    for_offsets, left = _windows(conv, x, axes, height, is_by_tap, right.split, space)

    sums, chunks = out, (height, *axes.line, groups * columns)
    if epilogue is None and (out.dtype != dtype or out.strides != row_major(out.shape)):
        epilogue = plain_copy(out, out, out.shape)
    if epilogue is not None:
        sums = walked(task.private(product(chunks), dtype), *still, *_row_major(chunks))
    result = walked(
        sums, *sums.strides[: len(still)], filters, points * (chunks if epilogue else out.shape)[-1], 1
    )
    right = right._replace(view=walked(right.view, *still, *right.view.strides))
    grid = *axes.batch, groups, lines, filters
    task.jobs.append(
        product_job(terms_of(dtype, conv.pack), grid, (groups, height, columns), left, right, result)
    )
    if epilogue is not None:
        work += add_epilogue(task, epilogue, out.buffer, sums, chunks, space)
    return [*for_x, *for_weight, *for_offsets, task.job(work)]


def _chunks(conv: Conv[Number], axes: _Lines, filters: Number, work: Number) -> Numbers:
    """Of the lines and the filters. A task takes all groups, and then all their filters."""
    down, batch, width = axes.inner[0], product(axes.batch), panel_width(computed_as(conv.out.dtype))
    rows = down.windows * product(axes.line)
    most_rows = larger(_TASK_ELEMENTS // (conv.x.shape[1] + conv.out.shape[1]), MOST_ROWS)
    parts, across = cuts(batch, rows, ceil_div(filters, width), work, most_rows, rows >= filters)
    # The lines that two tasks share are copied by both.
    fewest = smaller(2 * (down.extent(1) // down.step - 1), ceil_div(down.windows * batch, threads_for(work)))
    height = even_chunk(down.windows, larger(ceil_div(down.windows, parts), fewest))
    return height, chunk_of_columns(filters, width, across) if is_exactly(conv.groups, 1) else filters


def _in_task(conv: Conv[Number], axes: _Lines, task: Task, grid: Numbers, chunks: Numbers) -> View[Number]:
    """x where the task finds it, with strides for the outer axes, the channels and the inner axes."""
    outer, inner = axes
    if not is_padded(conv):
        return walked(
            conv.x, *[axis.stride for axis in outer], conv.x.strides[1], *[axis.stride for axis in inner]
        )
    both, extents = [Axis(1, 0, 1), *inner][-2:], (1, *map(Axis.extent, inner, (chunks[0], *axes.line)))[-2:]
    block = copied_block(task, conv.x, both, extents, 2 - len(inner), (product(axes.batch), *grid), chunks)
    return walked(block, *[0] * len(outer), block.strides[0], *block.strides[-len(inner) :])


def _windows(
    conv: Conv[Number],
    x: View[Number],
    axes: _Lines,
    height: Number,
    is_by_tap: bool,
    split: int,
    space: Workspace,
) -> tuple[list[Job], Left]:
    """The left matrix of a task that has so many lines, and the jobs that fill its tables."""
    rank, channels = len(axes.outer), conv.weight.shape[1]
    channel, walks = (
        x.strides[rank],
        list(zip(axes.outer + axes.inner, x.strides[:rank] + x.strides[rank + 1 :], strict=True)),
    )
    steps = tuple([axis.step * stride for axis, stride in walks])
    depth = [(axis.taps, axis.dilation * stride) for axis, stride in walks]
    depth.insert(len(depth) if is_by_tap else 0, (channels // split, channel * split))
    counts, strides = zip(*depth, strict=True)
    (for_rows, rows), (for_taps, taps) = (
        offsets((height, *axes.line), steps[rank:], space),
        offsets(counts, strides, space),
    )
    view = walked(x, *steps[:rank], channels * channel, steps[rank], 0)
    return for_rows + for_taps, Left(view, rows, taps, product(conv.weight.shape[1:]), product(axes.line))


def _row_major(shape: Numbers) -> Numbers:
    """With a stride for an axis of size 1 too."""
    return tuple([product(shape[axis + 1 :]) for axis in range(len(shape))])


def _readable(conv: Conv[Number], space: Workspace) -> tuple[list[Job], Conv[Number]]:
    """With an x that the kernels can read. Over three axes or more, that has its padding."""
    x, dtype = conv.x, computed_as(conv.out.dtype)
    if len(conv.strides) <= 2 or not is_padded(conv):
        is_read = x.dtype == dtype and (not is_padded(conv) or (x.strides[-1] == 1 and x.strides[1] != 1))
        return ([], conv) if is_read else with_channels_last(conv, space)
    shape = (*x.shape[:2], *map(sum, zip(conv.before, x.shape[2:], conv.after, strict=True)))
    whole = space.temporary((product(shape),), dtype)
    padded = whole._replace(shape=shape, strides=_row_major(shape))
    corner = sum(count * stride for count, stride in zip(conv.before, padded.strides[2:], strict=True))
    jobs = copy_jobs(Element(0, dtype), whole, space) + copy_jobs(
        x, padded._replace(shape=x.shape, offset=corner), space
    )
    return jobs, conv._replace(x=padded, before=(0,) * len(conv.before), after=(0,) * len(conv.after))


def _weight(conv: Conv[Number], dtype: str, space: Workspace) -> tuple[list[Job], Right, bool]:
    """Over the groups, the lines and the filters. Also whether its depth goes tap by tap, and not by channel."""
    weight, groups = conv.weight, conv.groups
    filters, depth = weight.shape[0] // groups, product(weight.shape[1:])
    if isinstance(groups, int) and is_constant(weight, space, whole=True):
        # The channels of a point are then read one after another.
        is_by_tap = is_exactly(conv.x.strides[1], 1)
        shape, strides = (groups, filters, *weight.shape[1:]), (filters * weight.strides[0], *weight.strides)
        by_group = weight._replace(shape=shape, strides=strides)
        order = [0, *range(3, len(shape)), 2, 1] if is_by_tap else with_last(len(shape), 1)
        split = split_for(filters, weight.shape[1], dtype) if is_by_tap else 1
        panels = packed(permuted(by_group, order), dtype, space, _as_matrices, split)
        return [], Right(panels, split=split), is_by_tap
    jobs: list[Job] = []
    if weight.dtype != dtype or weight.strides != row_major(weight.shape):
        weight = space.temporary(weight.shape, dtype)
        jobs = copy_jobs(conv.weight, weight, space)
    return jobs, Right(walked(weight, filters * depth, 0, depth), 1), False


def _as_matrices(weight: Array) -> Array:
    return weight.reshape(len(weight), -1, weight.shape[-1])
