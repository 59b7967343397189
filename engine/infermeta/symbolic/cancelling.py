"""Sums of choices that come to the same whichever way they go: min(n, k) + max(n - k, 0) is n.

The parts of an axis that is cut and joined again add up so. A formula is guessed from one set of sizes, and then proved
case by case.
"""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Protocol

from infermeta.symbolic.conditions import Choice, Junction, Truth, Within, holds, negate
from infermeta.symbolic.dims import Atom, Dim, Opaque, Quotient, Size, evaluate, replace_atoms, symbol
from infermeta.symbolic.spans import Span

_MAX_DEPTH = 6
_MAX_LENGTH = 400
# Far apart and far from small constants, so that no two arms meet there by chance.
_LARGE = 1 << 40


class Knowledge(Protocol):
    """What the proof asks of the facts."""

    def span(self, size: Size) -> Span: ...
    def size(self, size: Size) -> Size: ...
    def push(self, truth: Truth) -> bool: ...
    def pop(self) -> None: ...


def without_choices(facts: Knowledge, size: Dim) -> Size | None:
    """An equal formula that has no choice, if one is found."""
    count = sum(isinstance(atom, Choice) for atom in set(size.atoms()))
    if count < 2 or len(str(size)) > _MAX_LENGTH or not _is_piecewise(size):
        return None
    spans = {name: facts.span(symbol(name)) for name in sorted(size.symbols)}
    large = {name: int(min(_LARGE // 7**at, span[1])) for at, (name, span) in enumerate(spans.items())}
    guess = _chosen(size, large)
    # Most sums are no such case, and their least sizes show it.
    least = {name: int(low) if low != -inf else min(-1, large[name]) for name, (low, _) in spans.items()}
    if evaluate(guess, least) != evaluate(size, least):
        return None
    return guess if _is_zero(facts, size - guess, _MAX_DEPTH) else None


def _parts(formula: Size | Truth) -> Iterator[Atom]:
    """Its atoms at any depth, each after those within it."""
    if isinstance(formula, Junction):
        for part in formula.parts:
            yield from _parts(part)
    elif isinstance(formula, Within):
        yield from _parts(formula.polynomial)
    elif isinstance(formula, Dim):
        for atom in formula.atoms():
            if isinstance(atom, Choice):
                for inner in (atom.first, atom.second, *(() if atom.function else (atom.condition,))):
                    yield from _parts(inner)
            elif isinstance(atom, Quotient):
                yield from _parts(atom.numerator)
                yield from _parts(atom.denominator)
            yield atom


def _is_piecewise(size: Dim) -> bool:
    """Whether it is made of nothing but symbols, floors by numbers and choices."""
    return not any(atom.divides or isinstance(atom, Opaque) for atom in _parts(size))


def _chosen(size: Size, sizes: Mapping[str, int]) -> Size:
    """The formula with each choice made as it is at those sizes."""
    if isinstance(size, int):
        return size
    made: dict[Atom, Size] = {}
    for atom in size.atoms():
        if isinstance(atom, Choice):
            made[atom] = _chosen(atom.first if holds(atom.condition, sizes) else atom.second, sizes)
        elif isinstance(atom, Quotient):
            made[atom] = _chosen(atom.numerator, sizes) // atom.denominator
    return replace_atoms(size, made)


def _is_zero(facts: Knowledge, size: Size, depth: int) -> bool:
    size = facts.size(size)
    innermost = next((atom for atom in _parts(size) if isinstance(atom, Choice)), None)
    if innermost is None or not depth:
        return facts.span(size) == (0, 0)
    for premise in (innermost.condition, negate(innermost.condition)):
        if facts.push(premise):
            try:
                if not _is_zero(facts, size, depth - 1):
                    return False
            finally:
                facts.pop()
    return True
