"""The blocked matrix product. A tile of the result stays in vector registers while its sums are made.

The left matrix is read in place, along its rows. The right one is read in panels of two vectors' width that
are packed, ahead of time or as they are needed, from `base[depth_offsets[k] + column_offsets[n]]`. That form
covers a matrix with any strides, and the windows of a convolution.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infermeta.dtypes import BITS
from infermeta_numba.cpu.compiler import inlined
from infermeta_numba.cpu.intrinsics import (
    INT32,
    INT64,
    call,
    element,
    emit_prefetch,
    instruction,
    llvm_type,
    loader,
    storer,
)
from infermeta_numba.cpu.native import vector_bytes
from infermeta_numba.cpu.records import TILE_ROWS

_word = loader("int64", "words")
_VECTOR_BYTES = vector_bytes()
_PANEL_BYTES = 2 * _VECTOR_BYTES
_UNROLLED = 4


def _tile(dtype: str, height: int, vectors: int) -> Any:
    """Rows past `last_row` repeat it. Each step of the sums prefetches `ahead`, and moves that by `pace`."""
    scalar, lanes = llvm_type(dtype), _VECTOR_BYTES * 8 // BITS[dtype]
    vector = ir.VectorType(scalar, lanes)

    def emit(builder: Any, *words: Any) -> None:
        left, left_row, panel, depth, out, out_row, last_row, adds, ahead, pace = words

        def at(address: Any, index: Any) -> Any:
            return builder.bitcast(element(builder, scalar, address, index), vector.as_pointer())

        rows = [call(builder, "llvm.smin.i64", INT64, INT64(row), last_row) for row in range(height)]
        starts = [element(builder, scalar, left, builder.mul(row, left_row)) for row in rows]
        parts = [(row, part) for row in range(height) for part in range(vectors)]
        places = [
            at(out, builder.add(builder.mul(rows[row], out_row), INT64(part * lanes))) for row, part in parts
        ]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in parts]
        for place in places[vectors - 1 :: vectors]:
            emit_prefetch(builder, builder.ptrtoint(place, INT64))

        def step(inner: Any) -> None:
            first = builder.mul(inner, INT64(2 * lanes))
            right = [
                builder.load(at(panel, builder.add(first, INT64(k * lanes))), align=1) for k in range(vectors)
            ]
            emit_prefetch(builder, builder.add(ahead, builder.mul(inner, pace)))
            for (row, part), total in zip(parts, totals, strict=True):
                one = builder.insert_element(
                    vector(None), builder.load(builder.gep(starts[row], [inner])), INT32(0)
                )
                spread = builder.shuffle_vector(one, one, ir.VectorType(INT32, lanes)(None))
                name = f"llvm.fmuladd.v{lanes}f{BITS[dtype]}"
                builder.store(call(builder, name, vector, spread, right[part], builder.load(total)), total)

        unrolled = builder.and_(depth, INT64(-_UNROLLED))
        with cgutils.for_range_slice(builder, INT64(0), unrolled, INT64(_UNROLLED)) as (inner, _):
            for offset in range(_UNROLLED):
                step(builder.add(inner, INT64(offset)))
        with cgutils.for_range_slice(builder, unrolled, depth, INT64(1)) as (inner, _):
            step(inner)
        with builder.if_then(builder.icmp_signed("!=", adds, INT64(0))):
            for total, place in zip(totals, places, strict=True):
                builder.store(builder.fadd(builder.load(total), builder.load(place, align=1)), total)
        for total, place in zip(totals, places, strict=True):
            builder.store(builder.load(total), place, align=1)

    def tile(context: Any, words: Any) -> Any:
        parameters = (types.UniTuple(types.int64, 10),)
        return instruction(
            types.none, parameters, lambda b, words: emit(b, *cgutils.unpack_tuple(b, words, 10))
        )

    return intrinsic(tile)


def _copier(size: int) -> Any:
    def emit(builder: Any, source: Any, target: Any) -> None:
        pointer = ir.VectorType(INT32, size // 4).as_pointer()
        value = builder.load(builder.inttoptr(source, pointer), align=1)
        builder.store(value, builder.inttoptr(target, pointer), align=1)

    return intrinsic(lambda context, source, target: instruction(types.none, (types.int64,) * 2, emit))


_copy_vector, _copy_panel_row = _copier(_VECTOR_BYTES), _copier(_PANEL_BYTES)


def _product(dtype: str) -> Any:
    size = BITS[dtype] // 8
    lanes = _VECTOR_BYTES // size
    width = 2 * lanes
    read, write = loader(f"uint{8 * size}", "any"), storer(f"uint{8 * size}", "any")
    full_tile, middle_tile, short_tile = (_tile(dtype, height, 2) for height in (TILE_ROWS, 4, 2))
    narrow_tile = _tile(dtype, TILE_ROWS, 1)

    @inlined
    def pack(panel: Any, right: Any, depth_offsets: Any, depth: Any, offsets: Any, count: Any) -> Any:
        first, second = _word(offsets, 0), _word(offsets, lanes)
        gaps, later_gaps = 0, 0
        for lane in range(lanes):
            gaps |= _word(offsets, lane) - first - lane
            later_gaps |= _word(offsets, lanes + lane) - second - lane
        if gaps | later_gaps | (second - first - lanes) == 0:
            for inner in range(depth):
                source = right + size * (_word(depth_offsets, inner) + first)
                _copy_panel_row(source, panel + inner * _PANEL_BYTES)
            return 0
        for part in range(1 + (count > lanes)):
            target, lane_offsets = panel + part * _VECTOR_BYTES, offsets + 8 * part * lanes
            dense = (later_gaps if part else gaps) == 0
            for inner in range(depth):
                source = right + size * _word(depth_offsets, inner)
                if dense:
                    _copy_vector(source + size * _word(lane_offsets, 0), target + inner * _PANEL_BYTES)
                else:
                    for lane in range(lanes):
                        write(target, inner * width + lane, read(source, _word(lane_offsets, lane)))
        return 0

    @inlined
    def copy_edge(source: Any, source_row: Any, target: Any, target_row: Any, rows: Any, count: Any) -> Any:
        for column in range(count):
            for row in range(rows):
                write(target, row * target_row + column, read(source, row * source_row + column))
        return 0

    def product(addresses: Any, parameters: Any, rows: Any, columns: Any, scratch: Any) -> Any:
        """The operands are left, right, out and the first column's number. Packed panels need no offsets."""
        left, right, out = _word(addresses, 0), _word(addresses, 1), _word(addresses, 2)
        left_row, out_row = _word(parameters, 0), _word(parameters, 4)
        depth, block = _word(parameters, 8), _word(parameters, 9)
        depth_offsets, column_offsets = _word(parameters, 10), _word(parameters, 11) + 8 * _word(addresses, 3)
        tiles = (rows + TILE_ROWS - 1) // TILE_ROWS
        # While a panel is used, the next is fetched. Of a packed one, each tile asks for an equal part.
        pace = (_PANEL_BYTES + tiles - 1) // tiles
        edge, start = scratch + block * _PANEL_BYTES, 0
        while start < depth:
            steps = min(block, depth - start)
            for column in range(0, columns, width):
                count = min(width, columns - column)
                panel = scratch
                if depth_offsets:
                    pack(panel, right, depth_offsets + 8 * start, steps, column_offsets + 8 * column, count)
                    corner = _word(depth_offsets, start)
                    ahead = right + size * (corner + _word(column_offsets, column) + 2 * width - 1)
                    pace = size * (_word(depth_offsets, start + (steps > 1)) - corner)
                else:
                    panel = right + size * (column * depth + start * width)
                    ahead = panel + depth * _PANEL_BYTES
                    if column + width >= columns:
                        ahead = right + (start + steps) * _PANEL_BYTES
                        if start + steps == depth:
                            ahead = right + size * (column + width) * depth
                ragged = count != width and count != lanes
                for row in range(0, rows, TILE_ROWS):
                    height = min(TILE_ROWS, rows - row)
                    corner = out + size * (row * out_row + column)
                    target, target_row = (edge, width) if ragged else (corner, out_row)
                    if ragged and start:
                        copy_edge(corner, out_row, edge, width, height, count)
                    first = left + size * (row * left_row + start)
                    words = (
                        first,
                        left_row,
                        panel,
                        steps,
                        target,
                        target_row,
                        height - 1,
                        start,
                        ahead,
                        pace,
                    )
                    if count <= lanes:
                        narrow_tile(words)
                    elif height > 4:
                        full_tile(words)
                    elif height > 2:
                        middle_tile(words)
                    else:
                        short_tile(words)
                    if ragged:
                        copy_edge(edge, width, corner, out_row, height, count)
                    ahead, pace = (panel, 0) if depth_offsets else (ahead + steps * pace, pace)
            start += block
        return 0

    return inlined(product)


product_float32, product_float64 = _product("float32"), _product("float64")
