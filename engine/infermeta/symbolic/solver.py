"""The bridge to z3, which decides what the fast methods leave open. It is imported on first use."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from infermeta.symbolic.conditions import Choice, Junction, Truth, Within
from infermeta.symbolic.dims import Atom, Quotient, Size, all_terms

# z3 has no types.
Term = Any

# z3's own count of work, so that an answer does not depend on how busy the machine is.
DEFAULT_BUDGET = 2_000_000


class Translator:
    """Turns sizes and conditions into z3 terms with Python's meaning of // and %."""

    def __init__(self) -> None:
        import z3

        self.z3 = z3
        self._atoms: dict[Atom, Term] = {}

    def size(self, size: Size) -> Term:
        total = self.z3.IntVal(0)
        for monomial, factor in all_terms(size).items():
            product = self.z3.IntVal(factor)
            for atom in monomial:
                product = product * self._atom(atom)
            total = total + product
        return total

    def truth(self, truth: Truth) -> Term:
        z3 = self.z3
        if isinstance(truth, Junction):
            return (z3.And if truth.conjunctive else z3.Or)(*map(self.truth, truth.parts))
        if isinstance(truth, Within):
            value = self.size(truth.polynomial)
            return z3.Or(
                *[
                    z3.And(low == -inf or value >= low, high == inf or value <= high)
                    for low, high in truth.spans
                ]
            )
        return z3.BoolVal(truth)

    def _atom(self, atom: Atom) -> Term:
        if atom not in self._atoms:
            z3 = self.z3
            if isinstance(atom, Quotient):
                top, bottom = self.size(atom.numerator), self.size(atom.denominator)
                term = top / bottom
                if not isinstance(atom.denominator, int):
                    term = z3.If(bottom > 0, term, z3.If(bottom == 0, 0, -top / -bottom))
            elif isinstance(atom, Choice):
                term = z3.If(self.truth(atom.condition), self.size(atom.first), self.size(atom.second))
            else:
                term = z3.Int(str(atom))
            self._atoms[atom] = term
        return self._atoms[atom]


class Answer(NamedTuple):
    """Sizes that meet the conditions, or the positions of some that clash. Neither, if z3 gave up."""

    sizes: dict[str, int] | None = None
    clash: list[int] | None = None


def solve(conditions: Sequence[Truth], budget: int = DEFAULT_BUDGET) -> Answer:
    """Symbols range over all integers: their bounds must be among the conditions."""
    translator = Translator()
    z3 = translator.z3
    solver = z3.Solver()
    solver.set("rlimit", budget)
    solver.set("core.minimize", True)
    labels = [z3.Bool(f"condition {at}") for at in range(len(conditions))]
    for label, condition in zip(labels, conditions, strict=True):
        solver.add(z3.Implies(label, translator.truth(condition)))
    verdict = solver.check(*labels)
    if verdict == z3.unsat:
        return Answer(clash=sorted(int(str(label).split()[-1]) for label in solver.unsat_core()))
    if verdict != z3.sat:
        return Answer()
    model = solver.model()
    names = {
        name for condition in conditions if not isinstance(condition, bool) for name in condition.symbols
    }
    return Answer({name: model.eval(z3.Int(name), model_completion=True).as_long() for name in sorted(names)})


def always_solvable(premise: Truth, names: Sequence[str], wanted: Truth) -> bool | None:
    """Whether, wherever the premise holds, some values of the other names meet what is wanted. None if z3 gave up."""
    translator = Translator()
    z3 = translator.z3
    solver = z3.Solver()
    solver.set("rlimit", DEFAULT_BUDGET)
    solver.add(translator.truth(premise))
    solver.add(z3.ForAll([z3.Int(name) for name in names], z3.Not(translator.truth(wanted))))
    verdict = solver.check()
    return None if verdict == z3.unknown else bool(verdict == z3.unsat)
