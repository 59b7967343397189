"""The transforms of Winograd's method over one axis and over two, on a vector of float32 channels at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from infermeta_numba.cpu.records import OF_SUMS, OF_TAPS, OF_WINDOWS, WINOGRAD_POINTS, WINOGRAD_SIDE
from infermeta_numba.cpu.vectors import VECTOR_BYTES, Moves
from infermeta_numba.cpu.winograd_matrices import taps_to_places
from infermeta_numba.shared.lowering import Compiled
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import INT64, loader, of_words

_word = loader("int64", "words")
_FUSED = ("contract",)


@dataclass(frozen=True, slots=True)
class _Vector:
    """Its operators write instructions."""

    builder: ir.IRBuilder
    value: ir.Value

    def __add__(self, other: "_Vector") -> "_Vector":
        return _Vector(self.builder, self.builder.fadd(self.value, other.value, flags=_FUSED))

    def __sub__(self, other: "_Vector") -> "_Vector":
        return _Vector(self.builder, self.builder.fsub(self.value, other.value, flags=_FUSED))

    def __rmul__(self, factor: float) -> "_Vector":
        factors = self.value.type([factor] * self.value.type.count)
        return _Vector(self.builder, self.builder.fmul(factors, self.value, flags=_FUSED))


def _sum(factors: Sequence[float], vectors: Sequence[_Vector]) -> _Vector:
    terms = sorted(zip(map(float, factors), vectors, strict=False), key=lambda term: term[0] != 1)
    return reduce(add, [vector if factor == 1 else factor * vector for factor, vector in terms])


def _with_roots(squares: Sequence[float]) -> list[float]:
    """The coefficients of that polynomial, from the constant one on."""
    return list(np.poly(squares)[::-1])


def _of_window(d: Sequence[_Vector]) -> list[_Vector]:
    """Each place takes the coefficients of the polynomial whose roots are all the other points."""
    points, zero = WINOGRAD_POINTS[len(d)], 1 - len(d) % 2
    whole = _with_roots([point**2 for point in points])
    places = [_sum(whole, d[::2])] if zero else []
    for point in points:
        others = _with_roots([other**2 for other in points if other != point])
        low, high = _sum(others, d[zero::2]), _sum(others, d[zero + 1 :: 2])
        places += high + point * low, high + -point * low
    return [*places, _sum(whole, d[zero::2])]


def _of_taps(g: Sequence[_Vector]) -> list[_Vector]:
    return [
        _sum(row[row != 0].tolist(), [tap for tap, factor in zip(g, row, strict=True) if factor])
        for row in taps_to_places(len(g))
    ]


def _of_sums(m: Sequence[_Vector]) -> list[_Vector]:
    """Result k adds up the places, each times its point to the power of k."""
    points, zero = WINOGRAD_POINTS[len(m)], 1 - len(m) % 2
    pairs = list(zip(m[zero:-1:2], m[zero + 1 : -1 : 2], strict=True))
    parts = [plus + minus for plus, minus in pairs], [plus - minus for plus, minus in pairs]
    ends = {0: m[:zero], WINOGRAD_SIDE - 1: m[-1:]}
    return [
        _sum([*[point**k for point in points], 1], [*parts[k % 2], *ends.get(k, ())])
        for k in range(WINOGRAD_SIDE)
    ]


def _both_ways(transform: Callable[[Sequence[_Vector]], list[_Vector]]) -> Compiled:
    """Transforms 6 x 6 vectors. It takes the address, and the bytes down and across, of source and target."""

    def emit(builder: ir.IRBuilder, *numbers: ir.Value) -> None:
        moves = Moves(builder, "float32")

        def at(side: int, row: int, column: int) -> ir.Value:
            start, down, across = numbers[3 * side : 3 * side + 3]
            return builder.add(
                builder.add(start, builder.mul(down, INT64(row))), builder.mul(across, INT64(column))
            )

        rows = [
            transform([_Vector(builder, moves.load(at(0, row, k))) for k in range(6)]) for row in range(6)
        ]
        for column, vectors in enumerate(zip(*rows, strict=True)):
            for row, vector in enumerate(transform(vectors)):
                moves.store(at(1, row, column), vector.value)

    return of_words(emit)


_transform_window, _transform_sums = _both_ways(_of_window), _both_ways(_of_sums)


@inlined
def winograd_windows(addresses: int, parameters: int, tiles: int, columns: int, scratch: int) -> int:
    """The parameters are the strides of a line and of a point in x, that of a place, and the channels."""
    line, point, place = 4 * _word(parameters, 4), 4 * _word(parameters, 5), 4 * _word(parameters, 6)
    for tile in range(tiles):
        x = _word(addresses, 0) + 4 * tile * _word(parameters, 0)
        out = _word(addresses, 1) + 4 * tile * _word(parameters, 2)
        for start in range(0, 4 * _word(parameters, 7), VECTOR_BYTES):
            _transform_window((x + start, line, point, out + start, 6 * place, place))
    return 0


@inlined
def winograd_points(addresses: int, parameters: int, tiles: int, filters: int, scratch: int) -> int:
    """The parameters are the strides of a line and of a point in the result, and that of a place."""
    line, point, place = 4 * _word(parameters, 4), 4 * _word(parameters, 5), 4 * _word(parameters, 6)
    for tile in range(tiles):
        sums = _word(addresses, 0) + 4 * tile * _word(parameters, 0)
        out = _word(addresses, 1) + 4 * tile * _word(parameters, 2)
        for start in range(0, 4 * filters, VECTOR_BYTES):
            _transform_sums((sums + start, 6 * place, place, out + start, line, point))
    return 0


def _one_way(builder: ir.IRBuilder, *words: ir.Value) -> None:
    """Transforms rows of so many `size` bytes. Those of source and target are so many bytes apart."""
    kind, places, size, source, source_row, target, target_row = words
    moves = Moves(builder, "float32")
    for count in WINOGRAD_POINTS:
        transforms = (
            (OF_WINDOWS, _of_window, count),
            (OF_TAPS, _of_taps, count + 1 - WINOGRAD_SIDE),
            (OF_SUMS, _of_sums, count),
        )
        for number, transform, rows in transforms:
            is_it = [
                builder.icmp_signed("==", *pair) for pair in ((kind, INT64(number)), (places, INT64(count)))
            ]
            with (
                builder.if_then(builder.and_(*is_it)),
                cgutils.for_range_slice(builder, INT64(0), size, INT64(VECTOR_BYTES)) as (start, _),
            ):
                first, place = builder.add(source, start), builder.add(target, start)
                given = [
                    moves.load(builder.add(first, builder.mul(source_row, INT64(k)))) for k in range(rows)
                ]
                for k, vector in enumerate(transform([_Vector(builder, each) for each in given])):
                    moves.store(builder.add(place, builder.mul(target_row, INT64(k))), vector.value)


_transform_rows = of_words(_one_way)


@inlined
def winograd_lines(addresses: int, parameters: int, lines: int, columns: int, scratch: int) -> int:
    """Over one axis. The parameters are what to transform, the places, the phases, and how many lines more to take.

    Then come the elements of a row, or 0 for the columns, and the strides of a phase and a row in source and target.
    """
    kind, places = _word(parameters, 4), _word(parameters, 5)
    phases, more = _word(parameters, 6), _word(parameters, 7)
    size = 4 * (_word(parameters, 8) or columns)
    source_row, target_row = 4 * _word(parameters, 10), 4 * _word(parameters, 12)
    for line in range(lines + more):
        for phase in range(phases):
            source = _word(addresses, 0) + 4 * (line * _word(parameters, 0) + phase * _word(parameters, 9))
            target = _word(addresses, 1) + 4 * (line * _word(parameters, 2) + phase * _word(parameters, 11))
            _transform_rows((kind, places, size, source, source_row, target, target_row))
    return 0
