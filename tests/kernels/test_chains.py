"""Launches that run together in each task: epilogues, attention, and convolutions with their channels last."""

import numpy as np
import pytest

from infermeta.planner import planner
from infermeta.planner.launches import Chain
from infermeta.planner.operand_scales import with_scales_on_the_left
from infermeta.planner.plan import Preferences
from infermeta.planner.planner import make_plan
from infermeta.symbolic.conditions import equal
from infermeta_numba.cpu import conv as conv_module
from infermeta_numba.cpu import launch_jobs
from support.plan_reference import run_function
from support.programs import Builder, assert_close, sample


@pytest.fixture
def b(monkeypatch):
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    return Builder()


def kinds(b, *outputs):
    """The kinds of the plan's launches. That of a chain is its length."""
    (segment,) = make_plan(b.function(*outputs), b.hints, preferences=Preferences(True, True)).stages
    return [len(each.parts) if isinstance(each, Chain) else type(each).__name__ for each in segment.launches]


def agree(b, outputs, calls, scale=20):
    function, run = b.function(*outputs), b.build(*outputs)
    for shapes in calls:
        pairs = enumerate(zip(shapes, b.inputs, strict=True))
        arrays = [sample(shape, value.dtype, seed) for seed, (shape, value) in pairs]
        for got, wanted in zip(run(*arrays), run_function(function, arrays), strict=True):
            assert_close(got, wanted, scale)


def results_of(monkeypatch, module, name):
    results, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: results.append(function(*arguments)) or results[-1])
    return results


def rectified(b, x, bias_shape):
    biased = b.map("add", x, b.constant(sample(bias_shape, x.dtype)))
    return b.map("maximum", biased, b.fill(0, x.dtype))


def weight(b, shape, dtype="float32"):
    return b.constant((sample(shape, "float64") / np.sqrt(np.prod(shape[1:]))).astype(dtype))


@pytest.mark.parametrize(("columns", "dtype"), [(5, "float32"), (600, "float32"), (40, "float16")])
def test_an_epilogue(b, columns, dtype):
    n, m = b.symbols("n m")
    x, skip = b.parameter((n, m, 200), dtype), b.parameter((n, m, columns), dtype)
    out = b.map("add", rectified(b, b.matmul(x, weight(b, (1, 200, columns), dtype)), (columns,)), skip)
    assert kinds(b, out) == [2]
    sizes = (1, 1), (3, 7), (0, 2), (2, 301)
    agree(b, [out], [[(*each, 200), (*each, columns)] for each in sizes])


def test_each_of_several_products_keeps_its_own_epilogue(b):
    x = b.parameter((*b.symbols("n"), 40))
    products = [b.matmul(x, b.constant(sample((40, 40), "float32", seed))) for seed in range(3)]
    apart = [b.map("exp", each) for each in products]
    assert kinds(b, *apart) == [2, 2, 2]
    first, second, third = (b.map("add", each, x) for each in products)
    total = b.map("add", b.map("add", first, second), third)
    assert kinds(b, total) == [2, 2, 2]
    agree(b, [total], [[(1, 40)], [(70, 40)]])


def test_a_product_that_is_read_twice_or_across_its_rows_is_stored(b):
    x = b.parameter((20, 30))
    product = b.matmul(x, weight(b, (30, 40)))
    assert kinds(b, b.map("exp", product), product) == ["MatMul", "Fused"]
    assert kinds(b, b.map("exp", b.transpose(product, 1, 0))) == ["MatMul", "Fused"]
    assert kinds(b, b.map("exp", b.slice(product, 1, 0, 20))) == ["MatMul", "Fused"]


@pytest.mark.parametrize("mask", ["none", "of keys", "of both"])
def test_attention(b, monkeypatch, mask):
    jobs = results_of(monkeypatch, launch_jobs, "attention_jobs")
    n, q, k = b.symbols("n q k")
    queries, keys, values = (
        b.transpose(b.parameter((n, length, 3, width)), 0, 2, 1, 3)
        for length, width in ((q, 6), (k, 6), (k, 20))
    )
    scores = b.matmul(queries, b.transpose(keys, 0, 1, 3, 2))
    if mask == "of keys":
        scores = b.map("add", scores, b.parameter((n, 1, 1, k)))
    if mask == "of both":
        causal = b.map("less", b.reshape(b.iota(q), q, 1), b.iota(k))
        hidden = b.map("bit_and", causal, b.parameter((q, k), "bool"))
        scores = b.map("where", hidden, b.fill(-np.inf), b.map("add", scores, b.parameter((3, q, k))))
    raised = b.map("exp", b.map("subtract", scores, b.reduce("max", scores, 3)))
    mixed = b.matmul(b.map("divide", raised, b.reduce("sum", raised, 3)), values)
    mixed = b.map("negative", mixed) if mask == "of keys" else mixed
    out = b.reshape(b.transpose(mixed, 0, 2, 1, 3), n, q, 60)
    assert kinds(b, out)[-1] == 4

    def shapes(n, q, k):
        masks = {"none": [], "of keys": [(n, 1, 1, k)], "of both": [(q, k), (3, q, k)]}[mask]
        return [(n, q, 3, 6), (n, k, 3, 6), (n, k, 3, 20), *masks]

    agree(b, [out], [shapes(2, 9, 5), shapes(1, 70, 230), shapes(1, 33, 1), shapes(2, 1, 7), shapes(1, 9, 0)])
    assert any(jobs) and not all(jobs)


@pytest.mark.parametrize(
    ("filters", "groups", "taps", "step", "gap", "pad"),
    [
        (40, 1, (3, 3), 1, 1, 1),
        (80, 1, (3, 3), 1, 1, 0),
        (24, 1, (2, 3), 2, 2, 2),
        (70, 1, (1, 1), 1, 1, 0),
        (8, 1, (1, 1), 2, 1, 0),
        (16, 2, (3, 3), 1, 1, 1),
        (40, 40, (3, 2), 2, 1, 1),
        (80, 40, (3, 3), 1, 1, 1),
        (3, 1, (3, 3), 1, 1, 1),
        (1, 1, (3, 3), 2, 1, 1),
        (40, 1, (5,), 2, 3, 4),
        (40, 40, (3,), 1, 1, 1),
    ],
)
def test_convolutions_with_their_channels_last(b, monkeypatch, filters, groups, taps, step, gap, pad):
    by_winograd = results_of(monkeypatch, conv_module, "suits_winograd")
    rank, (n, *space) = len(taps), b.symbols(" ".join("nhw"[: 1 + len(taps)]), ((1, 99999),), 40)
    ones, bias = (1,) * rank, (1,) * rank
    x = b.parameter((n, 3, *space))
    first = b.conv(x, weight(b, (40, 3, *taps)), ones, ones, 1, (3,) * rank, (2,) * rank)
    first = rectified(b, first, (40, *bias))
    settings = (step,) * rank, (gap,) * rank, groups, (pad,) * rank, (pad // 2,) * rank
    second = b.conv(first, weight(b, (filters, 40 // groups, *taps)), *settings)
    out = b.reshape(
        b.transpose(rectified(b, second, (filters, *bias)), 0, *range(2, 2 + rank), 1),
        n,
        *second.shape[2:],
        filters,
    )
    assert kinds(b, out)[:2] == [2, 2] or filters in (1, 3) or filters == 2 * groups
    sizes = [(1, 9, 10), (3, 21, 14), (1, 47, 60)] if rank == 2 else [(3, 15), (1, 16), (2, 900)]
    agree(
        b,
        [out, b.reduce("max", second, 2)] if filters == 80 and groups == 1 else [out],
        [[(each[0], 3, *each[1:])] for each in sizes],
    )
    assert any(by_winograd) == (taps == (3, 3) and groups == 1 and filters > 16)


@pytest.mark.parametrize(
    ("taps", "gap", "pads", "dtype"),
    [
        (2, 1, (1, 0), "float32"),
        (3, 5, (5, 5), "float16"),
        (4, 2, (0, 0), "float32"),
        (5, 1, (40, 2), "float32"),
        (7, 3, (18, 0), "float32"),
        (13, 1, (6, 6), "float32"),
    ],
)
def test_long_sequences_are_convolved_by_winograd(b, monkeypatch, taps, gap, pads, dtype):
    by_winograd = results_of(monkeypatch, conv_module, "suits_winograd_lines")
    n, length = b.symbols("n length", ((1, 99999),), 40)
    x = b.transpose(b.parameter((n, length, 45), dtype), 0, 2, 1)
    out = b.conv(x, weight(b, (51, 45, taps), dtype), (1,), (gap,), 1, pads[:1], pads[1:])
    out = b.transpose(rectified(b, out, (51, 1)), 0, 2, 1)
    agree(b, [out], [[(*each, 45)] for each in [(1, 20), (1, 1501), (9, 131)]])
    assert any(by_winograd) and not all(by_winograd)


def test_what_follows_a_convolution_keeps_its_channels_last(b):
    n, h = b.symbols("n h", ((2, 999),), 60)
    x = b.conv(b.parameter((n, 3, h, 30)), weight(b, (16, 3, 1, 1)), (1, 1), (1, 1), 1, (0, 0), (0, 0))
    padded = b.pad(x, b.fill(-1.0), (n, 16, h + 3, 32), (0, 0, 1, 2), (1,) * 4)
    windows = b.view(padded, (n, 16, h, 15, 2, 3), (0, 1, 2, 3, 2, 3), (1, 1, 1, 2, 1, 1), (0,) * 4)
    pooled = b.reshape(b.reduce("max", windows, 4, 5), n, 16, h, 15)
    doubled = b.gather(pooled, b.constant(np.arange(30).reshape(1, 1, 1, 30) // 2), 3)
    joined = b.concat(1, doubled, b.map("multiply", x, b.reduce("sum", x, 2, 3)))
    out = b.map("negative", joined)
    (segment,) = make_plan(b.function(out), b.hints, preferences=Preferences(True, True)).stages
    (gather,) = [each for each in segment.launches if type(each).__name__ == "Gather"]
    assert gather.x.shape[-1] == 16 and gather.x.strides[-1] == 1
    agree(b, [out], [[(2, 3, 2, 30)], [(3, 3, 41, 30)]], 500)


def test_a_branch_keeps_the_channels_last(b):
    n, h = b.symbols("n h", ((1, 999),))
    x = b.conv(b.parameter((n, 3, h, 4)), weight(b, (16, 3, 1, 1)), (1, 1), (1, 1), 1, (0, 0), (0, 0))

    def inner():
        return b.branch(equal(h, 2), lambda: [b.map("negative", x)], lambda: [b.parameter(x.shape)])

    (joined,) = b.branch(equal(n, 2), lambda: [b.fill(1.5, shape=x.shape)], inner)
    out = b.gather(joined, b.constant(np.arange(8).reshape(1, 1, 1, 8) // 2), 3)
    last = make_plan(b.function(out), b.hints, preferences=Preferences(True, True)).stages[-1]
    assert last.launches[0].x.shape[-1] == 16
    agree(b, [out], [[(n, 3, h, 4), (n, 16, h, 4)] for n, h in ((2, 3), (1, 2), (3, 3))])


def test_a_cache_is_not_copied_to_repeat_or_to_scale_it(b):
    n, q, k = b.symbols("n q k")
    queries, cache = b.parameter((n, 6, q, 8)), b.parameter((n, 2, k, 8))
    repeated = b.reshape(b.view(cache, (n, 2, 3, k, 8), (0, 1, -1, 2, 3), (1,) * 5, (0,) * 4), n, 6, k, 8)
    scaled = [b.map("multiply", each, b.fill(0.6)) for each in (queries, b.transpose(repeated, 0, 1, 3, 2))]
    out = b.matmul(*scaled)
    (segment,) = make_plan(with_scales_on_the_left(b.function(out)), b.hints).stages
    scaling, product = segment.launches
    assert scaling.loads[0].buffer == 0 and product.y.buffer == 1
    agree(
        b, [out], [[(n, 6, q, 8), (n, 2, k, 8)] for n, q, k in ((1, 1, 9), (2, 5, 40), (2, 3, 0), (1, 2, 1))]
    )


def test_channels_that_overlap_the_points(b):
    windows = b.view(b.input(sample((1, 9, 70), "float32")), (1, 60, 9, 11), (0, 2, 1, 2), (1,) * 4, (0,) * 3)
    b.check(b.conv(windows, weight(b, (20, 60, 2, 2)), (1, 1), (1, 1), 1, (1, 1), (1, 1)), scale=20)
