"""Slices and indices at the limits of int32 and int64, and counts that are out of range."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import infermeta as im

onnx, paddle = im.ops.onnx, im.ops.paddle
LONG = 2**31 + 1000


@pytest.fixture(scope="module")
def long():
    """Only the pages that are written take memory."""
    x = np.zeros(LONG, np.int8)
    x[:4], x[2**31 - 3 : 2**31 + 4], x[-4:] = range(1, 5), range(11, 18), range(21, 25)
    return x


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [
        (0, LONG, LONG - 1),
        (LONG, -(2**63), 1 - LONG),
        (2**31 - 1, 2**31 + 2, 1),
        (2**31 + 2, 2**31 - 3, -1),
        (-LONG, 3 - LONG, 1),
        (3 - LONG, -LONG, -1),
        (2**31, 2**63 - 1, 333),
        (2**31, 2**63 - 1, 2**63 - 1),
    ],
)
def test_a_slice_of_a_long_axis_is_that_of_python(long, start, end, step):
    expected = long[start:end:step]
    assert_array_equal(onnx.Slice(long, [start], [end], [0], [step]), expected)
    assert_array_equal(paddle.strided_slice(long, [0], [start], [end], [step]), expected)


def test_the_greatest_int32_as_an_end_still_means_the_end(long):
    assert_array_equal(onnx.Slice(long, [-2], [2**31 - 1]), long[-2:])
    assert_array_equal(paddle.slice(long, [0], [-2], [2**31 - 1]), long[-2:])


@pytest.mark.parametrize("step", [1, 2, -1, -3, 2**40, -(2**40), 2**63 - 1, -(2**63)])
def test_the_length_of_a_slice_is_that_of_python(step):
    bounds = [-(2**63), -(2**40), -(2**31), -4, -3, -1, 0, 2, 3, 2**31, 2**63 - 2]
    for size, start, end in product([0, 1, 3], bounds, bounds):
        x = im.Meta([size], "float32")
        # ONNX clamps a start to the axis, backwards too.
        clamped = max(start, -size)
        got = im.infer("paddle.strided_slice", x, [0], [start], [end], [step]).outputs[0]
        assert got.shape == (len(range(size)[start:end:step]),)
        got = im.infer("onnx.Slice", x, [start], [end], [0], [step]).outputs[0]
        assert got.shape == (len(range(size)[clamped:end:step]),)


@pytest.mark.parametrize("step", [2**40, 2**63 - 1, -(2**63)])
def test_a_step_longer_than_the_axis_takes_one_row_and_its_gradient(step):
    x, end = np.arange(6.0).reshape(3, 2), 3 if step > 0 else -9
    for cut in (
        lambda x: onnx.Slice(x, [1], [end], [0], [step]),
        lambda x: paddle.strided_slice(x, [0], [1], [end], [step]),
    ):
        assert_array_equal(cut(x), x[1:2])
        assert_array_equal(im.grad(lambda x, cut=cut: paddle.sum(cut(x)))(x), [[0, 0], [1, 1], [0, 0]])


def test_a_negative_int32_id_is_out_of_range_in_a_long_table(long):
    table = long.reshape(LONG, 1)
    assert paddle.embedding(np.int32([3]), table).tolist() == [[4]]
    with pytest.raises(IndexError):
        paddle.embedding(np.int32([-7]), table)


def test_a_circular_cache_takes_any_write_index():
    cache, update = np.zeros((1, 5, 1)), np.arange(1.0, 4).reshape(1, 3, 1)
    metas = [im.Meta(array.shape, array.dtype) for array in (cache, update)]
    for start in (2**31 + 2, 2**63 - 2):
        assert im.infer("onnx.TensorScatter", *metas, im.Meta([1], "int64", [start]), mode="circular")
        got = onnx.TensorScatter(cache, update, np.array([start]), mode="circular")
        assert_array_equal(np.ravel(got), np.roll([1, 2, 3, 0, 0], start % 5))


@pytest.mark.parametrize("length", [-1, 4])
def test_a_sequence_length_out_of_range_stops_the_run(length):
    with pytest.raises(IndexError):
        onnx.ReverseSequence(np.zeros((3, 2)), np.array([3, length]))


@pytest.mark.parametrize("start", [-1, 3])
def test_a_write_that_leaves_a_linear_cache_stops_the_run(start):
    with pytest.raises(IndexError):
        onnx.TensorScatter(np.zeros((1, 4, 1)), np.ones((1, 2, 1)), np.array([start]))
