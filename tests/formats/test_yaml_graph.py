import pytest

from infermeta.formats.load import load
from infermeta.formats.yaml.graph import json_schema
from infermeta.meta import Meta
from infermeta.support.errors import InputError
from infermeta.support.yaml_document import YamlError
from support.model_files import wiring

GRAPH = """\
format: 1
opset: 13
inputs:
  x: float32[batch, 4]
constants:
  w: float32[4, 8] = 0.5
  shape: int64[2] = [-1, 2]
nodes:
  - {op: onnx.MatMul, inputs: [x, w], outputs: [h]}
  - op: onnx.Reshape
    name: pairs
    inputs: [h, shape]
    outputs: y
outputs: [y]
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "net.yaml").write_text(text)
        return load(tmp_path / "net.yaml")

    return read


def test_a_graph(read):
    graph = read(GRAPH)
    assert wiring(graph) == [("onnx.MatMul", ("x", "w"), ("h",)), ("onnx.Reshape", ("h", "shape"), ("y",))]
    assert [(node.name, node.version) for node in graph.nodes] == [("net.yaml:9", 13), ("pairs", 13)]
    assert (graph.inputs, graph.outputs) == ({"x": Meta(["batch", 4], "float32")}, ["y"])
    assert graph.constants["shape"].meta == Meta([2], "int64", [-1, 2])
    assert graph.constants["w"].read().tolist() == [[0.5] * 8] * 4


@pytest.mark.parametrize(
    "spelling", ["FP32[?, 4]", "f32[None,4]", "Float32 [-1, 4]", "{dtype: f32, shape: [null, 4]}"]
)
def test_spellings_of_a_tensor(read, spelling):
    assert read(GRAPH.replace("float32[batch, 4]", spelling)).inputs["x"] == Meta([-1, 4], "float32")


def test_ports_by_name(read):
    text = GRAPH.replace(
        "onnx.MatMul, inputs: [x, w], outputs: [h]",
        "onnx.Clip, inputs: {max: w, input: x}, outputs: {output: h}",
    )
    assert wiring(read(text))[0] == ("onnx.Clip", ("x", None, "w"), ("h",))


def test_an_op_like_no_other_is_left_to_the_checker(read):
    assert read(GRAPH.replace("onnx.MatMul", "acme.blur")).nodes[0].op == "acme.blur"


def test_tensors_and_graphs_as_attributes(read):
    graph = read("""
format: 1
inputs:
  1: bool[]
nodes:
  - op: onnx.If
    inputs: [1]
    outputs: [y]
    attrs:
      else_branch: {outputs: [1]}
      then_branch:
        constants: {rows: {dtype: int64, value: [[1, 2], [3, 4]]}}
        nodes:
          - {op: onnx.ConstantOfShape, inputs: [rows], attrs: {value: {dtype: int32, value: [7]}}, outputs: z}
        outputs: z
outputs: y
""")
    branch = graph.nodes[0].attrs["then_branch"]
    assert branch.constants["rows"].meta == Meta([2, 2], "int64", [1, 2, 3, 4])
    assert branch.nodes[0].attrs["value"].meta == Meta([1], "int32", [7])


@pytest.mark.parametrize(
    ("tensor", "words"),
    [("float32[4, 8]", "'w' has no elements"), ("float32[1000000, 1000000] = 0", "limit of 4 GB")],
)
def test_a_constant_that_can_be_checked_but_not_run(read, tensor, words):
    constant = read(GRAPH.replace("float32[4, 8] = 0.5", tensor)).constants["w"]
    with pytest.raises(InputError, match=words):
        constant.read()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("format: 1\n", "", 1, "add `format: 1`"),
        ("format: 1", "format: 2", 1, "reads `format: 1`"),
        ("nodes:", "nodez:", 8, "did you mean nodes?"),
        ("    name:", "    axis: 1\n    name:", 11, "unknown key axis; use op, name, inputs, attrs, outputs"),
        ("    inputs: [h", "    input: [h", 12, "did you mean inputs?"),
        ("    outputs: y\n", "", 10, "the key outputs is missing"),
        ("float32[batch", "flaot32[batch", 4, "did you mean float32?"),
        ("float32[batch, 4]", "[batch, 4]", 4, "like `x: float32[n, 4]`"),
        ("float32[batch, 4]", "{dtype: f32, shap: [4]}", 4, "did you mean shape?"),
        ("float32[batch, 4]", "int64[1] = [4]", 4, "move it to constants"),
        ("[4, 8]", "[n, 8]", 6, "a size for each dim"),
        ("[-1, 2]", "[-1, 2, 3]", 7, "3 elements do not fit"),
        ("[-1, 2]", "[-1, 2.5]", 7, "2.5 cannot be an element of"),
        ("onnx.MatMul", "onnx.Matmul", 9, "did you mean onnx.MatMul?"),
        ("onnx.MatMul", "MatMul", 9, "did you mean onnx.MatMul?"),
        ("[h, shape]", "{data: h, shap: shape}", 12, "onnx.Reshape has no input shap; did you mean shape?"),
        ("    name:", "    attrs: {axis: 1}\n    name:", 11, "onnx.Reshape has no attribute axis"),
        ("[h, shape]", "[h, shapes]", 12, "did you mean shape?"),
        ("[x, w]", "[y, w]", 9, "cycle: 'y' needs 'h' needs 'y'"),
        ("outputs: y\n", "outputs: h\n", 13, "defined twice (first on line 9)"),
        ("outputs: [y]", "outputs: [z]", 14, "nothing defines the value 'z'"),
    ],
)
def test_an_error_has_its_line(read, old, new, line, words):
    with pytest.raises(YamlError) as caught:
        read(GRAPH.replace(old, new))
    assert words in caught.value.message
    assert caught.value.line == line


def test_json_schema():
    schema = json_schema()
    assert set(schema["properties"]) == {"format", "opset", "inputs", "constants", "nodes", "outputs"}
    assert schema["$defs"]["Call"]["required"] == ["op", "outputs"]
    assert schema["additionalProperties"] is False
