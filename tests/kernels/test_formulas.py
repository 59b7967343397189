"""Every formula against NumPy, on the values at which formulas go wrong."""

import numpy as np
import pytest

from infermeta.dtypes import FLOATS, INTEGER_RANGES, numpy_dtype
from infermeta.errors import UnsupportedError
from infermeta.runtime.planning import planner
from infermeta_numba.formulas import DTYPES
from support.programs import Builder, assert_close, widened

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BITWISE = ["bit_and", "bit_or", "bit_xor"]
LOGICAL = ["add", "multiply", "maximum", "minimum", *COMPARISONS]
ARITHMETIC = [*LOGICAL, "subtract", "divide", "floor_divide", "remainder", "fmod", "power"]
SIMPLE = ["negative", "abs", "sign", "floor", "ceil", "round", "trunc", "isnan"]
REAL = ["sqrt", "exp", "expm1", "log", "log1p", "erf", "sigmoid", "sin", "cos", "tan", "asin", "acos", "atan"]
HYPERBOLIC = ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]


@pytest.fixture(autouse=True)
def fused(monkeypatch):
    """Many formulas to a kernel, which keeps the compile time down."""
    monkeypatch.setattr(planner, "TUNED_FROM", 0)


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


def check_each(builder, results):
    for (name, value), actual in zip(results.items(), builder.run(*results.values()), strict=True):
        try:
            assert_close(actual, builder.expected[value])
        except AssertionError as error:
            raise AssertionError(name) from error


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_formulas(dtype):
    builder = Builder()
    a, b = pairs(builder, dtype)
    results = {name: builder.map(name, a) for name in SIMPLE + REAL + HYPERBOLIC}
    results |= {name: builder.map(name, a, b) for name in [*ARITHMETIC, "atan2"]}
    results["where"] = builder.map("where", results["less"], a, b)
    check_each(builder, results)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint8", "uint64"])
def test_integer_formulas(dtype):
    builder = Builder()
    a, b = pairs(builder, dtype)
    results = {name: builder.map(name, a) for name in [*SIMPLE, "invert"]}
    results |= {
        name: builder.map(name, a, b) for name in [*ARITHMETIC, *BITWISE, "shift_left", "shift_right"]
    }
    check_each(builder, results)


def test_bool_formulas():
    builder = Builder()
    a, b = pairs(builder, "bool")
    results = {name: builder.map(name, a, b) for name in LOGICAL + BITWISE}
    check_each(builder, {**results, "invert": builder.map("invert", a)})


@pytest.mark.parametrize("source", ["bool", "int8", "uint64", "float16", "float64"])
def test_casts(source):
    builder = Builder()
    values = edges(source)
    x = builder.input(values[(values >= 0) & (values <= 100)] if source in FLOATS else values)
    check_each(builder, {dtype: builder.cast(x, dtype) for dtype in DTYPES})


def test_float_to_integer_truncates_toward_zero():
    builder = Builder()
    x = builder.input(np.array([-2.7, -0.5, 0.5, 2.7, 2.0**62]))
    assert builder.run(builder.cast(x, "int64"))[0].tolist() == [-2, 0, 0, 2, 2**62]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_convert_exactly(dtype):
    builder = Builder()
    every = np.arange(1 << 16, dtype=np.uint16).view(numpy_dtype(dtype))
    with np.errstate(all="ignore"):
        exact = every.astype(np.float32)
        ties = exact + (np.roll(exact, -1) - exact) / 2
        probes = np.concatenate(
            [exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [65520, 1e30]]
        )
    wide = builder.cast(builder.input(every), "float32")
    narrow = builder.cast(builder.input(probes.astype(np.float32)), dtype)
    with np.errstate(all="ignore"):
        for value, actual in zip((wide, narrow), builder.run(wide, narrow), strict=True):
            np.testing.assert_array_equal(widened(actual), widened(builder.expected[value]))


def test_known_exponents_agree_with_power():
    builder = Builder()
    x = builder.input(np.array([0, 0.3, 1, 7, np.inf, np.nan, -2], np.float32))
    check_each(
        builder, {by: builder.map("power", x, builder.fill(by)) for by in (1, 2, 3, 0.5, -0.5, -1, 2.5)}
    )


def test_scalars_keep_their_exact_value():
    builder = Builder()
    values = {"int64": -(2**63), "uint64": 2**64 - 1, "float64": np.nan, "float16": -np.inf, "bool": True}
    check_each(builder, {dtype: builder.fill(value, dtype, (2,)) for dtype, value in values.items()})
    zeros = builder.run(builder.fill(0.0), builder.fill(-0.0))
    assert np.signbit(zeros).tolist() == [False, True]


@pytest.mark.parametrize(("function", "dtype"), [("negative", "complex64"), ("exp", "int32")])
def test_a_missing_kernel_is_refused_at_build(function, dtype):
    builder = Builder()
    result = builder.map(function, builder.input(np.ones(2, dtype)))
    with pytest.raises(UnsupportedError, match=dtype):
        builder.build(result)
