"""Tiles of any dtype, on the ordinary cores."""

import itertools
from math import isqrt

from infermeta.planner.memory import width_of
from infermeta_numba.gpu.contractions import Contraction
from infermeta_numba.gpu.source import Operand
from infermeta_numba.gpu.tiles import PADDING, Piece, Strip, Tiles
from infermeta_numba.gpu.variant import LaunchVariant
from infermeta_numba.shared.formulas import statements
from infermeta_numba.shared.snippets import start_of


class PlainTiles(Tiles):
    """The threads form a square, and each has a small square of sums. A strip is stored with a line for each depth."""

    def __init__(self, contraction: Contraction, variant: LaunchVariant) -> None:
        self._side, self._each = isqrt(variant.geometry.block), 4 if variant.tuned else 1
        size = self._side * self._each
        super().__init__(contraction, variant, size, size, self._side)
        self.code.shared_bytes = 2 * self.right.first * width_of(self.carrier)
        self._zero = start_of("sum", self.dtype)
        self._down = f"(thread >> {self._side.bit_length() - 1}) * {self._each}"
        self._along = f"(thread & {self._side - 1}) * {self._each}"

    def vector_for(self, most: int) -> int:
        return most

    def load(self, strip: Strip, operand: Operand, at: str, condition: str) -> list[str]:
        values = [self.code.let(self._zero) for _ in range(strip.vector)]
        with self.code.block(f"if {condition}"):
            self.code.load(values, operand, at)
        return values

    def stage(self, strip: Strip, piece: Piece) -> None:
        lines = [[value] for value in piece.values] if strip.in_depth else [piece.values]
        for line, values in enumerate(lines):
            self.store_shared(
                f"{strip.first} + ({piece.depth} + {line}) * {strip.size + PADDING} + {piece.outer}", values
            )

    def start(self) -> None:
        self._sums = [[self.code.let(self._zero) for _ in range(self._each)] for _ in range(self._each)]

    def multiply(self) -> None:
        code, dtype = self.code, self.dtype
        with code.counting("inner", "0", str(self.step), "1"):
            left, right = (
                self.load_shared(f"{strip.first} + inner * {strip.size + PADDING} + {own}", self._each)
                for strip, own in ((self.left, self._down), (self.right, self._along))
            )
            for i, j in itertools.product(range(self._each), repeat=2):
                code.add(*statements(term := code.fresh(), "multiply", (left[i], right[j]), dtype, dtype))
                code.combine(self._sums[i][j], term, "sum", dtype)

    def share_sums(self) -> None:
        for row, sums in enumerate(self._sums):
            self.store_shared(f"({self._down} + {row}) * {self.width + PADDING} + {self._along}", sums)
