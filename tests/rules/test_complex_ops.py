"""Every shipped op that admits complex numbers runs on them with the right gradient, or says that it cannot.

To save time, a plan is made for the sizes of its call and run with NumPy. INFERMETA_TEST_ALL=1 runs it as a user does.
paddle_results/complex.jsonl holds Paddle's own values.
"""

import re
from functools import cache
from random import Random

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import infermeta as im
from infermeta import onnx_backend
from infermeta.explore import gradient_check
from infermeta.explore.calls import Drawer
from infermeta.explore.data import draw_data
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.language.syntax.specs import backward_name
from infermeta.meta import Meta
from infermeta.runtime import arrays, functions
from infermeta.support.dtypes import COMPLEX
from infermeta.support.errors import UnsupportedError
from support.kernels import TEST_ALL
from support.paddle_results import spelt_out

paddle = im.ops.paddle
Z = np.array([1 + 2j, -3 + 0.5j])
UNSUPPORTED = {"com_microsoft.Unique", "onnx.GridSample"}
# They refuse the modes that need an order, a product in place, or a blend.
PARTLY_UNSUPPORTED = {"max", "min", "prod", "mul", "linear", "cubic"}
# No call is drawn of the first, which needs dtypes of one width. The next take or give containers. The last have
# vectors whose phases are free, and test_linear_algebra.py measures what does not hang on those.
TESTED_APART = re.compile(
    r"onnx\.(BitCast|Optional.*|Sequence.*|.*Sequence(?<!ReverseSequence))|paddle\.(eig|eigh|eigvalsh|qr|svd)"
)
# A draw has no slope, and the others are scaled or cut on purpose.
NO_SLOPE = {"paddle.gaussian_inplace", "paddle.embedding_with_scaled_gradient", "prim.stop_gradient"}


def admits_complex(rule):
    """An input of any dtype at all counts only as the first. Elsewhere it is a cotangent, or scratch space."""
    inputs = [each for at, each in enumerate(rule.signature.inputs) if at == 0 or "int4" not in each.dtypes]
    return rule.runs and not rule.holds_graph and any("complex128" in each.dtypes for each in inputs)


OPS = [
    op for op in DEFAULT.names("ops") if admits_complex(DEFAULT.rule(op)) and not TESTED_APART.fullmatch(op)
]


@pytest.fixture
def cheap_plans(monkeypatch, without_compiling):
    @cache
    def planned(operation, signature, backend):
        return functions.CompiledFunction(DEFAULT, DEFAULT.generation, operation, signature, backend)

    def compiled(operation, arguments, backend):
        return planned(operation, map_leaves(lambda array: array.meta, arguments, arrays.Array), backend)

    if not TEST_ALL:
        monkeypatch.setattr(arrays, "compiled", compiled)


def is_complex_and_not_empty(call):
    metas = leaves((call.arguments, tuple(call.outputs)), Meta)
    has_complex = any(meta.dtype in COMPLEX for meta in leaves(call.arguments, Meta))
    return call.can_run() and has_complex and not any(0 in meta.shape for meta in metas)


def drawn_calls(rule):
    random, drawer = Random(0), Drawer(rule, ("complex128", "int64", "bool"))
    for turn in range(20):
        call = drawer.valid(random, is_complex_and_not_empty)
        yield call, draw_data(rule, call.arguments, np.random.default_rng(turn))


def assert_backward_op_agrees(rule, arguments):
    """Paddle's own gradient op may have a formula of its own, which needs its conjugates."""
    backward = DEFAULT.find(backward_name(f"{rule.name}_grad"))
    if (
        backward is None
        or not backward.runs
        or "compute" not in DEFAULT.backward_entry(f"{rule.name}_grad").stated
    ):
        return
    values = dict(zip(rule.signature.positions, arguments, strict=True))
    values |= dict(zip(rule.output_names, gradient_check.run(rule, arguments), strict=True))
    (values["out_grad"],) = gradient_check.random_like([values["out"]], np.random.default_rng(0))
    ours, derived = (
        gradient_check.run(
            each, each.signature.bind((), {name: values.get(name) for name in each.signature.positions})
        )
        for each in (backward, DEFAULT.rule(f"{rule.name}_grad"))
    )
    for result, wanted in zip(spelt_out(ours), spelt_out(derived), strict=True):
        np.testing.assert_allclose(result, wanted, 1e-5, 1e-9, strict=True)


@pytest.mark.usefixtures("cheap_plans")
@pytest.mark.parametrize("op", OPS)
def test_an_op_runs_with_the_right_gradient(op):
    rule = DEFAULT.rule(op)
    for call, arguments in drawn_calls(rule):
        try:
            results = gradient_check.run(rule, arguments)
        except UnsupportedError:
            if op in UNSUPPORTED:
                return None
            assert PARTLY_UNSUPPORTED & {each for each in arguments if isinstance(each, str)}
            continue
        if op in NO_SLOPE or not any(result is not None and result.dtype.kind in "fc" for result in results):
            return None
        active = [at for at, name in enumerate(gradient_check.differentiable(rule, call.arguments)) if name]
        function, given = gradient_check.as_function(rule, arguments), leaves(arguments, np.ndarray)
        verdict = gradient_check.wrong_slope(rule, function, given, active, np.random.default_rng(0))
        assert verdict.wrong is None, call.given
        if verdict.compared:
            # Paddle's sign_grad gets no x, and gives zeros.
            return None if op == "paddle.sign" else assert_backward_op_agrees(rule, arguments)
    pytest.fail("no slope was compared")


def test_containers_hold_complex_numbers():
    onnx = im.ops.onnx
    pieces = onnx.SequenceInsert(onnx.SplitToSequence(Z), Z)
    assert onnx.ConcatFromSequence(pieces, axis=0).tolist() == [*Z, *Z]
    assert onnx.SequenceAt(onnx.SequenceConstruct([Z, -Z]), np.array(1)).tolist() == (-Z).tolist()
    assert onnx.OptionalGetElement(onnx.Optional(Z)).tolist() == Z.tolist()


def test_the_bits_of_a_complex_number():
    assert im.ops.onnx.BitCast(Z, to=TensorProto.COMPLEX128).tolist() == Z.tolist()
    narrow = Z.astype(np.complex64)
    assert im.ops.onnx.BitCast(narrow, to=TensorProto.INT64).tolist() == narrow.view(np.int64).tolist()


def test_an_onnx_model_holds_complex_weights():
    ports = [[helper.make_tensor_value_info(name, TensorProto.COMPLEX128, ["n"])] for name in "xy"]
    listed = helper.make_tensor("listed", TensorProto.COMPLEX128, [2], Z[::-1])
    nodes = [
        helper.make_node("Constant", [], ["c"], value=listed),
        helper.make_node("Concat", ["x", "w", "c"], ["y"], axis=0),
    ]
    ports[1][0].type.tensor_type.shape.dim[0].dim_param = "m"
    model = helper.make_model(helper.make_graph(nodes, "joined", *ports, [numpy_helper.from_array(-Z, "w")]))
    assert onnx_backend.run_model(model, [Z])[0].tolist() == [*Z, *-Z, *Z[::-1]]


def test_unique_sorts_by_the_real_part_first():
    x = np.array([1 + 2j, 1j, 1 + 1j, 1j])
    assert im.ops.onnx.Unique(x)[0].tolist() == np.unique(x).tolist()


def test_the_parts_need_an_axis():
    with pytest.raises(UnsupportedError, match="up to a rank of 63"):
        paddle.assign(np.ones([1] * 64, complex))


def test_a_norm_is_that_of_the_magnitudes():
    assert paddle.frobenius_norm(np.array([3j, 4]), [0], False, False) == pytest.approx(5)


def test_a_python_complex_is_an_operand():
    for x in (Z, Z.astype(np.complex64), Z.real, Z.real.astype(np.float32)):
        np.testing.assert_allclose(paddle.multiply(x, 1j), x * 1j, strict=True)
        np.testing.assert_allclose(im.jit(lambda x: 2j - x * 1j)(x), 2j - x * 1j, strict=True)
    turned = im.jit(lambda x, turn: x * turn)
    assert [turned(Z, turn).tolist() for turn in (1j, 2j)] == [(Z * 1j).tolist(), (Z * 2j).tolist()]
    assert im.infer("paddle.add", im.Meta(["n"], "float64"), 1j).outputs[0].dtype == "complex128"
    with pytest.raises(TypeError, match="complex"):
        paddle.maximum(Z.real, 1j)


def test_grad_takes_complex_inputs():
    gradient = im.grad(lambda z: paddle.sum(paddle.abs(z * 2j) ** 2))
    np.testing.assert_allclose(gradient(Z), 8 * Z)
    np.testing.assert_allclose(im.jit(gradient)(Z), 8 * Z)
    np.testing.assert_allclose(gradient(1 + 2j), 8 + 16j)
    np.testing.assert_allclose(im.vjp(lambda z: z * z, Z)[1](1j)[0], 2j * Z.conj())
    with pytest.raises(im.InfermetaError, match="one 0-D float, not complex128"):
        im.grad(paddle.sum)(Z)
