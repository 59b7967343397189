"""The tile of a depthwise convolution with its channels last: some points of a line, for a vector of channels."""

from contextlib import nullcontext

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infermeta_numba.cpu.records import DEPTHWISE_TILE_POINTS
from infermeta_numba.cpu.vectors import VECTOR_BYTES, Moves
from infermeta_numba.shared.lowering import Lowering, TypingContext
from infermeta_numba.shared.native.intrinsics import INT64, instruction


def _emit(builder: ir.IRBuilder, dtype: str, taps: int, step: int, dilation: int, *words: ir.Value) -> None:
    """It reads `lines` of x and of the weight, and each vector of x once for all the windows that have it.

    Of the points from x on, only those from `first` to `end` exist. Strides are in bytes.
    """
    x, x_line, x_point, first, end, weight, lines, out, out_point, points, channels = words
    moves, readers = Moves(builder, dtype), dict[int, list[tuple[int, int]]]()
    for point in range(DEPTHWISE_TILE_POINTS):
        for tap in range(taps):
            readers.setdefault(point * step + tap * dilation, []).append((point, tap))
    totals = [cgutils.alloca_once_value(builder, moves.vector(None)) for _ in range(DEPTHWISE_TILE_POINTS)]

    def at(start: ir.Value, index: ir.Value, stride: ir.Value) -> ir.Value:
        return builder.add(start, builder.mul(index, stride))

    def add_up(mask: ir.Value | None) -> None:
        with cgutils.for_range(builder, lines) as line:
            factors = at(weight, line.index, INT64(taps * VECTOR_BYTES))
            weights = [moves.load(builder.add(factors, INT64(tap * VECTOR_BYTES))) for tap in range(taps)]
            for place in sorted(readers):
                exists = builder.and_(
                    builder.icmp_signed("<=", first, INT64(place)),
                    builder.icmp_signed(">", end, INT64(place)),
                )
                with nullcontext() if mask is None else builder.if_then(exists):
                    value = moves.load(at(at(x, line.index, x_line), INT64(place), x_point), mask)
                    for point, tap in readers[place]:
                        total = totals[point]
                        builder.store(moves.multiply_add(value, weights[tap], builder.load(total)), total)

    def store(mask: ir.Value | None) -> None:
        for point, total in enumerate(totals):
            with builder.if_then(builder.icmp_signed(">", points, INT64(point)), likely=True):
                moves.store(at(out, INT64(point), out_point), builder.load(total), mask)

    is_inside = builder.and_(
        builder.icmp_signed("<=", first, INT64(0)), builder.icmp_signed(">", end, INT64(max(readers)))
    )
    is_whole = builder.icmp_signed(">=", channels, INT64(moves.lanes))
    with builder.if_else(builder.and_(is_inside, is_whole)) as (plain, masked):
        with plain:
            add_up(None)
        with masked:
            add_up(moves.below(channels))
    moves.for_first(channels, store)


@intrinsic(prefer_literal=True)
def depthwise_tile(context: TypingContext, settings: types.BaseTuple, words: types.BaseTuple) -> Lowering:
    """The settings are plain numbers: the bits of a float, and the taps, the step and the dilation along a line."""
    bits, *window = [each.literal_value for each in settings]

    def emit(builder: ir.IRBuilder, _: ir.Value, words: ir.Value) -> None:
        _emit(builder, f"float{bits}", window[0], window[1], window[2], *cgutils.unpack_tuple(builder, words))

    return instruction(types.none, (settings, types.UniTuple(types.int64, len(words))), emit)
