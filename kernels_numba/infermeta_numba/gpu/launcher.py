"""Hands the records of a queue to the driver and to cuBLAS, one by one."""

import numpy as np
from cuda.bindings import driver

from infermeta_numba.gpu.blas import Blas
from infermeta_numba.gpu.commands import PRODUCT, records_in
from infermeta_numba.gpu.context import checked


class Launcher:
    """The context must be current. `functions` has the kernels by their numbers."""

    def __init__(self, block: int) -> None:
        self.functions: list[driver.CUfunction] = []
        self.blas: Blas | None = None
        self._block = block
        self._make_room(1 << 12)

    def _make_room(self, size: int) -> None:
        """The driver wants a pointer to each argument. A table that points to every word serves all records."""
        words = np.zeros(size // 8, np.int64)
        self._pointers = words.ctypes.data + 8 * np.arange(len(words), dtype=np.int64)
        self._bytes, self._first_pointer = words.data.cast("B"), self._pointers.ctypes.data

    def launch(self, queue: bytes, stream: driver.CUstream) -> None:
        if len(queue) > len(self._bytes):
            self._make_room(2 * len(queue))
        self._bytes[: len(queue)] = queue
        words, block = memoryview(queue).cast("q"), self._block
        for number, start, end in records_in(words):
            if number == PRODUCT:
                assert self.blas is not None
                self.blas.multiply(words[start:end].tolist(), int(stream))
                continue
            function, arguments = self.functions[number], self._first_pointer + 8 * (start + 1)
            checked(driver.cuLaunchKernel(function, words[start], 1, 1, block, 1, 1, 0, stream, arguments, 0))
