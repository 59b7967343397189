"""The most memory that a schedule holds at once, as the few formulas of which it is the greatest."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache

from infermeta.symbolic.conditions import at_most
from infermeta.symbolic.dims import (
    Atom,
    Monomial,
    Size,
    Terms,
    all_terms,
    evaluate,
    from_terms,
    of_atom,
    symbols_of,
    without,
)
from infermeta.symbolic.facts import Facts

# All candidates together may have this many terms, which takes thousands of unrelated dims.
_MAX_TERMS = 200_000
# A candidate is held against this many of the greatest ones.
_MAX_RIVALS = 6
_PROBE = 3 << 10


def peak_candidates(
    facts: Facts,
    sizes: Mapping[str, Terms],
    inputs: Sequence[str],
    steps: Sequence[tuple[list[str], list[str]]],
    outputs: Sequence[str],
) -> list[Size]:
    """A step is the values that it reads and those that it makes. Only values in `sizes` take memory."""
    last_use = {name: at for at, (reads, made) in enumerate(steps) for name in reads + made}
    last_use.update(dict.fromkeys(outputs, len(steps)))
    freed: dict[int, list[str]] = {}
    for name in sizes:
        freed.setdefault(last_use.get(name, 0), []).append(name)
    live: Terms = {}

    def change(names: Sequence[str], sign: int) -> None:
        for name in names:
            for monomial, factor in sizes.get(name, {}).items():
                live[monomial] = live.get(monomial, 0) + sign * factor
                if not live[monomial]:
                    del live[monomial]

    change(inputs, 1)
    seen: dict[frozenset[tuple[Monomial, int]], None] = {}
    budget = _MAX_TERMS
    for at, (_, made) in enumerate([*steps, ([], [])]):
        change(made, 1)
        # Memory only grows until something is freed.
        if (at in freed or at == len(steps)) and (terms := frozenset(live.items())) not in seen:
            seen[terms] = None
            budget -= len(terms)
            if budget < 0:
                return []
        change(freed.get(at, ()), -1)
    return _undominated(facts, [from_terms(dict(terms)) for terms in seen])


def _undominated(facts: Facts, candidates: list[Size]) -> list[Size]:
    """Drops a candidate only where another is proved to be as great at all sizes."""
    probe = dict.fromkeys(frozenset().union(*map(symbols_of, candidates)), _PROBE)
    order = _Order(facts, probe)
    kept: list[Size] = []
    for candidate in sorted(candidates, key=lambda size: -evaluate(size, probe)):
        if not any(order.at_most(candidate, rival) for rival in kept[:_MAX_RIVALS]):
            kept.append(candidate)
    return kept


class _Order:
    """Compares polynomials term by term, which is far quicker than asking the facts about the whole."""

    def __init__(self, facts: Facts, probe: Mapping[str, int]) -> None:
        self.facts, self.probe = facts, probe
        self.least = cache(lambda atom: facts.span(of_atom(atom))[0])
        self.atom_ratio = cache(self._atom_ratio)
        self.ratio = cache(self._ratio)

    def at_most(self, small: Size, great: Size) -> bool:
        """Each negative term of the difference must be paid for by positive terms that are no smaller."""
        difference = all_terms(great - small)
        if any(self.least(atom) < 0 for monomial in difference for atom in monomial):
            return False
        spare: dict[Monomial, int | Fraction] = {m: factor for m, factor in difference.items() if factor > 0}
        for monomial, factor in sorted(difference.items(), key=lambda term: -len(term[0])):
            owed: int | Fraction = -factor
            for payer in sorted(spare, key=len):
                if owed > 0 and (ratio := self.ratio(monomial, payer)):
                    paid = min(owed, spare[payer] * ratio)
                    spare[payer] -= paid if ratio == 1 else Fraction(paid, ratio)
                    owed -= paid
            if owed > 0:
                return False
        return True

    def _ratio(self, small: Monomial, great: Monomial) -> int:
        """A whole k for which k * small <= great is sure; 0 if there is none."""
        ratio, unpaired = 1, list(without(great, small))
        for atom in without(small, great):
            partner = next((other for other in unpaired if self.atom_ratio(atom, other)), None)
            if partner is None:
                return 0
            ratio *= self.atom_ratio(atom, partner)
            unpaired.remove(partner)
        for atom in unpaired:
            ratio *= int(self.least(atom))
        return ratio

    def _atom_ratio(self, small: Atom, great: Atom) -> int:
        if not small.symbols <= great.symbols:
            return 0
        likely = great.evaluate(self.probe) // max(small.evaluate(self.probe), 1)
        for ratio in (likely, 1) if likely > 0 else ():
            if self.facts.simplify(at_most(ratio * of_atom(small), of_atom(great))) is True:
                return int(ratio)
        return 0
