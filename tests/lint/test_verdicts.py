"""What lint calls proved is proved, and what it could not examine does not pass."""

import json

import pytest

from infermeta.cli.main import main
from infermeta.lint import linter
from support.rule_text import write_rules

SAME = "outputs: {out: {shape: x.shape, dtype: x.dtype}}"


@pytest.fixture
def lint(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(linter, "WORK_SHARED", 0)

    def run(*keys, flags=("--format", "json")):
        path = write_rules(tmp_path, "ops:\n  op:\n" + "".join(f"    {key}\n" for key in keys))
        status, text = main(["lint", str(path), *flags]), capsys.readouterr().out
        return status, json.loads(text) if flags else text

    return run


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        pytest.param(
            ["require: [{id: rank, that: x.rank == 10**10**10}]"], "partial", id="a limit in a check"
        ),
        pytest.param(["compute: {out: x + 10**10**10}"], "compute-rejects", id="a limit in the compute"),
        pytest.param(
            ["compute: {out: x + 10**10**10 if x.rank == 3 else x}"], "compute-rejects", id="at one rank"
        ),
        pytest.param(
            ["attrs: {key: str}", "require: [{id: key, that: len(key) == 40}]"],
            "unexamined",
            id="no call is found",
        ),
        pytest.param(
            ["require: [{id: open, that: unknown}]", "compute: {out: 'prim.reshape(x, [-2])'}"],
            "unexamined",
            id="a fault behind a check that is passed over",
        ),
    ],
)
def test_a_rule_that_cannot_be_followed_fails(lint, keys, code):
    status, report = lint("inputs: {x: floats}", SAME, *keys)
    assert (status, [finding["code"] for finding in report["findings"]]) == (1, [code])
    assert not report["summary"]["proved"]


def test_an_op_that_says_why_passes_and_is_still_listed(lint):
    keys = "attrs: {key: str}", "require: [{id: key, that: len(key) == 40}]"
    status, report = lint("inputs: {x: floats}", SAME, *keys, "silence: [{code: unexamined, reason: r}]")
    assert (status, list(report["summary"]["unexamined"])) == (0, ["demo.op"])


@pytest.mark.parametrize(
    ("keys", "only_for"),
    [
        (
            ["inputs: {x: floats}", "attrs: {rate: float}", "compute: {out: x * rate}"],
            "one value of an attribute",
        ),
        (
            ["inputs: {x: float32, rest: {type: float32, list: true}}", "compute: {out: x if rest else -x}"],
            "short lists of tensors",
        ),
        (
            ["inputs: {x: floats}", "compute: {out: -x if x.dtype == float16 and x.numel == 77 else x}"],
            "one choice of dtypes",
        ),
    ],
)
def test_a_proof_says_what_it_leaves_out(lint, keys, only_for):
    status, report = lint(SAME, *keys)
    assert (status, report["summary"]["proved"], report["summary"]["searched"]) == (0, {}, ["demo.op"])
    assert report["summary"]["proved_in_part"] == {"demo.op": {"rank": 4, "only_for": [only_for]}}
    assert f"up to rank 4, but only for {only_for}: demo.op" in lint(SAME, *keys, flags=())[1]


def test_a_proof_covers_every_dtype_on_every_path(lint):
    keys = SAME, "compute: {out: 'prim.exp(x) if x.rank == 4 and x.shape[0] == 9 else x'}"
    assert lint("inputs: {x: [float64, float32]}", *keys)[1]["summary"]["proved"] == {"demo.op": 4}
    status, report = lint("inputs: {x: [float64, int8]}", *keys)
    assert (status, report["summary"]["proved"], report["summary"]["proved_in_part"]) == (1, {}, {})
    assert [finding["code"] for finding in report["findings"]] == ["compute-rejects"]


def test_an_op_that_contradicts_its_example_is_not_proved(lint):
    status, report = lint(
        "inputs: {x: float32}", SAME, "examples: [{given: {x: 'float32[2]'}, gives: ['float32[3]']}]"
    )
    assert (status, report["summary"]["proved"]) == (1, {})


@pytest.mark.parametrize(
    ("condition", "codes"),
    [
        ("low * 3 != 7", []),
        ("3 < low < high < 4", []),
        ("low != -17", []),
        ("low * low > 500 and low * low < 501", ["unexamined"]),
        ("low < high and high < low", ["never-holds"]),
        ("low < 1 and low > 2", ["never-holds"]),
    ],
)
def test_a_check_on_floats_is_called_dead_or_impossible_only_if_it_is(lint, condition, codes):
    keys = (
        "inputs: {x: float32}",
        "attrs: {low: float, high: float}",
        f"require: [{{id: range, that: {condition}}}]",
    )
    assert [finding["code"] for finding in lint(SAME, *keys)[1]["findings"]] == codes


@pytest.mark.parametrize(
    ("step", "codes"), [("state[0] / 2", []), ("prim.reshape(state[0], [-2])", ["unexamined"])]
)
def test_a_loop_that_data_ends_is_followed_for_one_turn(lint, step, codes):
    looped = f"loop([[{step}] for turn in range(9) if count_true(state[0] > 1).value[0] > 0], state=[x])[0]"
    report = lint("inputs: {x: float32}", SAME, f"compute: {{out: '{looped}'}}")[1]
    assert ([finding["code"] for finding in report["findings"]], report["summary"]["proved"]) == (codes, {})
