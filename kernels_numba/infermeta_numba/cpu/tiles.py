"""The tiles of a matrix product. A tile of the result stays in vector registers while its sums are made.

The left matrix is read in place, at `row_offsets[m] + depth_offsets[k]`, which covers any strides and the
windows of a convolution. The right one is read in panels that are two vectors wide. With AVX-512 a wide tile takes
two panels at once, and so loads a third less for each term.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.cpu.records import NARROW_TILE_ROWS, TILE_ROWS
from infermeta_numba.cpu.vectors import VECTOR_BYTES, Moves, in_order, shuffled, spread
from infermeta_numba.shared.lowering import Compiled, call, llvm_type
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import (
    INT32,
    INT64,
    element,
    emit_prefetch,
    of_words,
)
from infermeta_numba.shared.native.loader import multiplies_bytes, processor_features, tile_panels

PANEL_BYTES = 2 * VECTOR_BYTES
_UNROLLED = 4
_Words = tuple[int, ...]


# From a vector of the left matrix, one of the right and the sums so far, the next sums.
_Accumulate = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


def of_floats(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    if VECTOR_BYTES == 32 and "fma" in processor_features():
        # Left to itself, LLVM moves the sums from register to register, and with only 16 it spills one.
        text, kind = (
            f"vfmadd231p{'s' if sums.type.count == 8 else 'd'} $3, $2, $0",
            ir.FunctionType(sums.type, [sums.type] * 3),
        )
        return builder.asm(kind, text, "=x,0,x,x", [sums, left, right], side_effect=False)
    name = f"llvm.fmuladd.v{sums.type.count}{sums.type.element.intrinsic_name}"
    return call(builder, name, sums.type, left, right, sums)


def of_integers(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    return builder.add(sums, builder.mul(left, right))


def of_pairs(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    """In the form that LLVM makes one instruction of: pmaddwd, or with VNNI vpdpwssd."""
    lanes = sums.type.count
    halves, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(INT32, 2 * lanes)
    products = builder.mul(*[builder.sext(builder.bitcast(each, halves), wide) for each in (left, right)])
    even, odd = (
        builder.shuffle_vector(products, products, sums.type(list(range(first, 2 * lanes, 2))))
        for first in (0, 1)
    )
    return builder.add(sums, builder.add(even, odd))


def of_quads(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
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


class Terms(NamedTuple):
    """What a kernel sums.

    With a `split` of 2 each column has two lanes, for the even and the odd steps of the depth. So few fill a vector.
    """

    dtype: str
    accumulate: _Accumulate = of_floats
    split: int = 1

    @property
    def most_panels(self) -> int:
        return tile_panels() if self.split == 1 else 1


def _tile(terms: Terms, height: int, vectors: int) -> Compiled:
    """It stores `count` columns. Rows past `last_row` repeat that one, but a tile of the usual height has none.

    It prefetches from `ahead` on, `pace` bytes for each step of the sums. A wide tile finds its second panel `apart`
    from the first, and prefetches `beside` that place too. A single row would wait for its own sums, so it keeps a set
    for each of the unrolled steps.
    """
    dtype, accumulate, split = terms
    scalar, size = llvm_type(dtype), BITS[dtype] // 8
    last_part = (vectors - 1) // split

    def emit(builder: ir.IRBuilder, *words: ir.Value) -> None:
        left, row_offsets, depth_offsets, panel, apart, depth = words[:6]
        out, out_row, last_row, count, adds, ahead, pace, beside = words[6:]
        panels = [panel, builder.add(panel, apart)]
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
            if vectors > 2:
                at, lines = builder.add(inner, INT64(later - later % 2)), [beside if later % 2 else INT64(0)]
            elif height >= TILE_ROWS:
                at, lines = builder.add(inner, INT64(later)), [INT64(0)][later % 2 :]
            else:
                at = builder.add(builder.udiv(inner, INT64(_UNROLLED)), builder.mul(quarter, INT64(later)))
                lines = [INT64(line) for line in range(0, PANEL_BYTES, 64)]
            for line in lines:
                emit_prefetch(builder, builder.add(builder.add(ahead, builder.mul(at, pace)), line))

        def step(inner: ir.Value, totals: list[ir.Value]) -> None:
            down, along = builder.mul(inner, INT64(PANEL_BYTES)), offset(depth_offsets, inner)
            right = [
                moves.load(builder.add(builder.add(panels[k // 2], down), INT64(k % 2 * VECTOR_BYTES)))
                for k in range(vectors)
            ]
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
def panel_product(terms: Terms) -> Compiled:
    size, split = BITS[terms.dtype] // 8, terms.split
    lanes, shapes = VECTOR_BYTES // size, ((TILE_ROWS, 2), (4, 2), (2, 2), (1, 2), (NARROW_TILE_ROWS, 1))
    full_tile, middle_tile, short_tile, row_tile, narrow_tile = (_tile(terms, *shape) for shape in shapes)
    wide_tile, middle_wide_tile = (_tile(terms, height, 4) for height in (TILE_ROWS, 4))
    has_wide_tiles = terms.most_panels > 1

    def multiply(
        inputs: _Words, out: int, out_row: int, rows: int, count: int, adds: int, fetching: _Words
    ) -> int:
        """`inputs` are the tiles' first words. `fetching` is their last three, and the step of `ahead`."""
        left, row_offsets, depth_offsets, panel, apart, steps = inputs
        ahead, pace, beside, advance = fetching
        row = 0
        while row < rows:
            last, target = rows - row - 1, out + size * row * out_row
            words = (
                left,
                row_offsets + 8 * row,
                depth_offsets,
                panel,
                apart,
                steps,
                target,
                out_row,
                last,
                count // split,
                adds,
                ahead,
                pace,
                beside,
            )
            # Two tiles of the middle height are faster than a tall one and a short one.
            is_full = last >= TILE_ROWS - 1 and last | 1 != 7
            if has_wide_tiles and count > 2 * lanes:
                if is_full:
                    wide_tile(words)
                    row += TILE_ROWS
                else:
                    middle_wide_tile(words)
                    row += 4
            elif count <= lanes:
                narrow_tile(words)
                row += NARROW_TILE_ROWS
            elif is_full:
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


def column_counter(terms: Terms) -> Compiled:
    """`count(rows, columns)` is how many of the columns that are left one call of `panel_product` takes."""
    width, panels = 8 * PANEL_BYTES // BITS[terms.dtype], terms.most_panels

    def count(rows: int, columns: int) -> int:
        # Only the last vector of a tile may be partial.
        is_wide = rows >= TILE_ROWS and columns > width + width // 2
        return min(columns, panels * width if is_wide else width)

    return inlined(count)
