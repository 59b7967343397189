"""The one graph type that every reader gives, and that the checker and the runtime take."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from infermeta.meta import AnyMeta, Meta
from infermeta.support.dtypes import Array, numpy_dtype

# A value's name, None for one that is left out, or the names of a list of tensors.
Port = str | None | tuple[str, ...]
AttributeValue: TypeAlias = "int | float | str | Constant | Graph | AnyMeta | tuple[AttributeValue, ...]"


@dataclass(slots=True, eq=False)
class Constant:
    """A weight or a literal tensor. Only a small one has `meta.value`; `read` fetches all of its data.

    A graph can be sent to another process, so `read` must pickle: it is no lambda and no closure.
    """

    meta: Meta
    read: Callable[[], Array]


@dataclass(frozen=True, slots=True, eq=False)
class InMemory:
    """The `read` of a constant whose array is at hand."""

    array: Array

    def __call__(self) -> Array:
        return self.array


@dataclass(frozen=True, slots=True, eq=False)
class InFile:
    """The `read` of a constant that is decoded from these bytes of a file, and from nothing else."""

    file: Path
    offset: int
    size: int
    decode: Callable[[], Array]

    def __call__(self) -> Array:
        return self.decode()


@dataclass(frozen=True, slots=True, eq=False)
class Converted:
    """The `read` of a constant that is another one, as a wider dtype."""

    source: Constant
    dtype: str

    def __call__(self) -> Array:
        return self.source.read().astype(numpy_dtype(self.dtype))


@dataclass(slots=True, eq=False)
class Node:
    """One call of an op.

    `inputs` follow the rule's operand order and `outputs` its output order. Where the rule has a list and
    the port is no tuple, the list takes the remaining ports. An attribute is a bool, int, float, str,
    Constant, Graph or meta, or a tuple of those. `version` is the opset; None means the newest. A `strict`
    node is of a format in which an operand is never an attribute, and an attribute has exactly one type.
    """

    op: str
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attrs: dict[str, AttributeValue] = field(default_factory=dict)
    version: int | None = None
    strict: bool = False


class SharedAxis(NamedTuple):
    """An output's axis to which the file gives the name of an input's."""

    output: str
    axis: int
    input: str
    input_axis: int


class Update(NamedTuple):
    """The constant that a stored variable holds before a run, and the value that it holds after."""

    before: str
    after: str


@dataclass(slots=True, eq=False)
class Graph:
    """Nodes in an order that can be run. A sub-graph may read the values of the graphs around it.

    A dim of an input is a size, a name or -1. `stored` holds the shapes that the file claims for other
    values, with -1 for each dim that is not a size: they are compared, never trusted. `named_sizes` is for a
    graph whose attributes mention sizes fixed by data: for a value, the name of the size on each such axis.
    `defaults` are the constants that a caller may replace, each with what it must then be. `updates` are the
    stored variables that a run overwrites, by their names. `in_place` gives, for a value that the file writes over
    another, the first one in that buffer.
    """

    name: str
    inputs: dict[str, AnyMeta]
    nodes: list[Node]
    outputs: list[str]
    constants: dict[str, Constant] = field(default_factory=dict)
    stored: Mapping[str, Meta] = field(default_factory=dict)
    named_sizes: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    defaults: Mapping[str, AnyMeta] = field(default_factory=dict)
    shared_axes: Sequence[SharedAxis] = ()
    updates: Mapping[str, Update] = field(default_factory=dict)
    in_place: Mapping[str, str] = field(default_factory=dict)


def with_defaults_replaced(graph: Graph, given: Collection[str]) -> Graph:
    """Each default among the given names becomes an input."""
    fed = {name: meta for name, meta in graph.defaults.items() if name in given}
    if not fed:
        return graph
    return replace(
        graph,
        inputs=graph.inputs | fed,
        constants={name: each for name, each in graph.constants.items() if name not in fed},
        defaults={name: meta for name, meta in graph.defaults.items() if name not in fed},
    )


def port_names(ports: tuple[Port, ...]) -> list[str]:
    names: list[str] = []
    for port in ports:
        if isinstance(port, str):
            names.append(port)
        elif port is not None:
            names.extend(port)
    return names


def all_nodes(graph: Graph) -> list[Node]:
    """Those of sub-graphs too, each before the node that holds it."""
    nodes: list[Node] = []
    for node in graph.nodes:
        for value in node.attrs.values():
            if type(value) is Graph:
                nodes += all_nodes(value)
        nodes.append(node)
    return nodes
