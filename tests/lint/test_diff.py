import json

import pytest

from infermeta.cli.main import main
from support.rule_text import write_rules

RULES = """
helpers:
  rows_fit(index, updates):
    require:
      - {id: index-length, that: "index.shape[0] <= updates.shape[0]"}
ops:
  put:
    doc: Puts rows.
    inputs: {x: [float32, float64], index: [int64], updates: [float64]}
    attrs: {spare: {type: int, default: 0}}
    require:
      - {id: ranks, that: x.rank == updates.rank and index.rank == 1 and 1 <= x.rank <= 6}
      - use: rows_fit(index, updates)
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
    compute:
      out: x * 2
"""


def diff(capsys, folder, old, new):
    assert old in RULES
    paths = write_rules(folder, RULES, "old.yaml"), write_rules(folder, RULES.replace(old, new), "new.yaml")
    status = main(["diff", *map(str, paths), "--format", "json"])
    return status, json.loads(capsys.readouterr().out)


def test_tightening_a_check_is_breaking(capsys, tmp_path):
    status, report = diff(capsys, tmp_path, "[0] <= updates", "[0] == updates")
    (change,) = report["changes"]
    assert (status, change["kind"], change["breaking"]) == (1, "refused", True)
    assert change["counterexample"] == {
        "x": "float64[1]",
        "index": "int64[1]",
        "updates": "float64[2]",
        "spare": 0,
    }


@pytest.mark.parametrize(
    ("old", "new", "status", "kinds"),
    [
        ("x.rank <= 6", "x.rank <= 8", 0, ["accepted"]),
        ("[0] <= updates", "[0] >= updates", 1, ["refused", "accepted"]),
        ("x: [float32, float64]", "x: [float64]", 1, ["refused"]),
        ("shape: x.shape,", 'shape: "[min(dim, 999) for dim in x.shape]",', 1, ["differs"]),
        ("x * 2", "x * 3", 1, ["differs"]),
        ("x * 2", "x * 2\n    grad: {x: out_grad}", 1, ["differs"]),
        ("default: 0", "default: 1", 1, ["differs"]),
        ("{spare: {type: int, default: 0}}", "{spare: int}", 1, ["refused"]),
        ("index: [int64], updates: [float64]", "updates: [float64], index: [int64]", 1, ["reordered"]),
        ("  put:", "  place:", 1, ["removed", "added"]),
        ("Puts rows.", "Puts rows in place.", 0, []),
    ],
)
def test_each_kind_of_change(capsys, tmp_path, old, new, status, kinds):
    found, report = diff(capsys, tmp_path, old, new)
    assert (found, [change["kind"] for change in report["changes"]], report["alike"]) == (status, kinds, {})


def test_a_rewrite_that_says_the_same_is_proved_so(capsys, tmp_path):
    rewritten = diff(
        capsys,
        tmp_path,
        "index.shape[0] <= updates.shape[0]",
        "updates.numel >= 0 and updates.shape[0] + 1 > index.numel",
    )
    assert rewritten == (0, {"changes": [], "alike": {"demo.put": 4}})
