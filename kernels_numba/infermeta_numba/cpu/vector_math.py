"""float32 functions that vectorise, where a call of the C library would not.

The coefficients are minimax fits of the relative error, lowest power first. docs/cpu.md states the bounds.
"""

import math
from collections.abc import Callable

from numba import float32, float64, int32, types

from infermeta_numba.shared.lowering import Compiled
from infermeta_numba.shared.native.compiler import by_type, inlined
from infermeta_numba.shared.native.intrinsics import (
    bits_float,
    float_bits,
    math_function,
    multiply_add,
    polynomial,
    select,
)

_fabs, _copysign, _rint = map(math_function, ("fabs", "copysign", "rint"))

# The first part has so few bits that its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this leaves the nearest integer, and twice the bias of an exponent, in a float's low bits.
_ROUNDER = 1.5 * 2**23 + 2 * 127

# (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2
_EXP = polynomial(0.49999994, 0.1666652, 0.041668393, 0.008368756, 0.0013814517)
# (log(1 + r) - r + r^2 / 2) / r^3 for 1 + r between the square roots of 1/2 and 2
_LOG = polynomial(
    0.3333333, -0.25000823, 0.20001227, -0.16623354, 0.14201744, -0.13160208, 0.12761697, -0.07634581
)
# (atan(t) - t) / t^3 in t^2, for t <= 1
_ATAN = polynomial(
    -0.33333153, 0.19993773, -0.14211056, 0.106660046, -0.07552214, 0.04321186, -0.016367925, 0.0029206919
)
# The binary digits of 1 / pi, 28 at a time, which are enough for the largest float32.
_DIGITS = (0x517CC1B, 0x727220A, 0x94FE13A, 0xBE8FA9A, 0x6EE06DB, 0x14ACC9E, 0x21C820F)
_PARTS_OF_INVERSE_PI = tuple([digits / 2 ** (28 * k) for k, digits in enumerate(_DIGITS, 1)])
# sin(pi t) / t in t^2, by Taylor's series, for |t| <= 1/2
_SINE = polynomial(*[(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(7)])
# erf(x) / x and tanh(x) / x, as quotients in x^2, up to where the functions round to 1
_ERF_END, _TANH_END = 3.92, 9.02
_ERF_ABOVE = polynomial(1.1283791, 0.19040668, 0.05274876, 0.0037656277, 0.00028488322, 2.050089e-06)
_ERF_BELOW = polynomial(1.0, 0.50207627, 0.1141092, 0.014969238, 0.0011625387, 3.809176e-05)
_TANH_ABOVE = polynomial(1.0, 0.13379721, 0.003494038, 2.0583535e-05, 1.33191405e-08)
_TANH_BELOW = polynomial(1.0, 0.46713036, 0.025871087, 0.00032830983, 7.762049e-07)


def _for_float32(name: str) -> Callable[[Compiled], Compiled]:
    """Makes the decorated function serve float32, and leaves float64 to the C function `name`."""
    exact = math_function(name)

    def decorate(fast: Compiled) -> Compiled:
        other = (lambda x: exact(x)) if fast.__code__.co_argcount == 1 else lambda y, x: exact(y, x)
        return by_type(lambda *kinds: fast if kinds[-1] == types.float32 else other)

    return decorate


@_for_float32("exp")
def exp(x: float) -> float:
    x = select(x < float32(-105), float32(-105), x)
    x = select(x > float32(89), float32(89), x)
    rounded = multiply_add(x, float32(1 / math.log(2)), float32(_ROUNDER))
    whole = rounded - float32(_ROUNDER)
    rest = multiply_add(whole, float32(-_LN2_LOW), multiply_add(whole, float32(-_LN2_HIGH), x))
    near_one = multiply_add(_EXP(rest), rest * rest, rest) + float32(1)
    # Scaling in two halves lets the result overflow to inf, and underflow gradually.
    half = int32(float_bits(rounded) >> 1)
    other = int32(float_bits(rounded) - half)
    return near_one * bits_float(int32(half << 23)) * bits_float(int32(other << 23))


@inlined
def sigmoid(x: float) -> float:
    """Of a float32. Its power need not underflow gradually, as 1 is added."""
    x = select(x > float32(87), float32(87), x)
    x = select(x < float32(-89), float32(-89), x)
    rounded = multiply_add(x, float32(-1 / math.log(2)), float32(_ROUNDER - 127))
    whole = rounded - float32(_ROUNDER - 127)
    rest = multiply_add(whole, float32(-_LN2_LOW), multiply_add(whole, float32(-_LN2_HIGH), -x))
    power = bits_float(int32(float_bits(rounded) << 23))
    near_one = multiply_add(_EXP(rest), rest * rest, rest + float32(1))
    return float32(1) / multiply_add(near_one, power, float32(1))


@_for_float32("expm1")
def expm1(x: float) -> float:
    held = select(x < float32(-18), float32(-18), select(x > float32(89), float32(89), x))
    rounded = multiply_add(held, float32(1 / math.log(2)), float32(_ROUNDER))
    whole = rounded - float32(_ROUNDER)
    rest = multiply_add(whole, float32(-_LN2_LOW), multiply_add(whole, float32(-_LN2_HIGH), held))
    near_zero = multiply_add(_EXP(rest), rest * rest, rest)
    # Half of the power of 2, which does not overflow.
    half = bits_float(int32(int32(float_bits(rounded) - 128) << 23))
    result = multiply_add(half, near_zero, half - float32(0.5)) * float32(2)
    return _copysign(select(whole == float32(0), near_zero, result), x)


@_for_float32("log")
def log(x: float) -> float:
    subnormal = x < float32(2.0**-126)
    bits = float_bits(select(subnormal, x * float32(2.0**23), x))
    exponent = int32(int32(bits - 0x3F3504F3) >> 23)
    rest = bits_float(bits - (exponent << 23)) - float32(1)
    whole = float32(exponent) - select(subnormal, float32(23), float32(0))
    tail = multiply_add(_LOG(rest), rest, float32(-0.5)) * (rest * rest)
    result = multiply_add(whole, float32(_LN2_HIGH), multiply_add(whole, float32(_LN2_LOW), tail) + rest)
    result = select(x < float32(math.inf), result, x)
    return select(x <= float32(0), select(x < float32(0), float32(math.nan), float32(-math.inf)), result)


@_for_float32("log1p")
def log1p(x: float) -> float:
    total = float32(1) + x
    # What the sum has rounded away counts by the slope of the logarithm.
    lost = select(
        (total > float32(0)) & (total < float32(2.0**24)), (x - (total - float32(1))) / total, float32(0)
    )
    return select(x == float32(0), x, log(total) + lost)


@inlined
def _remainder(x: float, part: int) -> float:
    """By 2, of a float32 times a part of 1 / pi. It is exact."""
    term = x * _PARTS_OF_INVERSE_PI[part]
    return multiply_add(-2.0, _rint(term * 0.5), term)


@inlined
def _sine(x: float, quarter_turns: float) -> float:
    """Of x plus so many quarters of a turn."""
    wide, half_turns = float64(x), quarter_turns * 0.5
    # Written out, as a loop would not vectorise.
    half_turns += _remainder(wide, 0) + _remainder(wide, 1) + _remainder(wide, 2) + _remainder(wide, 3)
    half_turns += _remainder(wide, 4) + _remainder(wide, 5) + _remainder(wide, 6)
    whole = _rint(half_turns)
    rest = half_turns - whole
    sine = float32(rest * _SINE(rest * rest))
    return select(_rint(whole * 0.5) * 2.0 == whole, sine, -sine)


@_for_float32("sin")
def sin(x: float) -> float:
    return select(x == float32(0), x, _sine(x, 0.0))


@_for_float32("cos")
def cos(x: float) -> float:
    return _sine(x, 1.0)


@_for_float32("erf")
def erf(x: float) -> float:
    size, square = _fabs(x), x * x
    result = size * _ERF_ABOVE(square) / _ERF_BELOW(square)
    return _copysign(select((size >= float32(_ERF_END)) | (result > float32(1)), float32(1), result), x)


@_for_float32("tanh")
def tanh(x: float) -> float:
    size, square = _fabs(x), x * x
    result = size * _TANH_ABOVE(square) / _TANH_BELOW(square)
    return _copysign(select((size >= float32(_TANH_END)) | (result > float32(1)), float32(1), result), x)


@_for_float32("atan2")
def atan2(y: float, x: float) -> float:
    rise, run = _fabs(y), _fabs(x)
    steep = rise > run
    ratio = select(steep, run, rise) / select(steep, rise, run)
    # 0 / 0 and inf / inf have an angle too.
    ratio = select(rise == run, select(rise == float32(0), float32(0), float32(1)), ratio)
    square = ratio * ratio
    angle = multiply_add(_ATAN(square), square * ratio, ratio)
    angle = select(steep, float32(math.pi / 2) - angle, angle)
    return _copysign(select(float_bits(x) < 0, float32(math.pi) - angle, angle), y)
