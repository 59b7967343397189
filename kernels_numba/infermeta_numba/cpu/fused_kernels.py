"""Chooses the loops of a fused launch's kernel, and makes its job."""

from functools import lru_cache
from itertools import permutations

from infermeta.planner.launches import Body, Fused, Node
from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, Word, plain, product
from infermeta_numba.cpu.fused_source import COSTLY, Walk, fused_source
from infermeta_numba.cpu.jobs import (
    Job,
    at_least_two,
    cut,
    even_chunk,
)
from infermeta_numba.cpu.memory import scalar_view
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.analysis import for_any_dtype
from infermeta_numba.shared.native.loader import entry_point
from infermeta_numba.shared.splitting import walks_rows_once
from infermeta_numba.shared.workspace import Numbers, Workspace

# Totals across rows are kept for this many columns at a time, which fit the first-level cache.
WIDEST_TOTALS = 1024
_SHORT_ROW = 16


@lru_cache(maxsize=4096)
def cost_of(body: Body) -> int:
    return 2 + sum(12 if node.function in COSTLY else 1 for node in body.nodes)


def goes_across(fused: Fused[Number]) -> bool:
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
def shareable(body: Body) -> Body:
    """The body in the form that most launches have in common.

    Scalars are read from memory like any operand, so `x + 1` may share the kernel of `x + y`.
    """
    nodes = [
        Node("position" if node.kind == "position" else "load", "", node.dtype, ()) if node.is_read else node
        for node in for_any_dtype(body).nodes
    ]
    return Body(tuple(nodes), body.results)


def operands_of(fused: Fused[Number], space: Workspace) -> list[View[Number]]:
    """A position counts as a byte, so that its address is its value."""
    rank = len(fused.kept + fused.folded)
    views = [
        scalar_view(fused.scalars[at[0]], rank, space) if kind == "scalar" else fused.loads[at[0]]
        for kind, _, _, at in filter(lambda node: node.is_read, fused.body.nodes)
    ]
    return [
        view._replace(dtype="uint8") if view.buffer == POSITIONS else view for view in (*views, *fused.stores)
    ]


def fused_job(fused: Fused[Number], space: Workspace) -> Job:
    body, kept, folded = shareable(fused.body), fused.kept, fused.folded
    rank, views = len(kept), operands_of(fused, space)
    across = space.tuned and goes_across(fused)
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
        if not folded and 0 in steps[-len(fused.stores) :]:
            steps = [0] * len(steps)  # There is one column.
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
    chunks, work = cut(grid, product([cost_of(body), *folded[: len(loops)]]), space, whole_rows=bool(folded))
    if across:
        chunks = (*chunks[:-1], even_chunk(grid[-1], WIDEST_TOTALS, 16))
    return Job(source, grid, chunks, operands, parameters, work, 8 * scratch_rows * chunks[-1])


def chunked_job(fused: Fused[Number], chunks: Numbers, space: Workspace) -> Job:
    """Of an elementwise launch whose kept axes are cut into these chunks. Only the last three may be above 1."""
    job = fused_job(fused, space)
    return job._replace(chunks=(1, *chunks)[-min(len(job.grid), 3) :])


def is_in_vectors(view: View[Number]) -> bool:
    """Whether it is memory that the kernel of transposed copies can move."""
    return view.buffer != POSITIONS and width_of(view.dtype) >= 4


def _are_crossed(source: View[Number], *targets: View[Number]) -> bool:
    """Whether one side of a copy is dense along the rows, and the other along the columns."""
    if len(targets) != 1 or not is_in_vectors(source) or source.strides[-1] == targets[0].strides[-1]:
        return False
    return any(a.strides[-1] == 1 and b.strides[-2] == 1 for a, b in permutations((source, *targets)))
