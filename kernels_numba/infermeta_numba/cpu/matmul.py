"""Matrix products: plain loops for small work and for 64-bit integers, and the kernel of `blocked_product`."""

from functools import cache

from infermeta.ir.ops import BLOCK_HEADER
from infermeta.planner.launches import Fused, MatMul
from infermeta.planner.layout import View
from infermeta.planner.narrow_weights import SMALLEST_WEIGHT
from infermeta.planner.words import Number, ceil_div, is_exactly, product
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.copies import copy_jobs, dense_copy, offsets
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.fused_source import total_dtype
from infermeta_numba.cpu.jobs import Job, Task, cut, walked
from infermeta_numba.cpu.packing import is_constant, packed, panel_width, split_for
from infermeta_numba.cpu.products import (
    MOST_ROWS,
    Left,
    Right,
    chunk_of_columns,
    cuts,
    product_job,
    product_work,
    terms_of,
)
from infermeta_numba.cpu.records import TILE_ROWS
from infermeta_numba.cpu.source import Source
from infermeta_numba.cpu.vector_products import is_vector_product, vector_product_jobs
from infermeta_numba.shared.axes import batch_and_rows
from infermeta_numba.shared.bodies import merged, plain_copy
from infermeta_numba.shared.formulas import HALVES, computed_as, require_dtype, statements
from infermeta_numba.shared.native.loader import widens_float16
from infermeta_numba.shared.shaping import stored_sizes
from infermeta_numba.shared.workspace import Numbers, Workspace

# Where each task packs the right matrix for itself, or has few columns.
_MOST_ROWS_OF_TALL_TASKS = 4 * MOST_ROWS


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


def matmul_jobs(launch: MatMul[Number], space: Workspace, epilogue: Fused[Number] | None = None) -> list[Job]:
    if epilogue is not None and _is_plain_store(epilogue):
        return matmul_jobs(launch._replace(out=epilogue.stores[0]), space)
    out, x, y, pack = launch
    if pack != 1 and out.dtype == "int32":
        jobs, words = in_words(x, pack, space)
        return jobs + blocked_jobs(MatMul(out, words, y, pack), space, epilogue)
    if y.dtype != x.dtype:
        return blocked_jobs(launch, space, epilogue)
    is_blocked = space.tuned and out.dtype in (*FLOATS, "int32")
    if is_blocked and not is_vector_product(launch, space):
        return blocked_jobs(launch, space, epilogue)
    if epilogue is not None:
        space.place(out)
    after = [] if epilogue is None else fused_jobs(merged(epilogue), space)
    if is_blocked:
        return vector_product_jobs(launch, space) + after
    grid, operands = _over_result(x, y, out)
    chunks, work = cut(grid, 32 * x.shape[-1], space)
    parameters = (x.shape[-1], x.strides[-1], y.strides[-2])
    return [Job(_plain_source(out.dtype), grid, chunks, operands, parameters, work), *after]


def _is_plain_store(epilogue: Fused[Number]) -> bool:
    return len(epilogue.body.nodes) == len(epilogue.stores) == 1 and is_exactly(
        epilogue.stores[0].strides[-1], 1
    )


def in_words(x: View[Number], pack: int, space: Workspace) -> tuple[list[Job], View[Number]]:
    """A narrow matrix as int32s, each of which holds `pack` neighbours in a row."""
    jobs: list[Job] = []
    if x.strides[-1] != 1 or any(stride % pack for stride in x.strides[:-1]):
        dense = space.temporary((*stored_sizes(x)[:-1], x.shape[-1]), x.dtype)
        jobs, x = copy_jobs(x, dense, space), dense._replace(shape=x.shape)
    shape, strides = (*x.shape[:-1], x.shape[-1] // pack), (*[each // pack for each in x.strides[:-1]], 1)
    return jobs, View(space.buffer_at(space.address(x)), "int32", shape, strides, 0)


def _over_result(
    left: View[Number], right: View[Number], out: View[Number], *others: View[Number]
) -> tuple[Numbers, list[View[Number]]]:
    outer, walks = batch_and_rows(left, right, out, *others)
    grid, views = (*outer, out.shape[-1]), (walked(left, 0), right, out, *others)
    pairs = zip(views, walks, strict=True)
    return grid, [view._replace(shape=grid, strides=(*walk, view.strides[-1])) for view, walk in pairs]


def _is_widened(launch: MatMul[Number], space: Workspace) -> bool:
    """Whether its weight stays narrow in memory."""
    out, _, y, pack = launch
    if pack != 1 or y.dtype not in HALVES:
        return pack != 1 and out.dtype == "float32"
    is_large = is_constant(y, space) and y.shape[-2] * y.shape[-1] >= SMALLEST_WEIGHT
    return bool(is_large) and (y.dtype == "bfloat16" or widens_float16())


def _right(launch: MatMul[Number], dtype: str, space: Workspace) -> tuple[list[Job], Right]:
    _, x, y, pack = launch
    if _is_widened(launch, space):
        stored, depth = y.shape[-2], x.shape[-1]
        assert isinstance(stored, int) and isinstance(depth, int)
        length = 4 if pack == 1 else BLOCK_HEADER * depth // (stored - depth // pack)
        panels = packed(y, y.dtype, space, width=panel_width(dtype))
        return [], Right(panels, widening={8: "nibbles", 4: "bytes"}.get(pack, y.dtype), length=length)
    if is_constant(y, space):
        split = split_for(y.shape[-1], y.shape[-2], dtype) if is_exactly(x.strides[-1], 1) else 1
        return [], Right(packed(y, dtype, space, split=split), split=split)
    jobs, y = ([], y) if y.dtype == dtype else dense_copy(y, dtype, space)
    return jobs, Right(y, y.strides[-2])


def blocked_jobs(
    launch: MatMul[Number], space: Workspace, epilogue: Fused[Number] | None = None
) -> list[Job]:
    """A packed left matrix is in words."""
    out, x, y, pack = launch
    dtype, depth = computed_as(out.dtype), x.shape[-1]
    width = panel_width(dtype)
    if _is_widened(launch, space):
        is_copied = x.dtype != dtype or bool(x.strides[-1] != 1)
    else:
        is_copied = x.dtype != dtype or bool(abs(x.strides[-1]) > 1 and out.shape[-1] > width)
    for_left, x = dense_copy(x, dtype, space) if is_copied else ([], x)
    for_right, right = _right(launch._replace(x=x), dtype, space)
    if epilogue is None and (out.dtype != dtype or (out.strides[-1] != 1 and out.shape[-1] != 1)):
        epilogue = plain_copy(out, out, out.shape)
    others = () if epilogue is None else epilogue.loads + epilogue.stores
    grid, (left, y, result, *views) = _over_result(x, right.view, out, *others)
    *batch, rows, columns = grid
    work = product([*batch, product_work(rows, columns, depth, dtype)])
    is_packed, panels = right.down is None and not right.widening, ceil_div(columns, width)
    most_rows = (
        MOST_ROWS if is_packed and not (isinstance(panels, int) and panels <= 2) else _MOST_ROWS_OF_TALL_TASKS
    )
    down, across = cuts(product(batch), rows, panels, work, most_rows, is_packed and rows >= columns)
    chunks = ceil_div(rows, down * TILE_ROWS) * TILE_ROWS, chunk_of_columns(columns, width, across)
    stride = left.strides[-2]
    for_rows, row_offsets = offsets((most_rows if isinstance(stride, int) else chunks[0],), (stride,), space)
    for_depth, depth_offsets = offsets((depth // right.split,), (x.strides[-1] * right.split,), space)
    task = Task()
    if epilogue is not None:
        result = walked(task.private(product(chunks), dtype), *[0] * len(batch), chunks[1], 1)
    matrices = Left(left, row_offsets, depth_offsets, depth), right._replace(view=y), result
    task.jobs.append(product_job(terms_of(dtype, pack), grid, chunks, *matrices))
    if epilogue is not None:
        count = len(epilogue.loads)
        over_grid = epilogue._replace(kept=grid, loads=tuple(views[:count]), stores=tuple(views[count:]))
        work += add_epilogue(task, over_grid, out.buffer, result, chunks, space)
    return [*for_left, *for_right, *for_rows, *for_depth, task.job(work)]
