"""The size that two sizes broadcast to.

It is the first of them that is not 1. A size that came from earlier broadcasts is taken apart into its sources
and written again in a fixed order, so that broadcasting the same sizes any number of times gives one formula.
"""

from itertools import combinations

from infermeta.symbolic.conditions import Choice, Truth, all_of, any_of, equal
from infermeta.symbolic.dims import Dim, Size, length
from infermeta.symbolic.facts import Facts


def _agree(left: Size, right: Size) -> Truth:
    return any_of([equal(left, right), equal(left, 1), equal(right, 1)])


def _sources(facts: Facts, size: Size) -> list[Size]:
    found, rest = [], size
    while (
        isinstance(rest, Dim)
        and isinstance(atom := rest.atom, Choice)
        and atom.condition == equal(atom.second, 1)
    ):
        found.append(atom.second)
        rest = atom.first
    found.append(rest)
    # Their order is free only if they are known to broadcast.
    return found if all(facts.simplify(_agree(*pair)) is True for pair in combinations(found, 2)) else [size]


def compatible(facts: Facts, left: Size, right: Size) -> Truth:
    return all_of([_agree(a, b) for a in _sources(facts, left) for b in _sources(facts, right)])


def broadcast(facts: Facts, left: Size, right: Size) -> Size:
    """The facts must already hold that the two are `compatible`."""
    sources = {facts.size(source) for size in (left, right) for source in _sources(facts, size)}
    kept: list[Size] = []
    for source in sorted(sources, key=lambda size: (isinstance(size, Dim), length(size), str(size))):
        is_one = facts.simplify(equal(source, 1))
        if is_one is False:
            return source
        if is_one is not True and not any(facts.simplify(equal(source, other)) is True for other in kept):
            kept.append(source)
    result = kept.pop() if kept else 1
    for source in reversed(kept):
        result = facts.choose(equal(source, 1), result, source)
    return result
