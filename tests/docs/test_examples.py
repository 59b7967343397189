import json
import runpy

import numpy as np

from support.command import ROOT, TAGGER, command


def test_training_lowers_the_loss():
    losses = runpy.run_path(str(ROOT / "examples" / "train_swiglu.py"))["train"]()
    assert losses[-1] < losses[0] / 10


def test_the_tagger_gives_what_paddle_gave(tmp_path):
    outcome = command("run", TAGGER, "--inputs", TAGGER / "inputs.npz", "-o", tmp_path / "out.npz")
    assert (outcome.status, outcome.err) == (0, "")
    with np.load(tmp_path / "out.npz") as outputs:
        (scores,) = outputs.values()
    np.testing.assert_allclose(scores, np.load(TAGGER / "expected.npy"), rtol=1e-4, atol=1e-6)


def test_the_plan_is_in_the_json_of_a_run_only_when_asked_for():
    call = "run", ROOT / "examples/pairs.yaml", "--inputs", ROOT / "examples/pairs.npz", "--format", "json"
    assert "plan" not in json.loads(command(*call).out)
    assert "check (m*n) % 2 == 0" in json.loads(command(*call, "--show-plan").out)["plan"]
