"""Where a dim of a value came from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from infermeta.graph.model import Graph, Node, port_names
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import AnyMeta, Meta, Shape
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.facts import Facts

_MAX_NOTES = 4


class Occurrence(NamedTuple):
    """A place where the size stands: an axis of a value, or, with no axis, one of its elements."""

    value: str
    axis: int | None
    node: Node | None


class Origins:
    def __init__(self, graph: Graph, facts: Facts | None = None) -> None:
        self.inputs = graph.inputs
        self.facts = facts or Facts()
        self.producers: dict[str, Node] = {}
        pending = [graph]
        while pending:
            for node in pending.pop().nodes:
                self.producers.update(dict.fromkeys(port_names(node.outputs), node))
                pending += [value for value in node.attrs.values() if isinstance(value, Graph)]
        self._traced: dict[tuple[str, int | None, Size], Occurrence] = {}

    def trace(
        self, values: Mapping[str, AnyMeta], value: str, axis: int | None, size: Size
    ) -> list[Occurrence]:
        """Back from the value, for as long as a node got the size from one of its inputs."""
        occurrences = [Occurrence(value, axis, self.producers.get(value))]
        while (earlier := self._earlier(values, occurrences[-1], size)) is not None:
            occurrences.append(earlier)
        return occurrences

    def _earlier(
        self, values: Mapping[str, AnyMeta], occurrence: Occurrence, size: Size
    ) -> Occurrence | None:
        if occurrence.node is None:
            return None
        from_end = (
            None if occurrence.axis is None else len(_shape(values[occurrence.value])) - occurrence.axis
        )
        options = []
        for name in port_names(occurrence.node.inputs):
            meta = values[name]
            if isinstance(meta, Meta) and meta.shape is not None:
                for axis in self.axes_of(meta, size):
                    moved = axis != occurrence.axis and len(meta.shape) - axis != from_end
                    options.append((2 * moved, Occurrence(name, axis, self.producers.get(name))))
                if (
                    meta.value
                    and meta.dtype != "bool"
                    and any(type(v) is not float and v == size for v in meta.value)
                ):
                    options.append((1, Occurrence(name, None, self.producers.get(name))))
        return min(options, key=lambda option: option[0])[1] if options else None

    def axes_of(self, meta: Meta, size: Size) -> list[int]:
        wanted = self.facts.size(size)
        return [
            axis
            for axis, dim in enumerate(meta.shape or ())
            if isinstance(dim, int | Dim) and self.facts.size(dim) == wanted
        ]

    def source(self, values: Mapping[str, AnyMeta], occurrence: Occurrence, size: Size) -> Occurrence:
        """The end of the trace. Many errors in one long graph share the walk."""
        walked = []
        while (key := (occurrence.value, occurrence.axis, size)) not in self._traced:
            walked.append(key)
            earlier = self._earlier(values, occurrence, size)
            if earlier is None:
                self._traced[key] = occurrence
            occurrence = earlier or occurrence
        self._traced.update(dict.fromkeys(walked, self._traced[key]))
        return self._traced[key]

    def describe(self, occurrence: Occurrence) -> str:
        if occurrence.node is not None:
            return f"{occurrence.node.name} ({occurrence.node.op})"
        where = "an element" if occurrence.axis is None else f"axis {occurrence.axis}"
        return (
            f"{where} of the {'input' if occurrence.value in self.inputs else 'constant'} {occurrence.value}"
        )

    def notes(
        self, values: Mapping[str, AnyMeta], node: Node, quoted: tuple[object, ...], guards: Sequence[Guard]
    ) -> list[str]:
        """For each size that a refusal quotes, where the node's operands got it, and who else has a say in it."""
        notes: dict[str, None] = {}
        names: set[str] = set()
        for size in _clashing(quoted):
            for name in port_names(node.inputs):
                if isinstance(meta := values[name], Meta) and (axes := self.axes_of(meta, size)):
                    end = self.source(values, Occurrence(name, axes[0], self.producers.get(name)), size)
                    origin = "" if end.value == name and end.node is None else f", from {self.describe(end)}"
                    notes[f"axis {axes[0]} of {name} is {size}{origin}"] = None
                    at_end = size if end.axis is None else _shape(values[end.value])[end.axis]
                    names.update(*[dim.symbols for dim in (size, at_end) if isinstance(dim, Dim)])
        related = (
            [guard for guard in guards if not guard.condition.symbols.isdisjoint(names)] if names else []
        )
        return [*notes][:_MAX_NOTES] + [f"{g.node} ({g.op}) needs {g}" for g in related[-_MAX_NOTES:]]


def _shape(meta: AnyMeta) -> Shape:
    return (meta.shape or ()) if isinstance(meta, Meta) else ()


def _clashing(quoted: tuple[object, ...]) -> list[Size]:
    """The sizes that a message quotes; of two shapes, those in which they differ."""
    sizes = [part for part in quoted if type(part) in (int, Dim)]
    shapes = [
        part.shape if isinstance(part, Meta) else part for part in quoted if isinstance(part, tuple | Meta)
    ]
    match sizes, shapes:
        case [], [tuple(first), tuple(second)] if len(first) == len(second):
            sizes = [dim for pair in zip(first, second, strict=True) if pair[0] != pair[1] for dim in pair]
    found: list[Size] = leaves(tuple(sizes or shapes), (int, Dim))
    return list(dict.fromkeys(size for size in found if size not in (0, 1, -1) or len(found) <= 2))
