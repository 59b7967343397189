"""Kernels that bring a block of a tensor into cache in the form that the next kernel needs: transposed, or padded."""

from infermeta_numba.cpu.vectors import VECTOR_BYTES, lane_filler, transposer
from infermeta_numba.shared.lowering import Compiled
from infermeta_numba.shared.native.compiler import inlined, shared
from infermeta_numba.shared.native.intrinsics import loader

_word = loader("int64", "words")


def _transpose(size: int) -> Compiled:
    lanes, transpose_block = VECTOR_BYTES // size, transposer(size)

    def transpose(source: int, source_row: int, target: int, target_row: int, rows: int, columns: int) -> int:
        """Of the source's rows and columns. The rows of both are so many bytes apart."""
        for column in range(0, columns, lanes):
            for row in range(0, rows, lanes):
                corner = source + row * source_row + size * column
                place = target + column * target_row + size * row
                transpose_block((corner, source_row, place, target_row, rows - row, columns - column))
        return 0

    return shared(transpose)


TRANSPOSE = {size: _transpose(size) for size in (4, 8)}


def _transposed_copy(size: int) -> Compiled:
    transpose = TRANSPOSE[size]

    def copy(addresses: int, parameters: int, rows: int, columns: int, scratch: int) -> int:
        """One of the source and the target is dense along the rows, and the other along the columns."""
        source_row, source_column = _word(parameters, 0), _word(parameters, 1)
        target_row, target_column = _word(parameters, 2), _word(parameters, 3)
        if source_column != 1 or target_row != 1:
            source_row, target_column, rows, columns = source_column, target_row, columns, rows
        source, target = _word(addresses, 0), _word(addresses, 1)
        transpose(source, size * source_row, target, size * target_column, rows, columns)
        return 0

    return inlined(copy)


def _padded_copy(size: int) -> Compiled:
    lanes, fill = VECTOR_BYTES // size, lane_filler(size, 1)

    def copy(addresses: int, parameters: int, rows: int, columns: int, scratch: int) -> int:
        """Copies `lines` of `pitch` elements from each plane of x, with 0 outside it. It may write a vector more.

        The operands are x, the target, and the line and the element at which the block starts.
        """
        x, target, top, left = (
            _word(addresses, 0),
            _word(addresses, 1),
            _word(addresses, 2),
            _word(addresses, 3),
        )
        own = parameters + 8 * 8
        planes, x_plane, height, x_line = _word(own, 0), _word(own, 1), _word(own, 2), _word(own, 3)
        width, lines, pitch = _word(own, 4), _word(own, 5), _word(own, 6)
        for plane in range(planes):
            for line in range(top, top + lines):
                source = x + size * (plane * x_plane + line * x_line + left)
                end = width - left if 0 <= line < height else 0
                for column in range(0, pitch, lanes):
                    fill(source + size * column, target + size * column, -left - column, end - column)
                target += size * pitch
        return 0

    return inlined(copy)


transposed_copy_4, transposed_copy_8 = _transposed_copy(4), _transposed_copy(8)
padded_copy_4, padded_copy_8 = _padded_copy(4), _padded_copy(8)
