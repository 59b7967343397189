"""Static inference with dims at -1, against a framework whose inference is one expression."""

import pytest

from infermeta.cli.main import main
from infermeta.fuzz.fuzzer import fuzz_op
from infermeta.fuzz.isolation import Isolated
from infermeta.language.evaluate.rule import DEFAULT
from support.mock_framework import Inferring
from support.rule_text import load_rules

JOIN = """
ops:
  join:
    inputs: {x: float32, y: float32}
    require:
      - {id: matrices, that: x.rank == 2 and y.rank == 2}
      - {id: width, that: "x.shape[1] == y.shape[1]"}
    outputs:
      out: {shape: "[x.shape[0] + y.shape[0], x.shape[1]]", dtype: float32}
"""
RANKS = "need(len(x) == len(y) == 2)"
WIDTHS = "need(x[1] == y[1] or -1 in (x[1], y[1]))"
ROWS, WIDTH = "-1 if -1 in (x[0], y[0]) else x[0] + y[0]", "max(x[1], y[1])"


def fuzzed(folder, widths=WIDTHS, rows=ROWS, width=WIDTH):
    load_rules(folder, JOIN)
    with Isolated(Inferring(f"{RANKS} or {widths} or [{rows}, {width}]")) as child:
        return fuzz_op(DEFAULT, child, "demo.join", 8, 0)


def test_sound_inference_has_no_finding(tmp_path):
    outcome = fuzzed(tmp_path)
    assert (outcome.findings, outcome.imprecise) == ([], 0)
    assert outcome.calls > 50


def test_minus_one_for_a_size_that_is_known_is_only_counted(tmp_path):
    outcome = fuzzed(tmp_path, rows="-1")
    assert outcome.findings == []
    assert outcome.imprecise > 0


@pytest.mark.parametrize(
    ("fault", "kind", "check"),
    [
        ({"rows": "x[0] + y[0]"}, "shape", None),
        ({"widths": "need(x[1] == y[1])"}, "refuses", None),
        ({"widths": "need(x[1] == y[1] or -1 in x + y)"}, "accepts", "width"),
    ],
)
def test_a_fault_that_only_minus_one_shows(tmp_path, fault, kind, check):
    findings = fuzzed(tmp_path, **fault).findings
    assert [(finding.kind, finding.check) for finding in findings] == [(kind, check)]
    assert str(findings[0].counterexample).count("-1") == 1
    with pytest.raises(AssertionError):
        exec(findings[0].script, {})


def test_a_fault_that_shows_with_all_sizes_is_not_blamed_on_minus_one(tmp_path):
    findings = fuzzed(tmp_path, width="7").findings
    assert {finding.kind for finding in findings} == {"shape"}
    assert not any("-1" in str(finding.counterexample) for finding in findings)


def test_a_library_that_is_not_there(capsys, tmp_path):
    assert main(["fuzz", "--against", "paddle", "--library", str(tmp_path / "ops.so")]) == 2
    assert "there is no file" in capsys.readouterr().err
