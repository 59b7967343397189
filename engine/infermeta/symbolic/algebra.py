"""The bridge to sympy, for the algebra that is too rare to earn a fast path: factoring, and export.

sympy is imported on first use, because importing it takes longer than checking most models.
"""

from math import inf
from typing import Any

from infermeta.symbolic.conditions import (
    Choice,
    Condition,
    Junction,
    Truth,
    Within,
    all_of,
    any_of,
    at_most,
    equal,
    negate,
)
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
    """Says of its factors that a product is not 0, or not below 0: a*b - a >= b - 1 is (a - 1)*(b - 1) >= 0."""
    if not isinstance(condition, Within):
        return condition
    polynomial, spans = condition.polynomial, condition.spans
    if len(polynomial.terms) == 1 or all(len(monomial) == 1 for monomial, _ in polynomial.terms):
        return condition
    if (hole := single(complement(spans))) is not None:
        return all_of([negate(equal(factor, 0)) for factor in _factors(polynomial - hole)])
    (low, high), *others = spans
    if others or inf not in (-low, high):
        return condition
    product = polynomial - low if high == inf else high - polynomial
    if len(factors := _factors(product)) != 2:
        return condition
    signs = [[at_most(0, sign * factor) for factor in factors] for sign in (1, -1)]
    return any_of([*[equal(factor, 0) for factor in factors], *map(all_of, signs)])


def _factors(size: Dim) -> list[Any]:
    """Irreducible polynomials in the atoms, whose product is the size divided by a positive number."""
    from sympy import ZZ
    from sympy.polys.rings import ring

    atoms = sorted(set(size.atoms()))
    polynomials = ring([f"a{at}" for at in range(len(atoms))], ZZ)[0]
    terms = {tuple(map(monomial.count, atoms)): factor for monomial, factor in all_terms(size).items()}
    content, parts = polynomials.from_dict(terms).factor_list()

    def monomial_of(powers: tuple[int, ...]) -> tuple[Atom, ...]:
        return tuple(atom for atom, power in zip(atoms, powers, strict=True) for _ in range(power))

    first, *others = [
        from_terms({monomial_of(powers): int(factor) for powers, factor in part.items()})
        for part, times in parts
        for _ in range(times)
    ]
    return [first if content > 0 else -first, *others]
