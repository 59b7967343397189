"""The commands `skeleton` and `signature`."""

import pytest

import infermeta as im
from infermeta.generate.onnx_schemas import OnnxSchemas
from infermeta.generate.signatures import differences
from infermeta.generate.skeleton import skeleton_of
from infermeta.language.evaluate.rule import DEFAULT
from support.command import as_json, command, refusal

ENTRIES = """
- op : blend
  args : (Tensor x, Tensor[] others, Tensor mask, IntArray axes={0, -1}, Scalar(int64_t) count=(2 << 3) - 1,
    float lambda = 1.0e-6f, str mode = "a, b", bool on=false, DataType dtype = DataType::UNDEFINED,
    int64_t[] pads = {}, Place place = {}, int limit = SOME_MACRO)
  output : Tensor (mask), Tensor[](parts){axes.size()}, Tensor(xshape)
  optional : mask
  intermediate : xshape
  traits : first
  traits : second

- op : scatter
  args : (Tensor x, Tensor index, Tensor updates, bool overwrite=true)
  output : Tensor

- backward_op : tanh_grad
  args : (Tensor out, Tensor out_grad)
  output : Tensor(x_grad)
"""
ARGSORT = "- op : argsort\n  args : ({})\n  output : Tensor(out), Tensor(indices)\n"


@pytest.fixture
def entries(tmp_path):
    path = tmp_path / "ops.yaml"
    path.write_bytes(ENTRIES.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_a_skeleton_loads_and_says_what_is_left(entries, tmp_path):
    rule_file = tmp_path / "blend.yaml"
    status, _, todo = command("skeleton", "mine.blend", "--from", entries, "-o", rule_file)
    assert (
        status == 0
        and "write the shape and the dtype of mask_out" in todo
        and "give limit its default" in todo
    )
    assert rule_file.read_text().count("# TODO") == len(todo.splitlines())
    found = as_json("signature", "--against", entries, "--rules", rule_file)
    assert found["ops"] == ["mine.blend", "paddle.scatter", "paddle.tanh_grad"]
    assert [(one["kind"], one["name"]) for one in found["differences"]] == [("name", "mask")]
    assert "is there already" in refusal("skeleton", "blend", "--from", entries, "-o", rule_file)
    im.load_rules(rule_file)
    defaults = {one.local: one.default for one in DEFAULT.rule("mine.blend").signature.attributes[:-1]}
    assert defaults == {
        "axes": (0, -1), "count": 15, "lambda_value": 1e-6, "mode": "a, b", "on": False, "dtype": None, "pads": (),
    }  # fmt: skip
    assert (
        im.infer("mine.blend", im.Meta([2], "bool"), [im.Meta([2], "bool")], limit=1).outputs[0].shape is None
    )


def test_skeletons_of_onnx_schemas_load_and_agree_with_them(tmp_path):
    schemas = OnnxSchemas()
    odd = [
        "Loop",
        "SequenceMap",
        "Optional",
        "Split@2",
        "ai_onnx_ml.ZipMap",
        "Constant",
        "LSTM",
        "ai_onnx_ml.CastMap",
    ]
    for at, op in enumerate([*odd, *schemas.names()[::12]]):
        declared, path = schemas.declaration(op), tmp_path / f"{at}.yaml"
        path.write_text(skeleton_of(declared, "mine").text)
        (name,) = im.load_rules(path)
        assert differences(DEFAULT.rule(name), declared) == [], op


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("Tensor x, int axis=-1, bool descending=false, bool stable=false", []),
        ("Tensor x, float axis=-1, bool descending=false, bool stable=false", [("type", "axis")]),
        ("Tensor x, int[] axis={}, bool descending=false, bool stable=false", [("type", "axis")]),
        ("Tensor x, int axis=-1, bool stable=false, bool descending=false", [("order", "stable")]),
        (
            "Tensor x, int axis=0, bool descending=false, bool stable",
            [("default", "axis"), ("default", "stable")],
        ),
        (
            "Tensor[] x, str dim, bool descending=false",
            [("name", "dim"), ("extra", "stable"), ("type", "x"), ("type", "dim")],
        ),
        ("Tensor x, Tensor y, int axis=-1, bool descending=false, bool stable=false", [("missing", "y")]),
    ],
)
def test_differences_from_an_entry(arguments, expected, tmp_path):
    path = tmp_path / "ops.yaml"
    path.write_text(ARGSORT.format(arguments))
    found = as_json("signature", "paddle.argsort", "--against", path)["differences"]
    assert [(one["kind"], one["name"]) for one in found] == expected
    assert command("signature", "paddle.argsort", "--against", path).status == bool(expected)


def test_differences_from_a_schema(tmp_path):
    assert (
        command("signature", "onnx.Squeeze@11", "onnx.Squeeze", "onnx.Conv", "--against", "onnx").status == 0
    )
    text = command("skeleton", "mine.Gather", "--from", "onnx").out
    path = tmp_path / "gather.yaml"
    path.write_text(text.replace("type: int,", "type: float,").replace("[int32, int64]", "[int64]"))
    found = as_json("signature", "mine.Gather", "--against", "onnx", "--rules", path)["differences"]
    assert [one["message"] for one in found] == [
        "indices may be int32, which the rule refuses",
        "axis is declared as INT, and the rule has float",
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "is not like Paddle's ops.yaml"),
        ("- op : [", "is not YAML"),
        ("- op : argsort\n  output : Tensor", "`args` is missing"),
        (ARGSORT.format("Tensr x"), "did you mean Tensor?"),
        (ARGSORT.format("Tensor"), "cannot read the argument `Tensor`"),
        (ARGSORT.format("Tensor x, int x"), "two arguments are called x"),
        (ARGSORT.replace("argsort", "argsorts").format(""), "has no op argsort; did you mean argsorts?"),
    ],
)
def test_a_bad_file_is_refused(text, reason, tmp_path):
    path = tmp_path / "ops.yaml"
    path.write_text(text)
    assert reason in refusal("skeleton", "argsort", "--from", path)


def test_an_op_that_onnx_lacks_is_refused():
    assert "did you mean Gather?" in refusal("skeleton", "Gathr", "--from", "onnx")
    assert "only from opset 20 on" in refusal("skeleton", "Gelu@3", "--from", "onnx")
