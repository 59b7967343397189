"""The indented lines of a generated function."""

from collections.abc import Iterator
from contextlib import contextmanager


class Lines:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._depth = 0

    def add(self, *lines: str) -> None:
        self.lines += ["    " * self._depth + line for line in lines]

    @contextmanager
    def block(self, *headings: str) -> Iterator[None]:
        for heading in headings:
            self.add(heading + ":")
            self._depth += 1
        yield
        self._depth -= len(headings)
