"""Matrix products: by cuBLAS where it can be had, and by a tiled kernel for integers, small work and all else."""

from itertools import product
from math import isqrt, prod

from infermeta.runtime.planning.layout import View, merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta.support.dtypes import FLOATS
from infermeta_numba.gpu.fused import copy_commands
from infermeta_numba.gpu.fused_source import carrier_of, combine, start_total
from infermeta_numba.gpu.machine import Command, Kernel, Matrices, Product
from infermeta_numba.gpu.source import Source
from infermeta_numba.gpu.workspace import Workspace, width_of
from infermeta_numba.shared.formulas import computed_as, statements

# cuBLAS takes sizes as C ints.
_BLAS_BELOW = 1 << 31


def matmul_commands(call: Call, space: Workspace) -> list[Command]:
    x, y, out = _taller(call.inputs[0], call.inputs[1], call.output)
    sizes = (prod(out.shape[:-2]), *x.shape[-2:], y.shape[-1])
    if not (space.tuned and out.dtype in FLOATS and max(sizes) < _BLAS_BELOW and space.machine.has_blas()):
        return [_tiled(x, y, out, space)]
    commands: list[Command] = []
    operands = []
    for view in (x, y, out):
        matrices = _for_blas(view, space)
        if matrices is None:
            dense = space.temporary(view.shape, view.dtype)
            commands += copy_commands(view, dense, space)
            matrices = _for_blas(dense, space)
        assert matrices is not None
        operands.append(matrices)
    return [*commands, Product(out.dtype, sizes[0], sizes[1], sizes[2], sizes[3], *operands)]


def _taller(x: View, y: View, out: View) -> tuple[View, View, View]:
    """A batch of left matrices that share a right one becomes one tall matrix, where strides allow."""
    rows, (left, result) = merge_axes(out.shape[:-1], [x.strides[:-1], out.strides[:-1]])
    if len(rows) != 1 or any(y.strides[:-2]):
        return x, y, out
    return (
        x._replace(shape=rows + x.shape[-1:], strides=left + x.strides[-1:]),
        y._replace(shape=y.shape[-2:], strides=y.strides[-2:]),
        out._replace(shape=rows + out.shape[-1:], strides=result + out.strides[-1:]),
    )


def _for_blas(view: View, space: Workspace) -> Matrices | None:
    """None unless the batch has one stride, and the rows or the columns are dense and do not overlap."""
    _, (batch,) = merge_axes(view.shape[:-2], [view.strides[:-2]])
    if len(batch) > 1 or min(batch, default=0) < 0:
        return None
    for outer, inner in ((-2, -1), (-1, -2)):
        length = view.shape[inner]
        stride = view.strides[outer] if view.shape[outer] > 1 else length
        if (length == 1 or view.strides[inner] == 1) and length <= stride < _BLAS_BELOW:
            return Matrices(*space.place(view), outer == -1, stride, sum(batch))
    return None


def _tiled(x: View, y: View, out: View, space: Workspace) -> Kernel:
    """A square block of threads makes a tile of the result, from strips of x and y that it holds in shared memory."""
    code, dtype, side = Source(space), out.dtype, isqrt(space.geometry.block)
    # A thread makes this many rows and columns, which are `side` apart.
    each = range(4 if space.tuned else 1)
    tile, carrier = side * len(each), carrier_of(dtype)
    code.shared_bytes = 2 * tile * side * width_of(carrier)
    views = {"x": x, "y": y, "out": out}
    operands = {name: code.operand(name, view) for name, view in views.items()}
    for name, view in views.items():
        code.number(f"{name}_down", view.strides[-2])
        code.number(f"{name}_along", view.strides[-1])
    for name, size in zip(("rows", "depth", "columns"), (*x.shape[-2:], y.shape[-1]), strict=True):
        code.number(name, size)
    batch, merged = merge_axes(out.shape[:-2], [view.strides[:-2] for view in views.values()])
    tiles = (*batch, *(-(-size // tile) for size in out.shape[-2:]))
    walks = {name: (*walk, 0, 0) for name, walk in zip(views, merged, strict=True)}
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
    with code.counting("tile", "cuda.blockIdx.x", code.number("tiles", prod(tiles)), "cuda.gridDim.x"):
        code.locate("tile", tiles, walks)
        code.add(*(f"row{k} = INDEX(row_tile + down + {k * side})" for k in each))
        code.add(*(f"column{k} = INDEX(column_tile + along + {k * side})" for k in each))
        for i, j in product(each, each):
            start_total(code, f"total{i}{j}", "sum", dtype)
        with code.counting("first", "0", "depth", str(side)):
            for k in each:
                stage("x", f"row{k}", "first + along", ("rows", "depth"), k)
                stage("y", "first + down", f"column{k}", ("depth", "columns"), len(each) + k)
            code.add("barrier()")
            with code.counting("inner", "0", str(side), "1"):
                code.add(*(f"left{k} = {staged(k, f'down * {side} + inner')}" for k in each))
                code.add(*(f"right{k} = {staged(len(each) + k, f'inner * {side} + along')}" for k in each))
                for i, j in product(each, each):
                    code.add(*statements("term", "multiply", (f"left{i}", f"right{j}"), dtype, dtype))
                    combine(code, f"total{i}{j}", "term", "sum", dtype)
            code.add("barrier()")
        for i, j in product(each, each):
            with code.block(f"if (row{i} < rows) & (column{j} < columns)"):
                code.store(operands["out"], offset("out", f"row{i}", f"column{j}"), [f"total{i}{j}"])
    return code.kernel(prod(tiles) * side * side)
