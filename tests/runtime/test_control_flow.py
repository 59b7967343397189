"""Loops and branches are planned once, run for any count, and have gradients of every order."""

import numpy as np
import pytest

import infermeta as im
from infermeta.ir import dataflow, ops
from infermeta.onnx_backend import read_model
from support.onnx_text import SIZES, model_of, real_runs
from support.plans import functions_built, op_count
from support.rule_text import load_rules

TURN = "int64 i, bool go"
# Each is written for float, and read for double too.
BODIES = {
    "counted": f"""y = Loop(columns, yes, x) <body = g ({TURN}, float[a, b] s) => (bool on, float[a, b] t) {{
        on = Identity(go)  u = Add(s, x)  t = Sin(u) }}>""",
    "stacking": f"""last_state, y = Loop(rows, yes, x) <body = g ({TURN}, float[a, b] s) => (on, t, item) {{
        on = Identity(go)  t = Cos(s)  row = Gather(t, i)  item = Mul(row, row) }}>""",
    "until the data says": f"""y = Loop("", yes, x) <body = g ({TURN}, float[a, b] s) => (on, t) {{
        half = Constant<value = float {{0.5}}>()  t = Mul(s, half)  top = ReduceSumSquare<keepdims = 0>(t)
        on = Greater(top, half) }}>""",
    "growing": f"""y = Loop(rows, yes, x) <body = g ({TURN}, float[?, b] s) => (on, t) {{
        on = Identity(go)  u = Sin(s)  t = Concat<axis = 0>(u, x) }}>""",
    "nested": f"""y = Loop(rows, yes, x) <body = g ({TURN}, float[a, b] s) => (on, t) {{
        on = Identity(go)
        t = Loop(i, yes, s) <body = h (int64 j, bool more, float[a, b] v) => (again, w) {{
            again = Identity(more)  p = Sin(v)  w = Add(p, x) }}> }}>""",
    "scan": """start = ReduceSum<keepdims = 0>(x, front)
        end, y = Scan(start, x) <num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
        body = g (float[b] s, float[b] row) => (float[b] t, float[b] item) {
            u = Mul(s, row)  t = Sin(u)  item = Add(t, row) }>""",
    "branch on a size": """wide = Less(rows, columns)
        y = If(wide) <then_branch = g () => (t) { u = Transpose(x)  t = Sin(u) },
                      else_branch = h () => (e) { e = Mul(x, x) }>""",
    "branch on data": """total = ReduceSum<keepdims = 0>(x)  limit = Constant<value = float {4}>()
        large = Greater(total, limit)
        y = If(large) <then_branch = g () => (t) { found = NonZero(x)  at = Gather(found, zero)
                                                  rows_found = Gather(x, at)  t = Sin(rows_found) },
                       else_branch = h () => (e) { e = Identity(x) }>""",
    "branch in a loop": f"""y = Loop(columns, yes, x) <body = g ({TURN}, float[a, b] s) => (on, t) {{
        on = Identity(go)  rest = Mod(i, two)  even = Equal(rest, zero)
        t = If(even) <then_branch = p () => (v) {{ v = Sin(s) }}, else_branch = q () => (w) {{ w = Mul(s, x) }}> }}>""",
}


def in_double(name):
    model = model_of(BODIES[name].replace("float", "double"))
    model.graph.input[0].type.tensor_type.elem_type = 11
    return im.compile(read_model(model))


@pytest.mark.parametrize("name", BODIES)
def test_one_plan_gives_what_onnxruntime_does_at_all_sizes(name, monkeypatch):
    monkeypatch.setenv("INFERMETA_POISON", "1")
    model, built = model_of(BODIES[name]), functions_built(monkeypatch)
    run, compared = im.compile(read_model(model)), 0
    # onnxruntime crashes on a Scan over nothing.
    for _, x, wanted in real_runs(
        model, [sizes for sizes in SIZES if name != "scan" or 0 not in sizes.values()]
    ):
        if wanted is not None and (x.size or wanted.ndim == 2):
            np.testing.assert_allclose(run({"x": x})[0], wanted, rtol=2e-3, atol=2e-3, strict=True)
            compared += 1
    assert compared >= 9 and len(built) == 1
    assert op_count(built[0], ops.Loop | ops.If) and not op_count(built[0], ops.Assume)


def slope(function, x, direction):
    return (function(x + 1e-6 * direction) - function(x - 1e-6 * direction)) / 2e-6


@pytest.mark.parametrize("name", BODIES)
def test_first_and_second_gradients_are_the_slopes(name, monkeypatch):
    run, random, built = in_double(name), np.random.default_rng(0), functions_built(monkeypatch)

    def total(x):
        return im.ops.onnx.ReduceSumSquare(run({"x": x})[0], keepdims=0)

    def steepness(x):
        return im.ops.onnx.ReduceSumSquare(im.grad(total)(x), keepdims=0)

    for function in (total, steepness):
        for number, shape in enumerate([(2, 3), (4, 3), (1, 1), (3, 5)]):
            x, direction = random.uniform(0.3, 1, shape), random.normal(size=shape)
            before = len(built)
            found = np.sum(im.grad(function)(x) * direction)
            # Only the second gradient of a state that changes its shape is written out for each count.
            assert len(built) == before or not number or (name, function) == ("growing", steepness)
            assert found == pytest.approx(slope(function, x, direction), rel=1e-4)


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("order", [1, 2])
def test_a_backward_graph_keeps_its_loop_and_holds_for_all_sizes(name, order):
    graph = read_model(model_of(BODIES[name]))
    forward, report = im.check(graph), im.check(graph, grad=order)
    assert not report.diagnostics
    assert list(map(str, report.assumptions)) == list(map(str, forward.assumptions))
    assert list(map(str, report.constraints)) == list(map(str, forward.constraints))
    assert report.values["x@GRAD" + "2" * (order - 1)] == forward.inputs["x"]
    assert sum(node.op in ("onnx.Loop", "onnx.Scan", "onnx.If") for node in report.graph.nodes) == 1


def test_a_backward_graph_finds_a_wrong_gradient_inside_a_loop(tmp_path):
    load_rules(
        tmp_path,
        """
        ops:
          bent:
            inputs: {x: float32}
            outputs: {out: {shape: x.shape, dtype: float32}}
            compute: {out: prim.sin(x)}
            grad: {x: "prim.full([2, 3, 4], 0, float32) + prim.full([5], 0, float32)"}
        """,
    )
    graph = read_model(model_of(BODIES["counted"]))
    graph.nodes[-1].attrs["body"].nodes[-1].op = "demo.bent"
    assert im.check(graph).ok
    with pytest.raises(im.InfermetaError, match=r"the gradient of x in demo\.bent is refused"):
        im.check(graph, grad=1)


def test_the_plan_of_a_loop_does_not_grow_with_its_count(monkeypatch):
    built = functions_built(monkeypatch)
    for count in (10, 10_000):
        text = f"""y = Loop(count, yes, x) <body = g ({TURN}, s) => (on, t) {{ on = Identity(go)  t = Add(s, x) }}>"""
        run = im.compile(read_model(model_of(text, f"int64 count = {{{count}}}")))
        assert run({"x": np.ones((1, 2), np.float32)})[0].tolist() == [[count + 1] * 2]
    assert len({len(list(dataflow.all_ops(function.body))) for function in built}) == 1


def test_a_state_that_changes_its_rank_is_written_out():
    text = f"y = Loop(rows, yes, x) <body = g ({TURN}, s) => (on, t) {{ on = Identity(go)  t = Unsqueeze(s, front) }}>"
    run = im.compile(read_model(model_of(text)))
    for rows in (2, 0, 1, 2):
        assert run({"x": np.ones((rows, 3), np.float32)})[0].shape == (1,) * rows + (rows, 3)


def test_items_of_different_sizes_are_refused():
    text = f"""y = Loop(rows, yes) <body = g ({TURN}) => (on, item) {{
        on = Identity(go)  end = Unsqueeze(i, front)  item = Slice(x, front, end) }}>"""
    run = im.compile(read_model(model_of(text)))
    assert run({"x": np.ones((1, 3), np.float32)})[0].shape == (1, 0, 3)
    with pytest.raises(ValueError, match="an item of the size 1, and the one before of 0"):
        run({"x": np.ones((2, 3), np.float32)})


def test_an_arm_is_refused_only_by_a_call_that_takes_it():
    text = """total = ReduceSum<keepdims = 0>(x)  limit = Constant<value = float {0}>()  above = Greater(total, limit)
        y = If(above) <then_branch = g () => (t) { [square] t = MatMul(x, x) },
                       else_branch = h () => (e) { e = Neg(x) }>"""
    run, x = im.compile(read_model(model_of(text))), np.ones((2, 3), np.float32)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"square.*3 against 2"):
            run({"x": x})
        np.testing.assert_array_equal(run({"x": -x})[0], x)


def test_each_turn_and_each_call_draws_its_own_numbers():
    text = f"y = Loop(rows, yes) <body = g ({TURN}) => (on, item) {{ on = Identity(go)  item = RandomUniformLike(x) }}>"
    run = im.compile(read_model(model_of(text)))
    drawn = [run({"x": np.ones((4, 2), np.float32)})[0] for _ in range(2)]
    assert len(np.unique(drawn)) >= 63


def test_a_rule_file_may_have_a_helper_named_loop(tmp_path):
    load_rules(
        tmp_path,
        """
        helpers:
          loop(x): {return: x + 1}
        ops:
          mine:
            inputs: {x: float64}
            outputs: {out: {shape: x.shape, dtype: float64}}
            compute: {out: loop(x)}
        """,
    )
    assert im.ops.demo.mine(np.zeros(1)).tolist() == [1]
