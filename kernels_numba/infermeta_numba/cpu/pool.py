"""The worker threads. They start with the first launch that is worth them, and sleep when there is no work."""

import ctypes
import os
import threading
from functools import cache

import numpy as np

from infermeta.errors import InputError
from infermeta_numba.cpu import records as at
from infermeta_numba.cpu.native import addresses
from infermeta_numba.cpu.source import entry_point

_SERVE = entry_point("serve", ("pool", "thread"))
_lock = threading.Lock()


@cache
def thread_count() -> int:
    """The caller included."""
    if chosen := os.environ.get("INFERMETA_THREADS"):
        if not (chosen.isdecimal() and 1 <= int(chosen) <= 1024):
            raise InputError(f"INFERMETA_THREADS must be a number from 1 to 1024, not {chosen!r}")
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pool_address() -> int:
    with _lock:
        return _started_pool()


@cache
def _started_pool() -> int:
    count = at.POOL_HEADER + thread_count() * at.THREAD_WORDS
    # Never freed, since the workers outlive the interpreter's objects.
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    address: int = allocate(("PyMem_RawCalloc", ctypes.pythonapi))(count + 16, 8)
    address += -address % 128
    words = np.ctypeslib.as_array((ctypes.c_int64 * count).from_address(address))
    serve = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(addresses([_SERVE])[_SERVE])

    def start() -> None:
        words[:] = 0
        words[at.POOL_THREADS] = thread_count()
        words[at.POOL_ACQUIRE] = _address_of("PyThread_acquire_lock_timed")
        words[at.POOL_RELEASE] = _address_of("PyThread_release_lock")
        words[at.POOL_NEVER_FREE] = _held_lock()
        for thread in range(1, thread_count()):
            words[at.POOL_HEADER + thread * at.THREAD_WORDS + at.THREAD_LOCK] = _held_lock()
            threading.Thread(target=serve, args=(address, thread), name="infermeta", daemon=True).start()

    start()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=start)
    return address


def _address_of(name: str) -> int:
    return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0


def _held_lock() -> int:
    """One of the interpreter's portable locks, which native code may use without holding the GIL."""
    lock: int = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))()
    ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
        ("PyThread_acquire_lock", ctypes.pythonapi)
    )(lock, 0)
    return lock
