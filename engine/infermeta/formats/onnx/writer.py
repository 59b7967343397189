"""Writes a copy of an ONNX model with the shapes that a check found."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from google.protobuf.message import Message
from onnx import GraphProto, ModelProto, TensorProto, TensorShapeProto, TypeProto

from infermeta.formats.limits import stored_bytes
from infermeta.formats.onnx.file import parse_model
from infermeta.formats.onnx.graph import ModelReader
from infermeta.formats.onnx.tensor_data import place
from infermeta.formats.onnx.text_forms import serialized
from infermeta.formats.onnx.types import DTYPES, named_dims
from infermeta.formats.recognise import about, find_model, format_of
from infermeta.formats.storage import ModelFolder
from infermeta.graph.inputs import dim_names
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.support.errors import InputError
from infermeta.support.files import output_file
from infermeta.symbolic.dims import Dim, Size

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
    annotator = _Annotator(model.graph, metas)
    for graph, names in reader.renamed:
        annotator.annotate(graph, names, graph is reader.renamed[0][0])
    data = Path(f"{target}.data")
    copied = _relocate(model, reader.tensors.folder, target, data)
    if model.ByteSize() > _MAX_MODEL_BYTES:
        raise InputError(f"cannot write {target}: it would be over protobuf's limit of 2 GB")
    with ExitStack() as files:
        files.enter_context(output_file(target)).write(serialized(model, target))
        if copied:
            stream = files.enter_context(output_file(data))
            for file, start in copied.items():
                stream.seek(start)
                with open(file, "rb") as original:
                    shutil.copyfileobj(original, stream)


class _Annotator:
    """Replaces what the check worked out, and leaves the rest as the file has it."""

    def __init__(self, top: GraphProto, metas: Mapping[str, AnyMeta]) -> None:
        self._metas = metas
        self._spelling = {size: name for name, size in named_dims(each.type for each in top.input).items()}
        self._input_dims = {
            name for each in top.input if each.name in metas for name in dim_names(metas[each.name])
        }

    def annotate(self, graph: GraphProto, names: Mapping[str, str | None], is_top: bool) -> None:
        described = {info.name for info in (*graph.output, *graph.value_info)}
        for name in (name for node in graph.node for name in node.output if name and name not in described):
            meta = self._metas.get(names.get(name) or name)
            if meta is not None and _dtype(meta) in _ELEMENT_TYPES:
                graph.value_info.add(name=name)
        # A loop body's inputs change from one turn to the next, and a default may be replaced by another size.
        kept = {each.name for each in graph.input}
        if is_top:
            kept &= {each.name for each in graph.initializer}
        for info in (*graph.input, *graph.output, *graph.value_info):
            meta = self._metas.get(names.get(info.name) or info.name)
            if meta is not None and info.name not in kept:
                self._describe(info.type, meta)

    def _describe(self, proto: TypeProto, meta: AnyMeta) -> None:
        stored = proto.WhichOneof("value")
        if stored == "sparse_tensor_type":
            return
        if _dtype(meta) not in _ELEMENT_TYPES and stored != f"{meta.kind}_type":
            return
        if isinstance(meta, SequenceMeta):
            self._describe(proto.sequence_type.elem_type, meta.element)
        elif isinstance(meta, MapMeta):
            pairs = (proto if meta.length is None else proto.sequence_type.elem_type).map_type
            pairs.key_type = _ELEMENT_TYPES.get(str(meta.keys.dtype), pairs.key_type)
            self._describe(pairs.value_type, Meta(None, meta.values.dtype))
        elif isinstance(meta, OptionalMeta):
            self._describe(proto.optional_type.elem_type, meta.content)
        else:
            tensor = proto.tensor_type
            tensor.elem_type = _ELEMENT_TYPES.get(str(meta.dtype), tensor.elem_type)
            if meta.shape is None:
                return
            tensor.shape.SetInParent()
            if len(tensor.shape.dim) != len(meta.shape):
                del tensor.shape.dim[:]
                tensor.shape.dim.extend(TensorShapeProto.Dimension() for _ in meta.shape)
            for dim, size in zip(tensor.shape.dim, meta.shape, strict=True):
                self._set(dim, size)

    def _set(self, dim: TensorShapeProto.Dimension, size: Size) -> None:
        if not isinstance(size, Dim):
            if 0 <= size < 1 << 63:
                dim.dim_value = size
        elif size.symbols <= self._input_dims or not _is_stated(dim):
            dim.dim_param = self._spelling.get(size, str(size))


def _is_stated(dim: TensorShapeProto.Dimension) -> bool:
    return dim.dim_value >= 0 if dim.HasField("dim_value") else bool(dim.dim_param)


def _dtype(meta: AnyMeta) -> str | None:
    if isinstance(meta, Meta):
        return meta.dtype
    if isinstance(meta, MapMeta):
        return meta.keys.dtype and meta.values.dtype
    return _dtype(meta.element if isinstance(meta, SequenceMeta) else meta.content)


def _relocate(model: ModelProto, home: ModelFolder, target: Path, data: Path) -> dict[Path, int]:
    """Points external data at where it will be. Gives the files to copy into `data`, with their offsets."""
    folder = Path(os.path.realpath(target.parent))
    copied: dict[Path, int] = {}
    files: set[str] = set()
    end = 0
    for tensor in _external_tensors(model):
        file, offset, _ = place(home, tensor)
        files.add(os.path.realpath(file))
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
    for written in (target, data) if copied else (target,):
        if os.path.realpath(written) in files:
            raise InputError(f"cannot write {written}: it holds the model's weights")
    if copied and target.exists() and not target.is_file():
        raise InputError(
            f"cannot write {target}: it is no file, so the external weights have no place beside it"
        )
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
