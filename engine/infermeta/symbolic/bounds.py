"""Proves that a polynomial is never negative.

Each step replaces the polynomial by one that is nowhere greater (or by a positive multiple of one), and the
last step is interval arithmetic. So a proof is always sound, and a failure says nothing.
"""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Protocol

from infermeta.symbolic import spans as sets
from infermeta.symbolic.conditions import Choice, Condition, Within
from infermeta.symbolic.dims import (
    Atom,
    Dim,
    Opaque,
    Quotient,
    Size,
    all_terms,
    exact_quotient,
    from_terms,
    length,
    of_atom,
    replace_atoms,
    without,
)
from infermeta.symbolic.spans import End, Span

# Past this many terms, only interval arithmetic is tried.
MAX_TERMS = 12
MAX_FACTS_TRIED = 6


class Ranges(Protocol):
    """What a proof asks of the facts."""

    def span(self, size: Size) -> Span: ...
    def atom_span(self, atom: Atom) -> Span: ...
    def about(self, names: Iterable[str]) -> list[Condition]: ...


def interval(facts: Ranges, size: Size) -> Span:
    if isinstance(size, int):
        return size, size
    low: End = size.constant
    high = low
    for monomial, factor in size.terms:
        span: Span = (factor, factor)
        for atom in monomial:
            span = sets.multiply(span, facts.atom_span(atom))
        low, high = low + span[0], high + span[1]
    return low, high


def atom_interval(facts: Ranges, atom: Atom) -> Span:
    if isinstance(atom, Quotient):
        (low, high), (least, most) = facts.span(atom.numerator), facts.span(atom.denominator)
        if least < 1:
            # A division by 0 counts as 0, and no other makes a number larger.
            return (0, high) if least == 0 <= low else (-max(high, -low), max(high, -low))
        ends = [_end_quotient(end, divisor) for end in (low, high) for divisor in (least, most)]
        return min(ends), max(ends)
    if isinstance(atom, Choice):
        lows, highs = zip(facts.span(atom.first), facts.span(atom.second), strict=True)
        return (max if atom.function == "max" else min)(lows), (min if atom.function == "min" else max)(highs)
    return -inf if isinstance(atom, Opaque) else 0, inf


def _end_quotient(end: End, divisor: End) -> End:
    if abs(end) == inf:
        return end
    return -(end < 0) if divisor == inf else end // divisor


def never_negative(facts: Ranges, size: Size, steps: int) -> bool:
    low, high = facts.span(size)
    if low >= 0:
        return True
    if isinstance(size, int) or high < 0 or not steps or len(size.terms) > MAX_TERMS:
        return False
    if any(len(monomial) > 1 for monomial, _ in size.terms) and shifted_low(facts, size) >= 0:
        return True
    compound = [atom for atom in size.atoms() if isinstance(atom, Quotient | Choice)]
    if compound and _without_atom(facts, size, max(compound, key=length), steps - 1):
        return True
    # A fact that only trades one term for others leads away from a proof more often than to it.
    rests = [rest for rest in _less_a_fact(facts, size) if len(all_terms(rest)) <= len(size.terms) + 1]
    return any(never_negative(facts, rest, min(steps - 1, 1)) for rest in rests[:MAX_FACTS_TRIED])


def shifted_low(facts: Ranges, size: Dim) -> End:
    """With each atom written as its least value plus something, products cancel: a*b - a -> a*(b - 1)."""
    lows = {atom: facts.atom_span(atom)[0] for atom in size.atoms()}
    if -inf in lows.values():
        return -inf
    shifted = all_terms(
        replace_atoms(size, {atom: of_atom(atom) + int(low) for atom, low in lows.items() if low})
    )
    constant = shifted.pop((), 0)
    return constant if all(factor > 0 for factor in shifted.values()) else -inf


def _without_atom(facts: Ranges, size: Dim, atom: Atom, steps: int) -> bool:
    cofactor = from_terms({without(m, (atom,)): factor for m, factor in size.terms if atom in m})
    rest = size - cofactor * of_atom(atom)
    low, high = facts.span(cofactor)
    if isinstance(atom, Choice):
        one_is_enough = (atom.function == "max" and low >= 0) or (atom.function == "min" and high <= 0)
        arms = (never_negative(facts, rest + cofactor * arm, steps) for arm in (atom.first, atom.second))
        return any(arms) if one_is_enough else all(arms)
    assert isinstance(atom, Quotient)
    numerator, denominator = atom.numerator, atom.denominator
    if facts.span(denominator)[0] < 1 or low < 0 < high:
        return False
    # numerator - denominator < denominator * atom <= numerator
    product = numerator - denominator + 1 if low >= 0 else numerator
    times = None if isinstance(denominator, int) else exact_quotient(all_terms(cofactor), denominator)
    if times is not None:
        return never_negative(facts, rest + times * product, steps)
    # The size is an integer, so it is enough that denominator * size > -denominator.
    return never_negative(facts, rest * denominator + cofactor * product + denominator - 1, steps)


def _less_a_fact(facts: Ranges, size: Dim) -> Iterator[Size]:
    """The size less a multiple of something known not to be negative, chosen so that a term cancels."""
    factors = dict(size.terms)
    for fact in reversed(facts.about(size.symbols)):
        if not isinstance(fact, Within):
            continue
        for monomial, theirs in fact.polynomial.terms:
            if ours := factors.get(monomial):
                end = fact.spans[0][0] if ours * theirs > 0 else fact.spans[-1][1]
                if isinstance(end, int):
                    yield size * abs(theirs) - (fact.polynomial - end) * (ours if theirs > 0 else -ours)
                    break
