"""A loaded graph can be sent to another process."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from onnx.numpy_helper import from_array

import infermeta as im
from infermeta.formats.onnx import file as onnx_file
from infermeta.graph.model import Constant, InMemory
from infermeta.symbolic.unknown import UNKNOWN
from support.model_files import save_onnx

SAVED = Path(__file__).with_name("saved")
YAML = """
format: 1
inputs: {x: 'float32[n, 2]'}
constants:
  w: float32[2] = 0.5
  empty: float32[2]
nodes:
  - {op: onnx.Add, inputs: [x, w], outputs: y}
outputs: [y]
"""
WORKER = """
import pickle, sys
import infermeta as im
graph, meta = pickle.load(sys.stdin.buffer)
assert meta in {im.Meta(["n", 2], "float32")}
report = im.check(graph)
print(report.ok, report.values["y"] == meta)
"""


def sent(value):
    return pickle.loads(pickle.dumps(value))


def assert_same_constants(graph):
    copy = sent(graph)
    assert list(copy.constants) == list(graph.constants) != []
    for name, constant in graph.constants.items():
        assert copy.constants[name].meta == constant.meta
        np.testing.assert_array_equal(copy.constants[name].read(), constant.read(), strict=True)


@pytest.mark.parametrize("name", ["flow.json", "flow.pdmodel", "layers.json", "layers.pdmodel"])
def test_a_paddle_program_runs_as_before(name):
    graph = sent(im.load(SAVED / name))
    with np.load((SAVED / name).with_suffix(".npz")) as recorded:
        np.testing.assert_allclose(im.compile(graph)({"x": recorded["x"]})[0], recorded["y"], rtol=1e-4)


def test_onnx_weights_stay_in_their_file(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_file, "SKIM_FROM_BYTES", 0)
    sparse = helper.make_sparse_tensor(from_array(np.float32([3])), from_array(np.int64([1])), [40])
    values = {"weight": from_array(np.ones(1 << 20, np.float32)), "small": from_array(np.int64([1, 2]))}
    nodes = [
        *[helper.make_node("Constant", [], [name], value=value) for name, value in values.items()],
        helper.make_node("Constant", [], ["sparse"], sparse_value=sparse),
        helper.make_node("Relu", ["x"], ["y"]),
    ]
    graph = im.load(save_onnx(tmp_path / "model.onnx", nodes))
    assert len(pickle.dumps(graph)) < 10_000
    assert_same_constants(graph)


def test_a_yaml_graph_is_checked_in_a_process_with_other_hashes(tmp_path):
    (tmp_path / "graph.yaml").write_text(YAML)
    graph = im.load(tmp_path / "graph.yaml")
    meta = im.check(graph).values["y"]
    hash(meta)
    done = subprocess.run(
        [sys.executable, "-c", WORKER],
        input=pickle.dumps((graph, meta)),
        env={**os.environ, "PYTHONHASHSEED": "1"},
        capture_output=True,
    )
    assert done.stdout.split() == [b"True", b"True"], done.stderr
    with pytest.raises(im.InputError, match="'empty' has no elements"):
        sent(graph).constants.pop("empty").read()
    del graph.constants["empty"]
    assert_same_constants(graph)


def test_an_array_in_memory_and_unknown_survive():
    constant = sent(Constant(im.Meta([2], "int64"), InMemory(np.int64([4, 5]))))
    assert constant.read().tolist() == [4, 5]
    assert sent(UNKNOWN) is UNKNOWN
