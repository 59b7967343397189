"""Finishes a product's sums while they are in cache: each task runs the epilogue on those that it has just made."""

from infermeta.planner.launches import Body, Fused, Node
from infermeta.planner.layout import View
from infermeta.planner.words import Number, is_exactly
from infermeta_numba.cpu.fused import chunked_job
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.shared.workspace import Numbers, Workspace


def epilogue_job(
    epilogue: Fused[Number], link: int, sums: View[Number], chunks: Numbers, space: Workspace
) -> Job:
    """It reads the private `sums` in place of the buffer `link`. `chunks` is of its last three axes at most."""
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
        is_whole = chunk is size and bool(axes) and not is_exactly(axes[-1][1], 1)
        # Whole rows that follow each other in every operand make one long row.
        if is_whole and axes[-1][2] == tuple([stride * size for stride in walk]):
            outer_size, outer_chunk, _ = axes.pop()
            size, chunk = outer_size * size, outer_chunk * size
        if not is_exactly(size, 1) or axis == len(chunks) - 1:
            axes.append((size, chunk, walk))
    grid, chunks, walks = zip(*axes, strict=True)
    views = [view._replace(strides=each) for view, each in zip(views, zip(*walks, strict=True), strict=True)]
    fused = Fused(body, grid, (), tuple(views[: len(loads)]), epilogue.scalars, tuple(views[len(loads) :]))
    return chunked_job(fused, chunks, space)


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
