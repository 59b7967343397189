"""Holds what a file says of its own shapes against what they are."""

from collections.abc import Iterable, Mapping, Sequence

from infermeta.graph.model import Graph, port_names
from infermeta.graph.report import Diagnostic
from infermeta.meta import AnyMeta, Meta, raw_meta
from infermeta.symbolic.conditions import Condition, equal
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.facts import Facts


def _claims(graph: Graph, walked: Iterable[object]) -> dict[str, Meta]:
    """What the file says of values. A sub-graph's input may change its sizes from turn to turn, but not its rank."""
    declared = {
        name: raw_meta(meta.shape and (-1,) * len(meta.shape), meta.dtype)
        for inner in walked
        if isinstance(inner, Graph)
        for name, meta in inner.inputs.items()
        if isinstance(meta, Meta)
    }
    stored = {name: meta for name, meta in graph.stored.items() if name not in graph.inputs}
    return stored | dict(sorted(declared.items()))


def stale_shapes(
    graph: Graph, walked: Iterable[object], values: Mapping[str, AnyMeta], facts: Facts
) -> list[Diagnostic]:
    claims = _claims(graph, walked)
    stale = [
        name
        for name, stored in claims.items()
        if isinstance(meta := values.get(name), Meta) and _differs(stored, meta, facts)
    ]
    if not stale:
        return []
    more = f", and likewise for {len(stale) - 1} more" if len(stale) > 1 else ""
    message = f"the file says that {stale[0]} is {claims[stale[0]]}, but it is {values[stale[0]]}{more}"
    return [Diagnostic("warning", "stale-shape", None, stale, message)]


def _differs(stored: Meta, meta: Meta, facts: Facts) -> bool:
    if stored.dtype != meta.dtype and None not in (stored.dtype, meta.dtype):
        return True
    if stored.shape is None or meta.shape is None:
        return False
    if len(stored.shape) != len(meta.shape):
        return True
    for claim, dim in zip(stored.shape, meta.shape, strict=True):
        if claim != -1 and claim != dim and not (isinstance(dim, Dim) and dim.symbols & facts.from_data):
            return True
    return False


def fixed_by_export(
    graph: Graph, inputs: Mapping[str, AnyMeta], values: Mapping[str, AnyMeta], assumed: Sequence[Condition]
) -> list[Diagnostic]:
    """Outputs that are declared to follow an input's dim and do not, as when tracing has baked its size in."""
    fixed: dict[str, str] = {}
    for name, axis, source, source_axis in graph.shared_axes:
        meta, given = values.get(name), inputs.get(source)
        if not isinstance(meta, Meta) or not isinstance(given, Meta) or not meta.shape or not given.shape:
            continue
        if axis < len(meta.shape) and isinstance(size := meta.shape[axis], int):
            dim = given.shape[source_axis]
            if isinstance(dim, Dim) and not Facts.about_sizes((), assumed).follows(equal(dim, size)):
                fixed.setdefault(
                    name, f"axis {axis} of the output {name} is declared as {dim}, but is always {size}"
                )
    if not fixed:
        return []
    first = next(iter(fixed))
    more = f", and likewise for {len(fixed) - 1} more" if len(fixed) > 1 else ""
    message = f"{fixed[first]}{more}; the export may have taken a size from its sample input"
    makers = ((node.name, node.op) for node in graph.nodes if first in port_names(node.outputs))
    node, op = next(makers, (None, None))
    return [Diagnostic("warning", "fixed-size", node, list(fixed), message, op)]
