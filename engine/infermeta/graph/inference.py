"""Takes a graph's nodes through their rules, in order, and goes on past those that fail."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import NamedTuple

from infermeta.graph.binding import node_arguments, node_results
from infermeta.graph.cases import has_cases, infer_by_cases, narrowed
from infermeta.graph.model import Constant, Graph, Node, Port, port_names
from infermeta.graph.report import Diagnostic, Unchecked
from infermeta.graph.strict_nodes import check_stored_scalars, stored_type
from infermeta.graph.walking import GraphContext, Scope
from infermeta.language.evaluate.deciding import Dead, Deciding
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.joining import join
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.state import State
from infermeta.language.evaluate.tensor import Arguments
from infermeta.meta import AnyMeta, Cases, Meta, raw_meta
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import RuleError, RuleFault
from infermeta.symbolic.conditions import Condition, equal
from infermeta.symbolic.dims import Size, symbol
from infermeta.symbolic.unknown import UNKNOWN, Unknown

_META_OF = attrgetter("meta")


class Failure(NamedTuple):
    node: Node
    error: RuleError
    scope: Scope[AnyMeta]
    # How many guards there were by then.
    guard_count: int


class _Warning(Deciding):
    """Tells of each arm that the data may lead into, and in which a node fails."""

    def __init__(self, state: State, warnings: dict[object, Diagnostic]) -> None:
        super().__init__(state)
        self._warnings = warnings

    def under(
        self, condition: Verdict, action: Callable[[], object], met: list[Guard] | None = None
    ) -> object:
        result, node = super().under(condition, action, met), self.state.node
        error = result.error if isinstance(result, Dead) else None
        by_data = not isinstance(condition, Condition) or not self.facts.from_data.isdisjoint(
            condition.symbols
        )
        if error is not None and error.node != node and by_data:
            message = f"{error}; a run fails here whenever its data leads into this part of {node}"
            self._warnings.setdefault(
                error.node, Diagnostic("warning", error.check, error.node, [], message, error.op)
            )
        return result


def _own(meta: AnyMeta | None) -> AnyMeta:
    return _own_tensor(meta) if type(meta) is Meta else raw_meta(None, None) if meta is None else meta


def _own_tensor(meta: Meta) -> Meta:
    """Names for its unknown elements go with the object, so no two tensors may share one."""
    if meta.dtype in FLOATS or (meta.value is not None and UNKNOWN not in meta.value):
        return meta
    cases = meta.cases and Cases(meta.cases.condition, *map(_own_tensor, meta.cases[1:]))
    return raw_meta(meta.shape, meta.dtype, meta.value, meta.extremes, meta.columns, cases)


class GraphInference(GraphContext[AnyMeta]):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self.inner_values: dict[str, object] = {}
        self.walked: set[object] = set()
        self.rule_sizes: dict[tuple[str | None, str], Size | Unknown] = {}
        self.failures: list[Failure] = []
        self.warnings: dict[object, Diagnostic] = {}
        self.unchecked: dict[object, Unchecked] = {}
        self.strategy = _Warning(self, self.warnings)
        self._trunk = self.branch

    def constant(self, constant: Constant) -> AnyMeta:
        return _own(constant.meta)

    def visit(self, graph: Graph, node: Node) -> Iterable[tuple[str, AnyMeta]]:
        # Layers repeat, so most nodes are like an earlier one and need not even be bound to their rule.
        scope = self.scope
        operands = [scope[port] if type(port) is str else self._listed(port) for port in node.inputs]
        # 1 and 1.0 are equal as keys, but only one of them may be right.
        attrs = (*node.attrs.items(), *map(stored_type, node.attrs.values())) if node.attrs else ()
        key = node.op, node.version, len(node.outputs), attrs, *operands
        metas = self.branch.memo.get(key)
        names = [port for port in node.outputs if type(port) is str]
        is_flat = len(names) == len(node.outputs)
        if type(metas) is list and is_flat:
            defined: Iterable[tuple[str, AnyMeta | None]] = zip(names, metas, strict=True)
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
                if key and is_plain and uses == self.identity_uses and not rule.holds_graph:
                    self.branch.memo[key] = [meta for _, meta in defined]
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
        return [(name, None) for name in port_names(node.outputs)]

    def _infer(self, rule: Rule, node: Node, arguments: Arguments) -> tuple[Inferred, ...]:
        """Nodes that do the same to the same values share the sizes that the data fixes."""
        if has_cases(arguments):
            return infer_by_cases(self, rule, arguments)
        if not rule.spec.sizes or rule.holds_graph:
            return rule.infer(self, arguments)
        key, counted = (rule, node.inputs, *node.attrs.items()), self.scope.counted
        if key not in counted:
            counted[key] = rule.infer(self, arguments)
        self.identity_uses += 1
        return counted[key]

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

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        size, key = super().data_size(name, least, greatest, count), (self.node, name)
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
            self.inner_values[name] = join(self.facts, UNKNOWN, self.inner_values.get(name, meta), meta)
