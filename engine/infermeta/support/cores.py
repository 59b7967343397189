"""How many cores the process may use. A container may see many, and be given the time of a few."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from threading import Thread
from typing import TypeVar

from infermeta.support.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@cache
def thread_count() -> int:
    """How many may work on one call, the caller included."""
    if chosen := os.environ.get("INFERMETA_THREADS"):
        if not (chosen.isdecimal() and 1 <= int(chosen) <= 1024):
            raise InputError(f"INFERMETA_THREADS must be a number from 1 to 1024, not {chosen!r}")
        return int(chosen)
    return usable_cores()


def in_threads(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """For a function that gives up the GIL. `concurrent.futures` would refuse once the main thread has ended."""
    results: dict[int, _Result] = {}
    rest = enumerate(items)

    def work() -> None:
        # What fails here is tried again below, where it raises.
        with suppress(Exception):
            for position, item in rest:
                results[position] = function(item)

    helpers = [Thread(target=work, daemon=True) for _ in range(min(thread_count(), len(items)) - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    return [results[at] if at in results else function(item) for at, item in enumerate(items)]


def usable_cores(root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *[quota for group in _groups(root) for quota in _quotas(group)]])


def _groups(root: Path) -> Iterator[Path]:
    """The folders of the process's control groups, and of all above them.

    A container may have its own group mounted as the top, so some of them do not exist.
    """
    top = root / "sys/fs/cgroup"
    yield top
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            # Version 2 names no controller. Version 1 has a tree for each set of them, and a link for each.
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                for tree in {controllers, controllers and "cpu"}:
                    yield from (top / tree / each for each in (group, *group.parents))


def _quotas(group: Path) -> Iterator[int]:
    """In cores, rounded up. No limit is written `max` in version 2, and -1 in version 1."""
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(word) for file in files for word in (group / file).read_text().split())
            if quota > 0 and period > 0:
                yield -(-quota // period)
