"""ONNX tensors as constants. Only small ones are decoded before they are asked for."""

import os
import struct
from collections.abc import Sequence
from functools import partial
from math import inf, prod
from pathlib import Path

from infermeta.formats.limits import limit_rank, stored_bytes
from infermeta.formats.literals import TRACKED
from infermeta.formats.onnx.messages import SparseTensorProto, TensorProto
from infermeta.formats.onnx.tensor_data import LISTS, place, read_array, read_dense, read_sparse
from infermeta.formats.onnx.types import DTYPES
from infermeta.formats.storage import ModelFolder
from infermeta.graph.model import Constant, InFile
from infermeta.meta import MAX_TRACKED, Meta, raw_meta, shape_text
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES, Array
from infermeta.support.errors import InputError

MAX_WITH_EXTREMES = 1 << 16

# Up to this many elements are decoded without NumPy, so that most checks need not import it.
_MAX_UNPACKED = 4096
_STRUCT_CODES = {
    "int64": "q",
    "int32": "i",
    "int8": "b",
    "uint8": "B",
    "bool": "?",
    "float64": "d",
    "float32": "f",
    "float16": "e",
}
_DATA_FIELDS = ("raw_data", "float_data", "int32_data", "int64_data", "double_data", "uint64_data")


class Tensors:
    """The tensors of one model file. Equal metas are shared."""

    def __init__(self, model: Path) -> None:
        self.folder = ModelFolder(model)
        self._metas: dict[object, Meta] = {}

    def constant(self, tensor: TensorProto, name: str) -> Constant:
        try:
            meta, read = self._meta(tensor), partial(read_dense, self.folder, tensor, name)
            if tensor.data_location != TensorProto.EXTERNAL or meta.dtype == "string":
                return Constant(meta, read)
            file, offset, length = place(self.folder, tensor)
            return Constant(
                meta, InFile(file, offset, length or stored_bytes(tensor.dims, str(meta.dtype)), read)
            )
        except InputError as error:
            raise InputError(f"tensor {name!r}: {error}") from None

    def sparse_constant(self, sparse: SparseTensorProto, name: str) -> Constant:
        parts = self.constant(sparse.values, name), self.constant(sparse.indices, name)
        meta = _plain_meta(tuple(sparse.dims), sparse.values.data_type)

        read = partial(read_sparse, self.folder, sparse, name)
        if parts[0].meta.value is not None and prod(sparse.dims) <= TRACKED[str(meta.dtype)]:
            return Constant(_with_data(meta, read()), read)
        return Constant(meta, read)

    def _meta(self, tensor: TensorProto) -> Meta:
        key = tuple(tensor.dims[:]), tensor.data_type
        meta = self._metas.get(key)
        if meta is None:
            meta = self._metas[key] = _plain_meta(*key)
        count = prod(key[0])
        tracked = count <= TRACKED.get(str(meta.dtype), -1)
        wanted = tracked or (count <= MAX_WITH_EXTREMES and meta.dtype in INTEGER_RANGES)
        if tensor.data_location == TensorProto.EXTERNAL:
            file = place(self.folder, tensor)[0]
            if file is self.folder.model and wanted:
                return _with_data(meta, read_array(self.folder, tensor))
            return self._if_present(meta, tensor) if tracked and os.path.isfile(file) else meta
        if not wanted:
            return meta
        content = key, tensor.raw_data or tensor.SerializeToString()
        if content not in self._metas:
            self._metas[content] = self._decoded(meta, tensor, count)
        return self._metas[content]

    def _decoded(self, meta: Meta, tensor: TensorProto, count: int) -> Meta:
        raw, code = tensor.raw_data, _STRUCT_CODES.get(str(meta.dtype))
        if code and count <= _MAX_UNPACKED and len(raw) == count * struct.calcsize(code):
            return _with_elements(meta, struct.unpack(f"<{count}{code}", raw))
        listed = getattr(tensor, LISTS[meta.dtype]) if meta.dtype in LISTS and not raw else ()
        if len(listed) == count <= _MAX_UNPACKED and _fit(listed, str(meta.dtype)):
            return _with_elements(meta, tuple(listed[:]))
        # Some tools strip a model of its weights by clearing their data.
        if count and not any(getattr(tensor, field) for field in _DATA_FIELDS):
            return meta
        return _with_data(meta, read_array(self.folder, tensor))

    def _if_present(self, meta: Meta, tensor: TensorProto) -> Meta:
        try:
            return _with_data(meta, read_array(self.folder, tensor))
        except (InputError, OSError):
            return meta


def _plain_meta(shape: tuple[int, ...], data_type: int) -> Meta:
    limit_rank(len(shape))
    if data_type not in DTYPES:
        raise InputError(f"{data_type} is not an ONNX element type")
    if shape and min(shape) < 0:
        raise InputError(f"the shape {shape_text(shape)} has a negative size")
    return raw_meta(shape, DTYPES[data_type])


def _fit(elements: Sequence[float], dtype: str) -> bool:
    """A list is wider than a small integer type, and NumPy wraps what does not fit."""
    least, most = INTEGER_RANGES.get(dtype, (-inf, inf))
    return all(least <= element <= most for element in elements)


def _with_elements(meta: Meta, elements: tuple[float, ...]) -> Meta:
    if len(elements) > MAX_TRACKED:
        return raw_meta(meta.shape, meta.dtype, None, (int(min(elements)), int(max(elements))))
    return raw_meta(meta.shape, meta.dtype, elements)


def _with_data(meta: Meta, array: Array) -> Meta:
    if array.size > MAX_TRACKED:
        return raw_meta(meta.shape, meta.dtype, None, (int(array.min()), int(array.max())))
    elements = array.ravel().tolist()
    return raw_meta(meta.shape, meta.dtype, tuple(map(float, elements) if meta.dtype in FLOATS else elements))
