"""What a model file may hold. Each limit is far above real use, and is tested before the work it bounds."""

from collections.abc import Iterable
from math import prod

from infermeta.meta import MAX_RANK
from infermeta.support.dtypes import BITS
from infermeta.support.errors import InputError

# A program's own size, without its weights.
MAX_PROGRAM_BYTES = 512 << 20
MAX_NODES = 2_000_000
# Sub-graphs within sub-graphs, and functions that call functions.
MAX_NESTING = 32
# A tensor that the file does not spell out in full: a sparse one, or one filled with a single number.
MAX_EXPANDED_BYTES = 4 << 30


def limit_program(size: int) -> None:
    if size > MAX_PROGRAM_BYTES:
        raise InputError(f"the program is over the limit of {MAX_PROGRAM_BYTES >> 20} MB, weights aside")


def limit_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(f"the graph is over the limit of {MAX_NODES:,} nodes")


def limit_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"sub-graphs or functions are nested deeper than the limit of {MAX_NESTING}")


def limit_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise InputError(f"a rank of {rank} is over the limit of {MAX_RANK}")


def limit_expansion(shape: Iterable[int], dtype: str) -> None:
    if stored_bytes(shape, dtype) > MAX_EXPANDED_BYTES:
        raise InputError(f"in full it would be over the limit of {MAX_EXPANDED_BYTES >> 30} GB")


def stored_bytes(shape: Iterable[int], dtype: str) -> int:
    return (prod(shape) * BITS[dtype] + 7) // 8
