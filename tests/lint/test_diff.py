import json
import re
import shlex

import pytest

from infermeta.cli.main import main
from infermeta.diff import changes
from infermeta.lint.findings import infer_command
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


def diff(capsys, folder, old, new, rules=RULES):
    assert old in rules
    paths = write_rules(folder, rules, "old.yaml"), write_rules(folder, rules.replace(old, new), "new.yaml")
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


def checks_named(report, kind):
    return sorted(re.search(r"\[([\w-]+)\]", c["message"])[1] for c in report["changes"] if c["kind"] == kind)


def test_each_check_that_newly_refuses_gets_a_call_that_breaks_it(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_BUDGET", 2_000)
    old = "      - use: rows_fit(index, updates)\n"
    new = """      - use: shaped_as('index', index, updates.shape[:1])
      - use: indexable(x, 0, index)
      - use: shaped_as('updates', updates, updates.shape[:1] + x.shape[1:])
    data: {index: {indexes: "x.shape[0]"}}
"""
    status, report = diff(capsys, tmp_path, old, new, RULES.partition("    compute:")[0])
    wanted = ["empty-axis", "index-range", "operand-shape", "operand-shape"]
    assert (status, checks_named(report, "refused"), len(report["changes"])) == (1, wanted, 4)
    for change in report["changes"]:
        words = shlex.split(infer_command("demo.put", change["counterexample"]))[1:]
        assert main([*words, "--rules", str(tmp_path / "old.yaml")]) == 0
        assert main([*words, "--rules", str(tmp_path / "new.yaml")]) == 1
        assert change["message"].partition("] ")[2] in "".join(capsys.readouterr())
    assert main(["diff", str(tmp_path / "new.yaml"), str(tmp_path / "old.yaml"), "--format", "json"]) == 0
    assert checks_named(json.loads(capsys.readouterr().out), "accepted") == wanted


FED = """
ops:
  fill:
    inputs: {x: {type: float32, also: data}}
    attrs:
      axes: {type: "list[int]", operand: indices}
      count: {type: int, operand: int64, counts_outputs: true}
    operands: [x, axes, count]
    outputs:
      first: {shape: x.shape, dtype: float32}
      second: {shape: x.shape, dtype: float32}
"""


@pytest.mark.parametrize(
    ("old", "new", "kind", "said", "fed"),
    [
        ("[x, axes, count]", "[x, axes]", "refused", "count is no operand any more", None),
        ("[x, axes, count]", "[x, count, axes]", "reordered", "a node took (x, axes, count)", None),
        ("operand: indices", "operand: int64", "refused", "[dtype] axes is int32", "int32[1] = [1]"),
        ("operand: indices", "operand: indices, ranks: [1]", "refused", "must be 1-D", "int64[] = [1]"),
        ("operand: indices", "operand: integers", "accepted", "it broke [dtype] axes", "int16[1] = [1]"),
        (
            "    operands:",
            "    stored_scalars: [count]\n    operands:",
            "refused",
            "count must now be 0-D",
            None,
        ),
        (", also: data", "", "refused", "no longer name x as data", None),
        (", counts_outputs: true", "", "refused", "a node's number of outputs", None),
        (
            "      first:",
            "      zeroth: {shape: x.shape, dtype: float32}\n      first:",
            "reordered",
            "it gave (first",
            None,
        ),
    ],
)
def test_a_change_to_what_a_node_may_feed(capsys, tmp_path, old, new, kind, said, fed):
    status, report = diff(capsys, tmp_path, old, new, FED)
    (change,) = [change for change in report["changes"] if change["kind"] != "differs"]
    assert (status, change["kind"]) == (kind != "accepted", kind)
    assert said in change["message"]
    assert (change["counterexample"] or {}).get("axes") == fed


def test_strings_are_compared_too(capsys, tmp_path):
    rules = """
ops:
  word:
    inputs: {x: float64}
    outputs: {out: {shape: "[1]", dtype: string}}
    compute: {out: "literal(['yes'], [1], string)"}
"""
    status, report = diff(capsys, tmp_path, "'yes'", "'no'", rules)
    assert (status, [change["kind"] for change in report["changes"]]) == (1, ["differs"])
