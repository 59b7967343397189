"""The bytes of one value and the FLOPs of one node, from a report and the rules."""

from collections.abc import Callable, Mapping
from functools import reduce
from math import prod
from operator import attrgetter, mul

from infermeta.graph.binding import node_arguments, node_results
from infermeta.graph.model import Node, port_names
from infermeta.graph.report import Report
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.deciding import Deciding
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.meta import AnyMeta, MapMeta, Meta
from infermeta.support.dtypes import BITS
from infermeta.support.errors import RuleError, RuleFault
from infermeta.symbolic.conditions import Condition, at_most, extremum
from infermeta.symbolic.dims import Dim, Size, Terms, all_terms, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.spans import EVERYTHING
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown

# A product of many sums has too many terms to write out.
_MAX_TERMS = 256


def facts_of(report: Report) -> Facts:
    """What holds for every input that the report accepts."""
    facts = Facts()
    for name in report.dims:
        facts.declare(name)
    for size in report.data_sizes:
        if not facts.is_declared(size.name):
            span = ((size.least, EVERYTHING[0][1]),) if isinstance(size.least, int) else EVERYTHING
            facts.declare(size.name, span, from_data=True)
    for condition in [*report.assumptions, *[guard.condition for guard in report.constraints]]:
        facts.assume(condition)
    return facts


class _Dearest(Deciding):
    """Where the data picks one of two counts, the greater stands."""

    def either(
        self, condition: Verdict, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> object:
        if isinstance(condition, Condition) and self.facts.from_data.isdisjoint(condition.symbols):
            return super().either(condition, then, otherwise)
        first, second = then(), otherwise()
        if isinstance(first, int | Dim) and isinstance(second, int | Dim):
            return extremum("max", first, second)
        return UNKNOWN


class _WithSubGraphs(Context):
    """For the `flops` of a node whose sub-graphs have been counted."""

    def __init__(self, registry: Registry, facts: Facts, counts: Mapping[object, Size | Unknown]) -> None:
        super().__init__(registry, facts)
        self.strategy, self._counts = _Dearest(self), counts

    def graph_flops(self, graph: object) -> Size | Unknown:
        return self._counts.get(graph, UNKNOWN)


class Meter:
    """Measures values and nodes. Layers repeat, so each answer is kept."""

    def __init__(self, registry: Registry, report: Report) -> None:
        self.registry = registry
        self.context = Context(registry, facts_of(report))
        self.values, self._rule_sizes = report.values, report.rule_sizes
        self._named = frozenset(self.context.facts.declared())
        self._counts: dict[object, Size | None] = {}
        self._bytes: dict[object, Terms] = {}
        self._flops: dict[object, Size | None] = {}

    def _count(self, meta: AnyMeta) -> Size | None:
        if type(meta) is not Meta or meta.shape is None:
            return None
        if meta.shape not in self._counts:
            facts = self.context.facts
            for dim in meta.shape:
                if not facts.from_data.isdisjoint(symbols_of(dim)):
                    facts.assume(at_most(0, dim))
            dims = [facts.size(dim) for dim in meta.shape]
            is_short = prod(len(all_terms(dim)) or 1 for dim in dims) <= _MAX_TERMS
            self._counts[meta.shape] = reduce(mul, dims, 1) if is_short else None
        return self._counts[meta.shape]

    def bytes_of(self, meta: AnyMeta) -> Terms | None:
        meta = meta.values if isinstance(meta, MapMeta) else meta
        count = self._count(meta)
        if count is None or type(meta) is not Meta or meta.dtype is None:
            return None
        key = count, meta.dtype
        if key not in self._bytes:
            self._bytes[key] = all_terms((count * BITS[meta.dtype] + 7) // 8)
        return self._bytes[key]

    def flops_of(self, node: Node) -> Size | None:
        rule = self.registry.find(node.op, node.version)
        if rule is None or rule.holds_graph:
            return None
        stated = rule.spec.flops
        if stated is None:
            results = port_names(node.outputs)
            return self._count(self.values[results[0]]) if results else 0
        if stated.text == "0":
            return 0
        metas = [self.values[name] for name in port_names(node.inputs + node.outputs)]
        key = rule, *[port is None for port in node.inputs], *node.attrs.items(), *metas
        if key not in self._flops:
            shaped = [meta for meta in metas if type(meta) is Meta and meta.shape]
            is_short = None not in map(self._count, shaped)
            self._flops[key] = self._stated_flops(self.context, rule, node) if is_short else None
        return self._flops[key]

    def flops_around(self, node: Node, inner: Mapping[object, Size | Unknown]) -> Size | None:
        """Of a node that holds sub-graphs, given what one run of each takes."""
        rule = self.registry.find(node.op, node.version)
        if rule is None or rule.spec.flops is None:
            return None
        return self._stated_flops(_WithSubGraphs(self.registry, self.context.facts, inner), rule, node)

    def _stated_flops(self, context: Context, rule: Rule, node: Node) -> Size | None:
        def evaluated() -> object:
            arguments = node_arguments(rule, node, self.values.__getitem__, attrgetter("meta"))
            frame = rule.frame(context, arguments)
            frame.update(dict.fromkeys(rule.output_names, UNKNOWN))
            frame.update({name: self._rule_sizes.get((node.name, name), UNKNOWN) for name in rule.spec.sizes})
            # The outputs are taken from the report, which has named the sizes that depend on data.
            places = tuple([UNKNOWN if output.is_list else output.name for output in rule.outputs])
            for name, place in node_results(rule, node, places):
                if type(place) is str:
                    frame[place] = self.values[name]
            return rule.evaluate(frame, rule.spec.flops)

        try:
            count = context.strategy.quietly(evaluated)
        except (RuleError, RuleFault, Undetermined):
            return None
        if not isinstance(count, int | Dim) or not symbols_of(count) <= self._named:
            return None
        return self.context.facts.size(count)
