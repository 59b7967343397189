"""Chooses the loops and the threads of a fused launch."""

from functools import lru_cache
from math import prod

from infermeta.runtime.planning.plan import Body, Fused, Node
from infermeta.runtime.planning.splitting import split_fold, walks_rows_once
from infermeta_numba.cpu.fused_source import COSTLY, Walk, fused_source
from infermeta_numba.cpu.jobs import (
    SMALLEST_TASK,
    TASKS_PER_THREAD,
    Job,
    at_least_two,
    cut,
    even_chunk,
    threads_for,
)
from infermeta_numba.cpu.workspace import Workspace
from infermeta_numba.shared.formulas import bits_of

# Totals across rows are kept for this many columns at a time, which fit the first-level cache.
_WIDEST_TOTALS = 1024
_SHORT_ROW = 16
# A transposed operand is walked in strips this wide, so that its cache lines are used up before they go.
_STRIP = 16


def fused_jobs(fused: Fused, space: Workspace) -> list[Job]:
    if space.tuned and fused.folded and walks_rows_once(fused):
        threads = threads_for(prod(fused.kept + fused.folded) * _cost(fused.body))
        tasks = prod(fused.kept)
        if _goes_across(fused):
            tasks = tasks // fused.kept[-1] * -(-fused.kept[-1] // _WIDEST_TOTALS)
        parts = min(threads * TASKS_PER_THREAD // 2, fused.folded[0] // 32)
        if threads > 1 and tasks < 2 * threads and parts > 1:
            return [_job(part, space) for part in split_fold(fused, parts, space.temporary)]
    return [_job(fused, space)]


@lru_cache(maxsize=4096)
def _cost(body: Body) -> float:
    return 0.5 + sum(3 if node.function in COSTLY else 0.25 for node in body.nodes)


def _goes_across(fused: Fused) -> bool:
    """Whether the last kept axis makes a better inner loop than the last folded one."""
    if not (fused.kept and fused.folded and walks_rows_once(fused)):
        return False
    if fused.folded[-1] < _SHORT_ROW:
        return fused.kept[-1] > fused.folded[-1]
    last_kept = len(fused.kept) - 1
    moving = [view.strides for view in fused.loads if view.strides[-1] and view.strides[last_kept]]
    return fused.kept[-1] >= 4 and any(abs(strides[last_kept]) < abs(strides[-1]) for strides in moving)


@lru_cache(maxsize=4096)
def _shareable(body: Body) -> Body:
    """The body in the form that most launches have in common.

    Scalars are read from memory like any operand, so `x + 1` may share the kernel of `x + y`. A body that
    only moves elements serves all dtypes of one width.
    """
    moves = all(node.kind in ("load", "scalar") for node in body.nodes)
    nodes = [
        Node("load", "", bits_of(node.dtype) if moves else node.dtype, ())
        if node.kind in ("load", "scalar")
        else node
        for node in body.nodes
    ]
    return Body(tuple(nodes), body.results)


def _job(fused: Fused, space: Workspace) -> Job:
    body, kept, folded = _shareable(fused.body), fused.kept, fused.folded
    rank = len(kept)
    views = [
        fused.loads[at[0]]
        if kind == "load"
        else space.scalar(fused.scalars[at[0]], dtype, rank + len(folded))
        for kind, _, dtype, at in fused.body.nodes
        if kind in ("load", "scalar")
    ]
    reads = len(views)
    views += fused.stores
    across = space.tuned and _goes_across(fused)
    loops = range(rank, rank + len(folded) - (not across))
    if across or not folded:
        grid, operands = at_least_two(kept, views, [view.strides[:rank] for view in views])
    else:
        grid, operands = at_least_two(
            kept + folded[-1:], views, [v.strides[:rank] + v.strides[-1:] for v in views]
        )
    if space.tuned:
        columns = [operand.strides[-1] for operand in operands]
        within = [any(view.strides[rank:]) for view in views] if folded else map(bool, columns)
        walks = tuple(map(Walk, [stride if stride in (0, 1, 2) else None for stride in columns], within))
    else:
        walks = (Walk(None, True),) * reads + (Walk(None, not folded),)
    source, scratch_rows = fused_source(body, walks, len(loops), across, space.tuned)
    parameters = [
        number for axis in loops for number in (folded[axis - rank], *[v.strides[axis] for v in views])
    ]
    chunks, threads = cut(grid, _cost(body) * prod(folded[: len(loops)]), whole_rows=bool(folded))
    if not folded and any(
        abs(view.strides[-1]) >= _STRIP and abs(view.strides[-2]) == 1 for view in operands
    ):
        chunks = (min(grid[-2], SMALLEST_TASK // _STRIP), _STRIP)
    elif across:
        chunks = (chunks[0], even_chunk(grid[-1], _WIDEST_TOTALS, 16))
    return Job(source, grid, chunks, operands, parameters, threads, 8 * scratch_rows * chunks[1])
