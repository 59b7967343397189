"""The blocked matrix product. A tile of the result stays in vector registers while its sums are made.

The left matrix is read in place, at `row_offsets[m] + depth_offsets[k]`, which covers any strides and the
windows of a convolution. The right one is read in panels, two vectors wide, that are packed ahead of time or
as they are needed.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.cpu.records import TILE_ROWS
from infermeta_numba.cpu.vectors import VECTOR_BYTES, lane_copier, lane_filler, spread, transposer
from infermeta_numba.shared.lowering import Compiled, Lowering, TypingContext, call, llvm_type
from infermeta_numba.shared.native.compiler import inlined, shared
from infermeta_numba.shared.native.intrinsics import (
    INT32,
    INT64,
    element,
    emit_prefetch,
    instruction,
    loader,
    storer,
)

_word = loader("int64", "words")
_PANEL_BYTES = 2 * VECTOR_BYTES
_UNROLLED = 4


# From a vector of the left matrix, one of the right and the sums so far, the next sums.
_Accumulate = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


def _floats(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    name = f"llvm.fmuladd.v{sums.type.count}{sums.type.element.intrinsic_name}"
    return call(builder, name, sums.type, left, right, sums)


def _integers(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    return builder.add(sums, builder.mul(left, right))


def _pairs(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    """In the form that LLVM makes one instruction of: pmaddwd, or with VNNI vpdpwssd."""
    lanes = sums.type.count
    halves, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(INT32, 2 * lanes)
    products = builder.mul(*[builder.sext(builder.bitcast(each, halves), wide) for each in (left, right)])
    even, odd = (
        builder.shuffle_vector(products, products, sums.type(list(range(first, 2 * lanes, 2))))
        for first in (0, 1)
    )
    return builder.add(sums, builder.add(even, odd))


def _quads(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    """Of unsigned bytes on the left and signed ones on the right. It needs VNNI."""
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{8 * VECTOR_BYTES}", sums.type, sums, left, right)


def _tile(dtype: str, accumulate: _Accumulate, height: int, vectors: int) -> Compiled:
    """Rows past `last_row` repeat it. Each step of the sums prefetches `ahead`, and moves that by `pace`."""
    scalar, lanes = llvm_type(dtype), VECTOR_BYTES * 8 // BITS[dtype]
    vector = ir.VectorType(scalar, lanes)

    def emit(builder: ir.IRBuilder, *words: ir.Value) -> None:
        left, row_offsets, depth_offsets, panel, depth, out, out_row, last_row, adds, ahead, pace = words

        def at(address: ir.Value, index: ir.Value) -> ir.Value:
            return builder.bitcast(element(builder, scalar, address, index), vector.as_pointer())

        def offset(table: ir.Value, index: ir.Value) -> ir.Value:
            return builder.load(element(builder, INT64, table, index))

        rows = [call(builder, "llvm.smin.i64", INT64, INT64(row), last_row) for row in range(height)]
        starts = [element(builder, scalar, left, offset(row_offsets, row)) for row in rows]
        parts = [(row, part) for row in range(height) for part in range(vectors)]
        places = [
            at(out, builder.add(builder.mul(rows[row], out_row), INT64(part * lanes))) for row, part in parts
        ]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in parts]
        for place in places[vectors - 1 :: vectors]:
            emit_prefetch(builder, builder.ptrtoint(place, INT64))

        def step(inner: ir.Value) -> None:
            first, along = builder.mul(inner, INT64(2 * lanes)), offset(depth_offsets, inner)
            right = [
                builder.load(at(panel, builder.add(first, INT64(k * lanes))), align=1) for k in range(vectors)
            ]
            emit_prefetch(builder, builder.add(ahead, builder.mul(inner, pace)))
            for (row, part), total in zip(parts, totals, strict=True):
                factor = spread(builder, builder.load(builder.gep(starts[row], [along]), align=1), lanes)
                builder.store(accumulate(builder, factor, right[part], builder.load(total)), total)

        unrolled = builder.and_(depth, INT64(-_UNROLLED))
        with cgutils.for_range_slice(builder, INT64(0), unrolled, INT64(_UNROLLED)) as (inner, _):
            for later in range(_UNROLLED):
                step(builder.add(inner, INT64(later)))
        with cgutils.for_range_slice(builder, unrolled, depth, INT64(1)) as (inner, _):
            step(inner)
        with builder.if_then(builder.icmp_signed("!=", adds, INT64(0))):
            for total, place in zip(totals, places, strict=True):
                add = builder.fadd if dtype in FLOATS else builder.add
                builder.store(add(builder.load(total), builder.load(place, align=1)), total)
        for total, place in zip(totals, places, strict=True):
            builder.store(builder.load(total), place, align=1)

    def tile(context: TypingContext, words: types.Type) -> Lowering:
        return instruction(types.none, (words,), lambda b, words: emit(b, *cgutils.unpack_tuple(b, words)))

    return intrinsic(tile)


def _product(dtype: str, accumulate: _Accumulate) -> Compiled:
    size = BITS[dtype] // 8
    lanes = VECTOR_BYTES // size
    width = 2 * lanes
    read, write = loader(f"uint{8 * size}", "any"), storer(f"uint{8 * size}", "any")
    full_tile, middle_tile, short_tile = (_tile(dtype, accumulate, height, 2) for height in (TILE_ROWS, 4, 2))
    narrow_tile = _tile(dtype, accumulate, TILE_ROWS, 1)

    fill, copy_lanes, transpose_block = lane_filler(size, 1), lane_copier(size), transposer(size)

    @shared
    def transpose(source: int, source_row: int, target: int, target_row: int, rows: int, columns: int) -> int:
        for column in range(0, columns, lanes):
            for row in range(0, rows, lanes):
                corner, place = (
                    source + row * source_row + size * column,
                    target + column * target_row + size * row,
                )
                transpose_block((corner, source_row, place, target_row, rows - row, columns - column))
        return 0

    @inlined
    def pack(panel: int, corner: int, down: int, along: int, depth: int, count: int) -> int:
        for inner in range(depth):
            source, target = corner + size * inner * down, panel + inner * _PANEL_BYTES
            if along == 1 or count < width:
                # Lanes past the last column hold 0, as stray bytes might be denormal, which is slow.
                at_hand = count if along == 1 else 0
                fill(source, target, 0, at_hand)
                fill(source + VECTOR_BYTES, target + VECTOR_BYTES, 0, at_hand - lanes)
            for lane in range(0 if along == 1 or down == 1 else count):
                write(target, lane, read(source, lane * along))
        if along != 1 and down == 1:
            transpose(corner, size * along, panel, _PANEL_BYTES, count, depth)
        return 0

    def product(addresses: int, parameters: int, rows: int, columns: int, scratch: int) -> int:
        """The operands are left, right, out, which is dense along one axis, and the table of row offsets."""
        left, right, out, row_offsets = (
            _word(addresses, 0),
            _word(addresses, 1),
            _word(addresses, 2),
            _word(addresses, 3),
        )
        along, out_row, out_column = _word(parameters, 3), _word(parameters, 4), _word(parameters, 5)
        depth, block, depth_offsets = _word(parameters, 8), _word(parameters, 9), _word(parameters, 10)
        packed, down = _word(parameters, 11), _word(parameters, 12)
        # While a panel is used, the next is fetched. Of a packed one, each tile asks for an equal part.
        tiles = (rows + TILE_ROWS - 1) // TILE_ROWS
        pace, start = (_PANEL_BYTES + tiles - 1) // tiles, 0
        while start < depth:
            steps = min(block, depth - start)
            for column in range(0, columns, width):
                count = min(width, columns - column)
                if packed:
                    panel = right + size * (column * depth + start * width)
                    ahead = panel + depth * _PANEL_BYTES
                    if column + width >= columns:
                        ahead = (
                            right + start * _PANEL_BYTES if start + steps < depth else panel
                        ) + steps * _PANEL_BYTES
                else:
                    panel, corner = scratch, right + size * (start * down + column * along)
                    pack(panel, corner, down, along, steps, count)
                    ahead, pace = corner + size * (2 * width - 1) * along, size * down
                # Where vectors cannot be stored in the output, the sums are made in the scratch space.
                staged = out_column != 1 or (count != width and count != lanes)
                sums, sums_row = out + size * column, out_row
                if staged:
                    sums, sums_row = (
                        scratch + block * _PANEL_BYTES + size * column * rows * (out_column != 1),
                        width,
                    )
                for row in range(0, rows, TILE_ROWS):
                    last, target = min(TILE_ROWS, rows - row) - 1, sums + size * row * sums_row
                    inputs = (left, row_offsets + 8 * row, depth_offsets + 8 * start, panel, steps)
                    words = inputs + (target, sums_row, last, start, ahead, pace)
                    if count <= lanes:
                        narrow_tile(words)
                    elif last >= 4:
                        full_tile(words)
                    elif last >= 2:
                        middle_tile(words)
                    else:
                        short_tile(words)
                    ahead, pace = (ahead + steps * pace, pace) if packed else (panel, 0)
                if staged and start + steps == depth:
                    target = out + size * column * out_column
                    if out_column != 1:
                        transpose(sums, _PANEL_BYTES, target, size * out_column, rows, count)
                    for row in range(rows if out_column == 1 else 0):
                        for lane in range(0, count, lanes):
                            source = sums + row * _PANEL_BYTES + size * lane
                            copy_lanes(source, target + size * (row * out_row + lane), count - lane)
            start += block
        return 0

    return inlined(product)


product_float32, product_float64 = _product("float32", _floats), _product("float64", _floats)
product_int32, product_pairs = _product("int32", _integers), _product("int32", _pairs)
product_quads = _product("int32", _quads)
