"""Rewrites tangled choices from a table of their values.

Most choices ask whether a size is 0 or 1, and each layer of a model asks again of what the last one chose. So each
symbol's range is cut into regions (0, 1, more), and a cell takes one region of every symbol. Within a cell the choices
are made. The formula is then written anew from the cells, and its length no longer depends on how it came about.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from math import inf, prod
from typing import TypeVar

from infermeta.symbolic import spans as sets
from infermeta.symbolic.bounds import atom_interval, interval
from infermeta.symbolic.conditions import (
    Choice,
    Condition,
    Junction,
    Truth,
    Within,
    all_of,
    any_of,
    choice,
    extremum,
    implies,
    negate,
    within,
)
from infermeta.symbolic.dims import Atom, Dim, Quotient, Size, divides, length, of_atom, replace_atoms, symbol
from infermeta.symbolic.spans import Span, Spans

MAX_CELLS = 3**5
MAX_ARMS = 8
MAX_LENGTH = 4000
_REGIONS: Spans = ((-inf, -1), (0, 0), (1, 1), (2, inf))

Formula = TypeVar("Formula", Size, Truth)
# Symbols in order, each with one of its regions.
Cell = tuple[tuple[str, Span], ...]
Ranges = tuple[tuple[str, Spans], ...]


class _Inside:
    """Formulas as they are within a cell. With `pinned`, a symbol that has one value is replaced by it."""

    def __init__(self, cell: Cell, pinned: bool) -> None:
        self._spans, self._pinned = dict(cell), pinned

    def span(self, size: Size) -> Span:
        return interval(self, size)

    def atom_span(self, atom: Atom) -> Span:
        return self._spans.get(atom) or atom_interval(self, atom)

    def about(self, names: Iterable[str]) -> list[Condition]:
        return []

    def _cell_of(self, names: frozenset[str]) -> Cell:
        return tuple([item for item in self._spans.items() if item[0] in names])

    def size(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        return _size_in(size, self._cell_of(size.symbols), self._pinned)

    def truth(self, truth: Truth) -> Truth:
        if isinstance(truth, bool):
            return truth
        return _truth_in(truth, self._cell_of(truth.symbols), self._pinned)

    def atom(self, atom: Atom) -> Size:
        if isinstance(atom, Quotient):
            denominator = self.size(atom.denominator)
            return self.size(atom.numerator) // denominator if denominator != 0 else 0
        if not isinstance(atom, Choice):
            low, high = self.atom_span(atom)
            return int(low) if self._pinned and low == high else of_atom(atom)
        verdict = self.truth(atom.condition)
        if isinstance(verdict, bool):
            return self.size(atom.first if verdict else atom.second)
        first, second = self.size(atom.first), self.size(atom.second)
        return extremum(atom.function, first, second) if atom.function else choice(verdict, first, second)


@lru_cache(maxsize=1 << 15)
def _size_in(size: Dim, cell: Cell, pinned: bool) -> Size:
    inside = _Inside(cell, pinned)
    if size.atom is not None:
        return inside.atom(size.atom)
    return replace_atoms(size, {atom: inside.size(of_atom(atom)) for atom in size.atoms()})


@lru_cache(maxsize=1 << 15)
def _truth_in(condition: Condition, cell: Cell, pinned: bool) -> Truth:
    inside = _Inside(cell, pinned)
    if isinstance(condition, Junction):
        return (all_of if condition.conjunctive else any_of)(map(inside.truth, condition.parts))
    assert isinstance(condition, Within)
    size = inside.size(condition.polynomial)
    possible = (inside.span(size),)
    met = sets.intersect(condition.spans, possible)
    return bool(met) if not met or met == possible else within(size, condition.spans)


def is_tangled(formula: Dim | Condition) -> bool:
    text = str(formula)
    if length(formula) > MAX_LENGTH:
        return False
    choices, junctions = text.count(" if "), (" or " in text) + (" and " in text)
    return choices + junctions + (choices and isinstance(formula, Condition)) >= 2


def shorter_size(size: Dim, ranges: Ranges, facts: tuple[Condition, ...]) -> Size | None:
    """A shorter formula that is equal wherever the facts hold. `ranges` covers their symbols and its own."""
    cells = _cells(size.symbols, ranges, facts)
    found = _shortest_size(size, cells) if cells else size
    return found if length(found) < length(size) and not divides(found) else None


def shorter_truth(condition: Condition, ranges: Ranges, facts: tuple[Condition, ...]) -> Truth | None:
    """The same for a condition."""
    cells = _cells(condition.symbols, ranges, facts)
    found = _shortest_truth(condition, cells) if cells else condition
    if isinstance(found, bool):
        return found
    return found if length(found) < length(condition) and not found.divides else None


@lru_cache(maxsize=256)
def _cells(names: frozenset[str], ranges: Ranges, facts: tuple[Condition, ...]) -> tuple[Cell, ...]:
    """The cells that no fact rules out, from the greatest sizes down. There are none if they are too many."""
    axes = []
    for name, spans in ranges:
        parts = [sets.intersect(spans, (region,)) for region in _REGIONS] if name in names else [spans]
        axes.append([(name, (part[0][0], part[-1][1])) for part in reversed(parts) if part])
    if prod(map(len, axes)) > MAX_CELLS:
        return ()
    return tuple(
        tuple([item for item in cell if item[0] in names])
        for cell in product(*axes)
        if False not in map(_Inside(cell, True).truth, facts)
    )


@lru_cache(maxsize=1 << 10)
def _shortest_size(size: Dim, cells: tuple[Cell, ...]) -> Size:
    whole: Size = size
    return _rewritten(whole, cells, _Inside.size, choice)


@lru_cache(maxsize=1 << 10)
def _shortest_truth(condition: Condition, cells: tuple[Cell, ...]) -> Truth:
    whole: Truth = condition
    return _rewritten(whole, cells, _Inside.truth, _either)


def _either(condition: Truth, first: Truth, second: Truth) -> Truth:
    if isinstance(first, bool):
        return any_of([condition, second]) if first else all_of([negate(condition), second])
    if second is False:
        return all_of([condition, first])
    return all_of([implies(condition, first), any_of([condition, second])])


def _rewritten(
    formula: Formula,
    cells: Sequence[Cell],
    read: Callable[[_Inside, Formula], Formula],
    join: Callable[[Truth, Formula, Formula], Formula],
) -> Formula:
    """What the formula is in the first cell, with exceptions for the cells where that is wrong, and so on."""
    wanted = {cell: read(_Inside(cell, True), formula) for cell in cells}

    def misses(candidate: Formula, among: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in among if read(_Inside(cell, True), candidate) != wanted[cell]]

    levels: list[tuple[Formula, Sequence[Cell]]] = []
    while cells:
        if len(levels) == MAX_ARMS:
            return formula
        options = (read(_Inside(cells[0], False), formula), wanted[cells[0]])
        arm, wrong = min([(option, misses(option, cells)) for option in options], key=lambda o: len(o[1]))
        levels.append((arm, cells))
        cells = wrong
    result, inner = levels.pop()
    for arm, cells in reversed(levels):
        others = [cell for cell in cells if cell not in inner]
        result, inner = join(_separating(inner, misses(result, others)), result, arm), cells
    return result


def _separating(inside: Sequence[Cell], outside: Sequence[Cell]) -> Truth:
    """A condition that holds in the first cells and in none of the others."""
    boxes, left = [], list(inside)

    def held(box: Mapping[str, Spans], cells: Sequence[Cell]) -> list[Cell]:
        return [
            c for c in cells if all(sets.intersect(box[name], (span,)) for name, span in c if name in box)
        ]

    while left:
        box: dict[str, Spans] = {name: (span,) for name, span in left[0]}
        # A symbol that is 0 or 1 tells more than one that is greater, so it is let go last.
        for name in sorted(box, key=lambda name: sets.single(box[name]) is not None):
            rest = {other: spans for other, spans in box.items() if other != name}
            barred = sets.merged([dict(cell)[name] for cell in held(rest, outside)])
            gained = sets.merged([dict(cell)[name] for cell in held(rest, inside)])
            kept = sets.intersect(gained, sets.complement(barred))
            box = {**rest, name: sets.plainest(kept, sets.merged([*kept, *barred]))} if barred else rest
        boxes.append(all_of([within(symbol(name), box[name]) for name in sorted(box)]))
        covered = set(held(box, left))
        left = [cell for cell in left if cell not in covered]
    return any_of(boxes)
