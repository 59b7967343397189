"""One built function against the reference on a grid of sizes, dense and strided, into poisoned memory."""

import random

import numpy as np
import pytest

from infermeta.ir import ops
from infermeta.ir.verifier import verify
from infermeta.planner import planner
from infermeta.planner.narrow_products import with_packed_products
from infermeta.symbolic.conditions import any_of, equal, extremum
from infermeta.symbolic.reals import Real
from infermeta_numba.cpu import jobs
from infermeta_numba.shared.loaded_program import LoadedProgram
from support.grids import check_sizes, grid
from support.plan_reference import run_function
from support.programs import Builder, sample
from support.random_functions import RandomFunction
from support.random_programs import random_program

SMALL = grid(n=(0, 1, 2, 3), m=(0, 1, 2, 4), k=(0, 1, 3))


def check_random_function(seed, steps, count):
    rng = random.Random(seed)
    function = RandomFunction(rng)
    outputs = function.results(rng.randint(2, steps))
    assert not check_sizes(function.builder, outputs, map(function.completed, rng.sample(SMALL, count)))


@pytest.mark.parametrize("first", range(0, 150, 30))
def test_random_functions(monkeypatch, first):
    monkeypatch.setattr(planner, "TUNED_FROM", 1 << 62)
    for seed in range(first, first + 30):
        check_random_function(seed, 9, 10)


@pytest.mark.parametrize("seed", range(4))
def test_random_functions_in_kernels_of_their_own(monkeypatch, seed):
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    check_random_function(seed, 4, 5)


@pytest.mark.parametrize("sizes", [(1, 2, 3, 4, 6), (0, 1, 2, 2, 3, 4)])
def test_random_programs_on_plain_sizes(monkeypatch, sizes):
    monkeypatch.setattr(planner, "TUNED_FROM", 1 << 62)
    for seed in range(300):
        builder, outputs = random_program(random.Random(seed), sizes=sizes)
        builder.check(*outputs)


@pytest.fixture
def b():
    return Builder()


@pytest.mark.usefixtures("path")
def test_either_operand_may_be_broadcast_and_its_gradient_undoes_that(b):
    n, p, m = b.symbols("n p m")
    b.require(any_of([equal(n, p), equal(n, 1), equal(p, 1)]), n, " and ", p)
    x, y = b.parameter((n, m), "int64"), b.parameter((p, 1), "int64")
    whole = b.map("multiply", x, y)
    outputs = whole, b.reduce_to("sum", whole, x.shape), b.reduce_to("sum", whole, y.shape)
    assert check_sizes(b, outputs, grid(n=(0, 1, 3), p=(0, 1, 3), m=(0, 1, 2))) == 6


@pytest.mark.usefixtures("path")
def test_a_row_of_nothing_reduces_to_the_identity(b):
    n, m = b.symbols("n m")
    x = b.parameter((n, m))
    greatest = b.reduce("max", x, 1)
    total = b.reduce("sum", raised := b.map("exp", b.map("subtract", x, greatest)), 1)
    scaled = b.map("multiply", total, b.fill(Real("sqrt", (m + 1,))))
    check_sizes(b, [b.map("divide", raised, total), greatest, scaled], grid(n=(2, 0, 1), m=(3, 0, 1)))


@pytest.mark.usefixtures("path")
def test_rows_that_share_a_value_and_reduce_nothing(b):
    n, m = b.symbols("n m")
    shared = b.map("abs", b.parameter((n, 1), "int64"))
    check_sizes(
        b, [b.map("subtract", b.parameter((n, m), "int64"), shared), shared], grid(n=(0, 9), m=(0, 2, 20))
    )


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("kind", ["gather", "scatter"])
def test_an_index_out_of_range_is_an_error_even_if_nothing_moves(b, kind):
    n, m, k = b.symbols("n m k")
    x, updates = b.parameter((n, m)), b.parameter((k, m))
    index = b.reshape(b.map("negative", b.iota(k)), k, 1)
    result = b.gather(x, index, 0) if kind == "gather" else b.scatter("sum", x, index, updates, 0)
    points = grid(n=(0, 1, 3), m=(0, 1, 2), k=(0, 1, 3))
    assert check_sizes(b, [result], points) == 9


def test_an_index_is_tested_where_the_output_is_always_empty(b):
    n, k = b.symbols("n k")
    x, index = b.parameter((n, 0)), b.reshape(b.iota(k), k, 1)
    b.parameter((k,))
    assert check_sizes(b, [b.gather(x, index, 0)], grid(n=(0, 2), k=(0, 1, 3))) == 3


@pytest.mark.usefixtures("path")
def test_products(b):
    n, m, k = b.symbols("n m k")
    x, y, weight = b.parameter((2, n, k)), b.parameter((1, k, m)), b.constant(sample((1, 420, 40), "float32"))
    narrow = b.slice(weight, 1, 0, k)
    packed = b.matmul(b.parameter((m, n, 420)), weight)
    points = [*grid(n=(0, 1, 7), m=(0, 1, 3), k=(0, 1, 5)), {"n": 140, "m": 37, "k": 401}]
    check_sizes(b, [b.matmul(x, y), b.matmul(x, narrow), packed], points, scale=100)


@pytest.mark.parametrize("path", ["tuned"], indirect=True)
def test_products_end_at_any_row_and_column_of_a_tile(b, path):
    n, m = b.symbols("n m")
    x = b.parameter((n, 201))
    sides = [b.parameter((201, m)), b.transpose(b.parameter((m, 201)), 1, 0)]
    sides += [b.constant(sample((201, columns), "float32")) for columns in (49, 64, 113)]
    points = grid(n=(5, 6, 7, 9, 11, 103), m=(48, 49, 64, 65, 113))
    check_sizes(b, [b.matmul(x, y) for y in sides], points, scale=100)


@pytest.mark.parametrize("path", ["tuned"], indirect=True)
def test_products_with_a_vector(b, path):
    n, m, k = b.symbols("n m k")
    row, shared = b.parameter((n, 1, k)), b.parameter((1, k, m))
    matrices, turned = b.parameter((n, k, m)), b.transpose(b.parameter((n, m, k)), 0, 2, 1)
    outputs = [
        *(b.matmul(row, y) for y in (matrices, turned, shared)),
        b.matmul(turned, b.parameter((1, m, 1))),
    ]
    check_sizes(b, outputs, [*grid(n=(1, 3), m=(1, 37), k=(1, 19)), {"n": 1, "m": 4100, "k": 70}], scale=100)


@pytest.mark.parametrize(("dtype", "pack"), [("uint8", 4), ("int8", 4), ("int16", 1), ("int32", 1)])
def test_integer_products_are_exact_whether_their_factors_are_narrow_or_not(b, dtype, pack):
    n, m, k = b.symbols("n m k")
    limits, random = np.iinfo(dtype), np.random.default_rng(0)

    def centred(x):
        return b.map("subtract", b.cast(x, "int32"), b.cast(b.input(np.array(limits.max, dtype)), "int32"))

    x, y = (centred(b.parameter(shape, dtype)) for shape in [(2, n, k), (1, k, m)])
    ends = random.choice([limits.min, limits.max, 1], (1, 421, 90)).astype(dtype)
    weight = b.cast(b.constant(ends), "int32")
    outputs = [b.matmul(x, y), b.matmul(centred(b.parameter((m, n, 421), dtype)), weight)]
    assert packs(b, outputs, largest_byte=128) == [pack] * 2
    assert packs(b, outputs, largest_byte=0) == [min(pack, 2)] * 2
    check_sizes(b, outputs, [*grid(n=(0, 1, 7), m=(0, 1, 3), k=(0, 1, 4, 5)), {"n": 140, "m": 37, "k": 801}])


@pytest.mark.parametrize(
    ("dtype", "ends", "pack"),
    [("int8", (-64, 64), 4), ("uint8", (0, 127), 4), ("int8", (-1, 127), 4), ("int8", (-64, 65), 2)],
)
def test_weights_of_a_reduced_range_are_taken_as_bytes_where_two_terms_must_fit_16_bits(b, dtype, ends, pack):
    random = np.random.default_rng(0)
    x = b.cast(b.input(random.choice(np.uint8([0, 255, 255]), (13, 600))), "int32")
    levels = b.cast(b.constant(random.choice(np.array(ends, dtype), (600, 37))), "int32")
    zero = b.cast(b.input(np.array(ends[1] // 2, dtype)), "int32")
    outputs = [b.matmul(x, levels), b.matmul(x, b.map("subtract", levels, zero))]
    assert packs(b, outputs, largest_byte=64) == [pack] * 2
    b.check(*outputs)


def packs(b, outputs, largest_byte):
    packed = with_packed_products(b.function(*outputs), largest_byte)
    return [op.pack for op in packed.body.ops if isinstance(op, ops.MatMul)]


@pytest.mark.parametrize(
    ("left_zero", "right_zero", "pack"),
    [((), (5,), 4), ((1, 1), (1, 5), 4), ((5,), (), 2), ((), (5, 1), 2), ((5, 1), (5,), 2)],
)
def test_integer_products_with_a_zero_point_for_each_row_or_column(b, left_zero, right_zero, pack):
    random = np.random.default_rng(0)

    def wide(shape):
        return b.cast(b.input(random.integers(0, 256, shape, np.uint8)), "int32")

    x, y = (b.map("subtract", wide((5, 5)), wide(zero)) for zero in (left_zero, right_zero))
    outputs = [b.matmul(x, y), b.matmul(x, y)]
    assert packs(b, outputs, largest_byte=128) == [pack] * 2
    packed = with_packed_products(b.function(*outputs), largest_byte=128)
    verify(packed)
    for result in run_function(packed, [b.expected[value] for value in b.inputs]):
        np.testing.assert_array_equal(result, b.expected[outputs[0]])


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(("groups", "filters"), [(1, 5), (2, 2)])
def test_convolutions(b, groups, filters):
    n, c, h, w = b.symbols("n c h w")
    x, weight = b.parameter((n, c, h, w)), b.parameter((filters, c, 3, 3))
    x = b.concat(1, *[x] * groups)
    result = b.conv(x, weight, (1, 2), (1, 1), groups, (2, 1 + w % 2), (0, 1))
    points = [*grid(n=(0, 2), c=(0, 1), h=(0, 1, 4), w=(0, 1, 6)), {"n": 1, "c": 3, "h": 70, "w": 91}]
    check_sizes(b, [result], points, scale=10)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("filters", [1, 5])
@pytest.mark.parametrize("far", [2**40, 2**59, 2**63 - 1])
def test_a_convolution_may_have_any_step_that_it_never_takes(b, filters, far):
    x, weight = b.input(sample((1, 2, 4, 5), "float32")), b.input(sample((filters, 2, 1, 3), "float32", 1))
    b.check(b.conv(x, weight, (far, far), (far, 1), 1, (0, 1), (0, 1)))


@pytest.mark.usefixtures("path")
def test_a_slice_may_have_any_step_that_it_never_takes(b):
    (n,) = b.symbols("n")
    first = b.slice(b.parameter((n, 4)), 0, 0, extremum("min", n, 1), 2**63 - 1)
    turned = b.transpose(first, 1, 0)
    check_sizes(
        b, [b.matmul(first, turned), b.matmul(turned, first), b.scan("sum", first, 0)], grid(n=(0, 1, 3))
    )


@pytest.fixture
def small_tasks(monkeypatch):
    """Work is cut into tasks from a small size on."""
    monkeypatch.setattr(jobs, "SHARED_FROM", 1 << 10)
    monkeypatch.setattr(jobs, "SMALLEST_TASK", 1 << 8)


@pytest.mark.usefixtures("small_tasks")
def test_sizes_on_both_sides_of_what_is_tuned_and_shared(b):
    n, m = b.symbols("n m")
    x, index = b.parameter((n, m), "int64"), b.parameter((n, 1), "int64")
    index = b.map("remainder", index, b.fill(n, "int64"))
    outputs = [
        *(b.reduce("sum", x, 0), b.reduce("sum", x, 1), b.transpose(x, 1, 0)),
        *(
            b.gather(x, index, 0),
            b.scatter("sum", x, index, x, 0),
            b.scan("sum", x, 1),
            b.argsort(x, 0, True),
        ),
    ]
    shapes = [
        (3, 5),
        (1, 20011),
        (20011, 1),
        (0, 20011),
        (20011, 0),
        (131, 257),
        (5, 4099),
        (4099, 5),
        (3, 5),
    ]
    check_sizes(b, outputs, [{"n": rows, "m": columns} for rows, columns in shapes])


def test_the_variants_are_few_however_many_sizes_there_are(b, monkeypatch):
    written, variant = [], LoadedProgram._variant
    monkeypatch.setattr(LoadedProgram, "_variant", lambda *given: written.append(given[1]) or variant(*given))
    n, m = b.symbols("n m")
    x = b.parameter((n, m))
    scores = b.matmul(x, b.transpose(x, 1, 0))
    run = b.build(b.map("subtract", scores, b.reduce("max", scores, 1)))
    rng = random.Random(0)
    for _ in range(600):
        rows, columns = (int(2 ** rng.uniform(-1, 8)) for _ in range(2))
        run(np.ones((rows, columns), np.float32))
    assert set(written) == {0, 1}
    assert len(written) <= 24, written
