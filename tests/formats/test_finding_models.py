import gzip
import os
import pickle

import numpy as np
import pytest
from onnx.helper import make_node

from infermeta.formats.load import load
from infermeta.support.errors import InputError
from support.model_files import json_op, old_op, paddle_weights, save_onnx, save_paddle_json, save_pdmodel

YAML = "format: 1\ninputs:\n  x: f32[n]\nnodes:\n- {op: onnx.Abs, inputs: x, outputs: y}\noutputs: y\n"
SAVERS = {
    ".onnx": (lambda path: save_onnx(path, [make_node("Relu", ["x"], ["y"])]), "onnx.Relu"),
    ".json": (lambda path: save_paddle_json(path, json_op("1.exp", [1], [2])), "paddle.exp"),
    ".pdmodel": (lambda path: save_pdmodel(path, [old_op("sin", {"X": "x"}, {"Out": "y"})]), "paddle.sin"),
    ".yaml": (lambda path: path.write_text(YAML), "onnx.Abs"),
}


@pytest.mark.parametrize("ending", SAVERS)
def test_a_model_is_found_by_folder_or_stem_and_known_by_content(tmp_path, ending):
    save, op = SAVERS[ending]
    save(tmp_path / f"net.v2{ending}")
    (tmp_path / "config.json").write_text('{"layers": 2}')
    (tmp_path / "inference.yml").write_text("PreProcess: {}")
    save(tmp_path / "misnamed.bin")
    for given in (tmp_path, tmp_path / "net.v2", str(tmp_path / "misnamed.bin")):
        assert load(given).nodes[0].op == op


def test_of_both_paddle_formats_the_newer_is_taken(tmp_path):
    for ending in (".json", ".pdmodel"):
        SAVERS[ending][0](tmp_path / f"net{ending}")
    assert load(tmp_path).nodes[0].op == "paddle.exp"


def test_what_cannot_be_found(tmp_path):
    with pytest.raises(InputError, match="holds no model"):
        load(tmp_path)
    for name in ("encoder.onnx", "decoder.onnx"):
        SAVERS[".onnx"][0](tmp_path / name)
    with pytest.raises(InputError, match=r"any of 2 models.*decoder\.onnx.*encoder\.onnx"):
        load(tmp_path)
    with pytest.raises(InputError, match=r"no such file; did you mean encoder\.onnx"):
        load(tmp_path / "encodr.onnx")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.onnx")
    with pytest.raises(InputError, match="not a regular file"):
        load(tmp_path / "pipe.onnx")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (b"PK\x03\x04rest", "zip archive"),
        (gzip.compress(b"model", mtime=0), "unpack it"),
        (pickle.dumps({"w": 1}), "pickle"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b'\x10\0\0\0\0\0\0\0{"w": {}}', "safetensors"),
        (paddle_weights(np.ones(2, "float32")), "Paddle weights"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not an ONNX model"),
        (b"Some notes.\n", "not an ONNX model"),
        (b"Title: notes: more\n\tand more", "not an ONNX model"),
        (b'{"layers": 2}', "not a Paddle program"),
        (b'{"program": ' + b"[" * 100_000, "nested too deeply"),
        (b"format: 1\ndialect: mine\nops: {}", "pass it with --rules"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_gets_one_message(tmp_path, content, words):
    path = tmp_path / "model.onnx"
    path.write_bytes(content)
    with pytest.raises(InputError, match=words) as caught:
        load(path)
    assert str(caught.value).count(str(path)) == 1


@pytest.mark.parametrize("ending", [".onnx", ".json", ".pdmodel"])
def test_a_file_cut_off_anywhere_is_refused(tmp_path, ending):
    path = tmp_path / f"net{ending}"
    SAVERS[ending][0](path)
    whole = path.read_bytes()
    # An ONNX file ends with its opsets, and is whole without the one that no node uses.
    for size in range(len(whole) - 12 * (ending == ".onnx")):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"cut off|is empty|not an ONNX"):
            load(path)
