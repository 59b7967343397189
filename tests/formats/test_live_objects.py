"""Models and tensors that are in memory."""

import pickle

import numpy as np
import onnx.parser
import pytest

import infermeta as im
from infermeta.support.errors import InputError


def test_an_onnx_model():
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[n, 2] x) => (float[n, 2] y) { y = Relu(x) }'
    assert str(im.check(im.load(onnx.parser.parse_model(text))).values["y"]) == "float32[n, 2]"


def test_anything_else_is_refused():
    with pytest.raises(InputError, match=r"expected a path, .* not a dict"):
        im.load({})


def test_infer_takes_arrays():
    parts = [np.ones((2, 3), np.int32), im.Meta(["n", 3], "int32")]
    assert str(im.infer("paddle.concat", parts, 0).outputs[0]) == "int32[n + 2, 3]"
    assert im.infer("paddle.tanh", np.array(1.0)).outputs == [im.Meta([], "float64")]
    assert im.infer("onnx.Reshape", np.ones((2, 3)), np.array([3, -1])).outputs == [
        im.Meta([3, 2], "float64")
    ]


def test_paddle_s_objects():
    paddle = pytest.importorskip("paddle")
    layer, x = paddle.nn.Linear(4, 3), np.ones((2, 4), np.float32)
    with pytest.raises(InputError, match="input_spec"):
        im.load(paddle.nn.Linear(4, 3))
    spec = [paddle.static.InputSpec([-1, 4], "float32", "x")]
    graph = pickle.loads(pickle.dumps(im.load(paddle.jit.to_static(layer, input_spec=spec, full_graph=True))))
    wanted = x @ layer.weight.numpy() + layer.bias.numpy()
    np.testing.assert_allclose(im.compile(graph)({"x": x})[0], wanted, atol=1e-5)
    assert layer.training
    function = paddle.jit.to_static(doubled, input_spec=spec, full_graph=True)
    assert im.compile(im.load(function))({"x": x})[0].tolist() == (2 * x).tolist()
    assert im.infer("paddle.cast", paddle.ones([2]), paddle.int32).outputs == [im.Meta([2], paddle.int32)]
    with (
        paddle.pir_utils.IrGuard(),
        paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()),
    ):
        paddle.static.nn.fc(paddle.static.data("x", [-1, 4]), 3)
        for _ in range(2):
            report = im.check(im.load(paddle.static.default_main_program()))
            assert "float32[x_0, 3]" in map(str, report.values.values())
            paddle.static.Executor().run(paddle.static.default_startup_program())


def doubled(x):
    return 2 * x
