"""The .npz files that `run` reads and writes. Nothing in them is pickled.

The items of a sequence x are the arrays x/0, x/1 and so on, and a map x is x/keys and x/values.
"""

import os
import zipfile
from collections.abc import Mapping, Sequence
from itertools import count, takewhile

import numpy as np

from infermeta.formats.recognise import about, foreign, head_of
from infermeta.meta import AnyMeta, MapMeta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import Array, numpy_dtype
from infermeta.support.errors import InputError
from infermeta.support.files import output_file

# With members, and without. NumPy takes any other start for a pickle.
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")


def read_inputs(path: str | os.PathLike[str]) -> dict[str, Array]:
    with about(path):
        head = head_of(path)
        if not head.startswith(_ZIP_STARTS):
            raise InputError(
                foreign(head) or "this is not an .npz file; write one with numpy.savez(path, name=array)"
            )
        arrays = {}
        part = "the file"
        try:
            with open(path, "rb") as stream, np.load(stream, allow_pickle=False) as archive:
                # By member, as NumPy would give the array `x` for the name `x.npy`.
                for member in archive.zip.namelist():
                    part = f"the array {member.removesuffix('.npy')!r}"
                    array = archive[member]
                    if not isinstance(array, np.ndarray):
                        raise ValueError("it is not in NumPy's format")
                    native = array.dtype.newbyteorder("=")
                    arrays[member.removesuffix(".npy")] = array.astype(native, order="C", copy=False)
        # zipfile, its decompressors and NumPy's header parser share no base class of errors.
        except Exception as error:
            if "allow_pickle" in str(error):
                raise InputError(
                    f"{part} holds Python objects; save it with a numeric dtype, or text as str"
                ) from None
            raise InputError(f"{part} is cut off or damaged ({error})") from None
        return arrays


def gathered(arrays: Mapping[str, Array], declared: Mapping[str, AnyMeta]) -> dict[str, object]:
    """With a list for each sequence, and a dict for each map. One array may also hold a sequence, an item to a row."""
    inputs: dict[str, object] = dict(arrays)
    for name, meta in declared.items():
        meta = meta.content if isinstance(meta, OptionalMeta) else meta
        if isinstance(meta, SequenceMeta) and name in arrays and arrays[name].ndim:
            inputs[name] = [arrays[name][at, ...] for at in range(len(arrays[name]))]
        elif isinstance(meta, SequenceMeta) and f"{name}/0" in arrays:
            items = takewhile(arrays.__contains__, (f"{name}/{at}" for at in count()))
            inputs[name] = list(map(inputs.pop, items))
        elif isinstance(meta, MapMeta):
            keys, values = arrays.get(f"{name}/keys"), arrays.get(f"{name}/values")
            if keys is None or values is None or keys.ndim != 1 or keys.shape != values.shape:
                raise InputError(
                    f"{name} is a map, so give {name}/keys and {name}/values, two vectors of one size"
                )
            if len(set(keys.tolist())) < len(keys):
                raise InputError(f"{name}/keys holds a key twice")
            inputs[name] = dict(zip(keys.tolist(), values.tolist(), strict=True))
            del inputs[f"{name}/keys"], inputs[f"{name}/values"]
    return inputs


def members(name: str, meta: AnyMeta, arrays: Sequence[Array]) -> list[tuple[str, Array]]:
    """The arrays of an output, under their names. An empty sequence is one array of no rows."""
    if isinstance(meta, OptionalMeta):
        return members(name, meta.content, arrays) if meta.present else []
    if isinstance(meta, MapMeta):
        return [(f"{name}/keys", arrays[0]), (f"{name}/values", arrays[1])]
    if isinstance(meta, SequenceMeta):
        items = [(f"{name}/{at}", array) for at, array in enumerate(arrays)]
        return items or [(name, np.zeros(0, numpy_dtype(meta.element.dtype or "float32")))]
    return [(name, arrays[0])]


def write_outputs(path: str | os.PathLike[str], arrays: Mapping[str, Array]) -> None:
    """The format has no bfloat16 or narrower types, so those are widened, without loss."""
    # numpy.savez takes names as keywords, so that an output called `file` would clash with its own.
    with output_file(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, _storable(np.asarray(array)), allow_pickle=False)


def restored(array: Array, dtype: str) -> Array:
    """Undoes the widening of an array that was written from this dtype. Any other stays as it is."""
    wanted = numpy_dtype(dtype)
    return array.astype(wanted) if array.dtype == _storable(np.zeros(0, wanted)).dtype else array


def _storable(array: Array) -> Array:
    if array.dtype == object:
        return array.astype(str)
    if array.dtype.type.__module__.startswith("ml_dtypes"):
        return array.astype(np.float32 if "float" in array.dtype.name else np.int8)
    return array
