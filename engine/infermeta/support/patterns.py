"""The name patterns of `ops`, and of `check` in `--values`, `--input` and `--value`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """A pattern with * or ? covers the whole name, and any other is a part of it. Case does not matter."""
    folded = pattern.casefold()
    if not is_pattern(pattern):
        return [name for name in names if folded in name.casefold()]
    # Brackets occur in names, so they stand for themselves.
    return [name for name in names if fnmatchcase(name.casefold(), folded.replace("[", "[[]"))]
