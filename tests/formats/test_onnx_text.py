import json

import onnx
import pytest

import infermeta as im
from infermeta.formats.onnx.writer import write_shapes

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format is experimental")

HEAD = '<ir_version: 10, opset_import: ["" : 18], doc_string: "inputs: {[( nodes:">\n'
TEXT = (
    HEAD + "g (float[n, 2] x) => (float[] y) <float[2, 3] w = {1, 2, 3, 4, 5, 6.5}> {\n y = MatMul(x, w)\n}\n"
)
ENDINGS = (".onnxtxt", ".textproto", ".json")


def assert_is_the_model(path):
    graph = im.load(path)
    assert str(im.check(graph).values["y"]) == "float32[n, 3]"
    assert graph.constants["w"].read().tolist() == [[1, 2, 3], [4, 5, 6.5]]


def saved(folder, ending):
    onnx.save(onnx.parser.parse_model(TEXT), folder / f"net{ending}")
    return folder / f"net{ending}"


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_text_form_is_known_by_content_however_it_was_saved(tmp_path, ending):
    path = saved(tmp_path, ending)
    (tmp_path / "config.pbtxt").write_text('name: "net"\nmax_batch_size: 8\n')
    for given in (path, tmp_path, tmp_path / "net"):
        assert_is_the_model(given)
    text = "\n" + "# A comment (with a bracket.\n" * (ending != ".json") + path.read_text()
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "other.onnx").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert_is_the_model(tmp_path / "other.onnx")


def test_json_with_other_spelling_and_order(tmp_path):
    path = saved(tmp_path, ".json")
    text = path.read_text().replace("ir_version", "irVersion").replace("op_type", "opType")
    path.write_text(json.dumps(json.loads(text), sort_keys=True))
    assert_is_the_model(path)


def test_the_binary_model_is_taken_before_a_text_beside_it(tmp_path):
    saved(tmp_path, ".onnx")
    (tmp_path / "net.onnxtxt").write_text(HEAD)
    assert_is_the_model(tmp_path)
    assert_is_the_model(tmp_path / "net")


@pytest.mark.parametrize("ending", ENDINGS)
def test_shapes_are_written_in_the_form_of_the_ending(tmp_path, ending):
    source = saved(tmp_path, ".onnxtxt")
    write_shapes(source, tmp_path / f"out{ending}", im.check(im.load(source)).values)
    dims = onnx.load(tmp_path / f"out{ending}").graph.output[0].type.tensor_type.shape.dim
    assert (dims[0].dim_param, dims[1].dim_value) == ("n", 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEXT.replace("y = MatMul", "y MatMul"), "ONNX text cannot be read.*line: 3"),
        (TEXT.replace("n, 2", "9" * 30), "ONNX text cannot be read"),
        (TEXT.replace("6.5", "1e999"), "ONNX text cannot be read"),
        (TEXT.removeprefix(HEAD), "names no opset"),
        ("ir_version: 10\ngraph {\n  nod {}\n}", "text format cannot be read: 3:3.*nod"),
        ('{"ir_version": 10, "graph": {"nod": []}}', "JSON cannot be read.*nod"),
        ("ir_version: 10\n", "holds no graph"),
        (HEAD + "g () => () {y = If <then_branch = " * 20_000, "nested deeper"),
        (HEAD + "g (" + "seq(" * 100_000, "nested deeper"),
        ("graph { node { attribute { g {" + " node { attribute { g {" * 5_000, "nested deeper"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(tmp_path, text, words):
    (tmp_path / "net.txt").write_text(text)
    with pytest.raises(im.InputError, match=words):
        im.load(tmp_path / "net.txt")


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_text_that_is_cut_off_is_refused(tmp_path, ending):
    path = saved(tmp_path, ending)
    whole = path.read_text().rstrip()
    for size in range(0, len(whole), 3):
        path.write_text(whole[:size])
        with pytest.raises(im.InputError):
            im.load(path)
