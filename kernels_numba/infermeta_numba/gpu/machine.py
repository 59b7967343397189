"""What the backend asks of a GPU, or of the simulator that stands in for one.

All work goes into one stream, so memory may be used again as soon as its last reader has been launched.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from infermeta_numba.gpu.exchange import Foreign


class Geometry(NamedTuple):
    """Threads in a warp, in a block and at work at once, and the most blocks in a grid.

    `warp` is a power of 2, and `block` a power of 4. `tensor_cores` are those of compute capability 8.0 and later.
    """

    warp: int
    block: int
    threads: int
    most_blocks: int
    tensor_cores: bool = False


class Machine(Protocol):
    """Every method may be called from any thread."""

    geometry: Geometry
    is_simulated: bool
    # Inside `with` it, numba may launch kernels here, and no other thread launches any.
    exclusive: AbstractContextManager[object]

    def when_full(self, make_room: Callable[[], None]) -> None:
        """The machine may call this if it finds no memory for its own needs."""

    def allocate(self, size: int) -> int | None:
        """The address of so many bytes, aligned to 256, or None if there is no room."""

    def free(self, address: int) -> None: ...

    def write(self, address: int, host: NDArray[np.generic]) -> None:
        """`host` is dense, and may change once this returns. The address is that of a new allocation."""

    def read(self, address: int, host: NDArray[np.generic]) -> None:
        """Waits for all the work in the stream."""

    def fill(self, address: int, byte: int, size: int) -> None: ...

    def copy(self, source: int, target: int, size: int) -> None:
        """Within the device's memory."""

    def on_host(self, address: int, size: int) -> NDArray[np.uint8] | None:
        """The very bytes, if they are in the host's memory."""

    def has_blas(self) -> bool: ...

    def kernel_number(self, source: str) -> int:
        """Compiles the kernel, unless that is done. Records name it by this number."""

    def segment(self) -> Callable[[bytes], None]:
        """A function that puts a queue of records in the stream. It may remember queues that come again."""

    def accept(self, foreign: object) -> Foreign:
        """Refuses another library's array if kernels cannot reach it, and has later work wait for its stream."""

    def hand_over(self, stream: int | None) -> None:
        """Has later work in another library's `stream` wait for ours."""

    def synchronize(self) -> None:
        """Waits for the work in all streams, those of other libraries too."""
