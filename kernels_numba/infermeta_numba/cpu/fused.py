"""Puts a fused launch in the form that runs best: unrolled, transposed in blocks, in lanes, or split for threads."""

from math import prod

from infermeta.planner.launches import Fused
from infermeta.planner.layout import with_last
from infermeta.planner.words import Number, all_plain, ceil_div, larger, product, smaller
from infermeta_numba.cpu.fused_kernels import (
    WIDEST_TOTALS,
    chunked_job,
    cost_of,
    fused_job,
    goes_across,
    is_in_vectors,
)
from infermeta_numba.cpu.jobs import (
    LONGEST_TASK,
    TASKS_PER_THREAD,
    Job,
    Task,
    even_chunk,
    threads_for,
    walked,
)
from infermeta_numba.cpu.lanes import TASK_ROWS, add_in_lanes, suits_lanes
from infermeta_numba.shared.bodies import moves_in_rows, plain_copy, rearranged, unrolled
from infermeta_numba.shared.splitting import split_fold, walks_rows_once
from infermeta_numba.shared.workspace import Workspace

_SHORT_AXIS = 4
_SMALL_WINDOW, _MOST_UNROLLED = 9, 36
# An operand with this stride or more is transposed, in blocks of about so many elements and sides of at least so many.
_LEAP, _BLOCK, _BLOCK_SIDE = 4, 4096, 64


def fused_jobs(fused: Fused[Number], space: Workspace) -> list[Job]:
    if space.tuned and _is_small_window(fused):
        fused = unrolled(fused)
    if space.tuned and not fused.folded and fused.kept:
        if _is_always_short(fused.kept[-1]):
            order = sorted(range(len(fused.kept)), key=lambda axis: not _is_always_short(fused.kept[axis]))
            fused = rearranged(fused, order, len(order))
        if (axis := _crossed_axis(fused)) is not None:
            last = len(fused.kept) - 1
            return [_transposing_job(rearranged(fused, [*with_last(last, axis), last], last + 1), space)]
    if space.tuned and suits_lanes(fused):
        task = Task()
        return [task.job(add_in_lanes(task, fused, TASK_ROWS, space))]
    if space.tuned and fused.folded and walks_rows_once(fused):
        work = product([*fused.kept, *fused.folded, cost_of(fused.body)])
        threads, tasks = threads_for(work), product(fused.kept)
        if goes_across(fused):
            tasks = product([*fused.kept[:-1], ceil_div(fused.kept[-1], WIDEST_TOTALS)])
        for_threads = ((threads > 1) & (tasks < 2 * threads)) * smaller(
            threads * TASKS_PER_THREAD // 2, fused.folded[0] // 32
        )
        parts = larger(for_threads, smaller(work // tasks // LONGEST_TASK, fused.folded[0] // 2))
        if parts > 1:
            return [fused_job(part, space) for part in split_fold(fused, parts, space)]
    return [fused_job(fused, space)]


def _is_small_window(fused: Fused[Number]) -> bool:
    """Whether it folds the same few elements in every call, as pooling does, and stores only what comes of that."""
    rank, sizes = len(fused.kept), fused.folded
    if not (rank and sizes and all_plain(sizes)) or any(moves_in_rows(view, rank) for view in fused.stores):
        return False
    return prod(sizes) <= _SMALL_WINDOW and prod(sizes) * len(fused.body.nodes) <= _MOST_UNROLLED


def _is_always_short(size: Number) -> bool:
    """Such an axis makes a poor inner loop, so it is walked outside the others."""
    return isinstance(size, int) and size <= _SHORT_AXIS


def _crossed_axis(fused: Fused[Number]) -> int | None:
    """An axis along which some operand is dense, while it leaps along the last."""
    for view in fused.loads:
        if abs(view.strides[-1]) >= _LEAP:
            for axis, size in enumerate(fused.kept[:-1]):
                if view.strides[axis] == 1 and size >= _LEAP:
                    return axis
    return None


def _transposing_job(fused: Fused[Number], space: Workspace) -> Job:
    """Works in blocks, so that cache lines are used up before they go. It transposes a crossed operand first."""
    rows, columns = fused.kept[-2:]
    height = even_chunk(rows, larger(_BLOCK // columns, _BLOCK_SIDE), 16)
    chunks = height, even_chunk(columns, larger(_BLOCK // height, _BLOCK_SIDE), 16)
    task, loads = Task(), list(fused.loads)
    for at, view in enumerate(loads if len(fused.body.nodes) > 1 else ()):
        if is_in_vectors(view) and abs(view.strides[-1]) >= _LEAP and view.strides[-2] == 1:
            block = task.private(product(chunks), view.dtype)
            loads[at] = walked(block, *[0] * (len(fused.kept) - 2), chunks[1], 1)
            task.jobs.append(chunked_job(plain_copy(view, loads[at], fused.kept), chunks, space))
    task.jobs.append(chunked_job(fused._replace(loads=tuple(loads)), chunks, space))
    return task.job(sum(job.work for job in task.jobs))
