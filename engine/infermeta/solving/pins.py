"""From shapes that a check refused back to the model's dims, so that nearer sizes can be sought."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from infermeta.graph.checker import check_graph
from infermeta.graph.model import Graph, with_defaults_replaced
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import Meta, raw_meta
from infermeta.solving.nearest import Refusal
from infermeta.solving.size_set import Point
from infermeta.solving.solution import Solution
from infermeta.solving.wording import refusal_text
from infermeta.support.errors import InputError


class Refused(NamedTuple):
    refusals: list[Refusal]
    solution: Solution

    @property
    def texts(self) -> list[str]:
        return [refusal_text(refusal, self.solution.is_sufficient) for refusal in self.refusals]


def refused_pins(
    registry: Registry, graph: Graph, chosen: Mapping[str, Meta], assume: Sequence[str], allow_empty: bool
) -> Refused | None:
    """None where the pinned sizes are not at fault, or where nothing can be proved."""
    declared = with_defaults_replaced(graph, chosen).inputs
    opened = {name: _opened(meta, declared[name]) for name, meta in chosen.items()}
    try:
        report = check_graph(registry, graph, opened, assume, allow_empty)
        given: Point = {}
        for name, meta in chosen.items():
            for size, dim in zip(
                meta.shape or (), getattr(report.inputs[name], "shape", None) or (), strict=True
            ):
                if isinstance(size, int) and size >= 0 and str(dim) in report.dims:
                    if given.get(str(dim), size) != size:
                        return None
                    given[str(dim)] = size
        if not report.ok:
            return None
        solution = Solution(registry, report)
        found = solution.refusals(given)
    except InputError:
        return None
    return Refused(found, solution) if found else None


def _opened(pinned: Meta, declared: object) -> Meta:
    """The file's dim in place of each size. A tensor whose elements are pinned keeps its shape."""
    if pinned.shape is None or pinned.value is not None:
        return pinned
    own = declared.shape if isinstance(declared, Meta) and declared.shape else (-1,) * len(pinned.shape)
    shape = [
        was if isinstance(now, int) and now >= 0 else now for was, now in zip(own, pinned.shape, strict=True)
    ]
    return raw_meta(tuple(shape), pinned.dtype)
