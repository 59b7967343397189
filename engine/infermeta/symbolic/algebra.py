"""The bridge to sympy, for the algebra that is too rare to earn a fast path: factoring, and export.

sympy is imported on first use, because importing it takes longer than checking most models. Dims and
conditions export themselves through the functions here, which know nothing of them.
"""

from collections.abc import Iterable
from typing import Any

from infermeta.symbolic.spans import Span, Spans, complement, single

# sympy has no types.
Expression = Any
# For each term, the power of each variable and the term's factor.
Polynomial = dict[tuple[int, ...], int]

# sympy tells symbols of one name apart by their assumptions, so a name goes out as the symbol that it came in as.
GIVEN_SYMBOLS: dict[str, Expression] = {}


def variable(name: str) -> Expression:
    import sympy

    return GIVEN_SYMBOLS[name] if name in GIVEN_SYMBOLS else sympy.Symbol(name, integer=True)


def sum_of_products(terms: Iterable[tuple[int, Iterable[Expression]]]) -> Expression:
    import sympy

    return sympy.Add(*[factor * sympy.Mul(*atoms) for factor, atoms in terms])


def floor_quotient(numerator: Expression, denominator: Expression) -> Expression:
    import sympy

    return sympy.floor(numerator / denominator)


def remainder(numerator: Expression, denominator: Expression) -> Expression:
    import sympy

    return sympy.Mod(numerator, denominator)


def extremum(function: str, first: Expression, second: Expression) -> Expression:
    import sympy

    return (sympy.Min if function == "min" else sympy.Max)(first, second)


def choice(condition: Expression, first: Expression, second: Expression) -> Expression:
    import sympy

    return sympy.Piecewise((first, condition), (second, True))


def within(value: Expression, spans: Spans) -> Expression:
    import sympy

    def between(span: Span) -> Expression:
        low, high = span
        if low == high:
            return sympy.Eq(value, low)
        return sympy.And(not isinstance(low, int) or value >= low, not isinstance(high, int) or value <= high)

    hole = single(complement(spans))
    return sympy.Or(*map(between, spans)) if hole is None else sympy.Ne(value, hole)


def junction(conjunctive: bool, parts: Iterable[Expression]) -> Expression:
    import sympy

    return (sympy.And if conjunctive else sympy.Or)(*parts)


def factor_list(polynomial: Polynomial, variables: int) -> tuple[int, list[Polynomial]]:
    """A number and irreducible polynomials, whose product is the polynomial."""
    from sympy import ZZ
    from sympy.polys.rings import ring

    polynomials = ring([f"a{at}" for at in range(variables)], ZZ)[0]
    content, parts = polynomials.from_dict(polynomial).factor_list()
    return int(content), [
        {powers: int(factor) for powers, factor in part.items()}
        for part, times in parts
        for _ in range(times)
    ]
