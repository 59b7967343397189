"""Printing. Names come from files, so control characters in them never reach the terminal."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}


def plain(text: object) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def styled(text: object, style: str, stream: TextIO | None = None) -> str:
    coloured = (stream or sys.stdout).isatty() and "NO_COLOR" not in os.environ
    return f"\x1b[{_COLOURS[style]}m{plain(text)}\x1b[0m" if coloured else plain(text)


def complain(message: str) -> None:
    print(f"{styled('error:', 'red', sys.stderr)} {plain(message)}", file=sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content))


def table(rows: Iterable[Sequence[object]], indent: str = "  ") -> list[str]:
    """Lines in which the columns line up."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
