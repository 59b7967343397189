"""A model's entry in the disk cache: a pickle, and files of arrays that are mapped into memory.

A file of arrays is named after its checksum and never written again, so a mapping outlives whatever becomes of the
entry. An entry that is saved again adds a file only for the arrays that are new.
"""

import marshal
import mmap
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from infermeta.planner.instructions import ALIGNMENT
from infermeta.runtime.pickling import Bytes
from infermeta.support.disk_cache import read_entry, trim, write_entry
from infermeta.support.errors import InputError
from infermeta.support.files import atomic_write, cache_folder, chunks_of

_FOLDER = "plans"
_DEFAULT_MEGABYTES = 8192
_MOST_FILES = 1024
_SMALL_BYTES = 1 << 16
# The checksum of the file that is being written, while it is not known.
_NEW = -1


def size_limit() -> int:
    """In bytes, for all entries together."""
    chosen = os.environ.get("INFERMETA_PLAN_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not (chosen.isascii() and chosen.isdecimal()):
        raise InputError(f"INFERMETA_PLAN_CACHE_MB must be a whole number from 0 on, not {chosen!r}")
    return int(chosen) << 20


class _Place(NamedTuple):
    """Of a buffer. `file` is a checksum."""

    file: int
    offset: int
    size: int


class _Layout:
    """Gives each content one place. `parts` are those of the new file."""

    def __init__(self, known: Iterable[tuple[_Place, Bytes]]) -> None:
        self.parts: list[Bytes] = []
        self._end = 0
        self._alike: dict[tuple[int, bytes], list[tuple[_Place, Bytes]]] = defaultdict(list)
        for place, buffer in known:
            self._like(buffer).append((place, buffer))

    def _like(self, buffer: Bytes) -> list[tuple[_Place, Bytes]]:
        return self._alike[len(buffer), buffer[:256].tobytes()]

    def place(self, buffer: Bytes) -> _Place:
        for place, other in (alike := self._like(buffer)):
            if other.ctypes.data == buffer.ctypes.data or np.array_equal(other, buffer):
                return place
        # No file is empty, as that could not be mapped.
        place, padding = _Place(_NEW, self._end, len(buffer)), ALIGNMENT - len(buffer) % ALIGNMENT
        self.parts += buffer, np.zeros(padding, np.uint8)
        self._end += len(buffer) + padding
        alike.append((place, buffer))
        return place


def _checksum(parts: Iterable[Bytes | memoryview]) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part.data if isinstance(part, np.ndarray) else part, checksum)
    return checksum


class PlanFiles:
    def __init__(self, key: str) -> None:
        self.key, self._entry, self._folder = key, f"{_FOLDER}/{key}.plan", cache_folder() / _FOLDER
        self._mapped: dict[int, Bytes] = {}
        self._buffers: dict[_Place, Bytes] = {}

    def _path(self, file: int) -> os.PathLike[str]:
        return self._folder / f"{self.key}-{file:08x}.arrays"

    def load(self) -> tuple[bytes, list[Bytes]] | None:
        """The pickle and its buffers. None if any of it is missing or damaged."""
        if (content := read_entry(self._entry)) is None:
            return None
        stream, places = marshal.loads(content)
        return self._opened(stream, list(map(_Place._make, places)))

    def _opened(self, stream: bytes, places: list[_Place]) -> tuple[bytes, list[Bytes]] | None:
        try:
            files = {place.file for place in places}
            self._mapped = {
                file: self._mapped[file] if file in self._mapped else self._map(file) for file in files
            }
        except (OSError, ValueError):
            return None
        self._buffers = {
            each: self._mapped[each.file][each.offset : each.offset + each.size] for each in set(places)
        }
        # What was used last is dropped last.
        with suppress(OSError):
            for path in (*map(self._path, files), self._folder.parent / self._entry):
                os.utime(path)
        return stream, [self._buffers[place] for place in places]

    def _map(self, file: int) -> Bytes:
        with open(self._path(file), "rb", buffering=0) as stream:
            # Not through the mapping, where pages that no kernel reads would become resident.
            if _checksum(chunks_of(stream, 0, os.fstat(stream.fileno()).st_size)) != file:
                raise ValueError("the file is damaged")
            return np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)

    def save(self, stream: bytes, buffers: list[Bytes]) -> tuple[bytes, list[Bytes]] | None:
        """Gives what `load` would. None if it is too large, or cannot be written."""
        present = {file for file in self._mapped if os.path.exists(self._path(file))}
        layout = _Layout([each for each in self._buffers.items() if each[0].file in present])
        # To touch a page maps its neighbours too, so the small ones do not lie between weights that are never read.
        order = sorted(range(len(buffers)), key=lambda at: len(buffers[at]) > _SMALL_BYTES)
        places = [place for _, place in sorted((at, layout.place(buffers[at])) for at in order)]
        if len(stream) + sum(place.size + ALIGNMENT for place in set(places)) > size_limit():
            return None
        new = _checksum(layout.parts)
        if layout.parts:
            if new in present:
                return None
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(self._path(new)) as file:
                    file.writelines(part.data for part in layout.parts)
            except (OSError, InputError):
                return None
        places = [place._replace(file=new) if place.file == _NEW else place for place in places]
        write_entry(self._entry, marshal.dumps((stream, list(map(tuple, places)))))
        opened = self._opened(stream, places)
        trim(_FOLDER, size_limit(), _MOST_FILES)
        return opened
