"""Calls that must never give a wrong result in silence."""

import numpy as np
import pytest

import infermeta as im
from infermeta.onnx_backend import read_model
from support.onnx_text import model_of, real_runs
from support.plans import functions_built
from support.rule_text import load_rules, write_rules


@pytest.mark.parametrize(
    "draw", [im.ops.onnx.RandomUniformLike, lambda x: im.ops.onnx.RandomUniform(shape=[]) + x]
)
def test_a_branch_on_a_random_draw_is_taken_as_often_as_the_draw_says(draw):
    chosen = im.jit(lambda x: x + 1.0 if draw(x) < 0.1 else x * 0.0)
    assert 0.05 < np.mean([chosen(np.zeros((), np.float32)) for _ in range(1000)]) < 0.15


def test_cotangents_are_matched_by_key_at_any_depth():
    one, zero = np.ones(()), np.zeros(())
    _, pullback = im.vjp(lambda x: [{"a": 2.0 * x, "b": {"c": 10.0 * x, "d": 100.0 * x}}], one)
    assert pullback(({"b": {"d": zero, "c": one}, "a": one},))[0] == 12


@pytest.mark.parametrize("keys", ["ac", "a", "abc"])
def test_cotangents_under_other_keys_are_refused(keys):
    _, pullback = im.vjp(lambda x: {"a": x * 2.0, "b": x * 3.0}, np.ones(()))
    with pytest.raises(ValueError, match="cotangent"):
        pullback(dict.fromkeys(keys, np.ones(())))


def test_jit_reads_a_reused_array_at_each_use():
    def total(x):
        row = np.zeros(2)
        for turn in range(3):
            row[:] = turn
            x = x + row
        return x

    assert im.jit(total)(np.zeros(2)).tolist() == [3, 3]


def test_a_helper_of_a_user_does_not_change_a_shipped_op(tmp_path):
    path = write_rules(
        tmp_path,
        """
        helpers:
          soft_plus(x): {return: x + 1}
        ops:
          mine:
            inputs: {x: float64}
            outputs: {out: {shape: x.shape, dtype: float64}}
            compute: {out: soft_plus(x)}
        """,
    )
    path.write_text(path.read_text().replace("dialect: demo", "dialect: paddle"))
    im.load_rules(path)
    assert im.ops.paddle.mine(np.zeros(1))[0] == 1
    assert im.ops.paddle.softplus(np.zeros(1), 1.0, 20.0)[0] == pytest.approx(np.log(2))


def test_a_dtype_group_of_a_user_does_not_change_a_shipped_op(tmp_path):
    load_rules(tmp_path, "dtypes: {runnable: [bool]}")
    (tmp_path / "prim.yaml").write_text("format: 1\ndialect: prim\ndtypes: {runnable: [bool]}")
    im.load_rules(tmp_path / "prim.yaml")
    assert im.ops.prim.reshape(np.ones(2), [2, 1]).shape == (2, 1)


@pytest.mark.parametrize(
    "nodes",
    [
        """k = Constant<value = float[2] {100, 100}>()  c = Cast<to = 1>(sizes)
           scale = Div(k, c)  y = Resize(x, "", scale)""",
        """z = Constant<value = float {0}>()  o = Constant<value = float {1}>()  c = Cast<to = 1>(columns)
           step = Div(o, c)  y = Range(z, o, step)""",
    ],
)
def test_a_float32_quotient_of_sizes_is_rounded_as_onnxruntime_rounds_it(nodes, monkeypatch):
    model, built = model_of(nodes), functions_built(monkeypatch)
    run = im.compile(read_model(model))
    for _, x, wanted in real_runs(model, [{"a": 2, "b": size} for size in range(1, 130)]):
        assert run({"x": x})[0].shape == wanted.shape
    assert len(built) == 1
