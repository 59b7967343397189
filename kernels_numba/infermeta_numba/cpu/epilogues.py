"""Finishes a product's sums while they are in cache: each task runs the epilogue on those that it has just made."""

from infermeta.planner.launches import Body, Fused, Node
from infermeta.planner.layout import View
from infermeta.planner.words import Number, is_exactly, product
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
    axes: list[tuple[Number, Number, Numbers]] = []
    for axis, (size, chunk) in enumerate(zip(epilogue.kept, chunks, strict=True)):
        walk = tuple([view.strides[axis] for view in views])
        # Whole rows that follow each other in every operand make one long row.
        is_inner = bool(axes) and not is_exactly(axes[-1][1], 1)
        if is_inner and axes[-1][2] == tuple([stride * size for stride in walk]) and chunk >= size:
            outer_size, outer_chunk, _ = axes.pop()
            size, chunk = outer_size * size, outer_chunk * size
        if not is_exactly(size, 1) or axis == len(chunks) - 1:
            axes.append((size, chunk, walk))
    grid, chunks, walks = zip(*axes, strict=True)
    views = [view._replace(strides=each) for view, each in zip(views, zip(*walks, strict=True), strict=True)]
    fused = Fused(body, grid, (), tuple(views[: len(loads)]), epilogue.scalars, tuple(views[len(loads) :]))
    task.jobs.append(chunked_job(fused, chunks, space))
    return work + task.jobs[-1].work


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
