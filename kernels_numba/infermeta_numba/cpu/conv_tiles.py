"""Direct convolution over two axes, with vectors along the points. It suits groups with few filters.

A task copies the part of the input that it needs, with its padding. An axis with a stride of s is dealt out into s
phases, so that each tap walks one plane of the copy with a stride of 1. All rows are then summed as one long row,
and the sums that fall between two rows go unused.
"""

from llvmlite import ir
from numba.core import cgutils

from infermeta.support.dtypes import BITS
from infermeta_numba.cpu.records import CONV_TILE_VECTORS
from infermeta_numba.cpu.vectors import VECTOR_BYTES, lane_copier, lane_filler, spread
from infermeta_numba.shared.lowering import Compiled, call, llvm_type
from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import INT64, element, loader, of_words, storer
from infermeta_numba.shared.native.loader import conv_tile_filters

_word = loader("int64", "words")
_read_offset, _write_offset = loader("int64", "any"), storer("int64", "any")
_TALLEST = conv_tile_filters()


def _tile(dtype: str, height: int) -> Compiled:
    """The sums of `height` filters over a `span` of points. Their rows are a span apart."""
    scalar, lanes = llvm_type(dtype), VECTOR_BYTES * 8 // BITS[dtype]
    vector = ir.VectorType(scalar, lanes)

    def emit(builder: ir.IRBuilder, *words: ir.Value) -> None:
        weights, copy, offsets, depth, sums, span = words

        def at(address: ir.Value, index: ir.Value, part: int) -> ir.Value:
            first = builder.bitcast(element(builder, scalar, address, index), vector.as_pointer())
            return builder.gep(first, [INT64(part)])

        filters = [element(builder, scalar, weights, builder.mul(INT64(row), depth)) for row in range(height)]
        parts = [(row, part) for part in range(CONV_TILE_VECTORS) for row in range(height)]
        totals = [cgutils.alloca_once(builder, vector) for _ in parts]
        with cgutils.for_range_slice(builder, INT64(0), span, INT64(CONV_TILE_VECTORS * lanes)) as (point, _):
            for total in totals:
                builder.store(vector(None), total)
            with cgutils.for_range(builder, depth) as tap:
                first = builder.add(point, builder.load(element(builder, INT64, offsets, tap.index)))
                factors = [
                    spread(builder, builder.load(builder.gep(each, [tap.index])), lanes) for each in filters
                ]
                for (row, part), total in zip(parts, totals, strict=True):
                    terms = factors[row], builder.load(at(copy, first, part), align=1), builder.load(total)
                    builder.store(
                        call(builder, f"llvm.fmuladd.v{lanes}{scalar.intrinsic_name}", vector, *terms), total
                    )
            for (row, part), total in zip(parts, totals, strict=True):
                place = at(sums, builder.add(point, builder.mul(INT64(row), span)), part)
                builder.store(builder.load(total), place, align=1)

    return of_words(emit)


def _convolution(dtype: str) -> Compiled:
    size = BITS[dtype] // 8
    lanes = VECTOR_BYTES // size
    group = CONV_TILE_VECTORS * lanes
    read, write = loader(f"uint{8 * size}", "any"), storer(f"uint{8 * size}", "any")
    fill, fill_halved, copy_lanes = lane_filler(size, 1), lane_filler(size, 2), lane_copier(size)
    heights = _TALLEST, min(4, _TALLEST - 1), 2
    tall_tile, middle_tile, short_tile, single_tile = (_tile(dtype, height) for height in (*heights, 1))

    @inlined
    def copy_row(source: int, along: int, first: int, step: int, end: int, target: int, count: int) -> int:
        """Elements `first`, `first + step` and so on, with 0 outside 0 to `end`. It may write a vector more."""
        if along != 1 or step > 2:
            for column in range(count):
                at = first + column * step
                write(target, column, read(source, at * along) if 0 <= at < end else 0)
            return 0
        for column in range(0, count, lanes):
            at = first + column * step
            if step == 1:
                fill(source + size * at, target + size * column, -at, end - at)
            else:
                fill_halved(source + size * at, target + size * column, -at, end - at)
        return 0

    def convolution(addresses: int, parameters: int, rows: int, columns: int, scratch: int) -> int:
        """The operands are x, weight, out, and the task's first row and column. See `_direct_job` for the rest."""
        x, weights, out = _word(addresses, 0), _word(addresses, 1), _word(addresses, 2)
        out_row, own = _word(parameters, 4), parameters + 8 * 10
        channels, filters, x_channel, out_filter = _word(own, 0), _word(own, 1), _word(own, 2), _word(own, 3)
        down, across = own + 8 * 4, own + 8 * 13
        height, x_row, step_down, phases_down = _word(down, 0), _word(down, 1), _word(down, 2), _word(down, 3)
        width, along, step, phases = _word(across, 0), _word(across, 1), _word(across, 2), _word(across, 3)
        top, left = (
            _word(addresses, 3) * step_down - _word(down, 4),
            _word(addresses, 4) * step - _word(across, 4),
        )
        tall, pitch = rows + _word(down, 5), columns + _word(across, 5)
        plane, taps = tall * pitch, _word(down, 6) * _word(across, 6)
        depth, span = channels * taps, ((rows - 1) * pitch + columns + group - 1) & -group
        sums, offsets = scratch, scratch + size * (_TALLEST * span + lanes)
        copy = target = offsets + ((8 * depth + 63) & -64)

        for channel in range(channels):
            for phase_down in range(phases_down):
                for phase in range(phases):
                    for row in range(tall):
                        at = top + phase_down + row * step_down
                        source = x + size * (channel * x_channel + at * x_row)
                        copy_row(
                            source, along, left + phase, step, width if 0 <= at < height else 0, target, pitch
                        )
                        target += size * pitch
        # Stray bytes might be denormal, which is slow.
        for column in range(0, group, lanes):
            fill(target, target + size * column, 0, 0)

        tap, phase_down, shift_down = 0, 0, 0
        for _ in range(_word(down, 6)):
            phase, shift = 0, 0
            for _ in range(_word(across, 6)):
                _write_offset(
                    offsets, tap, (phase_down * phases + phase) * plane + shift_down * pitch + shift
                )
                tap, phase, shift = tap + 1, phase + _word(across, 7), shift + _word(across, 8)
                if phase >= step:
                    phase, shift = phase - step, shift + 1
            phase_down, shift_down = phase_down + _word(down, 7), shift_down + _word(down, 8)
            if phase_down >= step_down:
                phase_down, shift_down = phase_down - step_down, shift_down + 1
        for tap in range(taps, depth):
            _write_offset(offsets, tap, _read_offset(offsets, tap - taps) + phases_down * phases * plane)

        while filters:
            words = (weights, copy, offsets, depth, sums, span)
            # Two tiles of the middle height are faster than a tall one and a short one.
            if filters >= heights[0] and filters != 2 * heights[1]:
                done = heights[0]
                tall_tile(words)
            elif filters >= heights[1]:
                done = heights[1]
                middle_tile(words)
            elif filters >= heights[2]:
                done = heights[2]
                short_tile(words)
            else:
                done = 1
                single_tile(words)
            for each in range(done):
                for row in range(rows):
                    source, target = sums + size * (each * span + row * pitch), out + size * row * out_row
                    for column in range(0, columns, lanes):
                        copy_lanes(source + size * column, target + size * column, columns - column)
                out += size * out_filter
            filters, weights = filters - done, weights + size * done * depth
        return 0

    return inlined(convolution)


convolution_float32, convolution_float64 = _convolution("float32"), _convolution("float64")
