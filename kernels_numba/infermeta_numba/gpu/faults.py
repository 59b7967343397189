"""An index out of range is noted on the device, and raised when something that depends on it is read."""

from collections.abc import Iterable

import numpy as np

from infermeta.planner.size_program.program import SizeProgram
from infermeta_numba.gpu.pool import Block, Pool, size_class

# A flag's words: the number of the launch that failed plus 1, the index, and the size of its axis.
LAUNCH, INDEX, SIZE, _WORDS = range(4)
_BLOCK_SIZE = size_class(8 * _WORDS)
# A long chain of calls whose results are never read waits for the device once it carries this many flags.
MOST_UNREAD = 64


class Flag:
    """The flag of one call. It starts clear."""

    __slots__ = ("_block", "_fault", "_machine", "_program", "address")

    def __init__(self, pool: Pool, program: SizeProgram) -> None:
        block = pool.take(_BLOCK_SIZE)
        self._machine, self._program, self.address = pool.machine, program, block.address
        self._block: Block | None = block
        self._fault: tuple[int, int, int] | None = None
        self._machine.fill(self.address, 0, 8 * _WORDS)

    @property
    def is_clear(self) -> bool:
        """Whether it has been read, and was not raised."""
        return self._block is None and self._fault is None

    def check_so_far(self) -> None:
        """For the call itself, which may launch more."""
        if (block := self._block) is not None:
            words = np.empty(_WORDS, np.int64)
            self._machine.read(block.address, words)
            if words[LAUNCH]:
                self._fault = int(words[LAUNCH]) - 1, int(words[INDEX]), int(words[SIZE])
        if self._fault:
            raise self._program.index_error(*self._fault)

    def check(self) -> None:
        self.check_so_far()
        self._block = None


def check_all(flags: Iterable[Flag]) -> None:
    for flag in flags:
        flag.check()


def inherited(of_inputs: Iterable[Flag]) -> tuple[Flag, ...]:
    """The flags that a result takes over from the inputs, the oldest of each first."""
    flags = tuple({flag: None for flag in of_inputs if not flag.is_clear})
    if len(flags) < MOST_UNREAD:
        return flags
    check_all(flags)
    return ()
