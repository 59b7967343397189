"""Each kind of step against NumPy, by both the shared and the tuned kernels, into poisoned memory."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from infermeta.support.errors import RuleIndexError
from support.programs import Builder, sample, with_axis

pytestmark = pytest.mark.usefixtures("path")
examples = settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def shapes(min_rank=0, min_side=0):
    sides = st.sampled_from([size for size in (0, 1, 2, 3, 5, 35) if size >= min_side])
    return st.lists(sides, min_size=min_rank, max_size=3).map(tuple)


def operand(data, builder, array):
    """An input with the elements of `array`: dense, column-major or reversed, and read-only."""
    layout = data.draw(st.sampled_from(["dense", "columns", "reversed"])) if array.ndim else "dense"
    laid_out = {
        "dense": lambda: array,
        "columns": lambda: array.T.copy().T,
        "reversed": lambda: array[::-1].copy()[::-1],
    }
    array = laid_out[layout]()
    array.flags.writeable = False
    return builder.input(array)


def with_ones(data, shape):
    return tuple(data.draw(st.sampled_from([size, 1])) for size in shape)


def indices(shape, size):
    return np.random.default_rng(0).integers(-size, size, shape)


@examples
@given(st.data(), shapes())
def test_map_broadcasts(data, shape):
    builder = Builder()
    x = operand(data, builder, sample(shape, "float32"))
    y = operand(data, builder, sample(with_ones(data, shape)[data.draw(st.integers(0, 1)) :], "float32", 1))
    builder.check(builder.map("subtract", x, y))


@pytest.mark.parametrize(("function", "dtype"), [("sum", "float32"), ("max", "float32"), ("prod", "int32")])
@examples
@given(st.data(), shapes())
def test_reduce(function, dtype, data, shape):
    builder = Builder()
    axes = [axis for axis in range(len(shape)) if data.draw(st.booleans())]
    builder.check(builder.reduce(function, operand(data, builder, sample(shape, dtype)), *axes), scale=30)


@pytest.mark.parametrize(("function", "dtype"), [("min", "bool"), ("min", "uint64"), ("sum", "bfloat16")])
def test_reduce_other_dtypes(function, dtype):
    builder = Builder()
    x, empty = builder.input(sample((40, 50), dtype)), builder.input(sample((3, 0), dtype))
    builder.check(
        builder.reduce(function, x, 0), builder.reduce(function, x, 1), builder.reduce(function, empty, 1)
    )


@pytest.mark.parametrize("function", ["max", "min"])
def test_extremes_pass_nan_on_from_any_place(function):
    builder = Builder()
    array = sample((70, 71), "float32")
    array[np.arange(69), np.arange(69)] = np.nan
    x = builder.input(array)
    builder.check(
        builder.reduce(function, x, 0), builder.reduce(function, x, 1), builder.scan(function, x, 1)
    )


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64"])
def test_iota_fill_concat_and_pad(dtype):
    builder = Builder()
    x, empty = builder.input(sample((2, 3), dtype)), builder.input(sample((2, 0), dtype))
    filler = builder.input(sample((), dtype, 1))
    builder.check(
        builder.iota(100, dtype),
        builder.iota(0, dtype),
        builder.concat(1, x, empty, builder.fill(3, dtype, (2, 2)), x),
        builder.pad(x, filler, (4, 7), (1, 5), (1, -2)),
        builder.pad(empty, filler, (2, 2), (0, 1), (1, 1)),
    )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@examples
@given(st.data(), shapes(), st.lists(st.sampled_from([0, 1, 2, 4, 7, 8, 16, 21]), min_size=3, max_size=3))
def test_matmul(dtype, data, batch, sizes):
    builder, (rows, depth, columns) = Builder(), sizes
    x = operand(data, builder, sample(with_ones(data, batch[:2]) + (rows, depth), dtype))
    weight = sample(with_ones(data, batch[:2]) + (depth, columns), dtype, 1)
    y = builder.constant(weight) if data.draw(st.booleans()) else operand(data, builder, weight)
    builder.check(builder.matmul(x, y), scale=5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_matmul_of_several_blocks_on_every_axis(dtype):
    builder = Builder()
    x, weight = builder.input(sample((275, 803), dtype)), sample((101, 803), dtype, 1)
    sides = [builder.transpose(y, 1, 0) for y in (builder.input(weight), builder.constant(weight))]
    builder.check(*(builder.matmul(x, y) for y in sides), scale=1 if dtype == "float16" else 100)


@examples
@given(st.data(), shapes(1, 1), st.integers(0, 4))
def test_gather(data, shape, count):
    builder, axis = Builder(), data.draw(st.integers(0, len(shape) - 1))
    x = operand(data, builder, sample(with_axis(with_ones(data, shape), axis, shape[axis]), "float32"))
    index = operand(data, builder, indices(with_axis(with_ones(data, shape), axis, count), shape[axis]))
    builder.check(builder.gather(x, index, axis))


@pytest.mark.parametrize(("function", "dtype"), [("assign", "int16"), ("sum", "float32"), ("max", "float16")])
@examples
@given(st.data(), shapes(1, 1), st.integers(0, 7))
def test_scatter(function, dtype, data, shape, count):
    builder, axis = Builder(), data.draw(st.integers(0, len(shape) - 1))
    x = operand(data, builder, sample(shape, dtype))
    index = indices(with_axis(with_ones(data, shape), axis, count), shape[axis]).astype("int32")
    updates = operand(data, builder, sample(with_axis(shape, axis, count), dtype, 1))
    builder.check(builder.scatter(function, x, operand(data, builder, index), updates, axis))


@pytest.mark.parametrize("bad", [4, -5, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("kind", ["gather", "scatter"])
def test_an_index_out_of_range_is_an_error(kind, bad):
    builder = Builder()
    array, good = sample((4, 40), "float32"), np.zeros((4, 1), np.int64)
    x, index = builder.input(array), builder.input(good)
    run = builder.build(
        builder.gather(x, index, 0) if kind == "gather" else builder.scatter("sum", x, index, x, 0)
    )
    with pytest.raises(RuleIndexError) as caught:
        run(array, np.array([[0], [1], [bad], [2]]))
    assert (
        str(caught.value)
        == f"node: test.{kind} [index-range]: index {bad} is out of range for an axis of size 4"
    )
    assert np.isfinite(run(array, good)[0]).all()


def test_every_index_into_an_empty_axis_is_out_of_range():
    builder = Builder()
    x, index = builder.input(sample((0, 3), "float32")), builder.input(np.zeros((1, 1), np.int64))
    with pytest.raises(RuleIndexError, match="index 0 is out of range for an axis of size 0"):
        builder.run(builder.gather(x, index, 0))


@pytest.mark.parametrize(("function", "dtype"), [("sum", "float32"), ("prod", "int8"), ("max", "bool")])
@examples
@given(st.data(), shapes(1))
def test_scan(function, dtype, data, shape):
    builder = Builder()
    x = operand(data, builder, sample(shape, dtype))
    builder.check(builder.scan(function, x, data.draw(st.integers(0, len(shape) - 1))))


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint64"])
@examples
@given(st.data(), shapes(1), st.booleans())
def test_argsort(dtype, data, shape, descending):
    builder, array = Builder(), sample(shape, dtype)
    if dtype == "float32":
        array = np.random.default_rng(0).choice(
            np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1, -2]), shape
        )
    x = operand(data, builder, array)
    builder.check(builder.argsort(x, data.draw(st.integers(0, len(shape) - 1)), descending))


@settings(examples, max_examples=60)
@given(st.data(), st.integers(1, 3), st.integers(1, 2), st.integers(0, 2), st.sampled_from([1, 2, 7]))
def test_conv(data, rank, groups, channels, filters):
    def each(low, high):
        return tuple(data.draw(st.integers(low, high)) for _ in range(rank))

    builder = Builder()
    taps, strides, dilations, before, after = (3,) * rank, each(1, 3), each(1, 2), each(0, 2), each(0, 1)
    taps = taps[1:] + (data.draw(st.sampled_from([1, 3])),)
    sizes = each(5, 20 if rank < 3 else 7)
    x = operand(data, builder, sample((2, groups * channels, *sizes), "float32"))
    weight = operand(data, builder, sample((groups * filters, channels, *taps), "float32", 1))
    builder.check(builder.conv(x, weight, strides, dilations, groups, before, after), scale=10)


@settings(examples, max_examples=60)
@given(st.data(), st.integers(1, 2), st.integers(1, 2), st.integers(1, 5), st.sampled_from([1, 3, 8, 13, 50]))
def test_conv_of_dense_rows_that_fill_some_vectors(data, rank, groups, channels, filters):
    def each(*options):
        return tuple(data.draw(st.sampled_from(options)) for _ in range(rank))

    builder = Builder()
    steps = each(1, 1, 2, 4), each(1, 1, 3), groups, each(0, 1, 3), each(0, 2)
    taps = each(1, 2, 5)
    if data.draw(st.integers(0, 3)) == 0:
        taps, steps = (1,) * rank, ((1,) * rank, (1,) * rank, groups, (0,) * rank, (0,) * rank)
    sizes = each(13, 33, 64, 75) if rank == 2 else each(17, 700, 2100)
    x = builder.input(sample((2, groups * channels, *sizes), "float32"))
    weight = builder.constant(sample((groups * filters, channels, *taps), "float32", 1))
    builder.check(builder.conv(x, weight, *steps), scale=10)


@pytest.mark.parametrize(("groups", "dtype"), [(1, "float16"), (8, "float64")])
def test_conv_of_a_large_image(groups, dtype):
    builder = Builder()
    x, weight = (
        builder.input(sample((1, 8, 70, 90), dtype)),
        builder.constant(sample((8, 8 // groups, 3, 3), dtype)),
    )
    builder.check(builder.conv(x, weight, (1, 1), (1, 1), groups, (1, 1), (1, 1)))
