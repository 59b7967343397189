"""An op that iterates over a size is planned once for all sizes, and so is its gradient."""

from operator import attrgetter

import numpy as np
import pytest

import infermeta as im
from infermeta.ir import ops
from infermeta.runtime import functions
from support.plans import SPECIALIZED, functions_built, op_count

onnx, paddle = im.ops.onnx, im.ops.paddle
LENGTHS = (3, 1, 2, 9, 17)
GATES = {"RNN": 1, "RNN_TANH": 1, "GRU": 3, "LSTM": 4}


def floats(*shape, dtype=np.float64):
    return np.random.default_rng(len(shape)).uniform(-1, 1, shape).astype(dtype)


def recurrent(op):
    rows = 2 * GATES[op]
    weights = floats(2, rows, 3), floats(2, rows, 2), floats(2, 2 * rows)
    return lambda x, lengths: getattr(onnx, op)(
        x, *weights, lengths, hidden_size=2, direction="bidirectional"
    )[0]


def paddle_rnn(mode):
    rows = 2 * GATES[mode]
    weights = [floats(rows, 3), floats(rows, 2), floats(rows), floats(rows)]
    first = [floats(1, 2, 2)] * (2 if mode == "LSTM" else 1)
    return lambda x, lengths: paddle.rnn(x, first, weights, lengths, hidden_size=2, mode=mode)[0]


def sequences(length):
    return floats(length, 2, 3), np.int32([length, (length + 1) // 2])


def linear_attention(x):
    decay, beta = onnx.Neg(onnx.Abs(x)), onnx.ReduceMean(x, axes=[2])
    return onnx.LinearAttention(x, x, x, None, decay, beta, q_num_heads=2, kv_num_heads=2)[0]


# A function, and its arguments for a length.
DIFFERENTIABLE = {
    **{op: (recurrent(op), sequences) for op in ("RNN", "GRU", "LSTM")},
    **{f"rnn {mode}": (paddle_rnn(mode), sequences) for mode in ("RNN_TANH", "GRU", "LSTM")},
    "LinearAttention": (linear_attention, lambda length: [floats(1, length, 4, dtype=np.float32)]),
    "Det": (onnx.Det, lambda length: [floats(2, length, length)]),
    "cumprod": (lambda x: paddle.cumprod(x, 1), lambda length: [floats(2, length)]),
    "logcumsumexp": (lambda x: paddle.logcumsumexp(x, reverse=True), lambda length: [floats(2, length)]),
    "prod": (lambda x: paddle.prod(x, [1], False, False), lambda length: [floats(length, 2)]),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_one_plan_gives_the_slopes_at_all_lengths(name, monkeypatch):
    (function, arguments), built = DIFFERENTIABLE[name], functions_built(monkeypatch)

    def total(*given):
        return paddle.sum(paddle.sin(function(*given)))

    for length in LENGTHS:
        x, *rest = arguments(length)
        step, tolerance = (1e-6, 1e-4) if x.dtype == np.float64 else (1e-3, 2e-2)
        direction = np.cos(np.arange(x.size, dtype=x.dtype)).reshape(x.shape)
        slope = (total(x + step * direction, *rest) - total(x - step * direction, *rest)) / (2 * step)
        assert np.sum(im.grad(total)(x, *rest) * direction) == pytest.approx(slope, rel=tolerance)
        assert length == LENGTHS[0] or not built
        assert not any(op_count(each, ops.Assume) for each in built)
        built.clear()


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        pytest.param(onnx.Det, np.linalg.det, id="Det"),
        pytest.param(
            lambda x: onnx.LogCumSumExp(300 * x, 1),
            lambda x: np.logaddexp.accumulate(300 * x, 1),
            id="LogCumSumExp",
        ),
        pytest.param(
            lambda x: onnx.Unique(np.sign(x[:, :4]), 0)[0],
            lambda x: np.unique(np.sign(x[:, :4]), axis=0),
            id="Unique",
        ),
    ],
)
def test_one_plan_gives_what_numpy_does_at_all_lengths(function, reference, monkeypatch):
    built = functions_built(monkeypatch)
    for length in (*LENGTHS, 0):
        x = floats(length, length)
        np.testing.assert_allclose(function(x), reference(x), strict=True)
    assert len(built) <= 1


def test_one_plan_suppresses_any_number_of_boxes(monkeypatch):
    built = functions_built(monkeypatch)
    for count in (*LENGTHS, 0):
        # Each box overlaps only its neighbours. The first class prefers the early ones, and the second the late ones.
        at = np.arange(count, dtype=np.float32)[:, None]
        boxes, scores = np.hstack([0 * at, at, 0 * at + 1, at + 2])[None], np.hstack([-at, at]).T[None]
        wanted = [[0, 0, box] for box in range(0, count, 2)[:6]]
        wanted += [[0, 1, box] for box in range(count - 1, -1, -2)[:6]]
        assert onnx.NonMaxSuppression(boxes, np.ascontiguousarray(scores), 6, 0.25).tolist() == wanted
    assert len(built) <= 1


@pytest.mark.parametrize("op", SPECIALIZED)
def test_an_op_that_is_excused_still_specializes(op, monkeypatch):
    """That no other op does is tested on the drawn calls of test_every_op."""

    def only_written(function, *rest):
        raise InterruptedError(op_count(function, ops.Assume))

    monkeypatch.setattr(functions, "build", only_written)
    with pytest.raises(InterruptedError) as written:
        im.jit(attrgetter(op)(im.ops))(*SPECIALIZED[op].call)
    assert written.value.args[0] > 0
