"""A progress bar for compiling, shown only on a terminal and only once the wait is felt."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 1.0


def with_progress(items: Sequence[Item], description: str) -> Iterator[Item]:
    started = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - started > PATIENCE_SECONDS and sys.stderr and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as progress:
                task = progress.add_task(description, total=len(items), completed=done)
                for item in items[done:]:
                    yield item
                    progress.advance(task)
            return
        yield item
