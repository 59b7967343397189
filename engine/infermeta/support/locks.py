"""A lock that a forked child finds free, whichever thread held it in the parent."""

import os
import threading
from contextlib import suppress


class ForkSafeLock:
    """It is reentrant, and lasts for good. With `waits`, a fork waits until no other thread holds it."""

    def __init__(self, waits: bool = False) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)
            if waits:
                os.register_at_fork(before=self.__enter__, after_in_parent=self.__exit__)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        # The thread that forked may have held the parent's lock.
        with suppress(RuntimeError):
            self._lock.release()
