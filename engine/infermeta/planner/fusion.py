"""Gathers the maps and reductions of a segment into kernels.

Work is visited last to first. A piece joins the first launch that reads its result, or else the launch right after
it. Either way it only moves later, and never past a reader, so the order stays valid.
"""

from collections.abc import Iterable, Mapping
from math import prod

from infermeta.planner.fused_group import FusedGroup
from infermeta.planner.launches import Conv, Element, Gather, Launch, MatMul, Scatter, Unfused, views_of
from infermeta.planner.proofs import Prover
from infermeta.planner.strided_rewrites import Fusible, Rewriter
from infermeta.symbolic.dims import Size

_AFTER_THE_SEGMENT = -1


def _whole_inputs(work: Fusible) -> set[int]:
    """The buffers of those that are not broadcast."""
    return {
        view.buffer
        for view in work.inputs
        if all(stride != 0 or size == 1 for size, stride in zip(view.shape, view.strides, strict=True))
    }


def _products_behind(rewriter: Rewriter) -> dict[int, int]:
    """For each buffer that maps make of the whole result of a product or a convolution, the place of the latest."""
    behind: dict[int, int] = {}
    counts: dict[int, Size] = {}
    for position, (work, _) in enumerate(rewriter.work):
        if isinstance(work, MatMul | Conv):
            behind[work.out.buffer], counts[position] = position, prod(work.out.shape)
        elif isinstance(work, Fusible) and not work.axes:
            found = [behind[view.buffer] for view in work.inputs if view.buffer in behind]
            if found and counts[max(found)] == prod(work.out.shape):
                behind[work.out.buffer] = max(found)
    return behind


def fuse(
    rewriter: Rewriter,
    lasting: Iterable[int],
    scalars: Mapping[int, Element],
    prover: Prover,
    has_epilogues: bool,
) -> tuple[list[Launch[Size]], list[tuple[str, ...]]]:
    """The launches, and the sources of each. `lasting` are the buffers that are read after the segment."""
    launches: list[FusedGroup | Unfused[Size]] = []  # last first
    readers: dict[int, set[int]] = {buffer: {_AFTER_THE_SEGMENT} for buffer in lasting}
    sources: dict[int, list[str]] = {}
    behind = _products_behind(rewriter) if has_epilogues else {}
    # The product that each launch may become the epilogue of.
    followed: dict[int, int | None] = {}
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
            # What follows another product is better left as that one's epilogue, or more tensors would be kept.
            if (own := behind.get(buffer)) is not None:
                if followed.get(len(launches) - 1) not in (None, own):
                    last = None
                if followed.get(first) not in (None, own) and len(_whole_inputs(work)) > 1:
                    reader = None
            if isinstance(reader, FusedGroup) and reader.inline(work, stored=len(reading) > 1):
                position = first
            elif isinstance(last, FusedGroup) and first != len(launches) - 1 and last.adjoin(work):
                position = len(launches) - 1
        if position is None:
            position = len(launches)
            followed[position] = behind.get(buffer)
            launches.append(FusedGroup(work, prover) if isinstance(work, Fusible) else work)
        sources.setdefault(position, []).insert(0, source)
        for view in work.inputs if isinstance(work, Fusible) else views_of(work)[1:]:
            readers.setdefault(view.buffer, set()).add(position)
    finished: list[Launch[Size]] = [
        each.finish(scalars) if isinstance(each, FusedGroup) else each for each in reversed(launches)
    ]
    return finished, [tuple(dict.fromkeys(filter(None, each))) for each in reversed(sources.values())]
