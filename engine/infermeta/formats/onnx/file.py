"""Parses an ONNX file. The weights in a large one stay on disk, as external data that names no other file."""

import os
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError

from infermeta.formats import wire
from infermeta.formats.limits import MAX_NESTING, limit_nesting, limit_program
from infermeta.formats.onnx.messages import ModelProto, TensorProto
from infermeta.formats.recognise import NOT_A_MODEL, head_of, onnx_text_form
from infermeta.support.errors import InputError

# Below this size, parsing everything is faster than stepping over the weights.
SKIM_FROM_BYTES = 8 << 20
_LARGE_FIELD_BYTES = 4096
# The fields that lead to tensors, by their numbers in onnx.proto.
_LEADS_TO = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
}
# float_data, raw_data and double_data all hold the elements just as a data file would.
_ELEMENT_FIELDS = (4, 9, 10)
# An attribute's floats, ints and strings. Each item is a field of its own, and a forest has millions.
_LIST_FIELDS = (7, 8, 9)


def parse_model(path: Path, with_weights: bool = False) -> ModelProto:
    head = head_of(path)
    if not head.startswith(b"\x08") and (form := onnx_text_form(head)):
        from infermeta.formats.onnx.text_forms import parse_text

        model = parse_text(path, form)
    else:
        model = _parse_binary(path, with_weights)
    if not model.HasField("graph"):
        raise InputError(f"{NOT_A_MODEL}, or it is cut off: it holds no graph")
    return model


def _parse_binary(path: Path, with_weights: bool) -> ModelProto:
    with open(path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        starts_well = stream.read(1) == b"\x08"
        stream.seek(0)
        try:
            whole = with_weights or size < SKIM_FROM_BYTES
            content = stream.read() if whole else _Skimmer(stream).copy("model", 0, size)
            model: ModelProto = ModelProto.FromString(content)
        except (DecodeError, wire.WireError, UnicodeDecodeError) as error:
            if "depth" in str(error).lower():
                limit_nesting(MAX_NESTING + 1)
            raise InputError("this ONNX file is cut off or damaged" if starts_well else NOT_A_MODEL) from None
    return model


class _Skimmer:
    """Copies a message, with a reference in place of the elements of each large tensor."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.kept = 0

    def copy(self, kind: str, start: int, end: int, depth: int = 0) -> bytes:
        if kind == "tensor":
            return self._tensor(start, end)
        limit_nesting(depth // 3)
        parts = []
        for field, begin, content, stop in wire.fields(self.stream, start, end):
            if kind == "attribute" and field in _LIST_FIELDS:
                break
            if stop - content >= _LARGE_FIELD_BYTES and field in _LEADS_TO[kind]:
                inner = self.copy(_LEADS_TO[kind][field], content, stop, depth + 1)
                parts += [self._keep(start, begin), wire.delimited_header(field, len(inner)), inner]
                start = stop
        return b"".join([*parts, self._keep(start, end)])

    def _tensor(self, start: int, end: int) -> bytes:
        for field, begin, content, stop in wire.fields(self.stream, start, end):
            if field in _ELEMENT_FIELDS:
                if stop - content < _LARGE_FIELD_BYTES:
                    break
                reference = TensorProto(data_location=TensorProto.EXTERNAL)
                for key, value in (("location", ""), ("offset", content), ("length", stop - content)):
                    reference.external_data.add(key=key, value=str(value))
                return self._keep(start, begin) + self._keep(stop, end) + bytes(reference.SerializeToString())
        return self._keep(start, end)

    def _keep(self, start: int, end: int) -> bytes:
        self.kept += end - start
        limit_program(self.kept)
        self.stream.seek(start)
        return self.stream.read(end - start)
