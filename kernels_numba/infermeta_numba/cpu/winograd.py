"""The jobs of Winograd's F(4 x 4, 3 x 3), which makes a tile of 16 points with 36 products in place of 144.

A task takes whole lines of tiles. It transforms their windows, runs a matrix product for each of the 36 places, and
transforms the sums back.
"""

import numpy as np

from infermeta.planner.launches import Conv, Fused
from infermeta.planner.layout import permuted, with_last
from infermeta.planner.words import Number, all_plain, ceil_div, larger, product, smaller, where
from infermeta_numba.cpu.copies import offsets
from infermeta_numba.cpu.epilogues import add_epilogue
from infermeta_numba.cpu.jobs import Job, Task, threads_for, walked
from infermeta_numba.cpu.packing import Array, is_constant, packed, panel_width
from infermeta_numba.cpu.products import Left, Right, chunk_of_columns, product_job, product_work
from infermeta_numba.cpu.records import WINOGRAD_SIDE
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.cpu.windows import axes_of, copied_block, with_channels_last
from infermeta_numba.cpu.winograd_matrices import taps_to_places
from infermeta_numba.shared.bodies import plain_copy
from infermeta_numba.shared.formulas import computed_as
from infermeta_numba.shared.native.loader import entry_point, vector_bytes
from infermeta_numba.shared.workspace import Numbers, Workspace

_SIDE, _PLACES = WINOGRAD_SIDE, 36
# With fewer channels and filters the transforms cost what they save. A larger weight would take too much memory.
_FEWEST_CHANNELS, _SMALLEST_MATRIX, _LARGEST_MATRIX = 16, 16 * 32, 256 * 256
# A task takes enough tiles to pay for reading the weight, and so few that they stay in cache.
_FEWEST_TILES, _TASK_ELEMENTS = 12, 3 << 10


def suits_winograd(conv: Conv[Number], space: Workspace) -> bool:
    shape, settings = conv.weight.shape, (*conv.strides, *conv.dilations, conv.groups)
    if not (all_plain(shape) and all_plain(settings) and shape[2:] == (3, 3) and set(settings) == {1}):
        return False
    if not (
        space.tuned
        and computed_as(conv.out.dtype) == "float32"
        and is_constant(conv.weight, space, whole=True)
    ):
        return False
    fits = min(shape[:2]) >= _FEWEST_CHANNELS and _SMALLEST_MATRIX <= shape[0] * shape[1] <= _LARGEST_MATRIX
    # Tiles at the edges are partly wasted.
    tiles = product(ceil_div(size, _SIDE) for size in conv.out.shape[2:])
    return fits and bool((tiles >= _FEWEST_TILES) & (10 * tiles <= product(conv.out.shape[2:])))


def _transformed(weight: Array) -> Array:
    """As [places, channels, filters]."""
    matrix = taps_to_places(3)
    taps = weight.astype(np.float64).transpose(2, 3, 1, 0)
    places: Array = np.kron(matrix, matrix) @ taps.reshape(9, -1)
    return places.reshape(_PLACES, *taps.shape[2:])


def tile_chunks(grid: Numbers, channels: Number, work: Number) -> Numbers:
    """Of the lines and the filters, for a grid of the batch, lines of tiles, the tiles of a line, and filters."""
    (batch, lines, points, filters), threads = grid, threads_for(work)
    most_tiles = larger(_TASK_ELEMENTS // (channels + filters), 4 * _FEWEST_TILES)
    down = larger(
        ceil_div(lines * points, most_tiles), smaller(ceil_div(threads, batch), lines * points // filters)
    )
    down = where(down > threads, ceil_div(down, threads) * threads, down)
    # Each chunk of filters transforms x again.
    columns = chunk_of_columns(filters, panel_width("float32"), ceil_div(threads, batch * down))
    return ceil_div(lines, down), columns


def tile_strides(count: Number, tiles: Number) -> Numbers:
    """Of a tile that has so many channels, and of a place that has so many tiles.

    The transforms move whole vectors. A line more between the places keeps them in different sets of the cache.
    """
    lanes = vector_bytes() // 4
    tile = ceil_div(count, lanes) * lanes
    return tile, tiles * tile | 16


def winograd_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None) -> list[Job]:
    jobs, conv = with_channels_last(conv, space)
    out, channels = permuted(conv.out, with_last(4, 1)), conv.x.shape[1]
    epilogue = epilogue or plain_copy(out, out, out.shape)
    batch, height, width, filters = epilogue.kept
    lines, points = ceil_div(height, _SIDE), ceil_div(width, _SIDE)
    work = product([batch, _PLACES, product_work(lines * points, filters, channels, "float32")])
    tall, columns = tile_chunks((batch, lines, points, filters), channels, work)

    task, axes = Task(), [axis._replace(step=_SIDE) for axis in axes_of(conv)]
    extents = _SIDE * tall + 2, _SIDE * points + 2
    block = copied_block(task, conv.x, axes, extents, 0, (batch, lines, filters), (tall, columns))
    (x_tile, x_place), (sums_tile, sums_place) = (
        tile_strides(count, tall * points) for count in (channels, columns)
    )
    windows, sums = (task.private(_PLACES * place, "float32") for place in (x_place, sums_place))
    line = _SIDE * points * sums_tile
    result = walked(task.private(_SIDE * tall * line, "float32"), 0, line, sums_tile, 1)
    grid, chunks = (batch, lines, points, filters), (tall, points, columns)

    operands = [
        walked(block, 0, *[_SIDE * each for each in block.strides[1:]], 0),
        walked(windows, 0, points * x_tile, x_tile, 0),
    ]
    source = entry_point("winograd_windows", KERNEL_PARAMETERS, tuned=True)
    task.jobs.append(Job(source, grid, chunks, operands, (*block.strides[1:], x_place, channels), 0))

    for_rows, row_offsets = offsets((tall * points,), (x_tile,), space)
    left = Left(
        walked(windows, 0, x_place, 0, 0), row_offsets, offsets((channels,), (1,), space)[1], channels, points
    )
    weight = packed(conv.weight, "float32", space, _transformed)
    matrices = (
        left,
        Right(walked(weight, 0, *weight.strides)),
        walked(sums, 0, sums_place, points * sums_tile, 1),
    )
    task.jobs.append(
        product_job("float32", (batch, _PLACES, lines, filters), (_PLACES, tall, columns), *matrices)
    )

    operands = [
        walked(sums, 0, points * sums_tile, sums_tile, 0),
        walked(result, 0, _SIDE * line, _SIDE * sums_tile, 0),
    ]
    source = entry_point("winograd_points", KERNEL_PARAMETERS, tuned=True)
    task.jobs.append(Job(source, grid, chunks, operands, (line, sums_tile, sums_place), 0))
    add_epilogue(task, epilogue, out.buffer, result, (_SIDE * tall, width, columns), space)
    return [*jobs, *for_rows, task.job(work)]
