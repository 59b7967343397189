"""Finds small sizes that meet some conditions: by trying them, and with z3 where that takes too long."""

from collections.abc import Iterator, Sequence
from itertools import chain

from infermeta.symbolic.conditions import Condition, at_most, holds
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.solver import Answer, solve

_TRIES_PER_SIZE = 1100
_TRIES = 5000


def find_sizes(names: Sequence[str], conditions: Sequence[Condition], facts: Facts) -> Answer:
    """Prefers sizes above 1, which hide nothing. The facts, which follow from the conditions, only guide it."""
    sizes = alike_sizes(names, conditions, facts)
    return _by_trying_all(names, conditions, facts) if sizes is None else Answer(sizes)


def alike_sizes(names: Sequence[str], conditions: Sequence[Condition], facts: Facts) -> dict[str, int] | None:
    """The quick part of the search."""
    sizes = {name: next(_candidates(facts, name), 0) for name in names}
    for name in names:
        # Sizes that a condition ties together are most often alike, as a height and a width are.
        own = [condition for condition in conditions if name in condition.symbols]
        tied = {other for condition in own if not holds(condition, sizes) for other in condition.symbols}
        involved = [condition for condition in conditions if not tied.isdisjoint(condition.symbols)]
        for size in _candidates(facts, name) if tied else ():
            trial = sizes | dict.fromkeys(tied, size)
            if all(holds(condition, trial) for condition in reversed(involved)):
                sizes = trial
                break
    return sizes if all(holds(condition, sizes) for condition in conditions) else None


def _by_trying_all(names: Sequence[str], conditions: Sequence[Condition], facts: Facts) -> Answer:
    rank = {name: at for at, name in enumerate(names)}
    due: list[list[Condition]] = [[] for _ in names]
    for condition in conditions:
        due[max(rank[name] for name in condition.symbols)].append(condition)
    sizes: dict[str, int] = {}
    options: list[Iterator[int]] = []
    at, tries = 0, 0
    while 0 <= at < len(names) and tries < _TRIES + len(names):
        if len(options) == at:
            options.append(_candidates(facts, names[at]))
        size = next(options[at], None)
        tries += 1
        if size is None:
            options.pop()
            at -= 1
            continue
        sizes[names[at]] = size
        at += all(holds(condition, sizes) for condition in due[at])
    if at == len(names):
        return Answer(sizes)
    answer = solve([*conditions, *[at_most(0, symbol(name)) for name in names]])
    return Answer(answer.sizes, answer.clash and [at for at in answer.clash if at < len(conditions)])


def _candidates(facts: Facts, name: str) -> Iterator[int]:
    low, high = facts.span(facts.size(symbol(name)))
    least = int(max(low, 0))
    first = max(least, 2)
    last = int(min(first + _TRIES_PER_SIZE - 1, high))
    return chain(range(first, last + 1), range(min(first - 1, last), least - 1, -1))
