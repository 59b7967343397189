"""Gives each buffer a slot, once for all sizes. A slot is used again after its buffer's last reader."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import count

from infermeta.ir.ops import Sizes
from infermeta.planner import plan
from infermeta.planner.instructions import FIRST_LASTING_BLOCK
from infermeta.planner.launches import views_of
from infermeta.planner.plan import Allocation, Place, Segment, Stage
from infermeta.support.dtypes import BITS


def width_of(dtype: str) -> int:
    return max(BITS[dtype] // 8, 1)


def share_arena(
    segment: Segment, temporaries: Mapping[int, Allocation], hinted_count: Callable[[Sizes], int]
) -> dict[int, Place]:
    """Fills the segment's slots. A buffer takes the free slot that, by the hints, fits it best."""
    touched = [
        [view.buffer for view in views_of(launch) if view.buffer in temporaries]
        for launch in segment.launches
    ]
    last_use = {buffer: position for position, buffers in enumerate(touched) for buffer in buffers}
    places: dict[int, Place] = {}
    sizes: list[int] = []
    free: list[int] = []
    for position, buffers in enumerate(touched):
        for buffer in buffers:
            if buffer in places:
                continue
            size = hinted_count(temporaries[buffer].shape) * width_of(temporaries[buffer].dtype)
            if not free:
                free.append(len(sizes))
                sizes.append(0)
                segment.slots.append([])
            slot = min(free, key=lambda slot: (sizes[slot] < size, abs(sizes[slot] - size)))
            free.remove(slot)
            sizes[slot] = max(sizes[slot], size)
            segment.slots[slot].append(temporaries[buffer])
            places[buffer] = Place("arena", slot)
        free += [places[buffer].position for buffer in dict.fromkeys(buffers) if last_use[buffer] == position]
    return places


def share_blocks(stages: list[Stage], places: dict[int, Place], aliases: Mapping[int, int]) -> None:
    """Adds a block for each buffer that outlasts its segment and has no place. An alias has its original's place."""
    new_blocks = count(FIRST_LASTING_BLOCK)
    free: list[int] = []

    def original(buffer: int) -> int:
        return original(aliases[buffer]) if buffer in aliases else buffer

    def known(stages: list[Stage]) -> set[int]:
        return set(map(original, _touched(stages)))

    def visit(stages: list[Stage]) -> None:
        touched = [known([stage]) - places.keys() for stage in stages]
        spans: dict[int, list[int]] = {}
        for position, buffers in enumerate(touched):
            for buffer in buffers:
                spans.setdefault(buffer, []).append(position)
        for position, stage in enumerate(stages):
            # A buffer that only one arm or loop knows is left to the visit there.
            within = Counter(each for inner in plan.nested(stage) for each in known(inner))
            own = sorted(each for each in touched[position] if len(spans[each]) > 1 or within[each] != 1)
            for buffer in [each for each in own if each not in places]:
                places[buffer] = Place("block", free.pop() if free else next(new_blocks))
            for inner in plan.nested(stage):
                visit(inner)
            free.extend(places[buffer].position for buffer in own if spans[buffer][-1] == position)

    visit(stages)
    places.update({alias: places[original(alias)] for alias in aliases})


def _touched(stages: list[Stage]) -> Iterable[int]:
    for stage in plan.all_stages(stages):
        if isinstance(stage, Segment):
            yield from (allocation.buffer for allocation in stage.allocations)
            yield from (view.buffer for launch in stage.launches for view in views_of(launch))
        elif isinstance(stage, plan.Read | plan.Extern):
            yield from (
                view.buffer for view in (stage.views if isinstance(stage, plan.Extern) else [stage.view])
            )
        elif isinstance(stage, plan.Swap):
            yield from stage
