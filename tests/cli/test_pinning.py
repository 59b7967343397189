"""--value, and patterns in --input."""

import numpy as np
import pytest

import infermeta as im
from support.command import as_json, refusal
from support.rule_text import node, write_graph

INPUTS = {
    "x": "float32[n, 12]",
    "flag": "bool[1]",
    "rate": "int32[]",
    "shape": "int64[2]",
    "open": "int64[?]",
    "scales": "float32[2]",
    "wide": "int64[300]",
    "past.0.key": "float32[n, 2, past, 8]",
    "past.1.key": "float32[n, 4, past, 8]",
}


@pytest.fixture
def model(tmp_path):
    arms = {
        "then_branch": {"nodes": [node("onnx.Concat", "x x", "twice", axis=0)], "outputs": ["twice"]},
        "else_branch": {"nodes": [node("onnx.Relu", "x", "once")], "outputs": ["once"]},
    }
    nodes = [
        node("onnx.If", "flag", "picked", **arms),
        node("onnx.Reshape", "x shape", "shaped"),
        node("onnx.ConstantOfShape", "open", "filled"),
        node("onnx.Resize", "x roi scales", "resized"),
    ]
    return write_graph(tmp_path, INPUTS, nodes, {"roi": "float32[0]"})


def shapes(model, *flags):
    return {name: meta["shape"] for name, meta in as_json("check", model, *flags)["values"].items()}


@pytest.mark.parametrize(
    ("value", "name", "shape"),
    [
        *[(f"flag={text}", "picked", ["2*n", 12]) for text in ("true", "True", "1", "[true]", " TRUE ")],
        *[(f"flag={text}", "picked", ["n", 12]) for text in ("false", "0", "[False]")],
        *[(f"shape={text}", "shaped", ["3*n", 4]) for text in ("[-1,4]", "-1, 4", "(-1, 4.0)")],
        ("open=[2,k,5]", "filled", [2, "k", 5]),
        ("open=[]", "filled", []),
        ("scales=[2,0.5]", "resized", ["2*n", 6]),
        ("sca*=2", "resized", ["2*n", 24]),
    ],
)
def test_elements_fix_the_shapes_that_follow_from_them(model, value, name, shape):
    assert shapes(model, "--value", value)[name] == shape


def test_a_value_fills_a_shape_that_was_pinned(model):
    assert shapes(model, "--input", "open=[3]", "--value", "open=2")["filled"] == [2, 2, 2]


def test_arrays_serve_as_values(model):
    report = im.check(im.load(model), values={"flag": np.array([True]), "shape": np.array([-1, 6])})
    assert [str(report.values[name]) for name in ("picked", "shaped")] == [
        "float32[2*n, 12]",
        "float32[2*n, 6]",
    ]


def test_a_pattern_keeps_the_dims_that_it_leaves_open(model):
    found = shapes(model, "--input", "past.*=[?,?,5,?]", "--input", "x=[3,12]")
    assert (found["past.0.key"], found["past.1.key"]) == ([3, 2, 5, 8], [3, 4, 5, 8])


def test_a_name_goes_before_a_pattern_and_a_later_pattern_before_an_earlier(model):
    found = shapes(
        model, "--input", "past.0.key=[n,2,7,8]", "--input", "*.key=[?,?,5,?]", "--input", "past*=[?,?,6,?]"
    )
    assert (found["past.0.key"][2], found["past.1.key"][2]) == (7, 6)


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        *[("--input", text, f"write --value {text}") for text in ("flag=true", "flag=[False]", "rate=16000")],
        ("--input", "scales=[1,0.5]", "write --value"),
        ("--input", "present*=[1]", "no input that matches present*"),
        ("--input", "past*=[1,2,3,8]", "fixes axis 1 of past.1.key at 4"),
        ("--input", "past*=[1,2]", "has 4 dims, not 2"),
        ("--value", "attention", "use --values"),
        ("--value", "flg=true", "did you mean flag?"),
        ("--value", "flag=2", "flag is bool[1]: 2 cannot be"),
        ("--value", "flag=yes", "'yes' cannot be"),
        ("--value", "rate=3000000000", "3000000000 cannot be"),
        ("--value", "rate=1.5", "1.5 cannot be"),
        ("--value", "rate=nan", "nan cannot be"),
        ("--value", "rate=true", "True cannot be"),
        ("--value", f"scales=1{'0' * 400}", "cannot be"),
        ("--value", "shape=[1,2,3]", "the shape [3] do not fit"),
        ("--value", "shape=[[1],[2,3]]", "differ in length"),
        ("--value", "shape=[1,", "cannot read"),
        ("--value", "open=2", "its size is open"),
        ("--value", "wide=0", "at most 256 elements"),
    ],
)
def test_a_mistake_is_named(model, flag, text, message):
    assert message in refusal("check", model, flag, text)


def test_a_default_takes_a_value_too(tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(
        '<ir_version: 9, opset_import: ["": 17]> '
        "g (float[n, 12] x, int64[2] s = {-1, 2}) => (float[] y) { y = Reshape(x, s) }"
    )
    assert shapes(path)["y"] == ["6*n", 2]
    assert shapes(path, "--value", "s=[-1,4]")["y"] == ["3*n", 4]
