import unittest

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser
from onnx.backend.test import BackendTest

import infermeta as im
from infermeta import onnx_backend
from support.onnx_cases import node_cases

X, Y = np.float32([[1, 2], [3, 4]]), np.float32([10, 20])


def model_of(body, opset=18):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> model {body}')


def two_outputs():
    return model_of(
        "(float[n, 2] x, float[2] y) => (float[n, 2] s, float[n, 2] d) { s = Add(x, y) d = Sub(x, y) }"
    )


@pytest.mark.parametrize("inputs", [[X, Y], (X, numpy_helper.from_array(Y)), {"y": Y, "x": X}])
def test_inputs_come_in_order_or_by_name(inputs):
    outputs = onnx_backend.prepare(two_outputs()).run(inputs)
    np.testing.assert_array_equal(outputs[0], X + Y, strict=True)
    np.testing.assert_array_equal(outputs["d"], X - Y, strict=True)


def test_an_initializer_takes_no_array():
    model = two_outputs()
    model.graph.initializer.append(numpy_helper.from_array(Y, "y"))
    np.testing.assert_array_equal(onnx_backend.run_model(model, X)["s"], X + Y)


def test_a_node_runs_at_the_given_opset():
    softmax, zeros = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), np.float32)
    assert onnx_backend.run_node(softmax, [zeros])[0].max() == 0.5
    assert onnx_backend.run_node(softmax, [zeros], opset_version=11)[0].max() == 0.25


def test_an_input_that_a_node_leaves_out_takes_no_array():
    clip = helper.make_node("Clip", ["x", "", "high"], ["y"])
    np.testing.assert_array_equal(onnx_backend.run_node(clip, [X, np.float32(2)])[0], np.minimum(X, 2))


def test_devices():
    assert onnx_backend.supports_device("CPU")
    assert not onnx_backend.supports_device("TPU")
    if onnx_backend.supports_device("CUDA"):
        np.testing.assert_array_equal(onnx_backend.run_model(two_outputs(), [X, Y], "CUDA")[0], X + Y)
    else:
        with pytest.raises(im.InfermetaError, match=r"(?i)cuda"):
            onnx_backend.prepare(two_outputs(), "CUDA")


def test_a_model_that_cannot_run_is_not_compatible():
    decoder = model_of("(uint8[n] file) => (uint8[h, w, 3] image) { image = ImageDecoder(file) }", 20)
    assert onnx_backend.is_compatible(two_outputs())
    assert not onnx_backend.is_compatible(decoder)
    odd = two_outputs()
    odd.graph.initializer.add(name="weight", data_type=999, dims=[1], raw_data=b"1234")
    assert not onnx_backend.is_compatible(odd)


@pytest.mark.parametrize("device", ["CUDA", "CUDA:1", "TPU"])
def test_no_model_is_compatible_with_a_device_that_is_missing(device):
    assert onnx_backend.is_compatible(two_outputs(), device) == onnx_backend.supports_device(device)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: onnx_backend.prepare("model.onnx"), "expected a model"),
        (lambda: onnx_backend.is_compatible("model.onnx", "TPU"), "expected a model"),
        (lambda: onnx_backend.prepare(two_outputs(), "TPU"), "no device 'TPU'"),
        (lambda: onnx_backend.run_model(two_outputs(), [X]), r"takes 2 inputs \(x, y\), not 1"),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(im.InputError, match=message):
        call()


def test_onnx_s_own_runner_takes_the_module():
    node_cases()  # the runner would collect them with warnings
    cases = BackendTest(onnx_backend).include("^test_relu_cpu$").test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestResult()
    cases("test_relu_cpu").run(result)
    assert (result.testsRun, result.skipped, result.errors, result.failures) == (1, [], [], [])
