import random

import pytest

import infermeta as im
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.registry import shipped
from infermeta.language.syntax.places import RuleFileError
from support.rule_text import load_rules, write_rules

SOUND = """\
ops:
  gate:
    inputs: {x: [float64], y: [float64]}
    attrs:
      axis: {type: int, default: 0}
    require:
      - id: same-shape
        that: x.shape == y.shape
        else: x is {x.shape}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: prim.softmax(x, axis) * y
"""


@pytest.mark.parametrize(
    ("old", "new", "code", "place", "words"),
    [
        ("== y.shape", "== why.shape", "unknown-name", (10, 26), "why is not defined"),
        ("== y.shape", "== y.shap", "unknown-name", (10, 26), "did you mean shape?"),
        ("== y.shape", "== y.rank", "type", (10, 15), "cannot compare a list[int] with an int"),
        ("== y.shape", "== = y", "schema", (10, 26), "cannot read the expression"),
        ("== y.shape", "== (lambda: 1)", "schema", (10, 33), "quote"),
        ("x.shape == y.shape", "__import__('os').system('ls')", "schema", (10, 15), "can be called"),
        ("x.shape == y.shape", "eval('1')", "unknown-name", (10, 15), "no builtin or helper eval"),
        ("x.shape == y.shape", "x.rank", "type", (10, 15), "must be a bool"),
        ("{x.shape}", "{z.shape}", "unknown-name", (11, 21), "z is not defined"),
        ("shape: x.shape,", "shape: [min(1, 2)],", "schema", (13, 20), "quote it"),
        ("shape: x.shape,", "shape: x.rank,", "type", (13, 20), "must be a list[int]"),
        ("(x, axis)", "(x, [axis])", "type", (15, 28), "axis of prim.softmax must be an int"),
        ("(x, axis)", "(x)", "type", (15, 12), "needs axis"),
        ("(x, axis)", "(x, axs=0)", "unknown-name", (15, 32), "did you mean axis?"),
        ("prim.softmax", "prim.softmx", "unknown-name", (15, 12), "did you mean prim.softmax?"),
        ("require:", "requires:", "schema", (8, 5), "did you mean require?"),
        ("x: [float64]", "x: [flot64]", "unknown-name", (5, 14), "did you mean float64?"),
        ("default: 0", "default: first", "type", (7, 25), "must be an int"),
        ("      out: prim", "      ot: prim", "unknown-name", (15, 7), "no output ot"),
        ("axis: {", "lambda: {", "schema", (7, 7), "add `as"),
    ],
)
def test_a_fault_is_reported_at_its_place(tmp_path, old, new, code, place, words):
    with pytest.raises(RuleFileError) as caught:
        load_rules(tmp_path, SOUND.replace(old, new))
    problem = caught.value.problems[0]
    assert (problem.code, problem.place[1:]) == (code, place)
    assert words in problem.message
    assert DEFAULT.find("demo.gate") is None


def test_all_faults_are_reported_at_once(tmp_path):
    with pytest.raises(RuleFileError) as caught:
        load_rules(tmp_path, SOUND.replace("y.shape", "z.shape").replace("* y", "* w"))
    assert [problem.place.line for problem in caught.value.problems] == [10, 15]


def test_a_newer_format_is_named(tmp_path):
    (tmp_path / "new.yaml").write_text("format: 2\ndialect: demo\n")
    with pytest.raises(im.InputError, match="format 2 needs a newer infermeta"):
        im.load_rules(tmp_path / "new.yaml")


def test_a_helper_serves_another_file(tmp_path):
    write_rules(tmp_path, "helpers: {'twice(n)': {return: 2 * n}}", "a.yaml")
    write_rules(
        tmp_path, "ops: {op: {attrs: {n: int}, outputs: {out: {shape: '[twice(n)]', dtype: bool}}}}", "b.yaml"
    )
    assert im.load_rules(tmp_path) == ["demo.op"]
    assert im.infer("demo.op", 3).outputs[0].shape == (6,)


def test_variants_state_only_what_changed(tmp_path):
    load_rules(
        tmp_path,
        """
        templates:
          base:
            types: {T: float32}
            inputs: {x: T}
            outputs: {out: {shape: x.shape, dtype: T}}
            variants: [{since: 13, types: {T: floats}}]
        ops:
          op:
            extends: base
            since: 7
            until: 20
            aliases: [op_]
            require: [{id: rank, that: x.rank == 1}]
            variants:
              - {since: 11, require: [{id: rank, that: x.rank <= 2}]}
              - {since: 18, drop: [rank]}
        """,
    )

    def outcome(version, shape, dtype="float32"):
        try:
            return str(im.infer(f"demo.op_@{version}", im.Meta(shape, dtype)).outputs[0])
        except im.RuleError as error:
            return error.check

    assert [outcome(version, [2, 2]) for version in (10, 11)] == ["rank", "float32[2, 2]"]
    assert [outcome(version, [2], "float64") for version in (12, 13)] == ["dtype", "float64[2]"]
    assert [outcome(version, [2, 2, 2]) for version in (17, 18)] == ["rank", "float32[2, 2, 2]"]
    for version in (6, 21):
        with pytest.raises(im.InputError):
            outcome(version, [2])


def test_attributes_may_be_fed_as_operands_and_may_shadow(tmp_path):
    load_rules(
        tmp_path,
        """
        ops:
          op:
            attrs: {min: "list[int]", lambda: {type: int, as: most}}
            operands: [min]
            outputs: {out: {shape: "[min(size, most) for size in min]", dtype: bool}}
        """,
    )
    for given in ([2, 9], im.Meta([2], "int64", [2, 9]), [2, im.Meta([], "int32", [9])]):
        assert im.infer("demo.op", min=given, **{"lambda": 4}).outputs[0].shape == (2, 4)
    with pytest.raises(TypeError, match="did you mean min"):
        im.infer("demo.op", mn=[1])


def test_a_damaged_or_unwritable_cache_costs_nothing(tmp_path, monkeypatch):
    load = shipped.load_dialect.__wrapped__
    monkeypatch.setenv("INFERMETA_CACHE", str(tmp_path))
    names = list(load("prim").ops)
    (stored,) = tmp_path.iterdir()
    assert load("prim").ops["add"].doc
    stored.write_bytes(stored.read_bytes()[:-100] + b"\0" * 100)
    assert list(load("prim").ops) == names
    monkeypatch.setenv("INFERMETA_CACHE", str(stored / "below-a-file"))
    assert list(load("prim").ops) == names


def test_mutated_rules_never_end_in_a_traceback(tmp_path):
    pieces = [
        *"[](){},.:-*/%'\"<#0 \n",
        " if ",
        " for ",
        " in ",
        "x",
        "None",
        "not ",
        "**",
        "é",
        "min(",
        ".value",
    ]
    outcomes = set()
    for seed in range(600):
        rng, text = random.Random(seed), SOUND
        for _ in range(rng.randint(1, 2)):
            at = (
                rng.randrange(len(text) // (1 + seed % 2) - 1, len(text))
                if seed % 2
                else rng.randrange(len(text))
            )
            text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randint(0, 3) :]
        try:
            for op in load_rules(tmp_path, text):
                im.infer(op, im.Meta(["n"], "float64"), im.Meta([2], "float64"))
            outcomes.add("accepted")
        except im.InfermetaError:
            outcomes.add("refused")
    assert outcomes == {"accepted", "refused"}
