"""What `intrinsics` gives a compiled kernel, in plain Python for the simulator, which has no tensor cores.

An access outside an allocation, or one that is not aligned, is an error here, as it is on a GPU.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, SupportsInt

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from infermeta.support.dtypes import BITS, numpy_dtype
from infermeta_numba.shared.formulas import DTYPES, computed_as

if TYPE_CHECKING:
    from numba.cuda.simulator.kernel import BlockThread

# An address is the number of an allocation, and this many bits of offset.
OFFSET_BITS = 40
_OFFSETS = (1 << OFFSET_BITS) - 1

# A scalar of NumPy's, of the dtype that the kernel's text chooses, or a tuple of them.
Item = Any
Simulated = Callable[..., Item]


class Allocation(dict[str, NDArray[Item]]):
    """The same bytes as an array of each dtype."""

    def __missing__(self, dtype: str) -> NDArray[Item]:
        self[dtype] = self["uint8"].view(dtype)
        return self[dtype]


memory: dict[int, Allocation] = {}
# One block runs at a time, so these serve all.
_shared: dict[tuple[str, int], Item] = {}
_offered: dict[int, Item] = {}
_atomic = threading.Lock()


def locate(
    dtype: str, address: int, index: SupportsInt, count: int, together: int = 1
) -> tuple[NDArray[Item], int]:
    """The array that holds `count` elements, and the first one's place. It must be a multiple of `together`."""
    elements = memory[int(address) >> OFFSET_BITS][dtype]
    first, rest = divmod(int(address) & _OFFSETS, elements.itemsize)
    first += int(index)
    if rest or first % together or not 0 <= first <= len(elements) - count:
        raise MemoryError(f"an access to {count} {dtype} at element {first} of {len(elements)}")
    return elements, first


def _load(dtype: str, count: int = 1) -> Simulated:
    def load(address: int, index: SupportsInt) -> Item:
        elements, first = locate(dtype, address, index, count, count)
        return elements[first] if count == 1 else tuple(elements[first : first + count])

    return load


def _store(dtype: str, count: int = 1) -> Simulated:
    def store(address: int, index: SupportsInt, value: Item) -> None:
        elements, first = locate(dtype, address, index, count, count)
        elements[first if count == 1 else slice(first, first + count)] = value

    return store


def _shared_places(dtype: str, size: int, index: SupportsInt, count: int) -> list[tuple[str, int]]:
    if int(index) % count or not 0 <= int(index) <= size * 8 // BITS[dtype] - count:
        raise MemoryError(f"an access to {count} {dtype} at element {index} of {size} shared bytes")
    return [(dtype, int(index) + each) for each in range(count)]


def _load_shared(dtype: str, size: int, count: int = 1) -> Simulated:
    return lambda index: itemgetter(*_shared_places(dtype, size, index, count))(_shared)


def _store_shared(dtype: str, size: int, count: int = 1) -> Simulated:
    def store(index: SupportsInt, value: Item) -> None:
        places = _shared_places(dtype, size, index, count)
        _shared.update(zip(places, [value] if count == 1 else value, strict=True))

    return store


def _barrier() -> None:
    thread: BlockThread = threading.current_thread()
    if thread.has_company:
        thread.syncthreads()


def _shuffle(value: Item, mask: SupportsInt) -> Item:
    """All threads of a block shuffle together, so the block's barrier can stand in for the warp's."""
    thread: BlockThread = threading.current_thread()
    _offered[thread.thread_id] = value
    _barrier()
    value = _offered[thread.thread_id ^ int(mask)]
    _barrier()
    return value


def _updater(merge: Simulated, dtype: str) -> Simulated:
    def update(address: int, index: SupportsInt, value: Item) -> None:
        elements, first = locate(dtype, address, index, 1)
        with _atomic:
            elements[first] = merge(elements[first], value)

    return update


def _swap_if(dtype: str) -> Simulated:
    def swap(address: int, expected: Item, value: Item) -> Item:
        elements, first = locate(dtype, address, 0, 1)
        with _atomic:
            found = elements[first]
            elements[first] = value if found == expected else found
        return found

    return swap


def _quotient(dtype: str) -> Simulated:
    if dtype == "int64":
        return lambda value, divisor: np.int64(value // divisor)
    return lambda value, word: np.int32(value * (word & 0xFFFFFFFF) >> (word >> 32))


def _caster(dtype: str) -> Simulated:
    """NumPy wraps its own integers into a narrower type, but refuses Python's."""
    kind = getattr(np, dtype)

    def cast(value: SupportsInt) -> Item:
        try:
            return kind(value)
        except OverflowError:
            return np.uint64(int(value) % (1 << 64)).astype(kind)

    return cast


def _mad(dtype: str) -> Simulated:
    wrap = _caster(dtype)
    return lambda a, b, c: wrap(int(a) * int(b) + int(c))


def math_function(name: str) -> Simulated:
    if name == "erf":
        return lambda value: type(value)(math.erf(value))
    if name == "pow":
        # np.power makes a square root of the exponent 0.5, which differs at -inf.
        return lambda a, b: type(a)(np.float_power(a, b))
    function: Simulated = getattr(np, name)
    return function


FAMILIES: dict[str, Callable[..., Simulated]] = {
    "load": _load,
    "store": _store,
    "load_shared": _load_shared,
    "store_shared": _store_shared,
    "shuffle": lambda dtype: _shuffle,
    "atomic_add": partial(_updater, np.add),
    "atomic_max": partial(_updater, np.maximum),
    "swap_if": _swap_if,
    "quotient": _quotient,
    "mad": _mad,
    "product": lambda dtype: np.multiply,
    "as": lambda dtype: lambda value: value.view(dtype),
    "truncate": lambda dtype: lambda value: value.astype(dtype),
    "from": lambda dtype: lambda bits: np.float32(bits.view(numpy_dtype(dtype))),
    "to": lambda dtype: lambda value: np.array(value).astype(numpy_dtype(dtype)).view(np.uint16)[()],
}
NAMES: dict[str, object] = {
    **{name: _caster(name) for name in map(computed_as, DTYPES)},
    "cuda": cuda,
    "barrier": _barrier,
    "select": lambda condition, a, b: a if condition else b,
}
