"""Integer convolutions, and weights that stay narrow in memory."""

import numpy as np
import pytest

from infermeta.ir import ops
from infermeta.ir.verifier import verify
from infermeta.planner.narrow_products import with_packed_products
from infermeta.planner.narrow_weights import with_narrow_weights
from infermeta.support.dtypes import numpy_dtype
from support.plan_reference import run_function
from support.programs import Builder, assert_close, by_reference, sample

RANDOM = np.random.default_rng(0)


def extremes(shape, dtype):
    return RANDOM.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 1], shape).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "zero", "weight_zero", "channels", "groups", "taps", "made"),
    [
        ("uint8", 131, 0, 16, 1, 3, ("int32", 4)),
        ("int8", -3, 0, 16, 2, 3, ("int32", 4)),
        ("uint8", 131, 0, 16, 1, 1, ("int32", 4)),
        ("uint8", 0, 5, 16, 1, 3, ("int32", 2)),
        ("uint8", 255, 0, 16, 16, 3, ("float32", 1)),
        ("uint8", 255, -128, 31, 1, 3, ("int32", 1)),
    ],
)
def test_integer_convolutions_are_exact(dtype, zero, weight_zero, channels, groups, taps, made):
    b = Builder()

    def centred(x, zero):
        return b.map("subtract", b.cast(x, "int32"), b.cast(zero, "int32"))

    x = centred(b.input(extremes((2, channels, 23, 25), dtype)), b.input(np.array(zero, dtype)))
    levels = b.constant(extremes((16, channels // groups, taps, taps), "int8"))
    weight, pads = centred(levels, b.constant(np.array(weight_zero, "int8"))), (taps // 2, taps - 1)
    out = b.conv(x, weight, (1, 1), (1, 1), groups, pads, pads[::-1])
    packed = with_packed_products(b.function(out), largest_byte=128)
    verify(packed)
    assert [(op.out.dtype, op.pack) for op in packed.body.ops if isinstance(op, ops.Conv)] == [made]
    assert_close(run_function(packed, [b.expected[each] for each in b.inputs])[0], b.expected[out])
    b.check(out)


def dequantised(b, most, length, zero=3.0):
    blocks = 256 // length
    levels = b.cast(b.constant(RANDOM.integers(0, most + 1, (300, blocks, length), np.int16)), "float32")
    scales = b.constant(sample((300, blocks, 1), "float32") / most)
    weight = b.map("multiply", scales, b.map("subtract", levels, b.fill(zero)))
    return b.transpose(b.reshape(weight, 300, 256), 1, 0)


def widened(b, dtype):
    return b.transpose(
        b.cast(b.constant(sample((300, 256), "float32").astype(numpy_dtype(dtype))), "float32"), 1, 0
    )


@pytest.mark.parametrize(
    ("weight", "made"),
    [
        (lambda b: dequantised(b, 15, 32), ("int32", 8)),
        (lambda b: dequantised(b, 255, 256), ("int32", 4)),
        (lambda b: widened(b, "float16"), ("float16", 1)),
        (lambda b: widened(b, "bfloat16"), ("bfloat16", 1)),
        (lambda b: dequantised(b, 15, 32, zero=7.5), ("float32", 1)),
        (lambda b: dequantised(b, 15, 8), ("float32", 1)),
        (lambda b: dequantised(b, 300, 32), ("float32", 1)),
    ],
)
def test_a_weight_stays_narrow_where_that_holds_it_exactly(weight, made):
    b = Builder()
    (n,) = b.symbols("n")
    out = b.map("negative", b.matmul(b.parameter((n, 256)), weight(b)))
    function, run = b.function(out), b.build(out)
    narrowed = with_narrow_weights(function, by_reference)
    verify(narrowed)
    assert [(op.y.dtype, op.pack) for op in narrowed.body.ops if isinstance(op, ops.MatMul)] == [made]
    for x in (sample((1, 256), "float32"), sample((2, 256), "float32"), sample((9, 256), "float32")):
        assert_close(run(x)[0], run_function(function, [x])[0], 50)
    identity = np.eye(256, dtype=np.float32)
    for got in (run(identity)[0], run_function(narrowed, [identity])[0]):
        np.testing.assert_array_equal(got, run_function(function, [identity])[0])
