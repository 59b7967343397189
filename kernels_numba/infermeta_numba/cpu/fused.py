"""Chooses the loops and the threads of a fused launch."""

from functools import lru_cache
from itertools import permutations

from infermeta.planner.launches import Body, Fused, Node
from infermeta.planner.layout import POSITIONS, View, with_last
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, Word, ceil_div, larger, plain, product, smaller
from infermeta_numba.cpu.fused_source import COSTLY, Walk, fused_source, source_in_lanes
from infermeta_numba.cpu.jobs import (
    LONGEST_TASK,
    TASKS_PER_THREAD,
    Job,
    Task,
    at_least_two,
    cut,
    even_chunk,
    threads_for,
    walked,
)
from infermeta_numba.cpu.memory import scalar_view
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.analysis import for_any_dtype
from infermeta_numba.shared.bodies import plain_copy, rearranged
from infermeta_numba.shared.native.loader import entry_point, vector_bytes
from infermeta_numba.shared.splitting import split_fold, walks_rows_once
from infermeta_numba.shared.workspace import Numbers, Workspace

# Totals across rows are kept for this many columns at a time, which fit the first-level cache.
_WIDEST_TOTALS = 1024
_SHORT_ROW, _SHORT_AXIS = 16, 4
# An operand with this stride or more is transposed, in blocks of about so many elements and sides of at least so many.
_LEAP, _BLOCK, _BLOCK_SIDE = 4, 4096, 64


def fused_jobs(fused: Fused[Number], space: Workspace) -> list[Job]:
    if space.tuned and not fused.folded and fused.kept:
        if _is_always_short(fused.kept[-1]):
            order = sorted(range(len(fused.kept)), key=lambda axis: not _is_always_short(fused.kept[axis]))
            fused = rearranged(fused, order, len(order))
        if (axis := _crossed_axis(fused)) is not None:
            last = len(fused.kept) - 1
            return [_transposing_job(rearranged(fused, [*with_last(last, axis), last], last + 1), space)]
    if space.tuned and fused.folded and walks_rows_once(fused):
        work = product([*fused.kept, *fused.folded, _cost(fused.body)])
        threads, tasks = threads_for(work), product(fused.kept)
        if _goes_across(fused):
            tasks = product([*fused.kept[:-1], ceil_div(fused.kept[-1], _WIDEST_TOTALS)])
        for_threads = ((threads > 1) & (tasks < 2 * threads)) * smaller(
            threads * TASKS_PER_THREAD // 2, fused.folded[0] // 32
        )
        parts = larger(for_threads, smaller(work // tasks // LONGEST_TASK, fused.folded[0] // 2))
        if parts > 1:
            return [_job(part, space) for part in split_fold(fused, parts, space)]
    return [_job(fused, space)]


def chunked_job(fused: Fused[Number], chunks: Numbers, space: Workspace) -> Job:
    """Of an elementwise launch whose kept axes are cut into these chunks. Only the last three may be above 1."""
    job = _job(fused, space)
    return job._replace(chunks=(1, *chunks)[-min(len(job.grid), 3) :])


def job_in_lanes(fused: Fused[Number], chunk: int, space: Workspace) -> Job:
    """Of a launch that folds one axis, with a row in each lane of a vector. A task takes `chunk` rows.

    Its views have the folded axis before the last kept one. Along that they have no stride, or whole vectors.
    """
    body, operands, (length,) = _shareable(fused.body), _operands(fused, space), fused.folded
    walks = [Walk(plain(view.strides[-1], (1, 0)), bool(view.strides[-2])) for view in operands]
    source, scratch_rows = source_in_lanes(body, tuple(walks))
    grid = (*fused.kept[:-1], length, fused.kept[-1])
    scratch = scratch_rows * 2 * vector_bytes() * (length + 1)
    return Job(source, grid, (length, chunk), operands, (), product([*grid, _cost(body)]), scratch)


def _is_always_short(size: Number) -> bool:
    """Such an axis makes a poor inner loop, so it is walked outside the others."""
    return isinstance(size, int) and size <= _SHORT_AXIS


@lru_cache(maxsize=4096)
def _cost(body: Body) -> int:
    return 2 + sum(12 if node.function in COSTLY else 1 for node in body.nodes)


def _goes_across(fused: Fused[Number]) -> bool:
    """Whether the last kept axis makes a better inner loop than the last folded one."""
    # Rows need not have a reduction: they may only share a value that is computed once for each.
    reduces = any(node.kind == "reduce" for node in fused.body.nodes)
    if not (reduces and fused.kept and fused.folded and walks_rows_once(fused)):
        return False
    if fused.folded[-1] < _SHORT_ROW:
        return bool(fused.kept[-1] > fused.folded[-1])
    last_kept = len(fused.kept) - 1
    moving = [view.strides for view in fused.loads if view.strides[-1] and view.strides[last_kept]]
    return any(abs(strides[last_kept]) < abs(strides[-1]) for strides in moving) and bool(fused.kept[-1] >= 4)


@lru_cache(maxsize=4096)
def _shareable(body: Body) -> Body:
    """The body in the form that most launches have in common.

    Scalars are read from memory like any operand, so `x + 1` may share the kernel of `x + y`.
    """
    nodes = [
        Node("position" if node.kind == "position" else "load", "", node.dtype, ()) if node.is_read else node
        for node in for_any_dtype(body).nodes
    ]
    return Body(tuple(nodes), body.results)


def _operands(fused: Fused[Number], space: Workspace) -> list[View[Number]]:
    """A position counts as a byte, so that its address is its value."""
    rank = len(fused.kept + fused.folded)
    views = [
        scalar_view(fused.scalars[at[0]], rank, space) if kind == "scalar" else fused.loads[at[0]]
        for kind, _, _, at in filter(lambda node: node.is_read, fused.body.nodes)
    ]
    return [
        view._replace(dtype="uint8") if view.buffer == POSITIONS else view for view in (*views, *fused.stores)
    ]


def _job(fused: Fused[Number], space: Workspace) -> Job:
    body, kept, folded = _shareable(fused.body), fused.kept, fused.folded
    rank, views = len(kept), _operands(fused, space)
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
        # A stride that depends on the call is 2 only by chance.
        steps = [plain(stride, (1, 0) if isinstance(stride, Word) else (1, 0, 2)) for stride in columns]
        within = [any(view.strides[rank:]) for view in views] if folded else [step != 0 for step in steps]
        walks = tuple(map(Walk, steps, within))
    else:
        walks = (Walk(None, True),) * (len(views) - 1) + (Walk(None, not folded),)
    source, scratch_rows = fused_source(body, walks, len(loops), across, space.tuned)
    if space.tuned and not folded and len(body.nodes) == 1 and _are_crossed(*operands):
        source = entry_point(f"transposed_copy_{width_of(operands[0].dtype)}", KERNEL_PARAMETERS, tuned=True)
    parameters = [
        number for axis in loops for number in (folded[axis - rank], *[v.strides[axis] for v in views])
    ]
    chunks, work = cut(grid, product([_cost(body), *folded[: len(loops)]]), space, whole_rows=bool(folded))
    if across:
        chunks = (chunks[0], even_chunk(grid[-1], _WIDEST_TOTALS, 16))
    return Job(source, grid, chunks, operands, parameters, work, 8 * scratch_rows * chunks[1])


def _is_in_vectors(view: View[Number]) -> bool:
    """Whether it is memory that the kernel of transposed copies can move."""
    return view.buffer != POSITIONS and width_of(view.dtype) >= 4


def _are_crossed(source: View[Number], *targets: View[Number]) -> bool:
    """Whether one side of a copy is dense along the rows, and the other along the columns."""
    if len(targets) != 1 or not _is_in_vectors(source) or source.strides[-1] == targets[0].strides[-1]:
        return False
    return any(a.strides[-1] == 1 and b.strides[-2] == 1 for a, b in permutations((source, *targets)))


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
        if _is_in_vectors(view) and abs(view.strides[-1]) >= _LEAP and view.strides[-2] == 1:
            block = task.private(product(chunks), view.dtype)
            loads[at] = walked(block, *[0] * (len(fused.kept) - 2), chunks[1], 1)
            task.jobs.append(chunked_job(plain_copy(view, loads[at], fused.kept), chunks, space))
    task.jobs.append(chunked_job(fused._replace(loads=tuple(loads)), chunks, space))
    return task.job(sum(job.work for job in task.jobs))
