import numpy as np
import pytest

import infermeta as im
from support.rule_text import graph_of, load_rules, node

prim = im.ops.prim


def total(x):
    return prim.reduce(x, list(range(x.ndim)), "sum")


def test_gradients_nest_to_any_order():
    function, x = (lambda x: prim.sin(2 * x)), np.array(0.3)
    for wanted in (2 * np.cos(0.6), -4 * np.sin(0.6), -8 * np.cos(0.6), 16 * np.sin(0.6)):
        function = im.grad(function)
        assert function(x) == pytest.approx(wanted)


def test_an_inner_gradient_does_not_mistake_an_outer_variable_for_its_own():
    assert im.grad(lambda x: x * im.grad(lambda y: x + y)(np.array(1.0)))(np.array(1.0)) == 1


def test_a_gradient_is_summed_back_to_its_input():
    x, y = np.ones((2, 1, 3)), np.ones((4, 1))
    gradients = im.vjp(lambda x, y: x - y, x, y)[1](np.ones((2, 4, 3)))
    np.testing.assert_array_equal(gradients[0], np.full((2, 1, 3), 4.0), strict=True)
    np.testing.assert_array_equal(gradients[1], np.full((4, 1), -6.0), strict=True)


def test_only_the_run_knows_whether_a_dim_was_broadcast():
    traces = []

    @im.jit
    def gradient(x, y):
        traces.append(None)
        return im.grad(lambda x: total(x * y))(x)

    y = np.array([1.0, 2.0, 3.0])
    assert gradient(np.ones(3), y).tolist() == [1, 2, 3]
    assert gradient(np.ones(1), y).tolist() == [6]
    assert len(traces) == 1


def test_arguments_nest_and_one_that_is_unused_gets_zeros():
    weights = {"used": np.array([1.0, 2.0]), "rest": [np.ones((2, 2)), np.arange(2)]}
    gradients = im.grad(lambda weights: total(weights["used"] ** 2))(weights)
    assert gradients["used"].tolist() == [2, 4]
    np.testing.assert_array_equal(gradients["rest"][0], np.zeros((2, 2)), strict=True)
    np.testing.assert_array_equal(gradients["rest"][1], np.zeros(2, np.int64), strict=True)


def test_an_input_that_grad_does_not_list_gets_the_gradient_of_compute(tmp_path):
    rule = """
        ops:
          op:
            inputs: {x: float64, y: float64}
            outputs: {out: {shape: "broadcast(x.shape, y.shape)", dtype: float64}}
            compute: {out: x * y}
            grad: {x: 100 * out_grad}
    """
    load_rules(tmp_path, rule)
    assert im.grad(im.ops.demo.op, (0, 1))(np.array(2.0), np.array(3.0)) == (100, 2)


def test_bad_calls_are_named():
    pullback = im.vjp(lambda x: x * 2, np.ones(3))[1]
    with pytest.raises(ValueError, match=r"cotangent is float64\[1\], but its result is float64\[3\]"):
        pullback(np.ones(1))
    with pytest.raises(TypeError, match="cotangent is float32"):
        pullback(np.ones(3, np.float32))
    with pytest.raises(im.InputError, match="one 0-D float"):
        im.grad(lambda x: x)(np.ones(3))
    with pytest.raises(im.InputError, match="NumPy cannot follow"):
        im.grad(np.asarray)(np.ones(3))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_backward_graph_is_checked_with_unknown_dims(tmp_path, order):
    nodes = [
        node("prim.matmul", "x w", "h"),
        node("prim.multiply", "h gain", "g"),
        node("prim.tanh", "g", "y"),
    ]
    graph = graph_of(
        tmp_path, {"x": "float32[n, 40]", "gain": "float32[m, 1]"}, nodes, {"w": "float32[40, 8]"}
    )
    report = im.check(graph, grad=order)
    suffix = "@GRAD" if order == 1 else f"@GRAD{order}"
    assert report.ok
    assert {name: str(report.values[name]) for name in report.outputs} == {
        f"x{suffix}": "float32[n, 40]",
        f"gain{suffix}": "float32[m, 1]",
        f"w{suffix}": "float32[40, 8]",
    }
    assert [str(guard) for guard in report.constraints] == [str(im.check(graph).constraints[0])]
    assert list(map(str, report.assumptions)) == ["n >= 1", "m >= 1"]


@pytest.mark.parametrize("order", [1, 2])
def test_a_backward_step_that_hangs_on_a_size_becomes_a_gradient_op(tmp_path, order):
    rule = """
        ops:
          op:
            inputs: {x: float32}
            outputs: {out: {shape: x.shape, dtype: float32}}
            compute: {out: "x * x if x.shape[0] > 4 else prim.exp(x)"}
    """
    load_rules(tmp_path, rule)
    report = im.check(graph_of(tmp_path, {"x": "float32[n]"}, [node("demo.op", "x", "y")]), grad=order)
    assert (report.ok, list(map(str, report.assumptions))) == (True, ["n >= 1"])
    assert str(report.values[report.outputs[0]]) == "float32[n]"
