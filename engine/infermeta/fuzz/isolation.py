"""Runs a framework where it may crash, hang or eat memory.

A child process imports the framework once and then only supervises. The calls are made by a worker that it forks,
so a worker that has died, or whose memory may be damaged, is replaced in milliseconds.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, NamedTuple, Self

from infermeta.fuzz.framework import Framework, Request, Returned
from infermeta.support.errors import InputError
from infermeta.support.extras import install_advice

SECONDS, BYTES = 10.0, 4 << 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_CHILD = "import sys; from infermeta.fuzz.isolation import supervise; supervise(int(sys.argv[1]))"


class Answer(NamedTuple):
    """One of: what the framework gave, the text of the error that it raised, and how it died."""

    results: list[Returned] | None = None
    error: str | None = None
    death: str | None = None
    hung: bool = False


class Isolated(Generic[Request]):
    """A framework in another process. Use it in a `with`."""

    def __init__(self, framework: Framework[Request], seconds: float = SECONDS, memory: int = BYTES) -> None:
        if not hasattr(os, "fork"):
            raise InputError("fuzz needs a system that can fork, such as Linux or macOS")
        self.framework: Framework[Request] = framework
        self._line, far = multiprocessing.Pipe()
        with far:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _CHILD, str(far.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[far.fileno()],
                start_new_session=True,
            )
        try:
            loaded, failure = self._exchange((framework, seconds, memory))
            if failure is not None:
                raise InputError(failure)
            self.framework = loaded
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._line.close()

    def ask(self, request: Request, alone: bool = False) -> Answer:
        """With `alone`, the worker has made no call before this one, and makes none after it."""
        answer: Answer = self._exchange((request, alone))
        return answer

    def _exchange(self, message: object) -> Any:
        try:
            self._line.send(message)
            return self._line.recv()
        except (EOFError, OSError):
            ending = _ending(self._process.wait())
            raise InputError(f"the process that holds {self.framework.name} {ending}") from None


def _ending(status: int | None) -> str:
    if status is not None and status < 0:
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"


def supervise(descriptor: int) -> None:
    line = Connection(descriptor)
    framework, seconds, memory = line.recv()
    try:
        framework.load()
        line.send((framework, None))
    except Exception as error:
        missing = f"{framework.name} cannot be imported ({error}); {install_advice(framework.name)}"
        line.send((None, str(error) if isinstance(error, InputError) else missing))
        return
    worker = None
    with suppress(EOFError):
        while True:
            request, alone = line.recv()
            if worker is not None and alone:
                worker.stop()
            if worker is None or alone:
                worker = _Worker(framework, memory)
            answer = worker.ask(request, seconds)
            if alone or answer.death is not None or worker.has_ended:
                worker.stop()
                worker = None
            line.send(answer)


class _Worker(Generic[Request]):
    def __init__(self, framework: Framework[Request], memory: int) -> None:
        context = multiprocessing.get_context("fork")
        self._line, far = context.Pipe()
        self._uncaught, self._stderr = framework.uncaught, tempfile.TemporaryFile()  # noqa: SIM115
        with far:
            self._process = context.Process(target=self._serve, args=(framework, memory, far), daemon=True)
            self._process.start()

    def _serve(self, framework: Framework[Request], memory: int, line: Connection) -> None:
        import resource

        self._line.close()
        if self._uncaught is not None:
            os.dup2(self._stderr.fileno(), 2)
        for limit, value in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, memory)):
            # It fails where the limit is lower already.
            with suppress(ValueError, OSError):
                resource.setrlimit(limit, (value, value))
        while True:
            request = line.recv()
            try:
                answer = Answer(results=framework.run(request))
            except MemoryError:
                answer = Answer(death="ran out of memory")
            except Exception as error:
                answer = Answer(error=str(error) or type(error).__name__)
            line.send(answer)

    def ask(self, request: Request, seconds: float) -> Answer:
        try:
            self._line.send(request)
            if not self._line.poll(seconds):
                return Answer(death=f"did not answer in {seconds:g} s", hung=True)
            answer: Answer = self._line.recv()
        except Exception:
            # Besides a closed line, this may be whatever a damaged worker made of its answer.
            self._process.join(seconds)
            self._stderr.seek(0)
            if self._uncaught and (
                thrown := self._uncaught.search(self._stderr.read().decode(errors="replace"))
            ):
                return Answer(error=thrown[1])
            return Answer(death=_ending(self._process.exitcode))
        return answer

    @property
    def has_ended(self) -> bool:
        return not self._process.is_alive()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._line.close()
        self._stderr.close()
