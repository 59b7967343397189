"""Every formula against NumPy, on the values at which formulas go wrong."""

import numpy as np
import pytest

from infermeta.planner import planner
from infermeta.support.dtypes import FLOATS, numpy_dtype
from infermeta.support.errors import UnsupportedError
from infermeta_numba.shared.formulas import DTYPES
from support.formula_cases import edges, formulas
from support.plan_reference import widened
from support.programs import Builder, assert_close, sample


@pytest.fixture(autouse=True)
def fused(monkeypatch):
    """Many formulas to a kernel, which keeps the compile time down."""
    monkeypatch.setattr(planner, "TUNED_FROM", 0)


def check_each(builder, results):
    for (name, value), actual in zip(results.items(), builder.run(*results.values()), strict=True):
        try:
            assert_close(actual, builder.expected[value])
        except AssertionError as error:
            raise AssertionError(name) from error


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "int32", "int64", "uint8", "uint64", "bool"])
def test_formulas(dtype):
    builder = Builder()
    check_each(builder, formulas(builder, dtype))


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


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_each_op_rounds_its_16_bit_result_whether_it_is_fused_or_not(dtype, monkeypatch):
    b = Builder()
    x = b.input(np.append(sample((999,), "float32"), 60000).astype(numpy_dtype(dtype)))
    # These sums are exact in float32, in any order. The last is long enough to be split between threads.
    whole = b.input((sample((4, 100_000), "int8") + 20).astype(numpy_dtype(dtype)))
    short, tiny = b.slice(whole, 1, 0, 333), b.map("multiply", whole, b.fill(2**-10, dtype))
    outputs = [
        b.map("divide", b.map("add", x, x), b.fill(2, dtype)),
        b.map("subtract", b.map("divide", b.map("multiply", x, x), x), x),
        b.map("equal", b.map("add", x, b.fill(2**-12, dtype)), x),
        b.cast(b.map("power", x, b.fill(2, dtype)), "float32"),
        b.map("subtract", b.reduce("sum", short, 1), short),
        b.reduce("sum", b.map("divide", short, b.fill(3, dtype)), 0),
        b.cast(b.reduce("sum", tiny, 0, 1), "float32"),
    ]
    for tuned_from in (0, 1 << 62):
        monkeypatch.setattr(planner, "TUNED_FROM", tuned_from)
        b.check(*outputs, scale=0)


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
def test_a_missing_kernel_is_refused(function, dtype):
    builder = Builder()
    result = builder.map(function, builder.input(np.ones(2, dtype)))
    with pytest.raises(UnsupportedError, match=dtype):
        builder.run(result)
