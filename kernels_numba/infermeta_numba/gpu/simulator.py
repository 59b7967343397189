"""Runs the kernels as Python in numba's simulator, where there is no GPU."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import simulated_intrinsics
from infermeta_numba.gpu.commands import records_in
from infermeta_numba.gpu.machine import Geometry
from infermeta_numba.gpu.source import define_kernel

# Importing the simulator would hide that numba was started without it.
if TYPE_CHECKING:
    from numba.cuda.simulator.kernel import FakeCUDAKernel

# The simulator starts a Python thread for each CUDA thread, and a barrier takes it milliseconds.
SMALLEST = Geometry(warp=1, block=1, threads=2, most_blocks=2)

_numbers = count(1)
# The simulator runs one kernel at a time.
_lock = threading.RLock()


@cache
def _simulated(source: str) -> "FakeCUDAKernel":
    body = cuda.jit(device=True)(define_kernel(source, simulated_intrinsics))

    def kernel(has_company: bool, *words: int) -> None:
        vars(threading.current_thread())["has_company"] = has_company
        with np.errstate(all="ignore"):
            body(*map(np.int64, words))

    return cuda.jit(kernel)


def _bytes_at(address: int, size: int) -> NDArray[np.uint8]:
    elements, first = simulated_intrinsics.locate("uint8", address, 0, size)
    return elements[first : first + size]


class Simulator:
    is_simulated = True
    exclusive: AbstractContextManager[object] = _lock

    def __init__(self, geometry: Geometry = SMALLEST) -> None:
        if not hasattr(cuda, "simulator"):
            raise DeviceError("NUMBA_ENABLE_CUDASIM must be 1 before numba is imported")
        self.geometry = geometry
        self._sources: list[str] = []
        self._numbers: dict[str, int] = {}

    def when_full(self, make_room: Callable[[], None]) -> None:
        """It needs no memory of its own."""

    def allocate(self, size: int) -> int | None:
        number = next(_numbers)
        try:
            simulated_intrinsics.memory[number] = simulated_intrinsics.Allocation(
                uint8=np.empty(size, np.uint8)
            )
        except MemoryError:
            return None
        return number << simulated_intrinsics.OFFSET_BITS

    def free(self, address: int) -> None:
        del simulated_intrinsics.memory[address >> simulated_intrinsics.OFFSET_BITS]

    def write(self, address: int, host: NDArray[np.generic]) -> None:
        _bytes_at(address, host.nbytes)[:] = host.reshape(-1).view(np.uint8)

    def read(self, address: int, host: NDArray[np.generic]) -> None:
        host.reshape(-1).view(np.uint8)[:] = _bytes_at(address, host.nbytes)

    def fill(self, address: int, byte: int, size: int) -> None:
        _bytes_at(address, size)[:] = byte

    def copy(self, source: int, target: int, size: int) -> None:
        _bytes_at(target, size)[:] = _bytes_at(source, size)

    def on_host(self, address: int, size: int) -> NDArray[np.uint8]:
        return _bytes_at(address, size) if size else np.empty(0, np.uint8)

    def has_blas(self) -> bool:
        return False

    def kernel_number(self, source: str) -> int:
        with _lock:
            if source not in self._numbers:
                self._numbers[source] = len(self._sources)
                self._sources.append(source)
        return self._numbers[source]

    def segment(self) -> Callable[[bytes], None]:
        return self._run

    def _run(self, queue: bytes) -> None:
        words, block = memoryview(queue).cast("q"), self.geometry.block
        with _lock:
            for number, start, end in records_in(words):
                _simulated(self._sources[number])[words[start], block](block > 1, *words[start + 1 : end])

    def accept(self, foreign: object) -> NoReturn:
        raise DeviceError("the CUDA simulator cannot reach a GPU's memory; unset NUMBA_ENABLE_CUDASIM")

    def hand_over(self, stream: int | None) -> None:
        raise BufferError("the CUDA simulator's arrays are on no GPU; copy them with infermeta.to_numpy")

    def synchronize(self) -> None:
        """Each launch has ended by the time that it returns."""
