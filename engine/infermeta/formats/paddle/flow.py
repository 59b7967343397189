"""Makes a pure graph of a Paddle program, whose ops may overwrite variables, even from a sub-block.

A variable stands for its latest value. What a sub-block overwrites becomes a result of its `if`, or a
carried value of its `while`.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from infermeta.formats.limits import limit_nesting
from infermeta.formats.ordering import sub_graphs
from infermeta.graph.model import AttributeValue, Graph, Node, Port, Update
from infermeta.meta import raw_meta
from infermeta.support.errors import InputError

_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@contextmanager
def malformed_as_input_error(at: Callable[[], str]) -> Iterator[None]:
    """Paddle's files have no schema for ops, so any part of one may be missing or of another type."""
    try:
        yield
    except InputError:
        raise
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{at()} is malformed: {cause[:200]}") from None


@dataclass(slots=True)
class Block:
    graph: Graph
    written: dict[Hashable, str] = field(default_factory=dict)


class Flow:
    def __init__(self, graph: Graph) -> None:
        self.blocks = [Block(graph)]
        self._uses: dict[str, int] = {}

    @property
    def graph(self) -> Graph:
        return self.blocks[-1].graph

    def value(self, variable: Hashable) -> str | None:
        for block in reversed(self.blocks):
            if variable in block.written:
                return block.written[variable]
        return None

    def write(self, variable: Hashable, value: str) -> str:
        self.blocks[-1].written[variable] = value
        return value

    def updates(self, stored: Mapping[str, tuple[Hashable, str]]) -> dict[str, Update]:
        """Those of the stored variables, each given with its first value, that now hold another."""
        latest = self.blocks[0].written
        return {
            name: Update(first, latest[variable])
            for name, (variable, first) in stored.items()
            if latest[variable] != first
        }

    def fresh(self, name: str) -> str:
        """`name` the first time, and then `name#2` and so on."""
        stem = name.partition("#")[0]
        count = self._uses[stem] = self._uses.get(stem, 0) + 1
        return stem if count == 1 else f"{stem}#{count}"

    def another(self, name: str) -> str:
        """A new name for a later value of the variable that holds `name`."""
        self._uses.setdefault(name.partition("#")[0], 1)
        return self.fresh(name)

    @contextmanager
    def block(self, name: str) -> Iterator[Block]:
        limit_nesting(len(self.blocks))
        self.blocks.append(Block(Graph(name, {}, [], [])))
        yield self.blocks[-1]
        self.blocks.pop()

    def add_if(self, name: str, condition: Port, results: list[Port], then: Block, otherwise: Block) -> Node:
        for variable, before in self._overwritten(then, otherwise).items():
            for block in (then, otherwise):
                block.graph.outputs.append(block.written.get(variable, before))
            results = [*results, self.write(variable, self.another(before))]
        attrs: dict[str, AttributeValue] = {"then_branch": then.graph, "else_branch": otherwise.graph}
        self.graph.nodes.append(Node("paddle.if", name, (condition,), tuple(results), attrs))
        return self.graph.nodes[-1]

    def add_while(self, name: str, operands: list[Port], results: list[Port], body: Block) -> None:
        arguments = {}
        for variable, before in self._overwritten(body).items():
            arguments[before] = self.another(before)
            body.graph.inputs[arguments[before]] = raw_meta(None, None)
            body.graph.outputs.append(body.written[variable])
            operands = [*operands, before]
            results = [*results, self.write(variable, self.another(before))]
        if arguments:
            _rename_reads(body.graph, arguments)
        self.graph.nodes.append(
            Node("paddle.while", name, tuple(operands), tuple(results), {"body": body.graph})
        )

    def _overwritten(self, *blocks: Block) -> dict[Hashable, str]:
        """The outer variables that these blocks write, with their values before."""
        variables = [variable for block in blocks for variable in block.written]
        return {variable: before for variable in variables if (before := self.value(variable)) is not None}


def _rename_reads(graph: Graph, names: dict[str, str]) -> None:
    def renamed(port: Port) -> Port:
        if isinstance(port, tuple):
            return tuple(names.get(name, name) for name in port)
        return port and names.get(port, port)

    graph.outputs = [names.get(name, name) for name in graph.outputs]
    for node in graph.nodes:
        node.inputs = tuple(map(renamed, node.inputs))
        for inner in sub_graphs(node):
            _rename_reads(inner, names)
