"""A size program in memory, and the host's part in running it.

The host is needed only for what is new: a variant that no call has asked for yet, more memory, or a refusal.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.planner import instructions as ins
from infermeta.planner.size_program.program import SizeProgram
from infermeta.runtime.backend import Array
from infermeta.runtime.pickling import Deferred
from infermeta.support.gc_pause import collector_paused
from infermeta.support.locks import ForkSafeLock
from infermeta_numba.shared import frames
from infermeta_numba.shared.frames import Frame
from infermeta_numba.shared.native.loader import address_of_code, load_kernels
from infermeta_numba.shared.native.python_api import words_at
from infermeta_numba.shared.workspace import Target

if TYPE_CHECKING:
    from infermeta_numba.shared.variants import Records

_lock = ForkSafeLock()


def decoded(frame: Frame, address: int) -> list[int]:
    """The instruction's number, its target and the values of its operands."""
    number, target, *operands = words_at(address, ins.WORDS).tolist()
    return [
        number,
        target,
        *[int(frame.registers[each >> 1]) if each & 1 else each >> 1 for each in operands],
    ]


class Variant(NamedTuple):
    """Code with no address in it, so that another process can place it too.

    The guard that leads to it is at the word `guard` of the code `after`: 0 for the program's own, and then each
    variant's in turn. It ends with a jump to the program's word `resume`. `links` are by the word that takes each.
    """

    after: int
    guard: int
    resume: int
    words: bytes
    links: dict[int, Target]
    held: list[object]


class LoadedProgram:
    """`constants` has the array and the address of each of the plan's."""

    # By all programs of the process.
    variants_written = 0

    def __init__(
        self, program: SizeProgram, constants: Sequence[tuple[Array, int]], records: "Records"
    ) -> None:
        self._load(Deferred(program), np.array(program.words, np.int64), constants, records)

    def _load(
        self,
        program: Deferred[SizeProgram],
        code: NDArray[np.int64],
        constants: Sequence[tuple[Array, int]],
        records: "Records",
    ) -> None:
        self._program, self._constants, self._records = program, constants, records
        self._words, self._code = code.tobytes(), code
        self._variants: list[tuple[Variant, NDArray[np.int64]]] = []
        self.start: int = code.ctypes.data

    def __getstate__(self) -> "_State":
        """For a program whose constants are on the host."""
        arrays, variants = [array for array, _ in self._constants], [each for each, _ in self._variants]
        return self._program, self._words, arrays, self._records, variants

    def __setstate__(self, state: "_State") -> None:
        program, words, arrays, records, variants = state
        constants = [(array, array.ctypes.data) for array in arrays]
        self._load(program, np.frombuffer(words, np.int64).copy(), constants, records)
        self._place_all(variants)

    @property
    def program(self) -> SizeProgram:
        """A call that has its variants and is not refused does without it."""
        return self._program.get()

    def serve(self, frame: Frame, address: int) -> int:
        """Does what the interpreter stopped for at this address, and gives the one to go on from."""
        number, target, a, b, c = decoded(frame, address)
        begun = int(frame.header[frames.BEGUN_AT])
        if number == ins.CHECK:
            raise self.program.checks[b].error(self.program.sizes(frame.registers.tolist()))
        if number == ins.GUARD:
            with _lock, collector_paused():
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
        return self.program.starts[self.program.sites[launch].entry]

    def _codes(self) -> list[NDArray[np.int64]]:
        return [self._code, *[code for _, code in self._variants]]

    def _add_variants(self, frame: Frame, address: int, launch: int) -> None:
        """A segment that runs for the first time gets a variant of each launch at once."""
        codes = self._codes()
        if address == self.start + 8 * self._entry(launch):
            guards = [
                (each, 0, self._entry(each)) for each in self.program.sites[launch].segment if each >= launch
            ]
        else:
            words = [(address - code.ctypes.data) // 8 for code in codes]
            guards = [(launch, at, word) for at, word in enumerate(words) if 0 <= word < len(codes[at])]
        registers = frame.registers.tolist()
        # Another thread may have been first.
        wanted = [(each, after, guard) for each, after, guard in guards if not codes[after][guard + 1]]
        self._place_all([self._variant(*each, registers) for each in wanted])
        LoadedProgram.variants_written += len(wanted)

    def _variant(self, launch: int, after: int, guard: int, registers: list[int]) -> Variant:
        # A program from the disk cache comes with its variants.
        from infermeta_numba.shared.variants import written_variant

        code = written_variant(self.program, launch, registers, self._constants, self._records)
        return Variant(after, guard, self._entry(launch) + ins.WORDS, *code)

    def _place_all(self, variants: list[Variant]) -> None:
        load_kernels(
            [each for variant in variants for each in variant.links.values() if isinstance(each, str)]
        )
        for variant in variants:
            self._place(variant)

    def _place(self, variant: Variant) -> None:
        code = np.frombuffer(variant.words, np.int64).copy()
        for word, target in variant.links.items():
            code[word] = 2 * self._address_of(target)
        start: int = code.ctypes.data
        code[1 - ins.WORDS] = self.start + 8 * variant.resume - (start + code.nbytes - ins.BYTES)
        self._variants.append((variant, code))
        before = self._variants[variant.after - 1][1] if variant.after else self._code
        before[variant.guard + 1] = start - (before.ctypes.data + 8 * variant.guard)

    def _address_of(self, target: Target) -> int:
        if isinstance(target, int):
            return self._constants[target][1]
        return address_of_code(target) if isinstance(target, str) else int(target.ctypes.data)


_State = tuple[Deferred[SizeProgram], bytes, list[Array], "Records", list[Variant]]
