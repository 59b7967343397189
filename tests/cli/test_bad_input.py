import numpy as np
import pytest
from onnx.helper import make_node

import infermeta
from support.command import TAGGER, UNET, as_json, command, refusal, save_model
from support.rule_text import node, write_graph


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chek", UNET], "did you mean check?"),
        (["check", UNET, "--valeus", "x"], "did you mean --values?"),
        (["check", "nowhere.onnx"], "no such file"),
        (["check", UNET, "--input", "imgae=[1,3,h,w]"], "did you mean image?"),
        (["check", UNET, "--input", "image"], "write it like"),
        (["check", UNET, "--input", "image=[1,3]"], "has 4 dims, not 2"),
        (["check", UNET, "--input", "image=[1,3,h,2*h]"], "--input image=[1,3,h,2*h]: '2*h' cannot name"),
        (["check", UNET, "--assume", "height <= 10**10**10"], "too large"),
        (["check", UNET, "--assume", "heigth > 3"], "did you mean height?"),
        (["check", UNET, "--assume", "height"], "no condition"),
        (["check", UNET, "--assume", "height > 3", "--assume", "height < 2"], "contradicts"),
        (["check", UNET, "--grad", "99"], "between 0 and 8"),
        (["check", UNET, "--grad", "1", "-o", "out.onnx"], "does not go with --grad"),
        (["check", UNET, "-o", "out.onnx"], "only into an ONNX model"),
        (["check", UNET, "--html", "nowhere/report.html"], "cannot write"),
        (["check", UNET, "--html", "."], "cannot write"),
        (["check", UNET, "--rules", "nowhere.yaml"], "no such file"),
        (["run", UNET], "give --inputs IN.npz"),
        (["run", UNET, "--inputs", TAGGER / "expected.npy"], "numpy.savez"),
        (["run", TAGGER, "--inputs", TAGGER / "inputs.npz", "--device", "tpu"], "no device 'tpu'"),
        (["explain", "onnx.conv"], "did you mean onnx.Conv?"),
        (["explain", "onnx.Conv@new"], "must be a number"),
        (["ops", "matmull"], "did you mean matmul?"),
    ],
)
def test_bad_arguments_get_one_message_and_leave_no_file(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*words)
    assert not list(tmp_path.iterdir())


def test_no_command_gets_the_list_of_them():
    status, _, err = command()
    assert status == 2 and "explain" in err


@pytest.mark.parametrize("action", ["check", "run"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "LFS"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "model.onnx"),
        ((TAGGER / "tagger.json").read_bytes()[:900], "cut off"),
        (b"format: 1\nnodes: [{op: onnx.Relu, inputs: y, outputs: y}]\noutputs: y", "cycle"),
        (b"format: 1\nnodes: [{op: onnx.Relu, inputs: x, outputs: y}]\noutputs: y", "nothing defines"),
    ],
    ids=["empty", "pointer", "foreign", "cut", "cycle", "undefined"],
)
def test_unusable_models(tmp_path, action, content, message):
    (tmp_path / "model.onnx").write_bytes(content)
    assert message in refusal(action, tmp_path / "model.onnx").replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("arrays", "status", "message"),
    [
        ({}, 2, "needs the input ids"),
        ({"idz": np.zeros((1, 4), np.int64)}, 2, "did you mean ids?"),
        ({"ids": np.zeros(4, np.int64)}, 2, "ids is int64[4], but the model takes int64[ids_0, ids_1]"),
        ({"ids": np.zeros((1, 4))}, 2, "ids is float64[1, 4]"),
        ({"ids": np.array(["word"])}, 2, "ids is string[1], but the model takes int64"),
        ({"ids": np.zeros(1, "M8[s]")}, 2, "a run takes numbers"),
        ({"ids": np.zeros((1, 40), np.int64)}, 1, "40 against 32"),
    ],
)
def test_arrays_that_do_not_fit_leave_an_older_output_alone(tmp_path, arrays, status, message):
    np.savez(tmp_path / "in.npz", **arrays)
    (tmp_path / "out.npz").write_text("older")
    outcome = command("run", TAGGER, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert outcome.status == status and message in outcome.err
    assert (tmp_path / "out.npz").read_text() == "older" and len(list(tmp_path.iterdir())) == 2


def test_a_run_without_an_output_file_says_so():
    status, out, err = command("run", TAGGER, "--inputs", TAGGER / "inputs.npz")
    assert (status, out) == (0, "%41  float32[2, 7, 5]\n") and "nothing was written" in err


def test_an_input_is_never_the_output(tmp_path):
    graph = write_graph(tmp_path, {"x": "float32[n]"}, [node("onnx.Relu", "x", "y")])
    assert "cannot be its output" in refusal("check", graph, "--html", graph)
    assert "cannot be its output" in refusal("run", graph, "-o", graph)


def test_shapes_are_written_only_for_a_model_without_errors(tmp_path):
    model, shaped = tmp_path / "m.onnx", tmp_path / "shaped.onnx"
    save_model(model, [make_node("MatMul", ["x", "x"], ["y"])], {"x": ["n", "m"]})
    status, _, err = command("check", model, "--input", "x=(2,3)", "-o", shaped)
    assert status == 1 and "was not written" in err and not shaped.exists()
    assert command("check", model, "--input", "x=(2,2)", "-o", shaped).status == 0
    assert infermeta.load(shaped).stored["y"].shape == (2, 2)


@pytest.mark.parametrize("size", [10**6, 10**12])
@pytest.mark.parametrize("summed", [False, True])
def test_a_huge_constant_is_checked_but_not_run(tmp_path, size, summed):
    nodes = [node("onnx.ConstantOfShape", "shape", "huge")] + [node("onnx.ReduceSum", "huge", "sum")] * summed
    graph = write_graph(tmp_path, {}, nodes, {"shape": f"int64[2] = [{size}, {size}]"})
    assert as_json("check", graph)["values"]["huge"]["shape"] == [size, size]
    assert command("check", graph).status == 0
    assert "huge would make a tensor" in refusal("run", graph, "-o", tmp_path / "out.npz")
    assert not (tmp_path / "out.npz").exists()


def test_running_out_of_memory_while_writing_leaves_no_file(tmp_path, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError("Unable to allocate 3 TiB")

    monkeypatch.setattr(np.lib.format, "write_array", exhausted)
    message = refusal("run", TAGGER, "--inputs", TAGGER / "inputs.npz", "-o", tmp_path / "out.npz")
    assert message == "error: out of memory: Unable to allocate 3 TiB\n" and not list(tmp_path.iterdir())
