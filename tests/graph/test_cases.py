"""Values whose rank hangs on a condition, against onnxruntime."""

import pytest

import infermeta as im
from support.onnx_text import checked, exact_runs, model_of


def squeezed(name="flat", source="x", axis="last", size="columns"):
    """As exporters write `squeeze`."""
    return f"""{name}_single = Equal({size}, one)
        {name} = If({name}_single) <then_branch = first () => ({name}_a) {{ {name}_a = Squeeze({source}, {axis}) }},
                                    else_branch = second () => ({name}_b) {{ {name}_b = Identity({source}) }}>"""


# As exporters write `if x.dim() == 1: x = x.unsqueeze(0)`.
BATCHED = """shape = Shape(flat)  rank = Size(shape)  bare = Equal(rank, one)
    batched = If(bare) <then_branch = first () => (c) { c = Unsqueeze(flat, front) },
                        else_branch = second () => (d) { d = Identity(flat) }>"""
READERS = {
    "only the lower rank fits": "y = Transpose<perm = [0]>(flat)",
    "only the higher rank fits": "y = Transpose<perm = [1, 0]>(flat)",
    "some nodes later": "r = Relu(flat)  s = Add(r, flat)  y = Concat<axis = 1>(s, x)",
    "both fit": "y = Flatten<axis = 1>(flat)",
    "each with a need of its own": "picked = Gather<axis = -1>(flat, two)  y = Flatten<axis = 0>(picked)",
    "its shape": "shape = Shape(flat)  ones = ConstantOfShape(shape)  y = Flatten<axis = 1>(ones)",
    "a branch on its rank": BATCHED + "y = Concat<axis = 0>(batched, batched)",
    "two conditions": squeezed("other", "x", "front", "rows")
    + "sum = Add(flat, other)  y = Flatten<axis = 0>(sum)",
    "one after the other": squeezed("both", "flat", "front", "rows") + "y = Transpose<perm = [0]>(both)",
    "a reader in a loop": """y = Loop(two, yes, x) <body = body (int64 turn, bool going, state) => (still, next) {
        still = Identity(going)  next = Concat<axis = 1>(state, flat) }>""",
}


@pytest.mark.parametrize("name", READERS)
def test_shape_and_contract_are_exact(name):
    exact_runs(model_of(squeezed() + READERS[name]), allow_empty=False)


def test_a_later_node_settles_the_rank_of_an_earlier_value():
    assert checked(model_of(squeezed() + "y = Relu(flat)")).values["flat"].shape is None
    report = checked(model_of(squeezed() + "r = Relu(flat)  y = Transpose<perm = [0]>(r)"))
    assert [str(report.values[name]) for name in ("flat", "r")] == ["float32[a]"] * 2
    assert [(guard.node, guard.op) for guard in report.constraints] == [("Transpose_8", "onnx.Transpose")]
    assert report.example["b"] == 1


def test_a_node_that_neither_rank_suits_is_an_error():
    (error,) = checked(model_of(squeezed() + "y = Transpose<perm = [2, 1, 0]>(flat)")).errors
    assert error.op == "onnx.Transpose"


def test_tensors_with_the_same_cases_have_elements_of_their_own():
    nodes = "".join(
        squeezed(name, source, "front") + f"{name}_list = Reshape({name}, last)  {name}_far = Neg({name})"
        f" {name}_size = Reshape({name}_far, last)"
        for name, source in (("p", "i"), ("q", "j"))
    )
    model = model_of(
        nodes + "s = Concat<axis = 0>(p_size, q_size)  y = ConstantOfShape(s)",
        inputs="int64[1] i, int64[1] j",
    )
    height, width = checked(model).values["y"].shape
    assert height != width


def test_paddle_branches_likewise(tmp_path):
    (tmp_path / "graph.yaml").write_text("""
format: 1
inputs: {x: "float32[n, 4]"}
constants: {one: "int64[] = 1", zero: "int64[] = 0"}
nodes:
  - {op: onnx.Shape, inputs: x, outputs: shape}
  - {op: onnx.Gather, inputs: [shape, zero], outputs: rows}
  - {op: onnx.Equal, inputs: [rows, one], outputs: single}
  - op: paddle.if
    inputs: single
    outputs: flat
    attrs:
      then_branch:
        nodes: [{op: paddle.flatten, inputs: x, attrs: {start_axis: 0, stop_axis: 1}, outputs: a}]
        outputs: [a]
      else_branch: {nodes: [{op: paddle.relu, inputs: x, outputs: b}], outputs: [b]}
  - {op: paddle.transpose, inputs: flat, attrs: {perm: [1, 0]}, outputs: y}
outputs: [y]
""")
    report = im.check(im.load(tmp_path / "graph.yaml"))
    assert ([str(guard) for guard in report.constraints], str(report.values["y"])) == (
        ["n >= 2"],
        "float32[4, n]",
    )
