"""Finds a model from what the user typed, and tells its format from its first bytes."""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from infermeta.support.errors import InputError, did_you_mean

NOT_A_MODEL = "this is not an ONNX model, a Paddle program or a YAML graph"

_HEAD_BYTES = 4096
_ENDINGS = (".onnx", ".json", ".pdmodel", ".yaml", ".yml")
# Other programs use most of these too.
_ONNX_TEXT_ENDINGS = (".onnxtxt", ".onnxtext", ".onnxjson", ".textproto", ".txtpb", ".pbtxt", ".prototxt")
_YAML = (".yaml", ".yml")
_KEY_BYTES = 1 << 20
_BARE_PROGRAMS = ("__model__", "model")
_MAX_LISTED = 6

# These are compiled only when a file is not plainly ONNX.
_OLD_PADDLE = rb"\n[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00\x10"
_NEW_PADDLE = r'\s*\{\s*"(base_code|program)"'
_ONNX_FIELD = r"(ir_?[vV]ersion|opset_?[iI]mport|producer_?[nN]ame)"
# By ONNX's names for them.
_ONNX_TEXTS = {
    "onnxtxt": r"(\s|#.*\n)*(<(\s|#.*\n)*\w+\s*:|[\w.\"]+\s*\([^=]*\)\s*=>)",
    "textproto": rf"(\s|#.*\n)*({_ONNX_FIELD}\s*[:{{]|graph\s*:?\s*\{{)",
    "json": rf'(?s)\s*\{{.*("{_ONNX_FIELD}"\s*:|"graph"\s*:\s*\{{\s*"(node|initializer|input)")',
}
_EXPORT = "export the model to ONNX"
_FOREIGN = (
    (
        rb"(\xef\xbb\xbf)?version https://git-lfs",
        "a Git LFS pointer, not the file itself; run `git lfs pull`",
    ),
    (rb"PK\x03\x04", f"a zip archive, such as a PyTorch or Keras checkpoint; unpack it, or {_EXPORT}"),
    (rb"\x1f\x8b|\xfd7zXZ|BZh[1-9]|\x28\xb5\x2f\xfd|.{257}ustar", "a packed file; unpack it first"),
    (rb"\x80[\x02-\x05]", "a Python pickle, such as a checkpoint; save the model for inference"),
    (rb"GGUF", f"a GGUF file; {_EXPORT}"),
    (rb"\x89HDF", f"an HDF5 file, such as a Keras model; {_EXPORT}"),
    (rb".{4}TFL3", f"a TensorFlow Lite model; {_EXPORT}"),
    (rb".{4}ORTM", "in onnxruntime's own format; give the .onnx file that it was made from"),
    (rb'.{4}\0{4}\{"', f"a safetensors file, which holds weights and no graph; {_EXPORT}"),
    (rb"\x93NUMPY", "a single NumPy array; inputs go in an .npz file, by numpy.savez(path, name=array)"),
    (rb"(?i:\s*<(!doctype|html|\?xml))", "a web page or XML; if it was downloaded, fetch the raw file"),
)


@contextmanager
def about(path: str | os.PathLike[str]) -> Iterator[None]:
    """Names the file in the errors that do not name it yet."""
    try:
        yield
    except InputError as error:
        if hasattr(error, "path"):
            raise
        raise InputError(f"{os.fspath(path)}: {error}") from None
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot read it: {error.strerror or error}") from None
    except MemoryError:
        raise InputError(f"{os.fspath(path)}: there is not enough memory to read it") from None


def head_of(path: str | os.PathLike[str]) -> bytes:
    # Reading a pipe or a device might never end.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise InputError("this is not a regular file")
    with open(path, "rb") as stream:
        return stream.read(_HEAD_BYTES)


def foreign(head: bytes) -> str | None:
    """What to say about a file that is known to be something else."""
    if not head:
        return "the file is empty"
    return next((f"this is {what}" for magic, what in _FOREIGN if re.match(magic, head, re.DOTALL)), None)


def onnx_text_form(head: bytes) -> str | None:
    text = _text(head)
    if re.match(_NEW_PADDLE, text):
        return None
    return next((form for form, start in _ONNX_TEXTS.items() if re.match(start, text)), None)


def format_of(path: Path) -> str:
    """One of onnx, pdmodel, json and yaml. Protobuf has no signature, so the rest is tried as ONNX."""
    head = head_of(path)
    if head.startswith(b"\x08"):
        return "onnx"
    if onnx_text_form(head):
        return "onnx"
    if re.match(_OLD_PADDLE, head):
        return "pdmodel"
    if message := foreign(head):
        raise InputError(message)
    if head.startswith(bytes(16)) and any(head):
        raise InputError("these look like Paddle weights; give the .json or .pdmodel program beside them")
    text = _text(head)
    if re.search(r"[\x00-\x08\x0e-\x1f]", text):
        return "onnx"
    has_graph_keys = re.search(r"\b(format|inputs|nodes)\"?\s*:", text) and not re.match(_NEW_PADDLE, text)
    if has_graph_keys or path.suffix.lower() in _YAML:
        return "yaml"
    if text.lstrip().startswith("{"):
        return "json"
    raise InputError(NOT_A_MODEL)


def find_model(given: Path) -> Path:
    """The file itself, the one model in a folder, or the one whose path this is without its ending."""
    if os.path.isfile(given):
        return given
    found = _models([Path(f"{given}{ending}") for ending in _ENDINGS + _ONNX_TEXT_ENDINGS], by_name=True)
    if os.path.isdir(given):
        found = _models(sorted(given.iterdir())) or _models(sorted(given.glob("[!.]*/*"))) or found
        if not found:
            raise InputError(f"the folder holds no model ({', '.join(_ENDINGS)} or __model__)")
    elif os.path.exists(given):
        return given
    elif not found:
        beside = os.listdir(given.parent) if os.path.isdir(given.parent) else []
        raise InputError(f"there is no such file{did_you_mean(given.name, beside)}")
    if len(found) > 1:
        listed = ", ".join(map(str, found[:_MAX_LISTED])) + ", ..." * (len(found) > _MAX_LISTED)
        raise InputError(f"this could be any of {len(found)} models; give one of them: {listed}")
    return found[0]


def is_model_and_no_rules(given: Path) -> bool:
    """For a command that takes either. A file that is neither counts as a model unless it is YAML."""
    below = (
        [path for path in given.rglob("*") if path.suffix.lower() in _YAML] if os.path.isdir(given) else []
    )
    if any(_has_key(path, "dialect") for path in (given, *below)):
        return False
    try:
        file = find_model(given)
    except InputError:
        return given.suffix.lower() in (".onnx", ".pdmodel")
    return file.suffix.lower() not in _YAML or _has_key(file, "nodes")


def _has_key(path: Path, key: str) -> bool:
    """In block or in flow style. A YAML file may start with any amount of comment."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as stream:
        text = _text(stream.read(_KEY_BYTES if path.suffix.lower() in _YAML else _HEAD_BYTES))
    return re.search(rf"""(?m)(^|[{{,]) {{0,8}}["']?{key}["']? *:""", text) is not None


def _models(paths: list[Path], by_name: bool = False) -> list[Path]:
    files = [path for path in paths if os.path.isfile(path)]
    found = [path for path in files if _is_model(path)] or (files if by_name else [])
    # A text form may lie beside a model, for people to read.
    found = found or [path for path in files if _is_onnx_text(path)]
    # Paddle can save one program in both of its formats.
    return [path for path in found if path.suffix != ".pdmodel" or path.with_suffix(".json") not in found]


def _is_model(path: Path) -> bool:
    ending = path.suffix.lower()
    if ending in (".onnx", ".pdmodel") or path.name in _BARE_PROGRAMS:
        return True
    if ending == ".json":
        return path.with_suffix(".pdiparams").exists() or bool(re.match(_NEW_PADDLE, _text(head_of(path))))
    return ending in _ENDINGS and bool(re.search(r"(?m)^(inputs|nodes) *:", _text(head_of(path))))


def _is_onnx_text(path: Path) -> bool:
    return path.suffix.lower() in (".json", *_ONNX_TEXT_ENDINGS) and onnx_text_form(head_of(path)) is not None


def _text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), "replace")
