"""From the open guards to the input contract: as few and as plain conditions as say the same."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from infermeta.language.evaluate.guards import Guard
from infermeta.symbolic import periodic
from infermeta.symbolic.conditions import Condition, Truth, all_of, parts_of
from infermeta.symbolic.dims import length, symbol
from infermeta.symbolic.factoring import factored
from infermeta.symbolic.facts import Facts

# Each guard of a group is held against all the others, which is worth it only up to this many.
_MAX_COMPARED = 48
# A longer guard stays as it is.
_MAX_RESTATED = 1200


def contract(dims: Sequence[str], assumed: Sequence[Condition], guards: Sequence[Guard]) -> list[Guard]:
    """The conjunction of the result equals that of the guards, wherever the assumptions hold."""
    order = {guard.site: at for at, guard in reversed(list(enumerate(guards)))}
    kept = [guard for guard in guards if length(guard) > _MAX_RESTATED]
    short = [guard for guard in guards if length(guard) <= _MAX_RESTATED]
    split = [part for guard in short for part in _restated(guard, factored(guard.condition))]
    for names, group in groups(split):
        facts = Facts()
        for name in dims:
            if name in names:
                facts.declare(name)
        facts.assume(all_of([condition for condition in assumed if not condition.symbols.isdisjoint(names)]))
        for name in sorted(names):
            own = [
                guard
                for guard in group
                if guard.condition.symbols == {name} and periodic.table(guard.condition)
            ]
            if len(own) > 1 or (own and length(own[0]) > 20):
                group = _described(facts, name, own) + [guard for guard in group if guard not in own]
        kept += _without_implied(facts, group)
    return sorted(kept, key=lambda guard: order[guard.site])


def groups(guards: Sequence[Guard]) -> list[tuple[set[str], list[Guard]]]:
    """The guards in groups that share no dim, each with its dims."""
    group_of: dict[str, set[str]] = {}
    for guard in guards:
        known = sorted((group_of.get(name, {name}) for name in guard.condition.symbols), key=len)
        merged = known.pop()
        for name in guard.condition.symbols.union(*[names for names in known if names is not merged]):
            merged.add(name)
            group_of[name] = merged
    result: dict[int, tuple[set[str], list[Guard]]] = {}
    for guard in guards:
        names = group_of[min(guard.condition.symbols)]
        result.setdefault(id(names), (names, []))[1].append(guard)
    return list(result.values())


def _restated(guard: Guard, truth: Truth) -> Iterator[Guard]:
    if truth is False:
        yield guard
    elif isinstance(truth, Condition):
        yield from (replace(guard, condition=part) for part in parts_of(truth, True))


def _without_implied(facts: Facts, guards: list[Guard]) -> list[Guard]:
    """Longer guards go first, so that of two that say the same the plainer one stays."""
    if len(guards) > _MAX_COMPARED:
        return guards
    kept = list(guards)
    for guard in sorted(guards, key=lambda guard: length(guard))[::-1]:
        at = kept.index(guard)
        # A later guard may divide by what this one keeps from 0, and so cannot stand in for it.
        others = kept[:at] + [other for other in kept[at + 1 :] if not other.condition.divides]
        if facts.push(all_of([other.condition for other in others])):
            simpler = facts.simplify(guard.condition)
            facts.pop()
            if simpler is True or length(simpler) < length(guard):
                kept[at : at + 1] = _restated(guard, simpler)
    return kept


def _described(facts: Facts, name: str, guards: list[Guard]) -> list[Guard]:
    """All that the guards ask of one dim, as bounds and remainders. Each goes to the guard that completes it."""
    possible = periodic.domain((facts.span(symbol(name)),), [])
    whole = all_of([guard.condition for guard in guards])
    wanted = periodic.table(whole) if isinstance(whole, Condition) else None
    tables = None if wanted is None else periodic.aligned(wanted, possible)
    description = None if tables is None else periodic.describe(name, *tables)
    if not isinstance(description, Condition) or length(description) > length(whole):
        return guards
    described, pending = [], list(parts_of(description, True))
    facts.push(True)
    for guard in guards:
        facts.assume(guard.condition)
        done = [part for part in pending if guard is guards[-1] or facts.simplify(part) is True]
        described += [replace(guard, condition=part) for part in done]
        pending = [part for part in pending if part not in done]
    facts.pop()
    return described
