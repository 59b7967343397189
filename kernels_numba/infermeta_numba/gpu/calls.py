"""Runs one call of a size program. The native interpreter works out every size, and stops for what takes the GPU."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, partial
from math import prod

from infermeta.planner import instructions as ins
from infermeta.planner.launches import Gather, Scatter
from infermeta.planner.size_program.program import SizeProgram
from infermeta.runtime.backend import Executable
from infermeta.support.dtypes import numpy_dtype
from infermeta_numba.gpu.arrays import DeviceArray
from infermeta_numba.gpu.exchange import dense_strides
from infermeta_numba.gpu.faults import Flag, check_all, inherited
from infermeta_numba.gpu.pool import Pool, size_class
from infermeta_numba.gpu.records import records_of
from infermeta_numba.gpu.routines import ROUTINES
from infermeta_numba.shared import frames
from infermeta_numba.shared.frames import Frame
from infermeta_numba.shared.loaded_program import LoadedProgram, decoded
from infermeta_numba.shared.native.loader import address_of_code, entry_point


@cache
def _interpreter() -> Callable[[int, int], int]:
    """It keeps the GIL, as it stops at each turn of a loop and so is never long."""
    address = address_of_code(entry_point("interpret", ("frame", "here"), tuned=True))
    return ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(address)


class GpuProgram:
    """The instructions at which every call stops are decoded once, and found by their addresses."""

    def __init__(
        self, program: SizeProgram, constants: Sequence[DeviceArray], strided: Executable | None, pool: Pool
    ) -> None:
        self._program, self._strided, self._pool, self._machine = program, strided, pool, pool.machine
        self._interpret = _interpreter()
        self._loaded = LoadedProgram(
            program, [(array, array.address) for array in constants], partial(records_of, pool.machine)
        )
        self._may_fault = any(isinstance(site.launch, Gather | Scatter) for site in program.sites)
        self._dtypes = [numpy_dtype(dtype) for dtype in program.plan.output_dtypes]

        def found(number: int) -> dict[int, list[int]]:
            starts = [start for start in program.starts[:-1] if program.words[start] == number]
            return {self._loaded.start + 8 * at: program.words[at + 1 : at + ins.WORDS] for at in starts}

        # The inputs' instructions follow each other, and so do their registers. One stop serves them all.
        inputs = found(ins.INPUT)
        self._first_input, self._after_inputs = min(inputs, default=0), max(inputs, default=0) + ins.BYTES
        self._input_register = inputs[self._first_input][0] if inputs else 0
        self._outputs = {
            at: (target, a >> 1, target + 1 + (b >> 1)) for at, (target, a, b, _) in found(ins.OUTPUT).items()
        }
        self._segments = {at: pool.machine.segment() for at in found(ins.RUN)}
        (self._end,) = found(ins.END)

    def run(self, *inputs: DeviceArray) -> list[DeviceArray]:
        words: list[int] = []
        flags: tuple[Flag, ...] = ()
        for array in inputs:
            words.append(array.address)
            words += array.shape
            if self._program.plan.strided:
                words += array.layout or dense_strides(array.shape)
            elif array.layout:
                assert self._strided is not None
                return self._strided(*inputs)
            flags += array.flags
        if flags:
            flags = inherited(flags, self._pool)
        frame = self._pool.take_frame()
        try:
            if self._may_fault:
                flags += (flag := Flag(self._pool, {id(self._program): self._program}),)
                frame.blocks[2 * ins.FAULT_BLOCK] = flag.address
            return self._outputs_of(frame, words, flags)
        finally:
            self._pool.idle_frames.append(frame)

    def _outputs_of(self, frame: Frame, inputs: list[int], flags: tuple[Flag, ...]) -> list[DeviceArray]:
        outputs: dict[int, DeviceArray] = {}
        here, end, pool = self._loaded.start, self._end, self._pool
        while here != end:
            here = self._interpret(frame.address, here)
            if here == self._first_input:
                frame.registers[self._input_register : self._input_register + len(inputs)] = inputs
                here = self._after_inputs
            elif here in self._outputs:
                target, position, last = self._outputs[here]
                shape, dtype = tuple(frame.registers[target + 1 : last].tolist()), self._dtypes[position]
                block = pool.take(size_class(prod(shape) * dtype.itemsize))
                frame.registers[target] = block.address
                outputs[position] = DeviceArray(pool, block, block.address, shape, dtype, None, flags)
                here += ins.BYTES
            elif here in self._segments:
                if queued := frame.header[frames.QUEUED]:
                    self._segments[here](frame.queue[:queued].tobytes())
                here += ins.BYTES
            elif here != end:
                here = self._serve(frame, here, flags)
        return [outputs[position] for position in range(len(outputs))]

    def _serve(self, frame: Frame, here: int, flags: tuple[Flag, ...]) -> int:
        number, target, a, b, c = decoded(frame, here)
        is_users = number == ins.EXTERN and self._program.externs[a].op.name not in ROUTINES
        if is_users or number in (ins.READ, ins.CHECK):
            # What a bad index left behind must steer nothing, and its error comes before any later one.
            self._look_at(flags)
        elif number == ins.LAP:
            self._machine.synchronize()
        if number == ins.READ:
            if b:
                self._machine.read(a, frame.registers[target : target + b])
        elif number == ins.POISON:
            if b:
                self._machine.fill(a, c, b)
        elif number == ins.EXTERN:
            kernel, arrays = self._program.extern_call(a, frame.registers[target:].tolist())
            kernel(
                *[DeviceArray(self._pool, None, at, shape, numpy_dtype(dtype)) for at, shape, dtype in arrays]
            )
        elif number != ins.TURN:
            return self._loaded.serve(frame, here)
        return here + ins.BYTES

    def _look_at(self, flags: tuple[Flag, ...]) -> None:
        """The call's own flag is the last, and its later kernels may still raise it."""
        check_all(flags[:-1] if self._may_fault else flags)
        if self._may_fault:
            flags[-1].check_so_far()
