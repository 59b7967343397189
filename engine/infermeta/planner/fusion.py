"""Gathers the maps and reductions of a segment into kernels.

Work is visited last to first. A piece joins the first launch that reads its result, or else the launch right after
it. Either way it only moves later, and never past a reader, so the order stays valid.
"""

from collections.abc import Iterable, Mapping

from infermeta.planner.fused_group import FusedGroup
from infermeta.planner.launches import Element, Gather, Launch, Scatter, Unfused, views_of
from infermeta.planner.proofs import Prover
from infermeta.planner.strided_rewrites import Fusible, Rewriter
from infermeta.symbolic.dims import Size

_AFTER_THE_SEGMENT = -1


def fuse(
    rewriter: Rewriter, lasting: Iterable[int], scalars: Mapping[int, Element], prover: Prover
) -> tuple[list[Launch[Size]], list[tuple[str, ...]]]:
    """The launches, and the sources of each. `lasting` are the buffers that are read after the segment."""
    launches: list[FusedGroup | Unfused[Size]] = []  # last first
    readers: dict[int, set[int]] = {buffer: {_AFTER_THE_SEGMENT} for buffer in lasting}
    sources: dict[int, list[str]] = {}
    for work, source in reversed(rewriter.work):
        buffer = work.out.buffer
        reading = readers.get(buffer)
        if not reading and not isinstance(work, Gather | Scatter):
            continue
        position = None
        if reading and isinstance(work, Fusible):
            first = max(reading)
            reader = launches[first] if first >= 0 and buffer not in rewriter.pieced else None
            last = launches[-1] if launches else None
            prover.facts.refill()
            if (
                isinstance(reader, FusedGroup)
                and buffer in rewriter.turned
                and not reader.walks_densely(buffer)
            ):
                reader = last = None  # The work is better left as the epilogue of its convolution.
            if isinstance(reader, FusedGroup) and reader.inline(work, stored=len(reading) > 1):
                position = first
            elif isinstance(last, FusedGroup) and first != len(launches) - 1 and last.adjoin(work):
                position = len(launches) - 1
        if position is None:
            position = len(launches)
            launches.append(FusedGroup(work, prover) if isinstance(work, Fusible) else work)
        sources.setdefault(position, []).insert(0, source)
        for view in work.inputs if isinstance(work, Fusible) else views_of(work)[1:]:
            readers.setdefault(view.buffer, set()).add(position)
    finished: list[Launch[Size]] = [
        each.finish(scalars) if isinstance(each, FusedGroup) else each for each in reversed(launches)
    ]
    return finished, [tuple(dict.fromkeys(filter(None, each))) for each in reversed(sources.values())]
