"""The command, against onnxruntime, on rules that are wrong on purpose."""

import json
import runpy
import sys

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


def test_each_kind_of_difference_is_found_shrunk_and_reproduced(capsys, wrong, monkeypatch):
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
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.setitem(sys.modules, "infermeta", None)
    for finding in found.values():
        error, text = (Exception, "dimensions") if finding["kind"] == "refuses" else (AssertionError, None)
        with pytest.raises(error, match=text):
            exec(finding["script"], {})
    assert "[array(False)]\n" in capsys.readouterr().out


def test_a_script_passes_once_the_framework_agrees(capsys, wrong, tmp_path, monkeypatch):
    def refuse(*_):
        raise ValueError("X is too long")

    options = ["--rules", wrong, "--scripts", str(tmp_path / "new"), "--format", "json"]
    _, printed = fuzz(capsys, "IsNaN", "Neg", "Det", "Relu", *options)
    paths = {finding["kind"]: finding["script_path"] for finding in json.loads(printed.out)["findings"]}
    for kind in ("dtype", "value", "shape", "accepts"):
        mended = refuse if kind == "accepts" else lambda _, __, feeds: [feeds["X"]]
        monkeypatch.setattr("onnxruntime.InferenceSession.run", mended)
        runpy.run_path(paths[kind])


def test_scripts_overwrite_nothing(capsys, wrong, tmp_path):
    status, printed = fuzz(capsys, "Neg", "--rules", wrong, "--scripts", str(tmp_path))
    assert (status, "new or empty folder" in printed.err) == (2, True)


def test_a_run_without_a_call_is_no_success(capsys):
    status, printed = fuzz(capsys, "If")
    assert status == 2
    assert "onnx.If was skipped" in printed.out and "no call was made" in printed.err


def test_a_seed_gives_the_same_report_again_with_a_script_that_runs(capsys, wrong):
    first, again = (fuzz(capsys, "Neg", "--rules", wrong, "--seed", "1")[1].out for _ in range(2))
    assert first == again
    assert "$ infermeta infer onnx.Neg X='float32[]' --rules" in first
    with pytest.raises(AssertionError):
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
        (["--static"], "--static needs --against paddle"),
        (["--library", "ops.so"], "--library needs --against paddle"),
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
    with pytest.raises(AssertionError):
        exec(findings[0]["script"], {})
    assert capsys.readouterr().out.startswith("[array(")
