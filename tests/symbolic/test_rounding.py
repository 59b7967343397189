"""What is stated of float arithmetic on sizes, against the arithmetic itself."""

import operator
import random

import numpy as np
import pytest

from infermeta.language.evaluate import numbers
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.operators import arithmetic, extreme, relation
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.symbolic.conditions import Condition, at_most, holds
from infermeta.symbolic.dims import evaluate
from infermeta.symbolic.unknown import UNKNOWN

CONSTANTS = [
    0.5,
    2,
    3,
    5,
    7,
    160,
    1.25,
    0.9375,
    0.6,
    0.3,
    0.7,
    0.9,
    1.1,
    0.57,
    0.709,
    1 / 3,
    1 / 320,
    -1,
    -0.6,
    2**0.5,
]
STEPS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
STEPS |= {"min": np.minimum, "max": np.maximum}
ENDINGS = {numbers.floor: np.floor, numbers.ceil: np.ceil, numbers.truncate: np.trunc}
ORDERS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">": operator.gt}
# Runs of neighbours, since rounding shows at the multiples of a denominator.
SIZES = np.array(
    [1, 2, 3, *[start + at for start in (4, 5600, 70_000, 10**6, 4 * 10**6, 2**24 - 20) for at in range(70)]]
)


class Noting(Context):
    def __init__(self):
        super().__init__(DEFAULT)
        self.limits = []
        self.n = self.facts.declare("n")
        self.facts.assume(at_most(1, self.n))

    def take_for_granted(self, limits):
        self.limits += limits
        return True

    def through(self, steps, dtype="float32"):
        """The formula of n after the steps, and its value at each of the SIZES."""
        real, array = numbers.stored_as(self.strategy, self.n, dtype), SIZES.astype(dtype)
        for sign, number in steps:
            constant = np.dtype(dtype).type(number)
            other, values = (self.n, SIZES.astype(dtype)) if number == 0 else (float(constant), constant)
            other = numbers.stored_as(self.strategy, other, dtype)
            real = (
                extreme(self, sign, (real, other)) if sign.isalpha() else arithmetic(self, sign, real, other)
            )
            real, array = numbers.stored_as(self.strategy, real, dtype), STEPS[sign](array, values)
        return real, array


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_what_is_followed_is_what_floats_give_within_the_limits(dtype):
    followed = 0
    for seed in range(400):
        draw, context = random.Random(seed), Noting()
        # A 0 stands for n itself.
        steps = [
            (draw.choice([*STEPS, "*", "/"]), draw.choice([*CONSTANTS, 0, 0]))
            for _ in range(draw.randint(1, 3))
        ]
        real, array = context.through(steps, dtype)
        if seed % 4:
            ending = draw.choice(list(ENDINGS))
            stated, wanted = ending(context.strategy, real), ENDINGS[ending](array)
        else:
            sign, bound = draw.choice(list(ORDERS)), float(array[draw.randrange(40)].round())
            stated, wanted = relation(context, sign, real, bound), ORDERS[sign](array, bound)
        followed += stated is not UNKNOWN
        for n, value in zip(SIZES.tolist(), wanted.tolist(), strict=True) if stated is not UNKNOWN else ():
            if all(holds(limit.condition, {"n": n}) for limit in context.limits):
                said = (holds if isinstance(stated, Condition) else evaluate)(stated, {"n": n})
                assert said == value, (seed, steps, stated, n)
    assert followed > 200


@pytest.mark.parametrize(
    ("steps", "ending", "formula"),
    [
        ([("-", 5), ("/", 5), ("+", 1)], numbers.ceil, "(n + 4) // 5"),
        ([("/", 3), ("+", 0.5)], numbers.floor, "(n + 1) // 3"),
        ([("*", 0.6)], numbers.floor, "(3*n) // 5"),
        ([("*", 0.7)], numbers.truncate, "(7*n) // 10"),
        ([("*", 1 / 3)], numbers.floor, "n // 3"),
        ([("/", 0.7)], numbers.floor, "(10*n) // 7"),
        # 25 * 0.6 comes out above 15, and 100 * 0.59 below 59.
        ([("*", 0.6)], numbers.ceil, "?"),
        ([("*", 0.59)], numbers.floor, "?"),
        # These would hold only up to 4,971.
        ([("*", 0.9375)] * 3, numbers.floor, "?"),
    ],
)
def test_usual_arithmetic_is_followed(steps, ending, formula):
    context = Noting()
    stated = ending(context.strategy, context.through(steps)[0])
    assert str(stated) == formula or all(evaluate(stated, {"n": n}) == eval(formula) for n in range(1, 99))
    assert all(holds(limit.condition, {"n": 500_000}) for limit in context.limits)


def test_a_tight_limit_is_followed_where_it_is_proved():
    context = Noting()
    context.facts.assume(at_most(context.n, 4096))
    stated = numbers.floor(context.strategy, context.through([("*", 0.9375)] * 3)[0])
    assert (str(stated), context.limits) == ("(3375*n) // 4096", [])
