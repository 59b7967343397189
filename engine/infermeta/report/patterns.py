"""The name patterns of `ops` and `check --values`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """A pattern with * or ? covers the whole name, and any other is a part of it. Case does not matter."""
    folded = pattern.casefold()
    if "*" not in folded and "?" not in folded:
        return [name for name in names if folded in name.casefold()]
    # Brackets occur in names, so they stand for themselves.
    return [name for name in names if fnmatchcase(name.casefold(), folded.replace("[", "[[]"))]
