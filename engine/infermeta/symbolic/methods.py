"""Ways to decide a condition that assume nothing further. Each gives None where it does not apply."""

from math import inf
from typing import Protocol

from infermeta.symbolic import periodic
from infermeta.symbolic import spans as sets
from infermeta.symbolic.bounds import Ranges, never_negative
from infermeta.symbolic.conditions import Condition, Truth, Within, all_of, any_of, equal, negate, within
from infermeta.symbolic.dims import Size, common_monomial, from_terms, of_atom, symbol, without
from infermeta.symbolic.spans import Spans
from infermeta.symbolic.substitution import size_with


class Knowledge(Ranges, Protocol):
    """What the methods ask of the facts."""

    def domain(self, name: str) -> periodic.Table | None: ...
    def simplify(self, truth: Truth) -> Truth: ...


def by_table(facts: Knowledge, condition: Condition) -> Truth | None:
    if len(condition.symbols) != 1:
        return None
    (name,) = condition.symbols
    possible, wanted = facts.domain(name), periodic.table(condition)
    tables = None if possible is None or wanted is None else periodic.aligned(wanted, possible)
    if tables is None:
        return None
    plain = periodic.restate(name, *tables)
    return condition if plain is None else plain


def by_bounds(facts: Knowledge, condition: Within, possible: Spans, steps: int) -> bool | None:
    polynomial, spans = condition.polynomial, condition.spans
    for verdict, candidates in ((True, spans), (False, sets.complement(spans))):
        for low, high in candidates:
            if (
                sets.intersect(((low, high),), possible)
                and (not isinstance(low, int) or never_negative(facts, polynomial - low, steps))
                and (not isinstance(high, int) or never_negative(facts, high - polynomial, steps))
            ):
                return verdict
    return None


def by_residues(facts: Knowledge, condition: Within) -> bool | None:
    """With each even h written as 2*h, floors fall away: h*w == 4*(h // 2)*(w // 2)."""
    text = str(condition.polynomial)
    if (
        "//" not in text
        or condition.divides
        or any(word in text for word in (" if ", "min(", "max(", "floor("))
    ):
        return None
    domains = {name: facts.domain(name) for name in condition.symbols}
    residues = {
        name: periodic.residue(domain) for name, domain in domains.items() if domain and domain.period > 1
    }
    values = {name: modulus * symbol(name) + rest for name, (modulus, rest) in residues.items()}
    verdict = within(size_with(condition.polynomial, values), condition.spans)
    return verdict if isinstance(verdict, bool) else None


def by_factors(facts: Knowledge, condition: Within, possible: Spans) -> Truth | None:
    """a*b == 0 -> a == 0 or b == 0, and a*b >= a*c -> b >= c where a is positive."""
    polynomial = condition.polynomial
    shared = common_monomial([monomial for monomial, _ in polynomial.terms])
    if not shared or polynomial.atom is not None:
        return None
    factors: list[Size] = [of_atom(atom) for atom in shared]
    factors.append(from_terms({without(monomial, shared): factor for monomial, factor in polynomial.terms}))
    inside = sets.intersect(condition.spans, possible)
    outside = sets.intersect(sets.complement(condition.spans), possible)
    if ((0, 0),) in (inside, outside):
        some_zero = any_of([equal(factor, 0) for factor in factors])
        return facts.simplify(some_zero if inside == ((0, 0),) else negate(some_zero))
    by_sign = (((0, inf),), ((1, inf),), ((-inf, 0),), ((-inf, -1),))
    if condition.spans in by_sign and all(facts.atom_span(atom)[0] >= 1 for atom in shared):
        return facts.simplify(within(factors[-1], condition.spans))
    if len(polynomial.terms) == 1 and possible[0][0] == 1 and ((1, 1),) in (inside, outside):
        if any(facts.atom_span(atom)[0] < 0 for atom in shared):
            return None
        all_ones = all_of([equal(factor, 1) for factor in factors])
        return facts.simplify(all_ones if inside == ((1, 1),) else negate(all_ones))
    return None
