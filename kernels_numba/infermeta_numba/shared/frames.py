"""The memory of one call: registers, blocks and the queue of records. Calls at different times use the same frames."""

from typing import Protocol

import numpy as np

from infermeta.support.errors import DeviceError

# The words of a frame's header. Those from DEVICE on are the device's own.
REGISTERS, REGISTER_COUNT = 0, 1
BLOCKS, BLOCK_COUNT = 2, 3  # for each, its address and its size
QUEUE, QUEUE_WORDS, QUEUED = 4, 5, 6
BEGUN_AT = 7
OVERFLOWED = 8
DEVICE = 9
_HEADER_WORDS = 16


class Memory(Protocol):
    """A device's."""

    def allocate(self, size: int) -> tuple[object, int]:
        """What owns so many aligned bytes, and their address. A device that is full raises DeviceError."""

    def copy(self, source: int, target: int, size: int) -> None: ...


class Frame:
    def __init__(self, memory: Memory) -> None:
        self.header = np.zeros(_HEADER_WORDS, np.int64)
        self.address: int = self.header.ctypes.data
        self.registers = self.blocks = self.queue = np.zeros(0, np.int64)
        self._memory = memory
        self._owners: dict[int, object] = {}
        self.fit(256, 8, 1024)

    def fit(self, registers: int = 0, blocks: int = 0, queue: int = 0) -> None:
        """Grows to at least these counts, and keeps what it holds."""
        self.registers, self.blocks, self.queue = (
            words if count <= len(words) else np.concatenate([words, np.zeros(count, np.int64)])
            for words, count in ((self.registers, registers), (self.blocks, 2 * blocks), (self.queue, queue))
        )
        self.header[[REGISTERS, BLOCKS, QUEUE]] = [
            each.ctypes.data for each in (self.registers, self.blocks, self.queue)
        ]
        self.header[[REGISTER_COUNT, BLOCK_COUNT, QUEUE_WORDS]] = (
            len(self.registers),
            len(self.blocks) // 2,
            len(self.queue),
        )

    def reserve(self, block: int, size: int, keeps: bool) -> None:
        """A block grows by half at least, so that sizes that creep up move it seldom, if there is room."""
        entry = self.blocks[2 * block : 2 * block + 2]
        old, old_size = entry.tolist()
        if not keeps:
            entry[:] = 0
            self._owners.pop(old, None)
        try:
            room = max(size, old_size + old_size // 2)
            owner, address = self._memory.allocate(room)
        except DeviceError:
            room = size
            owner, address = self._memory.allocate(room)
        if keeps and old_size:
            self._memory.copy(old, address, old_size)
            del self._owners[old]
        self._owners[address] = owner
        entry[:] = address, room
