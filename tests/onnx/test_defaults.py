"""Initializers that are inputs too."""

import pickle

import numpy as np
import pytest
from onnx import parser

import infermeta as im
from infermeta import onnx_backend

MODEL = """
<ir_version: {version}, opset_import: ["": 8]>
model (float[n, 6] x, int64[2] shape, float[k] gain) => (y) <int64[2] shape = {{-1, 3}}, float[1] gain = {{2}}> {{
  laid = Reshape(x, shape)
  y = Mul(laid, gain)
}}
"""
X = np.ones((1, 6), np.float32)


def model(version=8):
    return parser.parse_model(MODEL.format(version=version))


def test_a_check_uses_the_defaults_and_says_so():
    report = im.check(onnx_backend.read_model(model())).to_json()
    assert list(report["inputs"]) == ["x"]
    assert {name: meta["shape"] for name, meta in report["defaults"].items()} == {"shape": [2], "gain": ["k"]}
    assert report["values"]["y"]["shape"] == ["2*n", 3]


def test_a_default_that_is_pinned_becomes_an_input():
    graph = onnx_backend.read_model(model())
    report = im.check(graph, inputs={"gain": ["k"]})
    assert list(report.inputs) == ["x", "gain"] and list(report.to_json()["defaults"]) == ["shape"]
    assert [k for k in range(1, 6) if all(eval(str(g), {"k": k}) for g in report.constraints)] == [1, 3]
    assert im.check(graph, inputs={"shape": [2]}).values["laid"].static_shape == (-1, -1)
    assert im.check(graph, inputs={"gain": [3]}, grad=1).values["gain@GRAD"].shape == (3,)


def test_a_run_may_replace_any_of_them():
    run = pickle.loads(pickle.dumps(im.compile(onnx_backend.read_model(model()))))
    gain, shape = np.float32([1, 2, 3]), np.int64([6, 1])
    assert run({"x": X, "gain": gain})[0].tolist() == [[1, 2, 3]] * 2
    assert run({"x": X, "shape": shape})[0].tolist() == [[2]] * 6
    assert run({"x": X})[0].tolist() == [[2] * 3] * 2
    assert onnx_backend.prepare(model()).run({"x": X, "gain": gain, "shape": shape})[0].shape == (6, 3)
    with pytest.raises(im.RuleError, match=r"gain is float64\[3\], but the model takes float32\[k\]"):
        run({"x": X, "gain": np.ones(3)})


def test_before_ir_version_4_they_are_constants():
    graph = onnx_backend.read_model(model(3))
    assert not im.check(graph).to_json()["defaults"]
    with pytest.raises(im.InputError, match="no input gain"):
        im.compile(graph)({"x": X, "gain": np.float32([1])})
