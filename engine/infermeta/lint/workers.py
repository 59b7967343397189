"""Spreads jobs on rules over processes."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeVar

from infermeta.language.evaluate.rule import Registry
from infermeta.support.cores import usable_cores

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
# Fewer jobs than this are done before a process would have started.
_MIN_JOBS = 4
_MAX_PROCESSES = 8
_registry = Registry()


class Mapper(Protocol):
    def __call__(
        self, function: Callable[[Registry, _Job], _Result], items: Sequence[_Job]
    ) -> Iterator[_Result]:
        """The results in the order of the jobs."""


def process_count() -> int:
    return min(usable_cores(), _MAX_PROCESSES)


@contextmanager
def mapper(registry: Registry, processes: int, jobs: int) -> Iterator[Mapper]:
    if processes < 2 or jobs < _MIN_JOBS:
        yield lambda function, items: (function(registry, item) for item in items)
        return
    # A fork keeps the rules that are loaded. It is not safe once kernels may have started threads.
    method = "fork" if sys.platform == "linux" and "infermeta_numba" not in sys.modules else "spawn"
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context(method), _adopt, (registry.copy(),))
    try:
        yield lambda function, items: pool.map(_work, [function] * len(items), items)
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(registry: Registry) -> None:
    global _registry
    _registry = registry


def _work(function: Callable[[Registry, _Job], _Result], item: _Job) -> _Result:
    return function(_registry, item)
