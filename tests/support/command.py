"""The `infermeta` command, run in this process."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from infermeta.cli.main import main
from infermeta.language.evaluate.rule import DEFAULT
from support.model_files import save_onnx, tensor_info

ROOT = Path(__file__).parents[2]
TAGGER = ROOT / "examples" / "tagger"
UNET = ROOT / "examples" / "unet.yaml"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def command(*words):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        finally:
            DEFAULT.forget_files()
    return Outcome(status, out.getvalue(), err.getvalue())


def save_model(path, nodes, shapes, outputs=("y",)):
    """An ONNX model whose float inputs have these shapes, by name."""
    save_onnx(path, nodes, [tensor_info(name, shape) for name, shape in shapes.items()], outputs)


def as_json(*words):
    return json.loads(command(*words, "--format", "json").out)


def refusal(*words):
    """The message of a command that must end with status 2 and print no result."""
    status, out, err = command(*words)
    assert (status, out) == (2, "")
    assert err.startswith("error: ") and err.count("error: ") == 1
    return err
