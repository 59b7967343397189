"""Ops that take a sub-graph are examined and compared with stubs in its place."""

import json
import shlex

import pytest

from infermeta.cli.main import main
from infermeta.language.evaluate.infer import read_arguments, write_argument
from infermeta.language.evaluate.rule import Registry
from infermeta.lint import linter
from infermeta.lint.findings import infer_command
from support.rule_text import write_rules

REGISTRY = Registry()
TWICE = """
ops:
  twice:
    inputs: {x: floats}
    attrs: {body: graph}
    let: {result: "run(body, [x])[0]"}
    require:
      - {id: one-output, that: body.output_count == 1}
      - {id: rank, that: result.rank >= 1}
    outputs:
      out: {shape: "[2 * result.shape[0]] + result.shape[1:]", dtype: result.dtype}
    compute:
      out: prim.concat([result, result], 0)
"""


@pytest.mark.parametrize(
    "op", ["onnx.If", "onnx.Loop", "onnx.Scan", "paddle.while", "com_microsoft.GreedySearch"]
)
def test_a_shipped_op_is_examined(op):
    report = linter.examine_op(REGISTRY, (op, 600))
    assert (report.findings, report.unexamined, set(report.proofs)) == ([], None, {None})


@pytest.mark.parametrize(
    ("old", "new", "codes"),
    [
        ("twice", "sound", set()),
        ("body.output_count == 1", "body.output_count <= 1", {"partial"}),
        ("2 * result.shape[0]", "2 * x.numel", {"compute-meta"}),
        ("dtype: result.dtype", "dtype: x.dtype", {"compute-meta"}),
        ("[result, result], 0", "[result, result], 1", {"compute-meta", "compute-rejects"}),
    ],
)
def test_a_fault_comes_with_a_command_that_replays(tmp_path, capsys, monkeypatch, old, new, codes):
    monkeypatch.setattr(linter, "WORK_SHARED", 0)
    path = write_rules(tmp_path, TWICE.replace(old, new))
    report = linter.lint_files(Registry(), [path])
    assert {finding.code for finding in report.findings} == codes
    assert (len(report.coverage.searched), report.coverage.proved) == (1, {})
    for finding in report.findings:
        words = shlex.split(infer_command(finding.op, finding.counterexample, [str(path)]))[1:]
        assert main(words) == (2 if finding.code == "partial" else 0), capsys.readouterr().err


def test_diff_finds_a_sub_graph_that_is_now_refused(tmp_path, capsys):
    paths = write_rules(tmp_path, TWICE, "old.yaml"), write_rules(tmp_path, TWICE.replace(">= 1", "== 1"))
    assert main(["diff", *map(str, paths), "--format", "json"]) == 1
    (change,) = json.loads(capsys.readouterr().out)["changes"]
    assert (change["kind"], change["message"][:6]) == ("refused", "[rank]")
    assert change["counterexample"]["body"].startswith("graph(")


@pytest.mark.parametrize(
    "text",
    [
        "graph(->)",
        "graph(?[...], sequence(float32[2], float32[3]) -> input1, bool[] = [True], float32[n, 4])",
    ],
)
def test_the_text_of_a_stub_is_read_back(text):
    rule = REGISTRY.rule("paddle.while")
    assert write_argument(read_arguments(rule, {"cond": "bool[]", "carried": [], "body": text})[2]) == text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("graph(float32[2])", "is not a sub-graph"),
        ("graph(bool[] -> input1)", "has no input1"),
        ("3", "is not a sub-graph"),
    ],
)
def test_a_malformed_stub_is_named(capsys, text, complaint):
    assert main(["infer", "paddle.while", "cond=bool[]", "carried=[]", f"body={text}"]) == 2
    assert complaint in capsys.readouterr().err
