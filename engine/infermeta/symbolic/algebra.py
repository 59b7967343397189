"""The bridge to sympy, for the algebra that is too rare to earn a fast path: factoring, and export.

sympy is imported on first use, because importing it takes longer than checking most models.
"""

from typing import Any

from infermeta.symbolic.conditions import Choice, Condition, Junction, Truth, Within, all_of, equal, negate
from infermeta.symbolic.dims import Atom, Dim, Quotient, Size, all_terms, from_terms
from infermeta.symbolic.spans import complement, single


def to_sympy(size: Size) -> Any:
    import sympy

    return sympy.Add(
        *[factor * sympy.Mul(*map(_atom, monomial)) for monomial, factor in all_terms(size).items()]
    )


def _atom(atom: Atom) -> Any:
    import sympy

    if isinstance(atom, Quotient):
        return sympy.floor(to_sympy(atom.numerator) / to_sympy(atom.denominator))
    if isinstance(atom, Choice):
        first, second = to_sympy(atom.first), to_sympy(atom.second)
        if atom.function is None:
            return sympy.Piecewise((first, _condition(atom.condition)), (second, True))
        return (sympy.Min if atom.function == "min" else sympy.Max)(first, second)
    return sympy.Symbol(str(atom), integer=True)


def _condition(truth: Truth) -> Any:
    import sympy

    if isinstance(truth, Junction):
        return (sympy.And if truth.conjunctive else sympy.Or)(*map(_condition, truth.parts))
    if isinstance(truth, Within):
        value = to_sympy(truth.polynomial)
        return sympy.Or(*[sympy.And(value >= low, value <= high) for low, high in truth.spans])
    return sympy.true if truth else sympy.false


def factored(condition: Condition) -> Truth:
    """a*b - a - b != -1 -> a != 1 and b != 1. Any other kind of condition is left as it is."""
    if not isinstance(condition, Within) or (hole := single(complement(condition.spans))) is None:
        return condition
    terms = condition.polynomial.terms
    if len(terms) == 1 or all(len(monomial) == 1 for monomial, _ in terms):
        return condition
    return all_of([negate(equal(factor, 0)) for factor in _factors(condition.polynomial - hole)])


def _factors(size: Dim) -> list[Size]:
    """The distinct irreducible factors of a polynomial, with its atoms as the variables."""
    from sympy import ZZ
    from sympy.polys.rings import ring

    atoms = sorted(set(size.atoms()))
    polynomials = ring([f"a{at}" for at in range(len(atoms))], ZZ)[0]
    terms = {
        tuple(monomial.count(atom) for atom in atoms): factor for monomial, factor in all_terms(size).items()
    }
    return [
        from_terms(
            {
                tuple(atom for atom, power in zip(atoms, powers, strict=True) for _ in range(power)): int(
                    factor
                )
                for powers, factor in part.items()
            }
        )
        for part, _ in polynomials.from_dict(terms).factor_list()[1]
    ]
