"""The .npz files that `run` reads and writes. Nothing in them is pickled."""

import os
import zipfile
from collections.abc import Mapping

import numpy as np

from infermeta.formats.recognise import about, foreign, head_of
from infermeta.support.dtypes import Array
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
                raise InputError(f"{part} holds Python objects; save it with a numeric dtype") from None
            raise InputError(f"{part} is cut off or damaged ({error})") from None
        return arrays


def write_outputs(path: str | os.PathLike[str], arrays: Mapping[str, Array]) -> None:
    """The format has no bfloat16 or narrower types, so those are widened, without loss."""
    # numpy.savez takes names as keywords, so that an output called `file` would clash with its own.
    with output_file(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, _storable(np.asarray(array)), allow_pickle=False)


def _storable(array: Array) -> Array:
    if array.dtype == object:
        return array.astype(str)
    if array.dtype.type.__module__.startswith("ml_dtypes"):
        return array.astype(np.float32 if "float" in array.dtype.name else np.int8)
    return array
