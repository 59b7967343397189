"""What the writer of a fused kernel must know of its body, on any device."""

from collections.abc import Collection, Container, Iterable, Sequence
from functools import lru_cache

from infermeta.planner.launches import Body, Node
from infermeta_numba.shared.formulas import bits_of


@lru_cache(maxsize=4096)
def stages_of(body: Body) -> tuple[int, ...]:
    """For each node, how many reductions lead up to it one after another, its own included."""
    stages: list[int] = []
    for node in body.nodes:
        before = 0 if node.is_read else max(stages[k] for k in node.arguments)
        stages.append(before + (node.kind == "reduce"))
    return tuple(stages)


def reductions(body: Body, stage: int) -> list[int]:
    stages = stages_of(body)
    return [k for k, node in enumerate(body.nodes) if node.kind == "reduce" and stages[k] == stage]


def varying(nodes: Sequence[Node], sources: Container[int]) -> list[bool]:
    """For each node, whether it is one of the `sources` or a map that depends on one through maps alone."""
    varies: list[bool] = []
    for number, node in enumerate(nodes):
        varies.append(number in sources or (node.kind == "map" and any(varies[k] for k in node.arguments)))
    return varies


def needed(
    nodes: Sequence[Node], wanted: Iterable[int], known: set[int], saved: Collection[int] = ()
) -> set[int]:
    """The nodes that `wanted` takes beyond the `known` ones. A `saved` map is read back, and takes no others."""
    found = set(wanted) - known
    for k in range(max(found, default=0), -1, -1):
        if k in found and nodes[k].kind == "map" and k not in saved:
            found.update(set(nodes[k].arguments) - known)
    return found


def for_any_dtype(body: Body) -> Body:
    """A body that only moves elements serves all dtypes of one width. Any other is left as it is."""
    if not all(node.kind in ("load", "scalar") for node in body.nodes):
        return body
    return Body(tuple([node._replace(dtype=bits_of(node.dtype)) for node in body.nodes]), body.results)
