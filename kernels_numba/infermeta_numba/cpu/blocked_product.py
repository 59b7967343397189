"""The blocked matrix product: the loops around the `tiles`, which keep what those read in cache.

The right matrix was packed into panels ahead of time, or each is packed as it is needed.
"""

from infermeta.support.dtypes import BITS
from infermeta_numba.cpu.block_moves import TRANSPOSE
from infermeta_numba.cpu.records import BAND_ROWS, TILE_ROWS
from infermeta_numba.cpu.tiles import (
    PANEL_BYTES,
    Terms,
    column_counter,
    of_integers,
    of_pairs,
    of_quads,
    panel_product,
)
from infermeta_numba.cpu.vectors import VECTOR_BYTES, lane_filler
from infermeta_numba.shared.lowering import Compiled
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import loader, storer

_word = loader("int64", "words")
# A few rows use nothing twice, and read the weight in longer pieces.
_STREAMED_STEPS = 1024
# Of so few elements, it is the next matrix of the batch that is fetched.
_SMALL_MATRIX = 1 << 14


def _product(terms: Terms) -> Compiled:
    size, split, multiply_panel = BITS[terms.dtype] // 8, terms.split, panel_product(terms)
    lanes = VECTOR_BYTES // size
    width, columns_at_once = 2 * lanes, column_counter(terms)
    read, write = loader(f"uint{8 * size}", "any"), storer(f"uint{8 * size}", "any")
    fill, transpose = lane_filler(size, 1), TRANSPOSE[size]

    @inlined
    def pack(panel: int, corner: int, down: int, along: int, depth: int, count: int) -> int:
        if along == 1 and count == width:
            for inner in range(depth):
                source, target = corner + size * inner * down, panel + inner * PANEL_BYTES
                fill(source, target, 0, lanes)
                fill(source + VECTOR_BYTES, target + VECTOR_BYTES, 0, lanes)
            return 0
        for inner in range(depth if along == 1 or down != 1 or count < width else 0):
            source, target = corner + size * inner * down, panel + inner * PANEL_BYTES
            # Lanes past the last column hold 0, as stray bytes might be denormal, which is slow.
            at_hand = count if along == 1 else 0
            fill(source, target, 0, at_hand)
            fill(source + VECTOR_BYTES, target + VECTOR_BYTES, 0, at_hand - lanes)
            for lane in range(0 if along == 1 or down == 1 else count):
                write(target, lane, read(source, lane * along))
        if along != 1 and down == 1:
            transpose(corner, size * along, panel, PANEL_BYTES, count, depth)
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
        pace, start, top = (PANEL_BYTES + tiles - 1) // tiles, 0, 0
        block = _STREAMED_STEPS if packed and rows < TILE_ROWS else block
        while start < depth:
            steps = min(block, depth - start)
            advance, column = steps * pace, 0
            apart = beside = (depth if packed else steps) * PANEL_BYTES
            while column < columns:
                count = columns_at_once(rows, columns - column)
                if packed:
                    panel = right + size * (column * depth + start * width)
                    ahead = panel + size * count * depth
                    if column + count >= columns:
                        ahead = right + (
                            (start + steps) * PANEL_BYTES if start + steps < depth else size * following
                        )
                elif top:
                    panel = scratch + size * column * steps
                    ahead, pace, advance = panel, 0, 0
                else:
                    panel, corner = (
                        scratch + size * column * steps * (band < rows),
                        right + size * (start * down + column * along),
                    )
                    for first in range(0, count, width):
                        source, columns_left = corner + size * first * along, min(width, count - first)
                        pack(panel + size * first * steps, source, down, along, steps, columns_left)
                    ahead = right + size * (following + column * depth)
                    if depth * columns > _SMALL_MATRIX or not following:
                        # Tiles fetch every other row, so the next takes those between, and a little further on.
                        ahead, pace, advance = corner + size * count * along, size * down, size * down + 32
                        beside = size * width * along
                inputs, target = (
                    (left, row_offsets + 8 * top, depth_offsets + 8 * start, panel, apart, steps),
                    out + size * (top * out_row + column // split),
                )
                fetching = ahead, pace, beside, advance
                multiply_panel(inputs, target, out_row, min(band, rows - top), count, start, fetching)
                column += count
            top += band
            if top >= rows:
                start, top = start + block, 0
        return 0

    return inlined(product)


product_float32, product_float64 = _product(Terms("float32")), _product(Terms("float64"))
product_split = _product(Terms("float32", split=2))
product_int32, product_pairs, product_quads = (
    _product(Terms("int32", each)) for each in (of_integers, of_pairs, of_quads)
)
