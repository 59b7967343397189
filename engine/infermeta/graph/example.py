"""Holds the example against the model itself, where the contract alone does not vouch for it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from infermeta.graph.inference import GraphInference
from infermeta.graph.model import Graph, Node, all_nodes, port_names
from infermeta.graph.provenance import Provenance
from infermeta.graph.report import Report
from infermeta.graph.sub_graphs import values_read
from infermeta.language.evaluate.numbers import stored_as
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import AnyMeta, Meta, raw_meta, symbols_of_shapes
from infermeta.symbolic.conditions import Condition, at_most, equal, holds
from infermeta.symbolic.dims import Dim, evaluate, length, symbol, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.reals import symbols_in, value_of
from infermeta.symbolic.search import alike_sizes, find_sizes
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# These are passed over at any sizes, so a second look would see no more.
_AT_ANY_SIZES = ("no-rule", "rule-fault", "unknown-attribute", "unknown-input")
# What the dims are raised to, in turn, until the model takes them.
_LEAST_SIZES = (4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096, 16384)
_FURTHER_SIZES = range(1, 129)
# Beyond the first of those, the tries may take this many nodes through their rules.
_SPARE_NODES = 4000
# Plain sizes give names to the elements of an input that is a shape, and deciding on those is slow.
_MAX_NAMES = 3
# How many empty dims are tried to be filled.
_MAX_FILLED = 8


def checked_example(registry: Registry, report: Report, provenance: Provenance) -> dict[str, int] | None:
    """Sizes that no node refuses, or None. A size from data, or without a formula, may ask more than the contract."""
    if not report.example or not report.ok:
        return report.example
    conditions = [*report.assumptions, *[guard.condition for guard in report.constraints]]
    first = _without_empty_values(report, conditions, report.example)
    if not (doubted := _doubted_nodes(report, first)):
        return first
    trial = _Trial(registry, report, _needed(report, provenance, doubted))
    if trial.passes(first):
        return first
    spare = _SPARE_NODES // len(all_nodes(trial.graph))
    for sizes in islice(_candidates(report, conditions, first), len(_LEAST_SIZES) + spare):
        if trial.names > _MAX_NAMES:
            break
        if trial.passes(sizes):
            # The dims that need not have grown, such as a batch, go back.
            for name in [name for name in sizes if sizes[name] != first[name]][: max(spare, 2)]:
                smaller = sizes | {name: first[name]}
                if all(holds(one, smaller) for one in conditions) and trial.passes(smaller):
                    sizes = smaller
            return sizes
    return None


def _without_empty_values(
    report: Report, conditions: list[Condition], sizes: dict[str, int]
) -> dict[str, int]:
    """An empty value hides what follows it, and runtimes refuse more of them than the rules do."""
    shapes = {meta.shape for meta in report.values.values() if type(meta) is Meta}
    dims = {
        dim for shape in shapes for dim in shape or () if type(dim) is Dim and dim.symbols <= sizes.keys()
    }
    wanted: list[Condition] = []
    for _ in range(_MAX_FILLED):
        empty = [dim for dim in dims if evaluate(dim, sizes) <= 0]
        if not empty:
            break
        dims.remove(dim := min(empty, key=lambda dim: (length(dim), str(dim))))
        if isinstance(filled := at_most(1, dim), Condition):
            facts = Facts.about_sizes(report.dims, conditions)
            if (found := alike_sizes(report.dims, [*conditions, *wanted, filled], facts)) is not None:
                sizes, wanted = found, [*wanted, filled]
    return sizes


def _doubted_nodes(report: Report, sizes: Mapping[str, int]) -> set[str | None]:
    """Those whose checks were not made, or which no data is seen to satisfy at these sizes."""
    reasons = {entry.reason for entry in report.unchecked}.difference(_AT_ANY_SIZES)
    doubted: set[str | None] = set()
    if reasons - {"unknown-operand"}:
        doubted.update(node for entry in report.unchecked if entry.reason in reasons for node in entry.nodes)
    if report.data_constraints and not any(_suits_data(report, sizes, end) for end in (max, min)):
        doubted.update(node for guard in report.data_constraints for node in guard.nodes)
    return doubted


def _suits_data(report: Report, sizes: Mapping[str, int], end: Callable[[list[int]], int]) -> bool:
    """Whether all that a run asks holds when each size from data is at that end of its bounds."""
    point = dict(sizes)
    for size in report.data_sizes:
        if not (symbols_of(size.least) | symbols_of(size.greatest)) <= point.keys():
            return False
        least = 1 if size.least is None else evaluate(size.least, point)
        greatest = max(least, 1) if size.greatest is None else evaluate(size.greatest, point)
        point[size.name] = end([min(least, greatest), greatest])
    needs = [guard.condition for guard in report.data_constraints]
    return all(need.symbols <= point.keys() and holds(need, point) for need in needs)


def _needed(report: Report, provenance: Provenance, doubted: set[str | None]) -> Graph:
    """The doubted nodes, and those before them whose results plain sizes could tell more of."""
    dims = frozenset(report.dims)
    # A check on a named size may have put a formula in its place, which holds only if that check passes.
    checked = frozenset[str]().union(*[guard.condition.symbols for guard in report.guards]) - dims
    naming = {size.site.node for size in report.data_sizes if size.name in checked}
    unsure: set[str] = set()
    for node in report.graph.nodes if naming else ():
        if not naming.isdisjoint(_names_within(node)) or not unsure.isdisjoint(values_read(node)):
            unsure.update(port_names(node.outputs))

    def is_known(name: str) -> bool:
        meta = report.values[name]
        if (
            name in unsure
            or not isinstance(meta, Meta)
            or meta.shape is None
            or not symbols_of_shapes([meta]) <= dims
        ):
            return False
        if meta.value is None:
            return provenance.carries_data(name)
        return all(not isinstance(one, Unknown) and symbols_in(one) <= dims for one in meta.value)

    nodes: list[Node] = []
    given: dict[str, AnyMeta] = dict(report.inputs)
    wanted: set[str] = set()
    for node in reversed(report.graph.nodes):
        if not doubted.isdisjoint(_names_within(node)) or not wanted.isdisjoint(port_names(node.outputs)):
            nodes.append(node)
            for name in [name for name in values_read(node) if name not in report.graph.constants]:
                if is_known(name):
                    given[name] = report.values[name]
                else:
                    wanted.add(name)
    return replace(report.graph, inputs=given, nodes=nodes[::-1])


def _names_within(node: Node) -> list[str]:
    bodies = [body for body in node.attrs.values() if type(body) is Graph]
    return [node.name, *[inner.name for body in bodies for inner in all_nodes(body)]]


def _candidates(
    report: Report, conditions: list[Condition], first: Mapping[str, int]
) -> Iterator[dict[str, int]]:
    dims, seen = report.dims, [first]
    for least in (*_LEAST_SIZES, *_FURTHER_SIZES):
        facts = Facts.about_sizes(dims, conditions)
        bounds = [at_most(least, symbol(name)) if least > 1 else equal(symbol(name), 1) for name in dims]
        raised = [bound for bound in bounds if isinstance(bound, Condition) and facts.assume(bound)]
        sizes = find_sizes(dims, [*conditions, *raised], facts).sizes
        if sizes is not None and sizes not in seen:
            seen.append(sizes)
            yield sizes


class _Trial:
    def __init__(self, registry: Registry, report: Report, graph: Graph) -> None:
        self._registry, self.graph = registry, graph
        self._refusers: set[Node] = set()
        # How many sizes the tries have named beyond those of the report.
        self.names, self._usual = 0, len(report.data_sizes)
        self._names = [*report.dims, *[size.name for size in report.data_sizes if size.site.node is None]]

    def passes(self, sizes: Mapping[str, int]) -> bool:
        inference = GraphInference(self._registry)
        inference.declare_named_sizes(self.graph)
        # Attributes may mention the dims, and so may an input that is no tensor.
        for name in self._names:
            inference.facts.declare(name, from_data=name not in sizes)
        for name, size in sizes.items():
            inference.facts.assume(equal(symbol(name), size))
        inference.walk(self.graph, {name: _pinned(meta, sizes) for name, meta in self.graph.inputs.items()})
        self.names += max(len(inference.data_sizes) - self._usual, 0)
        self._refusers.update(failure.node for failure in inference.failures)
        # At greater sizes less is followed, and a node that is no longer checked has not been satisfied.
        return not inference.failures and self._refusers.isdisjoint(node for _, node in inference.omissions)


def _pinned(meta: AnyMeta, sizes: Mapping[str, int]) -> AnyMeta:
    if not isinstance(meta, Meta) or meta.shape is None:
        return meta
    value = meta.value and tuple(
        [
            UNKNOWN if isinstance(one, Unknown) else stored_as(None, value_of(one, sizes), meta.dtype)
            for one in meta.value
        ]
    )
    # A backward graph's seed may have a size from data.
    shape = [evaluate(dim, sizes) if symbols_of(dim) <= sizes.keys() else dim for dim in meta.shape]
    return raw_meta(tuple(shape), meta.dtype, value)
