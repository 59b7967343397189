"""Conversions of the 16-bit floats, by integer arithmetic that vectorises and needs no library."""

from numba import float32, int32, uint16

from infermeta_numba.shared.native.compiler import inlined
from infermeta_numba.shared.native.intrinsics import bits_float, float_bits, select

_INFINITY = 0x7F800000
# The exponents' biases are 127 and 15.
_REBIAS = 112 << 23


@inlined
def from_bfloat16(bits: int) -> float:
    return bits_float(int32(bits) << 16)


@inlined
def to_bfloat16(x: float) -> int:
    bits = float_bits(x)
    rounded = int32(bits + 0x7FFF + ((bits >> 16) & 1))
    return uint16(select(x != x, int32(0x7FC00000), rounded) >> 16)


@inlined
def from_float16(bits: int) -> float:
    magnitude = int32((int32(bits) & 0x7FFF) << 13)
    subnormal = float32(int32(bits & 0x3FF)) * float32(2.0**-24)
    widened = select(magnitude >= 0x7C00 << 13, int32(magnitude | _INFINITY), int32(magnitude + _REBIAS))
    unsigned = select(magnitude < 0x0400 << 13, float_bits(subnormal), widened)
    return bits_float(unsigned | (int32(bits) & 0x8000) << 16)


@inlined
def to_float16(x: float) -> int:
    bits = float_bits(x)
    magnitude = int32(bits & 0x7FFFFFFF)
    # Adding a half leaves the subnormal's bits, rounded to even, at the low end.
    subnormal = int32(float_bits(bits_float(magnitude) + float32(0.5)) - 0x3F000000)
    normal = int32(int32(magnitude - _REBIAS + 0xFFF + ((magnitude >> 13) & 1)) >> 13)
    finite = select(magnitude < 113 << 23, subnormal, normal)
    special = select(magnitude > _INFINITY, int32(0x7E00), int32(0x7C00))
    return uint16(select(magnitude >= 143 << 23, special, finite) | (bits >> 16) & 0x8000)
