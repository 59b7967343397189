"""The blocked matrix product. A tile of the result stays in vector registers while its sums are made.

The left matrix is read in place, at `row_offsets[m] + depth_offsets[k]`, which covers any strides and the
windows of a convolution. The right one is read in panels, two vectors wide, that are packed ahead of time or
as they are needed.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.cpu.block_moves import TRANSPOSE
from infermeta_numba.cpu.records import BAND_ROWS, NARROW_TILE_ROWS, TILE_ROWS
from infermeta_numba.cpu.vectors import VECTOR_BYTES, Moves, in_order, lane_filler, shuffled, spread
from infermeta_numba.shared.lowering import Compiled, call, llvm_type
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import (
    INT32,
    INT64,
    element,
    emit_prefetch,
    loader,
    of_words,
    storer,
)
from infermeta_numba.shared.native.loader import multiplies_bytes, processor_features

_word = loader("int64", "words")
_PANEL_BYTES = 2 * VECTOR_BYTES
_UNROLLED = 4
# A few rows use nothing twice, and read the weight in longer pieces.
_STREAMED_STEPS = 1024
# Of so few elements, it is the next matrix of the batch that is fetched.
_SMALL_MATRIX = 1 << 14
_Words = tuple[int, ...]


# From a vector of the left matrix, one of the right and the sums so far, the next sums.
_Accumulate = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


def _floats(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    if VECTOR_BYTES == 32 and "fma" in processor_features():
        # Left to itself, LLVM moves the sums from register to register, and with only 16 it spills one.
        text, kind = (
            f"vfmadd231p{'s' if sums.type.count == 8 else 'd'} $3, $2, $0",
            ir.FunctionType(sums.type, [sums.type] * 3),
        )
        return builder.asm(kind, text, "=x,0,x,x", [sums, left, right], side_effect=False)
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
    """Of unsigned bytes on the left and signed ones on the right.

    Without VNNI each two terms are added in 16 bits, so the planner must have seen that none on the right passes 64.
    """
    if multiplies_bytes():
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{8 * VECTOR_BYTES}", sums.type, sums, left, right)
    octets, halves = (ir.VectorType(ir.IntType(bits), 8 * VECTOR_BYTES // bits) for bits in (8, 16))
    name = "avx2.pmadd.ub.sw" if VECTOR_BYTES == 32 else "avx512.pmaddubs.w.512"
    pairs = call(
        builder, f"llvm.x86.{name}", halves, *[builder.bitcast(each, octets) for each in (left, right)]
    )
    name = "avx2.pmadd.wd" if VECTOR_BYTES == 32 else "avx512.pmaddw.d.512"
    return builder.add(sums, call(builder, f"llvm.x86.{name}", sums.type, pairs, halves([1] * halves.count)))


class _Terms(NamedTuple):
    """What a kernel sums.

    With a `split` of 2 each column has two lanes, for the even and the odd steps of the depth. So few fill a vector.
    """

    dtype: str
    accumulate: _Accumulate = _floats
    split: int = 1


def _tile(terms: _Terms, height: int, vectors: int) -> Compiled:
    """It stores `count` columns. Rows past `last_row` repeat that one, but a tile of the usual height has none.

    It prefetches from `ahead` on, `pace` bytes for each step of the sums. A single row would wait for its own sums, so
    it keeps a set for each of the unrolled steps.
    """
    dtype, accumulate, split = terms
    scalar, size = llvm_type(dtype), BITS[dtype] // 8
    last_part = (vectors - 1) // split

    def emit(builder: ir.IRBuilder, *words: ir.Value) -> None:
        left, row_offsets, depth_offsets, panel, depth, out, out_row, last_row, count, adds, ahead, pace = (
            words
        )
        moves = Moves(builder, dtype)

        def offset(table: ir.Value, index: ir.Value) -> ir.Value:
            return builder.load(element(builder, INT64, table, index))

        def factor(start: ir.Value) -> ir.Value:
            word = builder.load(builder.bitcast(start, ir.IntType(8 * size * split).as_pointer()), align=1)
            return builder.bitcast(spread(builder, word, moves.lanes // split), moves.vector)

        rows = [INT64(row) for row in range(height)]
        if height != TILE_ROWS:
            rows = [call(builder, "llvm.smin.i64", INT64, row, last_row) for row in rows]
        starts = [element(builder, scalar, left, offset(row_offsets, row)) for row in rows]
        parts = [(row, part) for row in range(height) for part in range(vectors)]
        sets = [
            [cgutils.alloca_once_value(builder, moves.vector(None)) for _ in parts]
            for _ in range(_UNROLLED if height == 1 else 1)
        ]
        add = builder.fadd if dtype in FLOATS else builder.add

        def fetch(inner: ir.Value, later: int) -> None:
            """A low tile may be the only one, and then waits for memory, which is fastest in several streams."""
            if height >= TILE_ROWS:
                at, lines = builder.add(inner, INT64(later)), [0][later % 2 :]
            else:
                at = builder.add(builder.udiv(inner, INT64(_UNROLLED)), builder.mul(quarter, INT64(later)))
                lines = list(range(0, _PANEL_BYTES, 64))
            for line in lines:
                emit_prefetch(builder, builder.add(builder.add(ahead, builder.mul(at, pace)), INT64(line)))

        def step(inner: ir.Value, totals: list[ir.Value]) -> None:
            first, along = (
                builder.add(panel, builder.mul(inner, INT64(_PANEL_BYTES))),
                offset(depth_offsets, inner),
            )
            right = [moves.load(builder.add(first, INT64(k * VECTOR_BYTES))) for k in range(vectors)]
            for (row, part), total in zip(parts, totals, strict=True):
                if not part:
                    shared = factor(builder.gep(starts[row], [along]))
                    shared = in_order(builder, shared) if vectors > 1 else shared
                sums = accumulate(builder, shared, right[part], builder.load(total))
                builder.store(in_order(builder, sums), total)

        def finished(row: int) -> list[ir.Value]:
            sums = [
                reduce(add, [builder.load(each[row * vectors + k]) for each in sets]) for k in range(vectors)
            ]
            if split == 1:
                return sums
            even, odd = (
                shuffled(builder, sums[0], sums[-1], list(range(k, 2 * moves.lanes, 2))) for k in (0, 1)
            )
            return [builder.fadd(even, odd)]

        def store(mask: ir.Value | None, is_added: bool) -> None:
            lines = [builder.add(out, builder.mul(row, builder.mul(out_row, INT64(size)))) for row in rows]
            stores = []
            for row, line in enumerate(lines):
                for part, value in enumerate(finished(row)):
                    place, lanes = (
                        builder.add(line, INT64(part * VECTOR_BYTES)),
                        mask if part == last_part else None,
                    )
                    if is_added:
                        value = add(value, moves.load(place, lanes))
                    stores.append((place, value, lanes))
            # Only now, as a row that is repeated would be added twice.
            for each in stores:
                moves.store(*each)

        def finish(mask: ir.Value | None) -> None:
            with builder.if_else(builder.icmp_signed("!=", adds, INT64(0))) as arms:
                for arm, is_added in zip(arms, (True, False), strict=True):
                    with arm:
                        store(mask, is_added)

        unrolled, quarter = builder.and_(depth, INT64(-_UNROLLED)), builder.udiv(depth, INT64(_UNROLLED))
        with cgutils.for_range_slice(builder, INT64(0), unrolled, INT64(_UNROLLED)) as (inner, _):
            for later in range(_UNROLLED):
                fetch(inner, later)
                step(builder.add(inner, INT64(later)), sets[later % len(sets)])
        with cgutils.for_range_slice(builder, unrolled, depth, INT64(1)) as (inner, _):
            step(inner, sets[0])
        moves.for_first(builder.sub(count, INT64(last_part * moves.lanes)), finish)

    return of_words(emit)


@cache
def _panel_product(terms: _Terms) -> Compiled:
    size, split = BITS[terms.dtype] // 8, terms.split
    lanes, shapes = VECTOR_BYTES // size, ((TILE_ROWS, 2), (4, 2), (2, 2), (1, 2), (NARROW_TILE_ROWS, 1))
    full_tile, middle_tile, short_tile, row_tile, narrow_tile = (_tile(terms, *shape) for shape in shapes)

    def multiply(
        inputs: _Words, out: int, out_row: int, rows: int, count: int, adds: int, fetching: _Words
    ) -> int:
        """`inputs` are the tiles' first words. `fetching` is their last two, and the step of `ahead` between tiles."""
        left, row_offsets, depth_offsets, panel, steps = inputs
        ahead, pace, advance = fetching
        row = 0
        while row < rows:
            last, target = rows - row - 1, out + size * row * out_row
            words = (
                left,
                row_offsets + 8 * row,
                depth_offsets,
                panel,
                steps,
                target,
                out_row,
                last,
                count // split,
                adds,
                ahead,
                pace,
            )
            if count <= lanes:
                narrow_tile(words)
                row += NARROW_TILE_ROWS
            # Two tiles of the middle height are faster than a tall one and a short one.
            elif last >= TILE_ROWS - 1 and last | 1 != 7:
                full_tile(words)
                row += TILE_ROWS
            elif last >= 2:
                middle_tile(words)
                row += 4
            elif rows == 1:
                row_tile(words)
                row += 1
            else:
                short_tile(words)
                row += 2
            ahead += advance
        return 0

    return inlined(multiply)


def _product(terms: _Terms) -> Compiled:
    size, split, multiply_panel = BITS[terms.dtype] // 8, terms.split, _panel_product(terms)
    lanes = VECTOR_BYTES // size
    width = 2 * lanes
    read, write = loader(f"uint{8 * size}", "any"), storer(f"uint{8 * size}", "any")
    fill, transpose = lane_filler(size, 1), TRANSPOSE[size]

    @inlined
    def pack(panel: int, corner: int, down: int, along: int, depth: int, count: int) -> int:
        if along == 1 and count == width:
            for inner in range(depth):
                source, target = corner + size * inner * down, panel + inner * _PANEL_BYTES
                fill(source, target, 0, lanes)
                fill(source + VECTOR_BYTES, target + VECTOR_BYTES, 0, lanes)
            return 0
        for inner in range(depth if along == 1 or down != 1 or count < width else 0):
            source, target = corner + size * inner * down, panel + inner * _PANEL_BYTES
            # Lanes past the last column hold 0, as stray bytes might be denormal, which is slow.
            at_hand = count if along == 1 else 0
            fill(source, target, 0, at_hand)
            fill(source + VECTOR_BYTES, target + VECTOR_BYTES, 0, at_hand - lanes)
            for lane in range(0 if along == 1 or down == 1 else count):
                write(target, lane, read(source, lane * along))
        if along != 1 and down == 1:
            transpose(corner, size * along, panel, _PANEL_BYTES, count, depth)
        return 0

    def product(addresses: int, parameters: int, lines: int, columns: int, scratch: int) -> int:
        """The operands are left, right, and out, whose rows are dense. See `product_job` for the rest."""
        left, right, out = _word(addresses, 0), _word(addresses, 1), _word(addresses, 2)
        along, own = _word(parameters, 3), parameters + 8 * 6
        depth, block, depth_offsets, row_offsets = _word(own, 0), _word(own, 1), _word(own, 2), _word(own, 3)
        rows, out_row, packed, down, following = (
            lines * _word(own, 4), _word(own, 5), _word(own, 6), _word(own, 7), _word(own, 8)
        )  # fmt: skip
        columns *= split
        # Many rows are taken in bands that stay in cache, for which the panels that the first one packs are kept.
        band = rows if packed or rows <= 2 * BAND_ROWS else BAND_ROWS
        # While a panel is used, the next is fetched. Of a packed one, each tile asks for an equal part.
        tiles = (rows + TILE_ROWS - 1) // TILE_ROWS
        pace, start, top = (_PANEL_BYTES + tiles - 1) // tiles, 0, 0
        block = _STREAMED_STEPS if packed and rows < TILE_ROWS else block
        while start < depth:
            steps = min(block, depth - start)
            advance = steps * pace
            for column in range(0, columns, width):
                count = min(width, columns - column)
                if packed:
                    panel = right + size * (column * depth + start * width)
                    ahead = panel + depth * _PANEL_BYTES
                    if column + width >= columns:
                        ahead = right + (
                            (start + steps) * _PANEL_BYTES if start + steps < depth else size * following
                        )
                elif top:
                    panel = scratch + size * column * steps
                    ahead, pace, advance = panel, 0, 0
                else:
                    panel, corner = (
                        scratch + size * column * steps * (band < rows),
                        right + size * (start * down + column * along),
                    )
                    pack(panel, corner, down, along, steps, count)
                    ahead = right + size * (following + column * depth)
                    if depth * columns > _SMALL_MATRIX or not following:
                        # Tiles fetch every other row, so the next takes those between, and a little further on.
                        ahead, pace, advance = corner + size * width * along, size * down, size * down + 32
                inputs, target = (
                    (left, row_offsets + 8 * top, depth_offsets + 8 * start, panel, steps),
                    out + size * (top * out_row + column // split),
                )
                multiply_panel(
                    inputs, target, out_row, min(band, rows - top), count, start, (ahead, pace, advance)
                )
            top += band
            if top >= rows:
                start, top = start + block, 0
        return 0

    return inlined(product)


multiply_float32_panel = _panel_product(_Terms("float32"))
product_float32, product_float64 = _product(_Terms("float32")), _product(_Terms("float64"))
product_split = _product(_Terms("float32", split=2))
product_int32, product_pairs, product_quads = (
    _product(_Terms("int32", each)) for each in (_integers, _pairs, _quads)
)
