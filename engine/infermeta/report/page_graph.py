"""A graph and its sub-graphs as plain data, for assets/model.js. Things refer to each other by position."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from infermeta.graph.model import AttributeValue, Constant, Graph, Node, Port, port_names
from infermeta.graph.sub_graphs import values_read
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.signature import Input
from infermeta.meta import Meta, meta_text

MAX_ELEMENTS = 8
_MAX_ITEMS = 16
_MAX_TEXT = 200


class _Parameter(NamedTuple):
    name: str
    is_list: bool


class _Call(NamedTuple):
    """What the nodes of repeated layers have in common. `operands` and `results` name the ports."""

    op: str
    operands: tuple[str, ...]
    results: tuple[str, ...]
    attributes: tuple[tuple[str, str], ...]


class GraphTable:
    """The model's own graph comes first, and a node comes before those of its sub-graphs."""

    def __init__(self, registry: Registry, graph: Graph) -> None:
        self._registry = registry
        self.values: dict[str, int] = {}
        self.calls: dict[_Call, int] = {}
        self.graphs: list[dict[str, object]] = []
        self.nodes: list[list[object]] = []
        self._add_graph(graph, None, "")

    def _places(self, names: Iterable[str]) -> list[int]:
        return [self.values.setdefault(name, len(self.values)) for name in names]

    def _add_graph(self, graph: Graph, holder: int | None, attribute: str) -> None:
        place = len(self.graphs)
        entry: dict[str, object] = {"holder": holder, "name": attribute, "inputs": self._places(graph.inputs)}
        self.graphs.append(entry)
        for node in graph.nodes:
            self._add_node(node, place)
        entry.update(constants=self._places(graph.constants), outputs=self._places(graph.outputs))

    def _add_node(self, node: Node, graph: int) -> None:
        place, operands = len(self.nodes), port_names(node.inputs)
        captured = dict.fromkeys(values_read(node)[len(operands) :])
        call = self.calls.setdefault(self._call(node), len(self.calls))
        ports = map(self._places, (operands, captured, port_names(node.outputs)))
        self.nodes.append([node.name, call, graph, *ports])
        for name, value in node.attrs.items():
            if isinstance(value, Graph):
                self._add_graph(value, place, name)

    def _call(self, node: Node) -> _Call:
        operands, results = list[_Parameter](), list[_Parameter]()
        if rule := self._registry.find(node.op, node.version):
            signature = rule.signature
            given = [signature.parameters[signature.positions[name]] for name in signature.operands]
            operands = [_Parameter(one.name, isinstance(one, Input) and one.is_list) for one in given]
            results = [_Parameter(one.name, one.is_list) for one in rule.outputs]
        attributes = [(name, _text(one)) for name, one in node.attrs.items() if not isinstance(one, Graph)]
        return _Call(
            node.op, _labels(node.inputs, operands), _labels(node.outputs, results), tuple(attributes)
        )


def _labels(ports: tuple[Port, ...], parameters: Sequence[_Parameter]) -> tuple[str, ...]:
    """The rule's name for each value on the ports, or else its position."""
    labels: list[str] = []
    for at, port in enumerate(ports):
        name, is_list = parameters[at] if at < len(parameters) else (str(at), False)
        takes_rest = is_list and at == len(parameters) - 1
        if takes_rest or isinstance(port, tuple):
            count = len(port_names(ports[at:] if takes_rest else (port,)))
            labels += [f"{name}[{item}]" for item in range(count)]
        elif port is not None:
            labels.append(name)
        if takes_rest:
            break
    return tuple(labels)


def _text(value: AttributeValue) -> str:
    if isinstance(value, Constant):
        value = value.meta
    if isinstance(value, Meta) and len(value.value or ()) <= MAX_ELEMENTS:
        return meta_text(value)
    if isinstance(value, tuple):
        more = f", and {len(value) - _MAX_ITEMS:,} more" * (len(value) > _MAX_ITEMS)
        return f"[{', '.join(map(_text, value[:_MAX_ITEMS]))}{more}]"
    text = "a graph" if isinstance(value, Graph) else str(value)
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}..."
