"""Reads tensors' bytes from the files beside a model, and from no others."""

import os
from pathlib import Path

from infermeta.formats.recognise import foreign, head_of
from infermeta.support.dtypes import Array
from infermeta.support.errors import InputError


class ModelFolder:
    def __init__(self, model: Path) -> None:
        self.model = model.absolute()
        self._located: dict[str, Path] = {}

    def locate(self, location: str) -> Path:
        """The file that the model names. It need not exist."""
        if location not in self._located:
            if not isinstance(location, str) or "\0" in location:
                raise InputError(f"{location!r} is not a file name")
            folder = os.path.realpath(self.model.parent)
            # A model spells the name in UTF-8, whatever the locale.
            spelt = os.fsdecode(location.replace("\\", "/").encode(errors="surrogatepass"))
            named = Path(os.path.normpath(os.path.join(folder, spelt)))
            target = Path(os.path.realpath(named))
            # A download cache makes the model and its data links into one other folder.
            homes = folder, os.path.dirname(os.path.realpath(self.model))
            if not named.is_relative_to(folder) or not any(map(target.is_relative_to, homes)):
                how = "is a link that leaves" if named.is_relative_to(folder) else "leaves"
                raise InputError(f"the data path {location!r} {how} the model's folder, which is not allowed")
            self._located[location] = named
        return self._located[location]


def require_weights(path: Path) -> None:
    """Refuses a file that is missing or is only a stand-in."""
    if not os.path.exists(path):
        raise InputError(
            f"the weights file {str(path)!r} is missing; a check needs no weights, but a run does"
        )
    head = head_of(path)
    if b"git-lfs" in head[:40]:
        raise InputError(f"{str(path)!r}: {foreign(head)}")


def read_bytes(path: Path, offset: int, size: int) -> Array:
    import numpy as np

    with open(path, "rb") as stream:
        available = os.fstat(stream.fileno()).st_size
        if offset + size > available:
            raise InputError(
                f"{str(path)!r} is cut off: it has {available:,} bytes and needs {offset + size:,}"
            )
        stream.seek(offset)
        return np.fromfile(stream, np.uint8, size)
