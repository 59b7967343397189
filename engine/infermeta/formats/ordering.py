"""Puts a graph's nodes in an order that can be run, and refuses a graph that has none."""

import heapq
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from infermeta.formats.limits import limit_nodes
from infermeta.graph.model import Graph, Node, Port, port_names
from infermeta.support.errors import InputError, did_you_mean

_MAX_SUGGESTED_FROM = 5000
_MAX_CYCLE_SHOWN = 8


class WiringError(InputError):
    """`node` reads or defines `value` wrongly. It is None for the graph's own inputs and outputs."""

    def __init__(self, message: str, value: str, node: Node | None = None) -> None:
        super().__init__(message)
        self.value = value
        self.node = node


def defined_twice(name: str, node: Node | None = None) -> WiringError:
    again = "" if node is None else f", the second time by node {node.name!r}"
    return WiringError(f"the value {name!r} is defined twice{again}", name, node)


def put_in_order(graph: Graph) -> None:
    """Sorts the nodes in place, those of sub-graphs too. Nodes that are in order stay as they are."""
    for name, node in _order(graph).items():
        known = [
            *graph.inputs,
            *graph.constants,
            *(n for each in graph.nodes for n in port_names(each.outputs)),
        ]
        hint = did_you_mean(name[:200], known) if len(known) <= _MAX_SUGGESTED_FROM else ""
        user = "is an output" if node is None else f"node {node.name!r} reads"
        raise WiringError(f"nothing defines the value {name!r}, which {user}{hint}", name, node)


def sub_graphs(node: Node) -> list[Graph]:
    found = []
    for attr in node.attrs.values():
        if type(attr) is Graph:
            found.append(attr)
        elif type(attr) is tuple and attr and type(attr[0]) is Graph:
            found += [item for item in attr if type(item) is Graph]
    return found


def _order(graph: Graph) -> dict[str, Node | None]:
    """Gives the values that the graph takes from around it, each with its first reader."""
    limit_nodes(len(graph.nodes))
    for name in graph.inputs.keys() & graph.constants.keys():
        raise defined_twice(name)
    defined: set[Port] = {None, *graph.inputs, *graph.constants}
    early: dict[str, Node | None] = {}
    captured: dict[Node, list[str]] = {}
    for node in graph.nodes:
        if not defined.issuperset(node.inputs):
            early.update({n: node for n in port_names(node.inputs) if n not in defined and n not in early})
        if node.attrs:
            for inner in sub_graphs(node):
                outer = _order(inner)
                captured.setdefault(node, []).extend(outer)
                early.update(
                    {n: by or node for n, by in outer.items() if n not in defined and n not in early}
                )
        for port in node.outputs:
            for name in (port,) if isinstance(port, str) else port or ():
                if name in defined:
                    raise defined_twice(name, node)
                defined.add(name)
    if not defined.isdisjoint(early):
        graph.nodes[:] = _sorted(graph.nodes, captured)
    return {name: early.get(name) for name in (*early, *graph.outputs) if name not in defined}


def _sorted(nodes: list[Node], captured: dict[Node, list[str]]) -> list[Node]:
    """The earliest node that can run comes next."""
    maker = {name: index for index, node in enumerate(nodes) for name in port_names(node.outputs)}
    needs = {
        index: {
            maker[name]: name for name in port_names(node.inputs) + captured.get(node, []) if name in maker
        }
        for index, node in enumerate(nodes)
    }
    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError as error:
        # Each needs the next, from the earliest node round to itself.
        ring = error.args[1][:0:-1]
        first = ring.index(min(ring))
        names = [needs[reader][made] for reader, made in pairwise(ring[first:] + ring[: first + 1])]
        raise WiringError(f"the graph has a cycle: {_chain(names)}", names[0], nodes[ring[first]]) from None
    ready: list[int] = []
    ordered = []
    for _ in nodes:
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        index = heapq.heappop(ready)
        ordered.append(nodes[index])
        sorter.done(index)
    return ordered


def _chain(names: Collection[str]) -> str:
    shown = [repr(name) for name in list(names)[:_MAX_CYCLE_SHOWN]]
    more = [f"{len(names) - len(shown)} more"] if len(names) > len(shown) else []
    return " needs ".join([*shown, *more, shown[0]])
