import numpy as np
import pytest

import infermeta as im
from infermeta.cli.main import main
from support.rule_text import write_rules

RULE = """
ops:
  scale_rows:
    doc: Multiplies each row of x by its weight.
    types: {T: floats}
    inputs: {x: T, weights: T}
    require:
      - {id: ranks, that: x.rank == 2 and weights.rank == 1}
      - id: rows
        that: weights.shape[0] == x.shape[0]
        else: "{weights.shape[0]} weights for {x.shape[0]} rows"
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: x * prim.reshape(weights, weights.shape + [1])
    examples:
      - {given: {x: "float32[n, 3]", weights: "float32[n]"}, gives: ["float32[n, 3]"]}
"""


def test_an_op_from_yaml_alone_is_inferred_linted_run_and_differentiated(tmp_path):
    path = write_rules(tmp_path, RULE)
    assert main(["lint", str(path)]) == 0
    im.load_rules(path)

    result = im.infer("demo.scale_rows", im.Meta(["n", 3], "float32"), im.Meta(["m"], "float32"))
    assert result.outputs[0].static_shape == (-1, 3)
    assert [(str(guard), guard.check) for guard in result.guards] == [("m == n", "rows")]

    x, weights = np.arange(6.0).reshape(2, 3), np.array([2.0, -1.0])
    np.testing.assert_array_equal(im.ops.demo.scale_rows(x, weights), x * weights[:, None])
    with pytest.raises(ValueError, match="3 weights for 2 rows"):
        im.ops.demo.scale_rows(x, np.ones(3))

    x_grad, weights_grad = im.ops.demo.scale_rows_grad(x, weights, np.ones((2, 3)))
    np.testing.assert_array_equal(x_grad, [[2, 2, 2], [-1, -1, -1]])
    np.testing.assert_array_equal(weights_grad, [3, 12])
    with pytest.raises(ValueError, match="out-grad-shape"):
        im.ops.demo.scale_rows_grad(x[:0], weights[:0], np.ones((0, 4)))


def test_loading_a_changed_file_replaces_its_op(tmp_path):
    x, weights = np.ones((1, 1)), np.full(1, 3.0)
    for sign, wanted in (("*", 3), ("+", 4)):
        im.load_rules(write_rules(tmp_path, RULE.replace("x * prim", f"x {sign} prim")))
        assert [im.ops.demo.scale_rows(x, weights).item() for _ in range(2)] == [wanted] * 2


def test_a_compute_that_contradicts_its_rule_is_stopped_before_any_kernel(tmp_path):
    im.load_rules(write_rules(tmp_path, RULE.replace("out: x * prim", "out: prim")))
    with pytest.raises(im.InputError, match=r"gives float64\[2, 1\], but its rule says float64\[2, 3\]"):
        im.ops.demo.scale_rows(np.ones((2, 3)), np.ones(2))
