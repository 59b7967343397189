"""Where the time of a model's run goes."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from infermeta.graph.model import Graph, all_nodes
from infermeta.planner.size_program.stopwatch import Step, Stopwatch


class Timing(NamedTuple):
    """The seconds that a kernel of this `kind` takes in one run. It does the work of `nodes`, which apply `ops`."""

    seconds: float
    kind: str
    nodes: tuple[str, ...]
    ops: tuple[str, ...]


def timings(graph: Graph, run: Callable[[], object], stopwatch: Stopwatch, runs: int) -> list[Timing]:
    """The medians, longest first. A first run, which compiles, is not counted."""
    from statistics import median

    run()
    times: dict[Step, list[float]] = defaultdict(list)
    for _ in range(runs):
        stopwatch.seconds.clear()
        run()
        for step, seconds in stopwatch.seconds.items():
            times[step].append(seconds)
    ops = {node.name: node.op for node in all_nodes(graph)}
    found = [
        Timing(max(median(each), 0.0), kind, nodes, tuple([ops.get(node, node) for node in nodes]))
        for (kind, nodes), each in times.items()
    ]
    return sorted(found, reverse=True)
