"""Attention, a panel of queries at a time. Their scores stay in the thread's cache, and those of all are never stored.

Everything is transposed, so that a vector has one query in each lane. No sum then crosses the lanes, keys and values
are read where they lie, and the weights are already the packed panel that the second product needs.
"""

from infermeta.planner.launches import Chain, Fused, MatMul
from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.words import Number, product
from infermeta_numba.cpu.copies import offsets
from infermeta_numba.cpu.epilogues import epilogue_job
from infermeta_numba.cpu.fused import chunked_job, job_in_lanes
from infermeta_numba.cpu.jobs import Job, Task, walked
from infermeta_numba.cpu.packing import panel_width
from infermeta_numba.cpu.products import Left, Right, product_job, product_work
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.workspace import Workspace

# With fewer, most lanes would be empty, and the scores are few anyway.
_FEWEST_QUERIES = 8


def attention_jobs(chain: Chain[Number], space: Workspace) -> list[Job]:
    """There are none unless this way suits."""
    scoring, weighting, mixing, *rest = chain.parts
    assert isinstance(scoring, MatMul) and isinstance(weighting, Fused) and isinstance(mixing, MatMul)
    *batch, queries, keys = scoring.out.shape
    if {scoring.out.dtype, mixing.out.dtype} != {"float32"} or queries < _FEWEST_QUERIES:
        return []
    task, width, still = Task(), panel_width("float32"), (0,) * len(batch)
    jobs: list[Job] = []

    def panel(rows: Number, dtype: str = "float32") -> View[Number]:
        return walked(task.private(rows * width, dtype), *still, width, 1)

    def add_product(y: View[Number], right: Right) -> View[Number]:
        """Of y transposed, by a matrix with a column for each query."""
        depth, rows = y.shape[-2:]
        (for_rows, row_offsets), (for_depth, depths) = (
            offsets((y.shape[k],), (y.strides[k],), space) for k in (-1, -2)
        )
        jobs.extend(for_rows + for_depth)
        left, out = Left(walked(y, *y.strides[:-2], 0, 0), row_offsets, depths, depth), panel(rows)
        task.jobs.append(product_job("float32", (*batch, rows, queries), (rows, width), left, right, out))
        return out

    def by_query(view: View[Number]) -> View[Number]:
        return walked(view, *view.strides[:-2], view.strides[-1], view.strides[-2])

    def in_lanes(view: View[Number]) -> View[Number]:
        """The kernel reads whole vectors, so what differs from query to query is copied first."""
        if view.buffer == POSITIONS or not view.strides[-2]:
            return by_query(view)
        rows = keys if view.strides[-1] else 1
        copy = panel(rows, view.dtype)
        task.jobs.append(
            chunked_job(plain_copy(by_query(view), copy, (*batch, rows, queries)), (rows, width), space)
        )
        return copy if view.strides[-1] else walked(copy, *still, 0, 1)

    x = scoring.x
    scores = add_product(scoring.y, Right(walked(x, *x.strides[:-2], 0, x.strides[-2]), x.strides[-1]))
    loads = [scores if view.buffer == scoring.out.buffer else in_lanes(view) for view in weighting.loads]
    weights = panel(keys)
    task.jobs.append(job_in_lanes(weighting._replace(loads=tuple(loads), stores=(weights,)), width, space))
    work, mixed = task.jobs[-1].work, add_product(mixing.y, Right(weights))

    out, features = mixing.out, mixing.out.shape[-1]
    epilogue = rest[0] if rest else plain_copy(out, out, out.shape)
    assert isinstance(epilogue, Fused)
    sums = by_query(mixed)
    if len(epilogue.body.nodes) > 1:
        turned = walked(task.private(width * features, "float32"), *still, features, 1)
        task.jobs.append(chunked_job(plain_copy(sums, turned, out.shape), (width, features), space))
        sums = turned
    task.jobs.append(epilogue_job(epilogue, out.buffer, sums, (width, epilogue.kept[-1]), space))
    work = work + product([*batch, product_work(keys, queries, x.shape[-1] + features, "float32")])
    return [*jobs, task.job(work)]
