"""The worker threads. They start with the first launch that is worth them, and sleep when idle."""

import ctypes
import os
import threading

from infermeta.support.cores import thread_count
from infermeta.support.locks import ForkSafeLock
from infermeta_numba.cpu import records as at
from infermeta_numba.shared.native.loader import address_of_code, entry_point
from infermeta_numba.shared.native.python_api import (
    address_of,
    held_lock,
    lasting_memory,
    numpy_function,
    words_at,
    yield_address,
)

SERVE = entry_point("serve", ("pool", "thread"))
_PYARRAY_EMPTY = 184
_lock = ForkSafeLock()

# What all calls of the driver share.
PROCESS = words_at(lasting_memory(8 * at.PROCESS_WORDS), at.PROCESS_WORDS)
PROCESS[: at.NEW_ARRAY + 1] = [*map(address_of, at.PYTHON_FUNCTIONS), numpy_function(_PYARRAY_EMPTY)]


class Workers:
    """What a variant holds if it shares its work. They start when the first is made, or unpickled."""

    def __init__(self) -> None:
        with _lock:
            if not PROCESS[at.POOL]:
                PROCESS[at.POOL] = _started_pool()

    def __reduce__(self) -> tuple[object, ...]:
        return Workers, ()


def _started_pool() -> int:
    count = at.POOL_HEADER + thread_count() * at.THREAD_WORDS
    address = lasting_memory(8 * count)
    words = words_at(address, count)
    serve = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(address_of_code(SERVE))

    def start() -> None:
        words[:] = 0
        words[at.POOL_THREADS] = thread_count()
        words[at.POOL_ACQUIRE] = address_of("PyThread_acquire_lock_timed")
        words[at.POOL_RELEASE] = address_of("PyThread_release_lock")
        words[at.POOL_YIELD] = yield_address()
        words[at.POOL_NEVER_FREE] = held_lock()
        for thread in range(1, thread_count()):
            words[at.POOL_HEADER + thread * at.THREAD_WORDS + at.THREAD_LOCK] = held_lock()
            threading.Thread(target=serve, args=(address, thread), name="infermeta", daemon=True).start()

    start()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=start)
    return address
