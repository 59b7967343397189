"""Restates a condition on a product as conditions on its factors, which read better in a contract."""

from infermeta.symbolic.algebra import factor_list
from infermeta.symbolic.conditions import Condition, Truth, Within, all_of, any_of, at_most, equal, negate
from infermeta.symbolic.dims import Dim, Monomial, Size, all_terms, from_terms
from infermeta.symbolic.spans import complement, single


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
    if others or isinstance(low, int) == isinstance(high, int):
        return condition
    product = polynomial - low if isinstance(low, int) else int(high) - polynomial
    if len(factors := _factors(product)) != 2:
        return condition
    signs = [[at_most(0, sign * factor) for factor in factors] for sign in (1, -1)]
    return any_of([*[equal(factor, 0) for factor in factors], *map(all_of, signs)])


def _factors(size: Dim) -> list[Size]:
    """Irreducible polynomials in the atoms, whose product is the size divided by a positive number."""
    atoms = sorted(set(size.atoms()))
    terms = {tuple(map(monomial.count, atoms)): factor for monomial, factor in all_terms(size).items()}
    content, parts = factor_list(terms, len(atoms))

    def monomial_of(powers: tuple[int, ...]) -> Monomial:
        return tuple(atom for atom, power in zip(atoms, powers, strict=True) for _ in range(power))

    first, *others = [
        from_terms({monomial_of(powers): factor for powers, factor in part.items()}) for part in parts
    ]
    return [first if content > 0 else -first, *others]
