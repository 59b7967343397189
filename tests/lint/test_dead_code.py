"""`dead-branch` and `unused`: each is reported where it holds, and nowhere else."""

import pytest

from infermeta.language.evaluate.rule import Registry
from infermeta.lint import linter
from support.rule_text import write_rules

OP = """
helpers:
  doubled(x, wanted):
    return: x * 2 if wanted else x
ops:
  op:
    inputs: {{x: [float32, float64], bias: {{type: float32, optional: true}}}}
    attrs:
      mode: {{type: str, choices: [sum, mean]}}
      rate: float
      count: int
    let: {lets}
    require:
      - {{id: rank, that: x.rank >= 1}}
      - {{id: count, that: count >= 1, else: "{message}"}}
    outputs:
      out: {{shape: "{shape}", dtype: x.dtype}}
    compute:
      out: {out}
    {more}
"""


@pytest.fixture
def lint(tmp_path, monkeypatch):
    monkeypatch.setattr(linter, "WORK_SHARED", 0)

    def run(text):
        path = write_rules(tmp_path, text)
        lines = path.read_text().splitlines()
        findings = linter.lint_files(Registry(), [path]).findings
        return [
            (f.code, lines[f.place.line - 1][f.place.column - 1 :].split()[0].strip('"')) for f in findings
        ]

    return run


def op(out="x", shape="x.shape", lets="{}", message="too few", more=""):
    return OP.format(out=out, shape=shape, lets=lets, message=message, more=more)


@pytest.mark.parametrize(
    ("text", "arm"),
    [
        (op("-x if x.rank == 0 else x * rate"), "-x"),
        (op("x if mode in ['sum', 'mean'] else -x"), "-x"),
        (op("-x if x.dtype == int32 else x"), "-x"),
        (op("-x if x is None else x"), "-x"),
        (op("x if count > 5 else -x if count > 7 else x + 1"), "-x"),
        (op("x + sign", lets='{sign: "-1 if count < 1 else 1"}'), "-1"),
        (op(shape="[] if count == 0 else x.shape"), "[]"),
        (op("doubled(x, count > 0)"), "x"),
        (op("x * sum([0 if dim < 0 else 1 for dim in x.shape[:1]])"), "0"),
    ],
)
def test_a_dead_arm_is_pointed_to(lint, text, arm):
    assert lint(text) == [("dead-branch", arm)]


@pytest.mark.parametrize(
    "text",
    [
        op("-x if x.rank - 4 > 3 else x"),
        op("-x if x.numel == 7919 and count == 104729 else x"),
        op("-x if x.dtype == float32 and x.rank == 3 and count == 9 else x"),
        op("-x if rate * 3 == 1.11 else x"),
        op("-x if bias is not None and bias.rank == 5 else x"),
        op(shape="x.shape if known(x.rank) else unknown"),
        op("x + sign", lets='{sign: "-1 if count < 1 else 1"}', message="its sign is {sign}"),
        op("x + sign if count > 3 else x", lets='{sign: "-1 if count < 2 else 1"}', more="flops: sign"),
        op("doubled(x, count > 0)") + "  other: {extends: op, compute: {out: 'doubled(x, False)'}}",
        op("-x if count < 1 else x") + "  lax: {extends: op, drop: [count]}",
        op("-x if count < 1 else x", more="silence: [{code: dead-branch, check: out, reason: r}]"),
    ],
)
def test_an_arm_that_some_call_may_take_is_not_called_dead(lint, text):
    assert lint(text) == []


PLAIN = "inputs: {x: float32}, outputs: {out: {shape: x.shape, dtype: float32}}"


@pytest.mark.parametrize(
    ("text", "unused"),
    [
        (f"ops: {{op: {{{PLAIN}, let: {{a: b + 1, b: x.rank}}}}}}", ["a:", "b:"]),
        (f"ops: {{op: {{{PLAIN}, let: {{a: x.rank}}, flops: 'sum([a for a in x.shape])'}}}}", ["a:"]),
        ("helpers: {f(x): {let: {a: x + 1, b: x + 2}, return: b}}", ["a:"]),
        (f"templates: {{t: {{{PLAIN}, let: {{a: x.rank}}}}}}\nops: {{op: {{extends: t}}}}", ["a:"]),
        (
            f"ops: {{op: {{{PLAIN}, let: {{a: x.rank}}, variants: [{{since: 2, let: {{a: '1'}}, flops: a}}]}}}}",
            ["a:"],
        ),
        (f"ops: {{op: {{{PLAIN}, let: {{a: x.rank}}, flops: a}}}}", []),
        (
            f"ops: {{op: {{{PLAIN}, let: {{a: x.rank}}, require: [{{id: r, that: x.rank > 0, else: '{{a}}'}}]}}}}",
            [],
        ),
        (f"ops: {{op: {{{PLAIN}, let: {{a: x.rank}}}}, heir: {{extends: op, flops: a}}}}", []),
        (f"templates: {{t: {{{PLAIN}, let: {{a: x.rank}}}}}}", []),
        (
            f"ops: {{op: {{{PLAIN}, let: {{a: x.rank}}, silence: [{{code: unused, check: a, reason: r}}]}}}}",
            [],
        ),
        (
            f"templates: {{t: {{{PLAIN}, let: {{a: b}}}}}}\n"
            "ops: {one: {extends: t, let: {b: '1'}, flops: a}, two: {extends: t, let: {b: '2'}}}",
            [],
        ),
        (
            f"ops: {{op: {{{PLAIN}, compute: {{out: -x}}}}}}\n"
            "backward: {op_grad: {takes: [out_grad], gives: [x_grad], let: {x: out_grad, spare: '1'}}}",
            ["spare:"],
        ),
    ],
)
def test_a_let_is_unused_only_if_no_rule_that_has_it_reads_it(lint, text, unused):
    assert lint(text) == [("unused", name) for name in unused]


def test_an_arm_that_needs_a_type_as_an_attribute_is_reached(lint):
    inputs = "inputs: {x: {type: float32, optional: true}}, attrs: {kind: {type: type, default: null}}"
    given = "require: [{id: given, that: x is not None or kind is not None}]"
    made = "optional(kind, False) if x is None else optional(x, True)"
    assert lint(f"ops: {{op: {{{inputs}, {given}, outputs: {{out: {{like: '{made}'}}}}}}}}") == []
