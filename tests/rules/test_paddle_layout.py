"""The numeric conventions of Paddle's layout, indexing, window and control-flow ops, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import infermeta as im

paddle = im.ops.paddle
TO_THE_END, TO_THE_START = 2**31 - 1, -(2**31)


def numbers(*shape):
    return np.random.default_rng(len(shape) + sum(shape)).normal(size=shape)


def row(*values):
    """An image that is one pixel high."""
    return np.array(values, "float64").reshape(1, 1, 1, -1)


def pool(x, width, stride, paddings=(0, 0), **attrs):
    return paddle.pool2d(x, [1, width], [1, stride], list(paddings), **attrs)


def test_slices_mean_what_they_do_in_python():
    x = numbers(4, 5)
    got = paddle.strided_slice(x, [0, 1], [TO_THE_END, -4], [TO_THE_START, 9], [-1, 2])
    assert_array_equal(got, x[::-1, -4:9:2])
    expected = x.copy()
    expected[:, ::-2] = [1, 2, 3]
    values = np.array([1.0, 2, 3])
    assert_array_equal(paddle.set_value_with_tensor(x, values, [-1], [TO_THE_START], [-2], [1]), expected)


@pytest.mark.parametrize(("overwrite", "expected"), [(True, [9, 4, 2]), (False, [9, 5, 2])])
def test_scatter_replaces_a_row_by_the_last_update_or_by_their_sum(overwrite, expected):
    got = paddle.scatter(np.full(3, 9.0), np.array([1, -1, 1]), np.array([1.0, 2, 4]), overwrite)
    assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("reduce", "include_self", "expected"),
    [("mean", True, 5), ("mean", False, 3), ("mul", False, 8), ("amax", False, 4), ("add", True, 15)],
)
def test_put_along_axis_touches_only_the_corner_that_its_indices_cover(reduce, include_self, expected):
    arr, indices, values = np.full((2, 2), 9.0), np.array([[1, -1]]), np.array([[2.0, 4]])
    got = paddle.put_along_axis(arr, indices, values, -1, reduce, include_self)
    assert_array_equal(got, [[9, expected], [9, 9]])


def test_an_id_may_not_count_from_the_end():
    with pytest.raises(IndexError):
        paddle.embedding(np.array([-1]), numbers(3, 2))
    with pytest.raises(IndexError):
        paddle.one_hot(np.array([-1]), 3)


@pytest.mark.parametrize(
    ("mode", "name"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_pad3d_counts_from_the_last_axis_back(mode, name):
    x = numbers(1, 1, 2, 3, 4)
    expected = np.pad(x, [(0, 0), (0, 0), (0, 1), (2, 0), (1, 3)], name)
    assert_array_equal(paddle.pad3d(x, [1, 3, 2, 0, 0, 1], mode), expected)


def test_same_padding_puts_the_odd_element_last_and_ignores_dilations():
    got = paddle.conv2d(row(1, 2, 3), row(1, 10), padding_algorithm="SAME", dilations=[2, 2])
    assert_array_equal(got, row(21, 32, 3))


@pytest.mark.parametrize(("exclusive", "expected"), [(True, [1.5, 3, 4]), (False, [1, 3, 2])])
def test_a_mean_never_counts_what_ceil_mode_adds(exclusive, expected):
    got = pool(row(1, 2, 3, 4), 3, 2, (0, 1), ceil_mode=True, exclusive=exclusive, pooling_type="avg")
    assert_allclose(got, row(*expected))


def test_adaptive_windows_overlap():
    x = row(1, 5, 2, 7, 3)
    assert_allclose(pool(x, 3, 1, adaptive=True, pooling_type="avg"), row(3, 14 / 3, 5))
    greatest, places = paddle.max_pool2d_with_index(x, [1, 3], adaptive=True)
    assert_array_equal(greatest, row(5, 7, 7))
    assert_array_equal(places, row(1, 3, 3))


def test_the_first_of_equal_maxima_gets_the_gradient():
    _, pullback = im.vjp(lambda x: pool(x, 2, 2, pooling_type="max"), row(3, 3, 1, 2))
    assert_array_equal(pullback(row(5, 7))[0], row(5, 0, 0, 7))


@pytest.mark.parametrize(
    ("align_corners", "align_mode", "places"),
    [(True, 0, np.linspace(0, 2, 5)), (False, 1, np.arange(5) * 0.6), (False, 0, np.arange(5) * 0.6 - 0.2)],
)
def test_where_bilinear_samples(align_corners, align_mode, places):
    got = paddle.bilinear_interp(
        row(1, 4, 9), out_h=1, out_w=5, align_corners=align_corners, align_mode=align_mode
    )
    assert_allclose(got.ravel(), np.interp(places, [0, 1, 2], [1, 4, 9]))


def test_a_scale_and_not_the_ratio_of_the_sizes_places_the_samples():
    got = paddle.bilinear_interp(row(0, 3, 6), scale=[1, 1.5], align_corners=False)
    assert_allclose(got, row(0, 2, 4, 6))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm_step(from_input, from_state, _, memory):
    gate_in, forget, cell, gate_out = np.split(from_input + from_state, 4)
    memory = sigmoid(forget) * memory + sigmoid(gate_in) * np.tanh(cell)
    return sigmoid(gate_out) * np.tanh(memory), memory


def gru_step(from_input, from_state, hidden):
    reset, update, _ = np.split(sigmoid(from_input + from_state), 3)
    return (update * hidden + (1 - update) * np.tanh(from_input[-2:] + reset * from_state[-2:]),)


@pytest.mark.parametrize(("mode", "gates", "step"), [("LSTM", 4, lstm_step), ("GRU", 3, gru_step)])
def test_rnn_runs_each_direction_within_the_length(mode, gates, step):
    x, lengths, first = numbers(3, 2, 5), np.array([3, 2]), [numbers(2, 2, 2)] * (gates - 2)
    w_ih, w_hh, biases = numbers(2, 2 * gates, 5), numbers(2, 2 * gates, 2), numbers(2, 2, 2 * gates)
    weights = [w_ih[0], w_hh[0], w_ih[1], w_hh[1], *biases[0], *biases[1]]
    out, _, last, _ = paddle.rnn(x, first, weights, lengths, is_bidirec=True, hidden_size=2, mode=mode)
    expected = np.zeros((3, 2, 2, 2))
    for item, way in np.ndindex(2, 2):
        state = [part[way, item] for part in first]
        for time in range(lengths[item])[:: 1 - 2 * way]:
            from_state = w_hh[way] @ state[0] + biases[way, 1]
            state = step(w_ih[way] @ x[time, item] + biases[way, 0], from_state, *state)
            expected[time, item, way] = state[0]
        assert_allclose([part[way, item] for part in last], state)
    assert_allclose(out, expected.reshape(3, 2, 4))


LOOP = """
format: 1
inputs: {x: "float64[n, 2]", rows: "float64[m, k]", limit: "float64[]"}
nodes:
  - {op: paddle.sum, inputs: x, outputs: total}
  - {op: paddle.less_than, inputs: [total, limit], outputs: go}
  - {op: paddle.full, attrs: {shape: [], value: 1, dtype: bool}, outputs: always}
  - op: paddle.while
    inputs: [CONDITION, x]
    outputs: grown
    attrs:
      body:
        inputs: {before: "float64[...]"}
        nodes:
          - {op: paddle.concat, inputs: [[before, rows]], outputs: after}
          - {op: paddle.sum, inputs: after, outputs: new_total}
          - {op: paddle.less_than, inputs: [new_total, limit], outputs: again}
        outputs: [again, after]
  - op: paddle.if
    inputs: go
    outputs: result
    attrs:
      then_branch: {nodes: [{op: paddle.flip, inputs: grown, attrs: {axis: [0]}, outputs: flipped}], outputs: [flipped]}
      else_branch: {nodes: [], outputs: [grown]}
outputs: [result]
"""


def loop(tmp_path, condition):
    path = tmp_path / "loop.yaml"
    path.write_text(LOOP.replace("CONDITION", condition))
    return im.load(path)


def test_while_and_if_follow_the_data(tmp_path):
    run = im.compile(loop(tmp_path, "go"))
    feeds = {"x": np.array([[0.0, 1]]), "rows": np.array([[1.0, 1]])}
    assert_array_equal(run({**feeds, "limit": np.array(4.0)})[0], [[1, 1], [1, 1], [0, 1]])
    assert_array_equal(run({**feeds, "limit": np.array(0.0)})[0], [[0, 1]])


@pytest.mark.parametrize(("condition", "contract"), [("always", ["k == 2"]), ("go", [])])
def test_a_loop_binds_the_inputs_only_if_it_surely_runs(tmp_path, condition, contract):
    assert [str(constraint) for constraint in im.check(loop(tmp_path, condition)).constraints] == contract


def test_zeros_copy_sizes_unless_the_input_is_empty():
    result = im.infer("paddle.reshape", x=im.Meta(["b", "s", 6], "float32"), shape=[0, 0, 2, 3])
    assert [str(dim) for dim in result.outputs[0].shape[:2]] == [
        "(0 if s == 0 else b)",
        "(0 if b == 0 else s)",
    ]
    assert not result.guards
    assert paddle.reshape(np.zeros((0, 5, 6)), [0, 0, 2, 3]).shape == (0, 0, 2, 3)


def test_formulas_do_not_grow_with_the_layers_when_sizes_may_be_zero(tmp_path):
    path = tmp_path / "layers.yaml"
    path.write_text(
        "format: 1\ninputs: {x0: 'float32[b, s, 6]'}\nnodes:\n"
        + "".join(
            f"- {{op: paddle.reshape, inputs: {{x: x{k}}}, attrs: {{shape: [0, 0, -1, 3]}}, outputs: [heads{k}]}}\n"
            f"- {{op: paddle.reshape, inputs: {{x: heads{k}}}, attrs: {{shape: [0, 0, 6]}}, outputs: [y{k}]}}\n"
            f"- {{op: paddle.add, inputs: {{x: x{k}, y: y{k}}}, outputs: [x{k + 1}]}}\n"
            for k in range(12)
        )
        + "outputs: [x12]\n"
    )
    report = im.check(im.load(path), allow_empty=True)
    assert report.values["x12"].shape == report.values["x2"].shape
    assert all(len(str(dim)) < 40 and dim.symbols <= {"b", "s"} for dim in report.values["x12"].shape[:2])
