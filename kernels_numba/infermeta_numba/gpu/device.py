"""A GPU as a backend."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from infermeta.ir.routines import Routine
from infermeta.ir.user_kernels import Kernel
from infermeta.planner.size_program.program import SizeProgram
from infermeta.runtime.backend import Executable
from infermeta.support.dtypes import FLOATS, PARTS
from infermeta.support.errors import UnsupportedError
from infermeta_numba.gpu.arrays import DeviceArray
from infermeta_numba.gpu.calls import GpuProgram
from infermeta_numba.gpu.faults import check_all
from infermeta_numba.gpu.machine import Machine
from infermeta_numba.gpu.pool import Pool, size_class
from infermeta_numba.gpu.routines import ROUTINES
from infermeta_numba.shared.user_kernels import NUMBA_DTYPES

_NO_STRINGS = "a GPU cannot hold string tensors"


class CudaBackend:
    name = "cuda"
    kernel_dtypes = NUMBA_DTYPES | {"float16"}

    def __init__(self, machine: Machine) -> None:
        self.machine, self._pool = machine, Pool(machine)
        self.is_simulated = machine.is_simulated

    def adopt(self, foreign: object) -> DeviceArray:
        if isinstance(foreign, DeviceArray):
            return foreign
        return DeviceArray(self._pool, *self.machine.accept(foreign))

    def upload(self, host: NDArray[np.generic]) -> DeviceArray:
        if host.dtype.hasobject or host.dtype.kind in "SUT":
            raise UnsupportedError(_NO_STRINGS)
        host = np.asarray(host, host.dtype.newbyteorder("="), order="C")
        block = self._pool.take(size_class(host.nbytes))
        if host.size:
            self.machine.write(block.address, host)
        return DeviceArray(self._pool, block, block.address, host.shape, host.dtype)

    def download(self, array: DeviceArray) -> NDArray[np.generic]:
        return array.on_host()

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        return kind in ("conv", "chain") and dtype in FLOATS

    def routine(self, name: str) -> Routine | None:
        return partial(ROUTINES[name], self.machine) if name in ROUTINES else None

    def launch(self, kernel: Kernel, arguments: tuple[object, ...]) -> None:
        # It needs numba, which our own kernels do without once they are cached.
        from infermeta_numba.gpu import user_kernels

        user_kernels.launch(self.machine, kernel, arguments)

    def as_pairs(self, numbers: DeviceArray) -> DeviceArray:
        layout = None if numbers.layout is None else (*[2 * stride for stride in numbers.layout], 1)
        return numbers.viewed((*numbers.shape, 2), np.dtype(PARTS[numbers.dtype.name]), layout)

    def as_complex(self, pairs: DeviceArray) -> DeviceArray:
        return pairs.viewed(pairs.shape[:-1], np.dtype(f"c{2 * pairs.dtype.itemsize}"), None)

    def load(
        self, program: SizeProgram, constants: Sequence[DeviceArray], strided: Executable | None
    ) -> Executable:
        if "string" in program.plan.output_dtypes:
            raise UnsupportedError(_NO_STRINGS)
        check_all(flag for constant in constants for flag in constant.flags)
        return GpuProgram(program, constants, strided, self._pool).run
