"""What decides the code that numba makes of a source, and what our own sources are. Neither imports numba."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import blake2b, sha256
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

from infermeta.support import IMPORTED_AT_NS

# Every setting counts unless it is known to leave code alone, so that one that a later numba adds is covered.
_SETTING = re.compile("NUMBA_(?!NUM_THREADS|THREADING_LAYER|CACHE_|ENABLE_CUDASIM)")
# numba also takes settings from this file in the working folder.
_SETTINGS_FILE = Path(".numba_config.yaml")
# The files that state their versions. To import `importlib.metadata` takes a twentieth of a warm start.
_VERSION_FILES = {"numba": "_version.py", "llvmlite": "_version.py", "numpy": "version.py"}


def fingerprint(target: object, packages: Iterable[str], files: Iterable[Path]) -> bytes:
    """`target` counts by its repr. `packages` are those of the compiler beside numba, and `files` our own part."""
    python = sys.version, EXTENSION_SUFFIXES, sys.flags.optimize
    versions = [*map(_stated_version, _VERSION_FILES), *map(_version, packages)]
    settings = sorted(setting for setting in os.environ.items() if _SETTING.match(setting[0]))
    digest = blake2b(repr((target, python, versions, settings)).encode())
    for file in files:
        digest.update(file.read_bytes())
    with suppress(OSError):
        digest.update(_SETTINGS_FILE.read_bytes())
    return digest.digest()


@cache
def sources_digest(package: str) -> bytes | None:
    """Of all the code and rules in a package's folder. None if it has none, or if some are newer than this process."""
    digest, changed = sha256(), []
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith((".py", ".yaml"))):
            with open(path := os.path.join(folder, name), "rb", buffering=0) as stream:
                content = stream.read()
                changed.append(os.fstat(stream.fileno()).st_ctime_ns)
            digest.update(ascii((path.removeprefix(package), len(content))).encode() + content)
    return digest.digest() if changed and max(changed) < IMPORTED_AT_NS else None


def _stated_version(package: str) -> bytes | None:
    spec = find_spec(package)
    return Path(spec.origin).with_name(_VERSION_FILES[package]).read_bytes() if spec and spec.origin else None


def _version(package: str) -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(package)
    except PackageNotFoundError:
        return None
