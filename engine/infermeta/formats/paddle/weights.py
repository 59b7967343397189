"""Paddle's weights files: records with no names, in the sorted order of the program's parameters."""

import os
import struct
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from infermeta.formats.limits import stored_bytes
from infermeta.formats.recognise import about
from infermeta.formats.storage import ModelFolder, read_bytes, require_weights
from infermeta.formats.wire import WireError, varint
from infermeta.graph.model import Constant
from infermeta.meta import Meta, raw_meta, static_numel
from infermeta.support.dtypes import Array, numpy_dtype
from infermeta.support.errors import InputError

# By their number in Paddle's VarType.
DTYPES = {
    **dict(enumerate(("bool", "int16", "int32", "int64", "float16", "float32", "float64"))),
    **dict(enumerate(("uint8", "int8", "bfloat16", "complex64", "complex128"), start=20)),
    32: "float8_e4m3fn",
    33: "float8_e5m2",
}
_HEADER = struct.Struct("<IQIi")
_LONGEST_DESCRIPTION = 1024
_OTHER_NAMES = ("__params__", "params")


class Weights:
    """The saved parameters of one program. No file is opened before one of them is read."""

    def __init__(self, program: Path) -> None:
        self._folder = ModelFolder(program)
        self._declared: dict[str, Meta] = {}
        self._states: set[str] = set()
        self._records: dict[str, tuple[Path, int, Meta]] = {}

    def parameter(self, name: str, meta: Meta) -> Constant:
        self._declared[name] = meta
        return Constant(meta, partial(self._read, name))

    def state(self, name: str, meta: Meta) -> Constant:
        """A persistable value that is no parameter. A file may hold the parameters alone."""
        self._states.add(name)
        return self.parameter(name, meta)

    def _read(self, name: str) -> Array:
        with about(self._folder.model):
            if not self._records:
                self._records = self._index()
            if name not in self._records:
                raise InputError(f"the weights lack the persistable value {name!r}; give it as an input")
            file, offset, meta = self._records[name]
            shape, dtype = meta.static_shape or (), str(meta.dtype)
            return (
                read_bytes(file, offset, stored_bytes(shape, dtype)).view(numpy_dtype(dtype)).reshape(shape)
            )

    def _index(self) -> dict[str, tuple[Path, int, Meta]]:
        try:
            return self._index_of(sorted(self._declared))
        except InputError:
            if self._states and (parameters := self._declared.keys() - self._states):
                with suppress(InputError):
                    return self._index_of(sorted(parameters))
            raise

    def _index_of(self, names: list[str]) -> dict[str, tuple[Path, int, Meta]]:
        program = self._folder.model
        usual = program.with_suffix(".pdiparams")
        files = [usual, Path(f"{program}.pdiparams"), *map(program.with_name, _OTHER_NAMES)]
        combined = next(filter(os.path.isfile, files), None)
        # The oldest layout has a file for each parameter.
        if combined is None and os.path.isfile(program.parent / names[0]):
            return {name: self._match(self._folder.locate(name), [name])[name] for name in names}
        return self._match(combined or usual, names)

    def _match(self, file: Path, names: list[str]) -> dict[str, tuple[Path, int, Meta]]:
        require_weights(file)
        records = {}
        mismatch = f"the weights in {file.name!r} do not match the program"
        with open(file, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            for count, name in enumerate(names):
                if stream.tell() == size:
                    raise InputError(f"{mismatch}: the file has {count} tensors, and it needs {len(names)}")
                try:
                    saved = _description(stream)
                except (WireError, struct.error):
                    raise InputError(f"{file.name!r} is cut off, damaged, or not Paddle weights") from None
                declared = self._declared[name]
                if not _fits(saved, declared):
                    raise InputError(f"{mismatch}: {name!r} is {declared}, and the file has {saved}")
                records[name] = file, stream.tell(), saved if static_numel(declared) is None else declared
                end = stream.tell() + stored_bytes(saved.static_shape or (), str(saved.dtype))
                if end > size:
                    raise InputError(f"{file.name!r} is cut off inside {name!r}")
                stream.seek(end)
            if stream.tell() != size:
                raise InputError(f"{mismatch}: the file has more than its {len(names)} tensors")
        return records


def _description(stream: BinaryIO) -> Meta:
    version, lod_levels, tensor_version, size = _HEADER.unpack(stream.read(_HEADER.size))
    if version or lod_levels or tensor_version or not 0 < size <= _LONGEST_DESCRIPTION:
        raise WireError
    data, at, numbers = stream.read(size), 0, []
    while at < size:
        number, at = varint(data, at)
        numbers.append(number)
    # Tags and values alternate: first the element type, then each dim.
    if len(numbers) % 2 or numbers[0] != 8 or numbers[1] not in DTYPES or set(numbers[2::2]) - {16}:
        raise WireError
    return raw_meta(tuple(numbers[3::2]), DTYPES[numbers[1]])


def _fits(saved: Meta, declared: Meta) -> bool:
    if saved.dtype != declared.dtype or saved.shape is None or declared.shape is None:
        return False
    # Older versions stored a scalar as [1].
    return static_numel(saved) == static_numel(declared) == 1 or (
        len(saved.shape) == len(declared.shape)
        and all(wanted in (-1, size) for size, wanted in zip(saved.shape, declared.shape, strict=True))
    )
