"""A size program in memory, and the host's part in running it.

The host is needed only for what is new: a variant that no call has asked for yet, more memory, or a refusal.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from infermeta.planner import instructions as ins
from infermeta.planner import planner
from infermeta.planner.launches import views_of
from infermeta.planner.size_program.program import SizeProgram
from infermeta.planner.words import Number, Writer, is_exactly
from infermeta.runtime.backend import Array
from infermeta.support.locks import ForkSafeLock
from infermeta.support.progress import with_progress
from infermeta_numba.shared import frames
from infermeta_numba.shared.frames import Frame
from infermeta_numba.shared.native.python_api import words_at
from infermeta_numba.shared.shaping import Shaped, largest_work, shaped
from infermeta_numba.shared.workspace import Workspace

# The records that a device queues for a launch, which has the given number.
Records = Callable[[Shaped, Workspace, int], list[list[Number]]]

_lock = ForkSafeLock()


def decoded(frame: Frame, address: int) -> list[int]:
    """The instruction's number, its target and the values of its operands."""
    number, target, *operands = words_at(address, ins.WORDS).tolist()
    return [
        number,
        target,
        *[int(frame.registers[each >> 1]) if each & 1 else each >> 1 for each in operands],
    ]


class LoadedProgram:
    """`constants` has the array and the address of each of the plan's."""

    def __init__(
        self, program: SizeProgram, constants: Sequence[tuple[Array, int]], records: Records
    ) -> None:
        self.program, self._records = program, records
        # What the code points to, and the code itself.
        self._held: list[object] = []
        self.start = self._placed(program.words).ctypes.data
        places = program.plan.places.items()
        held = {buffer: constants[position] for buffer, (region, position) in places if region == "constant"}
        self._constants = {buffer: array for buffer, (array, _) in held.items()}
        self._constant_addresses = {buffer: address for buffer, (_, address) in held.items()}

    def _placed(self, words: list[int]) -> NDArray[np.int64]:
        code = np.array(words, np.int64)
        self._held.append(code)
        return code

    def serve(self, frame: Frame, address: int) -> int:
        """Does what the interpreter stopped for at this address, and gives the one to go on from."""
        number, target, a, b, c = decoded(frame, address)
        begun = int(frame.header[frames.BEGUN_AT])
        if number == ins.CHECK:
            raise self.program.checks[b].error(self.program.sizes(frame.registers.tolist()))
        if number == ins.GUARD:
            with _lock:
                self._add_variants(frame, address, b)
            return address
        if number == ins.EXACT:
            frame.header[frames.OVERFLOWED] = 0
            for register, word in self.program.exactly(a, frame.registers.tolist()).items():
                frame.registers[register] = word
        elif number == ins.LAP:
            self.program.lap(a, b)
        elif number == ins.FRAME:
            frame.fit(registers=a, blocks=b)
            return address if address == self.start else begun
        elif number == ins.RESERVE:
            frame.reserve(a, b, bool(c))
            if a == ins.SCRATCH_BLOCK:
                return begun
        else:
            assert number == ins.RECORD
            frame.fit(queue=len(frame.queue) + target)
            return address
        return address + ins.BYTES

    def _entry(self, launch: int) -> int:
        return self.start + 8 * self.program.starts[self.program.sites[launch].entry]

    def _add_variants(self, frame: Frame, guard: int, launch: int) -> None:
        """A segment that runs for the first time gets a variant of each launch at once."""
        if guard != self._entry(launch):
            guards = [(launch, guard)]
        else:
            guards = [
                (each, self._entry(each)) for each in self.program.sites[launch].segment if each >= launch
            ]
        registers = frame.registers.tolist()
        for each, address in with_progress(guards, "Compiling kernels"):
            jump = words_at(address, ins.WORDS)
            # Another thread may have been first.
            if not jump[1]:
                jump[1] = self._variant(each, registers) - address

    def _variant(self, number: int, registers: list[int]) -> int:
        site = self.program.sites[number]
        writer = Writer(site.free_register, number)
        writer.add(ins.FRAME)
        launch, addresses = site.in_call(writer, registers)
        used = {view.buffer for view in views_of(launch)} - addresses.keys()
        addresses.update({buffer: self._constant_addresses[buffer] for buffer in used})
        tuned = self.program.plan.tuned or bool(largest_work(launch) >= planner.TUNED_FROM)
        space = Workspace(writer, addresses, self._constants, tuned)
        # All guards come before the first record, so a variant that fails has queued nothing.
        for record in [each for part in shaped(launch, space) for each in self._records(part, space, number)]:
            writer.add(ins.RECORD, 0, *record)
        if not is_exactly(space.scratch_bytes, 0):
            writer.add(ins.RESERVE, 0, ins.SCRATCH_BLOCK, space.scratch_bytes, False)
        writer.add(ins.JUMP_UNLESS, 0, 0)
        writer.replace(0, writer.next_register, 0)
        writer.drop_unused()
        self._held += space.held
        code = self._placed(writer.words()[0])
        start: int = code.ctypes.data
        code[1 - ins.WORDS] = self._entry(number) + ins.BYTES - (start + code.nbytes - ins.BYTES)
        return start
