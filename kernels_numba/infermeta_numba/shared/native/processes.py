"""Other processes that compile kernels beside this one, as numba compiles one at a time.

They are new interpreters, not forks, and never see the user's script. Nothing depends on them: what none of them has
begun, or one has failed at, is compiled here.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from infermeta.support.cores import thread_count

# A process takes as long to start as so many kernels to compile.
KERNELS_PER_PROCESS = 8
# Each takes about 200 MB.
_MOST_PROCESSES = 7
_IDLE_SECONDS = 10
_CHILD = "from infermeta_numba.shared.native.loader import serve_parent; serve_parent()"

_queue: SimpleQueue[tuple[str, Future[bytes | None]]]
_futures: dict[str, Future[bytes | None]]
_threads: list[Thread]


def _forget() -> None:
    global _queue, _futures, _threads
    _queue, _futures, _threads = SimpleQueue(), {}, []


_forget()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def _has_interpreter() -> bool:
    """In a frozen or an embedding program, `sys.executable` may be that program."""
    return not hasattr(sys, "frozen") and os.path.basename(sys.executable or "").lower().startswith("python")


def offer(sources: Sequence[str], fingerprint: bytes, expected: int) -> None:
    """Has the processes work on these in order. They are started if `expected` kernels are worth it."""
    _threads[:] = [thread for thread in _threads if thread.is_alive()]
    wanted = min(expected // KERNELS_PER_PROCESS, thread_count() - 1, _MOST_PROCESSES)
    for _ in range(wanted - len(_threads) if _has_interpreter() else 0):
        _threads.append(Thread(target=_feed, args=(fingerprint,), name="infermeta-compiler", daemon=True))
        _threads[-1].start()
    for source in sources if _threads else ():
        if source not in _futures:
            _queue.put((source, _futures.setdefault(source, Future())))


def idle_first(sources: Sequence[str]) -> Iterator[str]:
    """Those that another process is working on when their turn comes go last."""
    busy = []
    for source in sources:
        if (future := _futures.get(source)) and future.running():
            busy.append(source)
        else:
            yield source
    yield from busy


def result(source: str) -> bytes | None:
    """Its code, if a process has begun it. Otherwise none will."""
    future = _futures.pop(source, None)
    return None if future is None or future.cancel() else future.result()


def _feed(fingerprint: bytes) -> None:
    """The life of one process."""
    command = [sys.executable, "-P", *["-O"] * sys.flags.optimize, "-c", _CHILD]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "OPENBLAS_NUM_THREADS": "1",
    }
    pipe = subprocess.PIPE
    with (
        suppress(Empty, OSError, EOFError, ValueError),
        subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdin and process.stdout
        try:
            # With other settings or other packages it would make other code.
            is_like_us = process.stdout.read(len(fingerprint)) == fingerprint
            while is_like_us:
                (source, future), code = _queue.get(timeout=_IDLE_SECONDS), None
                if future.set_running_or_notify_cancel():
                    try:
                        marshal.dump(source, process.stdin)
                        process.stdin.flush()
                        code = marshal.load(process.stdout)
                    finally:
                        future.set_result(code)
        finally:
            process.kill()


def serve(fingerprint: bytes, compile_here: Callable[[str], bytes]) -> None:
    """The other side of `_feed`. It ends with an exception when the parent does."""
    with open(os.dup(1), "wb") as answers:
        # numba can be set to print.
        os.dup2(2, 1)
        answers.write(fingerprint)
        while True:
            answers.flush()
            marshal.dump(compile_here(marshal.load(sys.stdin.buffer)), answers)
