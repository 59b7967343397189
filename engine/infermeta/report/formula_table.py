"""Sizes and conditions as plain data, for the interpreter in assets/formulas.js."""

from math import inf

from infermeta.symbolic.conditions import Choice, Condition, Junction, Within
from infermeta.symbolic.dims import Atom, Dim, Quotient, Size, all_terms


class FormulaTable:
    """An entry refers to earlier ones by position. Integers are text, as JavaScript's numbers would round them."""

    def __init__(self) -> None:
        self.entries: list[list[object]] = []
        self._positions: dict[object, int] = {}

    def add(self, formula: Size | Atom | Condition) -> int:
        if formula not in self._positions:
            entry = self._entry(formula)
            self._positions[formula] = len(self.entries)
            self.entries.append(entry)
        return self._positions[formula]

    def _entry(self, formula: Size | Atom | Condition) -> list[object]:
        if isinstance(formula, int | Dim):
            terms = all_terms(formula).items()
            return ["sum", [[str(factor), list(map(self.add, monomial))] for monomial, factor in terms]]
        if isinstance(formula, Quotient):
            return ["divide", self.add(formula.numerator), self.add(formula.denominator)]
        if isinstance(formula, Choice):
            return ["if", *map(self.add, (formula.condition, formula.first, formula.second))]
        if isinstance(formula, Within):
            spans = [[None if abs(end) == inf else str(end) for end in span] for span in formula.spans]
            return ["within", self.add(formula.polynomial), spans]
        if isinstance(formula, Junction):
            return ["all" if formula.conjunctive else "any", list(map(self.add, formula.parts))]
        return ["name", str(formula)]
