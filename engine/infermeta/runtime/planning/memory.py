"""Lays the temporary buffers out in one arena. A buffer's bytes are used again after its last launch."""

from bisect import insort
from collections.abc import Mapping, Sequence

from infermeta.runtime.planning.plan import Launch, views_of

ALIGNMENT = 256


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def lay_out(launches: Sequence[Launch], sizes: Mapping[int, int]) -> tuple[dict[int, int], int]:
    """The offset of each buffer in `sizes` that a launch touches, and the size of the arena, in bytes."""
    touched = [{view.buffer for view in views_of(launch) if view.buffer in sizes} for launch in launches]
    last_use = {buffer: position for position, buffers in enumerate(touched) for buffer in buffers}
    offsets: dict[int, int] = {}
    live: list[tuple[int, int]] = []
    total = 0
    for position, buffers in enumerate(touched):
        for buffer in [each for each in buffers if each not in offsets]:
            size, start = aligned(sizes[buffer]), 0
            for taken_from, taken_to in live:
                if taken_from - start >= size:
                    break
                start = taken_to
            offsets[buffer] = start
            insort(live, (start, start + size))
            total = max(total, start + size)
        for buffer in buffers:
            if last_use[buffer] == position:
                live.remove((offsets[buffer], offsets[buffer] + aligned(sizes[buffer])))
    return offsets, total
