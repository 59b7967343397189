"""The command in surroundings that only a process of its own can have."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from support.command import UNET

CHECK = [sys.executable, "-m", "infermeta", "check"]


def test_external_data_is_found_whatever_the_locale(tmp_path):
    header = '<ir_version: 10, opset_import: ["": 18]>'
    model = onnx.parser.parse_model(header + "g (float[6] x) => (y) { y = Reshape(x, s) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([2, 3]), "s"))
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="mod\xe8le.data", size_threshold=0
    )
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*CHECK, tmp_path / "m.onnx"], env=plain, capture_output=True, text=True)
    assert done.returncode == 0 and "float32[2, 3]" in done.stdout


@pytest.mark.parametrize(("closed", "model", "status"), [(1, UNET, 0), (2, "missing.onnx", 2)])
def test_a_closed_stream_changes_neither_the_status_nor_the_other_stream(closed, model, status):
    done = subprocess.run([*CHECK, model], capture_output=True, preexec_fn=lambda: os.close(closed))
    assert (done.returncode, done.stdout, done.stderr) == (status, b"", b"")


def test_output_that_cannot_be_written_is_one_line_of_error():
    with open(UNET) as read_only:
        done = subprocess.run([*CHECK, UNET], stdout=read_only, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.startswith("error: ") and done.stderr.count("\n") == 1
