"""Copies from the host that do not wait for the device, as a copy from ordinary memory does."""

import ctypes

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from infermeta_numba.gpu.context import PrimaryContext, checked, new_event

# The pinned buffer has two halves of this size. A longer array is worth the wait.
HALF_BYTES = 2 << 20
_LONGEST_NUMBER = 8


class Uploader:
    """The context must be current. It waits only to fill a half whose last copies have not yet run."""

    def __init__(self, context: PrimaryContext) -> None:
        self._stream = context.stream
        self._buffer = int(checked(driver.cuMemHostAlloc(2 * HALF_BYTES, 0)))
        self._emptied = [new_event(), new_event()]
        self._half = self._used = 0

    def write(self, address: int, host: NDArray[np.generic]) -> None:
        size = host.nbytes
        if size > HALF_BYTES:
            checked(driver.cuMemcpyHtoD(address, host.ctypes.data, size))
        elif size > _LONGEST_NUMBER:
            checked(driver.cuMemcpyHtoDAsync(address, self._pinned(host), size, self._stream))
        else:
            # A number travels in the call itself. An allocation has room for the whole of its last word.
            data = host.tobytes()
            for at in range(0, size, 4):
                word = int.from_bytes(data[at : at + 4], "little")
                checked(driver.cuMemsetD32Async(address + at, word, 1, self._stream))

    def _pinned(self, host: NDArray[np.generic]) -> int:
        if self._used + host.nbytes > HALF_BYTES:
            checked(driver.cuEventRecord(self._emptied[self._half], self._stream))
            self._half, self._used = 1 - self._half, 0
            checked(driver.cuEventSynchronize(self._emptied[self._half]))
        start = self._buffer + self._half * HALF_BYTES + self._used
        ctypes.memmove(start, host.ctypes.data, host.nbytes)
        self._used += host.nbytes
        return start
