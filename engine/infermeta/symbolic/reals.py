"""Floats that depend on sizes, as formulas that a run works out in float64.

They let one plan serve a scale such as `1 / sqrt(n)` at every size. What can be proved of them is in `ratios`.
"""

import math
import operator
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from infermeta.support.dtypes import round_float
from infermeta.symbolic.conditions import Condition, Truth, equal, holds, negate
from infermeta.symbolic.dims import Dim, Opaque, Size, evaluate, of_atom

# Stands for the floor of an infinity: more than any size.
_HUGE = 1 << 200


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (ValueError, OverflowError):
        # As in C.
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


FUNCTIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "**": _power,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "where": lambda condition, first, second: first if condition else second,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "log": lambda x: math.log(x) if x > 0 else -math.inf if x == 0 else math.nan,
    "floor": lambda x: math.copysign(math.floor(x), x) if math.isfinite(x) else x,
    "round": lambda x: round(x, 0),
    "float32": lambda x: round_float(x, "float32"),
    # The float64 whose bits are those of an int64, which is how a float is read from data.
    "from_bits": lambda bits: struct.unpack("d", struct.pack("q", bits))[0],
}


@dataclass(frozen=True, slots=True)
class Real:
    function: str
    operands: tuple["Scalar", ...]

    @property
    def symbols(self) -> frozenset[str]:
        return frozenset().union(*map(symbols_in, self.operands))

    def __str__(self) -> str:
        if self.function[0].isalpha():
            return f"{self.function}({', '.join(map(str, self.operands))})"
        return f" {self.function} ".join(f"({operand})" for operand in self.operands)

    __repr__ = __str__


# Any number of the rule language.
Scalar = bool | int | float | Dim | Condition | Real


class Floor(Opaque):
    """The floor of a real. That of NaN is 0."""

    real: Real

    def __new__(cls, real: Real) -> "Floor":
        atom = super().__new__(cls, f"floor({real})")
        atom.real, atom.symbols = real, real.symbols
        return atom

    def __reduce__(self) -> tuple[type["Floor"], tuple[Real]]:
        return Floor, (self.real,)

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        value = value_of(self.real, sizes)
        return 0 if math.isnan(value) else math.floor(max(-_HUGE, min(value, _HUGE)))


def floor_of(real: Real) -> Size:
    return of_atom(Floor(real))


def compared(sign: str, left: Scalar, right: Scalar) -> Truth:
    if sign[0] == ">":
        sign, left, right = sign.replace(">", "<"), right, left
    return equal(floor_of(Real("==" if sign == "!=" else sign, (left, right))), int(sign != "!="))


def is_nonzero(scalar: Scalar) -> Truth:
    if isinstance(scalar, Real):
        # Rounding makes no size 0.
        is_size = isinstance(scalar.operands[0], Dim) and scalar.operands[1:] in ((), (1.0,))
        is_size = is_size and scalar.function in ("float32", "*")
        return is_nonzero(scalar.operands[0]) if is_size else compared("!=", scalar, 0)
    if isinstance(scalar, Dim):
        return negate(equal(scalar, 0))
    return scalar if isinstance(scalar, Condition) else bool(scalar)


def symbols_in(scalar: Scalar) -> frozenset[str]:
    return frozenset() if isinstance(scalar, int | float) else scalar.symbols


def value_of(scalar: Scalar, sizes: Mapping[str, int]) -> bool | int | float:
    if isinstance(scalar, Real):
        operands = [value_of(operand, sizes) for operand in scalar.operands]
        if scalar.function != "from_bits":
            operands = [float(operand) for operand in operands]
        return float(FUNCTIONS[scalar.function](*operands))
    if isinstance(scalar, Condition):
        return holds(scalar, sizes)
    return evaluate(scalar, sizes) if isinstance(scalar, Dim) else scalar
