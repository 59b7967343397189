"""The size program against the formulas' own `evaluate`, `holds` and `value_of`."""

import math
import random

import numpy as np
import pytest

from infermeta.ir import ops
from infermeta.planner.staging import MAX_ELEMENTS
from infermeta.planner.words import GREATEST, LEAST, wrapped
from infermeta.support.errors import RuleFault, RuleIndexError, RuleValueError, UnsupportedError
from infermeta.symbolic.conditions import (
    all_of,
    any_of,
    at_most,
    below,
    choice,
    equal,
    extremum,
    holds,
    negate,
)
from infermeta.symbolic.dims import evaluate
from infermeta.symbolic.reals import FUNCTIONS, Real, compared, floor_of, value_of
from infermeta.symbolic.spans import EVERYTHING
from support.grids import outcome
from support.programs import Builder

SMALL = (-7, -2, -1, 0, 0, 1, 1, 2, 3, 8)
WIDE = (LEAST, LEAST + 1, -(2**62), -(2**32), 2**31, 2**32, 3037000500, 2**62, GREATEST - 1, GREATEST)
BEYOND = (2**63, 2**64 + 1, -(2**63) - 1)
FLOATS = (
    0.0,
    -0.0,
    0.5,
    1.0,
    -1.0,
    1.5,
    2.5,
    -3.0,
    401.0,
    -10.0,
    1e-320,
    1e300,
    2.0**63,
    math.inf,
    -math.inf,
    math.nan,
)


class RandomFormulas:
    def __init__(self, rng, symbols, constants):
        self.rng, self.symbols, self.constants = rng, symbols, constants

    def size(self, depth):
        rng = self.rng
        if not depth:
            return rng.choice(self.symbols if rng.random() < 0.7 else self.constants)
        a, b = self.size(depth - 1), self.size(rng.randrange(depth))
        return rng.choice(
            [
                *[lambda: a + b, lambda: a - b, lambda: a * b],
                *[lambda: a // b if b != 0 else a, lambda: a % b if b != 0 else a],
                lambda: extremum(rng.choice(["min", "max"]), a, b),
                lambda: choice(self.truth(depth - 1), a, b),
            ]
        )()

    def truth(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.3:
            return rng.choice([all_of, any_of])([self.truth(depth - 1) for _ in range(2)])
        truth = rng.choice([equal, at_most, below])(self.size(depth), self.size(0))
        return negate(truth) if rng.random() < 0.5 else truth


def reading(count, dtype="int64"):
    """A builder whose symbols take any value of 64 bits, from its input."""
    b = Builder()
    return b, b.read(b.parameter((count,), dtype), count)


def points(rng, symbols, numbers, count=25):
    for _ in range(count):
        drawn = [rng.choice(numbers) for _ in symbols]
        yield dict(zip(map(str, symbols), drawn, strict=True)), np.array(drawn)


@pytest.mark.parametrize(
    ("constants", "numbers"), [(SMALL, SMALL), (SMALL, SMALL + WIDE), (SMALL + WIDE + BEYOND, SMALL + WIDE)]
)
def test_integers_conditions_and_branches_are_exact(constants, numbers, seeds=range(60)):
    for seed in seeds:
        rng, (b, symbols) = random.Random(seed), reading(3)
        formulas = RandomFormulas(rng, symbols, constants)
        sizes = [formulas.size(rng.randint(1, 3)) for _ in range(3)]
        sizes = [size if not isinstance(size, int) else wrapped(size) for size in sizes] + symbols
        truths = [formulas.truth(rng.randint(0, 2)) for _ in range(3)]
        arms = [lambda b=b, taken=taken: [b.fill(taken, "bool")] for taken in (True, False)]
        taken = [b.branch(truth, *arms)[0] for truth in truths]
        run = b.build(
            *taken, *[b.fill(each, "bool") for each in truths], *[b.fill(each, "int64") for each in sizes]
        )
        for point, array in points(rng, symbols, numbers):
            # An element wraps, as all arithmetic on tensors does.
            expected = [holds(each, point) for each in truths] * 2 + [
                wrapped(evaluate(each, point)) for each in sizes
            ]
            assert [result.item() for result in run(array)] == expected, (seed, point, truths, sizes)


@pytest.mark.parametrize("kind", ["named", "handed on"])
def test_a_size_is_exact_or_refused(kind, seeds=range(80)):
    seen = set()
    for seed in seeds:
        rng, (b, symbols) = random.Random(seed), reading(2)
        formulas = RandomFormulas(rng, symbols, SMALL + WIDE + BEYOND)
        size, truth = formulas.size(rng.randint(1, 3)), formulas.truth(1)
        b.require(truth, "not at ", symbols[0])
        if kind == "named":
            bound = b.let(size, EVERYTHING)
        else:
            (bound,) = b.branch(equal(symbols[0], 5), lambda: [0], lambda size=size: [size])
        run = b.build(b.fill(bound, "int64"))
        for point, array in points(rng, symbols, SMALL + WIDE):
            exact, result = evaluate(size, point), outcome(run, array)
            if not holds(truth, point):
                assert str(result) == f"node: test.check [fits]: not at {array[0]}", (seed, point, truth)
            elif LEAST <= exact <= GREATEST:
                assert result == [exact], (seed, point, truth, size)
            else:
                assert str(result) == f"a size would be {exact}, which does not fit in 64 bits", (seed, point)
            seen.add(type(result))
    assert seen == {list, RuleValueError, UnsupportedError}


def test_division_rounds_down_and_gives_0_for_0():
    b, (x, y) = reading(2)
    run = b.build(b.fill(x // y, "int64"), b.fill(x % y, "int64"), b.fill(x // y // 2, "int64"))
    cases = {(-7, 2): [-4, 1, -2], (7, -2): [-4, -1, -2], (7, 0): [0, 7, 0], (LEAST, -1): [LEAST, 0, 2**62]}
    assert {pair: [each.item() for each in run(np.array(pair))] for pair in cases} == cases


def test_each_function_of_floats_and_its_floor():
    b, bits = reading(2, "float64")
    x, y = (Real("from_bits", (each,)) for each in bits)
    unary = ("sqrt", "log", "floor", "round", "float32")
    reals = [
        Real(name, (x,) if name in unary else (x, y)) for name in FUNCTIONS.keys() - {"where", "from_bits"}
    ]
    reals += [Real("where", (compared(sign, x, y), x, 7)) for sign in (">", ">=", "!=")]
    reals += [x, Real("where", (x, 1, 2))]
    floors = [
        extremum("max", extremum("min", floor_of(each), 2**62), -(2**62)) for each in (x, Real("*", (x, y)))
    ]
    fills = [b.fill(each, dtype) for dtype in ("float64", "float32") for each in reals]
    run = b.build(*fills, *[b.fill(each, "int64") for each in floors])
    for array in [np.array([first, second]) for first in FLOATS for second in FLOATS]:
        point = dict(zip(map(str, bits), array.view(np.int64).tolist(), strict=True))
        for formula, result in zip(reals * 2 + floors, run(array), strict=True):
            with np.errstate(over="ignore"):
                assert repr(result) == repr(np.array(value_of(formula, point), result.dtype)), (
                    formula,
                    array,
                )


@pytest.mark.parametrize("dtype", ["float64", "float32", "int8", "uint32", "bool"])
def test_a_size_as_an_element_of_each_kind(dtype):
    b, (x, y) = reading(2)
    formulas = [x * y, at_most(x, y)]
    if dtype.startswith("float"):
        formulas += [
            Real("/", (x, 3)),
            Real("float32", (Real("/", (x * y, 3)),)),
            Real("/", (1, Real("sqrt", (x * y,)))),
        ]
    run = b.build(*[b.fill(each, dtype, (2,)) for each in formulas])
    for pair in [(0, 5), (16, 16), (3, -50), (2**31, 2**30), *[(2**40, 2**40)] * dtype.startswith("float")]:
        point = dict(zip((str(x), str(y)), pair, strict=True))
        for formula, result in zip(formulas, run(np.array(pair)), strict=True):
            np.testing.assert_array_equal(
                result, np.full(2, value_of(formula, point)).astype(dtype), str(formula)
            )


@pytest.mark.parametrize("extra", [0, 2**63], ids=["in 64 bits", "beyond"])
def test_checks_run_in_order_with_their_messages(extra):
    b = Builder()
    (n,) = b.symbols("n")
    x, ignored = b.parameter((n,)), b.fill(n + extra, "int64")
    b.require(at_most(1, n), "no element", check="first")
    half = b.let(12 // n)
    b.require(at_most(3, half), "only ", half, " of ", (n, 2 * n), check="second", error="IndexError")
    b.assume(below(n, 4))
    b.require(negate(equal(n, 3)), "too large: ", n, error=ops.UNSUPPORTED)
    b.require(below(n, 2), "a fault at ", n, check="partial", error=ops.RULE_FAULT)
    run = b.build(x, ignored)
    refusals = [
        (0, RuleValueError, "node: test.check [first]: no element"),
        (5, RuleIndexError, "node: test.check [second]: only 2 of [5, 10]"),
        (4, ops.AssumptionFailed, ""),
        (3, UnsupportedError, "too large: 3"),
        (2, RuleFault, "a fault at 2"),
    ]
    for size, kind, message in refusals:
        with pytest.raises(kind) as caught:
            run(np.ones(size, np.float32))
        assert str(caught.value) == message
    assert run(np.ones(1, np.float32))[0].tolist() == [1]


def never_called(result):
    raise AssertionError


TOO_LARGE = {
    "fused away": lambda b, n, m: b.reduce("sum", b.fill(1, shape=(n, m)), 0, 1),
    "output": lambda b, n, m: b.fill(1, shape=(n, m)),
    "stacked": lambda b, n, m: b.loop(n, lambda turn: [b.fill(1, shape=(m,))])[0],
    "extern": lambda b, n, m: b.extern(never_called, [], ((n, m), "float32"))[0],
}


@pytest.mark.parametrize("sizes", [(2**20, 2**19 + 1), (2**62, 4), (2**61 + 1, 8), (2**62 + 1, 1)])
@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_tensor_that_no_memory_holds_is_refused(kind, sizes):
    b = Builder()
    n, m = b.read(b.parameter((2,), "int64"), 2, ((0, math.inf),))
    run = b.build(TOO_LARGE[kind](b, n, m))
    with pytest.raises(UnsupportedError) as caught:
        run(np.array(sizes))
    assert f"the shape {list(sizes)}, but a run takes at most {MAX_ELEMENTS:,} elements" in str(caught.value)


def test_the_padding_of_a_convolution_counts_toward_the_limit():
    b = Builder()
    x = b.input(np.ones((1, 1, 3), np.float32))
    with pytest.raises(
        UnsupportedError, match=rf"test.conv would make a tensor of the shape \[1, 1, {2**62 + 3}\]"
    ):
        b.run(b.conv(x, x, (2**62,), (1,), 1, (2**62,), (0,)))


def test_an_empty_tensor_may_have_long_axes():
    b = Builder()
    n, m = b.read(b.parameter((2,), "int64"), 2, ((0, math.inf),))
    wide = b.scan("sum", b.fill(1, shape=(n, m, m)), 1)
    run = b.build(b.reduce("sum", wide, 0, 1, 2), b.reduce("sum", b.transpose(wide, 1, 2, 0), 0, 1))
    assert [each.tolist() for each in run(np.array([0, 2**40]))] == [[[[0]]], [[[]]]]
