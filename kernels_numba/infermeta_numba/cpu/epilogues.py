"""Finishes a product's sums while they are in cache: each task runs the epilogue on those that it has just made."""

from infermeta.planner.launches import Body, Fused, Node
from infermeta.planner.layout import View
from infermeta.planner.words import Number, is_exactly, product, where
from infermeta_numba.cpu.fused_kernels import chunked_job
from infermeta_numba.cpu.jobs import PRIVATE, Task, walked
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.workspace import Numbers, Workspace


def add_epilogue(
    task: Task, epilogue: Fused[Number], link: int, sums: View[Number], chunks: Numbers, space: Workspace
) -> Number:
    """It reads the private `sums` in place of the buffer `link`. `chunks` is of its last three axes at most.

    Gives the work.
    """
    work: Number = 0
    if not is_exactly(sums.strides[-1], 1) and len(epilogue.body.nodes) > 1:
        strides = [product(chunks[axis + 1 :]) for axis in range(len(chunks))]
        dense = walked(
            task.private(product(chunks), sums.dtype), *[0] * (len(epilogue.kept) - len(chunks)), *strides
        )
        work, sums = (
            add_epilogue(task, plain_copy(sums, dense, epilogue.kept), PRIVATE, sums, chunks, space),
            dense,
        )
    at = [view.buffer for view in epilogue.loads].index(link)
    body, loads = epilogue.body, list(epilogue.loads)
    if loads[at].dtype != sums.dtype:
        body = _cast_from(body, at, sums.dtype)
    loads[at] = sums
    chunks = (1,) * (len(epilogue.kept) - len(chunks)) + chunks
    views = [*loads, *epilogue.stores]
    grid, chunks, walks = _with_long_rows(epilogue.kept, chunks, [view.strides for view in views])
    views = [view._replace(strides=each) for view, each in zip(views, walks, strict=True)]
    fused = Fused(body, grid, (), tuple(views[: len(loads)]), epilogue.scalars, tuple(views[len(loads) :]))
    task.jobs.append(chunked_job(fused, chunks, space))
    return work + task.jobs[-1].work


def _with_long_rows(
    grid: Numbers, chunks: Numbers, strides: list[Numbers]
) -> tuple[Numbers, Numbers, list[Numbers]]:
    """The same tasks, in which whole rows that follow each other in every operand make one. It writes no guard."""
    axes: list[tuple[Number, Number, Numbers]] = []
    for at, (size, chunk, walk) in enumerate(zip(grid, chunks, zip(*strides, strict=True), strict=True)):
        if is_exactly(size, 1) and at < len(grid) - 1:
            continue
        if axes and not is_exactly(axes[-1][1], 1):
            outer_size, outer_chunk, outer_walk = axes.pop()
            follows = [outer == inner * size for outer, inner in zip(outer_walk, walk, strict=True)]
            joins = product([chunk == size, *follows])
            if not is_exactly(joins, 1):
                axes.append((where(joins, 1, outer_size), where(joins, 1, outer_chunk), outer_walk))
            size, chunk = size * where(joins, outer_size, 1), chunk * where(joins, outer_chunk, 1)
        axes.append((size, chunk, walk))
    grid, chunks, walks = zip(*axes, strict=True)
    return grid, chunks, list(zip(*walks, strict=True))


def _cast_from(body: Body, load: int, dtype: str) -> Body:
    """The body with that operand in another dtype, from which it is cast."""
    nodes = [Node("load", "", dtype, (load,))]
    for node in body.nodes:
        if node.kind == "load" and node.arguments == (load,):
            node = Node("map", "cast", node.dtype, (0,))
        elif not node.is_read:
            node = node._replace(arguments=tuple([k + 1 for k in node.arguments]))
        nodes.append(node)
    return Body(tuple(nodes), tuple([k + 1 for k in body.results]))
