"""Writes the instructions that work out a formula."""

import struct
from math import inf

from infermeta.planner import instructions as ins
from infermeta.planner.words import (
    GREATEST,
    LEAST,
    Number,
    Word,
    Writer,
    larger,
    product,
    smaller,
    where,
)
from infermeta.symbolic.conditions import Choice, Condition, Junction, Within
from infermeta.symbolic.dims import Atom, Dim, Quotient
from infermeta.symbolic.reals import Floor, Real, Scalar, is_nonzero

_REAL_INSTRUCTIONS = {
    "+": ins.REAL_ADD, "-": ins.REAL_SUBTRACT, "*": ins.REAL_MULTIPLY, "/": ins.REAL_DIVIDE, "**": ins.REAL_POWER,
    "sqrt": ins.SQRT, "log": ins.LOG, "floor": ins.FLOOR, "round": ins.ROUND, "float32": ins.ROUND_FLOAT32,
}  # fmt: skip
_REAL_COMPARISONS = {"<": ins.REAL_LESS, "<=": ins.REAL_LESS_EQUAL, "==": ins.REAL_EQUAL}


def float_bits(number: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", number))[0]
    return bits


class Formulas:
    """A size gives its number, a condition 0 or 1, and a float its bits."""

    def __init__(self, writer: Writer, symbols: dict[str, int]) -> None:
        self._writer, self._symbols = writer, symbols
        self._known: dict[object, Number] = {}

    def of(self, formula: Scalar) -> Number:
        if isinstance(formula, int):
            return formula
        if isinstance(formula, float):
            return float_bits(formula)
        if formula not in self._known:
            self._known[formula] = self._worked_out(formula)
        return self._known[formula]

    def _worked_out(self, formula: Dim | Condition | Real) -> Number:
        if isinstance(formula, Dim):
            terms = [product([factor, *map(self._atom, monomial)]) for monomial, factor in formula.terms]
            return sum(terms[1:], terms[0]) + formula.constant
        if isinstance(formula, Junction):
            total, *others = map(self.of, formula.parts)
            for other in others:
                total = total & other if formula.conjunctive else total | other
            return total
        if isinstance(formula, Within):
            return self._within(formula)
        assert isinstance(formula, Real)
        return self._real(formula)

    def _atom(self, atom: Atom) -> Number:
        if isinstance(atom, Quotient):
            return self._writer.compute(ins.DIVIDE, self.of(atom.numerator), self.of(atom.denominator))
        if isinstance(atom, Choice):
            arms = self.of(atom.first), self.of(atom.second)
            if atom.function:
                return (smaller if atom.function == "min" else larger)(*arms)
            return where(self.of(atom.condition), *arms)
        if isinstance(atom, Floor):
            return self._writer.compute(ins.TO_INTEGER, self.of(atom.real))
        return Word(self._writer, self._symbols[atom])

    def _within(self, condition: Within) -> Number:
        number = self.of(condition.polynomial)
        tests: list[Number] = []
        for low, high in condition.spans:
            if low > GREATEST or high < LEAST:
                continue
            above = True if low == -inf or low <= LEAST else number >= int(low)
            below = True if high == inf or high >= GREATEST else number <= int(high)
            tests.append(
                number == low
                if low == high
                else below
                if above is True
                else above
                if below is True
                else above & below
            )
        total = tests.pop() if tests else False
        for test in tests:
            total = total | test
        return total

    def _real(self, real: Real) -> Number:
        compute, function = self._writer.compute, real.function
        if function == "from_bits":
            return self.of(real.operands[0])
        if function == "where":
            condition, *arms = real.operands
            return where(self.of(is_nonzero(condition)), *map(self._as_real, arms))
        operands = map(self._as_real, real.operands)
        if function in _REAL_COMPARISONS:
            return compute(ins.TO_REAL, compute(_REAL_COMPARISONS[function], *operands))
        return compute(_REAL_INSTRUCTIONS[function], *operands)

    def _as_real(self, scalar: Scalar) -> Number:
        if isinstance(scalar, int | float):
            return float_bits(scalar)
        return (
            self.of(scalar)
            if isinstance(scalar, Real)
            else self._writer.compute(ins.TO_REAL, self.of(scalar))
        )
