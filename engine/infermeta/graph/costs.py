"""What a checked graph costs: parameters, FLOPs and activation memory. docs/checking.md defines each."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from math import prod
from operator import attrgetter, mul

from infermeta.graph.binding import node_arguments, node_results
from infermeta.graph.model import Constant, Graph, Node, port_names
from infermeta.graph.peak import peak_candidates
from infermeta.graph.report import Report
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.meta import AnyMeta, Meta, static_numel
from infermeta.support.dtypes import BITS
from infermeta.support.errors import RuleError, RuleFault
from infermeta.support.gc_pause import collector_paused
from infermeta.symbolic.conditions import at_most
from infermeta.symbolic.dims import Dim, Monomial, Size, Terms, all_terms, evaluate, from_terms, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.spans import EVERYTHING
from infermeta.symbolic.unknown import UNKNOWN, Undetermined

# Constants of these dtypes hold shapes, indices and masks.
_NO_WEIGHTS = ("int32", "int64", "bool", "string")
# A product of many sums has too many terms to write out.
_MAX_TERMS = 256


@dataclass(frozen=True, slots=True)
class Costs:
    """The peak is the greatest of `peak_bytes`, which is empty where there were too many terms to follow.

    The figures leave out the nodes in `uncounted`.
    """

    parameters: int
    flops: Size
    peak_bytes: list[Size]
    uncounted: list[str]

    def to_json(self, example: Mapping[str, int] | None) -> dict[str, object]:
        return {
            "parameters": self.parameters,
            "flops": _figure([self.flops], example),
            "peak_bytes": _figure(self.peak_bytes, example) if self.peak_bytes else None,
            "uncounted": self.uncounted,
        }


def _figure(sizes: list[Size], example: Mapping[str, int] | None) -> dict[str, object]:
    return {"expr": greatest_text(list(map(str, sizes))), "at_example": greatest_at(sizes, example)}


def greatest_text(formulas: list[str]) -> str:
    return formulas[0] if len(formulas) == 1 else f"max({', '.join(formulas)})"


def greatest_at(sizes: list[Size], example: Mapping[str, int] | None) -> int | None:
    known = example or {}
    if not all(symbols_of(size) <= known.keys() for size in sizes):
        return None
    return int(max(evaluate(size, known) for size in sizes))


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


@collector_paused()
def costs_of(registry: Registry, report: Report) -> Costs:
    graph, values = report.graph, report.values
    meter = _Meter(registry, report)
    held = {name: size for name in graph.inputs if (size := meter.bytes_of(values[name])) is not None}
    varying, results = set(graph.inputs), set(graph.outputs)
    flops: Counter[Size] = Counter()
    steps: list[tuple[list[str], list[str]]] = []
    uncounted: list[str] = []
    for node in graph.nodes:
        reads, made = values_read(node), port_names(node.outputs)
        # What depends on constants alone is worked out once, ahead of any run.
        if varying.isdisjoint(reads) and all(_is_static(values[n]) and n not in results for n in made):
            continue
        varying.update(made)
        made = [name for name in made if not _is_known(values[name])]
        sizes = {name: size for name in made if (size := meter.bytes_of(values[name])) is not None}
        held.update(sizes)
        steps.append((reads, list(sizes)))
        if made:
            count = meter.flops_of(node) if made[0] in sizes else None
            if count is None:
                uncounted.append(node.name)
            else:
                flops[count] += 1
    total: Counter[Monomial] = Counter()
    for count, times in flops.items():
        total.update(all_terms(count * times))
    peak = peak_candidates(meter.context.facts, held, list(graph.inputs), steps, graph.outputs)
    return Costs(sum(map(_weight_count, set(_constants(graph)))), from_terms(dict(total)), peak, uncounted)


def values_read(node: Node) -> list[str]:
    """A node also reads what its sub-graphs take from the graphs around them."""
    names = port_names(node.inputs)
    for body in node.attrs.values():
        if type(body) is Graph:
            own = {*body.inputs, *body.constants, *[n for one in body.nodes for n in port_names(one.outputs)]}
            inner = [name for one in body.nodes for name in values_read(one)] + body.outputs
            names += [name for name in dict.fromkeys(inner) if name not in own]
    return names


def _is_static(meta: AnyMeta) -> bool:
    return type(meta) is Meta and static_numel(meta) is not None


def _is_known(meta: AnyMeta) -> bool:
    """Whether the shapes fix its elements, so that it is arithmetic on sizes."""
    return type(meta) is Meta and meta.value is not None and UNKNOWN not in meta.value


def _constants(graph: Graph) -> Iterator[Constant]:
    yield from graph.constants.values()
    for node in graph.nodes:
        for value in node.attrs.values():
            if type(value) is Constant:
                yield value
            elif type(value) is Graph:
                yield from _constants(value)


def _weight_count(constant: Constant) -> int:
    meta = constant.meta
    return (static_numel(meta) or 0) if meta.shape and meta.dtype not in _NO_WEIGHTS else 0


class _Meter:
    """Measures values and nodes. Layers repeat, so each answer is kept."""

    def __init__(self, registry: Registry, report: Report) -> None:
        self.registry = registry
        self.context = Context(registry, facts_of(report))
        self.values = report.values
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
            return self._count(self.values[port_names(node.outputs)[0]])
        if stated.text == "0":
            return 0
        metas = [self.values[name] for name in port_names(node.inputs + node.outputs)]
        key = rule, *[port is None for port in node.inputs], *node.attrs.items(), *metas
        if key not in self._flops:
            shaped = [meta for meta in metas if type(meta) is Meta and meta.shape]
            is_short = None not in map(self._count, shaped)
            self._flops[key] = self._stated_flops(rule, node) if is_short else None
        return self._flops[key]

    def _stated_flops(self, rule: Rule, node: Node) -> Size | None:
        def evaluated() -> object:
            arguments = node_arguments(rule, node, self.values.__getitem__, attrgetter("meta"))
            frame = rule.frame(self.context, arguments)
            frame.update(dict.fromkeys([*rule.spec.sizes, *rule.output_names], UNKNOWN))
            # The outputs are taken from the report, which has named the sizes that depend on data.
            places = tuple([UNKNOWN if output.is_list else output.name for output in rule.outputs])
            for name, place in node_results(rule, node, places):
                if type(place) is str:
                    frame[place] = self.values[name]
            return rule.evaluate(frame, rule.spec.flops)

        try:
            count = self.context.strategy.quietly(evaluated)
        except (RuleError, RuleFault, Undetermined):
            return None
        if not isinstance(count, int | Dim) or not symbols_of(count) <= self._named:
            return None
        return self.context.facts.size(count)
