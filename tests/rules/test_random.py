"""The distributions of the random ops. The entropy of each run is seeded, so every test has one outcome."""

from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import infermeta as im
from infermeta.runtime import functions

paddle = im.ops.paddle
COUNT = 20_000
ONES = np.ones(COUNT)
# The chance that a right distribution would fail with another seed.
LEVEL = 1e-4


@pytest.fixture(autouse=True)
def seeded(monkeypatch, without_compiling):
    monkeypatch.setattr(functions, "os", SimpleNamespace(urandom=Random(0).randbytes))


def assert_frequencies(classes, chances):
    chances = np.asarray(chances, float) / np.sum(chances)
    counts = np.bincount(classes.astype(np.int64).ravel(), minlength=len(chances))
    assert not counts[chances == 0].any()
    assert stats.chisquare(counts[chances > 0], chances[chances > 0] * classes.size).pvalue > LEVEL


def truncated(mean, std, a, b, seed=0):
    return paddle.truncated_gaussian_random([COUNT], mean, std, seed, a, b, "float64")


def gumbel_gap():
    shares = paddle.gumbel_softmax(np.tile([1.0, 0], (COUNT, 1)), 2)
    return np.log(shares[:, 0] / shares[:, 1])


CONTINUOUS = {
    "uniform": (lambda: paddle.uniform([COUNT], "float32", -1, 3), stats.uniform(-1, 4)),
    "complex uniform": (lambda: paddle.uniform([COUNT], "complex64", 2, 3).imag, stats.uniform(2, 1)),
    "uniform_inplace": (lambda: paddle.uniform_inplace(ONES), stats.uniform(-1, 2)),
    "gaussian": (lambda: paddle.gaussian([COUNT], 3, 2, 7, "float32"), stats.norm(3, 2)),
    "complex gaussian": (lambda: paddle.gaussian_inplace(ONES + 0j, 1, 2).imag, stats.norm(1, 2**0.5)),
    "exponential_": (lambda: paddle.exponential_(ONES, 4), stats.expon(scale=0.25)),
    "truncated": (lambda: truncated(10, 2, 6, 11), stats.truncnorm(-2, 0.5, 10, 2)),
    "truncated to a far tail": (lambda: truncated(0, 1, 20, 21), stats.truncnorm(20, 21)),
    "standard_gamma": (lambda: paddle.standard_gamma(0.3 * ONES), stats.gamma(0.3)),
    "dirichlet": (lambda: paddle.dirichlet(np.tile([0.2, 1, 3], (COUNT, 1)))[:, 0], stats.beta(0.2, 4)),
    "gumbel_softmax": (gumbel_gap, stats.logistic(0.5, 0.5)),
}
WEIGHTS = np.array([0, 1, 3, 0, 4.0, 0])
DISCRETE = {
    "bernoulli": (lambda: paddle.bernoulli(0.2 * ONES), [4, 1]),
    "binomial": (lambda: paddle.binomial(5.7 * ONES, 0.4 * ONES), stats.binom(5, 0.4).pmf(range(6))),
    "poisson": (
        lambda: np.minimum(paddle.poisson(2 * ONES), 6),
        [*stats.poisson(2).pmf(range(6)), stats.poisson(2).sf(5)],
    ),
    "randint": (lambda: paddle.randint(-2, 3, [COUNT]) + 2, [1] * 5),
    "random": (lambda: paddle.random(ONES, 2, 5), [0, 0, 1, 1, 1]),
    "randperm": (lambda: paddle.randperm(COUNT, "int32")[: COUNT // 10] * 4 // COUNT, [1] * 4),
    "multinomial": (lambda: paddle.multinomial(WEIGHTS, COUNT, True), WEIGHTS),
    "hard gumbel_softmax": (
        lambda: np.arange(3) @ paddle.gumbel_softmax(np.log(np.outer([1, 2, 5], ONES)), 0.5, True, 0),
        [1, 2, 5],
    ),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_distribution(name):
    draw, distribution = CONTINUOUS[name]
    assert stats.kstest(draw(), distribution.cdf).pvalue > LEVEL


@pytest.mark.parametrize("name", DISCRETE)
def test_a_discrete_distribution(name):
    draw, chances = DISCRETE[name]
    classes = draw()
    assert_frequencies(classes, chances)
    assert not np.array_equal(classes, draw())


def test_a_draw_without_replacement_follows_the_weights_that_are_left():
    classes = paddle.multinomial(np.tile(WEIGHTS, (COUNT, 1)), 2)
    pairs = np.outer(WEIGHTS / (WEIGHTS.sum() - WEIGHTS), WEIGHTS) * (1 - np.eye(6))
    assert_frequencies(classes @ [6, 1], pairs.ravel())


def test_a_permutation_holds_each_number_once():
    assert sorted(paddle.randperm(100, "float32")) == list(range(100))


def test_the_classes_of_the_labels_come_first_and_the_others_at_random():
    label = np.array([7, 2, 7, 5])
    draws = [paddle.class_center_sample(label, 8, 5) for _ in range(200)]
    for remapped, centers in draws:
        assert (remapped.tolist(), centers[:3].tolist(), len(set(centers))) == ([2, 0, 2, 1], [2, 5, 7], 5)
    assert_frequencies(np.array([centers[3] for _, centers in draws]), [1, 1, 0, 1, 1, 0, 1, 0])
    assert paddle.class_center_sample(label, 8, 2)[1].tolist() == [2, 5, 7]


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: paddle.uniform([9], "float32", 0, 1, seed),
        lambda seed: paddle.uniform_inplace(ONES, seed=seed),
        lambda seed: paddle.gaussian([9], 0, 1, seed, "float32"),
        lambda seed: paddle.gaussian_inplace(ONES, seed=seed),
        lambda seed: truncated(0, 1, -2, 2, seed),
        lambda seed: paddle.class_center_sample(np.array([1]), 99, 9, fix_seed=seed != 0, seed=seed)[1],
    ],
)
def test_only_a_seed_other_than_0_fixes_the_numbers(draw):
    np.testing.assert_array_equal(draw(1), draw(1))
    assert not np.array_equal(draw(1), draw(-1))
    assert not np.array_equal(draw(0), draw(0))


def test_parameters_at_and_past_their_ends():
    assert paddle.binomial(np.array([5, -1, 3, 3.0]), np.array([1, 0.5, 2, -1])).tolist() == [5, 0, 3, 0]
    assert paddle.poisson(np.array([0, -1, np.nan, np.inf])).tolist() == [0, 0, 0, np.inf]
    assert paddle.standard_gamma(np.array([-0.0, -1, np.nan])).tolist() == [0, 0, 0]
    assert sorted(paddle.dirichlet(np.array([1e-9, 1e-9, 0]))) == [0, 0, 1]
    assert set(truncated(0, 1, 50, 60)) == {50}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: paddle.bernoulli(np.array([0.5, 1.5])), "not between 0 and 1"),
        (lambda: paddle.multinomial(np.array([1.0, -1]), 1, True), "below 0"),
        (lambda: paddle.multinomial(np.zeros(2), 1, True), "too few classes"),
        (lambda: paddle.multinomial(WEIGHTS, 4), "too few classes"),
        (lambda: paddle.class_center_sample(np.array([-1]), 3, 2), "out of range"),
    ],
)
def test_data_that_has_no_distribution_is_refused(draw, message):
    with pytest.raises(im.RuleError, match=message):
        draw()


def test_the_gradient_of_gumbel_softmax_is_that_of_its_own_draw():
    shares, pullback = im.vjp(lambda x: paddle.gumbel_softmax(x, 0.5), np.array([1.0, 2]))
    np.testing.assert_allclose(pullback(np.array([1.0, 0]))[0], np.prod(shares) / 0.5 * np.array([1, -1]))


@pytest.mark.parametrize(
    "dropout",
    [
        lambda x, **given: im.ops.onnx.Dropout(x, **given),
        lambda x, **given: im.ops.com_microsoft.BitmaskDropout(x, **given),
        lambda x, **given: im.ops.com_microsoft.BiasDropout(x, 0 * ONES[:70], **given),
    ],
)
def test_the_gradient_of_a_dropout_has_the_mask_of_its_own_run(dropout):
    output, pullback = im.vjp(lambda x: dropout(x, training_mode=True)[0], ONES[:70])
    assert set(output) == {0, 2}
    np.testing.assert_array_equal(pullback(ONES[:70])[0], output)


def test_the_fused_dropouts_of_onnxruntime():
    fused, given = im.ops.com_microsoft, {"ratio": np.array(0.75), "training_mode": np.array(True), "seed": 3}
    output, mask = fused.BiasDropout(ONES, ONES, -ONES, **given)
    assert_frequencies(mask, [3, 1])
    np.testing.assert_array_equal(output, np.where(mask, 7, -1))
    output, words = fused.BitmaskDropout(ONES[:40], **given)
    np.testing.assert_array_equal(output, 4 * mask[:40])
    assert np.unpackbits(words.view(np.uint8), bitorder="little").tolist() == [*mask[:40], *[0] * 24]
    np.testing.assert_array_equal(fused.BitmaskBiasDropout(ONES, ONES)[0], 2 * ONES)
