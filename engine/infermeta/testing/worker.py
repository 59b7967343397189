"""Runs a file of kernels in a process of its own, which they may crash, hang or corrupt."""

import importlib.util
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple, Self

from infermeta.language.evaluate.rule import DEFAULT, Registry
from infermeta.language.loading import load_files
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError, InputError
from infermeta.testing.guarded import Failure, Guarded, Request, failure_of, guarded_call


class Registered(NamedTuple):
    """A kernel of the file. `version` is the first that its rule serves."""

    op: str
    version: int
    device: str


class Offer(NamedTuple):
    """What a kernel takes, and where it runs."""

    parameters: tuple[str, ...]
    dtypes: frozenset[str]
    is_simulated: bool


class Worker:
    """Use it in a `with`. `registry` has the rules that the file sees, without its kernels."""

    registry: Registry
    kernels: list[Registered]

    def __init__(self, file: str, rules: Sequence[str], seconds: float) -> None:
        self._file, self._rules, self._seconds = file, list(rules), seconds
        self._process: BaseProcess | None = None
        self.registry, self.kernels = self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def offer(self, kernel: Registered) -> Offer:
        """Raises an InputError where its device cannot be used."""
        answer: Offer | Failure = self._ask(kernel, None)
        if isinstance(answer, Failure):
            raise InputError(answer.message)
        return answer

    def call(self, kernel: Registered, request: Request) -> list[Guarded] | Failure:
        answer: list[Guarded] | Failure = self._ask(kernel, request)
        return answer

    def _start(self) -> tuple[Registry, list[Registered]]:
        # Neither CUDA nor numba's threads survive a fork.
        context = multiprocessing.get_context("spawn")
        self._line, far = context.Pipe()
        with far:
            self._process = context.Process(target=_serve, args=(self._file, self._rules, far))
            self._process.start()
        try:
            loaded: tuple[Registry, list[Registered]] | Failure = self._answer(None)
        except BaseException:
            self._stop()
            raise
        if isinstance(loaded, Failure):
            self._stop()
            raise InputError(f"{self._file} cannot be loaded: {loaded.message}")
        return loaded

    def _ask(self, kernel: Registered, request: Request | None) -> Any:
        if self._process is None:
            self._start()
        with suppress(OSError):
            self._line.send((kernel, request))
        answer = self._answer(self._seconds if request else None)
        if isinstance(answer, RuntimeError):
            raise answer
        if isinstance(answer, Failure) and answer.kind != "raises":
            self._stop()
        return answer

    def _answer(self, seconds: float | None) -> Any:
        assert self._process is not None
        try:
            if not self._line.poll(seconds):
                return Failure("hangs", f"it does not return in {seconds:g} s")
            return self._line.recv()
        except (EOFError, OSError):
            self._process.join(self._seconds)
        status = self._process.exitcode or 0
        ending = (
            f"is killed by {signal.Signals(-status).name}" if status < 0 else f"exits with status {status}"
        )
        return Failure("dies", f"its process {ending}")

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._line.close()
            self._process = None


def _serve(file: str, rules: list[str], line: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What a kernel prints is no part of the report.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        if rules:
            load_files(DEFAULT, rules)
        _import(Path(file).absolute())
    except Exception as error:
        line.send(failure_of(error))
        return
    kernels = [Registered(*key, device) for key, each in DEFAULT.kernels().items() for device in each]
    line.send((DEFAULT.without_kernels(), kernels))
    with suppress(EOFError, OSError):
        while True:
            question = line.recv()
            try:
                line.send(answer_to(*question))
            except Exception:
                # It is no fault of the kernel's, whose errors are answers.
                line.send(RuntimeError(traceback.format_exc()))


def _import(path: Path) -> None:
    """As the module of its own name, beside its neighbours, so that numba's cache finds it."""
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_loader(path.stem, SourceFileLoader(path.stem, str(path)))
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)


def answer_to(kernel: Registered, request: Request | None) -> Offer | list[Guarded] | Failure:
    """In the process that has the kernel. No request asks for its offer."""
    registered = DEFAULT.kernels()[kernel.op, kernel.version][kernel.device]
    try:
        backend = devices.backend(kernel.device)
        if request is None:
            dtypes = registered.dtypes or backend.kernel_dtypes
            return Offer(registered.parameters, dtypes, backend.is_simulated)
        return guarded_call(backend, registered.function, request)
    except DeviceError as error:
        # A GPU that has met a stray access fails all later work of the process.
        return Failure("raises" if request is None else "dies", str(error))
