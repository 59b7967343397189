"""Conversions between the numbers of the language: bool, int, float, and the symbolic form of each."""

import math
from typing import Any

from infermeta.language.evaluate.faults import primitive
from infermeta.support.dtypes import BITS, FLOATS, INTEGER_RANGES, round_float
from infermeta.symbolic.conditions import Condition, at_most, choice, equal, negate
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.ratios import Ratio
from infermeta.symbolic.unknown import UNKNOWN

SCALARS = (int, float, Dim, Condition, Ratio)


def as_truth(value: Any) -> Any:
    """A bool, a Condition or UNKNOWN. As in Python, 0, None and an empty list are false."""
    if type(value) is bool or value is UNKNOWN or isinstance(value, Condition):
        return value
    if isinstance(value, Dim | Ratio):
        return negate(equal(value.numerator if isinstance(value, Ratio) else value, 0))
    return bool(value)


def as_number(value: Any) -> Any:
    return choice(value, 1, 0) if isinstance(value, Condition) else value


def floor(value: Any) -> Any:
    if type(value) is Ratio:
        return value.numerator // value.denominator
    return primitive(math.floor, value) if type(value) is float else as_number(value)


def ceil(value: Any) -> Any:
    if type(value) is Ratio:
        return (value.numerator + value.denominator - 1) // value.denominator
    return primitive(math.ceil, value) if type(value) is float else as_number(value)


def truncate(facts: Facts | None, value: Any) -> Any:
    if type(value) is Ratio:
        positive = at_most(0, value.numerator)
        return choice(positive if facts is None else facts.simplify(positive), floor(value), ceil(value))
    return primitive(int, value) if isinstance(value, int | float) else as_number(value)


def as_float(value: Any) -> Any:
    value = as_number(value)
    return (
        Ratio(value, 1)
        if type(value) is Dim
        else primitive(float, value)
        if isinstance(value, int)
        else value
    )


def stored_as(facts: Facts | None, value: Any, dtype: str | None) -> Any:
    """The element that a number becomes in a tensor of that dtype. A size is taken to fit in 32 bits."""
    if value is UNKNOWN or not isinstance(value, SCALARS):
        return UNKNOWN
    if dtype == "bool":
        return as_truth(value)
    if dtype in FLOATS:
        value = as_float(value)
        return round_float(value, dtype) if type(value) is float else value if BITS[dtype] >= 32 else UNKNOWN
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
