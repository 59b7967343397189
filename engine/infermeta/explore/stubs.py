"""The sub-graphs that stand for all, where a rule's examples give no others."""

from collections.abc import Iterator

from infermeta.explore.points import Pattern, Ranked, Stub
from infermeta.language.evaluate.graph_stub import PassedOn
from infermeta.meta import Meta

_MAX_INPUTS = 4
_CONDITION = Ranked(0, "bool")


def usual_stubs() -> list[Stub]:
    """Branches, which make their outputs, and bodies of loops, which pass a state on and may add an item."""
    return [
        Stub((Meta(None, None),) * count, outputs)
        for count in range(_MAX_INPUTS + 1)
        for outputs in dict.fromkeys(_outputs(count))
    ]


def _outputs(count: int) -> Iterator[tuple[Pattern, ...]]:
    given: tuple[Pattern, ...] = tuple(map(PassedOn, range(count)))
    yield from ((Ranked(rank),) for rank in (1, 0, 2))
    yield from ((), (Ranked(1), Ranked(1)), (Ranked(1, "int32"),))
    # A body may take the number of the turn and a condition, and give the next condition.
    states: list[tuple[Pattern, ...]] = [given, given[1:], (_CONDITION, *given), (_CONDITION, *given[2:])]
    for state in states:
        yield from (state, (*state, *given[-1:]), (*state[:-1], Ranked(1)))
    yield from ((Ranked(1, "bool"), *state) for state in (given, given[2:]))
