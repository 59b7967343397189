"""What the backend asks of a GPU, or of the simulator that stands in for one.

All work goes into one stream, so memory may be used again as soon as its last reader has been launched.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray


class Geometry(NamedTuple):
    """Threads in a warp, in a block and at work at once, and the most blocks in a grid.

    `warp` is a power of 2, and `block` a power of 4.
    """

    warp: int
    block: int
    threads: int
    most_blocks: int


class Base(NamedTuple):
    """An address that each call gives anew, by its number among them."""

    number: int


class Kernel(NamedTuple):
    """A launch of the function `kernel` that `source` defines. Each parameter is an int64."""

    source: str
    blocks: int
    words: tuple[int | Base, ...]


class Matrices(NamedTuple):
    """A batch of row-major matrices, or of their transposes. `offset` counts bytes and the strides elements."""

    base: int | Base
    offset: int
    transposed: bool
    row_stride: int
    batch_stride: int


class Product(NamedTuple):
    """A matrix product for cuBLAS."""

    dtype: str
    batch: int
    rows: int
    depth: int
    columns: int
    x: Matrices
    y: Matrices
    out: Matrices


Command = Kernel | Product
Run = Callable[[Sequence[int]], None]


class Machine(Protocol):
    """Every method may be called from any thread."""

    geometry: Geometry

    def allocate(self, size: int) -> int | None:
        """The address of so many bytes, aligned to 256, or None if there is no room."""

    def free(self, address: int) -> None: ...

    def write(self, address: int, host: NDArray[Any]) -> None:
        """`host` is dense, and may change once this returns."""

    def read(self, address: int, host: NDArray[Any]) -> None:
        """Waits for all the work in the stream."""

    def fill(self, address: int, byte: int, size: int) -> None: ...

    def has_blas(self) -> bool: ...

    def prepare(self, commands: Sequence[Command], bases: int) -> Run:
        """A function of the addresses that the bases stand for, which puts the commands in the stream."""

    def accept(self, address: int, stream: int | None) -> None:
        """Refuses foreign memory that kernels cannot reach, and has later work wait for `stream`."""

    def hand_over(self, stream: int | None) -> None:
        """Has later work in another library's `stream` wait for ours."""

    def synchronize(self) -> None:
        """Waits for the work in all streams, those of other libraries too."""
