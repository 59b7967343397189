"""sympy as the users' algebra, and as an oracle that shares no code with ours."""

import random

import pytest
import sympy
from sympy import Eq, Max, Min, Mod, Ne, Piecewise, ceiling, floor

import infermeta as im
from infermeta.symbolic import algebra
from infermeta.symbolic.conditions import holds
from infermeta.symbolic.dims import all_terms, evaluate, exact_quotient, symbol
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.from_sympy import size_of, truth_of
from support.command import UNET

a, b, n = sympy.symbols("a b n", integer=True)
POINTS = [(x, y) for x in (0, 1, 2, 7, 12) for y in (0, 1, 5)]


@pytest.fixture(autouse=True)
def no_symbols_left_behind():
    yield
    algebra.GIVEN_SYMBOLS.clear()


def draw_size(rng, depth):
    if depth == 0:
        return rng.choice([a, a, b, b, sympy.Integer(rng.randint(-2, 5))])
    left, right, number = (
        draw_size(rng, depth - 1),
        draw_size(rng, rng.randrange(depth)),
        rng.choice([2, 3, 4, -2]),
    )
    return rng.choice(
        [
            lambda: left + right,
            lambda: left - number * right,
            lambda: left * right,
            lambda: floor(left / number + right / 6),
            lambda: ceiling(left / number),
            lambda: floor(left / (b + 1)),
            lambda: Mod(left, number),
            lambda: Min(left, right),
            lambda: Max(left, right),
            lambda: abs(left),
            lambda: Piecewise((left, draw_condition(rng, 0)), (right, True)),
        ]
    )()


def draw_condition(rng, depth):
    if depth and rng.random() < 0.4:
        join = rng.choice([sympy.And, sympy.Or, sympy.Implies, sympy.Xor])
        return join(draw_condition(rng, depth - 1), draw_condition(rng, depth - 1))
    compare = rng.choice([Eq, Ne, sympy.Le, sympy.Lt, sympy.Ge, sympy.Gt])
    return compare(draw_size(rng, depth), draw_size(rng, 0) / rng.choice([1, 1, 2]))


def by_sympy(expression):
    given = sympy.sympify(expression, strict=True)
    return [given.xreplace({a: sympy.Integer(x), b: sympy.Integer(y)}) for x, y in POINTS]


def test_a_size_has_sympys_value_going_in_simplified_and_coming_out():
    for seed in range(60):
        expression = draw_size(random.Random(seed), 2)
        size, wanted = size_of(expression), by_sympy(expression)
        assert [evaluate(size, {"a": x, "b": y}) for x, y in POINTS] == wanted, expression
        assert by_sympy(Facts().size(size)) == wanted, expression
        low, high = Facts().span(size)
        assert low <= min(wanted) and max(wanted) <= high, expression


def test_a_condition_has_sympys_truth_going_in_simplified_and_coming_out():
    for seed in range(60):
        expression = draw_condition(random.Random(seed), 2)
        truth, wanted = truth_of(expression), list(map(bool, by_sympy(expression)))
        assert [holds(truth, {"a": x, "b": y}) for x, y in POINTS] == wanted, expression
        assert list(map(bool, by_sympy(Facts().simplify(truth)))) == wanted, expression


def test_products_and_exact_quotients_are_those_of_sympys_polynomials():
    exact = 0
    for seed in range(60):
        rng = random.Random(seed)
        first, second = (
            a ** rng.randint(1, 2) * b ** rng.randint(0, 1) + rng.randint(-3, 3) * b + rng.randint(-2, 2)
            for _ in range(2)
        )
        product = size_of(first) * size_of(second)
        assert sympy.sympify(product) == sympy.expand(first * second)
        extra = rng.choice([0, 0, 1, b])
        quotient, rest = sympy.div(first * second + extra, second, a, b)
        ours = exact_quotient(all_terms(product + size_of(sympy.sympify(extra))), size_of(second))
        assert (ours is None) if rest else sympy.sympify(ours) == sympy.expand(quotient)
        exact += not rest
    assert 10 < exact < 50


@pytest.mark.parametrize("assumptions", [{}, {"integer": True}, {"integer": True, "positive": True}])
def test_a_result_is_in_the_symbols_that_were_given(assumptions):
    k = sympy.Symbol("k", **assumptions)
    result = im.infer("paddle.swiglu", im.Meta([2 * k + 1, 3 * k], "float32"))
    assert [sympy.sympify(dim).subs(k, 4) for dim in result.outputs[0].shape] == [9, 6]
    (guard,) = result.guards
    assert [bool(guard.to_sympy().subs(k, size)) for size in (3, 4)] == [False, True]
    assert sympy.sympify(im.Meta(["k"], "bool").shape[0]) == sympy.Symbol("k", integer=True)


def test_attributes_and_elements_take_expressions():
    x = im.Meta([2 * n, 6], "float32")
    assert str(im.infer("paddle.reshape", x, shape=[n, sympy.Integer(12)]).outputs[0]) == "float32[n, 12]"
    assert str(im.infer("onnx.Reshape", x, im.Meta([2], "int64", [4 * n, 3])).outputs[0]) == "float32[4*n, 3]"


def test_guards_and_costs_are_ready_for_solve_latex_and_lambdify():
    (guard,) = im.infer(
        "paddle.matmul", im.Meta([2, 3 * n + 1], "float32"), im.Meta([7, 5], "float32")
    ).guards
    assert sympy.solve(sympy.sympify(guard), n) == [2]
    report = im.check(im.load(UNET), inputs={"image": [1, 3, n, 2 * n]}, assume=n <= 64)
    assert [sympy.latex(guard.to_sympy()) for guard in report.constraints] == [r"n \bmod 2 = 0"]
    assert sympy.And(*report.assumptions) == ((n >= 1) & (n <= 64))
    fixed = im.costs(im.check(im.load(UNET), inputs={"image": [1, 3, 10, 20]}))
    assert sympy.lambdify(n, sympy.sympify(im.costs(report).flops))(10) == fixed.flops
    assert n + symbol("n") == 2 * n


@pytest.mark.parametrize(
    ("dim", "message"),
    [
        (n / 2, "need not be a whole number"),
        (sympy.sqrt(n), "cannot be part of a size"),
        (2**n, "cannot be part of a size"),
        (n**1000, "cannot be part of a size"),
        (n * 1.5, "cannot be part of a size"),
        (n > 1, "cannot be part of a size"),
        (sympy.oo, "cannot be part of a size"),
        (Piecewise((1, n > 1)), "ends in True"),
        (sympy.Integer(-2), "is not a size"),
        (sympy.Symbol("a b"), "cannot name a dim"),
    ],
)
def test_what_is_no_size_is_refused(dim, message):
    with pytest.raises(im.InputError, match=message):
        im.Meta([dim], "float32")


@pytest.mark.parametrize(("fact", "message"), [(n <= 4, "there is no dim n"), (n + 1, "no condition")])
def test_what_cannot_be_assumed_is_refused(fact, message):
    with pytest.raises(im.InputError, match=message):
        im.check(im.load(UNET), assume=[fact])
