"""The command for a machine that has a GPU and little time."""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

bring_up = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "cuda_bring_up.py"))
)


def python(code):
    return [sys.executable, "-uSc", code]


def test_it_goes_on_after_a_failure_and_after_a_step_that_hangs(tmp_path):
    steps = [
        bring_up.Step("fails", 10**6, python("raise SystemExit('the cause')")),
        bring_up.Step("hangs", 1, python("import time; time.sleep(3600)")),
        bring_up.Step("absent", 1, ["no-such-sanitizer"], is_optional=True),
        bring_up.Step("times", 10**6, python("print('noise\\n| add | 3 |')"), is_benchmark=True),
    ]
    assert not bring_up.run(steps, tmp_path, 600, os.environ)
    rows = [line.split(" | ")[:2] for line in (tmp_path / "table.md").read_text().splitlines()[2:] if line]
    assert [outcome for _, outcome in rows] == ["failed", "out of time", "not installed", "passed", "3 |"]
    assert "==== fails\nthe cause\n| fails | failed" in (tmp_path / "log.txt").read_text()
    assert bring_up.run(steps[2:], tmp_path, 600, os.environ)


def test_it_needs_no_installed_infermeta(tmp_path):
    code = (
        "import importlib.metadata as m, importlib.util as u;"
        "print(m.entry_points(group='infermeta.backends')['cuda'].value, u.find_spec('infermeta').origin)"
    )
    printed = subprocess.check_output(python(code), env=bring_up.from_the_clone(tmp_path), text=True)
    assert printed.split() == [
        "infermeta_numba.gpu:backend",
        str(bring_up.ROOT / "engine/infermeta/__init__.py"),
    ]
