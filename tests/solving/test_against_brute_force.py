"""Each solved answer on random contracts, against the list of all sizes that meet them."""

import itertools
import os
import random
from math import gcd, inf
from types import SimpleNamespace

import pytest

from infermeta.solving import size_set
from infermeta.solving.boxes import greatest_within
from infermeta.solving.nearest import refusals
from infermeta.solving.profile import profile_of
from infermeta.solving.ranges import DimRange, range_of
from infermeta.solving.size_set import SizeSet, between
from infermeta.support.errors import InputError
from infermeta.symbolic.conditions import any_of, at_most, choice, equal, extremum
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.solver import Answer

ROUNDS = int(os.environ.get("INFERMETA_TEST_ROUNDS", "120")) // 10
TOP = 18
A, B, C = map(symbol, "abc")


def draw_condition(rng):
    (x, y, z), k, r = rng.sample([A, B, C], 3), rng.randint(2, 5), rng.randint(0, 3)
    return rng.choice(
        [
            equal((x + r) % k, 0),
            any_of([equal(x % 8, 0), at_most(9 - r, x % 8), at_most(x, r)]),
            at_most(k + r, x),
            at_most(x + y + r, z),
            equal(x, k * y + r),
            equal((x // k) * (y // 2), 2 * r + 2),
            any_of([equal(x, y), equal(x, 1), equal(y, 1)]),
            equal(x * y % k, 0),
            at_most(extremum("max", x, k) + y // 2, 12),
        ]
    )


def points_where(truth):
    code = compile(str(truth), "<contract>", "eval")
    grid = (dict(zip("abc", sizes, strict=True)) for sizes in itertools.product(range(TOP + 1), repeat=3))
    return [point for point in grid if eval(code, {}, point)]


@pytest.fixture(scope="module")
def contracts():
    """Each set with its points, and a generator of its own."""
    found = []
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        bounds = [between(name, rng.randint(0, 1), TOP) for name in "abc"]
        sizes = SizeSet("abc", [*bounds, *[draw_condition(rng) for _ in range(rng.randint(1, 3))]])
        points = points_where(sizes.truth)
        assert (sizes.find() is None) == (not points), sizes.truth
        found += [(sizes, points, seed)] * bool(points)
    assert len(found) > ROUNDS // 2
    return found


def values(points, name, held=()):
    return sorted({point[name] for point in points if dict(held).items() <= point.items()})


def test_least_greatest_step_and_gaps(contracts):
    kinds = set()
    for sizes, points, _ in contracts:
        assert sizes.smallest() == points[0]
        for name in "abc":
            valid, found = values(points, name), range_of(sizes, name)
            step = gcd(*[size - valid[0] for size in valid]) or 1
            wanted = valid[0], valid[-1], step, valid != list(range(valid[0], valid[-1] + 1, step))
            assert (found.least, found.greatest, found.step, found.has_gaps) == wanted, (name, sizes.truth)
            kinds.add((step > 1, found.has_gaps))
    assert kinds >= {(False, False), (True, False), (False, True)}


@pytest.mark.parametrize(
    ("conditions", "wanted"),
    [
        ([at_most(1, A)], (1, inf, 1, False)),
        ([equal(A % 10_000, 7), at_most(9000, A)], (10_007, inf, 10_000, False)),
        ([at_most(A, 10**15)], (0, 10**15, 1, False)),
        ([equal(A, 3 * B + 1), at_most(2, B)], (7, inf, 3, False)),
        ([at_most(A + B, C), at_most(1, B)], (0, inf, 1, False)),
        ([any_of([at_most(A, 500), at_most(600, A)]), at_most(A, B)], (0, inf, 1, True)),
    ],
)
def test_ranges_beyond_any_grid(conditions, wanted):
    found = range_of(SizeSet("abc", conditions), "a")
    assert (found.least, found.greatest, found.step, found.has_gaps) == wanted


def test_where_the_solver_gives_up_nothing_is_claimed(monkeypatch):
    monkeypatch.setattr(size_set, "solve", lambda _: Answer())
    tie = at_most(A * A, B)
    assert range_of(SizeSet("ab", [tie]), "a") == DimRange(conditions=[tie])


def test_the_nearest_sizes(contracts):
    refused = 0
    for sizes, points, seed in contracts:
        rng = random.Random(seed)
        for _ in range(3):
            given = {name: rng.randint(0, TOP + 2) for name in rng.sample("abc", rng.randint(1, 3))}
            found = refusals(sizes, given)
            assert bool(found) == (not values(points, "a", given)), (given, sizes.truth)
            for one in found:
                valid = values(points, one.dim, one.held)
                assert one.held.items() <= given.items() and valid and one.size not in valid
                assert one.below == max((size for size in valid if size < one.size), default=None)
                assert one.above == min((size for size in valid if size > one.size), default=None)
                refused += 1
    assert refused > ROUNDS


def test_the_greatest_size_within_a_budget(contracts):
    totals = [
        (A * B * 4 + C, A * (B // 2) * (B // 2) * 3),
        ((A - 2) * (B - 2) * C + 50,),
        (choice(equal(A, 1), B, A) * C * 5 + (B + 3) // 4, 9 * A),
        (A * C - 7 * (B // 3) + 40,),
    ]
    bound = 0
    for sizes, points, seed in contracts:
        rng = random.Random(seed)
        arms, budget = rng.choice(totals), rng.choice([0, 30, 90, 400])
        code = compile(f"max(0, {', '.join(map(str, arms))})", "<total>", "eval")
        fitting = [point for point in points if eval(code, {}, point) <= budget]
        for name in "abc":
            found = greatest_within(sizes, name, arms, budget)
            assert (found and found[name]) == max(values(fitting, name), default=None), (arms, sizes.truth)
            assert found is None or found in fitting
            bound += found is not None and found[name] < values(points, name)[-1]
    assert bound > ROUNDS // 3


def test_a_profile_is_three_valid_points_in_order(contracts):
    no_inputs, made = SimpleNamespace(inputs={}), 0
    for sizes, points, seed in contracts:
        rng = random.Random(seed)
        wishes = {name: tuple(sorted(rng.choices(range(TOP + 3), k=3))) for name in rng.sample("abc", 2)}
        inside = [p for p in points if all(low <= p[name] <= high for name, (low, _, high) in wishes.items())]
        if not inside:
            with pytest.raises(InputError, match="is accepted"):
                profile_of(no_inputs, sizes, wishes)
            continue
        found = profile_of(no_inputs, sizes, wishes).sizes
        low, usual, high = ({name: triple[at] for name, triple in found.items()} for at in range(3))
        assert all(point in inside for point in (low, usual, high))
        assert all(list(triple) == sorted(triple) for triple in found.values())
        first, (_, wish, _) = next(iter(wishes.items()))
        above = [point for point in inside if all(point[name] >= low[name] for name in "abc")]
        amid = [point for point in above if all(point[name] <= high[name] for name in "abc")]
        assert (low[first], high[first]) == (values(inside, first)[0], values(above, first)[-1])
        assert abs(usual[first] - wish) == min(abs(size - wish) for size in values(amid, first))
        made += 1
    assert made > ROUNDS // 4
