"""The commands of a launch, and their records in the queue.

A record is the number of a kernel or PRODUCT, the count of the words that follow, and those. A kernel's are its
blocks and its arguments.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from infermeta.planner.words import Number

PRODUCT = -1
HEADER_WORDS = 2


class Kernel(NamedTuple):
    """A launch of the function `kernel` that `source` defines. Each parameter is an int64."""

    source: str
    blocks: Number
    words: tuple[Number, ...]


class Matrices(NamedTuple):
    """A batch of row-major matrices, or of their transposes. The strides count elements."""

    address: Number
    transposed: bool
    row_stride: Number
    batch_stride: Number


class Product(NamedTuple):
    """A matrix product for cuBLAS. `dtype` is a position in FLOATS."""

    dtype: int
    batch: Number
    rows: Number
    depth: Number
    columns: Number
    x: Matrices
    y: Matrices
    out: Matrices


Command = Kernel | Product


def kernel_record(kernel: Kernel, number: int) -> list[Number]:
    return [number, 1 + len(kernel.words), kernel.blocks, *kernel.words]


def product_record(product: Product) -> list[Number]:
    dtype, batch, rows, depth, columns, x, y, out = product
    words = [dtype, batch, rows, depth, columns, *x, *y, *out]
    return [PRODUCT, len(words), *words]


def records_in(queue: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Of each, the kernel's number or PRODUCT, and where the words after the header start and end."""
    end = 0
    while end < len(queue):
        number, start = queue[end], end + HEADER_WORDS
        end = start + queue[end + 1]
        yield number, start, end
