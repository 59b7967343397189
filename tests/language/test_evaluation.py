import pytest

import infermeta as im
from infermeta.meta import parse_meta
from infermeta.support.errors import RuleFault
from support.rule_text import load_rules


@pytest.fixture
def infer(tmp_path):
    """Infers an op with one input x, whose shape is the expression."""

    def run(shape, x, require="[]", let="{}"):
        load_rules(
            tmp_path,
            f"""
            helpers:
              halved(n):
                require: [{{id: even, that: n % 2 == 0, else: "{{n}} is odd"}}]
                return: n // 2
              endless(n):
                return: endless(n + 1)
            ops:
              op:
                inputs: {{x: every}}
                let: {let}
                require: {require}
                outputs: {{out: {{shape: "{shape}", dtype: x.dtype}}}}
            """,
        )
        result = im.infer("demo.op", parse_meta(x))
        return str(result.outputs[0]), [str(guard) for guard in result.guards]

    return run


@pytest.mark.parametrize(
    ("shape", "x", "out"),
    [
        ("x.shape[::-1] + [x.rank, x.numel]", "int8[a, 3]", "int8[3, a, 2, 3*a]"),
        ("[d for i, d in enumerate(x.shape) if i != 1]", "int8[a, b, c]", "int8[a, c]"),
        ("[min(x.shape[0], 4), max(x.shape[0], 0)]", "int8[a]", "int8[min(a, 4), a]"),
        ("[1 if x.shape[0] == 1 else x.shape[0]]", "int8[a]", "int8[a]"),
        ("[2 if x.shape[0] > 4 else 3]", "int8[a]", "int8[(2 if a >= 5 else 3)]"),
        ("[d for d in x.shape if d != 1]", "int8[a, 1]", "int8[...]"),
        ("[sum(1 for d in x.shape if d > 0)]", "int8[a, 2]", "int8[(1 if a >= 1 else 0) + 1]"),
        ("x.value", "int64[2] = [n, 4]", "int64[n, 4]"),
        ("[x.shape[0], 7]", "int8[...]", "int8[size_0, 7]"),
        ("[floor(x.shape[0] * 0.5), ceil(x.shape[0] / 3)]", "int8[a]", "int8[a // 2, (a + 2) // 3]"),
        ("[floor(x.shape[0] * 0.7)]", "int8[a]", "int8[size_0]"),
        ("[*x.shape, len(split('a,b', ','))]", "int8[0]", "int8[0, 2]"),
        ("iterate([n * 2 for i in range(9) if n < 8], n=1)", "int8[]", "int8[2, 4, 8]"),
    ],
)
def test_expressions(infer, shape, x, out):
    assert infer(shape, x) == (out, [])


def test_each_minus_one_is_a_symbol_of_its_own(infer):
    checks = "[{id: square, that: 'x.shape[0] == x.shape[1]'}]"
    assert infer("x.shape", "int8[-1, -1]", checks) == ("int8[x_0, x_0]", ["x_0 == x_1"])


def test_a_check_is_proved_refuted_or_open(infer):
    shape = "[halved(x.shape[0])]"
    assert infer(shape, "int8[6]") == ("int8[3]", [])
    assert infer(shape, "int8[n]") == ("int8[n // 2]", ["n % 2 == 0"])
    with pytest.raises(ValueError, match=r"^demo.op \[even\]: 5 is odd \(x: int8\[5\]\)$") as caught:
        infer(shape, "int8[5]")
    assert isinstance(caught.value, im.RuleError)


def test_later_decisions_use_a_guard(infer):
    checks = "[{id: small, that: 'x.shape[0] <= 8'}, {id: smallish, that: 'x.shape[0] <= 9'}]"
    assert infer("[min(x.shape[0], 16)]", "int8[n]", checks) == ("int8[n]", ["n <= 8"])


def test_the_checks_of_an_open_arm_become_implications(infer):
    assert infer("[halved(x.shape[0]) if x.shape[1] > 1 else 0]", "int8[a, b]")[1] == ["b <= 1 or a % 2 == 0"]


def test_an_arm_that_is_refused_rules_out_its_condition(infer):
    assert infer("[halved(3) if x.shape[0] > 1 else 7]", "int8[a]") == ("int8[7]", ["a <= 1"])


def test_what_both_arms_ask_is_asked_outright(infer):
    shape = "[halved(x.shape[0]) if x.shape[1] > 1 else halved(x.shape[0]) + 1]"
    assert "a % 2 == 0" in infer(shape, "int8[a, b]")[1]


def test_a_let_checks_only_where_it_is_used(infer):
    let = "{half: 'halved(x.shape[0])'}"
    assert infer("x.shape", "int8[5]", let=let) == ("int8[5]", [])
    # Its first use is in one arm, and must not stand for the second, which is unconditional.
    assert "a % 2 == 0" in infer("[half if x.shape[1] > 1 else 0, half]", "int8[a, b]", let=let)[1]


@pytest.mark.parametrize(
    ("shape", "code", "words"),
    [
        ("[x.shape[3]]", "partial", "no position 3"),
        ("[1 // x.shape[0]]", "partial", "by zero"),
        ("[x.shape[0] - 1]", "negative-dim", "below 0"),
        ("[10**10**10]", "partial", "too large"),
        ("[1] * 10**9", "partial", "at most 65536 items"),
        (
            "[len([0 for i in range(60000) for j in range(60000) if False])]",
            "partial",
            "at most 2000000 steps",
        ),
        ("[endless(0)]", "partial", "more than 40 deep"),
        ("[1] * 65", "partial", "the limit is 64"),
    ],
)
def test_a_fault_of_the_rule_is_no_refusal(infer, shape, code, words):
    with pytest.raises(RuleFault, match=words) as caught:
        infer(shape, "int8[0]")
    assert caught.value.code == code
