"""Device memory that is kept for the next array of about its size, since the driver's own allocation is slow."""

import gc
from collections import defaultdict
from functools import lru_cache, partial

from infermeta.planner.instructions import ALIGNMENT
from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.machine import Machine
from infermeta_numba.shared.frames import Frame


@lru_cache(maxsize=1024)
def size_class(size: int) -> int:
    """There are eight sizes to each doubling, so less than an eighth of a large block goes unused."""
    step = max(1 << max(size.bit_length() - 4, 0), ALIGNMENT)
    return max(-(-size // step), 1) * step


class Block:
    """Goes back to its list when nothing refers to it. That may be at any moment, so it calls no driver."""

    __slots__ = ("address", "home", "size")

    def __init__(self, address: int, size: int, home: list[int]) -> None:
        self.address, self.size, self.home = address, size, home

    def __del__(self) -> None:
        self.home.append(self.address)


class Pool:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        # Each keeps its blocks for the next call, of any program.
        self.idle_frames: list[Frame] = []
        self._free: defaultdict[int, list[int]] = defaultdict(list)
        # Blocks that another stream may still be using.
        self._returned: defaultdict[int, list[int]] = defaultdict(list)
        machine.when_full(self.release)

    def take(self, size: int) -> Block:
        """`size` is a size class."""
        free = self._free[size]
        try:
            return Block(free.pop(), size, free)
        except IndexError:
            return Block(self._find(size), size, free)

    def take_frame(self) -> Frame:
        try:
            return self.idle_frames.pop()
        except IndexError:
            return Frame(self)

    def allocate(self, size: int) -> tuple[Block, int]:
        """For a frame, as is `copy`."""
        block = self.take(size_class(size))
        return block, block.address

    def copy(self, source: int, target: int, size: int) -> None:
        self.machine.copy(source, target, size)

    def lend(self, block: Block) -> None:
        """The block is not used again until all streams have been waited for."""
        block.home = self._returned[block.size]

    def _find(self, size: int) -> int:
        address = _pop(self._returned[size])
        if address is not None:
            self.machine.synchronize()
            return address
        address = self.machine.allocate(size)
        if address is None:
            self.release()
            address = self.machine.allocate(size)
        if address is None:
            raise DeviceError(
                f"the GPU has no room for {size / 2**20:,.1f} MiB more; drop arrays that you no longer need, "
                "use smaller inputs, or run on the CPU"
            )
        return address

    def release(self) -> None:
        """Gives all idle memory back to the driver."""
        self.idle_frames.clear()
        gc.collect()
        lists = [*self._free.values(), *self._returned.values()]
        unused = [address for addresses in lists for address in iter(partial(_pop, addresses), None)]
        self.machine.synchronize()
        for address in unused:
            self.machine.free(address)


def _pop(addresses: list[int]) -> int | None:
    """Another thread may empty the list between a test and a pop."""
    try:
        return addresses.pop()
    except IndexError:
        return None
