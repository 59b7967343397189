"""Products with a vector. Each element of the matrix is used once, so packing it would cost more than the product."""

from functools import cache

from infermeta.planner.launches import Body, Fused, MatMul, Node
from infermeta.planner.layout import View
from infermeta.planner.words import Number, ceil_div, product, smaller
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.jobs import Job, even_chunk, over_grid, threads_for
from infermeta_numba.cpu.source import Source
from infermeta_numba.shared.bodies import merged
from infermeta_numba.shared.workspace import Workspace

# So many rows of the matrix are added at a time, into sums that stay in the first-level cache.
_TOGETHER, _MOST_COLUMNS = 8, 4096


def is_vector_product(launch: MatMul[Number], space: Workspace) -> bool:
    """Whether it is a product with a vector, whose matrix was not packed ahead of time."""
    out, _, y, _ = launch
    *batch, rows, columns = out.shape
    if out.dtype not in ("float32", "float64"):
        return False
    if columns == 1:
        return True
    # The vectors that share a matrix make one themselves.
    walks = zip(batch, y.strides, strict=False)
    return bool(
        y.buffer not in space.constants and rows == 1 and all(stride or size == 1 for size, stride in walks)
    )


def vector_product_jobs(launch: MatMul[Number], space: Workspace) -> list[Job]:
    out, x, y, _ = launch
    columns = out.shape[-1]
    if columns == 1 or y.strides[-1] != 1:
        return fused_jobs(_as_dot_products(out, x, y), space)
    views = x._replace(strides=(*x.strides[:-1], 0)), y._replace(strides=(*y.strides[:-2], 0, 1)), out
    grid, operands = over_grid(out.shape, views)
    work = product([*grid, x.shape[-1], 2])
    parts = ceil_div(threads_for(work), product(grid[:-1]))
    chunks = 1, even_chunk(columns, smaller(ceil_div(columns, parts), _MOST_COLUMNS), 16)
    return [
        Job(
            _rows_source(out.dtype), grid, chunks, operands, (x.shape[-1], x.strides[-1], y.strides[-2]), work
        )
    ]


def _as_dot_products(out: View[Number], x: View[Number], y: View[Number]) -> Fused[Number]:
    shape, dtype = (*out.shape, x.shape[-1]), out.dtype
    left = x._replace(shape=shape, strides=(*x.strides[:-1], 0, x.strides[-1]))
    right = y._replace(shape=shape, strides=(*y.strides[:-2], 0, y.strides[-1], y.strides[-2]))
    loads = Node("load", "", dtype, (0,)), Node("load", "", dtype, (1,))
    body = Body((*loads, Node("map", "multiply", dtype, (0, 1)), Node("reduce", "sum", dtype, (2,))), (3,))
    store = out._replace(shape=shape, strides=(*out.strides, 0))
    return merged(Fused(body, out.shape, shape[-1:], (left, right), (), (store,)))


@cache
def _rows_source(dtype: str) -> str:
    """Adds up the rows of a matrix, each times an element of the vector."""
    code = Source({"x": dtype, "y": dtype, "out": dtype}, ("depth", "x_inner", "y_inner"), tuned=True)
    code.add("x, y, out = x_start, y_start, out_start", f"whole = depth & {-_TOGETHER}")
    with code.block("for column in range(columns)"):
        code.store("out", "column", f"{dtype}(0)")
    for span, count in ((f"0, whole, {_TOGETHER}", _TOGETHER), ("whole, depth", 1)):
        with code.block(f"for inner in range({span})"):
            code.add(*(f"x{k} = {code.load('x', f'(inner + {k}) * x_inner')}" for k in range(count)))
            with code.block("for column in range(columns)"):
                code.add(f"total = {code.load('out', 'column')}")
                for k in range(count):
                    term = code.load("y", f"(inner + {k}) * y_inner + column")
                    code.add(f"total = multiply_add(x{k}, {term}, total)")
                code.store("out", "column", "total")
    return code.text()
