"""Tiles of float16 and bfloat16 on the tensor cores, summed in float32.

`mma_T(a, b, c)` is PTX's mma.m16n8k16: a warp adds the product of 16 rows and 8 columns, of depth 16, to its sums.
`load_shared_matrices_uint16` and `load_shared_transposes_uint16` are its ldmatrix.x4: each 8 threads of a warp give
the lines of an 8 by 8 matrix, and every thread gets its pair of elements of each, in the order that `mma` takes.
"""

import itertools

from infermeta_numba.gpu.contractions import Contraction
from infermeta_numba.gpu.source import Operand
from infermeta_numba.gpu.tiles import PADDING, Piece, Strip, Tiles
from infermeta_numba.gpu.variant import LaunchVariant

# The block's 8 warps stand in 2 rows of 4, and each makes 32 rows and columns.
_WARP_ROW, _WARP_COLUMN = "(thread >> 7) * 32", "(thread >> 5 & 3) * 32"
_VECTOR = 8


class TensorCoreTiles(Tiles):
    """A strip is stored as it lies in memory. Its elements move as bits, and two to a word where they can."""

    def __init__(self, contraction: Contraction, variant: LaunchVariant) -> None:
        assert variant.geometry[:2] == (32, 256)
        super().__init__(contraction, variant, height=64, width=128, step=32)

    def vector_for(self, most: int) -> int:
        return _VECTOR

    def load(self, strip: Strip, operand: Operand, at: str, condition: str) -> list[str]:
        if strip.vector == _VECTOR:
            operand, at = operand._replace(dtype="uint32", length=_VECTOR // 2), f"INDEX({at} >> 1)"
        else:
            operand = operand._replace(dtype="uint16")
        values = [self.code.let(f"{operand.dtype}(0)") for _ in range(operand.length)]
        with self.code.block(f"if {condition}"):
            self.code.load(values, operand, at)
        return values

    def _place(self, strip: Strip, outer: str, depth: str) -> str:
        line, along, length = (outer, depth, self.step) if strip.in_depth else (depth, outer, strip.size)
        return f"{strip.first} + ({line}) * {length + PADDING} + {along}"

    def stage(self, strip: Strip, piece: Piece) -> None:
        place, values = self._place(strip, piece.outer, piece.depth), ", ".join(piece.values)
        if strip.vector == _VECTOR:
            self.code.add(f"store_shared_uint32x4(INDEX({place} >> 1), ({values}))")
        else:
            self.code.add(f"store_shared_uint16(INDEX({place}), {values})")

    def start(self) -> None:
        corners = itertools.product(range(0, 32, 16), range(0, 32, 8))
        self._sums = {corner: [self.code.let("float32(0)") for _ in range(4)] for corner in corners}

    def _fragment(self, strip: Strip, outer: str, depth: int) -> list[str]:
        """Of 16 rows or columns, and 16 of depth: the first 8 and the last 8 of those, for each half of the depth."""
        outer, inner = f"{outer} + (thread & 8)", f"{depth} + (thread >> 1 & 8)"
        if strip.in_depth:
            kind, place = "matrices", self._place(strip, f"{outer} + (thread & 7)", inner)
        else:
            kind, place = "transposes", self._place(strip, outer, f"{inner} + (thread & 7)")
        words = [self.code.fresh() for _ in range(4)]
        self.code.add(f"{', '.join(words)} = load_shared_{kind}_uint16(INDEX({place}))")
        return words

    def multiply(self) -> None:
        for depth in range(0, self.step, 16):
            left = {row: self._fragment(self.left, f"{_WARP_ROW} + {row}", depth) for row in (0, 16)}
            right: dict[int, list[str]] = {}
            for column in (0, 16):
                words = self._fragment(self.right, f"{_WARP_COLUMN} + {column}", depth)
                right |= {column: words[0::2], column + 8: words[1::2]}
            for (row, column), sums in self._sums.items():
                a, b, c = (", ".join(each) for each in (left[row], right[column], sums))
                self.code.add(f"{c} = mma_{self.dtype}(({a}), ({b}), ({c}))")

    def share_sums(self) -> None:
        """A thread has two neighbours in each of two rows, which are 8 apart."""
        own = (
            f"({_WARP_ROW} + (thread >> 2 & 7)) * {self.width + PADDING} + {_WARP_COLUMN} + (thread & 3) * 2"
        )
        first = self.code.let(f"INDEX({own})")
        for (row, column), sums in self._sums.items():
            for below, pair in ((0, sums[:2]), (8, sums[2:])):
                self.store_shared(f"{first} + {(row + below) * (self.width + PADDING) + column}", pair)
