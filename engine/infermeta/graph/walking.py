"""The one walk over a graph's nodes and sub-graphs. The checker takes it with metas, and a run with tensors."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar, cast

from infermeta.graph.model import Constant, Graph, Node
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.state import Remembered
from infermeta.language.evaluate.tensor import Arguments
from infermeta.symbolic.facts import Facts

_Value = TypeVar("_Value")


class Scope(dict[str, _Value]):
    """The values of one graph, which also sees those of the graphs around it."""

    def __init__(self, outer: "Scope[_Value] | None" = None) -> None:
        super().__init__()
        self.outer = outer
        # The results of nodes whose sizes come from data.
        self.counted: dict[object, Remembered[tuple[Inferred, ...]]] = {}

    def __missing__(self, name: str) -> _Value:
        if self.outer is None:
            raise KeyError(name)
        return self.outer[name]


class GraphContext(Context, Generic[_Value]):
    registry: Registry

    def __init__(self, registry: Registry, facts: Facts | None = None) -> None:
        super().__init__(registry, facts)
        self.scope = Scope[_Value]()

    def constant(self, constant: Constant) -> _Value:
        raise AssertionError("only subclasses are built")

    def visit(self, graph: Graph, node: Node) -> Iterable[tuple[str, _Value]]:
        """Each value that the node defines."""
        raise AssertionError("only subclasses are built")

    def value_of(self, name: str) -> _Value:
        return self.scope[name]

    def leave_graph(self) -> None:
        """The last look at a sub-graph's scope."""

    def walk(self, graph: Graph, given: Mapping[str, _Value]) -> None:
        """`given` has the inputs, and whatever stands in for a constant."""
        scope = self.scope
        scope.update(
            {name: self.constant(each) for name, each in graph.constants.items() if name not in given}
        )
        scope.update(given)
        for node in graph.nodes:
            self.node = node.name
            scope.update(self.visit(graph, node))

    def run_graph(self, graph: object, arguments: Arguments) -> Arguments:
        assert isinstance(graph, Graph)
        self.check_graph_inputs(len(graph.inputs), len(arguments))
        outer = self.scope, self.node, self.depth, self.fuel
        self.scope, self.depth = Scope(self.scope), 0
        try:
            self.walk(graph, dict(zip(graph.inputs, cast("tuple[_Value, ...]", arguments), strict=True)))
            self.leave_graph()
            return tuple([self.value_of(name) for name in graph.outputs])
        finally:
            self.scope, self.node, self.depth, self.fuel = outer
