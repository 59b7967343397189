"""The kernel of a fused launch with no reduction.

A thread takes a vector of neighbours from the last axis. If that axis has an odd length, the vectors run on from one
row into the next. If an operand is dense along another axis, it passes through a tile in shared memory.
"""

from infermeta.planner.launches import Fused
from infermeta.planner.layout import POSITIONS, View, row_major
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, product
from infermeta_numba.gpu.body_source import BodyWriter, Run, Values
from infermeta_numba.gpu.commands import Kernel
from infermeta_numba.gpu.source import Source, carrier_of
from infermeta_numba.gpu.variant import (
    WIDEST_ACCESS,
    LaunchVariant,
    between_vectors,
    in_vectors,
    longest_vector,
)
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.formulas import computed_as

# Their tiles must fit in the 48 KiB of a block.
_MOST_TRANSPOSED = 4


def elementwise_kernel(fused: Fused[Number], variant: LaunchVariant) -> Kernel:
    shape, views, last = fused.kept, fused.loads + fused.stores, len(fused.kept) - 1
    if not (variant.tuned and shape):
        return _in_vectors(fused, 1, variant)
    if (axis := _transposed_axis(fused, variant)) is not None:
        return _in_tiles(fused, axis, variant)
    longest = longest_vector(fused, last)
    vector = variant.vector_length(views, last, shape[last], longest)
    if vector < longest and (
        (product(shape) >= max(variant.geometry.threads, WIDEST_ACCESS))
        & product([_is_flat(view, longest, variant) for view in fused.stores])
    ):
        return _flat(fused, longest, variant)
    return _in_vectors(fused, vector, variant)


def _in_vectors(fused: Fused[Number], vector: int, variant: LaunchVariant) -> Kernel:
    code, last = Source(variant), len(fused.kept) - 1
    writer, shape = BodyWriter(code, fused, last, vector), in_vectors(fused.kept, last, vector)
    walks = {name: between_vectors(view.strides, last, vector) for name, view in writer.views.items()}
    with code.each("point", shape, walks):
        writer.write_all([Run(vector, {name: [f"{name}_point"] for name in walks})], {})
    return code.kernel(product(shape))


def _is_flat(view: View[Number], vector: int, variant: LaunchVariant) -> Number:
    is_dense = product([a == b for a, b in zip(view.strides, row_major(view.shape), strict=True)])
    return is_dense & (variant.space.address(view) % (vector * width_of(view.dtype)) == 0)


def _flat(fused: Fused[Number], vector: int, variant: LaunchVariant) -> Kernel:
    """Dense operands are walked as one axis. For the others, each element's place is found."""
    code, total = Source(variant), product(fused.kept)
    writer = BodyWriter(
        code, fused, len(fused.kept) - 1, vector, lambda view: _is_flat(view, vector, variant)
    )
    walks = {
        name: view.strides
        for name, view in writer.views.items()
        if view.buffer == POSITIONS or not _is_flat(view, vector, variant)
    }

    def write(first: str, length: int) -> None:
        places = [f"element{each}" for each in range(length)]
        for each, place in enumerate(places if walks else ()):
            code.add(f"{place} = INDEX({first} + {each})")
            code.locate(place, fused.kept, walks)
        offsets = {
            name: [f"{name}_{x}" for x in places] if name in walks else [first] for name in writer.views
        }
        writer.write_all([Run(length, offsets)], {})

    with code.striding("point", "0", code.count("points", total // vector)):
        write(code.let(f"INDEX(point * {vector})"), vector)
    with code.striding("rest", f"points * {vector}", code.count("total", total)):
        write("rest", 1)
    return code.kernel(total // vector)


def _is_transposed(view: View[Number], axis: int) -> Number:
    return view.buffer != POSITIONS and (view.strides[axis] == 1) & (abs(view.strides[-1]) > 1)


def _transposed_axis(fused: Fused[Number], variant: LaunchVariant) -> int | None:
    """One along which some load is dense, and not along the last, if both fill half a tile."""
    half = variant.geometry.warp // 2
    for axis in range(len(fused.kept) - 1) if half else ():
        loads = sum([_is_transposed(view, axis) for view in fused.loads])
        if (loads > 0) & (fused.kept[axis] >= half) & (fused.kept[-1] >= half):
            return axis
    return None


def _in_tiles(fused: Fused[Number], axis: int, variant: LaunchVariant) -> Kernel:
    """A warp reads a column of a square tile, and later works on a row. Each line has one element of padding."""
    code, last, (side, block, *_) = Source(variant), len(fused.kept) - 1, variant.geometry
    writer, lines = BodyWriter(code, fused), range(0, side, block // side)
    transposed = [k for k, name in writer.reads.items() if _is_transposed(writer.views[name], axis)]

    def on_tile(values: tuple[Number, ...], down: Number, along: Number) -> tuple[Number, ...]:
        return with_axis(with_axis(values, axis, down), last, along)

    tiles = on_tile(fused.kept, ceil_div(fused.kept[axis], side), ceil_div(fused.kept[last], side))
    walks = {name: on_tile(view.strides, 0, 0) for name, view in writer.views.items()}
    walks |= {"row": on_tile((0,) * len(tiles), side, 0), "column": on_tile((0,) * len(tiles), 0, side)}
    rows, columns = code.count("rows", fused.kept[axis]), code.count("columns", fused.kept[last])
    for name, view in writer.views.items():
        code.number(f"{name}_down", view.strides[axis])
        code.number(f"{name}_along", view.strides[last])

    def run_at(down: str, along: str) -> Run:
        """A point past the edge reads the tile's first."""
        row, column = code.let(f"INDEX(row_tile + {down})"), code.let(f"INDEX(column_tile + {along})")
        live = code.let(f"({row} < {rows}) & ({column} < {columns})")
        code.add(f"{row}, {column} = select({live}, {row}, row_tile), select({live}, {column}, column_tile)")
        offset = "mad_INDEX({1}, {0}_down, mad_INDEX({2}, {0}_along, {0}_tile))"
        return Run(1, {name: [offset.format(name, row, column)] for name in writer.views}, live)

    code.add(f"lane = INDEX(cuda.threadIdx.x & {side - 1})")
    code.add(f"warp = INDEX(cuda.threadIdx.x >> {side.bit_length() - 1})")
    with code.counting("tile", "cuda.blockIdx.x", code.count("tiles", product(tiles)), "cuda.gridDim.x"):
        code.locate("tile", tiles, walks)
        loaded: Values = {}
        writer.compute(
            transposed[:_MOST_TRANSPOSED], [run_at("lane", f"warp + {at}") for at in lines], loaded
        )
        readings: dict[int, list[str]] = {}
        for k, variables in loaded.items():
            dtype = writer.nodes[k].dtype
            carrier = carrier_of(dtype)
            first = code.shared_bytes // width_of(carrier)
            code.shared_bytes += side * (side + 1) * width_of(carrier)
            for at, variable in zip(lines, variables, strict=True):
                place = f"INDEX({first} + (warp + {at}) * {side + 1} + lane)"
                code.add(f"store_shared_{carrier}({place}, {carrier}({variable}))")
            places = [f"INDEX({first + at} + lane * {side + 1} + warp)" for at in lines]
            readings[k] = [f"{computed_as(dtype)}(load_shared_{carrier}({place}))" for place in places]
        code.add("barrier()")
        values = {k: list(map(code.let, expressions)) for k, expressions in readings.items()}
        writer.write_all([run_at(f"warp + {at}", "lane") for at in lines], values)
        code.add("barrier()")
    return code.kernel(product(tiles) * block)
