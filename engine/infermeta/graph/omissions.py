"""What a check left out: from the notes of its walk to the report's `unchecked` and `taken_for_granted`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from infermeta.graph.inference import GraphInference, is_unknown
from infermeta.graph.model import Graph, Node, port_names
from infermeta.graph.noting import Dropped, Omission
from infermeta.graph.provenance import Provenance
from infermeta.graph.report import Granted, Unchecked
from infermeta.language.evaluate.fields import extremes
from infermeta.language.evaluate.guards import Guard, OpenIndex, Site
from infermeta.language.evaluate.operators import every, relation, unary
from infermeta.language.evaluate.state import DataSize
from infermeta.meta import AnyMeta, symbols_of_shapes
from infermeta.symbolic.conditions import Condition, Within, all_of
from infermeta.symbolic.convexity import holds_between_ends
from infermeta.symbolic.dims import length
from infermeta.symbolic.facts import Facts

# In the order of the report, where a cause comes before what follows from it.
_MESSAGES = {
    "unknown-input": "the rank or the dtype of the input {detail} is not known; state it with --input",
    "unknown-result": "the rank or the dtype of what {op} gives is not known",
    "no-formula": "no formula was found for a size that {op} gives",
    "fault-in-branch": "the rule of {op} has a fault in a case that may not occur: {detail}",
    "open-branch": "{check} is made in a turn or a case that the contract cannot name, and {detail}",
    "unknown-index": "{check} was not made: the indices come from sizes or weights, and their range is not known",
    "unknown-size": "{check} needs {detail}, of a size that has no formula",
    "unknown-value": "{check} was not made: it needs something that is not known",
    "unknown-operand": "{op} has an operand whose rank or dtype is not known",
}
# Each of the limits is held against all the others, which is worth it only up to this many.
_MAX_COMPARED = 24


def unchecked(
    graph: Graph,
    inference: GraphInference,
    values: Mapping[str, AnyMeta],
    provenance: Provenance,
    sizes: Sequence[DataSize],
    lost_guards: Sequence[Guard],
) -> list[Unchecked]:
    """One entry for all the nodes at which the same thing was passed over."""
    found = [
        *_that_matter(inference, provenance),
        *_unknown_ends(graph, inference, values),
        *_without_formula(graph, inference, values, sizes),
        *[Omission("unknown-size", guard.check, guard.condition, guard.site) for guard in lost_guards],
    ]
    order = list(_MESSAGES)
    entries: dict[object, tuple[Omission, dict[str | None, None]]] = {}
    for omission in sorted(found, key=lambda omission: order.index(omission.reason)):
        op, node, _ = omission.site or Site("", None, ())
        key = omission.reason, op, omission.check, None if node else omission.detail
        entries.setdefault(key, (omission, {}))[1][node] = None
    warned = [
        replace(entry, nodes=list(dict.fromkeys(entry.nodes))) for entry in inference.unchecked.values()
    ]
    return [*warned, *[_entry(first, nodes) for first, nodes in entries.values()]]


def _entry(first: Omission, nodes: Mapping[str | None, None]) -> Unchecked:
    op, detail = first.site and first.site.op, first.detail
    if first.reason == "open-branch":
        detail = f"needs {detail.condition} there" if isinstance(detail, Dropped) else "fails there"
    check = f"{op} [{first.check}]" if first.check else f"a check of {op}"
    message = _MESSAGES[first.reason].format(op=op, check=check, detail=detail)
    return Unchecked(first.reason, message, [node for node in nodes if node is not None], op, first.check)


def _that_matter(inference: GraphInference, provenance: Provenance) -> Iterator[Omission]:
    for omission, node in inference.omissions:
        detail = omission.detail
        if isinstance(detail, OpenIndex) and _is_settled(detail, node, inference, provenance):
            continue
        if isinstance(detail, Dropped) and omission.site and _is_covered(detail, omission.site, inference):
            continue
        yield omission


def _is_covered(guard: Dropped, site: Site, inference: GraphInference) -> bool:
    """Whether the guards that were kept, such as those of a loop's first and last turn, ask as much."""
    facts = inference.facts
    return (
        (site.node, guard.condition) in inference.strategy.guarded
        or facts.follows(guard.condition, guard.turns)
        or any(holds_between_ends(facts, guard.condition, guard.turns, name) for name in guard.names)
    )


def _is_settled(index: OpenIndex, node: Node, inference: GraphInference, provenance: Provenance) -> bool:
    """An index from data is the run's to check. Any other may be picked from a table whose entries all fit."""
    at = index.operand if index.op == node.op else None
    names = port_names(node.inputs if at is None else node.inputs[at : at + 1])
    if any(map(provenance.carries_data, names)):
        return True
    tables = None if at is None else provenance.picked_from(inference.registry, names)
    if tables is None:
        return False
    fits = []
    for ends in [extremes(inference, table) for table in tables]:
        for size in index.sizes if type(index.sizes) is tuple else (index.sizes,):
            least = unary(inference, "neg", size) if index.least is None else index.least
            fits += [relation(inference, ">=", ends[0], least), relation(inference, "<", ends[1], size)]
    return inference.strategy.decide(every(fits)) is True


def _told(inference: GraphInference) -> set[str]:
    """The nodes of which it has been said already why little is known of their results."""
    told = {node for entry in inference.unchecked.values() for node in entry.nodes}
    told |= {node.name for omission, node in inference.omissions if omission.reason == "unknown-operand"}
    return told | {failure.node.name for failure in inference.failures}


def _unknown_ends(
    graph: Graph, inference: GraphInference, values: Mapping[str, AnyMeta]
) -> Iterator[Omission]:
    yield from (Omission("unknown-input", None, name) for name in graph.inputs if is_unknown(values[name]))
    outputs = {name for name in graph.outputs if is_unknown(values[name])}
    if outputs:
        told = _told(inference)
        for node in graph.nodes:
            if node.name not in told and not outputs.isdisjoint(port_names(node.outputs)):
                yield Omission("unknown-result", site=Site(node.op, node.name, ()))


def _without_formula(
    graph: Graph, inference: GraphInference, values: Mapping[str, AnyMeta], sizes: Sequence[DataSize]
) -> Iterator[Omission]:
    """Only those in the main graph's shapes: within a loop, a size may rightly differ from turn to turn."""
    if sizes := [size for size in sizes if not size.from_data]:
        shown = symbols_of_shapes([values[name] for node in graph.nodes for name in port_names(node.outputs)])
        told = _told(inference)
        for size in sizes:
            if size.name in shown and size.site.node not in told:
                yield Omission("no-formula", site=size.site)


def taken_for_granted(
    inference: GraphInference, dims: Sequence[str], assumed: Sequence[Condition], shown: frozenset[str]
) -> list[Granted]:
    """The limits on sizes that the report shows, where neither the contract nor the other limits imply them."""
    alike: dict[object, list[tuple[Condition, str, str]]] = {}
    for (condition, dtype), node in inference.limits:
        if isinstance(condition, Condition) and condition.symbols <= shown:
            key = condition.polynomial if isinstance(condition, Within) else condition
            alike.setdefault(key, []).append((condition, dtype, node))
    kept = []
    for limits in alike.values():
        tightest = all_of(dict.fromkeys([condition for condition, _, _ in limits]))
        if isinstance(tightest, Condition) and inference.facts.simplify(tightest) is not True:
            dtype = next((dtype for condition, dtype, _ in limits if condition == tightest), limits[0][1])
            nodes = [node for _, other, node in limits if other == dtype]
            kept.append(Granted(tightest, dtype, list(dict.fromkeys(nodes))))
    return _without_implied(kept, dims, assumed) if 1 < len(kept) <= _MAX_COMPARED else kept


def _without_implied(
    limits: list[Granted], dims: Sequence[str], assumed: Sequence[Condition]
) -> list[Granted]:
    facts, kept = Facts.about_sizes(dims, assumed), list(limits)
    for limit in sorted(limits, key=lambda limit: -length(limit.condition)):
        others = [other.condition for other in kept if other is not limit]
        if limit.condition.symbols.issubset(dims) and facts.follows(
            limit.condition, all_of([c for c in others if c.symbols.issubset(dims)])
        ):
            kept.remove(limit)
    return kept
