"""The smallest call that shows a fault: fewest axes, then no empty axis that it can do without, then least sizes."""

from collections.abc import Iterator
from dataclasses import replace

from infermeta.explore.forms import Forms
from infermeta.explore.paths import Walk
from infermeta.explore.points import DIM, Held, Pattern, Point, Ranked, Stub
from infermeta.explore.probing import Run
from infermeta.explore.solving import Solver

_CANDIDATES, _ROUNDS = 4, 8


def bulk(pattern: Pattern) -> int:
    """How many axes and list items a pattern has."""
    if type(pattern) is tuple:
        return sum(bulk(item) + (item is not None) for item in pattern)
    if type(pattern) is Stub:
        return len(pattern.declared) + bulk(pattern.outputs)
    return pattern.rank if type(pattern) is Ranked else bulk(pattern.content) if type(pattern) is Held else 0


def size_of(point: Point) -> tuple[int, ...]:
    numbers: dict[str, int] = {}
    point.build(lambda name: numbers.setdefault(name, point.number(name)), lambda _, meta: meta)
    empty = sum(name[0] == DIM and number == 0 for name, number in numbers.items())
    return (bulk(point.patterns), empty, sum(map(abs, numbers.values())))


def smallest(walk: Walk, runs: list[Run]) -> Run | None:
    """The runs share one fault. The result shows it on plain numbers; None if no such call does."""
    solver, fault, follow = Solver(), runs[0].fault, walk.follow
    assert fault is not None

    def shows(run: Run) -> bool:
        return run.fault is not None and run.fault.identity == fault.identity

    found = []
    ordered = sorted(runs, key=lambda run: size_of(run.point))
    for run in ordered[:_CANDIDATES] + ordered[_CANDIDATES:][-1:]:
        point = run.point
        for _ in range(_ROUNDS):
            simpler = next((p for p in _simpler(walk.forms, point) if shows(follow(p, symbolic=False))), None)
            if simpler is None:
                break
            point = simpler
        path = follow(point)
        least = path.point.with_numbers(solver.least(path.conditions(), path.point.numbers))
        found += [again for tried in (least, point) if shows(again := follow(tried, symbolic=False))][:1]
    return min(found, key=lambda run: size_of(run.point), default=None)


def _simpler(forms: Forms, point: Point) -> Iterator[Point]:
    if point.valued:
        yield replace(point, valued=frozenset())
    if bulk((lower := forms.shifted(point, -1)).patterns) < bulk(point.patterns):
        yield lower
    for at, options in enumerate(forms.options):
        now = bulk((point.patterns[at],))
        yield from (point.with_pattern(at, p) for p in sorted(options, key=bulk)[:24] if bulk((p,)) < now)
        yield from [point.with_pattern(at, None)] if now and None in options else []
