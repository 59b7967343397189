"""ONNX tensors as constants. Only small ones are decoded before they are asked for."""

import os
import struct
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from infermeta.formats.limits import limit_expansion, limit_rank, stored_bytes
from infermeta.formats.literals import TRACKED
from infermeta.formats.onnx.types import DTYPES
from infermeta.formats.recognise import about
from infermeta.formats.storage import ModelFolder, read_bytes, require_weights
from infermeta.graph.model import Constant
from infermeta.meta import MAX_TRACKED, Meta, raw_meta, shape_text
from infermeta.support.dtypes import BITS, FLOATS, INTEGER_RANGES, numpy_dtype
from infermeta.support.errors import InputError

Array = np.ndarray[Any, Any]

MAX_WITH_EXTREMES = 1 << 16

_STRUCT_CODES = {"int64": "q", "int32": "i", "float32": "f", "bool": "?", "int8": "b", "uint8": "B"}
_LISTS = {"int64": "int64_data", "int32": "int32_data", "float32": "float_data"}
_DATA_FIELDS = ("raw_data", "float_data", "int32_data", "int64_data", "double_data", "uint64_data")


class Tensors:
    """The tensors of one model file. Equal metas are shared."""

    def __init__(self, model: Path) -> None:
        self.folder = ModelFolder(model)
        self._metas: dict[Any, Meta] = {}

    def constant(self, tensor: Any, name: str) -> Constant:
        try:
            return Constant(self._meta(tensor), partial(self._read, tensor, name))
        except InputError as error:
            raise InputError(f"tensor {name!r}: {error}") from None

    def sparse_constant(self, sparse: Any, name: str) -> Constant:
        parts = self.constant(sparse.values, name), self.constant(sparse.indices, name)
        meta = _plain_meta(tuple(sparse.dims), sparse.values.data_type)

        def read() -> Array:
            values, indices = parts[0].read(), parts[1].read()
            with about(f"sparse tensor {name!r}"):
                return _dense(values, indices, tuple(sparse.dims), str(meta.dtype))

        if parts[0].meta.value is not None and prod(sparse.dims) <= TRACKED[str(meta.dtype)]:
            return Constant(_with_data(meta, read()), read)
        return Constant(meta, read)

    def place(self, tensor: Any) -> tuple[Path, int, int | None]:
        """The file, offset and length of external data. An empty location is the model's own file."""
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location")
        try:
            offset, length = int(entries.get("offset") or 0), int(entries.get("length") or 0)
        except ValueError:
            offset = length = -1
        if location is None or offset < 0 or length < 0:
            raise InputError("its external data needs a location, and whole numbers for offset and length")
        return self.folder.locate(location) if location else self.folder.model, offset, length or None

    def _meta(self, tensor: Any) -> Meta:
        key: Any = tuple(tensor.dims[:]), tensor.data_type
        meta = self._metas.get(key)
        if meta is None:
            meta = self._metas[key] = _plain_meta(*key)
        count = prod(key[0])
        tracked = count <= TRACKED.get(str(meta.dtype), -1)
        wanted = tracked or (count <= MAX_WITH_EXTREMES and meta.dtype in INTEGER_RANGES)
        if tensor.data_location == TensorProto.EXTERNAL:
            file = self.place(tensor)[0]
            if file is self.folder.model and wanted:
                return _with_data(meta, self._array(tensor))
            return self._if_present(meta, tensor) if tracked and os.path.isfile(file) else meta
        if not wanted:
            return meta
        key = (key, tensor.raw_data or tensor.SerializeToString())
        if key not in self._metas:
            self._metas[key] = self._decoded(meta, tensor, count)
        return self._metas[key]

    def _decoded(self, meta: Meta, tensor: Any, count: int) -> Meta:
        raw, code = tensor.raw_data, _STRUCT_CODES.get(str(meta.dtype))
        if code and count <= MAX_TRACKED and len(raw) == count * struct.calcsize(code):
            return raw_meta(meta.shape, meta.dtype, struct.unpack(f"<{count}{code}", raw))
        listed = getattr(tensor, _LISTS[meta.dtype]) if meta.dtype in _LISTS and not raw else ()
        if len(listed) == count <= MAX_TRACKED:
            return raw_meta(meta.shape, meta.dtype, tuple(listed[:]))
        # Some tools strip a model of its weights by clearing their data.
        if count and not any(getattr(tensor, field) for field in _DATA_FIELDS):
            return meta
        return _with_data(meta, self._array(tensor))

    def _if_present(self, meta: Meta, tensor: Any) -> Meta:
        try:
            return _with_data(meta, self._array(tensor))
        except (InputError, OSError):
            return meta

    def _read(self, tensor: Any, name: str) -> Array:
        with about(f"{self.folder.model}: tensor {name!r}"):
            return self._array(tensor)

    def _array(self, tensor: Any) -> Array:
        shape, dtype = tuple(tensor.dims), DTYPES[tensor.data_type]
        try:
            if tensor.data_location == TensorProto.EXTERNAL:
                data = self._external(tensor, stored_bytes(shape, dtype))
                if BITS[dtype] >= 8:
                    return data.view(numpy_dtype(dtype)).reshape(shape)
                tensor = TensorProto(dims=shape, data_type=tensor.data_type, raw_data=data.tobytes())
            return np.array(numpy_helper.to_array(tensor), numpy_dtype(dtype)).reshape(shape)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            raise InputError(f"its data is missing, or does not fit {dtype}{shape_text(shape)}") from None

    def _external(self, tensor: Any, size: int) -> Array:
        file, offset, length = self.place(tensor)
        if length not in (None, size):
            raise InputError(f"its external data has {length:,} bytes, and its shape needs {size:,}")
        require_weights(file)
        return read_bytes(file, offset, size)


def _plain_meta(shape: tuple[int, ...], data_type: int) -> Meta:
    limit_rank(len(shape))
    if data_type not in DTYPES:
        raise InputError(f"{data_type} is not an ONNX element type")
    if shape and min(shape) < 0:
        raise InputError(f"the shape {shape_text(shape)} has a negative size")
    return raw_meta(shape, DTYPES[data_type])


def _with_data(meta: Meta, array: Array) -> Meta:
    if array.size > MAX_TRACKED:
        return raw_meta(meta.shape, meta.dtype, None, (int(array.min()), int(array.max())))
    elements = array.ravel().tolist()
    return raw_meta(meta.shape, meta.dtype, tuple(map(float, elements) if meta.dtype in FLOATS else elements))


def _dense(values: Array, indices: Array, shape: tuple[int, ...], dtype: str) -> Array:
    limit_expansion(shape, dtype)
    try:
        dense = np.full(shape, "" if dtype == "string" else 0, values.dtype)
        flat = np.ravel_multi_index(tuple(indices.T), shape) if indices.ndim == 2 else indices
        if flat.shape != values.shape or (flat < 0).any():
            raise IndexError
        dense.reshape(-1)[flat] = values
    except (IndexError, TypeError, ValueError):
        raise InputError(f"its indices do not fit its values and the shape {shape_text(shape)}") from None
    return dense
