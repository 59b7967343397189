"""How many cores the process may use. A container may see many, and be given the time of a few."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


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
