import json
import shlex
from pathlib import Path

import pytest

from infermeta.cli.main import main
from infermeta.language.evaluate.rule import Registry
from infermeta.lint.linter import lint_files
from support.rule_text import write_rules

FAULTY = Path(__file__).parent / "faulty"
PLAIN = """
  {name}:
    inputs: {{x: floats}}
    attrs: {{count: int}}
    require:
      - {{id: count, that: count >= {least}}}
    outputs:
      out: {{shape: "{shape}", dtype: x.dtype}}
"""


def ops(**settings):
    return "ops:" + "".join(
        PLAIN.format(name=name, least=least, shape=shape) for name, (least, shape) in settings.items()
    )


def run(capsys, *words):
    status = main(list(map(str, words)))
    return status, capsys.readouterr().out


def test_text_marks_the_place_and_gives_a_command_that_replays(capsys):
    status, text = run(capsys, "lint", FAULTY / "negative-above-a-constant.yaml")
    head, source, mark, command = text.splitlines()[:4]
    assert status == 1
    assert head.endswith(
        "negative-above-a-constant.yaml:13:17: error [negative-dim] demo.op gives a size below 0: -1"
    )
    assert source[mark.index("^") :].startswith("[x.shape[0], 512 - x.shape[1]]")
    words = shlex.split(command.strip().removeprefix("$ infermeta "))
    assert words[:3] == ["infer", "demo.op", "x=float64[1, 513]"]
    assert main(words) == 2
    assert "a size below 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "op", "smallest"),
    [
        ("fourth-axis-unchecked", "demo.op", ["float64[1, 1, 1, 1]", "float64[1, 1, 1, 2]"]),
        ("odd-split", "demo.op", ["float64[1, 1001]"]),
        ("broadcast-as-max", "demo.op", ["float64[0]", "float64[1]"]),
        ("older-version", "demo.op@1", ["float64[1, 1, 1, 1, 1, 1]"]),
    ],
)
def test_json_has_the_smallest_counterexample(capsys, name, op, smallest):
    (finding,) = json.loads(run(capsys, "lint", FAULTY / f"{name}.yaml", "--format", "json")[1])["findings"]
    assert set(finding) == {"code", "severity", "op", "file", "line", "column", "message", "counterexample"}
    assert (finding["op"], sorted(finding["counterexample"].values())) == (op, smallest)


def test_sarif_names_the_rule_and_the_place(capsys, monkeypatch):
    monkeypatch.chdir(FAULTY)
    (sarif,) = json.loads(run(capsys, "lint", "zero-groups.yaml", "--format", "sarif")[1])["runs"]
    (result,), line = sarif["results"], Path("zero-groups.yaml").read_text().splitlines()[12]
    assert sarif["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "partial"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "zero-groups.yaml"},
        "region": {"startLine": 13, "startColumn": 15, "endLine": 13, "endColumn": len(line) + 1},
    }
    assert "groups=0" in result["message"]["text"]
    assert all(
        rule["fullDescription"]["text"] and rule["help"]["text"] for rule in sarif["tool"]["driver"]["rules"]
    )


def test_a_sarif_fingerprint_survives_new_lines_and_tells_equal_lines_apart(capsys, tmp_path):
    def fingerprints(**settings):
        (sarif,) = json.loads(
            run(capsys, "lint", write_rules(tmp_path, ops(**settings)), "--format", "sarif")[1]
        )["runs"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in sarif["results"]]

    before = fingerprints(first=(-1, "[count]"), second=(-1, "[count]"))
    assert len(set(before)) == 2
    assert fingerprints(sound=(0, "[1]"), first=(-1, "[count]"), second=(-1, "[count]")) == before


def test_a_warning_alone_is_no_failure(capsys):
    status, text = run(capsys, "lint", FAULTY / "same-logic-twice.yaml")
    assert (status, "warning [duplicate]" in text) == (0, True)


def test_quick_reads_the_text_and_the_examples_only(capsys):
    assert run(capsys, "lint", "--quick", FAULTY / "zero-groups.yaml") == (0, "no findings\n")
    assert run(capsys, "lint", "--quick", FAULTY / "example-breaks-another-check.yaml")[0] == 1


def test_the_summary_tells_a_proof_from_a_search(capsys, tmp_path):
    path = write_rules(tmp_path, ops(plain=(0, "[count]"), endless=(0, "[len(range(count))]")))
    status, text = run(capsys, "lint", path, "--format", "json")
    assert status == 0
    assert json.loads(text)["summary"] == {
        "proved": {"demo.plain": 4},
        "searched": ["demo.endless"],
        "unexamined": {},
        "proved_in_part": {},
    }


def test_processes_find_what_one_does(tmp_path):
    path = write_rules(tmp_path, ops(**{f"op{least + 2}": (least, "[count]") for least in range(-2, 2)}))
    alone, spread = (lint_files(Registry(), [path], processes=count) for count in (1, 2))
    assert [finding.op for finding in alone.findings] == ["demo.op0", "demo.op1"]
    assert spread == alone


@pytest.mark.parametrize("words", [["no-such-file.yaml"], ["--effort", "0"]])
def test_unusable_arguments(capsys, words):
    assert main(["lint", *words]) == 2
    assert capsys.readouterr().err.startswith("error: ")
