"""Strided views of buffers. Offsets and strides count elements.

The planner's views hold formulas, which are equal only if they always are. Those of a launch's variant hold the
words of the size program, which are equal if they are in the calls that the variant serves.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from infermeta.planner.words import Number
from infermeta.symbolic.dims import Size

N = TypeVar("N", Size, Number)

# A buffer that is no memory: its element at each position is that position, as an int64.
POSITIONS = -1


class View(NamedTuple, Generic[N]):
    """Element `i` is at `offset + sum(i * strides)` of the buffer."""

    buffer: int
    dtype: str
    shape: tuple[N, ...]
    strides: tuple[N, ...]
    offset: N


def row_major(shape: tuple[N, ...]) -> tuple[N, ...]:
    """An axis whose size is the plain number 1 gets the stride 0. One that only may be 1 is like any other."""
    strides: list[N] = []
    stride: N = 1
    for size in reversed(shape):
        strides.append(0 if isinstance(size, int) and size == 1 else stride)
        stride = stride * size
    return tuple(reversed(strides))


def dense(buffer: int, dtype: str, shape: tuple[N, ...], inner: int | None = None) -> View[N]:
    """Row-major, but for the axis `inner`, which comes last in memory."""
    if inner is None:
        return View(buffer, dtype, shape, row_major(shape), 0)
    order = with_last(len(shape), inner)
    strides = row_major(tuple([shape[axis] for axis in order]))
    return View(buffer, dtype, shape, tuple([strides[order.index(axis)] for axis in range(len(shape))]), 0)


def with_last(rank: int, inner: int) -> list[int]:
    """The order of axes in which this one is the last."""
    return [*range(inner), *range(inner + 1, rank), inner]


def permuted(view: View[N], order: Sequence[int]) -> View[N]:
    shape, strides = (tuple([each[axis] for axis in order]) for each in (view.shape, view.strides))
    return view._replace(shape=shape, strides=strides)


def merge_axes(
    shape: Sequence[N], strides: Sequence[Sequence[N]]
) -> tuple[tuple[N, ...], list[tuple[N, ...]]]:
    """The same walk over several operands in the fewest axes: none of size 1, and neighbours joined."""
    sizes: list[N] = []
    walks: list[tuple[N, ...]] = []
    for size, walk in zip(shape, zip(*strides, strict=True), strict=True):
        if size == 1:
            continue
        if walks and walks[-1] == tuple([stride * size for stride in walk]):
            sizes[-1] = sizes[-1] * size
            walks[-1] = walk
        else:
            sizes.append(size)
            walks.append(walk)
    return tuple(sizes), list(zip(*walks, strict=True)) if walks else [()] * len(strides)
