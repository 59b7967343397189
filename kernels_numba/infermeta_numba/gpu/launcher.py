"""Puts a plan's commands in the GPU's stream, one by one or as a CUDA graph."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from weakref import finalize

from cuda.bindings import driver

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.machine import Base, Command, Kernel, Product

if TYPE_CHECKING:
    from infermeta_numba.gpu.driver import Gpu

# Launching a graph costs about as much as launching a few kernels.
GRAPH_FROM = 4
# A graph holds the addresses of its call. The pool hands a loop the same few sets of them again and again.
MOST_GRAPHS = 16
_MOST_REMEMBERED = 64
_WORD_BYTES = 8


def checked(outcome: tuple[Any, ...]) -> Any:
    """The result of a call of the driver, which gives its status first."""
    status = outcome[0]
    if not status:
        return outcome[-1]
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise DeviceError("the GPU is out of memory; end other programs that use it, or run on the CPU")
    raise DeviceError(f"the GPU failed with {status.name}; if that stays, restart the process")


class Launcher:
    """Arguments are packed once. A parameter that is a base points into a table, which is all that a call writes."""

    def __init__(
        self, gpu: "Gpu", commands: Sequence[Command], functions: Mapping[str, Any], bases: int
    ) -> None:
        self._gpu = gpu
        self._bases = (ctypes.c_int64 * bases)()
        self._held: list[Any] = []
        self._steps = [
            (functions[each.source], each.blocks, self._pack(each)) if isinstance(each, Kernel) else each
            for each in commands
        ]
        self._captures_left = MOST_GRAPHS if len(commands) >= GRAPH_FROM else 0
        self._seen: set[tuple[int, ...]] = set()
        self._graphs: dict[tuple[int, ...], Any] = {}
        if self._captures_left:
            finalize(self, gpu.unused_graphs.extend, self._graphs.values())

    def _pack(self, kernel: Kernel) -> int:
        """The address of an array that points to each argument."""
        count, table = len(kernel.words), ctypes.addressof(self._bases)
        words = (ctypes.c_int64 * count)(*[0 if isinstance(word, Base) else word for word in kernel.words])
        places = [
            table + _WORD_BYTES * word.number
            if isinstance(word, Base)
            else ctypes.addressof(words) + _WORD_BYTES * at
            for at, word in enumerate(kernel.words)
        ]
        pointers = (ctypes.c_void_p * count)(*places)
        self._held += words, pointers
        return ctypes.addressof(pointers)

    def run(self, bases: Sequence[int]) -> None:
        gpu = self._gpu
        with gpu:
            graph = self._graph_for(tuple(bases)) if self._captures_left or self._graphs else None
            if graph is None:
                self._launch(bases, gpu.stream)
            else:
                checked(driver.cuGraphLaunch(graph, gpu.stream))

    def _launch(self, bases: Sequence[int], stream: Any) -> None:
        self._bases[:] = list(bases)
        block = self._gpu.geometry.block
        for step in self._steps:
            if isinstance(step, Product):
                assert self._gpu.blas is not None
                self._gpu.blas.multiply(step, bases, int(stream))
                continue
            function, blocks, arguments = step
            checked(driver.cuLaunchKernel(function, blocks, 1, 1, block, 1, 1, 0, stream, arguments, 0))

    def _graph_for(self, bases: tuple[int, ...]) -> Any:
        """A call is captured when its addresses come for the second time."""
        if bases in self._seen and self._captures_left:
            self._seen.remove(bases)
            self._captures_left -= 1
            try:
                self._graphs[bases] = self._capture(bases)
            except DeviceError:
                # Nothing ran. If the fault is not the capture's own, plain launches will meet it again.
                self._captures_left = 0
        elif bases not in self._graphs:
            if len(self._seen) >= _MOST_REMEMBERED:
                self._seen.clear()
            self._seen.add(bases)
        return self._graphs.get(bases)

    def _capture(self, bases: tuple[int, ...]) -> Any:
        stream = self._gpu.capture_stream
        # Relaxed, since the garbage collector may have another library free its memory meanwhile.
        checked(
            driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED)
        )
        try:
            self._launch(bases, stream)
        finally:
            graph = checked(driver.cuStreamEndCapture(stream))
        try:
            return checked(driver.cuGraphInstantiate(graph, 0))
        finally:
            driver.cuGraphDestroy(graph)
