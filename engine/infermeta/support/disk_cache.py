"""Keeps compiled kernels on disk.

An entry is a checksum and the code. One that is missing, damaged or cannot be written is compiled again.
"""

from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b

from infermeta.support.errors import InputError
from infermeta.support.files import atomic_write, cache_folder

_CHECKSUM_BYTES = 32


def _checksum(name: str, code: bytes) -> bytes:
    return blake2b(name.encode() + code, digest_size=_CHECKSUM_BYTES).digest()


def cached_code(device: str, key: bytes, compile_code: Callable[[], bytes]) -> bytes:
    """`key` holds all that the code depends on."""
    name = blake2b(key, digest_size=16).hexdigest()
    path = cache_folder() / device / name
    with suppress(OSError):
        entry = path.read_bytes()
        if entry[:_CHECKSUM_BYTES] == _checksum(name, entry[_CHECKSUM_BYTES:]):
            return entry[_CHECKSUM_BYTES:]
    code = compile_code()
    with suppress(OSError, InputError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            stream.write(_checksum(name, code) + code)
    return code
