"""Helpers that were merged or moved mean to a user's file what they meant when they were released."""

import numpy as np
import pytest

import infermeta as im

X = np.array([[-2.0, -0.5, 0.25], [0.5, 1.0, 1.5]])
ROW = X[1]
CENTRED = X - X.mean(1, keepdims=True)
CUBIC = [0.59375, 0, -0.09375]

# The dialect of the file, an expression over x = X, row = ROW and n = [[1, 2, 3], [4, 5, 6]], and its value.
TENSORS = [
    ("paddle", "soft_plus(x)", np.log1p(np.exp(X))),
    ("paddle", "exponential_below_zero(x, 3, 2)", np.where(X > 0, X, 3 * np.expm1(X / 2))),
    ("onnx", "exponential_unit(x, 3, 2)", np.where(X > 0, X, 3 * np.expm1(X * 2))),
    ("paddle", "running(x, 1, 'prod', True, False)", [[1, -2, 1], [1, 0.5, 0.5]]),
    ("onnx", "running(x, 1, 'sum', True, True)", [[-0.25, 0.25, 0], [2.5, 1.5, 0]]),
    ("paddle", "stacked([x, -x], 1)", np.stack([X, -X], 1)),
    ("onnx", "stacked([x, -x], 2)", np.stack([X, -X], 2)),
    ("paddle", "laid_out(row, [3, 1])", ROW[:, None]),
    ("paddle", "scaled_and_shifted(x, row, row, [1, 3])", X * ROW + ROW),
    ("paddle", "scaled_and_shifted(x, None, None, [1, 3])", X),
    ("onnx", "scaled_channels(x, row, row)", X * ROW + ROW),
    ("paddle", "mean_over(x, [0], False)", X.mean(0)),
    ("onnx", "mean_along(x, [0])", X.mean(0, keepdims=True)),
    ("onnx", "inverse_rms(x, [1], 0.5)", ((X * X).mean(1, keepdims=True) + 0.5) ** -0.5),
    ("onnx", "standardised(x, [1], 0.5)", CENTRED / np.sqrt(X.var(1, keepdims=True) + 0.5)),
    ("paddle", "cubic_weight(row)", CUBIC),
    ("onnx", "tap_weight(-row, True, -0.75)", CUBIC),
    ("paddle", "grid_taps(row, 2, 'bilinear')[1][1]", [0.5, 0, 0]),
    ("onnx", "taps_around(row, 2, 'linear', 'border', False)[1][1]", [0.5, 0, 0.5]),
    ("paddle", "continued(x, [0, 1], [0, 2], 'circular')", np.pad(X, [(0, 0), (1, 2)], "wrap")),
    ("paddle", "continued(x, [1], [2], 'replicate')", np.pad(X, [(1, 2), (0, 0)], "edge")),
    ("paddle", "continued(x, [1, 2], [0, 1], 'reflect')", np.pad(X, [(1, 0), (2, 1)], "reflect")),
    ("onnx", "copied_borders(x, [0, 4], [2, 8], 'reflect', 0)", np.pad(X, [(0, 0), (4, 1)], "reflect")),
    ("paddle", "corner(x, [1, 2])", X[:1, :2]),
    ("onnx", "addressed_corner(x, prim.full([1, 5], 0, int64), 1)", X[:1]),
    ("onnx", "one_number(prim.narrow(row, 0, 2, 1), 'row')", 1.5),
    ("demo", "one_number(prim.narrow(row, 0, 2, 1), 'row')", 1.5),
]
NUMBERS = [
    ("paddle", "[one_number(tensor([1, 1], int64, [7]))]", [7]),
    ("paddle", "shape_of_all([]) + shape_of_all([[2, 1], [3], [4, 1, 1]])", [4, 2, 3]),
    ("onnx", "broadcast_all([[2, 1], [3], [4, 1, 1]])", [4, 2, 3]),
    ("paddle", "[a * b for a, b in element_pairs(n, n, [2, 3])]", [1, 4, 9, 16, 25, 36]),
    ("onnx", "[a * b for a, b in element_pairs(n, n, [2, 3])]", [1, 4, 9, 16, 25, 36]),
    ("paddle", "piece_value(n, 1, 1, 2)", [2, 3, 5, 6]),
    ("onnx", "part_value(n, 1, 1, [2, 2])", [2, 3, 5, 6]),
    ("paddle", "walked_value(n, [[1, 1, 1], [2, 2, -2]])", [6, 4]),
    ("paddle", "reached_padding([5, 9], [3, 2], [3, 2], [2, 2], [1, 0])", [1, 0]),
    ("paddle", "window_padding([6, 5], [3, 4], [2, 1], [0, 0], 'SAME')[1]", [1, 2]),
    ("onnx", "same_padding([6, 5], [3, 4], [2, 1], [1, 2])", [1, 6]),
    ("onnx", "split_padding([1, 6], 'SAME_LOWER')", [1, 3, 0, 3]),
    ("paddle", "coordinates(x, tensor([4, 1], int64))", [2]),
    ("onnx", "addressed_sizes(x, tensor([2, 1], int64), 1)", [3]),
    ("paddle", "per_channel_shape(x, 'NCHW')", [1, 3]),
    ("paddle", "axis_walk(5, -2, 2147483647, 1) + axis_walk(5, 9, -2147483648, -2)", [3, 2, 1, 4, 3, -2]),
    ("onnx", "[slice_bound(5, bound) for bound in [-7, -2, 9, 2**63 - 1, -2**63]]", [-2, 3, 9, 5, -1]),
    (
        "onnx",
        "[slice_first(5, -7, -1), slice_count(5, -7, -9, -1), slice_count(5, 3, 2**31 - 1, -1)]",
        [0, 1, 4],
    ),
]


def run(folder, dialect, shape, expression):
    path = folder / "rules.yaml"
    path.write_text(f"""
format: 1
dialect: {dialect}
ops:
  probe:
    inputs: {{x: float64, row: float64}}
    let: {{n: "tensor([2, 3], int64, range(1, 7))"}}
    outputs: {{out: {{shape: "{list(shape)}", dtype: float64}}}}
    compute: {{out: "{expression}"}}
""")
    im.load_rules(path)
    return getattr(im.ops, dialect).probe(X, ROW)


@pytest.mark.parametrize(("dialect", "expression", "expected"), TENSORS, ids=[row[1] for row in TENSORS])
def test_a_helper_on_tensors(tmp_path, dialect, expression, expected):
    np.testing.assert_allclose(run(tmp_path, dialect, np.shape(expected), expression), expected, atol=1e-12)


@pytest.mark.parametrize(("dialect", "expression", "expected"), NUMBERS, ids=[row[1] for row in NUMBERS])
def test_a_helper_on_numbers(tmp_path, dialect, expression, expected):
    shape = [len(expected)]
    assert run(tmp_path, dialect, shape, f"literal({expression}, {shape}, float64)").tolist() == expected
