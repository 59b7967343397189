"""The transforms of Winograd's F(4 x 4, 3 x 3), on a vector of float32 channels at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from llvmlite import ir

from infermeta_numba.cpu.records import WINOGRAD_POINTS
from infermeta_numba.cpu.vectors import VECTOR_BYTES, Moves
from infermeta_numba.shared.lowering import Compiled
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import INT64, loader, of_words

_word = loader("int64", "words")
_A, _B = WINOGRAD_POINTS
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


def _of_window(d: Sequence[_Vector]) -> list[_Vector]:
    """Each place takes the coefficients of the polynomial whose roots are all the other points."""
    first, last = (d[k + 4] - (_A**2 + _B**2) * d[k + 2] + (_A * _B) ** 2 * d[k] for k in (0, 1))
    places = [first]
    for point, other in ((_A, _B), (_B, _A)):
        even, odd = d[4] - other**2 * d[2], d[3] - other**2 * d[1]
        places += even + point * odd, even + -point * odd
    return [*places, last]


def _of_sums(m: Sequence[_Vector]) -> list[_Vector]:
    """Result k adds up the places, each times its point to the power of k."""
    a_even, a_odd, b_even, b_odd = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return [
        m[0] + a_even + b_even,
        _A * a_odd + _B * b_odd,
        _A**2 * a_even + _B**2 * b_even,
        m[5] + _A**3 * a_odd + _B**3 * b_odd,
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
