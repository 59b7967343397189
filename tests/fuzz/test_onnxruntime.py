"""The command, against onnxruntime, on rules that are wrong on purpose."""

import json

import pytest

from infermeta.cli.main import main

WRONG = """
format: 1
dialect: onnx
templates:
  same_meta:
    since: 14
    types: {T: [float32]}
    inputs: {X: T}
    outputs:
      Y: {shape: X.shape, dtype: T}
ops:
  Relu:
    extends: same_meta
    require:
      - {id: short, that: all(size < 3 for size in X.shape)}
  Det:
    extends: same_meta
    require:
      - {id: matrix, that: X.rank == 2}
  IsNaN:
    extends: same_meta
  Neg:
    extends: same_meta
    compute: {Y: X}
  Ceil:
    extends: same_meta
    since: 1
    until: 5
"""


def fuzz(capsys, *words):
    status = main(["fuzz", "--against", "onnxruntime", "--count", "10", *words])
    return status, capsys.readouterr()


@pytest.fixture
def wrong(tmp_path):
    path = tmp_path / "wrong.yaml"
    path.write_text(WRONG)
    return str(path)


def test_each_kind_of_difference_is_found_shrunk_and_reproduced(capsys, wrong):
    status, printed = fuzz(capsys, "Relu", "Det", "IsNaN", "onnx.Neg", "--rules", wrong, "--format", "json")
    assert status == 1
    # The first of a kind is the one without empty tensors.
    found = {(f["op"], f["kind"], f["check"]): f for f in reversed(json.loads(printed.out)["findings"])}
    smallest = {
        ("onnx.Relu", "accepts", "short"): "float32[3]",
        ("onnx.Det", "refuses", None): "float32[1, 2]",
        ("onnx.Det", "shape", None): "float32[1, 1]",
        ("onnx.IsNaN", "dtype", None): "float32[]",
        ("onnx.Neg", "value", None): "float32[]",
    }
    for key, meta in smallest.items():
        assert found[key]["counterexample"]["X"].replace("[2, 1]", "[1, 2]") == meta
    exec(found["onnx.IsNaN", "dtype", None]["script"], {})
    assert capsys.readouterr().out == "[array(False)]\n"
    with pytest.raises(Exception, match="dimensions"):
        exec(found["onnx.Det", "refuses", None]["script"], {})


def test_a_seed_gives_the_same_report_again_with_a_script_that_runs(capsys, wrong):
    first, again = (fuzz(capsys, "Neg", "--rules", wrong, "--seed", "1")[1].out for _ in range(2))
    assert first == again
    assert "$ infermeta infer onnx.Neg X='float32[]' --rules" in first
    exec("\n".join(line[4:] for line in first.split("\n") if line.startswith("    ")), {})
    assert capsys.readouterr().out.startswith("[array(")


def test_sound_rules_are_clean_and_what_cannot_be_tried_is_named(capsys, wrong):
    status, printed = fuzz(
        capsys, "Shape", "SequenceLength", "If", "Ceil@1", "--rules", wrong, "--format", "json"
    )
    report = json.loads(printed.out)
    assert (status, report["findings"]) == (0, [])
    assert report["summary"]["calls"] > 10
    assert "sub-graph" in report["summary"]["skipped"]["onnx.If"]
    assert "no kernel" in report["summary"]["skipped"]["onnx.Ceil@1"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["Rellu"], "did you mean onnx.Relu"),
        (["paddle.relu"], "not of the dialect onnx"),
        (["--count", "0"], "--count is 1 or more"),
        (["--timeout", "nan"], "--timeout is above 0"),
    ],
)
def test_unusable_arguments(capsys, words, message):
    status, printed = fuzz(capsys, *words)
    assert status == 2
    assert message in printed.err


@pytest.mark.parametrize(("dialect", "op"), [("com_microsoft", "QuickGelu"), ("ai_onnx_ml", "Binarizer")])
def test_an_op_of_another_domain_is_run_in_that_domain(capsys, tmp_path, dialect, op):
    path = tmp_path / "wrong.yaml"
    path.write_text(
        f"format: 1\ndialect: {dialect}\nops:\n  {op}:\n    inputs: {{X: float32}}\n"
        "    outputs: {Y: {shape: X.shape, dtype: bool}}\n"
    )
    status, printed = fuzz(capsys, op, "--rules", str(path), "--format", "json")
    findings = json.loads(printed.out)["findings"]
    assert status == 1
    assert {(finding["op"], finding["kind"]) for finding in findings} == {(f"{dialect}.{op}", "dtype")}
    exec(findings[0]["script"], {})
    assert capsys.readouterr().out.startswith("[array(")
