"""The elements and extremes that the checker follows through arithmetic, against onnxruntime's."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx import parser

import infermeta as im
from infermeta.onnx_backend import read_model
from infermeta.symbolic.dims import evaluate

# sizes is [a, b], gap is a - b, steps counts from -3 up to a + 1, and column is steps stood upright.
MODEL = """
<ir_version: 10, opset_import: ["": 20]>
arithmetic (float[a, b] x) => (int64[] y)
<int64 zero = {{0}}, int64 one = {{1}}, int64 three = {{3}}, int64 minus = {{-3}}, int64[1] last = {{-1}},
 int64[2, 1] pair = {{2, -5}}, float half = {{0.5}}, float four = {{4}}>
{{
  sizes = Shape(x)  a = Gather(sizes, zero)  b = Gather(sizes, one)  gap = Sub(a, b)  real = Cast<to=1>(gap)
  end = Add(a, one)  steps = Range(minus, end, one)  column = Unsqueeze(steps, last)  grid = Mul(sizes, pair)
  {nodes}
}}
"""
WHOLE = " y = Cast<to=7>(f)"
VALUES = [
    "y = Div(grid, three)",
    "y = Div(gap, minus)",
    "y = Div(gap, end)",
    "y = Mod(grid, three)",
    "y = Mod(gap, minus)",
    "y = Mod<fmod=1>(gap, minus)",
    "n = Neg(gap) y = Abs(n)",
    "y = Sign(gap)",
    "g = Cast<to=6>(gap) f = Relu(g)" + WHOLE,
    "y = Pow(gap, three)",
    "y = Min(grid, sizes, three)",
    "y = Max(grid, gap)",
    "y = Clip(grid, minus, b)",
    "y = ReduceProd<keepdims=0>(sizes)",
    "y = ReduceSum(grid, last)",
    "y = ReduceMin<keepdims=0>(grid, last)",
    "y = ReduceMax<keepdims=0>(steps)",
    "y = ReduceMin(column)",
    "y = CumSum<exclusive=1, reverse=1>(grid, zero)",
    "g = Mul(real, half) f = Round(g)" + WHOLE,
    "g = Div(real, four) f = Ceil(g)" + WHOLE,
    "g = Sum(real, four, real) h = Sum(g, half) f = Floor(h)" + WHOLE,
    "g = Reciprocal(four) f = Mul(real, g)" + WHOLE,
    "g = Sqrt(four) f = Pow(real, g)" + WHOLE,
    "p = Less(a, b) q = GreaterOrEqual(sizes, three) f = Xor(p, q)" + WHOLE,
    "p = Equal(a, b) q = Greater(a, one) r = Not(q) f = Or(p, r)" + WHOLE,
    "p = LessOrEqual(a, b) q = Equal(sizes, one) f = And(p, q)" + WHOLE,
]
EXTREMES = [
    "y = Add(steps, b)",
    "y = Sub(steps, column)",
    "y = Mul(steps, minus)",
    "y = Mul(steps, pair)",
    "y = Div(steps, three)",
    "y = Neg(steps)",
    "s = Sub(steps, end) y = Abs(s)",
    "y = Clip(steps, zero, b)",
    "y = Min(steps, b)",
    "y = Max(steps, pair)",
]
# Here the operands' ends do not give the result's.
TRAPS = ["y = Sub(steps, steps)", "y = Mul(steps, steps)", "y = Abs(steps)", "y = Mod(steps, three)"]


def checked_and_run(nodes):
    """The meta of y, and its array at each of some sizes."""
    model = parser.parse_model(MODEL.format(nodes=nodes))
    report = im.check(read_model(model), allow_empty=True)
    assert not report.errors
    assert not report.constraints
    session = onnxruntime.InferenceSession(model.SerializeToString())
    runs = [
        ({"a": a, "b": b}, session.run(None, {"x": np.zeros((a, b), np.float32)})[0])
        for a, b in itertools.product([0, 1, 2, 5, 7], [0, 1, 4, 10])
    ]
    return report.values["y"], runs


def numbers(formulas, sizes):
    return [evaluate(each, sizes) for each in formulas]


@pytest.mark.parametrize("nodes", VALUES)
def test_elements_are_followed(nodes):
    meta, runs = checked_and_run(nodes)
    assert meta.value is not None
    for sizes, array in runs:
        assert numbers(meta.value, sizes) == array.ravel().tolist(), sizes


@pytest.mark.parametrize("nodes", EXTREMES + TRAPS)
def test_extremes_are_exact_or_not_stated(nodes):
    meta, runs = checked_and_run(nodes)
    assert meta.extremes is not None or nodes in TRAPS
    for sizes, array in runs if meta.extremes else ():
        assert numbers(meta.extremes, sizes) == [array.min(), array.max()], sizes


@pytest.mark.parametrize(("count", "sizes"), [(3, [7, 5681]), (1, [7, 1_118_497, 7])])
def test_a_run_rounds_as_floats_do_past_the_limit_of_a_formula(count, sizes):
    products = " ".join(f"f{at + 1} = Mul(f{at}, k)" for at in range(count))
    model = parser.parse_model(f"""<ir_version: 10, opset_import: ["": 20]> g (bool[n] x) => (int64[1] y)
        <float k = {{0.9375}}> {{ s = Shape(x)  f0 = Cast<to=1>(s)  {products}  y = Cast<to=7>(f{count}) }}""")
    compiled, session = im.compile(read_model(model)), onnxruntime.InferenceSession(model.SerializeToString())
    for size in sizes:
        given = {"x": np.zeros(size, bool)}
        assert compiled(given)[0] == session.run(None, given)[0]
    exact = [size * 15**count // 16**count for size in sizes]
    assert [compiled({"x": np.zeros(size, bool)})[0].item() for size in sizes] != exact


@pytest.mark.parametrize("step", ["one", "a"])
def test_many_indices_that_come_from_sizes_are_held_against_the_axis(step):
    model = parser.parse_model(
        MODEL.format(
            nodes=f"""ten = Constant<value_int = 10>()  r = Range(minus, ten, one)  m = Mul(r, {step})  i = Add(m, a)
            g = Gather<axis = 1>(x, i)  y = Shape(g)"""
        )
    )
    assert [str(guard) for guard in im.check(read_model(model)).constraints] == [
        {"one": "a <= b - 10", "a": "10*a < b"}[step]
    ]
