"""The three text forms of a model that `onnx.save` writes: ONNX's own syntax, protobuf's text format, and JSON."""

import json
import os
import re
from itertools import accumulate
from pathlib import Path

from google.protobuf import json_format, text_format
from onnx import ModelProto, parser, serialization

from infermeta.formats.limits import MAX_NESTING, MAX_PROGRAM_BYTES, limit_nesting
from infermeta.support.errors import InputError

_NAMES = {
    "onnxtxt": "ONNX text",
    "textproto": "ONNX model in protobuf's text format",
    "json": "ONNX model in JSON",
}
_STRINGS_AND_COMMENTS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|#.*')
# A sub-graph lies within at most this many brackets more than the graph around it, in any form.
_BRACKETS_PER_LEVEL = 5
_MAX_REASON = 300


def parse_text(path: Path, form: str) -> ModelProto:
    if os.path.getsize(path) > MAX_PROGRAM_BYTES:
        raise InputError(f"this {_NAMES[form]} is over the limit of {MAX_PROGRAM_BYTES >> 20} MB")
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        _limit_brackets(text)
        if form == "onnxtxt":
            return parser.parse_model(text)
        model: ModelProto = (json_format if form == "json" else text_format).Parse(text, ModelProto())
    except InputError:
        raise
    # ONNX's parser lets the errors of C++'s number conversions through.
    except (
        parser.ParseError,
        text_format.Error,
        json_format.Error,
        ValueError,
        IndexError,
        RuntimeError,
    ) as error:
        raise InputError(f"this {_NAMES[form]} cannot be read: {_reason(error)}") from None
    return model


def serialized(model: ModelProto, path: Path) -> bytes:
    """In the form that `onnx.load` expects of the path's ending."""
    form = serialization.registry.get_format_from_file_extension(path.suffix) or "protobuf"
    content: bytes = serialization.registry.get(form).serialize_proto(model)
    return content


def _limit_brackets(text: str) -> None:
    """The parsers recurse, and one of them in C++."""
    brackets = re.findall(r"[][(){}]", _STRINGS_AND_COMMENTS.sub("", text))
    depth = max(accumulate(1 if bracket in "[({" else -1 for bracket in brackets), default=0)
    if depth > _BRACKETS_PER_LEVEL * (MAX_NESTING + 2):
        limit_nesting(depth)


def _reason(error: Exception) -> str:
    said = error.args[0] if error.args else ""
    words = " ".join((said.decode(errors="replace") if isinstance(said, bytes) else str(error)).split())
    # The middle quotes a line of the file, which may hold a whole tensor.
    half = _MAX_REASON // 2
    return words if len(words) <= _MAX_REASON else f"{words[:half]} ... {words[-half:]}"
