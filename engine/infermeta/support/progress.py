"""A progress bar, shown only on a terminal and only once the wait is felt."""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import length_hint
from typing import TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 1.0


def with_progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """`total` is for items that have no length."""
    total = length_hint(items) if total is None else total
    started, rest = time.monotonic(), iter(items)
    for done, item in enumerate(rest):
        if time.monotonic() - started > PATIENCE_SECONDS and sys.stderr and sys.stderr.isatty():
            yield from _with_bar(chain([item], rest), description, done, total)
            return
        yield item


def _with_bar(items: Iterable[Item], description: str, done: int, total: int) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import Progress

    # What is printed meanwhile goes above the bar, unless it is bound for a file.
    console, shares_terminal = Console(stderr=True, soft_wrap=True), bool(sys.stdout and sys.stdout.isatty())
    with Progress(console=console, transient=True, redirect_stdout=shares_terminal) as bar:
        task = bar.add_task(description, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task)
