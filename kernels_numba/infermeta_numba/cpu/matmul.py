"""Matrix products: plain loops for small work and for integers, and the blocked kernel of `tiles`."""

from functools import cache
from math import prod

from infermeta.dtypes import BITS, FLOATS
from infermeta.runtime.planning.constants import recall, remember
from infermeta.runtime.planning.layout import Shape, View, merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta_numba.cpu.copies import copy_jobs, dense_copy, in_wide_floats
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
from infermeta_numba.formulas import computed_as, require_dtype, statements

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
    grid, operands = _over_result(x, y._replace(strides=(*y.strides[:-2], 0, y.strides[-1])), out)
    chunks, threads = cut(grid, 8 * x.shape[-1])
    parameters = (x.shape[-1], x.strides[-1], y.strides[-2])
    return [Job(_plain_source(out.dtype), grid, chunks, operands, parameters, threads)]


def _over_result(left: View, right: View, out: View) -> tuple[Shape, list[View]]:
    """A batch of left matrices that share a right one becomes one tall matrix, where strides allow."""
    views = (left, right, out)
    outer, (lefts, rights, outs) = merge_axes(out.shape[:-1], [view.strides[:-1] for view in views])
    if not outer or rights[-1]:
        outer, lefts, rights, outs = (*outer, 1), (*lefts, 0), (*rights, 0), (*outs, 0)
    walks = [(*lefts, 0), (*rights, right.strides[-1]), (*outs, out.strides[-1])]
    return at_least_two((*outer, out.shape[-1]), views, walks)


def _blocked_jobs(x: View, y: View, out: View, space: Workspace) -> list[Job]:
    if y.buffer in space.constants and not any(y.strides[:-2]):
        packed = _packed(y, out.dtype, space)
        right = View(packed, out.dtype, y.shape, (0,) * (len(y.shape) - 1) + (y.shape[-2],))
        return product_jobs(x, right, out, None, space)
    jobs: list[Job] = []
    if y.dtype != out.dtype:
        jobs, y = dense_copy(y, out.dtype, space)
    depth_offsets = space.offsets(y.shape[-2:-1], y.strides[-2:-1])
    column_offsets = space.offsets(y.shape[-1:], y.strides[-1:], panel_width(out.dtype))
    right = y._replace(strides=(*y.strides[:-2], 0, 0))
    return jobs + product_jobs(x, right, out, (depth_offsets, column_offsets), space)


def panel_width(dtype: str) -> int:
    return 2 * vector_bytes() * 8 // BITS[dtype]


def product_jobs(
    left: View, right: View, out: View, offsets: tuple[int, int] | None, space: Workspace
) -> list[Job]:
    """`offsets` are the addresses of the tables that place the right matrix, or None if it is packed."""
    jobs: list[Job] = []
    depth, width = left.shape[-1], panel_width(out.dtype)
    if left.dtype != out.dtype or (depth > 1 and left.strides[-1] != 1):
        jobs, left = dense_copy(left, out.dtype, space)
    grid, operands = _over_result(left, right, out)
    operands.append(position((0,) * (len(grid) - 1) + (1,)))
    threads = threads_for(prod(grid[:-2]) * (grid[-2] + TILE_ROWS) * grid[-1] * depth / 8)
    chunks = _chunks(grid, width, threads, packs=offsets is not None)
    block = even_chunk(depth, _PANEL_BYTES // (2 * vector_bytes()), 4)
    source = entry_point(f"product_{out.dtype}", KERNEL_PARAMETERS, tuned=True)
    scratch = (block + TILE_ROWS) * 2 * vector_bytes()
    return [
        *jobs,
        Job(source, grid, chunks, operands, (depth, block, *(offsets or (0, 0))), threads, scratch),
    ]


def _chunks(grid: Shape, width: int, threads: int, packs: bool) -> tuple[int, int]:
    """Every chunk of rows reads, and may have to pack, the right matrix again. So columns are cut first."""
    rows, columns = grid[-2:]
    wanted = -(-threads * TASKS_PER_THREAD // prod(grid[:-2])) if threads > 1 else 1
    height = even_chunk(rows, _MOST_PACKING_ROWS if packs else _MOST_ROWS, TILE_ROWS)
    across = -(-wanted // -(-rows // height))
    panels = -(-columns // width)
    if panels < across:
        height = even_chunk(rows, max(height * panels // across, _FEWEST_ROWS), TILE_ROWS)
    return height, width * even_chunk(panels, max(panels // across, 1))


def _packed(weight: View, dtype: str, space: Workspace) -> int:
    """The buffer that holds a constant matrix as [panels, depth, width]. Programs share it."""
    constant, (depth, columns), width = space.constants[weight.buffer], weight.shape[-2:], panel_width(dtype)
    recipe = ("packed", id(constant), weight.shape[-2:], weight.strides[-2:], weight.offset)
    packed = recall(recipe)
    if packed is None:
        whole, rest = divmod(columns, width)
        packed = aligned_bytes((whole + bool(rest)) * depth * width * BITS[dtype] // 8)
        packed[whole * depth * width * BITS[dtype] // 8 :] = 0
        once = Workspace()
        source, target = once.hold(constant, constant.ctypes.data), once.hold(packed, packed.ctypes.data)
        down, along = weight.strides[-2:]
        jobs = []
        for first, shape in ((0, (whole, depth, width)), (whole, (1, depth, rest))):
            part = View(
                source,
                weight.dtype,
                shape,
                (width * along, down, along),
                weight.offset + first * width * along,
            )
            jobs += copy_jobs(
                part, View(target, dtype, shape, (depth * width, width, 1), first * depth * width), once
            )
        run_once(jobs, once)
        remember(recipe, packed, [constant])
    return space.hold(packed, packed.ctypes.data)
