"""Times contenders side by side, and prints Markdown tables."""

import math
import os
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path


def same_threads() -> int:
    """Gives every library the same number of threads. Call it before any of them is imported."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = os.environ.get("INFERMETA_THREADS") or str(available)
    for library in ("INFERMETA", "OMP_NUM", "MKL_NUM", "OPENBLAS_NUM"):
        os.environ[f"{library}_THREADS"] = threads
    return int(threads)


def best_times(
    contenders: Mapping[str, Callable[[], object]], seconds: float = 0.15, rounds: int = 3, batch: int = 1
) -> dict[str, float]:
    """The shortest time of one call of each, in seconds. `batch` calls are timed together.

    Contenders take turns, so that a slow spell of the machine falls on all of them.
    """
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for name, function in contenders.items():
            wait_for_idle_threads()
            end = time.perf_counter() + seconds
            while (started := time.perf_counter()) < end:
                for _ in range(batch):
                    function()
                best[name] = min(best[name], (time.perf_counter() - started) / batch)
    return best


def wait_for_idle_threads() -> None:
    """A library's threads spin for a while after its last call, and would slow the next contender."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            return


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())


def print_row(cells: Iterable[object]) -> None:
    """Floats keep three significant digits."""
    texts = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(titles)
    print("|" + "---|" * len(titles))
