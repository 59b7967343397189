"""Conversions between the numbers of the language: bool, int, float, and the symbolic form of each."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from infermeta.language.evaluate.faults import primitive
from infermeta.meta import Element
from infermeta.support.dtypes import BITS, FLOATS, INTEGER_RANGES, round_float
from infermeta.symbolic.conditions import Condition, Truth, at_most, choice, equal, negate
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.ratios import Ratio
from infermeta.symbolic.reals import Real, compared, floor_of
from infermeta.symbolic.unknown import UNKNOWN, Unknown

Number = float | Size | Ratio | Real
Scalar = Number | Condition
SCALARS = (int, float, Dim, Condition, Ratio, Real)
# Whether something holds: it does or does not, it depends on the sizes, or it cannot be known.
Verdict = Truth | Unknown
_VERDICTS = (bool, Condition, Unknown)
_Other = TypeVar("_Other")


def as_truth(value: object) -> Verdict:
    """As in Python, 0, None and an empty list are false."""
    if isinstance(value, _VERDICTS):
        return value
    if isinstance(value, Dim | Ratio):
        return negate(equal(value.numerator if isinstance(value, Ratio) else value, 0))
    return compared("!=", value, 0) if isinstance(value, Real) else bool(value)


def as_number(value: _Other | Condition) -> _Other | Size:
    return choice(value, 1, 0) if isinstance(value, Condition) else value


def floor(value: Scalar) -> Size:
    if isinstance(value, Ratio):
        return value.numerator // value.denominator
    return floor_of(value) if isinstance(value, Real) else _whole(math.floor, value)


def ceil(value: Scalar) -> Size:
    if isinstance(value, Ratio):
        return (value.numerator + value.denominator - 1) // value.denominator
    return -floor_of(Real("*", (value, -1.0))) if isinstance(value, Real) else _whole(math.ceil, value)


def truncate(facts: Facts | None, value: Scalar) -> Size:
    if isinstance(value, Ratio):
        positive = at_most(0, value.numerator)
        return choice(positive if facts is None else facts.simplify(positive), floor(value), ceil(value))
    if isinstance(value, Real):
        return choice(compared("<", value, 0), ceil(value), floor(value))
    return int(value) if isinstance(value, int) else _whole(math.trunc, value)


def _whole(rounding: Callable[[float], int], value: float | Size | Condition) -> Size:
    if isinstance(value, Condition):
        return choice(value, 1, 0)
    return primitive(rounding, value) if isinstance(value, float) else value


def as_float(value: _Other | Size | Condition) -> _Other | float | Ratio:
    if isinstance(value, Condition):
        value = choice(value, 1, 0)
    if isinstance(value, Dim):
        return Ratio(value, 1)
    return primitive(float, value) if isinstance(value, int) else value


def stored_as(facts: Facts | None, value: object, dtype: str | None) -> Element:
    """The element that a number becomes in a tensor of that dtype. A size is taken to fit in 32 bits."""
    if not isinstance(value, SCALARS):
        return UNKNOWN
    if dtype == "bool":
        return as_truth(value)
    if dtype in FLOATS:
        return _as_stored_float(as_float(value), dtype)
    if dtype not in INTEGER_RANGES:
        return UNKNOWN
    low, high = INTEGER_RANGES[dtype]
    if type(value) is float and not low - 1 < value < high + 1:
        return UNKNOWN
    value = truncate(facts, value)
    if isinstance(value, int):
        return (value - low) % (high - low + 1) + low
    if low < 0 and BITS[dtype] >= 32:
        return value
    least, most = (facts or Facts()).span(value)
    return value if low <= least and (most <= high or BITS[dtype] >= 32) else UNKNOWN


def _as_stored_float(real: float | Ratio | Real, dtype: str) -> Element:
    if isinstance(real, float):
        return round_float(real, dtype)
    if dtype != "float32":
        return real if dtype == "float64" else UNKNOWN
    if isinstance(real, Real):
        return Real("float32", (real,))
    return real if real.exact else replace(real, is_float32=True)
