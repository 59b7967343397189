"""An index out of range is noted on the device, and raised when something that depends on it is read."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from infermeta.planner.size_program.program import SizeProgram
from infermeta_numba.gpu.commands import Kernel, kernel_record
from infermeta_numba.gpu.pool import Block, Pool, size_class

# A flag's words: the number of the launch that failed plus 1, the index, the size of its axis, and the `id` of the
# launch's program if the flag stands for several calls.
LAUNCH, INDEX, SIZE, _PROGRAM, _WORDS = range(5)
_BLOCK_SIZE = size_class(8 * _WORDS)
# Once a chain of results that are never read carries this many flags, the device merges them into one.
MOST_UNREAD = 64

_MERGE = f"""
def kernel(merged, flag, program):
    if (cuda.threadIdx.x == 0) & (load_int64(merged, {LAUNCH}) == 0):
        for word in range({_WORDS}):
            store_int64(merged, word, load_int64(flag, word))
        if load_int64(flag, {_PROGRAM}) == 0:
            store_int64(merged, {_PROGRAM}, program)
"""


class Flag:
    """The flag of a call, or of several that were merged. It starts clear. `programs` has theirs by `id`."""

    __slots__ = ("_fault", "_machine", "address", "block", "programs")

    def __init__(self, pool: Pool, programs: Mapping[int, SizeProgram]) -> None:
        block = pool.take(_BLOCK_SIZE)
        self._machine, self.programs, self.address = pool.machine, programs, block.address
        # None once the flag is known to be clear.
        self.block: Block | None = block
        self._fault: list[int] | None = None
        self._machine.fill(self.address, 0, 8 * _WORDS)

    def check_so_far(self) -> None:
        """For the call itself, which may launch more."""
        if (block := self.block) is not None and not self._fault:
            words = np.empty(_WORDS, np.int64)
            self._machine.read(block.address, words)
            self._fault = words.tolist() if words[LAUNCH] else None
        if self._fault:
            launch, index, size, program = self._fault
            raise self.programs[program or next(iter(self.programs))].index_error(launch - 1, index, size)

    def check(self) -> None:
        self.check_so_far()
        self.block = None


def check_all(flags: Iterable[Flag]) -> None:
    for flag in flags:
        flag.check()


def inherited(of_inputs: Iterable[Flag], pool: Pool) -> tuple[Flag, ...]:
    """The flags that a result takes over from the inputs, the oldest of each first."""
    # The blocks are held, as another thread may clear a flag meanwhile.
    flags = {flag: block for flag in of_inputs if (block := flag.block) is not None}
    return tuple(flags) if len(flags) < MOST_UNREAD else (_merged(list(flags), pool),)


def _merged(flags: Sequence[Flag], pool: Pool) -> Flag:
    """It becomes the first of them that is raised."""
    merged = Flag(pool, {key: program for flag in flags for key, program in flag.programs.items()})
    number = pool.machine.kernel_number(_MERGE)
    kernels = [Kernel(_MERGE, 1, (merged.address, flag.address, next(iter(flag.programs)))) for flag in flags]
    pool.machine.segment()(np.array([kernel_record(each, number) for each in kernels], np.int64).tobytes())
    return merged
