"""The printer's text, and what the passes on a function keep and remove."""

import random

import numpy as np

from infermeta.ir.printer import function_text
from infermeta.symbolic.conditions import at_most, equal
from support.grids import arrays_at
from support.plan_reference import run_function
from support.programs import Builder, folded
from support.random_functions import RandomFunction, flipped_and_counted


def test_the_text_of_a_loop_and_a_branch():
    b = Builder()
    (n,) = b.symbols("n")
    x = b.parameter((n, 2), "int64")
    b.require(at_most(1, n), check="not-empty")
    b.assume(at_most(n, 9))
    half = b.let(n // 2)

    def body(turn, state, total):
        (first,) = b.read(b.reduce("max", state, 0, 1))
        b.break_if(at_most(first, 0))
        arms = (lambda: [b.map("negative", state), 1]), (lambda: [x, first])
        following, step = b.branch(equal(turn % 2, 0), *arms)
        return [following, b.slice(state, 0, turn, 1), total + step]

    last, stack, total, _ = b.loop(half, body, [x], [0])
    flipped, _ = b.extern(flipped_and_counted, [last], (last.shape, "int64"), ((), "int64"))
    assert (
        function_text(b.function(flipped, stack, b.fill(total)))
        == """\
function(%0: int64[n, 2]):
    check n >= 1  # node [not-empty]
    assume n <= 9
    let1 = n // 2
    %1: int64[n, 2], %2: int64[count3, 1, 2], last5, count3 = loop turn2 below let1 with (%3: int64[n, 2] = %0, inside4 = 0):
        %4: int64[1, 1] = Reduce(function=max, x=%3, axes=[0, 1], open_axes=[])
        read6 = read %4
        break if read6 <= 0
        %5: int64[n, 2], size7 = if turn2 % 2 == 0:
            %6: int64[n, 2] = Map(function=negative, operands=[%3])
            yield %6, 1
        else:
            yield %0, read6
        %7: int64[1, 2] = AsStrided(x=%3, axes=[0, 1], steps=[1, 1], starts=[turn2, 0])
        yield %5, %7, inside4 + size7
    %8: int64[n, 2], %9: int64[] = extern flipped_and_counted(%1)
    %10: float32[] = Fill(value=last5)
    return %8, %2, %10"""  # noqa: E501
    )


def test_dead_ops_go_from_arms_and_loops_but_checks_and_what_feeds_a_live_state_stay():
    b = Builder()
    (n,) = b.symbols("n")
    x = b.parameter((n,))
    b.branch(equal(n, 1), lambda: [b.map("exp", x)], lambda: [x])
    b.branch(equal(n, 2), lambda: b.require(False, check="never") or [b.map("exp", x)], lambda: [x])
    b.extern(flipped_and_counted, [x], (x.shape, "float32"), ((), "int64"))

    def body(turn, wanted, feeding, idle):
        return [
            b.map("add", wanted, feeding),
            b.map("sin", feeding),
            b.map("cos", idle),
            b.map("tan", wanted),
        ]

    assert (
        function_text(b.function(b.loop(n, body, [x, x, x])[0]))
        == """\
function(%0: float32[n]):
    _ = if n == 2:
        check False  # node [never]
        yield
    else:
        yield
    %1: float32[n], %2: float32[n], count2 = loop turn1 below n with (%3: float32[n] = %0, %4: float32[n] = %0):
        %5: float32[n] = Map(function=add, operands=[%3, %4])
        %6: float32[n] = Map(function=sin, operands=[%4])
        yield %5, %6
    return %1"""
    )


def test_no_pass_changes_what_a_random_function_gives():
    for seed in range(100):
        drawn = RandomFunction(random.Random(seed))
        b, outputs = drawn.builder, drawn.results()
        arrays = arrays_at(b, drawn.completed({"n": 3, "m": 2, "k": 1}))
        before, after = (
            run_function(each, arrays) for each in (b.written(*outputs), folded(b.function(*outputs)))
        )
        np.testing.assert_equal(after, before, f"seed {seed}")
