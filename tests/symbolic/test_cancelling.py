"""The parts of an axis add up to it."""

import itertools
import random

import pytest

from infermeta.symbolic.conditions import extremum
from infermeta.symbolic.dims import evaluate, symbol
from infermeta.symbolic.facts import Facts
from support.onnx_text import checked, model_of

CUTS = {
    "a number": ("", ["three"]),
    "from the end": ("back = Neg(three)", ["back"]),
    "another size": ("", ["column_list"]),
    "another size from the end": ("back = Neg(column_list)", ["back"]),
    "half of another size": ("half = Div(column_list, two)", ["half"]),
    "data": ("", ["shift"]),
    "three parts": ("", ["second", "three"]),
    "three parts at sizes": ("later = Add(column_list, three)", ["column_list", "later"]),
}


@pytest.mark.parametrize("allow_empty", [False, True])
@pytest.mark.parametrize("name", CUTS)
def test_a_roll_keeps_the_size(name, allow_empty):
    nodes, cuts = CUTS[name]
    parts = list(itertools.pairwise(["front", *cuts, "far"]))
    nodes += "".join(f" part{at} = Slice(x, {start}, {end}, front)" for at, (start, end) in enumerate(parts))
    nodes += f" y = Concat<axis = 0>({', '.join(f'part{at}' for at in reversed(range(len(parts))))})"
    report = checked(model_of(nodes, "int64[1] three = {3}", "int64[1] shift"), allow_empty=allow_empty)
    assert str(report.values["y"]) == "float32[a, b]"


def test_sums_that_nearly_cancel_keep_their_value():
    rng, (a, b) = random.Random(0), map(symbol, "ab")
    cancelled = 0
    for _ in range(300):
        cut = rng.choice([2, 5, b, b + 1, b // 2, 2 * b, extremum("min", b, 4)])
        size = extremum("min", a, cut + rng.choice([0, 0, 1, b])) + extremum(
            "max", a - cut, rng.choice([0, 0, 1, -1])
        )
        plain = Facts().size(size)
        cancelled += plain == a
        for sizes in ({"a": i, "b": j} for i in range(12) for j in range(8)):
            assert evaluate(plain, sizes) == evaluate(size, sizes), (size, plain)
    assert 50 < cancelled < 150
