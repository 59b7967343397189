"""The numeric conventions of Paddle's math ops, with NumPy as the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import infermeta as im

paddle = im.ops.paddle
INF, NAN = np.inf, np.nan


def normal(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape)


def gradient(function, x):
    out, pullback = im.vjp(function, np.array(x, "float64"))
    return pullback(np.ones_like(out))[0]


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: paddle.clip(x, -1, 2), [-3, -1, 0, 2], [0, 1, 1, 1]),
        (lambda x: paddle.hardtanh(x, -1, 2), [-3, -1, 0, 2], [0, 0, 1, 0]),
        (paddle.relu, [-1, 0, 1], [0, 0, 1]),
        (lambda x: paddle.leaky_relu(x, 0.25), [-1, 0, 1], [0.25, 1, 1]),
        (paddle.max, [3, 1, 3], [0.5, 0, 0.5]),
        (lambda x: paddle.prod(x, [], False, True), [2, 0, 3], [0, 6, 0]),
        (lambda x: paddle.frobenius_norm(x, [], False, True), [0, 0], [0, 0]),
        (lambda x: paddle.pow(x, 0), [0, 2], [0, 0]),
        (paddle.softplus, [-800, 0, 800], [0, 0.5, 1]),
        (paddle.elu, [-800, 800], [0, 1]),
    ],
)
def test_gradients_at_corners_and_extremes(function, x, expected):
    assert_array_equal(gradient(function, x), expected)


def test_exponentials_do_not_overflow():
    x = np.array([[-900.0, 0, 900, 899], [-INF, -INF, -INF, -INF], [-INF, -900, INF, 2]])
    assert_allclose(paddle.logsigmoid(x), -np.logaddexp(0, -x))
    assert_allclose(paddle.logsumexp(x, [1]), np.logaddexp.reduce(x, 1))
    assert_allclose(paddle.logcumsumexp(x, 1), np.logaddexp.accumulate(x, 1))


def test_integers_divide_as_in_python():
    x, y = np.array([7, -7, 7, -7]), np.array([2, 2, -2, -2])
    assert_array_equal(paddle.floor_divide(x, y), x // y, strict=True)
    assert_array_equal(paddle.remainder(x, y), x % y, strict=True)
    assert_array_equal(paddle.divide(x, y), (x / y).astype("float32"), strict=True)


def test_an_integer_divisor_of_zero_stops_the_run():
    with pytest.raises(im.RuleError, match="divided by 0"):
        paddle.remainder(np.ones(1000, "int64"), np.arange(1000))


def test_settings_are_cast_to_an_integer_dtype():
    x = np.array([-4, 1, 9], "int32")
    assert_array_equal(paddle.scale(x, 2.5, 1.5), 2 * x + 1, strict=True)
    assert_array_equal(paddle.clip(x, -1.5, 3.0e38), np.maximum(x, -1), strict=True)


def test_nan_spreads_through_maximum_but_not_fmax():
    x, y = np.array([NAN, 1, NAN, 3]), np.array([2, NAN, NAN, 4])
    assert_array_equal(paddle.maximum(x, y), np.maximum(x, y))
    assert_array_equal(paddle.fmax(x, y), np.fmax(x, y))


def test_a_half_rounds_to_even():
    x = np.array([0.5, 1.5, -2.5, 0.25, 25])
    for decimals in (0, 1, -1):
        assert_array_equal(paddle.round(x, decimals), np.round(x, decimals))


def test_a_float16_mean_is_summed_in_float32():
    x = np.full(1000, 1000, "float16")
    assert_array_equal(paddle.mean(x), np.float16(1000), strict=True)


def test_layer_norm_keeps_its_digits_far_from_zero():
    x = (normal(2, 64) + 1000).astype("float32")
    exact = x.astype("float64")
    out, _, variance = paddle.layer_norm(x)
    assert_allclose(variance, exact.var(1), rtol=1e-3)
    assert_allclose(out, (exact - exact.mean(1)[:, None]) / exact.std(1)[:, None], atol=1e-3)


def test_batch_norm_trains_on_the_biased_variance():
    x, ones = normal(5, 3), np.ones(3)
    out, mean, variance, *_ = paddle.batch_norm(
        x, ones, ones, None, None, False, 0.9, 0, "NCHW", False, False
    )
    assert_allclose(out, (x - x.mean(0)) / x.std(0))
    assert_allclose(mean, 0.9 + 0.1 * x.mean(0))
    assert_allclose(variance, 0.9 + 0.1 * x.var(0))


def test_rms_norm():
    x, scale = normal(2, 3, 4), normal(3, 4)
    factor = 1 / np.sqrt((x * x).mean((1, 2)) + 1e-5)
    out, found = paddle.rms_norm(x, scale, [3, 4])
    assert_allclose(found, factor)
    assert_allclose(out, x * factor[:, None, None] * scale)


def test_dropout_draws_anew_and_its_gradient_follows_the_mask():
    def dropped(x):
        return paddle.dropout(x, p=0.25, mode="upscale_in_train")[0]

    ones = np.ones(20_000)
    out, pullback = im.vjp(dropped, ones)
    assert_allclose(np.unique(out), [0, 4 / 3])
    assert abs((out == 0).mean() - 0.25) < 0.03
    assert_array_equal(pullback(ones)[0], out)
    assert (dropped(ones) != out).any()


def test_dropout_repeats_under_a_fixed_seed():
    first, again, other = (paddle.dropout(np.ones(200), seed=seed, fix_seed=True)[1] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()


def test_an_optimizer_steps_from_the_master_weight_and_may_skip():
    param, master, rate = np.float16([1024]), np.float32([1024.25]), np.float32([0.125])
    stepped = im.ops.paddle.sgd_(param, rate, np.float16([1]), master, multi_precision=True)
    assert [(each.dtype.name, each.item()) for each in stepped] == [("float16", 1024), ("float32", 1024.125)]
    skipped = im.ops.paddle.adam_(
        master, master, rate, master, master, None, rate, rate, None, np.array([True])
    )
    assert [each is None or each.item() for each in skipped] == [*[1024.25] * 3, True, 0.125, 0.125, True]
