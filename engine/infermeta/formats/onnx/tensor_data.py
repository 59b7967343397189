"""The elements of an ONNX tensor: in its message, further on in the model's file, or in a file beside it."""

from pathlib import Path

from infermeta.formats.limits import limit_expansion, stored_bytes
from infermeta.formats.onnx.messages import SparseTensorProto, TensorProto
from infermeta.formats.onnx.types import DTYPES
from infermeta.formats.recognise import about
from infermeta.formats.storage import ModelFolder, read_bytes, require_weights
from infermeta.meta import shape_text
from infermeta.support.dtypes import BITS, Array, numpy_dtype
from infermeta.support.errors import InputError

# The field that lists a tensor's elements, if it has no raw data.
LISTS = {"int64": "int64_data", "float32": "float_data", "float64": "double_data"}
LISTS |= dict.fromkeys(("int32", "int8", "uint8"), "int32_data")


def place(folder: ModelFolder, tensor: TensorProto) -> tuple[Path, int, int | None]:
    """The file, offset and length of external data. An empty location is the model's own file."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location")
    try:
        offset, length = int(entries.get("offset") or 0), int(entries.get("length") or 0)
    except ValueError:
        offset = length = -1
    if location is None or offset < 0 or length < 0:
        raise InputError("its external data needs a location, and whole numbers for offset and length")
    return folder.locate(location) if location else folder.model, offset, length or None


def read_dense(folder: ModelFolder, tensor: TensorProto, name: str) -> Array:
    with about(f"{folder.model}: tensor {name!r}"):
        return read_array(folder, tensor)


def read_sparse(folder: ModelFolder, sparse: SparseTensorProto, name: str) -> Array:
    values, indices = read_dense(folder, sparse.values, name), read_dense(folder, sparse.indices, name)
    with about(f"sparse tensor {name!r}"):
        return _scattered(values, indices, tuple(sparse.dims), DTYPES[sparse.values.data_type])


def read_array(folder: ModelFolder, tensor: TensorProto) -> Array:
    import numpy as np

    shape, dtype = tuple(tensor.dims), DTYPES[tensor.data_type]
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            data = _external(folder, tensor, stored_bytes(shape, dtype))
            if BITS[dtype] >= 8:
                return data.view(numpy_dtype(dtype)).reshape(shape)
            tensor = TensorProto(dims=shape, data_type=tensor.data_type, raw_data=data.tobytes())
        elif dtype != "string" and BITS[dtype] >= 8 and (raw := tensor.raw_data):
            return np.frombuffer(raw, numpy_dtype(dtype)).reshape(shape).copy()
        elif dtype in LISTS:
            return np.array(getattr(tensor, LISTS[dtype])[:]).astype(dtype).reshape(shape)
        from onnx import numpy_helper

        return np.array(numpy_helper.to_array(tensor), numpy_dtype(dtype)).reshape(shape)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise InputError(f"its data is missing, or does not fit {dtype}{shape_text(shape)}") from None


def _external(folder: ModelFolder, tensor: TensorProto, size: int) -> Array:
    file, offset, length = place(folder, tensor)
    if length not in (None, size):
        raise InputError(f"its external data has {length:,} bytes, and its shape needs {size:,}")
    require_weights(file)
    return read_bytes(file, offset, size)


def _scattered(values: Array, indices: Array, shape: tuple[int, ...], dtype: str) -> Array:
    import numpy as np

    limit_expansion(shape, dtype)
    try:
        dense = np.full(shape, "" if dtype == "string" else 0, values.dtype)
        places = indices.astype(np.int64, casting="same_kind")
        flat = np.ravel_multi_index(tuple(places.T), shape) if places.ndim == 2 else places
        if flat.shape != values.shape or (flat < 0).any():
            raise IndexError
        dense.reshape(-1)[flat] = values
    except (IndexError, TypeError, ValueError):
        raise InputError(f"its indices do not fit its values and the shape {shape_text(shape)}") from None
    return dense
