"""Products with a weight that stays narrow in memory: 16-bit floats, or the quantised blocks of `ops.MatMul`.

With few rows, the time goes to reading the weight, and it is widened in registers. With more, each panel is widened
once into cache, for the usual tiles.
"""

from collections.abc import Callable
from functools import partial

from llvmlite import ir
from numba.core import cgutils

from infermeta.ir.ops import BLOCK_HEADER
from infermeta_numba.cpu.records import MOST_WIDENING_ROWS
from infermeta_numba.cpu.tiles import PANEL_BYTES, Terms, column_counter, panel_product
from infermeta_numba.cpu.vectors import VECTOR_BYTES, Moves, spread
from infermeta_numba.shared.lowering import Compiled
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import INT32, INT64, element, emit_prefetch, loader, of_words

_word = loader("int64", "words")
_LANES = VECTOR_BYTES // 4
_AHEAD = INT64(4096)

# It is given a step of the depth, and the panel's two vectors there.
_Step = Callable[[ir.Value, list[ir.Value]], None]
# It writes the loops over a panel's first steps, given the address, their number and the length of a block.
_Walk = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value, _Step], None]


def _after(builder: ir.IRBuilder, start: ir.Value, index: ir.Value, stride: int) -> ir.Value:
    return builder.add(start, builder.mul(index, INT64(stride)))


def _pair(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type) -> list[ir.Value]:
    first = builder.inttoptr(address, ir.VectorType(kind, _LANES).as_pointer())
    return [builder.load(builder.gep(first, [INT64(part)]), align=1) for part in range(2)]


def _halves(
    is_brain: bool, builder: ir.IRBuilder, panel: ir.Value, depth: ir.Value, _: ir.Value, step: _Step
) -> None:
    floats, words = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(INT32, _LANES)
    with cgutils.for_range(builder, depth) as inner:
        address = _after(builder, panel, inner.index, VECTOR_BYTES)
        emit_prefetch(builder, builder.add(address, _AHEAD))
        if is_brain:
            bits = [builder.zext(each, words) for each in _pair(builder, address, ir.IntType(16))]
            step(
                inner.index,
                [builder.bitcast(builder.shl(each, words([16] * _LANES)), floats) for each in bits],
            )
        else:
            step(
                inner.index, [builder.fpext(each, floats) for each in _pair(builder, address, ir.HalfType())]
            )


def _blocks(
    pack: int, builder: ir.IRBuilder, panel: ir.Value, depth: ir.Value, length: ir.Value, step: _Step
) -> None:
    floats, words, bits = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(INT32, _LANES), 32 // pack
    # With a level in its low bits, this float is 2 ** 23 more than the level.
    large, mask = words([0x4B000000] * _LANES), words([(1 << bits) - 1] * _LANES)
    count = builder.udiv(length, INT64(pack))
    with cgutils.for_range(builder, builder.udiv(depth, length)) as block:
        start = _after(
            builder, panel, builder.mul(block.index, builder.add(count, INT64(BLOCK_HEADER))), PANEL_BYTES
        )
        scales = _pair(builder, start, ir.FloatType())
        zeros = [
            builder.fadd(builder.sitofp(each, floats), builder.bitcast(large, floats))
            for each in _pair(builder, builder.add(start, INT64(PANEL_BYTES)), INT32)
        ]
        with cgutils.for_range(builder, count) as word:
            address = _after(builder, start, builder.add(word.index, INT64(BLOCK_HEADER)), PANEL_BYTES)
            for line in range(0, PANEL_BYTES, 64):
                emit_prefetch(builder, builder.add(builder.add(address, _AHEAD), INT64(line)))
            levels, first = (
                _pair(builder, address, INT32),
                _after(builder, builder.mul(block.index, length), word.index, pack),
            )
            for at in range(pack):
                fields = [
                    builder.and_(builder.lshr(each, words([at * bits] * _LANES)), mask) for each in levels
                ]
                values = [builder.bitcast(builder.or_(each, large), floats) for each in fields]
                terms = zip(values, zeros, scales, strict=True)
                step(
                    builder.add(first, INT64(at)), [builder.fmul(builder.fsub(a, b), c) for a, b, c in terms]
                )


def _widen(
    walk: _Walk, builder: ir.IRBuilder, panel: ir.Value, depth: ir.Value, length: ir.Value, target: ir.Value
) -> None:
    moves = Moves(builder, "float32")

    def step(inner: ir.Value, vectors: list[ir.Value]) -> None:
        for part, vector in enumerate(vectors):
            moves.store(
                builder.add(_after(builder, target, inner, PANEL_BYTES), INT64(part * VECTOR_BYTES)), vector
            )

    walk(builder, panel, depth, length, step)


def _row(walk: _Walk, builder: ir.IRBuilder, *words: ir.Value) -> None:
    """The product of one dense row with a panel. It stores `count` columns."""
    panel, depth, length, left, out, count = words
    moves = Moves(builder, "float32")
    totals = [cgutils.alloca_once_value(builder, moves.vector(None)) for _ in range(2)]

    def step(inner: ir.Value, vectors: list[ir.Value]) -> None:
        factor = spread(builder, builder.load(element(builder, ir.FloatType(), left, inner)), _LANES)
        for total, vector in zip(totals, vectors, strict=True):
            builder.store(moves.multiply_add(factor, vector, builder.load(total)), total)

    walk(builder, panel, depth, length, step)
    for part, total in enumerate(totals):
        store = partial(moves.store, builder.add(out, INT64(part * VECTOR_BYTES)), builder.load(total))
        moves.for_first(builder.sub(count, INT64(part * _LANES)), store)


def _product(walk: _Walk, size: int) -> Compiled:
    """An element of the right matrix has `size` bytes."""
    widen, multiply_row = of_words(partial(_widen, walk)), of_words(partial(_row, walk))
    multiply_panels, columns_at_once = panel_product(Terms("float32")), column_counter(Terms("float32"))

    def product(addresses: int, parameters: int, rows: int, columns: int, scratch: int) -> int:
        """As that of `blocked_product`, with the length of a block in place of the right matrix's stride down."""
        left, right, out = _word(addresses, 0), _word(addresses, 1), _word(addresses, 2)
        stored, own = _word(parameters, 3), parameters + 8 * 6
        depth, block, depth_offsets, row_offsets = _word(own, 0), _word(own, 1), _word(own, 2), _word(own, 3)
        out_row, length = _word(own, 5), _word(own, 7)
        column = 0
        while column < columns:
            panel, target = right + size * column * stored, out + 4 * column
            count = columns_at_once(rows, columns - column)
            for row in range(rows if rows <= MOST_WIDENING_ROWS else 0):
                multiply_row(
                    (
                        panel,
                        depth,
                        length,
                        left + 4 * _word(row_offsets, row),
                        target + 4 * row * out_row,
                        count,
                    )
                )
            start = 0 if rows > MOST_WIDENING_ROWS else depth
            while start < depth:
                steps = min(block, depth - start)
                source = panel + size * 2 * _LANES * (start * stored // depth)
                for first in range(0, count, 2 * _LANES):
                    widen((source + size * first * stored, steps, length, scratch + 4 * first * steps))
                inputs = left, row_offsets, depth_offsets + 8 * start, scratch, steps * PANEL_BYTES, steps
                multiply_panels(inputs, target, out_row, rows, count, start, (scratch, 0, 0, 0))
                start += block
            column += count
        return 0

    return inlined(product)


product_of_float16, product_of_bfloat16 = (_product(partial(_halves, each), 2) for each in (False, True))
product_of_nibbles, product_of_bytes = (_product(partial(_blocks, pack), 4) for pack in (8, 4))
