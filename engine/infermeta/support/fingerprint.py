"""What decides the code that numba makes of a source. It is found without importing numba."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

# Every setting counts unless it is known to leave code alone, so that one that a later numba adds is covered.
_SETTING = re.compile("NUMBA_(?!NUM_THREADS|THREADING_LAYER|CACHE_|ENABLE_CUDASIM)")
# numba also takes settings from this file in the working folder.
_SETTINGS_FILE = Path(".numba_config.yaml")


def fingerprint(target: object, packages: Iterable[str], files: Iterable[Path]) -> bytes:
    """`target` counts by its repr. `packages` are those of the compiler beside numba, and `files` our own part."""
    python = sys.version, EXTENSION_SUFFIXES, sys.flags.optimize
    versions = [_version(package) for package in ("numba", "llvmlite", "numpy", *packages)]
    settings = sorted(setting for setting in os.environ.items() if _SETTING.match(setting[0]))
    digest = blake2b(repr((target, python, versions, settings)).encode())
    for file in files:
        digest.update(file.read_bytes())
    with suppress(OSError):
        digest.update(_SETTINGS_FILE.read_bytes())
    return digest.digest()


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
