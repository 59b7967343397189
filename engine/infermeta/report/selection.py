"""Picks values of a report by name, and tells where the dims of one came from."""

from collections import defaultdict
from typing import TypedDict

from infermeta.graph.meter import facts_of
from infermeta.graph.model import port_names
from infermeta.graph.origins import Occurrence, Origins
from infermeta.graph.report import Report
from infermeta.meta import AnyMeta, Element, Meta, raw_meta
from infermeta.support.errors import InputError, did_you_mean
from infermeta.support.patterns import matching
from infermeta.symbolic.dims import Dim, Size, symbols_of

# A size that one node makes of another, as a strided window does, is followed through this many such nodes.
_MAX_CHANGES = 200

# A place where a size was made. It is written as a call, since `from` is a reserved word.
Change = TypedDict(
    "Change",
    {
        "size": int | str,
        "value": str,
        "axis": int | None,
        "node": str | None,
        "from": str,
        "through": list[str],
    },
)


class AxisHistory(TypedDict):
    axis: int
    size: int | str
    steps: list[Change]


def select(report: Report, pattern: str) -> list[str]:
    names = matching(pattern, report.values)
    if not names:
        raise InputError(f"no value matches {pattern}{did_you_mean(pattern, report.values)}")
    return names


def find_value(report: Report, name: str) -> str:
    """A node's name stands for its first output."""
    if name in report.values:
        return name
    for node in report.graph.nodes:
        if node.name == name and port_names(node.outputs):
            return port_names(node.outputs)[0]
    raise InputError(
        f"there is no value {name}{did_you_mean(name, report.values) or '; --values lists them'}"
    )


def why(report: Report, name: str) -> list[AxisHistory]:
    """For each axis, the places that made its size, from the value back to an input, a constant or an op."""
    meta = report.values[name]
    if not isinstance(meta, Meta) or meta.shape is None:
        return []
    tracer = _Tracer(report)
    return [
        {"axis": axis, "size": _json(size), "steps": tracer.steps(name, axis, size)}
        for axis, size in enumerate(meta.shape)
    ]


def _json(size: Size) -> int | str:
    return size if isinstance(size, int) else str(size)


class _Tracer:
    def __init__(self, report: Report) -> None:
        self.origins = Origins(report.graph, facts_of(report))
        # A branch that is never taken leaves its values without a meta.
        self.values: dict[str, AnyMeta] = defaultdict(lambda: raw_meta(None, None), report.values)

    def steps(self, name: str, axis: int, size: Size) -> list[Change]:
        """Breadth first, as a sum of two dims has two histories. Histories that meet are told once."""
        pending: list[tuple[str, int | None, Size]] = [(name, axis, size)]
        steps: dict[object, Change] = {}
        for value, at, wanted in pending:
            trail = self.origins.trace(self.values, value, at, wanted)
            end = trail[-1]
            if (key := (end.value, wanted)) in steps or len(steps) == _MAX_CHANGES:
                continue
            steps[key] = {
                "size": _json(wanted),
                "value": end.value,
                "axis": end.axis,
                "node": end.node.name if end.node else None,
                "from": self.origins.describe(end),
                "through": [step.node.name for step in trail[:-1] if step.node],
            }
            pending += self._ingredients(end, wanted)
        return list(steps.values())

    def _ingredients(self, step: Occurrence, size: Size) -> list[tuple[str, int | None, Size]]:
        """The dims and elements of the node's operands that are formulas in some of the size's own names."""
        found: list[tuple[str, int | None, Size]] = []
        for name in port_names(step.node.inputs) if step.node else ():
            if isinstance(meta := self.values[name], Meta):
                places: list[tuple[int | None, Element]] = [*enumerate(meta.shape or ())]
                places += [(None, element) for element in meta.value or ()]
                found += [
                    (name, at, part)
                    for at, part in places
                    if isinstance(part, Dim) and part.symbols <= symbols_of(size)
                ]
        return found
