"""The script that docs/ci.md gives for a CI step and a pre-commit hook, in a repository of its own."""

import os
import shlex
import subprocess
import sys

from support.command import ROOT, UNET


def test_the_gate_passes_a_new_model_and_stops_a_narrower_one(tmp_path):
    (tools := tmp_path / "bin").mkdir()
    (tools / "infermeta").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m infermeta "$@"\n')
    (tools / "infermeta").chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}

    def run(*words):
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)

    def gate(base):
        return run("sh", ROOT / "examples" / "model_gate.sh", base, "my net.yaml")

    run("git", "init")
    (tmp_path / "my net.yaml").write_text(UNET.read_text())
    assert gate("HEAD").returncode == 0
    run("git", "add", "my net.yaml")
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Add the model")
    (tmp_path / "my net.yaml").write_text(UNET.read_text().replace("[batch, 3", "[1, 3"))
    narrower = gate("HEAD")
    assert narrower.returncode == 1 and "now refuses batch = 2" in narrower.stdout
    assert gate("no-such-branch").returncode == 2
