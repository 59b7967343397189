"""Attention, a panel of queries at a time. Their scores stay in the thread's cache, and those of all are never stored.

Everything is transposed, so that a vector has one query in each lane. No sum then crosses the lanes, keys and values
are read where they lie, and the weights are already the packed panel that the second product needs.
"""

from infermeta.planner.launches import Chain, Fused, MatMul
from infermeta.planner.layout import View
from infermeta.planner.words import Number, product
from infermeta_numba.cpu.copies import offsets
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.jobs import Job, Task, walked
from infermeta_numba.cpu.lanes import add_in_lanes, transposed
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
    if {scoring.y.dtype, mixing.y.dtype} != {"float32"} or queries < _FEWEST_QUERIES:
        return []
    task, width, still = Task(), panel_width("float32"), (0,) * len(batch)
    jobs: list[Job] = []

    def panel(rows: Number) -> View[Number]:
        return walked(task.private(rows * width, "float32"), *still, width, 1)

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

    x = scoring.x
    scores = add_product(scoring.y, Right(walked(x, *x.strides[:-2], 0, x.strides[-2]), x.strides[-1]))
    loads = tuple(
        [transposed(scores) if view.buffer == scoring.out.buffer else view for view in weighting.loads]
    )
    weights = panel(keys)
    work = add_in_lanes(task, weighting._replace(loads=loads, stores=(transposed(weights),)), width, space)
    mixed = add_product(mixing.y, Right(weights))

    out, features = mixing.out, mixing.out.shape[-1]
    epilogue = rest[0] if rest else plain_copy(out, out, out.shape)
    assert isinstance(epilogue, Fused)
    work += add_epilogue(task, epilogue, out.buffer, transposed(mixed), (width, epilogue.kept[-1]), space)
    work += product([*batch, product_work(keys, queries, x.shape[-1] + features, "float32")])
    return [*jobs, task.job(work)]
