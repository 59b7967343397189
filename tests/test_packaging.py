"""The wheel holds all that the commands need, wherever they are run from."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
TAGGER = ROOT / "examples" / "tagger"


def test_the_wheel_checks_and_runs_a_model_from_another_folder(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    packages = sorted(path.name for path in site.iterdir() if path.suffix != ".dist-info")
    assert packages == ["infermeta", "infermeta_numba", "infermeta_rules"]

    def python(*words):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=environment, text=True)

    assert str(site) in python("-m", "infermeta", "explain", "paddle.add", "--format", "json")
    assert "ids_1 <= 32" in python("-m", "infermeta", "check", TAGGER / "tagger.json")
    python(
        "-m", "infermeta", "run", TAGGER / "tagger.json", "--inputs", TAGGER / "inputs.npz", "-o", "out.npz"
    )
    (scores,) = np.load(tmp_path / "out.npz").values()
    np.testing.assert_allclose(scores, np.load(TAGGER / "expected.npy"), atol=1e-5)
