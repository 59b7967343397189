"""Reductions with a row in each lane of a vector. They suit short rows, which would each pay for a sum across lanes."""

from infermeta.planner.launches import Fused
from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, is_exactly, plain, product
from infermeta_numba.cpu.fused_kernels import chunked_job, cost_of, operands_of, shareable
from infermeta_numba.cpu.fused_source import LANES, Walk, source_in_lanes
from infermeta_numba.cpu.jobs import PRIVATE, Job, Task, walked
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.workspace import Workspace

_LONGEST_ROW = 32
# The rows of a task, when nothing else settles that.
TASK_ROWS = 64


def suits_lanes(fused: Fused[Number]) -> bool:
    """It writes no guard, so that a launch keeps to one kernel."""
    if not (fused.kept and len(fused.folded) == 1 and isinstance(length := fused.folded[0], int)):
        return False
    copied = [
        view
        for view in fused.loads + fused.stores
        if view.buffer != POSITIONS and not is_exactly(view.strides[-2], 0)
    ]
    is_dense = all(
        width_of(view.dtype) == 4 and any(is_exactly(view.strides[-1], k) for k in (0, 1)) for view in copied
    )
    return length <= _LONGEST_ROW and is_dense and any(node.kind == "reduce" for node in fused.body.nodes)


def transposed(view: View[Number]) -> View[Number]:
    return walked(view, *view.strides[:-2], view.strides[-1], view.strides[-2])


def add_in_lanes(task: Task, fused: Fused[Number], chunk: int, space: Workspace) -> Number:
    """Has the task take `chunk` rows of a launch that folds one axis, and gives the work.

    The kernel moves whole vectors, so what differs from row to row is copied, unless it is private already.
    """
    *batch, rows = fused.kept
    (length,), first = fused.folded, len(task.jobs)
    after: list[Job] = []

    def in_lanes(view: View[Number], is_store: bool) -> View[Number]:
        if view.buffer in (POSITIONS, PRIVATE) or not (is_store or view.strides[-2]):
            return transposed(view)
        count = length if view.strides[-1] else 1
        copy = walked(task.private(count * chunk, view.dtype), *[0] * len(batch), chunk, 1)
        ends = (copy, transposed(view)) if is_store else (transposed(view), copy)
        job = chunked_job(plain_copy(*ends, (*batch, count, rows)), (count, chunk), space)
        (after if is_store else task.jobs).append(job)
        return copy if view.strides[-1] else walked(copy, *[0] * len(batch), 0, 1)

    loads = tuple([in_lanes(view, False) for view in fused.loads])
    stores = tuple([in_lanes(view, True) for view in fused.stores])
    body, operands = shareable(fused.body), operands_of(fused._replace(loads=loads, stores=stores), space)
    walks = [Walk(plain(view.strides[-1], (1, 0)), bool(view.strides[-2])) for view in operands]
    source, kept = source_in_lanes(body, tuple(walks))
    grid, scratch = (*batch, length, rows), kept * 8 * LANES * (length + 1)
    task.jobs += (
        Job(source, grid, (length, chunk), operands, (), product([*grid, cost_of(body)]), scratch),
        *after,
    )
    return sum(job.work for job in task.jobs[first:])
