"""The values that a sub-graph reads from the graphs around it."""

from collections.abc import Mapping
from dataclasses import replace

from infermeta.graph.model import Graph, Node, Port, port_names


def _defined(graph: Graph) -> set[str]:
    return {
        *graph.inputs,
        *graph.constants,
        *[name for node in graph.nodes for name in port_names(node.outputs)],
    }


def free_names(graph: Graph) -> list[str]:
    used = list(graph.outputs)
    for node in graph.nodes:
        used += port_names(node.inputs)
        used += [
            name for value in node.attrs.values() if isinstance(value, Graph) for name in free_names(value)
        ]
    own = _defined(graph)
    return [name for name in dict.fromkeys(used) if name not in own]


def values_read(node: Node) -> list[str]:
    """A node also reads what its sub-graphs take from the graphs around them."""
    bodies = [body for body in node.attrs.values() if type(body) is Graph]
    return port_names(node.inputs) + [name for body in bodies for name in free_names(body)]


def with_free_names(graph: Graph, new_names: Mapping[str, str]) -> Graph:
    own = _defined(graph)
    outer = {name: new for name, new in new_names.items() if name not in own}

    def renamed(port: Port) -> Port:
        return (
            tuple([outer.get(name, name) for name in port])
            if isinstance(port, tuple)
            else port and outer.get(port, port)
        )

    nodes = [
        replace(
            node,
            inputs=tuple(map(renamed, node.inputs)),
            attrs={
                key: with_free_names(each, outer) if isinstance(each, Graph) else each
                for key, each in node.attrs.items()
            },
        )
        for node in graph.nodes
    ]
    return replace(graph, nodes=nodes, outputs=[outer.get(name, name) for name in graph.outputs])
