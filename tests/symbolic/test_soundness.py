"""Random formulas, checked on a grid of sizes against Python's own arithmetic."""

import itertools
import os
import random

import pytest

from infermeta.symbolic import periodic
from infermeta.symbolic.broadcast import broadcast, compatible
from infermeta.symbolic.conditions import (
    Condition,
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
from infermeta.symbolic.dims import evaluate, symbol
from infermeta.symbolic.facts import Facts

ROUNDS = int(os.environ.get("INFERMETA_TEST_ROUNDS", "120"))
GRIDS = {"a": range(80), "ab": range(10), "abc": range(5)}


def draw_size(rng, names, depth):
    """A size, and the Python text that says what it must equal."""
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.3:
            number = rng.choice([0, 1, 1, 2, 3, 4, 7, -1])
            return number, f"({number})"
        name = rng.choice(names)
        return symbol(name), name
    (left, left_text), (right, right_text) = (
        draw_size(rng, names, depth - 1),
        draw_size(rng, names, depth - 1),
    )
    kind = rng.choice(["+", "-", "*", "scale", "//", "//", "%", "min", "max", "if", "ratio"])
    number = rng.choice([2, 2, 3, 4, 8, -2])
    if kind in ("min", "max"):
        return extremum(kind, left, right), f"{kind}({left_text}, {right_text})"
    if kind == "if":
        condition, text = draw_condition(rng, names, depth - 1)
        return choice(condition, left, right), f"({left_text} if {text} else {right_text})"
    if kind == "ratio":
        name, kind = rng.choice(names), rng.choice(["//", "%"])
        right, right_text = symbol(name) + 1, f"({name} + 1)"
    elif kind in ("scale", "//", "%"):
        kind, right, right_text = kind.replace("scale", "*"), number, f"({number})"
    return eval(f"x {kind} y", {"x": left, "y": right}), f"({left_text} {kind} {right_text})"


def draw_condition(rng, names, depth):
    if depth and rng.random() < 0.35:
        (left, left_text), (right, right_text) = (draw_condition(rng, names, depth - 1) for _ in range(2))
        word, join = rng.choice([("and", all_of), ("or", any_of), ("or", any_of)])
        return join([left, right]), f"({left_text} {word} {right_text})"
    (left, left_text), (right, right_text) = (draw_size(rng, names, rng.randint(0, depth)) for _ in range(2))
    word, compare = rng.choice(
        [("==", equal), ("<=", at_most), ("<", below), ("!=", lambda *p: negate(equal(*p)))]
    )
    return compare(left, right), f"({left_text} {word} {right_text})"


def grid(names):
    return [
        dict(zip(names, sizes, strict=True)) for sizes in itertools.product(GRIDS[names], repeat=len(names))
    ]


def values(text, points):
    code = compile(str(text), "<formula>", "eval")
    return [eval(code, {}, point) for point in points]


def draw_facts(rng, names):
    facts, points = Facts(), grid(names)
    for _ in range(rng.randint(0, 3)):
        condition, text = draw_condition(rng, names, 2)
        kept = list(itertools.compress(points, values(text, points)))
        if facts.assume(facts.simplify(condition)):
            points = kept
        else:
            assert not kept, f"{text} was refuted"
    return facts, points


@pytest.mark.parametrize("names", GRIDS)
def test_sizes_keep_their_value_in_normal_form_in_print_and_under_facts(names):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        facts, points = draw_facts(rng, names)
        size, text = draw_size(rng, names, 3)
        wanted = values(text, points)
        assert [evaluate(size, point) for point in points] == wanted, (seed, text)
        assert values(size, points) == wanted, (seed, text)
        assert values(facts.size(size), points) == wanted, (seed, text)
        low, high = facts.span(size)
        assert all(low <= value <= high for value in wanted), (seed, text)


@pytest.mark.parametrize("names", GRIDS)
def test_conditions_keep_their_truth_in_print_and_under_facts(names):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        facts, points = draw_facts(rng, names)
        for _ in range(3):
            condition, text = draw_condition(rng, names, 2)
            wanted = values(text, points)
            assert [holds(condition, point) for point in points] == wanted, (seed, text)
            assert values(condition, points) == wanted, (seed, text)
            assert values(facts.simplify(condition), points) == wanted, (seed, text)


def test_a_description_says_the_same_as_its_condition():
    points, described = [{"a": size} for size in range(1, 400)], 0
    for seed in range(ROUNDS * 3):
        condition, text = draw_condition(random.Random(seed), "a", 3)
        if isinstance(condition, Condition) and (table := periodic.table(condition)):
            tables = periodic.aligned(table, periodic.domain(((1, float("inf")),), []))
            assert values(periodic.describe("a", *tables), points) == values(text, points), (seed, text)
            described += 1
    assert described > ROUNDS // 2


def test_broadcast_is_the_size_that_is_not_one():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        facts, points = draw_facts(rng, "abc")
        sizes = [symbol(rng.choice("abc")) if rng.random() < 0.8 else rng.randint(0, 2) for _ in range(4)]
        result = sizes[0]
        for count, size in enumerate(sizes[1:], 2):
            others = [{evaluate(s, point) for s in sizes[:count]} - {1} for point in points]
            guard = facts.simplify(compatible(facts, result, size))
            assert values(guard, points) == [len(found) <= 1 for found in others], seed
            points = [point for point, found in zip(points, others, strict=True) if len(found) <= 1]
            if not facts.assume(guard):
                assert not points
                break
            result = broadcast(facts, result, size)
            assert values(result, points) == [min(found, default=1) for found in others if len(found) <= 1], (
                seed
            )


def draw_tangle(rng, depth):
    """A size of choices that ask whether others are 0 or 1."""
    if depth == 0:
        return symbol(rng.choice("abc")) if rng.random() < 0.8 else rng.randint(0, 2)
    first, second, asked, other = (draw_tangle(rng, rng.randrange(depth)) for _ in range(4))
    condition = rng.choice([any_of, all_of])(
        [equal(asked, rng.randint(0, 1)), at_most(other, rng.randint(0, 2))]
    )
    size = choice(condition, first, second)
    return rng.choice([size, size, size * other, size * asked // extremum("max", asked, 1)])


def test_tangled_choices_keep_their_value_when_they_are_shortened():
    shortened = 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        facts, points = draw_facts(rng, "abc")
        size, other = draw_tangle(rng, 3), draw_tangle(rng, 2)
        assert values(facts.size(size), points) == values(size, points), seed
        for condition in (equal(size, other), any_of([below(size, other), equal(size, 1)])):
            assert values(facts.simplify(condition), points) == values(condition, points), seed
        shortened += 2 * len(str(facts.size(size))) < len(str(size))
    assert shortened > ROUNDS // 3
