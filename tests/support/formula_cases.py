"""Every elementwise formula, on the values at which formulas go wrong."""

import numpy as np

from infermeta.support.dtypes import FLOATS, INTEGER_RANGES, numpy_dtype

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BITWISE = ["bit_and", "bit_or", "bit_xor"]
LOGICAL = ["add", "multiply", "maximum", "minimum", *COMPARISONS]
ARITHMETIC = [*LOGICAL, "subtract", "divide", "floor_divide", "remainder", "fmod", "power"]
SIMPLE = ["negative", "abs", "sign", "floor", "ceil", "round", "trunc", "isnan"]
REAL = ["sqrt", "exp", "expm1", "log", "log1p", "erf", "sigmoid", "sin", "cos", "tan", "asin", "acos", "atan"]
HYPERBOLIC = ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]


def edges(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in FLOATS:
        sizes = np.array([0, 1e-30, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 7, 30, 100, np.inf])
        return np.concatenate([sizes, -sizes, [np.nan]]).astype(numpy_dtype(dtype))
    low, high = INTEGER_RANGES[dtype]
    values = (low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, 8, 31, 32, 63, 64, high - 1, high)
    return np.array([value for value in values if value >= low], dtype)


def pairs(builder, dtype):
    values = edges(dtype)
    return builder.input(np.repeat(values, len(values))), builder.input(np.tile(values, len(values)))


def formulas(builder, dtype):
    """The result of each formula that the dtype has, by name."""
    if dtype in FLOATS:
        unary, binary = SIMPLE + REAL + HYPERBOLIC, [*ARITHMETIC, "atan2"]
    elif dtype == "bool":
        unary, binary = ["invert"], LOGICAL + BITWISE
    else:
        unary, binary = [*SIMPLE, "invert"], [*ARITHMETIC, *BITWISE, "shift_left", "shift_right"]
    a, b = pairs(builder, dtype)
    results = {name: builder.map(name, a) for name in unary}
    results |= {name: builder.map(name, a, b) for name in binary}
    return {**results, "where": builder.map("where", results["less"], a, b)}
