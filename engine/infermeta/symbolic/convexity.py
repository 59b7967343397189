"""Proves a condition for all the values of one symbol from its two ends, as for all the turns of a loop."""

from math import inf

from infermeta.symbolic.conditions import Condition, Truth, Within, at_most, parts_of
from infermeta.symbolic.dims import Size, symbol, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.substitution import truth_with


def holds_between_ends(facts: Facts, condition: Condition, premise: Truth, name: str) -> bool:
    """Whether it is proved wherever the premise, which bounds the symbol on both sides, holds."""
    if not isinstance(premise, Condition):
        return False
    if any(name in part.symbols and not _slope(part, name) for part in parts_of(condition, True)):
        return False
    lows: list[Size] = []
    highs: list[Size] = []
    for part in parts_of(premise, True):
        if isinstance(part, Within) and (slope := _slope(part, name)) in (1, -1):
            rest = part.polynomial - symbol(name) * slope
            for end, ends in zip(part.spans[0], (lows, highs)[::slope], strict=True):
                ends += [(int(end) - rest) * slope] if abs(end) != inf else []
    return any(
        all(facts.follows(truth_with(condition, {name: end}), at_most(low, high)) for end in (low, high))
        for low in lows
        for high in highs
    )


def _slope(condition: Condition, name: str) -> int:
    """The symbol's factor, if the condition keeps a sum that is linear in it within one span. Else 0."""
    if not isinstance(condition, Within) or len(condition.spans) != 1:
        return 0
    slope = sum(factor for monomial, factor in condition.polynomial.terms if monomial == (name,))
    return 0 if name in symbols_of(condition.polynomial - symbol(name) * slope) else slope
