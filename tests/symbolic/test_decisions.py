import pickle

import pytest

import infermeta as im
from infermeta.language.evaluate.user_formulas import read_formula
from infermeta.symbolic.broadcast import broadcast, compatible
from infermeta.symbolic.conditions import any_of, equal
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.factoring import factored
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.search import find_sizes


def formula(text):
    return read_formula(text, "abchs")


def knowing(*texts):
    facts = Facts()
    for name in "abchs":
        facts.declare(name)
    for text in texts:
        assert facts.assume(formula(text))
    return facts


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("((h - 1) // 2 + 1 - 1) // 2 + 1", "(h + 3) // 4"),
        ("h // 2 // 2 // 2", "h // 8"),
        ("(4 * a + 6) // 2", "2*a + 3"),
        ("a * b * 384 // (a * 32)", "12*b"),
        ("(a * s + a * b) // (s + b)", "a"),
        ("h - h // 16 * 16", "h % 16"),
        ("2 * a % 2", "0"),
        ("h // 2 >= 3", "h >= 6"),
        ("2 * a == 2 * b + 1", "False"),
    ],
)
def test_normal_form(text, normal):
    assert str(formula(text)) == normal


@pytest.mark.parametrize(
    ("known", "question", "answer"),
    [
        ([], "a == b", "a == b"),
        ([], "a >= 0", "True"),
        ([], "a // 2 <= a", "True"),
        ([], "a * b == 0", "a == 0 or b == 0"),
        (["a >= 1", "b >= 1"], "a * b >= a", "True"),
        (["a >= 1", "b >= 1"], "384 * a * b == 512 * a * b", "False"),
        (["a <= b", "b <= c"], "a <= c", "True"),
        (["a == b"], "a + c == b + c", "True"),
        (["b >= 1"], "a % b < b", "True"),
        (["h % 16 == 0"], "2 * (h // 8) == h // 4", "True"),
        (["h % 4 == 0", "a % 2 == 0"], "a * h == 4 * (h // 2) * (a // 2)", "True"),
        (["h % 2 == 1"], "h % 4 == 2", "False"),
        (["s >= 1"], "s == min(s, 512) or s == 1 or min(s, 512) == 1", "s <= 512"),
        (["a == b or a == 1", "a == b or b == 1"], "a == b", "True"),
    ],
)
def test_decisions(known, question, answer):
    assert str(knowing(*known).simplify(formula(question))) == answer


def test_a_contradiction_is_refused_and_leaves_the_facts_as_they_were():
    facts = knowing("a <= 4")
    assert not facts.assume(formula("b == 7 and a >= b"))
    assert str(facts.simplify(formula("b == 7"))) == "b == 7"


def test_what_is_pushed_holds_only_until_it_is_popped():
    facts = knowing()
    assert facts.push(formula("a == 3"))
    assert facts.size(formula("a + b")) == formula("b + 3")
    facts.pop()
    assert facts.size(formula("a + b")) == formula("a + b")


def test_a_broadcast_keeps_one_formula_through_many_layers():
    facts, (a, b) = knowing(), map(symbol, "ab")
    size = a
    for other in [b, a] * 32:
        assert facts.assume(compatible(facts, size, other))
        size = broadcast(facts, other, size)
        assert str(size) == "(b if a == 1 else a)"


def test_an_open_condition_has_no_truth_value():
    with pytest.raises(TypeError, match="depends on sizes"):
        bool(formula("a == b"))


def test_sizes_are_found_or_the_clash_is_named():
    wide = [formula("a * b == 1000003 * 5"), formula("a >= 2"), formula("b >= 2"), formula("a <= 5")]
    assert find_sizes("ab", wide, Facts()).sizes == {"a": 5, "b": 1000003}
    clashing = [formula("a + b == 2 * c + 1"), formula("c >= 1"), formula("a == b")]
    assert find_sizes("abc", clashing, Facts()).clash == [0, 2]


def test_a_product_that_is_not_zero_is_said_of_its_factors():
    assert factored(formula("(a - 2) * (h // 2 - b) != 0")) == formula("a != 2 and h // 2 != b")


@pytest.mark.parametrize("text", ["(a - 3) * (b - 1) >= 0", "(3 - a) * (b - 2) * 2 >= 0", "a * b + a <= 7"])
def test_factoring_keeps_an_inequality(text):
    points = [{"a": a, "b": b} for a in range(6) for b in range(6)]
    assert [eval(str(factored(formula(text))), point) for point in points] == [eval(text, p) for p in points]


def test_a_dim_survives_pickling_and_converts_to_sympy():
    size = formula("min(a, 8) + (h + 1) // 2 + (b if a == 1 else a)")
    assert pickle.loads(pickle.dumps(size)) == size
    expression = size.to_sympy()
    assert expression.subs({s: {"a": 1, "b": 5, "h": 6}[s.name] for s in expression.free_symbols}) == 9


def test_a_formula_in_one_size_becomes_one_floor_where_it_can():
    assert knowing().size(formula("(h + 3) // 8 + (h + 7) // 8")) == formula("(h + 3) // 4")
    assert knowing("h % 8 <= 3").size(formula("a * ((h + 4) // 8)")) == formula("a * (h // 8)")


def test_a_choice_among_earlier_choices_is_written_anew():
    facts, rows, columns = Facts(), symbol("rows"), symbol("columns")
    first, second = rows, columns
    for _ in range(10):
        empty = any_of([equal(first, 0), equal(second, 0)])
        first, second = facts.choose(empty, 0, first), facts.choose(empty, 0, second)
    assert str(first) == "(0 if columns == 0 else rows)"
    assert facts.size(first * second) == rows * columns


def test_what_is_known_does_not_hang_on_the_length_of_a_name():
    def sliced(name):
        ends = [im.Meta([1], "int64", value) for value in ([0], None)]
        return str(im.infer("onnx.Slice", im.Meta([name], "float32"), *ends).outputs[0])

    assert "past" in sliced("past")
    assert sliced("past" * 50) == sliced("past").replace("past", "past" * 50)
