"""A job is one kernel over a grid, cut into tasks that threads can share.

Sizes are words of the size program here. What bears only on speed is chosen without an `if`, so that sizes share
their variants.
"""

from collections.abc import Sequence
from typing import NamedTuple

from infermeta.planner.layout import POSITIONS, View, merge_axes
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, aligned, ceil_div, is_exactly, larger, product, smaller, where
from infermeta.support.cores import thread_count
from infermeta_numba.shared.workspace import Numbers, Workspace

# Work is counted in quarters of one float32 added in cache. Below this, waking a thread costs more.
SHARED_FROM = 1 << 17
SMALLEST_TASK = 1 << 15
# Ctrl-C is seen only between two tasks.
LONGEST_TASK = 1 << 27
TASKS_PER_THREAD = 8
# The buffer of the views that `Task.private` gives.
PRIVATE = -2


class Job(NamedTuple):
    """Operands have a stride for each axis of the grid. `chunks` is of the last two or three; the others' is 1.

    Each task goes on to the same task of the jobs `then`, whose grids are cut into as many chunks, in the same order.
    """

    source: str
    grid: Numbers
    chunks: Numbers
    operands: Sequence[View[Number]]
    parameters: Sequence[Number]
    work: Number
    scratch_bytes: Number = 0
    then: tuple["Job", ...] = ()
    private_bytes: Number = 0


class Task:
    """Jobs that hand their results on within each task, through memory that is the thread's own and stays in cache."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self._bytes: Number = 0

    def private(self, count: Number, dtype: str) -> View[Number]:
        """Its strides walk one chunk, and every chunk starts at the same place."""
        start, self._bytes = self._bytes, self._bytes + aligned(count * width_of(dtype))
        return View(PRIVATE, dtype, (), (), start // width_of(dtype))

    def job(self, work: Number) -> Job:
        first, *rest = self.jobs
        return first._replace(work=work, then=tuple(rest), private_bytes=self._bytes)


def walked(view: View[Number], *strides: Number) -> View[Number]:
    return view._replace(strides=strides)


def position(strides: Numbers, offset: Number = 0) -> View[Number]:
    """An operand that is no memory: its address tells a kernel where in the grid its chunk starts."""
    return View(POSITIONS, "uint8", (), strides, offset)


def over_grid(shape: Numbers, views: Sequence[View[Number]]) -> tuple[Numbers, list[View[Number]]]:
    """The views, whose strides walk `shape`, over the fewest axes that do, but no fewer than two."""
    grid, walks = merge_axes(shape, [view.strides for view in views])
    return at_least_two(grid, views, walks)


def at_least_two(
    grid: Numbers, views: Sequence[View[Number]], walks: Sequence[Numbers]
) -> tuple[Numbers, list[View[Number]]]:
    missing = max(2 - len(grid), 0)
    grid, zeros = (1,) * missing + grid, (0,) * missing
    pairs = zip(views, walks, strict=True)
    return grid, [View(view.buffer, view.dtype, grid, zeros + walk, view.offset) for view, walk in pairs]


def is_small(work: Number) -> bool:
    """Whether it is known to be too little to share. Only a launch in a loop has variants of its own for that."""
    return (isinstance(work, int) or work.writer.repeats) and bool(work < SHARED_FROM)


def threads_for(work: Number) -> Number:
    return (
        1
        if thread_count() == 1 or is_small(work)
        else larger(smaller(work // (SHARED_FROM // 2), thread_count()), 1)
    )


def cut(grid: Numbers, cost: Number, space: Workspace, whole_rows: bool = False) -> tuple[Numbers, Number]:
    """The chunks of the last two or three axes, and the work, if a point of the grid costs `cost`."""
    rows, columns = grid[-2:]
    work = product([*grid, cost])
    if not space.tuned or is_small(work):
        return grid[-3:], work
    threads = threads_for(work)
    share = where(threads > 1, larger(work // (threads * TASKS_PER_THREAD), SMALLEST_TASK), work)
    points = larger(smaller(share, LONGEST_TASK) // cost, 1)
    layers = [larger(points // (rows * columns), 1)] * (len(grid) > 2)
    height = even_chunk(rows, larger(points // columns, 1))
    width = columns if whole_rows else even_chunk(columns, points, where(points < 64, 1, 64))
    return (*layers, height, width), work


def even_chunk(size: Number, most: Number, multiple: Number = 1) -> Number:
    """About `most`, or less, so that the last chunk is not much shorter than the others."""
    return 1 if is_exactly(size, 1) else ceil_div(size, ceil_div(size, most) * multiple) * multiple
