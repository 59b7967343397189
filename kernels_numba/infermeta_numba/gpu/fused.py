"""Chooses how the threads share a fused launch."""

from functools import reduce

from infermeta.planner.launches import Fused
from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.words import Number, ceil_div, larger, product, smaller, where
from infermeta_numba.gpu.commands import Command
from infermeta_numba.gpu.fused_source import Layout, fused_kernel
from infermeta_numba.gpu.variant import WIDEST_ACCESS, LaunchVariant
from infermeta_numba.shared.analysis import stages_of
from infermeta_numba.shared.bodies import merged, moves_in_rows, rearranged, with_views
from infermeta_numba.shared.splitting import split_fold, walks_rows_once
from infermeta_numba.shared.workspace import Numbers

# The body is written out for each element of a vector, and compile time grows with that.
_MOST_UNROLLED_NODES = 256
# Fewer neighbouring threads would use only a part of each cache line that they read.
_FEWEST_NEIGHBOURS = 8
# A lane should walk this many vectors for each time that it joins its totals with the others'. A row that is walked
# again is spread wider, so that the rows at work on a multiprocessor stay in its cache.
_ITEMS_PER_LANE, _ITEMS_PER_LANE_AGAIN = 8, 4
# A split reduction fills the machine this many times, so that the last blocks leave little of it idle.
_WAVES = 4
# The distance between neighbours along an axis that is broadcast, which is thus walked outermost.
_FAR = 1 << 61


def fused_commands(fused: Fused[Number], variant: LaunchVariant) -> list[Command]:
    rank, axes = len(fused.kept), range(len(fused.kept + fused.folded))
    if (
        fused.folded
        and not any(stages_of(fused.body))
        and all(moves_in_rows(view, rank) for view in fused.stores)
    ):
        # Rows with no reduction only spare some work, which is not worth the threads that they would tie up.
        fused = merged(rearranged(fused, axes, len(axes)))
    if not fused.folded:
        return _with_tail_apart(fused, variant)
    parts = _split(_in_memory_order(fused), variant)
    return [fused_kernel(part, _layout(part, variant), variant) for part in parts]


def _distances(fused: Fused[Number]) -> Numbers:
    """Between neighbours along each axis, in the operand with the most elements, whose reading sets the pace."""
    most: Number = 0
    strides: Numbers = (0,) * len(fused.kept + fused.folded)
    for view in fused.loads + fused.stores:
        if view.buffer != POSITIONS:
            count = product([where(by, size, 1) for size, by in zip(view.shape, view.strides, strict=True)])
            strides = tuple([where(count > most, *pair) for pair in zip(view.strides, strides, strict=True)])
            most = larger(most, count)
    return tuple([where(stride, abs(stride), _FAR) for stride in strides])


def _greatest_first(fused: Fused[Number], keys: Numbers) -> Fused[Number]:
    """The launch with its folded axes in the order of their keys."""
    rank = len(fused.kept)
    order = sorted(range(len(keys)), key=lambda axis: keys[axis], reverse=True)
    return rearranged(fused, [*range(rank), *[rank + axis for axis in order]], rank)


def _in_memory_order(fused: Fused[Number]) -> Fused[Number]:
    return merged(_greatest_first(fused, _distances(fused)[len(fused.kept) :]))


def _vector(fused: Fused[Number], axis: int, size: Number, variant: LaunchVariant) -> int:
    most = max(_MOST_UNROLLED_NODES // len(fused.body.nodes), 4)
    return variant.vector_length(fused.loads + fused.stores, axis, size, most)


def _with_tail_apart(fused: Fused[Number], variant: LaunchVariant) -> list[Command]:
    """A long flat launch leaves the elements past its last whole vector to another."""
    long_from = max(variant.geometry.threads, WIDEST_ACCESS)
    if variant.tuned and len(fused.kept) == 1:
        (size,), vector = fused.kept, _vector(fused, 0, WIDEST_ACCESS, variant)
        tail = size % vector
        if vector > 1 and (size >= long_from) & (tail != 0):
            return [
                fused_kernel(_stretch(fused, 0, size - tail), Layout(True, vector, 1), variant),
                fused_kernel(_stretch(fused, size - tail, tail), Layout(True, 1, 1), variant),
            ]
    return [fused_kernel(fused, _layout(fused, variant), variant)]


def _stretch(flat: Fused[Number], start: Number, size: Number) -> Fused[Number]:
    def moved(view: View[Number]) -> View[Number]:
        return view._replace(shape=(size,), offset=view.offset + start * view.strides[0])

    return with_views(flat, moved, 1)


def _power_of_two(least: Number) -> Number:
    return 1 << (least - 1).bit_length()


def _goes_across(fused: Fused[Number]) -> bool:
    if not fused.folded or not fused.kept:
        return not fused.folded
    distances = _distances(fused)
    return bool(distances[len(fused.kept) - 1] < distances[-1])


def _layout(fused: Fused[Number], variant: LaunchVariant) -> Layout:
    warp, block, threads, _ = variant.geometry
    across = _goes_across(fused)
    axes = fused.kept if across else fused.kept + fused.folded
    vector = _vector(fused, len(axes) - 1, axes[-1], variant) if axes else 1
    if not fused.folded:
        return Layout(across, vector, 1)
    rows, items = product(fused.kept), product(fused.folded)
    if across:
        rows //= vector
        wanted = _power_of_two(smaller(ceil_div(threads, rows), items))
        neighbours = smaller(min(warp, _FEWEST_NEIGHBOURS), _power_of_two(rows))
        return Layout(across, vector, smaller(wanted, block // neighbours))
    items //= vector
    enough = _ITEMS_PER_LANE if walks_rows_once(fused) else _ITEMS_PER_LANE_AGAIN
    # More lanes than this would each have too little to do, and are not needed to fill the machine.
    most = larger(larger(items // enough, threads // rows), _FEWEST_NEIGHBOURS)
    return Layout(across, vector, smaller(smaller(_power_of_two(items), block), 1 << most.bit_length() - 1))


def _split(fused: Fused[Number], variant: LaunchVariant) -> list[Fused[Number]]:
    """Rows too few to fill the machine are cut into parts, whose totals a second launch joins."""
    if not (variant.tuned and walks_rows_once(fused)):
        return [fused]
    across, vector, lanes = _layout(fused, variant)
    busy = product(fused.kept) * lanes // (vector if across else 1)
    work = product(fused.kept + fused.folded) // vector
    longest = reduce(larger, fused.folded)
    most = smaller(smaller(_WAVES * variant.geometry.threads, work // _ITEMS_PER_LANE) // busy, longest // 2)
    if most < _WAVES:
        return [fused]
    # Parts of this length keep their accesses aligned. A rest takes a launch of its own.
    length = _power_of_two(ceil_div(longest, most))
    parts = split_fold(_greatest_first(fused, fused.folded), longest // length, variant.space, length)
    return [_in_memory_order(part) for part in parts]
