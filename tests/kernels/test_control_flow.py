"""Loops, branches, reads and foreign kernels: one built function at many sizes, into poisoned memory."""

import numpy as np
import pytest

from infermeta.runtime import devices
from infermeta.runtime.executable import build
from infermeta.symbolic.conditions import at_most, below, equal, extremum
from infermeta.symbolic.reals import Real, compared
from infermeta.symbolic.spans import NATURALS
from support.grids import check_sizes, grid
from support.programs import Builder, sample

SIZES = grid(n=(3, 0, 1, 6), m=(2, 0, 1, 70))


@pytest.fixture
def start():
    b = Builder()
    n, m = b.symbols("n m")
    return b, n, m, b.parameter((n, m), "int64")


def row(b, x, at):
    return b.reshape(b.slice(x, 0, at, 1), x.shape[1])


def number(b, value):
    return b.fill(value, "int64")


@pytest.mark.usefixtures("path")
def test_carried_values_and_stacked_outputs(start):
    b, n, m, x = start

    def body(turn, older, newer, unchanged):
        following = b.map("add", b.map("add", older, newer), row(b, x, turn))
        return [newer, following, unchanged, following, older, number(b, turn), x, following]

    *values, count = b.loop(n, body, [b.iota(m), b.fill(1, "int64", (m,)), x])
    check_sizes(b, [*values, number(b, count)], SIZES)


def test_a_gradient_repeats_the_ops_of_the_forward_body(start):
    b, n, m, x = start
    last, *_ = b.loop(
        n, lambda turn, state: [b.map("add", b.scan("sum", state, 0), row(b, x, turn))], [b.iota(m)]
    )
    forward = b.ops[-1]
    again, *_ = b.loop(n, lambda turn, state: [state], [last])
    (carried,) = b.ops[-1].carried
    b.ops[-1].turn, b.ops[-1].body = forward.turn, forward.body
    b.ops[-1].carried = (carried._replace(inside=forward.carried[0].inside),)
    check_sizes(b, [last, again], SIZES)


def test_carried_sizes_change_together_and_a_limit_may_be_negative(start):
    b, n, m, _ = start
    results = b.loop(n - 2, lambda turn, first, second: [second, first + second + turn], sizes=[m, -1])
    check_sizes(b, [number(b, size) for size in results], SIZES)


@pytest.mark.usefixtures("path")
def test_a_state_that_grows_and_one_that_shrinks(start):
    b, n, _, x = start

    def body(turn, longer, shorter):
        half = b.slice(shorter, 1, 1, shorter.shape[1] // 2, 2)
        return [b.concat(1, b.map("negative", longer), longer, half), half, b.reduce("sum", longer, 1)]

    check_sizes(b, b.loop(n, body, [x, x], changing=[(0, 1), (1, 1)])[:3], SIZES)


@pytest.mark.parametrize("limit", [2**63 - 1, 40])
def test_a_break_on_data_drops_its_turn(start, limit):
    b, n, m, x = start

    def body(turn, state, total):
        b.break_if(at_most(100 * n, turn))
        following = b.map("add", state, number(b, 1))
        (least,) = b.read(b.reduce("min", following, 0, 1))
        b.break_if(at_most(m, least))
        return [following, following, total + least]

    last, stack, total, count = b.loop(limit, body, [x], [0])
    check_sizes(b, [last, stack, number(b, total), number(b, count)], SIZES)


def test_nested_loops_and_a_branch_within(start):
    b, n, m, x = start

    def outer(i, state):
        def inner(j, value):
            b.break_if(equal(j, 4))
            arms = (lambda: [b.map("add", value, row(b, x, j))]), (lambda: [b.scan("sum", value, 0)])
            return b.branch(equal((i + j) % 2, 0), *arms) * 2

        value, stack, count = b.loop(i, inner, [state])
        return [value, b.reduce("sum", stack, 0), number(b, count)]

    check_sizes(b, b.loop(n, outer, [b.iota(m)])[:3], SIZES)


def test_a_check_or_an_index_fails_in_its_turn(start):
    b, n, _, x = start

    def body(turn):
        b.require(below(turn, 4), "turn ", turn, " of ", n)
        return [b.gather(x, b.fill(turn, "int64", (1, 1)), 1)]

    assert check_sizes(b, b.loop(n, body)[:1], SIZES) == 8


@pytest.mark.usefixtures("path")
def test_an_arm_may_give_an_input_a_constant_or_one_value_twice(start):
    b, n, m, x = start
    outside, weight = b.map("negative", x), b.constant(sample((2, 3), "int64"))

    def otherwise():
        made = b.transpose(b.map("add", x, outside), 1, 0)
        twice = b.map("abs", x)
        return [twice, twice, made, b.constant(sample((1, 1), "int64")), -m]

    *values, size = b.branch(
        below(n, m), lambda: [x, weight, outside, b.fill(n, "int64", (m, 2)), n], otherwise
    )
    check_sizes(b, [*values, values[0], outside, number(b, size)], SIZES)


def test_an_arm_is_planned_under_its_condition_and_checked_only_if_it_runs(start):
    b, n, m, x = start

    def square():
        b.require(below(0, n), "empty")
        return [b.map("add", x, b.transpose(x, 1, 0), shape=x.shape)]

    (y,) = b.branch(equal(n, m), square, lambda: b.branch(equal(n, m), square, lambda: [x]))
    assert check_sizes(b, [b.map("add", y, x)], grid(n=(0, 1, 3), m=(0, 1, 3))) == 1


def test_an_output_of_a_branch_that_no_launch_reads_has_memory_of_its_own(start):
    b, n, _, x = start

    def otherwise():
        lasting = b.scan("sum", x, 1)
        b.read(number(b, 0))
        return [b.map("abs", x), b.scan("max", lasting, 0)]

    unread, y = b.branch(equal(n, 1), lambda: [x, x], otherwise)
    check_sizes(b, [b.slice(unread, 0, 0, 0), y], SIZES)


READS = {
    "input": lambda b, x: x,
    "slice": lambda b, x: b.slice(x, 0, 1, 2),
    "reversed": lambda b, x: b.slice(x, 0, 2, 3, -1),
    "computed": lambda b, x: b.map("negative", x),
    "constant": lambda b, x: b.constant(np.array([4, -(2**63)])),
    "iota": lambda b, x: b.iota(3),
    "fill": lambda b, x: b.fill(7, "int64", (2,)),
    "nothing": lambda b, x: b.slice(x, 0, 0, 0),
}


@pytest.mark.parametrize("kind", READS)
def test_each_kind_of_view_is_read_and_handed_to_a_foreign_kernel(kind):
    def doubled(x, out):
        assert x.flags.c_contiguous
        out[...] = 2 * x

    b = Builder()
    x = READS[kind](b, b.parameter((3,), "int64"))
    read = [number(b, size) for size in b.read(x, *x.shape)]
    check_sizes(b, [*read, *b.extern(doubled, [x], (x.shape, "int64")), x], [{}] * 3)


def test_sizes_and_floats_from_data(start):
    b, n, _, x = start
    (found,) = b.read(b.reduce("sum", b.cast(b.map("less", x, number(b, 0)), "int64"), 0, 1), spans=NATURALS)
    (bits,) = b.read(b.map("sqrt", b.fill(n, "float64")))
    root, kept = Real("from_bits", (bits,)), b.let(extremum("min", found, n))
    (y,) = b.branch(compared("<", root, 2.0), lambda: [b.slice(x, 0, 0, kept)], lambda: [x])
    check_sizes(b, [y, b.iota(found), b.fill(Real("/", (root, 2)), shape=(kept,))], SIZES)


def test_a_foreign_kernel_in_a_loop_may_call_a_built_function(start):
    b, n, m, x = start
    summed = b.build(b.scan("sum", b.scan("sum", x, 0), 1))

    def foreign(state, following, halves):
        following[...], halves[...] = summed(state)[0], 0.5

    def body(turn, state):
        return b.extern(foreign, [b.map("negative", state)], ((n, m), "int64"), ((m,), "bfloat16"))

    check_sizes(b, b.loop(3, body, [x])[:2], SIZES)


def test_a_function_runs_with_its_dead_ops_too(start):
    b, n, _, x = start
    b.loop(n, lambda turn, state: [b.scan("sum", state, 0)] * 2, [x])
    y, _ = b.branch(equal(n, 2), lambda: [x, x], lambda: [b.map("abs", x), b.map("negative", x)])
    array = sample((3, 4), "int64")
    np.testing.assert_array_equal(build(b.written(y), devices.backend("cpu"), {})(array)[0], abs(array))
