"""Each op's form before opset 7, against onnxruntime's result for the same thing in today's form."""

import numpy as np
import onnxruntime
import pytest
from onnx import parser

import infermeta as im
from infermeta import onnx_backend

MODEL = """<ir_version: 8, opset_import: ["": {opset}]>
g (float[n, 3, 2, 4] x) => (y)
<float[3] c = {{1, 2, 4}}, float[3, 1, 1] laid = {{1, 2, 4}}, float[4] d = {{1, 0.5, 2, 3}}, float two = {{2}},
 float[2] halves = {{1, 3}}, float[1, 3, 4] w = {{1, 0, 0, 1, 0, 2, 0, 0, 1, 0, 1, 0}},
 float[1, 3, 3] r = {{1, 0, 0, 0, 1, 0, 0, 1, 1}}, float[4, 4] m = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2}}>
{{ {nodes} }}"""


def ints(*items):
    return f"k = Constant<value_ints = {list(items)}>()"


FORMS = [
    *[
        (6, f"y = {op}<broadcast = 1, axis = 1>(x, c)", f"y = {op}(x, laid)")
        for op in ("Sub", "Div", "Pow", "Less")
    ],
    (1, "y = Add<broadcast = 1, consumed_inputs = [0, 0]>(x, d)", "y = Add(x, d)"),
    (1, "y = Mul<broadcast = 1>(x, two)", "y = Mul(x, two)"),
    (
        1,
        "a = Less(x, x)  b = Greater<broadcast = 1>(d, two)  y = Or<broadcast = 1>(a, b)",
        "a = Less(x, x)  b = Greater(d, two)  y = Or(a, b)",
    ),
    (6, "y = PRelu(x, c)", "y = PRelu(x, laid)"),
    (1, "a = Relu<consumed_inputs = [0]>(x)  y = Sum(a, x)", "a = Relu(x)  y = Sum(a, x)"),
    (1, "y = Clip<max = 2.0>(x)", "y = Min(x, two)"),
    (1, "y = Selu(x)", "y = Selu<alpha = 1.6732, gamma = 1.0507>(x)"),
    (
        6,
        "a = Flatten<axis = 3>(x)  y = Gemm<broadcast = 1>(a, m, d)",
        "a = Flatten<axis = 3>(x)  y = Gemm(a, m, d)",
    ),
    (6, "y = Dropout<is_test = 1>(x)", "y = Identity(x)"),
    (
        6,
        "y = BatchNormalization<is_test = 1, spatial = 0>(x, c, c, c, c)",
        "y = BatchNormalization(x, c, c, c, c)",
    ),
    (1, "y = AveragePool<kernel_shape = [2, 2], pads = [1, 0, 0, 1]>(x)", None),
    (1, "y = LpPool<kernel_shape = [2, 2], p = 3.0>(x)", "y = LpPool<kernel_shape = [2, 2], p = 3>(x)"),
    (1, 'y = Cast<to = "INT32">(x)', "y = Cast<to = 6>(x)"),
    (1, "y = Concat(x, x)", "y = Concat<axis = 1>(x, x)"),
    (1, "y = Reshape<shape = [0, -1]>(x)", f"{ints(0, -1)}  y = Reshape(x, k)"),
    (1, "a, y = Split<axis = 3>(x, halves)", f"{ints(1, 3)}  a, y = Split<axis = 3>(x, k)"),
    (1, "a, y = Split<axis = 3, split = [1, 3]>(x)", f"{ints(1, 3)}  a, y = Split<axis = 3>(x, k)"),
    (1, "y = Tile(x, two, two)", f"{ints(1, 1, 2, 1)}  y = Tile(x, k)"),
    (
        1,
        "y = Pad<paddings = [0, 0, 1, 0, 0, 0, 0, 2], value = 2.0>(x)",
        f"{ints(0, 0, 1, 0, 0, 0, 0, 2)}  y = Pad(x, k, two)",
    ),
    (
        1,
        'y = Upsample<height_scale = 2.0, width_scale = 1.5, mode = "bilinear">(x)',
        "s = Constant<value_floats = [1.0, 1.0, 2.0, 1.5]>()"
        'y = Resize<mode = "linear", coordinate_transformation_mode = "asymmetric">(x, , s)',
    ),
    (
        1,
        "a = ReduceMax<axes = [1], keepdims = 0>(x)  y = RNN<hidden_size = 3, output_sequence = 1>(a, w, r)",
        "a = ReduceMax<axes = [1], keepdims = 0>(x)  y = RNN<hidden_size = 3>(a, w, r)",
    ),
]


def model_of(opset, nodes):
    return parser.parse_model(MODEL.format(opset=opset, nodes=nodes))


@pytest.mark.parametrize(("opset", "early", "today"), FORMS, ids=[form[1][:40] for form in FORMS])
def test_an_early_form_gives_what_the_later_one_gives(opset, early, today):
    x = np.random.default_rng(0).normal(0, 2, (2, 3, 2, 4)).astype("f4")
    (expected,) = onnxruntime.InferenceSession(model_of(17, today or early).SerializeToString()).run(
        None, {"x": x}
    )
    graph = onnx_backend.read_model(model_of(opset, early))
    report = im.check(graph)
    assert (report.diagnostics, report.constraints) == ([], [])
    assert tuple(eval(str(dim), {"n": 2}) for dim in report.values["y"].shape) == expected.shape
    np.testing.assert_allclose(im.compile(graph)({"x": x})[0], expected, 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        ("y = Add(x, d)", "same-shape"),
        ("y = Add<broadcast = 1>(x, c)", "broadcast"),
        ("y = Add<broadcast = 1>(d, x)", "broadcast-axis"),
    ],
)
def test_nothing_broadcasts_as_in_numpy(nodes, code):
    assert [error.code for error in im.check(onnx_backend.read_model(model_of(6, nodes))).errors] == [code]
