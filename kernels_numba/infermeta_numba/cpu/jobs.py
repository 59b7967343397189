"""A job is one kernel over a grid, cut into tasks that threads can share."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from infermeta.runtime.planning.layout import Shape, View, merge_axes
from infermeta_numba.cpu.pool import thread_count

# Work is counted in units of about one float32 added in cache. Below this, waking a thread costs more.
SHARED_FROM = 1 << 16
SMALLEST_TASK = 1 << 14
TASKS_PER_THREAD = 8

# An operand of this buffer is no memory: its address tells a kernel where in the grid its chunk starts.
POSITION = 1 << 62


class Job(NamedTuple):
    """Operands have a stride for each axis of the grid. `chunks` is of the last two; the others' is 1."""

    source: str
    grid: Shape
    chunks: tuple[int, int]
    operands: Sequence[View]
    parameters: Sequence[int]
    threads: int
    scratch_bytes: int = 0


def position(strides: Shape) -> View:
    return View(POSITION, "uint8", (), strides)


def over_grid(shape: Shape, views: Sequence[View]) -> tuple[Shape, list[View]]:
    """The views, whose strides walk `shape`, over the fewest axes that do, but no fewer than two."""
    grid, walks = merge_axes(shape, [view.strides for view in views])
    return at_least_two(grid, views, walks)


def at_least_two(grid: Shape, views: Sequence[View], walks: Sequence[Shape]) -> tuple[Shape, list[View]]:
    missing = max(2 - len(grid), 0)
    grid, zeros = (1,) * missing + grid, (0,) * missing
    pairs = zip(views, walks, strict=True)
    return grid, [View(view.buffer, view.dtype, grid, zeros + walk, view.offset) for view, walk in pairs]


def without_axis(values: Shape, axis: int, filler: int) -> Shape:
    return values[:axis] + (filler,) + values[axis + 1 :]


def threads_for(work: float) -> int:
    return 1 if work < SHARED_FROM else max(1, min(thread_count(), int(work // (SHARED_FROM // 2))))


def cut(grid: Shape, cost: float, whole_rows: bool = False) -> tuple[tuple[int, int], int]:
    """The chunks of the last two axes, and the number of threads, if a point of the grid costs `cost`."""
    rows, columns = grid[-2:]
    work = prod(grid) * cost
    threads = threads_for(work)
    if threads == 1:
        return (rows, columns), 1
    points = max(int(max(work / (threads * TASKS_PER_THREAD), SMALLEST_TASK) / cost), 1)
    if points >= columns or whole_rows:
        return (even_chunk(rows, max(points // columns, 1)), columns), threads
    return (1, even_chunk(columns, points, 64 if points >= 64 else 1)), threads


def even_chunk(size: int, most: int, multiple: int = 1) -> int:
    """About `most`, or less, so that the last chunk is not much shorter than the others."""
    chunks = -(-size // most)
    return -(-size // (chunks * multiple)) * multiple
