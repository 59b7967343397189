"""Each file in faulty/ is a rule with one fault, and its sound twin.

`# finds: CODE` marks the line that lint must point to. `# sound: TEXT` gives what that line is in the twin.
"""

import re
from pathlib import Path

import pytest

from infermeta.explore.calls import OpCall
from infermeta.language.evaluate.infer import read_arguments
from infermeta.language.evaluate.rule import Registry
from infermeta.lint import linter
from infermeta.lint.findings import CODES
from infermeta.support.errors import RuleFault

FILES = sorted((Path(__file__).parent / "faulty").glob("*.yaml"))
FINDS = re.compile(r"# finds: ([\w-]+)")


@pytest.fixture(autouse=True)
def budget_of_a_shipped_op(monkeypatch):
    monkeypatch.setattr(linter, "WORK_SHARED", 0)


def lint(path):
    registry = Registry()
    return registry, linter.lint_files(registry, [path])


def call(registry, finding):
    rule = registry.rule(finding.op)
    return OpCall.of(rule, read_arguments(rule, finding.counterexample))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_fault_is_found_and_its_twin_is_clean(path, tmp_path):
    text, twin = path.read_text(), tmp_path / "sound.yaml"
    twin.write_text(re.sub(r"(?m)^( *).*# sound: ?(.*)$", r"\1\2", text))
    wanted = {(m[1], at) for at, line in enumerate(text.splitlines(), 1) if (m := FINDS.search(line))}
    (faulty, report), (sound, twin_report) = lint(path), lint(twin)
    assert {(finding.code, finding.place.line) for finding in report.findings} == wanted
    assert twin_report.findings == []
    assert not twin_report.coverage.unexamined
    (finding,) = report.findings
    if finding.code in ("partial", "negative-dim"):
        with pytest.raises(RuleFault) as raised:
            call(faulty, finding)
        assert raised.value.code == finding.code
    elif finding.code.startswith(("compute", "grad")):
        assert call(faulty, finding).breaks is None
        assert finding.code != "compute-rejects" or call(sound, finding).breaks
    else:
        assert finding.counterexample is None


def test_every_code_has_a_faulty_rule():
    assert {code for path in FILES for code in FINDS.findall(path.read_text())} == set(CODES)
