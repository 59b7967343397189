import shlex

import pytest

from support.command import as_json, command, refusal


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("paddle.matmul x=float32[2,3] y=float32[3,n]", "float32[2, n]"),
        ("paddle.matmul [2,3] (3,n)", "float32[2, n]"),
        ("paddle.matmul 'x = FP16[2, 3]' 'y: f16[3, ?]'", "float16[2, y_1]"),
        ("paddle.matmul y=[4,3] [None,3] transpose_y=True", "float32[x_0, 4]"),
        ("paddle.concat x=[[2,3],[2,n]] axis=-1", "float32[2, n + 3]"),
        ("paddle.concat x=int32[2],int32[3]", "int32[5]"),
        ("paddle.concat int32[2]", "int32[2]"),
        ("paddle.gather [9,4] [n]", "float32[n, 4]"),
        ("paddle.sum [2,3] axis=1 keepdim=true", "float32[2, 1]"),
        ("paddle.transpose [2,3] perm=1,0", "float32[3, 2]"),
        ("paddle.relu (3,)", "float32[3]"),
        ("onnx.SequenceLength 'sequence(float32[2], float32[3])'", "int64[] = [2]"),
        ("paddle.add float64[] 2", "float64[]"),
        ("onnx.Reshape [n,6] 'int64[2] = [-1, 2]'", "float32[3*n, 2]"),
        ("onnx.Einsum [[2,3],[3,4]] 'ij,jk->ik'", "float32[2, 4]"),
        ("onnx.Cast [2] to=float16", "float16[2]"),
        ("onnx.Squeeze@11 [1,3] axes=0", "float32[3]"),
    ],
)
def test_infer_takes_what_people_type(line, result):
    assert command("infer", *shlex.split(line)).out.split("\n")[0].split(maxsplit=1)[1] == result


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("matmul", "did you mean paddle.matmul?"),
        ("paddle.matmul [2,3]", "y is missing\n       in paddle.matmul(x, y, "),
        ("paddle.matmul [2] [2] transpos_x=1", "did you mean transpose_x?"),
        ("paddle.relu x=[2] x=[3]", "x is given twice"),
        ("paddle.relu [2] [3]", "one too many"),
        ("paddle.relu x=[2", "cannot read x=[2"),
        ("paddle.relu x=2]", "cannot read x=2]"),
        ("paddle.relu x=float32[2, 3]", "in quotes if they have spaces"),
        ("paddle.relu float32(2,3)", "is not a tensor"),
        ("paddle.relu x=", "cannot read x="),
        ("paddle.relu x=" + "[" * 500 + "]" * 500, "cannot read"),
        ("paddle.relu flaot32[2]", "did you mean float32?"),
    ],
)
def test_infer_names_what_it_cannot_use(line, message):
    assert message in refusal("infer", *shlex.split(line))


def test_infer_gives_guards_and_refusals_as_json():
    accepted = as_json("infer", "paddle.matmul", "[2,n]", "[3,4]")
    assert accepted["outputs"] == [{"dtype": "float32", "shape": [2, 4]}]
    assert [(guard["expr"], guard["check"]) for guard in accepted["guards"]] == [("n == 3", "inner-size")]
    assert as_json("infer", "paddle.matmul", "[2,5]", "[3,4]")["error"]["check"] == "inner-size"
    assert command("infer", "paddle.matmul", "[2,5]", "[3,4]").status == 1


def test_ops_lists_by_dialect_part_or_glob():
    def names(pattern):
        return [op["name"] for op in as_json("ops", pattern)["ops"]]

    assert names("onnx.ReduceL?") == ["onnx.ReduceL1", "onnx.ReduceL2"]
    assert {"onnx.MatMul", "paddle.matmul"} < set(names("matmul"))
    assert {name.split(".")[0] for name in names("prim")} == {"prim"}
    assert command("ops", "onnx.ReduceL1").out.endswith("onnx: 1 op, 1 can be run\n")


def test_explain_shows_the_checks_of_helpers_and_the_flops():
    out = command("explain", "paddle.bmm").out
    assert out.startswith("paddle.bmm(x, y) -> out\n") and "inner-size" in out
    assert f"flops\n  {as_json('explain', 'paddle.bmm')['flops']}\n" in out
