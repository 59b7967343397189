"""Chooses how the threads share a fused launch."""

from functools import reduce

from infermeta.planner.launches import Fused
from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.words import Number, ceil_div, larger, plain, product, smaller, where
from infermeta_numba.gpu.commands import Command
from infermeta_numba.gpu.elementwise import elementwise_kernel
from infermeta_numba.gpu.rows import Layout, rows_kernel
from infermeta_numba.gpu.variant import LaunchVariant, longest_vector
from infermeta_numba.shared.analysis import stages_of
from infermeta_numba.shared.bodies import merged, moves_in_rows, rearranged
from infermeta_numba.shared.splitting import split_fold, walks_rows_once
from infermeta_numba.shared.workspace import Numbers

# A lane holds so many elements of a row at most, and the body is written out for each.
_MOST_HELD, _MOST_HELD_NODES = 32, 1024
# A row must have this many vectors for its edges to be worth taking apart.
_FEWEST_VECTORS = 8
# Fewer neighbouring threads would use only a part of each cache line that they read.
_FEWEST_NEIGHBOURS = 8
# A lane should walk this many vectors for each time that it joins its totals with the others'. A row that is needed
# again is spread wider, so that it fits in registers, or else stays in the cache.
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
        return [elementwise_kernel(fused, variant)]
    parts = _split(_in_memory_order(fused), variant)
    return [
        rows_kernel(part, _layout(part, variant), variant)
        if part.folded
        else elementwise_kernel(part, variant)
        for part in parts
    ]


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


def _power_of_two(least: Number) -> Number:
    return 1 << (least - 1).bit_length()


def _goes_across(fused: Fused[Number]) -> bool:
    distances = _distances(fused)
    return bool(fused.kept and distances[len(fused.kept) - 1] < distances[-1])


def _layout(fused: Fused[Number], variant: LaunchVariant) -> Layout:
    warp, block, threads, *_ = variant.geometry
    across = _goes_across(fused)
    axes = fused.kept if across else fused.kept + fused.folded
    longest = longest_vector(fused, len(axes) - 1) if variant.tuned else 1
    vector = variant.vector_length(fused.loads + fused.stores, len(axes) - 1, axes[-1], longest)
    rows, items = product(fused.kept), product(fused.folded)
    if across:
        rows //= vector
        wanted = _power_of_two(smaller(ceil_div(threads, rows), items))
        neighbours = smaller(min(warp, _FEWEST_NEIGHBOURS), _power_of_two(rows))
        return Layout(across, vector, smaller(wanted, block // neighbours))
    # The edges of a row take up to two vectors' worth of lanes.
    longest = min(longest, block // 2)
    lead = _lead(fused) if vector < longest and items >= _FEWEST_VECTORS * longest else None
    vector = longest if lead else vector
    items //= vector
    once = walks_rows_once(fused)
    enough = items // _ITEMS_PER_LANE if once else _power_of_two(ceil_div(items, _ITEMS_PER_LANE_AGAIN))
    # More lanes than this would each have too little to do, and are not needed to fill the machine.
    most = larger(larger(enough, threads // rows), _FEWEST_NEIGHBOURS)
    lanes = smaller(smaller(_power_of_two(items), block), 1 << most.bit_length() - 1)
    lanes = larger(lanes, 2 * vector) if lead else lanes
    if once or not variant.tuned:
        return Layout(across, vector, lanes, 0, lead)
    most_held = min(_MOST_HELD, _MOST_HELD_NODES // len(fused.body.nodes)) // vector
    held = plain(_power_of_two(ceil_div(items, lanes)), [1 << bits for bits in range(most_held.bit_length())])
    return Layout(across, vector, lanes, held or 0, lead)


def _lead(fused: Fused[Number]) -> View[Number] | None:
    """An operand whose rows are dense, and not shared."""
    views = [
        view for view in fused.loads + fused.stores if view.buffer != POSITIONS and len(fused.folded) == 1
    ]
    return next((x for x in views if (x.strides[-1] == 1) & product([by != 0 for by in x.strides])), None)


def _split(fused: Fused[Number], variant: LaunchVariant) -> list[Fused[Number]]:
    """Rows too few to fill the machine are cut into parts, whose totals a second launch joins."""
    if not (variant.tuned and walks_rows_once(fused)):
        return [fused]
    across, vector, lanes, *_ = _layout(fused, variant)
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
