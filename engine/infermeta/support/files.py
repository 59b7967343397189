"""Where caches live, how large files are read, and how output files are written."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import BinaryIO

from infermeta.support.errors import InputError

_CHUNK_BYTES = 1 << 17


def cache_folder() -> Path:
    """May be missing or read-only: a cache costs time when it fails, and nothing else."""
    if chosen := os.environ.get("INFERMETA_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "infermeta"


def chunks_of(stream: FileIO, offset: int, size: int) -> Iterator[memoryview]:
    """So many bytes of the file, or as many as it has. Each chunk takes the memory of the one before."""
    chunk = memoryview(bytearray(min(size, _CHUNK_BYTES)))
    stream.seek(offset)
    while count := stream.readinto(chunk[:size]):
        yield chunk[:count]
        size -= count


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    with _reported(path), _replacing(Path(path), None) as stream:
        yield stream


@contextmanager
def output_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Likewise for a path that a user names: a link, a pipe or a device stays one, and a file keeps its rights."""
    with _reported(path):
        try:
            old = os.stat(path)
        except FileNotFoundError:
            old = None
        if old is not None and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        is_file = old is None or stat.S_ISREG(old.st_mode)
        with _replacing(Path(os.path.realpath(path)), old) if is_file else _spooled(path) as stream:
            yield stream


@contextmanager
def _reported(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {Path(path)}: {error.strerror or error}") from error


@contextmanager
def _replacing(target: Path, old: os.stat_result | None) -> Iterator[BinaryIO]:
    draft = target.parent / f".infermeta.{os.urandom(6).hex()}.tmp"
    rights = 0o666 if old is None else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, rights)) as stream:
            yield stream
        if old is not None:
            # Only root may give a file away, but anyone may keep a group of their own.
            for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
                with suppress(OSError):
                    os.chown(draft, *owner)
            os.chmod(draft, stat.S_IMODE(old.st_mode))
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _spooled(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Writers seek, which a pipe cannot."""
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        with open(path, "wb") as stream:
            shutil.copyfileobj(spool, stream)
