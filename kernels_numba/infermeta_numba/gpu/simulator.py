"""Runs the kernels as Python in numba's simulator, where there is no GPU."""

import threading
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import simulated_intrinsics
from infermeta_numba.gpu.machine import Base, Command, Geometry, Kernel, Run
from infermeta_numba.gpu.source import define_kernel

# The simulator starts a Python thread for each CUDA thread, and a barrier takes it milliseconds.
SMALLEST = Geometry(warp=1, block=1, threads=2, most_blocks=2)

_numbers = count(1)
# The simulator runs one kernel at a time.
_lock = threading.Lock()


@cache
def _simulated(source: str) -> Any:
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
    def __init__(self, geometry: Geometry = SMALLEST) -> None:
        if not hasattr(cuda, "simulator"):
            raise DeviceError("NUMBA_ENABLE_CUDASIM must be 1 before numba is imported")
        self.geometry = geometry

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

    def write(self, address: int, host: NDArray[Any]) -> None:
        _bytes_at(address, host.nbytes)[:] = host.reshape(-1).view(np.uint8)

    def read(self, address: int, host: NDArray[Any]) -> None:
        host.reshape(-1).view(np.uint8)[:] = _bytes_at(address, host.nbytes)

    def fill(self, address: int, byte: int, size: int) -> None:
        _bytes_at(address, size)[:] = byte

    def has_blas(self) -> bool:
        return False

    def prepare(self, commands: Sequence[Command], bases: int) -> Run:
        block = self.geometry.block

        def run(addresses: Sequence[int]) -> None:
            with _lock:
                for command in commands:
                    assert isinstance(command, Kernel)
                    words = [
                        addresses[word.number] if isinstance(word, Base) else word for word in command.words
                    ]
                    _simulated(command.source)[command.blocks, block](block > 1, *words)

        return run

    def accept(self, address: int, stream: int | None) -> None:
        raise DeviceError("the CUDA simulator cannot reach a GPU's memory; unset NUMBA_ENABLE_CUDASIM")

    def hand_over(self, stream: int | None) -> None:
        raise BufferError("the CUDA simulator's arrays are on no GPU; copy them with infermeta.to_numpy")

    def synchronize(self) -> None:
        """Each launch has ended by the time that it returns."""
