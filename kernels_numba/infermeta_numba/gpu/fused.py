"""Chooses how the threads share a fused launch."""

from collections.abc import Callable, Sequence
from math import prod

from infermeta.runtime.planning.layout import View, merge_axes
from infermeta.runtime.planning.plan import Body, Fused, Node
from infermeta.runtime.planning.splitting import split_fold, walks_rows_once
from infermeta_numba.gpu.fused_source import Layout, fused_kernel
from infermeta_numba.gpu.machine import Command
from infermeta_numba.gpu.workspace import WIDEST_ACCESS, Workspace

# The body is written out for each element of a vector, and compile time grows with that.
_MOST_UNROLLED_NODES = 256
# Fewer neighbouring threads would use only a part of each cache line that they read.
_FEWEST_NEIGHBOURS = 8
# A lane should walk this many vectors for each time that it joins its totals with the others'. A row that is walked
# again is spread wider, so that the rows at work on a multiprocessor stay in its cache.
_ITEMS_PER_LANE, _ITEMS_PER_LANE_AGAIN = 8, 4
# A split reduction fills the machine this many times, so that the last blocks leave little of it idle.
_WAVES = 4


def fused_commands(fused: Fused, space: Workspace) -> list[Command]:
    parts = _split(_in_memory_order(fused), space) if fused.folded else _with_tail_apart(fused, space)
    return [fused_kernel(part, _layout(part, space), space) for part in parts]


def copy_commands(source: View, target: View, space: Workspace) -> list[Command]:
    body = Body((Node("load", "", source.dtype, (0,)),), (0,))
    return fused_commands(_rearranged(Fused(body, source.shape, (), (source,), (), (target,)), ()), space)


def _with_views(fused: Fused, views: Sequence[View], kept: tuple[int, ...]) -> Fused:
    loads, stores = tuple(views[: len(fused.loads)]), tuple(views[len(fused.loads) :])
    return fused._replace(kept=kept, folded=views[0].shape[len(kept) :], loads=loads, stores=stores)


def _rearranged(fused: Fused, order: Sequence[int], merges: bool = True) -> Fused:
    """The launch with its folded axes in this order."""
    views, rank = fused.loads + fused.stores, len(fused.kept)
    kept, across = merge_axes(fused.kept, [view.strides[:rank] for view in views])
    folded = tuple([fused.folded[axis] for axis in order])
    along = [tuple([view.strides[rank + axis] for axis in order]) for view in views]
    if merges:
        folded, along = merge_axes(folded, along)
    walks = zip(views, across, along, strict=True)
    return _with_views(
        fused, [view._replace(shape=kept + folded, strides=a + b) for view, a, b in walks], kept
    )


def _largest(fused: Fused) -> View:
    """The operand with the most elements in memory, whose reading sets the pace."""
    return max(
        fused.loads + fused.stores,
        key=lambda view: prod(
            [size for size, stride in zip(view.shape, view.strides, strict=True) if stride]
        ),
    )


def _axes_by(fused: Fused, key: Callable[[int], int]) -> list[int]:
    return sorted(range(len(fused.folded)), key=key, reverse=True)


def _in_memory_order(fused: Fused) -> Fused:
    strides = _largest(fused).strides[len(fused.kept) :]
    return _rearranged(fused, _axes_by(fused, lambda axis: abs(strides[axis]) or 1 << 63))


def _vector(fused: Fused, axis: int, size: int, space: Workspace) -> int:
    most = max(_MOST_UNROLLED_NODES // len(fused.body.nodes), 4)
    return space.vector_length([*fused.loads, *fused.stores], axis, size, most)


def _with_tail_apart(fused: Fused, space: Workspace) -> list[Fused]:
    """A long flat launch leaves the elements past its last whole vector to another."""
    if len(fused.kept) != 1 or fused.kept[0] < space.geometry.threads:
        return [fused]
    tail = fused.kept[0] % _vector(fused, 0, WIDEST_ACCESS, space)
    head = fused.kept[0] - tail
    parts = []
    for start, size in ((0, head), (head, tail)):
        views = fused.loads + fused.stores
        moved = [view._replace(shape=(size,), offset=view.offset + start * view.strides[0]) for view in views]
        parts += [_with_views(fused, moved, (size,))] if size else []
    return parts


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _goes_across(fused: Fused) -> bool:
    if not fused.folded or not fused.kept:
        return not fused.folded
    strides = _largest(fused).strides
    return 0 < abs(strides[len(fused.kept) - 1]) < (abs(strides[-1]) or 1 << 63)


def _layout(fused: Fused, space: Workspace) -> Layout:
    warp, block, threads, _ = space.geometry
    across = _goes_across(fused)
    axes = fused.kept if across else fused.kept + fused.folded
    vector = _vector(fused, len(axes) - 1, axes[-1], space) if axes else 1
    rows, items = prod(fused.kept), prod(fused.folded)
    if across:
        rows //= vector
        wanted = min(_power_of_two(-(-threads // rows)), _power_of_two(items))
        return Layout(
            across, vector, min(wanted, block // min(warp, _FEWEST_NEIGHBOURS, _power_of_two(rows)))
        )
    items //= vector
    lanes = min(block, _power_of_two(items))
    enough = _ITEMS_PER_LANE if walks_rows_once(fused) else _ITEMS_PER_LANE_AGAIN
    while lanes > _FEWEST_NEIGHBOURS and items < enough * lanes and rows * lanes > threads:
        lanes //= 2
    return Layout(across, vector, lanes)


def _split(fused: Fused, space: Workspace) -> list[Fused]:
    """Rows too few to fill the machine are cut into parts, whose totals a second launch joins."""
    if not (space.tuned and walks_rows_once(fused)):
        return [fused]
    across, vector, lanes = _layout(fused, space)
    busy = prod(fused.kept) * lanes // (vector if across else 1)
    work = prod(fused.kept + fused.folded) // vector
    most = min(_WAVES * space.geometry.threads, work // _ITEMS_PER_LANE) // busy
    longest_first = _rearranged(fused, _axes_by(fused, fused.folded.__getitem__), merges=False)
    length = longest_first.folded[0]
    most = min(most, length // 2)
    if most < _WAVES:
        return [fused]
    # Parts that are a whole number of vectors keep their accesses aligned, and a rest takes a launch of its own.
    cuts_vectors = not across and length == fused.folded[-1]
    unit = _vector(fused, len(fused.kept + fused.folded) - 1, WIDEST_ACCESS, space) if cuts_vectors else 1
    parts = min(range(most, most // 2, -1), key=lambda count: (length // count % unit != 0, length % count))
    return [_in_memory_order(part) for part in split_fold(longest_first, parts, space.temporary)]
