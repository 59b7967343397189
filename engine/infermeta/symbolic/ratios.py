"""Follows float arithmetic on sizes, as far as rounding cannot change a floor, a ceiling or an order.

A float is held against the ratio that exact arithmetic would give, with 0.6 read as 3/5. A ratio that is no whole
number is at least 1 / denominator away from one, so an error below that changes no floor. Where the ratio is a whole
number, the float must not lie on the wrong side of it. The first holds only up to some size, which a `Limit` states.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from math import gcd, isfinite, prod
from typing import NamedTuple

from infermeta.symbolic.conditions import Condition, Truth, at_most, below, choice, extremum
from infermeta.symbolic.dims import Dim, Size, all_terms, from_terms, of_atom
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.reals import Real, Scalar

_DIGITS = {"float32": 24, "float64": 53}
# Errors are counted in units of 2**-80.
_ERROR_BITS = 80
# A constant is read as a fraction whose denominator is at most one of these, or as 1 / n.
_DENOMINATORS = (1000, 10_000)
# No tensor has 2**40 elements, so a limit beyond that is none.
_BITS_OF_ANY_SIZE = 40
# A limit that sizes of 2**14 would break is tight.
_BITS_OF_A_USUAL_SIZE = 14
# A fraction of a fraction leaves room for a million only up to this factor.
_MAX_COMPOUNDED = 16


class Limit(NamedTuple):
    """What keeps sizes small enough for a dtype."""

    condition: Truth
    dtype: str


@dataclass(frozen=True, slots=True)
class Ratio:
    """What a float stands for, while the `limits` hold. The denominator is positive."""

    numerator: Size
    denominator: Size = 1
    # A bound on |float - ratio| * denominator.
    error: Size = 0
    # Bounds on float / ratio - 1. A sum of inexact numbers has none.
    drift: tuple[float, float] | None = (0.0, 0.0)
    # Whether the float may be below, or above, the ratio where that is a short binary fraction.
    may_fall: bool = False
    may_rise: bool = False
    limits: tuple[Limit, ...] = ()
    # Whether usual sizes could break a limit, which then must be proved and not taken for granted.
    is_tight: bool = False

    @property
    def is_binary(self) -> bool:
        return isinstance(self.denominator, int) and self.denominator.bit_count() == 1

    @property
    def keeps_floor(self) -> bool:
        """Whether the float is never just below the ratio where that is whole."""
        if not self.may_fall or isinstance(self.denominator, Dim):
            return not self.may_fall
        terms = all_terms(self.numerator)
        return terms.pop((), 0) % gcd(self.denominator, *terms.values()) != 0

    def all_limits(self) -> tuple[Limit, ...]:
        """With the one that keeps the error below 1 / denominator."""
        terms = all_terms(self.error)
        if _never_reaches(self.error, _ERROR_BITS):
            return self.limits
        # Rounded up to short factors. The extra thousandth covers the errors of errors.
        dtype = "float32" if max(terms.values()) >> (_ERROR_BITS - _DIGITS["float32"] - 4) else "float64"
        digits = _DIGITS[dtype]
        units = {
            monomial: ((factor + (factor >> 10)) >> (_ERROR_BITS - digits)) + 1
            for monomial, factor in terms.items()
        }
        return (*self.limits, Limit(below(from_terms(units), 1 << digits), dtype))


def follow(facts: Facts, number: Scalar) -> Ratio | None:
    """None where rounding cannot be bounded."""
    if isinstance(number, Condition):
        return Ratio(choice(number, 1, 0))
    if isinstance(number, float):
        return _constant(Fraction(number)) if isfinite(number) else None
    if not isinstance(number, Real):
        return Ratio(number + 0)
    function, operands = number.function, number.operands
    if function == "float32":
        inner = follow(facts, operands[0])
        return inner and _rounded(facts, inner, "float32")
    if function not in ("+", "-", "*", "/", "where"):
        return None
    left = follow(facts, operands[-2])
    right = _reciprocal(facts, operands[-1]) if function == "/" else follow(facts, operands[-1])
    if left is None or right is None:
        return None
    if function == "where":
        return _chosen(facts, operands[0], left, right) if isinstance(operands[0], Truth) else None
    if function in ("+", "-"):
        return _rounded(facts, _sum(facts, left, right if function == "+" else negated(right)), "float64")
    product = _product(facts, left, right)
    return product and _rounded(facts, product, "float64")


def difference(facts: Facts, left: Scalar, right: Scalar) -> Ratio | None:
    """left - right as a comparison sees it, with no rounding of its own."""
    first, second = follow(facts, left), follow(facts, right)
    if first is None or second is None:
        return None
    for number, ratio, other in ((left, first, right), (right, negated(second), left)):
        if other == 0 and _keeps_sign(number):
            return Ratio(ratio.numerator, ratio.denominator)
    if isinstance(left, float) and second.error == 0:
        first = Ratio(*left.as_integer_ratio())
    if isinstance(right, float) and first.error == 0:
        second = Ratio(*right.as_integer_ratio())
    return _sum(facts, first, negated(second))


def negated(ratio: Ratio) -> Ratio:
    return replace(ratio, numerator=-ratio.numerator, may_fall=ratio.may_rise, may_rise=ratio.may_fall)


def _never_reaches(magnitude: Size, bits: int) -> bool:
    """Whether no sizes can bring it to 2**bits."""
    terms = all_terms(magnitude).items()
    return sum(factor << _BITS_OF_ANY_SIZE * len(monomial) for monomial, factor in terms) < 1 << bits


def _keeps_sign(number: Scalar) -> bool:
    return not isinstance(number, Real) or (
        number.function in ("*", "/", "float32") and all(map(_keeps_sign, number.operands))
    )


@lru_cache(maxsize=1 << 8)
def _constant(value: Fraction) -> Ratio:
    if abs(value.numerator) <= _DENOMINATORS[0]:
        return Ratio(value.numerator, value.denominator)
    options = (value.limit_denominator(max(most, round(1 / abs(value)))) for most in _DENOMINATORS)
    near = next((near for near in options if abs(value - near) * (1 << 22) <= abs(value)), value)
    if near == value:
        return Ratio(value.numerator, value.denominator)
    drift, error = float(value / near - 1), int(abs(value - near) * near.denominator * (1 << _ERROR_BITS)) + 1
    return Ratio(near.numerator, near.denominator, error, (drift, drift), value < near, value > near)


def _reciprocal(facts: Facts, number: Scalar) -> Ratio | None:
    if isinstance(number, float):
        if not number or not isfinite(number):
            return None
        near = _constant(Fraction(number))
        return _constant(1 / Fraction(number)) if near.error else _turned(near, 1 if number > 0 else -1)
    ratio = follow(facts, number)
    if ratio is None or ratio.error != 0:
        return None
    signs = [sign for sign in (1, -1) if facts.simplify(below(0, ratio.numerator * sign)) is True]
    return _turned(ratio, signs[0]) if signs else None


def _turned(ratio: Ratio, sign: int) -> Ratio:
    return replace(ratio, numerator=ratio.denominator * sign, denominator=ratio.numerator * sign)


def _magnitude(facts: Facts, size: Size) -> Size:
    """A bound on |size| whose terms are never negative."""
    total: Size = 0
    for monomial, factor in all_terms(size).items():
        atoms = [
            of_atom(atom) if facts.atom_span(atom)[0] >= 0 else extremum("max", of_atom(atom), -of_atom(atom))
            for atom in monomial
        ]
        total = total + prod(atoms, start=abs(factor))
    return total


def _factor(ratio: Ratio) -> int:
    """By how much the ratio's digits outgrow both the sizes and its own value."""
    greatest = max(
        [abs(factor) for monomial, factor in all_terms(ratio.numerator).items() if monomial] or [1]
    )
    return min(greatest, ratio.denominator) if isinstance(ratio.denominator, int) else greatest


def _over_one_denominator(facts: Facts, left: Ratio, right: Ratio) -> tuple[Size, Size, Ratio]:
    """Both numerators, and what their sum and a choice between them have in common."""
    up_left, up_right = right.denominator, left.denominator
    if isinstance(up_left, int) and isinstance(up_right, int):
        shared = gcd(up_left, up_right)
        up_left, up_right = up_left // shared, up_right // shared
    error = left.error * _magnitude(facts, up_left) + right.error * _magnitude(facts, up_right)
    common = Ratio(
        0,
        left.denominator * up_left,
        error,
        (0.0, 0.0) if error == 0 else None,
        left.may_fall or right.may_fall,
        left.may_rise or right.may_rise,
        left.limits + right.limits,
        left.is_tight or right.is_tight,
    )
    return left.numerator * up_left, right.numerator * up_right, common


def _chosen(facts: Facts, condition: Truth, left: Ratio, right: Ratio) -> Ratio:
    first, second, common = _over_one_denominator(facts, left, right)
    return replace(common, numerator=choice(condition, first, second))


def _sum(facts: Facts, left: Ratio, right: Ratio) -> Ratio:
    first, second, common = _over_one_denominator(facts, left, right)
    # A third and two thirds are whole, and nothing is known of the side that either lies on.
    is_unsure = left.error != 0 and right.error != 0
    common = replace(common, may_fall=True, may_rise=True) if is_unsure else common
    return replace(common, numerator=first + second)


def _product(facts: Facts, left: Ratio, right: Ratio) -> Ratio | None:
    rough, exact = (left, right) if right.error == 0 else (right, left)
    if exact.error != 0:
        return None
    scale = exact.numerator
    if rough.error == 0 or (isinstance(scale, int) and abs(scale).bit_count() == 1):
        # The product is a binary fraction only where the rough factor is one.
        sides = rough if not isinstance(scale, int) or scale > 0 else negated(rough)
    else:
        sides = replace(rough, may_fall=True, may_rise=True)
    product = replace(
        sides,
        numerator=rough.numerator * scale,
        denominator=rough.denominator * exact.denominator,
        error=rough.error * _magnitude(facts, scale),
        limits=left.limits + right.limits,
    )
    compounds = 1 not in (left.denominator, right.denominator) and _factor(product) > _MAX_COMPOUNDED
    return replace(product, is_tight=left.is_tight or right.is_tight or compounds)


def _rounded(facts: Facts, ratio: Ratio, dtype: str) -> Ratio:
    digits = _DIGITS[dtype]
    is_exact = ratio.error == 0 and ratio.is_binary
    if is_exact:
        assert isinstance(ratio.denominator, int)
        shared = gcd(ratio.denominator, *all_terms(ratio.numerator).values())
        ratio = replace(ratio, numerator=ratio.numerator // shared, denominator=ratio.denominator // shared)
    if _factor(ratio) > 1 << digits - _BITS_OF_A_USUAL_SIZE:
        ratio = replace(ratio, is_tight=True)
    magnitude = _magnitude(facts, ratio.numerator)
    if is_exact:
        # A factor of 2 goes to the exponent, and costs no digit.
        content = gcd(*all_terms(magnitude).values()) or 1
        needed = magnitude // (content & -content)
        if _never_reaches(needed, digits):
            return ratio
        return replace(ratio, limits=(*ratio.limits, Limit(at_most(needed, 1 << digits), dtype)))
    ratio = replace(ratio, error=ratio.error + magnitude * (1 << _ERROR_BITS - digits))
    if ratio.drift is None:
        return ratio
    # A float that is less than half a step away from the ratio is rounded onto it.
    (low, high), unit, (least, most) = ratio.drift, 2.0**-digits, facts.span(ratio.numerator)
    shrinks, grows = low <= -unit / 2, high >= unit / 2
    return replace(
        ratio,
        drift=(low - unit, high + unit),
        may_fall=ratio.may_fall and ((shrinks and most > 0) or (grows and least < 0)),
        may_rise=ratio.may_rise and ((grows and most > 0) or (shrinks and least < 0)),
    )
