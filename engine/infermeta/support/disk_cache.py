"""Keeps parsed rules, compiled kernels and plans on disk.

An entry is a checksum and the content. One that is missing, damaged or cannot be written is made again.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress

from infermeta.support.errors import InputError
from infermeta.support.files import atomic_write, cache_folder

_CHECKSUM_BYTES = 4


def _checksum(name: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(name.encode())).to_bytes(_CHECKSUM_BYTES)


def read_entry(name: str) -> bytes | None:
    """`name` is a path within the cache's folder."""
    try:
        entry = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    content = entry[_CHECKSUM_BYTES:]
    return content if entry[:_CHECKSUM_BYTES] == _checksum(name, content) else None


def write_entry(name: str, content: bytes) -> None:
    path = cache_folder() / name
    with suppress(OSError, InputError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            stream.write(_checksum(name, content) + content)


def trim(folder: str, most_bytes: int, most_files: int) -> None:
    """Deletes the folder's files beyond these limits, those that were written or touched longest ago first."""
    with suppress(OSError):
        files = [(path.stat(), path) for path in (cache_folder() / folder).iterdir()]
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            most_bytes, most_files = most_bytes - status.st_size, most_files - 1
            if most_bytes < 0 or most_files < 0:
                path.unlink(missing_ok=True)


def _code_entry(device: str, key: bytes) -> str:
    # hashlib loads OpenSSL, which a check need not wait for.
    from hashlib import blake2b

    return f"{device}/{blake2b(key, digest_size=16).hexdigest()}.bin"


def has_code(device: str, key: bytes) -> bool:
    """It may still be damaged."""
    return os.path.exists(cache_folder() / _code_entry(device, key))


def cached_code(device: str, key: bytes, compile_code: Callable[[], bytes]) -> bytes:
    """`key` holds all that the code depends on."""
    name = _code_entry(device, key)
    code = read_entry(name)
    if code is None:
        code = compile_code()
        write_entry(name, code)
    return code
