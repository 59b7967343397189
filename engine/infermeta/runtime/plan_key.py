"""The name of a model's plans in the cache: a hash of all that they depend on.

Files count by their contents, as a file can change and keep its size and its times.
"""

import io
import os
import pickle
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from operator import call
from typing import NamedTuple

import numpy as np

import infermeta_rules
from infermeta.graph.model import Constant, Graph, InFile
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import Arguments
from infermeta.runtime.backend import CachingBackend
from infermeta.runtime.executable import poison
from infermeta.support.cores import in_threads
from infermeta.support.files import chunks_of
from infermeta.support.fingerprint import sources_digest

_ENGINE = os.path.dirname(os.path.dirname(__file__))
# What one thread hashes at a time.
_PIECE_BYTES = 4 << 20


class _Piece(NamedTuple):
    file: os.PathLike[str]
    offset: int
    size: int


class _Describer(pickle.Pickler):
    """Writes equal values as equal bytes. The elements that lie in files are left out, and listed in `pieces`."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, 5)
        # Without a memo it does not matter which objects are shared.
        self.fast = True
        self.pieces: list[_Piece] = []

    def persistent_id(self, value: object) -> object:
        if type(value) is Constant:
            return value.meta, self._elements(value)
        return sorted(value) if type(value) is frozenset else None

    def _elements(self, constant: Constant) -> object:
        if isinstance(read := constant.read, InFile):
            # A damaged model may state any size.
            end = min(read.offset + read.size, os.path.getsize(read.file))
            starts = range(read.offset, end, _PIECE_BYTES)
            self.pieces += [_Piece(read.file, at, min(_PIECE_BYTES, end - at)) for at in starts]
            return read.size, len(starts)
        if constant.meta.value is not None:
            return None
        array = np.ascontiguousarray(read()).reshape(-1)
        return (
            array.tolist() if constant.meta.dtype == "string" else sha256(array.view(np.uint8).data).digest()
        )


def _hashed(piece: _Piece) -> bytes:
    digest = sha256()
    with open(piece.file, "rb", buffering=0) as stream:
        for chunk in chunks_of(stream, piece.offset, piece.size):
            digest.update(chunk)
    return digest.digest()


def _sources(folders: Sequence[str]) -> bytes:
    """Empty if any has no digest."""
    digests = list(map(sources_digest, folders))
    return b"" if None in digests else b"".join(filter(None, digests))


def plan_key(registry: Registry, graph: Graph, signature: Arguments, backend: CachingBackend) -> str | None:
    """None where nothing can stand for the code that would run: a user's kernel, or sources that have changed."""
    if registry.kernels():
        return None
    stream = io.BytesIO()
    describer = _Describer(stream)
    describer.dump((backend.fingerprint(), poison(), registry.added_files(), signature, graph))
    folders = _ENGINE, *infermeta_rules.__path__, backend.sources
    # The sources come first, as they need the GIL and the weights do not.
    parts = [partial(_sources, folders), *[partial(_hashed, piece) for piece in describer.pieces]]
    is_large = sum(piece.size for piece in describer.pieces) > _PIECE_BYTES
    digests = list((in_threads if is_large else map)(call, parts))
    return sha256(stream.getvalue() + b"".join(digests)).hexdigest()[:32] if all(digests) else None
