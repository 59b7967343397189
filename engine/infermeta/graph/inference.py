"""Takes a graph's nodes through their rules, in order, and goes on past those that fail."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from infermeta.graph.binding import node_arguments, node_results, scratch_operands
from infermeta.graph.cases import has_cases, infer_by_cases, narrowed
from infermeta.graph.model import Constant, Graph, Node, Port, port_names
from infermeta.graph.noting import Noting, Omission
from infermeta.graph.provenance import Sources
from infermeta.graph.report import Diagnostic, Unchecked
from infermeta.graph.strict_nodes import check_stored_scalars, stored_type
from infermeta.graph.sub_graphs import values_read
from infermeta.graph.walking import GraphContext, Scope
from infermeta.language.evaluate.guards import Site
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.state import Remembered
from infermeta.language.evaluate.tensor import Arguments
from infermeta.meta import AnyMeta, Cases, Element, Meta, raw_meta
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import RuleError, RuleFault
from infermeta.symbolic.conditions import Condition, equal
from infermeta.symbolic.dims import Dim, Size, symbol
from infermeta.symbolic.ratios import Limit
from infermeta.symbolic.spans import EVERYTHING
from infermeta.symbolic.unknown import UNKNOWN, Unknown

_META_OF = attrgetter("meta")


class Failure(NamedTuple):
    node: Node
    error: RuleError
    scope: Scope[AnyMeta]
    # How many guards there were by then.
    guard_count: int


def is_unknown(meta: object) -> bool:
    if type(meta) is Meta and meta.cases is not None:
        return any(map(is_unknown, meta.cases[1:]))
    return type(meta) is Meta and (meta.shape is None or meta.dtype is None)


def _own(meta: AnyMeta | None) -> AnyMeta:
    return _own_tensor(meta) if type(meta) is Meta else raw_meta(None, None) if meta is None else meta


def _own_tensor(meta: Meta) -> Meta:
    """Names for its unknown elements go with the object, so no two tensors may share one."""
    if meta.dtype in FLOATS or (meta.value is not None and UNKNOWN not in meta.value):
        return meta
    cases = meta.cases and Cases(meta.cases.condition, *map(_own_tensor, meta.cases[1:]))
    return raw_meta(meta.shape, meta.dtype, meta.value, meta.extremes, meta.columns, cases)


class GraphInference(GraphContext[AnyMeta]):
    strategy: Noting

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        # For a value of a sub-graph: its meta in each walk through it.
        self.inner_values = defaultdict[str, list[AnyMeta]](list)
        self.walked: set[object] = set()
        self.rule_sizes: dict[tuple[str | None, str], Size | Unknown] = {}
        self.failures: list[Failure] = []
        self.warnings: dict[object, Diagnostic] = {}
        self.unchecked: dict[object, Unchecked] = {}
        # What the strategy has noted, with the nodes at which it did.
        self.asked: defaultdict[Condition, list[str]] = defaultdict(list)
        self.omissions: list[tuple[Omission, Node]] = []
        self.limits: list[tuple[Limit, str]] = []
        self.sources: dict[str, Sources] = {}
        self.strategy = Noting(self, self.warnings)
        self._trunk = self.branch
        # The node whose rule is being followed, and its operands whose elements were needed and not known.
        self._at: Node | None = None
        self._unread: list[str] = []

    def declare_named_sizes(self, graph: Graph) -> None:
        for name in {name for names in graph.named_sizes.values() for name in names.values()}:
            self.facts.declare(name, EVERYTHING, from_data=True)

    def constant(self, constant: Constant) -> AnyMeta:
        return _own(constant.meta)

    def visit(self, graph: Graph, node: Node) -> Iterable[tuple[str, AnyMeta]]:
        # Layers repeat, so most nodes are like an earlier one and need not even be bound to their rule.
        scope = self.scope
        operands = [scope[port] if type(port) is str else self._listed(port) for port in node.inputs]
        # 1 and 1.0 are equal as keys, but only one of them may be right.
        attrs = (*node.attrs.items(), *map(stored_type, node.attrs.values())) if node.attrs else ()
        key = node.op, node.version, len(node.outputs), attrs, *operands
        known = self.branch.memo.get(key)
        names = [port for port in node.outputs if type(port) is str]
        is_flat = len(names) == len(node.outputs)
        if type(known) is Remembered and is_flat:
            defined: Iterable[tuple[str, AnyMeta | None]] = zip(names, known.result, strict=True)
            if known.notes:
                self._file(node, known.notes)
        else:
            defined = self._visit(graph, node, key if is_flat else None)
        results = [(name, _own(meta)) for name, meta in defined]
        for name, meta in results if graph.named_sizes else ():
            self._name_sizes(meta, graph.named_sizes.get(name, {}))
        return results

    def _listed(self, port: Port) -> object:
        return port and (tuple([self.scope[name] for name in port]),)

    def _name_sizes(self, meta: AnyMeta | None, names: Mapping[int, str]) -> None:
        for axis, name in names.items():
            if type(meta) is Meta and meta.shape is not None:
                self.facts.assume(equal(symbol(name), meta.shape[axis]))

    def _visit(self, graph: Graph, node: Node, key: object) -> list[tuple[str, AnyMeta | None]]:
        rule = self.registry.find(node.op, node.version)
        if rule is None:
            self._no_rule(node)
        else:
            outer = self._at, self._unread, self.notes
            self._at, self._unread, self.notes = node, [], []
            self.strategy.holds_graph, held = rule.holds_graph, self.strategy.holds_graph
            try:
                uses, is_plain = self.identity_uses, node.attrs.keys() <= rule.signature.positions.keys()
                if not is_plain:
                    self._unknown_attributes(node, rule)
                if node.strict and rule.spec.stored_scalars:
                    check_stored_scalars(rule, node, graph)
                    is_plain = False
                arguments = node_arguments(rule, node, self.scope.__getitem__, _META_OF)
                defined: list[tuple[str, AnyMeta | None]] = node_results(
                    rule, node, self._infer(rule, node, arguments)
                )
                self._note_unknowns(rule, node, [meta for _, meta in defined])
                if key and is_plain and uses == self.identity_uses and not rule.holds_graph:
                    self.branch.memo[key] = Remembered([meta for _, meta in defined], self.notes)
                return defined
            except RuleError as error:
                error.node = error.node or node.name
                if self.branch is not self._trunk:
                    raise
                self.failures.append(Failure(node, error, self.scope, len(self.guards)))
            except RuleFault as fault:
                self._warn(
                    (node.op, "fault"),
                    "rule-fault",
                    node,
                    f"the rule of {node.op} has a fault, so its outputs are unknown: {fault}",
                )
            finally:
                self._file(node, self.notes)
                (self._at, self._unread, self.notes), self.strategy.holds_graph = outer, held
        return [(name, None) for name in port_names(node.outputs)]

    def _note_unknowns(self, rule: Rule, node: Node, results: list[AnyMeta | None]) -> None:
        """A rule may pass over much of an unknown operand without a word, and one note stands for it all."""
        unknown = [name for name in port_names(node.inputs) if is_unknown(self.scope[name])]
        if unknown and not set(unknown) <= scratch_operands(rule, node):
            self.notes = [note for note in self.notes if type(note) is not Omission or note.site]
            self.notes.append(Omission("unknown-operand"))
        elif results and is_unknown(results[0]):
            self.notes.append(Omission("unknown-result"))

    def _file(self, node: Node, notes: list[object]) -> None:
        for note in notes:
            if isinstance(note, Condition):
                self.asked[note].append(node.name)
            elif type(note) is Limit:
                self.limits.append((note, node.name))
            elif type(note) is Omission:
                self.omissions.append((note._replace(site=note.site or Site(node.op, node.name, ())), node))

    def take_for_granted(self, limits: Sequence[Limit]) -> bool:
        self.notes += limits
        return True

    def _infer(self, rule: Rule, node: Node, arguments: Arguments) -> tuple[Inferred, ...]:
        """Nodes that do the same to the same values share the sizes that the data fixes."""
        if has_cases(arguments):
            return infer_by_cases(self, rule, arguments)
        if not rule.spec.sizes or rule.holds_graph:
            return rule.infer(self, arguments)
        key, counted = (rule, node.inputs, *node.attrs.items()), self.scope.counted
        if key in counted:
            self.notes += counted[key].notes
        else:
            counted[key] = Remembered(rule.infer(self, arguments), list(self.notes))
        self.identity_uses += 1
        return counted[key].result

    def _warn(self, key: object, code: str, node: Node, message: str) -> None:
        """One warning stands for all the nodes that earn the same one."""
        first = self.warnings.setdefault(key, Diagnostic("warning", code, node.name, [], message, node.op))
        first.values.extend(port_names(node.outputs))
        self.unchecked.setdefault(key, Unchecked(code, message, [], node.op)).nodes.append(node.name)

    def _no_rule(self, node: Node) -> None:
        version = f" at version {node.version}" if self.registry.versions(node.op) else ""
        message = f"there is no rule for {node.op}{version}, so its outputs are unknown; add one with --rules"
        self._warn(node.op, "no-rule", node, message)

    def _unknown_attributes(self, node: Node, rule: Rule) -> None:
        for name in node.attrs:
            if name not in rule.signature.positions:
                message = f"the rule of {node.op} has no attribute {name}, so it is ignored"
                self._warn((node.op, name), "unknown-attribute", node, message)

    # Where each named size comes from

    def fresh(
        self, stem: str, least: Size | None = 0, greatest: Size | None = None, formula: Dim | None = None
    ) -> Dim:
        size = super().fresh(stem, least, greatest, formula)
        if self._at is not None:
            given = [name for body in self._at.attrs.values() if type(body) is Graph for name in body.outputs]
            operands = values_read(self._at)
            # What a branch or a loop does hangs on conditions and counts, and not on the tensors that it carries.
            deciding = [*operands, *given] * self.strategy.holds_graph
            self.sources[str(size)] = Sources([*self._unread], operands + given, deciding)
        return size

    def elements(self, meta: Meta) -> tuple[Element, ...] | Unknown:
        named = len(self.data_sizes)
        elements = super().elements(meta)
        if self._at is not None and elements is not meta.value:
            operands = port_names(self._at.inputs)
            read = [name for name in operands if self.scope[name] is meta]
            read = read or operands * (not self.strategy.holds_graph)
            self._unread += read * (not self.tracking)
            self.sources.update({size.name: Sources(read, []) for size in self.data_sizes[named:]})
        return elements

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        size, key = super().data_size(name, least, greatest, count), (self.node, name)
        if self._at and not self.strategy.holds_graph and str(size) in self.sources and size != least:
            self.sources[str(size)] = Sources(port_names(self._at.inputs), [])
        self.rule_sizes[key] = size if self.rule_sizes.get(key, size) == size else UNKNOWN
        return size

    def run_graph(self, graph: object, arguments: Arguments) -> Arguments:
        given = tuple([raw_meta(None, None) if meta is UNKNOWN else self.settled(meta) for meta in arguments])
        tracking, self.tracking = self.tracking, False
        try:
            results = super().run_graph(graph, given)
            self.walked.add(graph)
            return results
        finally:
            self.tracking = tracking

    def narrow_scope(self) -> None:
        """A later node may have ruled out a case of an earlier value."""
        scope = self.scope
        scope.update(
            {name: narrowed(self, meta) for name, meta in scope.items() if type(meta) is Meta and meta.cases}
        )

    def leave_graph(self) -> None:
        self.narrow_scope()
        for name, meta in self.scope.items():
            self.inner_values[name].append(meta)
