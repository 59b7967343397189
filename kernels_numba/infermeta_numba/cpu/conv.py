"""Convolution: a matrix product over windows read in place, or tap by tap if a group has few filters."""

from functools import cache, reduce
from operator import add
from typing import NamedTuple

from infermeta.planner.launches import Conv, Element
from infermeta.planner.layout import View, row_major
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, larger, plain, product
from infermeta_numba.cpu.copies import copy_jobs, in_wide_floats, offsets
from infermeta_numba.cpu.jobs import Job, even_chunk
from infermeta_numba.cpu.matmul import product_jobs
from infermeta_numba.cpu.source import Source
from infermeta_numba.shared.workspace import Numbers, Workspace

_FEWEST_FILTERS = 3
# The tap by tap kernel sums this many elements at a time, in the first-level cache, in whole groups of
# vectors.
_BAND = 2048
_GROUP = 32


class _Windows(NamedTuple):
    """Where the windows are in the padded input `x`."""

    x: View[Number]
    groups: Number
    between: Numbers
    taps: Numbers
    within: Numbers


def conv_jobs(conv: Conv[Number], space: Workspace) -> list[Job]:
    return in_wide_floats(conv.out, space, lambda out: _jobs(conv, out, space))


def _jobs(conv: Conv[Number], out: View[Number], space: Workspace) -> list[Job]:
    x, weight = conv.x, conv.weight
    by_taps = space.tuned and bool(out.shape[1] // conv.groups < _FEWEST_FILTERS)
    jobs: list[Job] = []
    if by_taps or x.dtype != out.dtype or reduce(add, conv.before + conv.after, 0):
        jobs, x = _padded(conv, out.dtype, by_taps, space)
    if (by_taps and weight.dtype != out.dtype) or weight.strides != row_major(weight.shape):
        dense = space.temporary(weight.shape, out.dtype)
        jobs += copy_jobs(weight, dense, space)
        weight = dense
    between, within = (
        tuple([by * stride for by, stride in zip(steps, x.strides[2:], strict=True)])
        for steps in (conv.strides, conv.dilations)
    )
    windows = _Windows(x, conv.groups, between, weight.shape[1:], (x.strides[1], *within))
    return jobs + (_tap_jobs if by_taps else _product_jobs)(windows, weight, out, space)


def _padded(
    conv: Conv[Number], dtype: str, by_taps: bool, space: Workspace
) -> tuple[list[Job], View[Number]]:
    x = conv.x
    sizes = [
        before + size + after
        for before, size, after in zip(conv.before, x.shape[2:], conv.after, strict=True)
    ]
    slack: Number = 0
    if by_taps:
        # That kernel walks several rows as one, and runs on to the end of a group of vectors.
        sizes[-1] += -sizes[-1] % conv.strides[-1]
        slack = _GROUP * conv.strides[-1]
    shape = (*x.shape[:2], *sizes)
    whole = space.temporary((product(shape) + slack,), dtype)
    padded = whole._replace(
        shape=shape, strides=tuple([product(shape[axis + 1 :]) for axis in range(len(shape))])
    )
    corner = sum(count * stride for count, stride in zip(conv.before, padded.strides[2:], strict=True))
    inside = padded._replace(shape=x.shape, offset=corner)
    return copy_jobs(Element(0, dtype), whole, space) + copy_jobs(x, inside, space), padded


def _product_jobs(windows: _Windows, weight: View[Number], out: View[Number], space: Workspace) -> list[Job]:
    x, groups = windows.x, windows.groups
    batch, filters = out.shape[0], out.shape[1] // groups
    depth, points = product(windows.taps), product(out.shape[2:])
    left = x._replace(strides=(x.strides[0], windows.taps[0] * x.strides[1], 0, 0))
    right = weight._replace(shape=(batch, groups, depth, filters), strides=(0, filters * depth, 1, depth))
    # Vectors run along the filters, whose weights can be packed once, and not along the points.
    strides = (groups * filters * points, filters * points, 1, points)
    result = out._replace(shape=(batch, groups, points, filters), strides=strides)
    for_points, point_offsets = offsets(out.shape[2:], windows.between, space)
    for_taps, tap_offsets = offsets(windows.taps, windows.within, space)
    return for_points + for_taps + product_jobs(left, point_offsets, tap_offsets, right, result, space)


@cache
def _tap_source(dtype: str, stride: int | None, together: int) -> str:
    """Rows of the output are `pitch` apart in the sums, so one loop serves them all. Gaps go unused."""
    code = Source({"x": dtype, "weight": dtype, "out": dtype}, ("taps", "offsets", "pitch"), tuned=True)
    code.add("x, weight = x_start, weight_start")
    span = f"for point in range(((rows - 1) * pitch + columns + {_GROUP - 1}) & {-_GROUP})"
    with code.block(span):
        code.add(f"store_{dtype}_sums(scratch, point, {dtype}(0))")
    with code.block(f"for tap in range(0, taps, {together})"):
        for k in range(together):
            code.add(
                f"w{k} = {code.load('weight', f'tap + {k}')}", f"at{k} = load_int64_words(offsets, tap + {k})"
            )
        with code.block(span):
            code.add(f"total = load_{dtype}_sums(scratch, point)")
            for k in range(together):
                term = code.load("x", f"at{k} + point * {stride or 'x_column'}")
                code.add(f"total = multiply_add(w{k}, {term}, total)")
            code.add(f"store_{dtype}_sums(scratch, point, total)")
    with code.rows(["out"]), code.block("for column in range(columns)"):
        code.store("out", "column", f"load_{dtype}_sums(scratch, row * pitch + column)")
    return code.text()


def _tap_jobs(windows: _Windows, weight: View[Number], out: View[Number], space: Workspace) -> list[Job]:
    x, groups, taps = windows.x, windows.groups, product(windows.taps)
    filters, lone_row = out.shape[1] // groups, (0,) * (len(out.shape) == 3)
    grid = (out.shape[0], groups, filters, *(1 for _ in lone_row), *out.shape[2:])
    between = (*lone_row, *windows.between)
    operands = [
        x._replace(strides=(x.strides[0], windows.taps[0] * x.strides[1], 0, *between)),
        weight._replace(strides=(0, filters * taps, taps, *(0 for _ in between))),
        out._replace(strides=row_major(grid)),
    ]
    pitch = between[-2] // between[-1]
    chunks = (even_chunk(grid[-2], larger(_BAND // larger(pitch, 1), 1)), even_chunk(grid[-1], _BAND))
    together = next(count for count in (9, 7, 5, 4, 3, 2, 1) if taps % count == 0)
    source = _tap_source(out.dtype, plain(between[-1], (1, 2)), together)
    scratch = ((chunks[0] - 1) * pitch + chunks[1] + _GROUP) * width_of(out.dtype)
    filling, table = offsets(windows.taps, windows.within, space)
    return [
        *filling,
        Job(source, grid, chunks, operands, (taps, table, pitch), product([*grid, taps, 2]), scratch),
    ]
