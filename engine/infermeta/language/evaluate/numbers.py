"""Conversions between the numbers of the language: bool, int, float, and the symbolic form of each."""

import math
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar, cast

from infermeta.language.evaluate.faults import primitive
from infermeta.meta import Element
from infermeta.support.dtypes import BITS, FLOATS, INTEGER_RANGES, round_float
from infermeta.symbolic import ratios
from infermeta.symbolic.conditions import Condition, Truth, at_most, choice, equal, negate
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.ratios import Limit
from infermeta.symbolic.reals import Real, compared, floor_of, is_nonzero
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown

Number = float | Size | Real
Scalar = Number | Condition
SCALARS = (int, float, Dim, Condition, Real)
# Whether something holds: it does or does not, it depends on the sizes, or it cannot be known.
Verdict = Truth | Unknown
_VERDICTS = (bool, Condition, Unknown)
_Other = TypeVar("_Other")


class Rounding(Protocol):
    """What a conversion asks of the strategy. Without one, a float on sizes is left for a run to work out."""

    facts: Facts
    keeps_reals: bool

    def grants(self, limits: Iterable[Limit], needs_proof: bool = False) -> bool: ...
    def number(self, value: object) -> object: ...


def as_truth(value: object) -> Verdict:
    """As in Python, 0, None and an empty list are false."""
    if isinstance(value, _VERDICTS):
        return value
    if isinstance(value, Dim):
        return negate(equal(value, 0))
    return is_nonzero(value) if isinstance(value, Real) else bool(value)


def as_number(value: _Other | Condition) -> _Other | Size:
    return choice(value, 1, 0) if isinstance(value, Condition) else value


def floor(rounding: Rounding | None, value: Scalar | Unknown) -> Size | Unknown:
    if not isinstance(value, Real):
        return _whole(math.floor, value)
    ratio = rounding and ratios.follow(rounding.facts, value)
    if rounding and ratio and ratio.keeps_floor and rounding.grants(ratio.all_limits(), ratio.is_tight):
        return ratio.numerator // ratio.denominator
    if rounding is None or rounding.keeps_reals:
        return floor_of(value)
    try:
        return _whole(math.floor, cast(float, rounding.number(value)))
    except Undetermined:
        return UNKNOWN


def ceil(rounding: Rounding | None, value: Scalar | Unknown) -> Size | Unknown:
    if not isinstance(value, Real):
        return _whole(math.ceil, value)
    return -floor(rounding, Real("*", (value, -1.0)))


def truncate(rounding: Rounding | None, value: Scalar | Unknown) -> Size | Unknown:
    if not isinstance(value, Real):
        return int(value) if isinstance(value, int) else _whole(math.trunc, value)
    ratio = rounding and ratios.follow(rounding.facts, value)
    # Around 0 both ways of rounding give the same, so the ratio's sign will do for the float's.
    positive = rounding.facts.simplify(at_most(0, ratio.numerator)) if rounding and ratio else None
    if isinstance(positive, bool):
        return (floor if positive else ceil)(rounding, value)
    down, up = floor(rounding, value), ceil(rounding, value)
    if isinstance(down, Unknown) or isinstance(up, Unknown):
        return UNKNOWN
    return choice(at_most(0, down), down, up)


def _whole(rounding: Callable[[float], int], value: float | Size | Condition | Unknown) -> Size | Unknown:
    if isinstance(value, Condition):
        return choice(value, 1, 0)
    return primitive(rounding, value) if isinstance(value, float) else value


def as_float(value: _Other | Size | Condition) -> _Other | float | Real:
    if isinstance(value, Dim | Condition):
        return Real("*", (as_number(value), 1.0))
    return primitive(float, value) if isinstance(value, int) else value


def gap(rounding: Rounding, sign: str, left: Scalar, right: Scalar) -> Size | None:
    """An integer that compares with 0 as `left` does with `right`. None where rounding may have a say."""
    ratio = ratios.difference(rounding.facts, left, right)
    if ratio is None:
        return None
    at_tie = (ratio.may_fall and sign not in ("<=", ">")) or (ratio.may_rise and sign not in (">=", "<"))
    if at_tie and equal(ratio.numerator, 0) is not False:
        return None
    return ratio.numerator if rounding.grants(ratio.all_limits(), ratio.is_tight) else None


def stored_as(rounding: Rounding | None, value: object, dtype: str | None) -> Element:
    """The element that a number becomes in a tensor of that dtype."""
    if not isinstance(value, SCALARS):
        return UNKNOWN
    if dtype == "bool":
        return _as_stored_truth(rounding, value)
    if dtype in FLOATS:
        return _as_stored_float(as_number(value), dtype)
    if dtype not in INTEGER_RANGES:
        return UNKNOWN
    low, high = INTEGER_RANGES[dtype]
    if type(value) is float and not low - 1 < value < high + 1:
        return UNKNOWN
    whole = truncate(rounding, value)
    if isinstance(whole, int):
        return (whole - low) % (high - low + 1) + low
    if dtype == "int64" or isinstance(whole, Unknown):
        return whole
    least, most = (rounding.facts if rounding else Facts()).span(whole)
    if (least < low and (low == 0 or BITS[dtype] < 32)) or (high < most and BITS[dtype] < 32):
        return UNKNOWN
    ends = [at_most(low, whole)] * (least < low) + [at_most(whole, high)] * (
        high < most and BITS[dtype] == 32
    )
    return whole if rounding is None or rounding.grants([Limit(end, dtype) for end in ends]) else UNKNOWN


def _as_stored_truth(rounding: Rounding | None, value: Scalar) -> Verdict:
    if rounding is None or not isinstance(value, Real):
        return as_truth(value)
    if (distance := gap(rounding, "!=", value, 0)) is not None:
        return as_truth(distance)
    return compared("!=", value, 0) if rounding.keeps_reals else UNKNOWN


def _as_stored_float(number: Number, dtype: str) -> Element:
    if isinstance(number, int | float):
        return round_float(primitive(float, number), dtype)
    if dtype != "float32":
        return as_float(number) if dtype == "float64" else UNKNOWN
    return number if isinstance(number, Real) and number.function == dtype else Real(dtype, (number,))
