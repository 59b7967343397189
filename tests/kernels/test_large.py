"""Work that is big enough to be fused, cut into tasks and shared between threads."""

import random
import threading

import numpy as np
import pytest
import scipy.special

from infermeta.support.cores import thread_count
from infermeta.support.errors import RuleIndexError
from support.programs import Builder, assert_close, sample
from support.random_programs import random_program

# In units of the last place. docs/cpu.md states the same.
BOUNDS = {
    "exp": 1.5,
    "expm1": 2.5,
    "log": 1,
    "log1p": 2,
    "sin": 1,
    "cos": 1,
    "erf": 6,
    "tanh": 6,
    "atan2": 2.5,
}


def softmax(builder, x, axis):
    raised = builder.map("exp", builder.map("subtract", x, builder.reduce("max", x, axis)))
    return builder.map("divide", raised, builder.reduce("sum", raised, axis))


@pytest.mark.parametrize(("function", "bound"), BOUNDS.items())
def test_vector_math_keeps_its_bound_and_the_special_values(function, bound):
    special = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 1e-45])
    spread = np.arange(0, 1 << 32, 2039, dtype=np.uint32).view(np.float32)
    arrays = [np.concatenate([np.repeat(special, 8), spread, sample((500_000,), "float32") * 3])]
    if function == "atan2":
        arrays.append(
            np.concatenate([np.tile(special, 8), np.roll(spread, 1001), sample((500_000,), "float32", 1)])
        )
    builder = Builder()
    with np.errstate(all="ignore"):
        (actual,) = builder.run(builder.map(function, *map(builder.input, arrays)))
        exact = getattr(scipy.special if function == "erf" else np, function)(
            *(a.astype(float) for a in arrays)
        )
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(actual[finite]), np.signbit(rounded[finite]))
    assert np.max(np.abs(actual[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))) <= bound
    if function in ("erf", "tanh"):
        assert np.nanmax(np.abs(actual)) == 1


def test_the_sigmoid_keeps_its_bound_down_to_the_least_normal_number():
    spread = np.arange(0, 1 << 32, 2039, dtype=np.uint32).view(np.float32)
    x, builder = np.concatenate([np.float32([np.inf, -np.inf, 0]), spread]), Builder()
    with np.errstate(all="ignore"):
        (actual,), exact = (
            builder.run(builder.map("sigmoid", builder.input(x))),
            scipy.special.expit(x.astype(float)),
        )
    assert actual[:3].tolist() == [1, 0, 0.5]
    normal = exact >= (least := np.finfo(np.float32).tiny)
    np.testing.assert_allclose(actual[~normal], exact[~normal], rtol=0, atol=least)
    assert np.max(np.abs(actual - exact)[normal] / np.spacing(np.float32(exact[normal]))) <= 3


@pytest.mark.parametrize(
    ("shape", "axes"), [((1 << 23,), (0,)), ((1 << 20, 8), (0,)), ((999, 2, 1001), (0, 2))]
)
def test_float32_sums_stay_accurate(shape, axes):
    builder = Builder()
    total = builder.reduce("sum", builder.input(np.full(shape, 0.1, np.float32)), *axes)
    np.testing.assert_allclose(builder.run(total)[0], builder.expected[total], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("axes", [(0,), (0, 1)])
def test_a_split_reduction_keeps_what_is_fused_with_it(dtype, axes):
    builder = Builder()
    x = builder.input(sample((10_007, 33), dtype))
    squares = builder.map("multiply", x, x)
    norm = builder.map("sqrt", builder.reduce("sum", squares, *axes))
    builder.check(squares, builder.map("add", norm, builder.fill(1, dtype)), builder.reduce("max", x, *axes))


@pytest.mark.parametrize(("shape", "axis"), [((300, 1100), 1), ((3, 70, 500), 1), ((200_000,), 0)])
def test_softmax(shape, axis):
    builder, array = Builder(), sample(shape, "float32")
    array.reshape(-1)[::7] = -np.inf
    builder.check(softmax(builder, builder.input(array), axis))


def test_transposes_and_pools():
    builder = Builder()
    x = builder.input(sample((5, 203, 101), "float32"))
    padded = builder.pad(x, builder.fill(-np.inf), (5, 205, 103), (0, 1, 1), (1, 1, 1))
    windows = builder.view(padded, (5, 102, 51, 3, 3), (0, 1, 2, 1, 2), (1, 2, 2, 1, 1), (0, 0, 0))
    builder.check(builder.transpose(x, 0, 2, 1), builder.reduce("max", windows, 3, 4))


def test_rows_are_gathered_and_scattered_in_order():
    builder, rng = Builder(), np.random.default_rng(0)
    x, updates = builder.input(sample((301, 70), "float32")), builder.input(sample((3000, 70), "float32", 1))
    rows, anywhere = (builder.input(rng.integers(-301, 301, (3000, width))) for width in (1, 70))
    zeroed = builder.scatter("assign", x, rows, builder.fill(0, shape=(3000, 70)), 0)
    results = [
        builder.scatter("sum", zeroed, rows, updates, 0),
        builder.scatter("assign", x, rows, updates, 0),
    ]
    builder.check(*results, builder.gather(x, rows, 0), builder.gather(x, anywhere, 0), scale=5)


def test_a_worker_reports_a_bad_index():
    builder = Builder()
    array, index = sample((10, 64), "float32"), np.zeros((20_000, 1), np.int64)
    run = builder.build(builder.gather(builder.input(array), builder.input(index), 0))
    index[-1] = 10
    with pytest.raises(RuleIndexError, match="index 10 "):
        run(array, index)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    builder, outputs = random_program(random.Random(seed), sizes=(1, 2, 3, 17))
    builder.check(*outputs)


def test_calls_from_several_threads_do_not_disturb_each_other():
    builder = Builder()
    x = builder.input(sample((300, 300), "float32"))
    run = builder.build(softmax(builder, builder.matmul(x, x), 1))
    arrays = [sample((300, 300), "float32", seed) for seed in range(4)]
    expected = [run(array)[0] for array in arrays]
    agreed = []

    def work(array, wanted):
        agreed.extend(np.array_equal(run(array)[0], wanted) for _ in range(25))

    threads = [threading.Thread(target=work, args=pair) for pair in zip(arrays, expected, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert agreed == [True] * 100
    assert sum(thread.name == "infermeta" for thread in threading.enumerate()) == thread_count() - 1


def test_outputs_share_memory_with_nothing():
    builder = Builder()
    array, weight = sample((2, 3), "float32"), sample((2, 3), "float32", 1)
    x, constant = builder.input(array), builder.constant(weight)
    total, folded = builder.map("add", x, constant), builder.map("add", constant, constant)
    outputs = (x, constant, folded, total, total, builder.reshape(total, 6), builder.slice(total, 0, 0, 1))
    run = builder.build(*outputs)
    for result in run(array):
        result[...] = np.nan
    results = run(array)
    for number, (value, result) in enumerate(zip(outputs, results, strict=True)):
        assert_close(result, builder.expected[value])
        assert not any(np.shares_memory(result, other) for other in (array, weight, *results[:number]))
