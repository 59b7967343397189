"""Matrix products: plain loops for small work and for 64-bit integers, and the blocked kernel of `tiles`."""

from functools import cache

from infermeta.planner.launches import MatMul
from infermeta.planner.layout import View
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, larger, product, where
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.copies import copy_jobs, dense_copy, in_wide_floats, offsets
from infermeta_numba.cpu.fused_source import total_dtype
from infermeta_numba.cpu.jobs import (
    TASKS_PER_THREAD,
    Job,
    at_least_two,
    cut,
    even_chunk,
    position,
    threads_for,
)
from infermeta_numba.cpu.packing import packed
from infermeta_numba.cpu.records import TILE_ROWS
from infermeta_numba.cpu.source import KERNEL_PARAMETERS, Source
from infermeta_numba.cpu.vector_products import vector_product_jobs
from infermeta_numba.shared.axes import batch_and_rows
from infermeta_numba.shared.formulas import computed_as, require_dtype, statements
from infermeta_numba.shared.native.loader import entry_point, vector_bytes
from infermeta_numba.shared.shaping import stored_sizes
from infermeta_numba.shared.workspace import Numbers, Workspace

# A panel stays in the first-level cache, and a task's rows of the left matrix in the second.
_PANEL_BYTES = 24 << 10
_MOST_ROWS = 132
_MOST_PACKING_ROWS = 528
_FEWEST_ROWS = 48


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


def matmul_jobs(launch: MatMul[Number], space: Workspace) -> list[Job]:
    out, x, y, pack = launch
    if pack != 1:
        jobs, words = _in_words(x, pack, space)
        return jobs + blocked_jobs(words, y, out, space, "pairs" if pack == 2 else "quads")
    if space.tuned and out.dtype in ("float32", "float64") and (jobs := vector_product_jobs(launch, space)):
        return jobs
    if space.tuned and out.dtype in (*FLOATS, "int32"):
        return in_wide_floats(out, space, lambda wide: blocked_jobs(x, y, wide, space))
    grid, operands = _over_result(x, y, out)
    chunks, work = cut(grid, 32 * x.shape[-1], space)
    parameters = (x.shape[-1], x.strides[-1], y.strides[-2])
    return [Job(_plain_source(out.dtype), grid, chunks, operands, parameters, work)]


def _in_words(x: View[Number], pack: int, space: Workspace) -> tuple[list[Job], View[Number]]:
    """A narrow matrix as int32s, each of which holds `pack` neighbours in a row."""
    jobs: list[Job] = []
    if x.strides[-1] != 1 or any(stride % pack for stride in x.strides[:-1]):
        dense = space.temporary((*stored_sizes(x)[:-1], x.shape[-1]), x.dtype)
        jobs, x = copy_jobs(x, dense, space), dense._replace(shape=x.shape)
    shape, strides = (*x.shape[:-1], x.shape[-1] // pack), (*[each // pack for each in x.strides[:-1]], 1)
    return jobs, View(space.buffer_at(space.address(x)), "int32", shape, strides, 0)


def _over_result(
    left: View[Number], right: View[Number], out: View[Number], merges: bool = True
) -> tuple[Numbers, list[View[Number]]]:
    outer, walks = batch_and_rows(left, right, out, merges)
    walks = [(*walk, last) for walk, last in zip(walks, (0, right.strides[-1], out.strides[-1]), strict=True)]
    return at_least_two((*outer, out.shape[-1]), (left, right, out), walks)


def blocked_jobs(
    x: View[Number], y: View[Number], out: View[Number], space: Workspace, terms: str = ""
) -> list[Job]:
    jobs: list[Job] = []
    if x.dtype != out.dtype or (abs(x.strides[-1]) > 1 and out.shape[-1] > _panel_width(out.dtype)):
        jobs, x = dense_copy(x, out.dtype, space)
    filling, depth_offsets = offsets(x.shape[-1:], x.strides[-1:], space)
    return jobs + filling + product_jobs(x, None, depth_offsets, y, out, space, terms)


def _panel_width(dtype: str) -> int:
    return 2 * vector_bytes() // width_of(dtype)


def product_jobs(
    left: View[Number],
    row_offsets: Number | None,
    depth_offsets: Number,
    right: View[Number],
    out: View[Number],
    space: Workspace,
    terms: str = "",
) -> list[Job]:
    """The offsets are the addresses of tables that place the left matrix. Its rows may go by a stride instead.

    `terms` names the kernel, where the dtype does not.
    """
    jobs: list[Job] = []
    depth, width = right.shape[-2], _panel_width(out.dtype)
    panels = packed(right, out.dtype, width, space)
    if panels is not None:
        right = panels
    elif right.dtype != out.dtype:
        jobs, right = dense_copy(right, out.dtype, space)
    grid, operands = _over_result(left, right, out, merges=row_offsets is None)
    work = product([*grid[:-2], grid[-2] + TILE_ROWS, grid[-1], depth]) // 2
    most_rows = _MOST_PACKING_ROWS if panels is None else _MOST_ROWS
    rows, columns = _chunks(grid, width, threads_for(work), most_rows)
    if row_offsets is None:
        stride = operands[0].strides[-2]
        filling, table = offsets((most_rows if isinstance(stride, int) else rows,), (stride,), space)
        jobs += filling
        operands.append(position((0,) * len(grid), table))
    else:
        operands.append(position((0,) * (len(grid) - 2) + (8, 0), row_offsets))
    block = even_chunk(depth, _PANEL_BYTES // (2 * vector_bytes()), 4)
    source = entry_point(f"product_{terms or out.dtype}", KERNEL_PARAMETERS, tuned=True)
    scratch = (block * width + rows * where(out.strides[-1] == 1, width, columns)) * width_of(out.dtype)
    parameters = (depth, block, depth_offsets, panels is not None, right.strides[-2])
    return [*jobs, Job(source, grid, (rows, columns), operands, parameters, work, scratch)]


def _chunks(grid: Numbers, width: int, threads: Number, most_rows: int) -> tuple[Number, Number]:
    """Every chunk of rows reads, and may have to pack, the right matrix again. So columns are cut first."""
    rows, columns = grid[-2:]
    wanted = where(threads > 1, ceil_div(threads * TASKS_PER_THREAD, product(grid[:-2])), 1)
    height = even_chunk(rows, most_rows, TILE_ROWS)
    across, panels = ceil_div(wanted, ceil_div(rows, height)), ceil_div(columns, width)
    lower = even_chunk(rows, larger(height * panels // across, _FEWEST_ROWS), TILE_ROWS)
    return where(panels < across, lower, height), width * even_chunk(panels, larger(panels // across, 1))
