"""Hands the records of a queue to the driver and to cuBLAS, one by one."""

from typing import TYPE_CHECKING

import numpy as np
from cuda.bindings import driver

from infermeta_numba.gpu.commands import PRODUCT, records_in
from infermeta_numba.gpu.context import checked

if TYPE_CHECKING:
    from infermeta_numba.gpu.blas import Blas


class Launcher:
    """The context must be current. `functions` has the kernels by their numbers."""

    def __init__(self, block: int) -> None:
        self.functions: list[driver.CUfunction] = []
        self.blas: Blas | None = None
        self._block = block
        self._make_room(1 << 12)
        self._node = driver.CUgraphNodeParams()
        self._node.type = driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL
        kernel = self._kernel = self._node.kernel
        kernel.blockDimX = block
        kernel.gridDimY = kernel.gridDimZ = kernel.blockDimY = kernel.blockDimZ = 1

    def _make_room(self, size: int) -> None:
        """The driver wants a pointer to each argument. A table that points to every word serves all records."""
        words = np.zeros(size // 8, np.int64)
        self._pointers = words.ctypes.data + 8 * np.arange(len(words), dtype=np.int64)
        self._bytes, self._first_pointer = words.data.cast("B"), self._pointers.ctypes.data
        self._words = self._bytes.cast("q")

    def load(self, queue: bytes) -> None:
        """Makes it the queue that `launch` and `update` take their records from."""
        if len(queue) > len(self._bytes):
            self._make_room(2 * len(queue))
        self._bytes[: len(queue)] = queue

    def launch_all(self, queue: bytes, stream: driver.CUstream) -> None:
        self.load(queue)
        for number, start, end in records_in(memoryview(queue).cast("q")):
            self.launch(number, start, end, stream)

    def launch(self, number: int, start: int, end: int, stream: driver.CUstream) -> None:
        if number == PRODUCT:
            assert self.blas is not None
            self.blas.multiply(self._words[start:end].tolist(), int(stream))
            return
        function, blocks, arguments = self.functions[number], self._words[start], self._arguments(start)
        checked(driver.cuLaunchKernel(function, blocks, 1, 1, self._block, 1, 1, 0, stream, arguments, 0))

    def update(self, graph: driver.CUgraphExec, node: driver.CUgraphNode, number: int, start: int) -> None:
        """Gives a node the grid and the arguments of a kernel's record. Earlier launches keep theirs."""
        kernel = self._kernel
        kernel.func, kernel.gridDimX = self.functions[number], self._words[start]
        kernel.kernelParams = self._arguments(start)
        checked(driver.cuGraphExecNodeSetParams(graph, node, self._node))

    def _arguments(self, start: int) -> int:
        return self._first_pointer + 8 * (start + 1)
