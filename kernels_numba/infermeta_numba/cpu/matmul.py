"""Matrix products: plain loops for small work and for integers, and the blocked kernel of `tiles`."""

from functools import cache
from math import prod

import numpy as np

from infermeta.runtime.planning.constants import recall, remember
from infermeta.runtime.planning.layout import Shape, View, merge_axes, row_major
from infermeta.runtime.planning.plan import Call
from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.cpu.copies import copy_jobs, dense_copy, in_wide_floats, stored_sizes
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
from infermeta_numba.cpu.native import vector_bytes
from infermeta_numba.cpu.records import TILE_ROWS
from infermeta_numba.cpu.source import KERNEL_PARAMETERS, Source, entry_point
from infermeta_numba.cpu.tape import run_once
from infermeta_numba.cpu.workspace import Workspace, aligned_bytes
from infermeta_numba.shared.formulas import computed_as, require_dtype, statements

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


def matmul_jobs(call: Call, space: Workspace) -> list[Job]:
    (x, y), out = call.inputs, call.output
    if space.tuned and out.dtype in FLOATS:
        return in_wide_floats(out, space, lambda wide: _blocked_jobs(x, y, wide, space))
    grid, operands = _over_result(x, y, out)
    chunks, threads = cut(grid, 8 * x.shape[-1])
    parameters = (x.shape[-1], x.strides[-1], y.strides[-2])
    return [Job(_plain_source(out.dtype), grid, chunks, operands, parameters, threads)]


def _over_result(left: View, right: View, out: View, merges: bool = True) -> tuple[Shape, list[View]]:
    """A batch of left matrices that share a right one becomes one tall matrix, where strides allow."""
    views = (left, right._replace(strides=(*right.strides[:-2], 0, right.strides[-1])), out)
    outer, walks = merge_axes(out.shape[:-1], [view.strides[:-1] for view in views])
    if not (merges and outer) or walks[1][-1]:
        outer, walks = merge_axes(out.shape[:-2], [view.strides[:-2] for view in views])
        outer, walks = (
            (*outer, out.shape[-2]),
            [(*w, v.strides[-2]) for w, v in zip(walks, views, strict=True)],
        )
    walks = [(*walk, last) for walk, last in zip(walks, (0, right.strides[-1], out.strides[-1]), strict=True)]
    return at_least_two((*outer, out.shape[-1]), views, walks)


def _blocked_jobs(x: View, y: View, out: View, space: Workspace) -> list[Job]:
    jobs: list[Job] = []
    if x.dtype != out.dtype or (abs(x.strides[-1]) > 1 and out.shape[-1] > _panel_width(out.dtype)):
        jobs, x = dense_copy(x, out.dtype, space)
    depth_offsets = space.offsets(x.shape[-1:], x.strides[-1:])
    return jobs + product_jobs(x, None, depth_offsets, y, out, space)


def _panel_width(dtype: str) -> int:
    return 2 * vector_bytes() * 8 // BITS[dtype]


def product_jobs(
    left: View, row_offsets: int | None, depth_offsets: int, right: View, out: View, space: Workspace
) -> list[Job]:
    """The offsets are the addresses of tables that place the left matrix. Its rows may go by a stride instead."""
    jobs: list[Job] = []
    depth, width, packed = right.shape[-2], _panel_width(out.dtype), right.buffer in space.constants
    if packed:
        right = _packed(right, out.dtype, space)
    elif right.dtype != out.dtype:
        jobs, right = dense_copy(right, out.dtype, space)
    grid, operands = _over_result(left, right, out, merges=not row_offsets)
    threads = threads_for(prod(grid[:-2]) * (grid[-2] + TILE_ROWS) * grid[-1] * depth / 8)
    rows, columns = _chunks(grid, width, threads, packed)
    table = position((0,) * (len(grid) - 2) + (8 * bool(row_offsets), 0))
    operands.append(table._replace(offset=row_offsets or space.offsets((rows,), operands[0].strides[-2:-1])))
    block = even_chunk(depth, _PANEL_BYTES // (2 * vector_bytes()), 4)
    source = entry_point(f"product_{out.dtype}", KERNEL_PARAMETERS, tuned=True)
    scratch = (block * width + rows * (width if out.strides[-1] == 1 else columns)) * BITS[out.dtype] // 8
    parameters = (depth, block, depth_offsets, packed, right.strides[-2])
    return [*jobs, Job(source, grid, (rows, columns), operands, parameters, threads, scratch)]


def _chunks(grid: Shape, width: int, threads: int, packed: bool) -> tuple[int, int]:
    """Every chunk of rows reads, and may have to pack, the right matrix again. So columns are cut first."""
    rows, columns = grid[-2:]
    wanted = -(-threads * TASKS_PER_THREAD // prod(grid[:-2])) if threads > 1 else 1
    height = even_chunk(rows, _MOST_ROWS if packed else _MOST_PACKING_ROWS, TILE_ROWS)
    across = -(-wanted // -(-rows // height))
    panels = -(-columns // width)
    if panels < across:
        height = even_chunk(rows, max(height * panels // across, _FEWEST_ROWS), TILE_ROWS)
    return height, width * even_chunk(panels, max(panels // across, 1))


def _packed(weight: View, dtype: str, space: Workspace) -> View:
    """Constant matrices as [*batch, panels, depth, width]. Programs share them."""
    constant, (depth, columns), width = space.constants[weight.buffer], weight.shape[-2:], _panel_width(dtype)
    batch = stored_sizes(weight)[:-2]
    whole, rest = divmod(columns, width)
    shape = (*batch, whole + bool(rest), depth, width)
    recipe = ("packed", id(constant), shape, columns, weight.strides, weight.offset)
    packed = recall(recipe)
    if packed is None:
        packed = aligned_bytes(prod(shape) * BITS[dtype] // 8, np.zeros)
        once = Workspace()
        source, target = once.hold(constant, constant.ctypes.data), once.hold(packed, packed.ctypes.data)
        *outer, down, along = weight.strides
        jobs = []
        for first, panels, lanes in ((0, whole, width), (whole * width, 1, rest)):
            part, reads = (*batch, panels, depth, lanes), (*outer, width * along, down, along)
            matrix = View(source, weight.dtype, part, reads, weight.offset + first * along)
            jobs += copy_jobs(matrix, View(target, dtype, part, row_major(shape), first * depth), once)
        run_once(jobs, once)
        remember(recipe, packed, [constant])
    return View(
        space.hold(packed, packed.ctypes.data), dtype, weight.shape, (*row_major(shape)[:-3], 0, depth)
    )
