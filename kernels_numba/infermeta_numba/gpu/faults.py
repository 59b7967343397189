"""An index out of range is noted on the device, and raised when something that depends on it is read."""

from collections.abc import Iterable, Sequence

import numpy as np

from infermeta.runtime.planning.plan import Call, index_error
from infermeta_numba.gpu.machine import Machine
from infermeta_numba.gpu.pool import Block

FLAG_BYTES = 16
# A long chain of calls whose results are never read waits for the device once it carries this many flags.
MOST_UNREAD = 64


class Flag:
    """The flag of one call: the place of the gather or scatter that failed, from 1, and the index."""

    __slots__ = ("_block", "_calls", "_machine", "fault")

    def __init__(self, machine: Machine, block: Block, calls: Sequence[Call]) -> None:
        self._machine, self._calls = machine, calls
        self._block: Block | None = block
        self.fault: tuple[Call, int] | None = None

    @property
    def is_clear(self) -> bool:
        """Whether it has been read, and was not raised."""
        return self._block is None and self.fault is None

    def check(self) -> None:
        if (block := self._block) is not None:
            words = np.empty(2, np.int64)
            self._machine.read(block.address, words)
            self.fault = (self._calls[words[0] - 1], int(words[1])) if words[0] else None
            self._block = None
        if self.fault:
            raise index_error(*self.fault)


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
