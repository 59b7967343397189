"""Writes a copy of an ONNX model with the shapes that a check found."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from google.protobuf.message import Message
from onnx import GraphProto, ModelProto, TensorProto, TypeProto

from infermeta.formats.limits import stored_bytes
from infermeta.formats.onnx.file import parse_model
from infermeta.formats.onnx.graph import ModelReader
from infermeta.formats.onnx.tensor_data import place
from infermeta.formats.onnx.text_forms import serialized
from infermeta.formats.onnx.types import DTYPES
from infermeta.formats.recognise import about, find_model, format_of
from infermeta.formats.storage import ModelFolder
from infermeta.meta import AnyMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.support.errors import InputError
from infermeta.support.files import atomic_write

_ELEMENT_TYPES = {name: number for number, name in DTYPES.items()}
_MAX_MODEL_BYTES = (2 << 30) - 1
# onnxruntime maps external data into memory when it starts at a multiple of this.
_ALIGNMENT = 1 << 16
_HOLDS_NO_DATA = ("ValueInfoProto", "StringStringEntryProto")


def write_shapes(
    source_path: str | os.PathLike[str], target_path: str | os.PathLike[str], metas: Mapping[str, AnyMeta]
) -> None:
    """`metas` has the names that `load` gives. External data outside the target's folder is copied there."""
    target = Path(target_path)
    with about(source_path):
        source = find_model(Path(source_path))
        if format_of(source) != "onnx":
            raise InputError("shapes can be written only into an ONNX model")
        model = parse_model(source, with_weights=True)
        reader = ModelReader(model, source)
        reader.read()
    for graph, names in reader.renamed:
        _annotate(graph, metas, names, graph is reader.renamed[0][0])
    data = Path(f"{target}.data")
    copied = _relocate(model, reader.tensors.folder, target, data)
    if model.ByteSize() > _MAX_MODEL_BYTES:
        raise InputError(f"cannot write {target}: it would be over protobuf's limit of 2 GB")
    with ExitStack() as files:
        files.enter_context(atomic_write(target)).write(serialized(model, target))
        if copied:
            stream = files.enter_context(atomic_write(data))
            for file, start in copied.items():
                stream.seek(start)
                with open(file, "rb") as original:
                    shutil.copyfileobj(original, stream)


def _annotate(
    graph: GraphProto, metas: Mapping[str, AnyMeta], names: Mapping[str, str | None], is_top: bool
) -> None:
    # A loop body's inputs change from one turn to the next, so they keep what the file declares.
    kept = {each.name for each in (*graph.initializer, *(() if is_top else graph.input))}
    for info in (*graph.input, *graph.output):
        meta = metas.get(names.get(info.name) or info.name)
        if meta is not None and info.name not in kept:
            _describe(info.type, meta)
    described = {info.name for info in graph.output}
    del graph.value_info[:]
    for name in (name for node in graph.node for name in node.output if name and name not in described):
        meta = metas.get(names.get(name) or name)
        if meta is not None and _dtype(meta) is not None:
            _describe(graph.value_info.add(name=name).type, meta)


def _dtype(meta: AnyMeta) -> str | None:
    if isinstance(meta, Meta):
        return meta.dtype
    return _dtype(meta.element if isinstance(meta, SequenceMeta) else meta.content)


def _describe(proto: TypeProto, meta: AnyMeta) -> None:
    """A type that the check could not tell stays as the file declares it."""
    if _dtype(meta) not in _ELEMENT_TYPES or proto.WhichOneof("value") == "sparse_tensor_type":
        return
    if isinstance(meta, SequenceMeta):
        _describe(proto.sequence_type.elem_type, meta.element)
    elif isinstance(meta, OptionalMeta):
        _describe(proto.optional_type.elem_type, meta.content)
    else:
        tensor = proto.tensor_type
        tensor.elem_type = _ELEMENT_TYPES[str(meta.dtype)]
        if meta.shape is None:
            return
        tensor.shape.SetInParent()
        del tensor.shape.dim[:]
        for size in meta.shape:
            dim = tensor.shape.dim.add()
            if not isinstance(size, int):
                dim.dim_param = str(size)
            elif 0 <= size < 1 << 63:
                dim.dim_value = size


def _relocate(model: ModelProto, home: ModelFolder, target: Path, data: Path) -> dict[Path, int]:
    """Points external data at where it will be. Gives the files to copy into `data`, with their offsets."""
    folder = Path(os.path.realpath(target.parent))
    copied: dict[Path, int] = {}
    end = 0
    for tensor in _external_tensors(model):
        file, offset, _ = place(home, tensor)
        if file == folder / target.name:
            raise InputError(f"cannot write {target}: it holds the model's weights")
        entries = {entry.key: entry for entry in tensor.external_data}
        if not os.path.isfile(file):
            continue
        if file.is_relative_to(folder):
            entries["location"].value = file.relative_to(folder).as_posix()
            continue
        if file not in copied:
            copied[file] = end
            end += -(-os.path.getsize(file) // _ALIGNMENT) * _ALIGNMENT
        size = stored_bytes(tensor.dims, DTYPES.get(tensor.data_type, "uint8"))
        del tensor.external_data[:]
        for key, value in (("location", data.name), ("offset", copied[file] + offset), ("length", size)):
            tensor.external_data.add(key=key, value=str(value))
    return copied


def _external_tensors(message: Message) -> Iterator[TensorProto]:
    if isinstance(message, TensorProto):
        if message.data_location == TensorProto.EXTERNAL:
            yield message
        return
    for field, content in message.ListFields():
        if field.message_type is not None and field.message_type.name not in _HOLDS_NO_DATA:
            for each in [content] if hasattr(content, "ListFields") else content:
                yield from _external_tensors(each)
