"""The range that the elements of an integer input must lie in.

The graph is inferred once more, with a name for the least and for the greatest element of each such input. The rules
carry those to where they are used as indices, and their guards then bound the names.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

from infermeta.graph.inference import GraphInference
from infermeta.graph.report import Report
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import Meta, raw_meta, static_numel
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.conditions import Within, at_most, extremum, parts_of
from infermeta.symbolic.dims import Dim, Size, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.spans import EVERYTHING


@dataclass(frozen=True, slots=True)
class ElementRange:
    """An element outside it is refused, at one of the `nodes`. An end is None where no bound was found."""

    least: Size | None
    greatest: Size | None
    nodes: list[str]


def element_ranges(registry: Registry, report: Report) -> dict[str, ElementRange]:
    inference, inputs = GraphInference(registry), dict(report.inputs)
    facts = inference.facts
    for name in report.dims:
        facts.declare(name)
    for name in {name for names in report.graph.named_sizes.values() for name in names.values()}:
        facts.declare(name, EVERYTHING, from_data=True)
    ends: dict[str, tuple[Dim, Dim]] = {}
    for name, meta in inputs.items():
        if isinstance(meta, Meta) and meta.dtype in INTEGER_RANGES and meta.value is None:
            if static_numel(meta) == 1:
                only = inference.fresh("element", None)
                ends[name], inputs[name] = (only, only), raw_meta(meta.shape, meta.dtype, (only,))
            elif static_numel(meta) != 0:
                ends[name] = inference.fresh("least", None), inference.fresh("greatest", None)
                inputs[name] = raw_meta(meta.shape, meta.dtype, None, ends[name])
                # An empty input has no elements to speak of.
                for known in (at_most(*ends[name]), *[at_most(1, dim) for dim in meta.shape or ()]):
                    facts.assume(known)
    if not ends:
        return {}
    for condition in [*report.assumptions, *[guard.condition for guard in report.constraints]]:
        facts.assume(condition)
    inference.walk(report.graph, inputs)
    return {
        name: _range(facts, frozenset(report.dims), inference.guards, *pair) for name, pair in ends.items()
    }


def _range(
    facts: Facts, dims: frozenset[str], guards: list[Guard], least: Dim, greatest: Dim
) -> ElementRange:
    ends: list[Size | None] = []
    nodes: list[str] = []
    for element, sign, function in ((least, -1, "max"), (greatest, 1, "min")):
        bounds = {bound: guard for guard in reversed(guards) for bound in _bounds(guard, element, sign, dims)}
        end = facts.size(reduce(partial(extremum, function), bounds)) if bounds else None
        ends.append(end)
        nodes += [str(guard.node) for bound, guard in bounds.items() if bound == end or end not in bounds]
    return ElementRange(ends[0], ends[1], list(dict.fromkeys(nodes)))


def _bounds(guard: Guard, element: Dim, side: int, dims: frozenset[str]) -> Iterator[Size]:
    """What the guard says that the element is at most (side 1) or at least (side -1), in terms of the dims alone."""
    for part in parts_of(guard.condition, True):
        for sign in (1, -1) if isinstance(part, Within) and element.symbols <= part.symbols else ():
            assert isinstance(part, Within)
            rest = part.polynomial - sign * element
            end = part.spans[-1][1] if sign == side else part.spans[0][0]
            if symbols_of(rest) <= dims and isinstance(end, int):
                yield sign * (end - rest)
