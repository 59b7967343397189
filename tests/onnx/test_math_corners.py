"""What ONNX's node tests leave out of the math ops: old opsets, odd shapes, infinities, gradients and draws."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

import infermeta as im
from infermeta.onnx_backend import prepare

ops = im.ops.onnx
RNG = np.random.default_rng(0)
FAR = np.float32([-1e4, -90, -20, -1e-6, 0, 1e-6, 20, 90, 1e4, np.inf, np.nan])


def floats(*shape, dtype=np.float32):
    return RNG.standard_normal(shape).astype(dtype)


def whole(dtype, *shape):
    return RNG.integers(max(np.iinfo(dtype).min, -100), 100, shape).astype(dtype)


def one_node(op, opset, arrays, attrs):
    feeds = {f"x{at}": np.asarray(array) for at, array in enumerate(arrays) if array is not None}
    names = ["" if array is None else f"x{at}" for at, array in enumerate(arrays)]
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    nodes = [helper.make_node(op, names, ["y"], **attrs)]
    graph = helper.make_graph(nodes, op, inputs, [helper.make_empty_tensor_value_info("y")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10), feeds


CORNERS = [
    *[(op, 20, [FAR], {}) for op in ["Softplus", "Mish", "Elu", "Selu", "HardSwish"]],
    *[(op, 11, [floats(2, 3, 4)], {}) for op in ["Softmax", "LogSoftmax", "Hardmax"]],
    ("LogSoftmax", 13, [np.float32([[1, 1, 0], [0, -np.inf, 0]])], {}),
    ("Clip", 9, [floats(5)], {"min": -0.5}),
    ("Clip", 13, [floats(), None, np.float32([-3])], {}),
    ("Sum", 13, [floats(2, 1), floats(3), floats()], {}),
    ("Pow", 15, [whole(np.int32, 5), np.float32(2)], {}),
    ("ReduceMean", 13, [whole(np.int32, 3, 4)], {"axes": [-1]}),
    ("ReduceMean", 13, [floats()], {}),
    ("ReduceL2", 13, [whole(np.int64, 3, 4)], {"axes": [0], "keepdims": 0}),
    ("ReduceProd", 11, [floats(2, 0)], {"axes": [1]}),
    ("ArgMax", 11, [floats(0, 3)], {"axis": 1}),
    ("CumSum", 14, [floats(2, 0), np.int64(1)], {"exclusive": 1}),
    ("MatMul", 13, [floats(2, 3, 0), floats(0, 4)], {}),
    ("Gemm", 7, [floats(3, 2), floats(4, 3), floats(2, 1)], {"transA": 1, "transB": 1, "alpha": 0.5}),
    ("Det", 11, [floats(2, 6, 6)], {}),
    ("Det", 11, [np.float32([[0, 1, 2], [0, 3, 4], [0, 5, 7]])], {}),
    ("QuantizeLinear", 10, [floats(9) * 200, np.float32([0.5]), np.int8([3])], {}),
    (
        "MatMulInteger",
        10,
        [whole(np.uint8, 2, 3, 5), whole(np.uint8, 5, 4), np.uint8(9), whole(np.uint8, 4)],
        {},
    ),
    ("DFT", 17, [floats(2, 5, 3, 2), np.int64(8)], {"inverse": 1}),
    ("DFT", 20, [floats(2, 9, 1), np.int64(7)], {"onesided": 1}),
    ("STFT", 17, [floats(2, 20, 1), np.int64(3), floats(6)], {}),
]


@pytest.mark.parametrize(("op", "opset", "arrays", "attrs"), CORNERS, ids=[case[0] for case in CORNERS])
def test_agrees_with_onnxruntime(op, opset, arrays, attrs):
    model, feeds = one_node(op, opset, arrays, attrs)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]
    np.testing.assert_allclose(prepare(model).run(feeds)[0], expected, 1e-4, 1e-5, strict=True)


def test_no_bin_of_a_flat_signal_is_rounded_to_zero():
    """A vocoder divides the two parts of a bin for its phase."""
    window = np.float32(np.hanning(21)[:-1])
    flat = np.repeat(floats(200, 1, 1), 20, axis=1)
    model, feeds = one_node("STFT", 17, [flat, np.int64(5), window], {})
    bins = prepare(model).run(feeds)[0][:, 0]
    exact = np.fft.rfft(np.float64(flat[..., 0]) * window)
    np.testing.assert_allclose(bins[..., 0], exact.real, rtol=1e-5)
    assert bins.any(axis=-1).all()


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 2)]),
        ("ij,ij,ij->j", [(2, 3), (1, 3), (2, 1)]),
        ("iji,kj", [(3, 2, 3), (4, 1)]),
        ("a...b,...bC", [(2, 1, 3, 4), (2, 1, 4, 5)]),
        ("ab,cd->db", [(2, 3), (4, 2)]),
        (",i->i", [(), (3,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("ii", [(0, 0)]),
    ],
)
def test_einsum_agrees_with_numpy(equation, shapes):
    arrays = [floats(*shape) for shape in shapes]
    np.testing.assert_allclose(
        ops.Einsum(arrays, equation), np.einsum(equation, *arrays), 1e-4, 1e-5, strict=True
    )


def test_half_floats_are_summed_in_float32():
    assert ops.ReduceMean(np.full(4000, 100, np.float16), keepdims=False) == 100


@pytest.mark.parametrize(
    ("op", "expected"), [("Softplus", [0, 0.5, 1]), ("Elu", [0, 1, 1]), ("Relu", [0, 0, 1])]
)
def test_gradient_at_0_and_far_from_it(op, expected):
    _, pullback = im.vjp(getattr(ops, op), np.float32([-200, 0, 200]))
    np.testing.assert_allclose(pullback(np.ones(3, np.float32))[0], expected, atol=1e-6)


def test_an_ignored_label_adds_no_loss_and_a_negative_one_is_refused():
    scores = np.float32([[-1, -2], [-np.inf, np.nan]])
    assert ops.NegativeLogLikelihoodLoss(scores, np.int64([1, -100]), ignore_index=-100) == 2
    with pytest.raises(IndexError):
        ops.NegativeLogLikelihoodLoss(scores, np.int64([1, -1]), ignore_index=-100)


def test_draws_follow_their_distributions():
    """Each bound is over 6 standard errors wide."""
    count = 100_000
    normal = ops.RandomNormal(shape=[count], mean=3, scale=2)
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.05)
    assert not np.array_equal(normal, ops.RandomNormal(shape=[count], mean=3, scale=2))
    uniform = ops.RandomUniformLike(normal, low=-1, high=3)
    assert (uniform.min(), uniform.mean(), uniform.max()) == pytest.approx((-1, 1, 3), abs=0.03)
    assert ops.Bernoulli(np.full(count, 0.2, np.float32)).mean() == pytest.approx(0.2, abs=0.01)
    classes = ops.Multinomial(np.float32([[-np.inf, 1, 1 + np.log(3)]]), sample_size=count)
    assert np.bincount(classes[0]) / count == pytest.approx([0, 0.25, 0.75], abs=0.01)
    output, mask = ops.Dropout(normal, ratio=0.75, training_mode=True)
    assert mask.mean() == pytest.approx(0.25, abs=0.01)
    np.testing.assert_array_equal(output, np.where(mask, normal * 4, 0))


def test_a_seed_fixes_the_draws():
    ones = np.ones((1, 64), np.float32)
    for draw in (
        lambda seed: ops.RandomNormal(shape=[64], seed=seed),
        lambda seed: ops.RandomUniformLike(ones, seed=seed),
        lambda seed: ops.Multinomial(ones, sample_size=64, seed=seed),
        lambda seed: ops.Dropout(ones, training_mode=True, seed=seed)[0],
    ):
        np.testing.assert_array_equal(draw(0), draw(0))
        assert not np.array_equal(draw(0), draw(1))
