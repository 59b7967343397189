"""Where caches live, and how output files are written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from infermeta.support.errors import InputError


def cache_folder() -> Path:
    """May be missing or read-only: a cache costs time when it fails, and nothing else."""
    if chosen := os.environ.get("INFERMETA_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "infermeta"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    target = Path(path)
    draft = target.parent / f".{target.name}.{os.urandom(4).hex()}.tmp"
    try:
        try:
            with open(draft, "xb") as stream:
                yield stream
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error
