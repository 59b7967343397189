"""Matrix products: by cuBLAS where it can be had, and by a tiled kernel for integers, small work and all else."""

import itertools
from functools import reduce
from math import isqrt

from infermeta.planner.launches import MatMul
from infermeta.planner.layout import View, merge_axes
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, larger, product, where
from infermeta.support.dtypes import FLOATS
from infermeta_numba.gpu.commands import Command, Kernel, Matrices, Product
from infermeta_numba.gpu.fused import fused_commands
from infermeta_numba.gpu.fused_source import carrier_of, combine, start_total
from infermeta_numba.gpu.source import Source
from infermeta_numba.gpu.variant import LaunchVariant
from infermeta_numba.shared.axes import batch_and_rows
from infermeta_numba.shared.bodies import copy
from infermeta_numba.shared.formulas import computed_as, statements

# cuBLAS takes sizes as C ints.
_BLAS_BELOW = 1 << 31


def matmul_commands(launch: MatMul[Number], variant: LaunchVariant) -> list[Command]:
    x, y, out = _in_fewest_axes(launch)
    sizes = (product(out.shape[:-2]), x.shape[-2], x.shape[-1], y.shape[-1])
    suits_blas = variant.tuned and out.dtype in FLOATS and reduce(larger, sizes) < _BLAS_BELOW
    if not (suits_blas and variant.machine.has_blas()):
        return [_tiled(x, y, out, variant)]
    commands: list[Command] = []

    def for_blas(view: View[Number]) -> Matrices:
        if (matrices := _as_matrices(view, variant)) is not None:
            return matrices
        dense = variant.space.temporary(view.shape, view.dtype)
        commands.extend(fused_commands(copy(view, dense), variant))
        return Matrices(variant.space.address(dense), False, view.shape[-1], product(view.shape[-2:]))

    multiplying = Product(FLOATS.index(out.dtype), *sizes, for_blas(x), for_blas(y), for_blas(out))
    return [*commands, multiplying]


def _in_fewest_axes(launch: MatMul[Number]) -> tuple[View[Number], View[Number], View[Number]]:
    out, x, y, _ = launch
    sizes, (left, right, result) = batch_and_rows(x, y, out)
    return (
        x._replace(shape=sizes + x.shape[-1:], strides=left + x.strides[-1:]),
        y._replace(shape=sizes[:-1] + y.shape[-2:], strides=right[:-1] + y.strides[-2:]),
        out._replace(shape=sizes + out.shape[-1:], strides=result + out.strides[-1:]),
    )


def _as_matrices(view: View[Number], variant: LaunchVariant) -> Matrices | None:
    """None unless the batch has one stride, and the rows or the columns are dense and do not overlap."""
    _, (batch,) = merge_axes(view.shape[:-2], [view.strides[:-2]])
    if len(batch) > 1 or sum(batch) < 0:
        return None
    for outer, inner in ((-2, -1), (-1, -2)):
        length = view.shape[inner]
        stride = where(view.shape[outer] > 1, view.strides[outer], length)
        if ((length == 1) | (view.strides[inner] == 1)) & (length <= stride) & (stride < _BLAS_BELOW):
            return Matrices(variant.space.address(view), outer == -1, stride, sum(batch))
    return None


def _tiled(x: View[Number], y: View[Number], out: View[Number], variant: LaunchVariant) -> Kernel:
    """A square block of threads makes a tile of the result, from strips of x and y that it holds in shared memory."""
    code, dtype, side = Source(variant), out.dtype, isqrt(variant.geometry.block)
    # A thread makes this many rows and columns, which are `side` apart.
    each = range(4 if variant.tuned else 1)
    tile, carrier = side * len(each), carrier_of(dtype)
    code.shared_bytes = 2 * tile * side * width_of(carrier)
    views = {"x": x, "y": y, "out": out}
    operands = {name: code.operand(name, view) for name, view in views.items()}
    for name, view in views.items():
        code.number(f"{name}_down", view.strides[-2])
        code.number(f"{name}_along", view.strides[-1])
    for name, size in zip(("rows", "depth", "columns"), (*x.shape[-2:], y.shape[-1]), strict=True):
        code.count(name, size)
    batch = out.shape[:-2]
    tiles = (*batch, *(ceil_div(size, tile) for size in out.shape[-2:]))
    walks = {name: (*view.strides[:-2], 0, 0) for name, view in views.items()}
    walks |= {"row": (0,) * len(batch) + (tile, 0), "column": (0,) * len(batch) + (0, tile)}

    def offset(name: str, row: str, column: str) -> str:
        return f"mad_INDEX({column}, {name}_along, mad_INDEX({row}, {name}_down, {name}_tile))"

    def stage(name: str, row: str, column: str, ends: tuple[str, str], slot: int) -> None:
        """What lies past the edge of a matrix is staged as 0."""
        start_total(code, "staged", "sum", dtype)
        with code.block(f"if ({row} < {ends[0]}) & ({column} < {ends[1]})"):
            code.load(["staged"], operands[name], offset(name, row, column))
        code.add(f"store_shared_{carrier}(INDEX({slot * side * side} + thread), {carrier}(staged))")

    def staged(slot: int, position: str) -> str:
        return f"{computed_as(dtype)}(load_shared_{carrier}(INDEX({slot * side * side} + {position})))"

    code.add("thread = INDEX(cuda.threadIdx.x)")
    code.add(f"down, along = INDEX(thread >> {side.bit_length() - 1}), INDEX(thread & {side - 1})")
    with code.counting("tile", "cuda.blockIdx.x", code.count("tiles", product(tiles)), "cuda.gridDim.x"):
        code.locate("tile", tiles, walks)
        code.add(*(f"row{k} = INDEX(row_tile + down + {k * side})" for k in each))
        code.add(*(f"column{k} = INDEX(column_tile + along + {k * side})" for k in each))
        for i, j in itertools.product(each, each):
            start_total(code, f"total{i}{j}", "sum", dtype)
        with code.counting("first", "0", "depth", str(side)):
            for k in each:
                stage("x", f"row{k}", "first + along", ("rows", "depth"), k)
                stage("y", "first + down", f"column{k}", ("depth", "columns"), len(each) + k)
            code.add("barrier()")
            with code.counting("inner", "0", str(side), "1"):
                code.add(*(f"left{k} = {staged(k, f'down * {side} + inner')}" for k in each))
                code.add(*(f"right{k} = {staged(len(each) + k, f'inner * {side} + along')}" for k in each))
                for i, j in itertools.product(each, each):
                    code.add(*statements("term", "multiply", (f"left{i}", f"right{j}"), dtype, dtype))
                    combine(code, f"total{i}{j}", "term", "sum", dtype)
            code.add("barrier()")
        for i, j in itertools.product(each, each):
            with code.block(f"if (row{i} < rows) & (column{j} < columns)"):
                code.store(operands["out"], offset("out", f"row{i}", f"column{j}"), [f"total{i}{j}"])
    return code.kernel(product(tiles) * side * side)
