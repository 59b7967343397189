"""Float arithmetic on symbolic sizes, followed only as far as rounding cannot change its outcome.

Sums and products of sizes and short binary fractions (2.0, 0.5, 1.25) are exact in float32 while they stay below
2**24, which is taken for granted. One division may round, but never across an integer, so its floor, its ceiling
and its order are still those of the exact quotient. Anything else is unknown.
"""

from dataclasses import dataclass

from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.unknown import UNKNOWN, Unknown

_MAX_FRACTION = 1 << 8


@dataclass(frozen=True, slots=True)
class Ratio:
    """The denominator is positive. `is_float32` says that the quotient was rounded to that."""

    numerator: Size
    denominator: Size
    is_float32: bool = False

    @property
    def exact(self) -> bool:
        return isinstance(self.denominator, int) and self.denominator.bit_count() == 1

    def __str__(self) -> str:
        return f"({self.numerator}) / ({self.denominator})"

    __repr__ = __str__


def as_ratio(number: object) -> Ratio | None:
    if isinstance(number, Ratio):
        return number
    if isinstance(number, int | Dim):
        return Ratio(number, 1)
    if isinstance(number, float) and abs(number) < 1 << 24:
        numerator, denominator = number.as_integer_ratio()
        if denominator == 1 or (abs(numerator) < _MAX_FRACTION and denominator < 1 << 16):
            return Ratio(numerator, denominator)
    return None


def combine(operator: str, left: object, right: object, right_sign: int | None) -> Ratio | Unknown:
    """left + - * / right. `right_sign` is needed for a division, and is None where it is not known."""
    first, second = as_ratio(left), as_ratio(right)
    if first is None or second is None or not (first.exact and second.exact):
        return UNKNOWN
    a, b, c, d = first.numerator, first.denominator, second.numerator, second.denominator
    if operator == "/":
        return Ratio(a * d * right_sign, b * c * right_sign) if right_sign else UNKNOWN
    return Ratio({"+": a * d + c * b, "-": a * d - c * b, "*": a * c}[operator], b * d)


def difference(left: object, right: object) -> Size | None:
    """An integer with the sign of left - right."""
    first, second = as_ratio(left), as_ratio(right)
    if first is None or second is None:
        return None
    if not (first.exact and second.exact) and 1 not in (first.denominator, second.denominator):
        return None
    return first.numerator * second.denominator - second.numerator * first.denominator
