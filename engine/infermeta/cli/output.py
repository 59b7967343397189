"""Printing. Names come from files, so control characters in them never reach the terminal."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
# A longer cell pushes only its own row to the right.
_MAX_COLUMN = 60
_TITLE_WIDTH = 12


def plain(text: object) -> str:
    """The text on one line, so that no name can pass for a line of the report."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def styled(text: object, style: str, stream: TextIO | None = None) -> str:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    coloured = wanted and (stream or sys.stdout).isatty()
    return f"\x1b[{_COLOURS[style]}m{plain(text)}\x1b[0m" if coloured else plain(text)


def prepare_streams() -> None:
    """What cannot be encoded is escaped, and what goes to a stream that was closed is dropped."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if hasattr(stream := getattr(sys, name), "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def abandon_output() -> None:
    """Drops what could not be written, or Python would try again at its exit and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    lines = "\n       ".join(map(plain, message.split("\n")))
    print(f"{styled('error:', 'red', sys.stderr)} {lines}", file=sys.stderr)


def remark(message: str) -> None:
    """What is no part of the result, so that it never ends up in a pipe."""
    sys.stdout.flush()
    print(styled(message, "dim", sys.stderr), file=sys.stderr)


def print_json(content: object) -> None:
    print(json.dumps(content))


def table(rows: Iterable[Sequence[object]], indent: str = "  ") -> list[str]:
    """Lines in which the columns line up. A row's last cell may be of any width."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [0] * max(map(len, cells), default=0)
    for row in cells:
        for at, cell in enumerate(row[:-1]):
            widths[at] = max(widths[at], min(len(cell), _MAX_COLUMN))
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def sections(tables: Mapping[str, Sequence[Sequence[object]]]) -> Iterator[str]:
    """Each table that has rows, with its title in front of the first."""
    for title, rows in tables.items():
        for at, line in enumerate(table(rows, indent="")):
            yield (" " * _TITLE_WIDTH if at else styled(title.ljust(_TITLE_WIDTH), "bold")) + line
