"""The CPU as a backend: its arrays are NumPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import empty
from numpy.typing import NDArray

from infermeta.runtime.backend import Executable
from infermeta.runtime.planning.plan import POISON, Call, Fused, Launch, Plan, index_error
from infermeta.support.dtypes import FLOATS, numpy_dtype
from infermeta_numba.cpu.conv import conv_jobs
from infermeta_numba.cpu.foreign import from_dlpack
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.indexing import gather_jobs, scatter_jobs
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.matmul import matmul_jobs
from infermeta_numba.cpu.sequences import argsort_jobs, iota_jobs, scan_jobs
from infermeta_numba.cpu.tape import Tape, write_tape
from infermeta_numba.cpu.workspace import Workspace, aligned_bytes

_CALLS: dict[str, Callable[[Call, Workspace], list[Job]]] = {
    "iota": iota_jobs,
    "matmul": matmul_jobs,
    "conv": conv_jobs,
    "gather": gather_jobs,
    "scatter": scatter_jobs,
    "scan": scan_jobs,
    "argsort": argsort_jobs,
}

# All programs share the arenas. There is one for each call that has ever run at the same time as another.
_free_arenas: list[NDArray[np.uint8]] = []


class CpuBackend:
    name = "cpu"

    def adopt(self, foreign: Any) -> NDArray[Any]:
        array = np.asarray(foreign) if isinstance(foreign, np.ndarray) else from_dlpack(foreign)
        if array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def upload(self, host: NDArray[Any]) -> NDArray[Any]:
        return self.adopt(host)

    def download(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def strides(self, array: NDArray[Any]) -> tuple[int, ...] | None:
        return (
            None if array.flags.c_contiguous else tuple(stride // array.itemsize for stride in array.strides)
        )

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        return kind == "conv" and dtype in FLOATS

    def load(self, plan: Plan, strided: Executable | None) -> Executable:
        space = Workspace(plan)
        jobs: list[Job] = []
        launches: list[Launch] = []
        for launch in plan.launches:
            space.next_launch()
            jobs += _jobs(launch, space)
            launches += [launch] * (len(jobs) - len(launches))
        tape = write_tape(jobs, space, len(plan.inputs) if strided else 0)
        indexing = {number: each for number, each in enumerate(launches, 1) if isinstance(each, Call)}
        return _executable(plan, tape, indexing, strided)


def _jobs(launch: Launch, space: Workspace) -> list[Job]:
    if isinstance(launch, Fused):
        return fused_jobs(launch, space)
    return _CALLS[launch.kind](launch, space)


def _poisoned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    array = empty(shape, dtype)
    if not dtype.hasobject:
        array.reshape(-1).view(np.uint8).fill(POISON)
    return array


def _executable(plan: Plan, tape: Tape, calls: dict[int, Call], strided: Executable | None) -> Executable:
    run, arena_bytes, poisoned = tape.run, tape.arena_bytes, plan.poisoned
    allocate = _poisoned if poisoned else empty
    slots = [(shape, numpy_dtype(dtype)) for shape, dtype in plan.outputs]

    def execute(*inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs = [allocate(shape, dtype) for shape, dtype in slots]
        try:
            arena = _free_arenas.pop()
        except IndexError:
            arena = aligned_bytes(arena_bytes)
        if len(arena) < arena_bytes:
            arena = aligned_bytes(arena_bytes)
        if poisoned:
            arena[:arena_bytes] = POISON
        status = run((*inputs, *outputs, arena))
        if status > 0:
            index = arena[tape.fault_offset :][:8].view(np.int64)[0]
            raise index_error(calls[status], int(index))
        _free_arenas.append(arena)
        return strided(*inputs) if status and strided else outputs

    if len(slots) != 1 or arena_bytes:
        return execute
    ((shape, dtype),) = slots

    def execute_simply(*inputs: NDArray[Any]) -> list[NDArray[Any]]:
        output = allocate(shape, dtype)
        return strided(*inputs) if run(inputs + (output,)) and strided else [output]

    return execute_simply
