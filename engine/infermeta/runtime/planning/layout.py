"""Strided views of buffers, and the arithmetic on them. Offsets and strides count elements."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

Shape = tuple[int, ...]


class View(NamedTuple):
    """Element `i` is at `offset + sum(i * strides)` of the buffer. An axis of size 1 has stride 0."""

    buffer: int
    dtype: str
    shape: Shape
    strides: Shape
    offset: int = 0


@lru_cache(maxsize=4096)
def row_major(shape: Shape) -> Shape:
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(0 if size == 1 else stride)
        stride *= size
    return tuple(reversed(strides))


def broadcast(view: View, shape: Shape) -> View:
    if view.shape == shape:
        return view
    return View(
        view.buffer, view.dtype, shape, (0,) * (len(shape) - len(view.shape)) + view.strides, view.offset
    )


def merge_axes(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> tuple[Shape, list[Shape]]:
    """The same walk over several operands in the fewest axes: none of size 1, and neighbours joined."""
    sizes: list[int] = []
    walks: list[Shape] = []
    for size, walk in zip(shape, zip(*strides, strict=True), strict=True):
        if size == 1:
            continue
        if walks and walks[-1] == tuple([stride * size for stride in walk]):
            sizes[-1] *= size
            walks[-1] = walk
        else:
            sizes.append(size)
            walks.append(walk)
    return tuple(sizes), list(zip(*walks, strict=True)) if walks else [()] * len(strides)


@lru_cache(maxsize=4096)
def compose(space: Shape, walk: Shape, start: int, shape: Shape, strides: Shape) -> tuple[int, Shape] | None:
    """Walks a view whose elements are numbered in row-major order.

    `walk` and `start` say which numbers each point of `space` visits. The result is the offset and the
    strides that visit the same elements in the view's buffer, or None if no strides do.
    """
    sizes, (steps,) = merge_axes(shape, [strides])
    units = row_major(sizes)
    lowest = [start // unit % size for unit, size in zip(units, sizes, strict=True)]
    highest = lowest.copy()
    offset = sum(position * step for position, step in zip(lowest, steps, strict=True))
    composed = []
    for count, stride in zip(space, walk, strict=False):
        if stride == 0:
            composed.append(0)
            continue
        axis = next(axis for axis, unit in enumerate(units) if unit <= abs(stride))
        step, rest = divmod(stride, units[axis])
        (highest if step > 0 else lowest)[axis] += step * (count - 1)
        if rest or lowest[axis] < 0 or highest[axis] >= sizes[axis]:
            return None
        composed.append(step * steps[axis])
    return offset, tuple(composed)


@lru_cache(maxsize=4096)
def visits_once(space: Shape, walk: Shape, count: int) -> bool:
    """Whether the walk visits `count` dense elements once each. Axes on which it stands still aside."""
    covered = 1
    for stride, size in sorted(
        (abs(stride), size) for size, stride in zip(space, walk, strict=False) if stride
    ):
        if stride != covered:
            return False
        covered *= size
    return covered == count
