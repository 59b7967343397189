"""The jobs of Winograd's method over one axis, which about halves the products of a convolution.

With a dilation of d, the sequence is d interleaved ones, its phases. A line is a tile of 4 points from each. A filter
of more than 5 taps is cut into pieces of 4, and piece k reads the transformed windows of k lines later. So the product
for a place sums over the pieces and the channels.

The weight is transformed in each call. That costs little beside a long sequence, and it would take twice the memory.
"""

from math import gcd
from typing import NamedTuple

import numpy as np

from infermeta.planner.launches import Conv, Fused
from infermeta.planner.layout import View, permuted, with_last
from infermeta.planner.words import Number, all_plain, ceil_div, is_exactly, product
from infermeta_numba.cpu.copies import offsets
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.jobs import Job, Task, cut, walked
from infermeta_numba.cpu.packing import Array, is_constant, packed, panel_width
from infermeta_numba.cpu.products import Left, Right, product_job, product_work
from infermeta_numba.cpu.records import OF_SUMS, OF_TAPS, OF_WINDOWS, TILE_ROWS, WINOGRAD_SIDE
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.cpu.windows import Axis, axes_of, copied_block, with_channels_last
from infermeta_numba.cpu.winograd import tile_chunks, tile_strides
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.formulas import computed_as
from infermeta_numba.shared.native.loader import entry_point
from infermeta_numba.shared.workspace import Numbers, Workspace

_SIDE = WINOGRAD_SIDE
# The products that are saved for a point must pay for its transforms, by so many for each channel or filter.
_LEAST_SAVING = 16
# The points must pay for the transform of the weight, and all that is saved for one more launch.
_FEWEST_POINTS, _FEWEST_LINES, _LEAST_SAVING_IN_ALL = 64, 4, 1 << 20
# Of the transformed weight.
_MOST_ELEMENTS = 1 << 21


class _Pieces(NamedTuple):
    """Of a filter. They start 4 taps apart, and all have so many `taps`."""

    number: int
    taps: int

    @classmethod
    def of(cls, taps: int) -> "_Pieces":
        count = (taps + 2) // _SIDE
        return cls(count, max(taps - (count - 1) * _SIDE, min(taps, _SIDE)))

    @property
    def places(self) -> int:
        return self.taps + _SIDE - 1


def suits_winograd_lines(conv: Conv[Number], space: Workspace) -> bool:
    shape, dilations = conv.weight.shape, conv.dilations
    if not (len(shape) == 3 and all_plain(shape) and all_plain(dilations) and shape[2] > 1):
        return False
    is_dense = is_exactly(conv.strides[0], 1) and is_exactly(conv.groups, 1)
    if not (
        is_dense and computed_as(conv.out.dtype) == "float32" and is_constant(conv.weight, space, whole=True)
    ):
        return False
    (filters, channels, taps), pieces = shape, _Pieces.of(shape[2])
    products, length = pieces.number * pieces.places * filters * channels, conv.out.shape[2]
    saving = taps * filters * channels - products // _SIDE
    if saving < _LEAST_SAVING * (filters + channels) or products > _MOST_ELEMENTS:
        return False
    has_points = conv.out.shape[0] * length >= max(_FEWEST_POINTS, _LEAST_SAVING_IN_ALL // saving)
    return bool(has_points & (length >= _FEWEST_LINES * _SIDE * dilations[0]))


def _in_pieces(weight: Array) -> Array:
    """As [taps of a piece, pieces x channels, filters]. A tap that two pieces could hold is the later one's."""
    filters, channels, taps = weight.shape
    pieces = _Pieces.of(taps)
    result = np.zeros((pieces.taps, pieces.number, channels, filters), weight.dtype)
    for tap in range(taps):
        piece = min(tap // _SIDE, pieces.number - 1)
        result[tap - piece * _SIDE, piece] = weight[:, :, tap].T
    return result.reshape(pieces.taps, -1, filters)


class _Rows(NamedTuple):
    """What a transform reads or writes: the rows of a tile, and the tiles of the next phase, so far apart."""

    view: View[Number]
    row: Number
    phase: Number = 0


def _transform_job(head: Numbers, grid: Numbers, chunks: Numbers, source: _Rows, target: _Rows) -> Job:
    """`head` is the first parameters of `winograd_lines`."""
    parameters = *head, source.phase, source.row, target.phase, target.row
    kernel = entry_point("winograd_lines", KERNEL_PARAMETERS, tuned=True)
    return Job(kernel, grid, chunks, [source.view, target.view], parameters, 0)


def _weight(conv: Conv[Number], pieces: _Pieces, space: Workspace) -> tuple[Job, Right]:
    """Its panels for each place, over the grid of the products."""
    taps, width = packed(conv.weight, "float32", space, _in_pieces), panel_width("float32")
    size, _, depth = taps.strides
    places = space.temporary((pieces.places, size), "float32")
    chunks, work = cut((size // width, width), 4 * pieces.places, space, whole_rows=True)
    source, target = (_Rows(walked(view, 0, 1), size) for view in (taps, places))
    job = _transform_job((OF_TAPS, pieces.places, 1, 0, 0), (1, size), (1, chunks[0] * width), source, target)
    return job._replace(work=work), Right(walked(places, 0, size, 0, depth))


def _windows(
    task: Task, conv: Conv[Number], pieces: _Pieces, grid: Numbers, chunks: Numbers, space: Workspace
) -> tuple[list[Job], Left]:
    """Has the task transform its windows. Gives them as the left matrices, and the jobs that fill their tables."""
    [axis], channels, phases = axes_of(conv), conv.x.shape[1], conv.dilations[0]
    more = pieces.number - 1
    lines = chunks[0] + more
    axes, extent = [Axis(1, 0, 1), axis._replace(step=_SIDE * phases)], (lines - 1) * _SIDE + pieces.places
    block = copied_block(task, conv.x, axes, (1, extent * phases), 1, grid, chunks)
    point, (tile, place) = block.strides[-1], tile_strides(channels, lines * phases)
    windows = task.private(pieces.places * place, "float32")
    source = _Rows(walked(block, 0, _SIDE * phases * point, 0), phases * point, point)
    target = _Rows(walked(windows, 0, phases * tile, 0), place, tile)
    head = OF_WINDOWS, pieces.places, phases, more, channels
    task.jobs.append(_transform_job(head, grid, chunks, source, target))
    for_rows, rows = offsets((chunks[0] * phases,), (tile,), space)
    for_depth, depths = offsets((pieces.number, channels), (phases * tile, 1), space)
    left = Left(walked(windows, 0, place, 0, 0), rows, depths, pieces.number * channels, phases)
    return for_rows + for_depth, left


def winograd_line_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None) -> list[Job]:
    jobs, conv = with_channels_last(conv, space)
    out, (_, channels, taps), [phases] = (
        permuted(conv.out, with_last(3, 1)),
        conv.weight.shape,
        conv.dilations,
    )
    assert isinstance(taps, int) and isinstance(phases, int)
    epilogue = epilogue or plain_copy(out, out, out.shape)
    pieces, task, (batch, length, filters) = _Pieces.of(taps), Task(), epilogue.kept
    places, lines = pieces.places, ceil_div(length, _SIDE * phases)
    work = product(
        [batch, places, product_work(lines * phases, filters, pieces.number * channels, "float32")]
    )
    tall, columns = tile_chunks((batch, lines, phases, filters), channels, work)
    # So that the products have whole register tiles.
    unit = TILE_ROWS // gcd(TILE_ROWS, phases)
    tall = ceil_div(tall, unit) * unit
    grid, chunks = (batch, lines, filters), (tall, columns)

    for_weight, right = _weight(conv, pieces, space)
    for_offsets, left = _windows(task, conv, pieces, grid, chunks, space)
    tile, place = tile_strides(columns, tall * phases)
    line = phases * tile
    sums, result = (task.private(count, "float32") for count in (places * place, tall * _SIDE * line))
    matrices = left, right, walked(sums, 0, place, line, 1)
    task.jobs.append(product_job("float32", (batch, places, lines, filters), (places, *chunks), *matrices))

    source = _Rows(walked(sums, 0, line, 0), place, tile)
    target = _Rows(walked(result, 0, _SIDE * line, 0), line, tile)
    task.jobs.append(_transform_job((OF_SUMS, places, phases, 0, 0), grid, chunks, source, target))
    add_epilogue(
        task, epilogue, out.buffer, walked(result, 0, tile, 1), (tall * _SIDE * phases, columns), space
    )
    return [*jobs, for_weight, *for_offsets, task.job(work)]
