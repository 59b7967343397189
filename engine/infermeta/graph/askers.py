"""Finds, for each line of a contract, all the nodes that ask for it or for a part of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from infermeta.graph.model import Graph, all_nodes
from infermeta.language.evaluate.guards import Guard
from infermeta.symbolic.conditions import Condition, holds, parts_of
from infermeta.symbolic.dims import length, symbol
from infermeta.symbolic.facts import Facts

# Past this many pairs of a line and a condition, they are matched only where they are the same.
_MAX_PAIRS = 2000
# Longer conditions are matched by the sizes that break them, with no proof.
_MAX_PROVED = 200
# What is added to each dim's least size. Their number is prime.
_SIZES = (0, 1, 2, 3, 5, 7, 12, 31, 100, 1023, 2**20)


def with_askers(
    lines: Sequence[Guard],
    guards: Sequence[Guard],
    asked: Mapping[Condition, Sequence[str]],
    graph: Graph,
    facts: Facts | None,
) -> list[Guard]:
    """`asked` also has what earlier guards had implied by then.

    The facts are the assumptions alone. Without them, a node is found only if it asks for the line as it stands.
    """
    if not lines:
        return []
    askers: dict[Condition, set[str | None]] = {}
    for condition, nodes in [*asked.items(), *[(guard.condition, [guard.node]) for guard in guards]]:
        for part in parts_of(condition, True):
            askers.setdefault(part, set()).update(nodes)
    matches = _matches([line.condition for line in lines], list(askers), {g.condition for g in guards}, facts)
    order = {node.name: at for at, node in enumerate(all_nodes(graph))}
    result = []
    for line, conditions in zip(lines, matches, strict=True):
        names = {line.node}.union(*[askers[condition] for condition in conditions])
        listed = sorted([name for name in names if name in order], key=order.__getitem__)
        result.append(replace(line, asked_by=tuple(listed)))
    return result


def _matches(
    lines: list[Condition], asked: list[Condition], guarded: set[Condition], facts: Facts | None
) -> list[list[Condition]]:
    known = frozenset(facts.declared() if facts else ())
    bound = frozenset[str]().union(*[line.symbols for line in lines])
    candidates = [one for one in asked if one.symbols <= known and not bound.isdisjoint(one.symbols)]
    if facts is None or len(lines) * len(candidates) > _MAX_PAIRS:
        same = set(asked)
        return [[line] * (line in same) for line in lines]
    matches = [[line] * (line in asked) for line in lines]
    points = _points(facts, bound.union(*[one.symbols for one in candidates]))
    broken = {one: _broken_at(one, points) for one in [*lines, *candidates]}

    def implies(premise: Condition, conclusion: Condition) -> bool:
        if not broken[conclusion] <= broken[premise]:
            return False
        is_long = length(premise) + length(conclusion) > _MAX_PROVED
        return bool(broken[conclusion]) if is_long else facts.follows(conclusion, premise)

    for one in candidates:
        # Most of what nodes ask holds at all sizes.
        if one in lines or not (broken[one] or one in guarded):
            continue
        related = [at for at, line in enumerate(lines) if not line.symbols.isdisjoint(one.symbols)]
        found = [at for at in related if implies(lines[at], one) or implies(one, lines[at])]
        if not found and one in guarded:
            # Several lines together stand for it.
            found = [at for at in related if broken[lines[at]] & broken[one] or not broken[one]]
        for at in found:
            matches[at].append(one)
    return matches


def _points(facts: Facts, names: frozenset[str]) -> list[dict[str, int]]:
    """Sizes at which conditions are tried, since one counterexample saves a proof that would fail."""
    ordered, points = sorted(names), []
    spans, assumed = [facts.span(symbol(name)) for name in ordered], facts.about(names)
    for turn in range(2 * len(_SIZES)):
        # Each dim goes through all the sizes, and at a pace of its own in the second round.
        sizes = [_SIZES[turn * (1 + at * (turn >= len(_SIZES))) % len(_SIZES)] for at in range(len(ordered))]
        point = {
            name: int(min(low + size, high))
            for name, (low, high), size in zip(ordered, spans, sizes, strict=True)
        }
        if all(holds(one, point) for one in assumed if one.symbols <= names):
            points.append(point)
    return points


def _broken_at(condition: Condition, points: list[dict[str, int]]) -> set[int]:
    return {at for at, point in enumerate(points) if not holds(condition, point)}
