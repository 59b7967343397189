"""Matrix products."""

from functools import cache

from infermeta.runtime.planning.layout import merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta_numba.cpu.fused_source import total_dtype
from infermeta_numba.cpu.jobs import Job, at_least_two, cut
from infermeta_numba.cpu.source import Source
from infermeta_numba.cpu.workspace import Workspace
from infermeta_numba.formulas import computed_as, require_dtype, statements


@cache
def _plain_source(dtype: str) -> str:
    require_dtype(dtype)
    code = Source({"x": dtype, "y": dtype, "out": dtype}, ("depth", "x_inner", "y_inner"))
    total = total_dtype("sum", dtype)
    with code.rows(), code.block("for column in range(columns)"):
        code.add(f"total = {computed_as(total)}(0)")
        with code.block("for inner in range(depth)"):
            code.add(f"left = {computed_as(total)}({code.load('x', 'inner * x_inner')})")
            code.add(f"right = {computed_as(total)}({code.load('y', 'inner * y_inner + column * y_column')})")
            code.add(*statements("term", "multiply", ("left", "right"), total, total))
            code.add(*statements("total", "add", ("total", "term"), total, total))
        code.store("out", "column * out_column", f"{computed_as(dtype)}(total)")
    return code.text()


def matmul_jobs(call: Call, space: Workspace) -> list[Job]:
    (x, y), out = call.inputs, call.output
    batch, (x_batch, y_batch, out_batch) = merge_axes(
        out.shape[:-2], [view.strides[:-2] for view in (x, y, out)]
    )
    walks = [(*x_batch, x.strides[-2], 0), (*y_batch, 0, y.strides[-1]), out_batch + out.strides[-2:]]
    grid, operands = at_least_two(batch + out.shape[-2:], (x, y, out), walks)
    chunks, threads = cut(grid, 8 * x.shape[-1])
    parameters = (x.shape[-1], x.strides[-1], y.strides[-2])
    return [Job(_plain_source(out.dtype), grid, chunks, operands, parameters, threads)]
