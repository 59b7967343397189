"""The CPU as a backend: its arrays are NumPy's."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.ir import storage
from infermeta.ir.routines import Routine
from infermeta.ir.user_kernels import Kernel
from infermeta.planner import instructions as ins
from infermeta.planner.memory import width_of
from infermeta.planner.size_program.program import SizeProgram
from infermeta.planner.words import Number
from infermeta.runtime import devices
from infermeta.runtime.backend import Executable
from infermeta.support.cores import thread_count
from infermeta.support.dtypes import FLOATS, numpy_dtype
from infermeta_numba.cpu import records as at
from infermeta_numba.cpu import user_kernels
from infermeta_numba.cpu.foreign import from_dlpack
from infermeta_numba.cpu.memory import HostMemory
from infermeta_numba.cpu.pool import PROCESS, SERVE
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.frames import Frame
from infermeta_numba.shared.loaded_program import LoadedProgram, decoded
from infermeta_numba.shared.native.loader import (
    address_of_code,
    code_fingerprint,
    compile_ahead,
    entry_point,
    is_compiled,
    multiplies_byte_pairs,
    multiplies_bytes,
)
from infermeta_numba.shared.native.python_api import builtin_method, words_at
from infermeta_numba.shared.native.residency import release_llvm
from infermeta_numba.shared.user_kernels import NUMBA_DTYPES
from infermeta_numba.shared.workspace import Workspace

if TYPE_CHECKING:
    from infermeta_numba.shared.shaping import Shaped

_DRIVER = entry_point("run_call", ("owner", "arguments"), tuned=True)
# Roughly, in published models.
_NODES_PER_KERNEL = 30
# Most models need these, and they are slow to compile.
_USUAL_KERNELS = "product_float32", "product_split", "transposed_copy_4"
# All programs share the frames. There is one for each call that has ever run at the same time as another.
_frames: dict[int, Frame] = {}


class CpuBackend:
    name = "cpu"
    is_simulated = False
    kernel_dtypes = NUMBA_DTYPES
    sources = os.path.dirname(os.path.dirname(__file__))

    def __init__(self) -> None:
        release_llvm()

    def adopt(self, foreign: Any) -> NDArray[Any]:
        array = np.asarray(foreign) if isinstance(foreign, np.ndarray) else from_dlpack(foreign)
        if array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def upload(self, host: NDArray[Any]) -> NDArray[Any]:
        return self.adopt(host)

    def download(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        if kind == "packed matmul":
            return dtype == "int16" or multiplies_bytes()
        if kind == "reduced range matmul":
            return multiplies_byte_pairs()
        return kind in ("conv", "chain", "channels last", "narrow weight") and dtype in (*FLOATS, "int32")

    def routine(self, name: str) -> Routine | None:
        from infermeta_numba.cpu.routines import ROUTINES

        return ROUTINES.get(name)

    def launch(self, kernel: Kernel, arguments: tuple[object, ...]) -> None:
        user_kernels.launch(kernel, arguments)

    def as_pairs(self, numbers: NDArray[Any]) -> NDArray[Any]:
        return storage.as_pairs(numbers)

    def as_complex(self, pairs: NDArray[Any]) -> NDArray[Any]:
        return storage.as_complex(pairs)

    def load(
        self, program: SizeProgram, constants: Sequence[NDArray[Any]], strided: Executable | None
    ) -> Executable:
        loaded = LoadedProgram(program, [(array, array.ctypes.data) for array in constants], _records)
        return _owner(loaded, strided, tuple(map(numpy_dtype, program.plan.output_dtypes))).run

    def fingerprint(self) -> bytes:
        return code_fingerprint() + str(thread_count()).encode()

    def variants_written(self) -> int:
        return LoadedProgram.variants_written

    def prepare(self, nodes: int) -> None:
        if not is_compiled(_DRIVER):
            usual = [entry_point(name, KERNEL_PARAMETERS, tuned=True) for name in _USUAL_KERNELS]
            for sources in ([_DRIVER, SERVE], usual):
                compile_ahead(sources, nodes // _NODES_PER_KERNEL)

    def __reduce__(self) -> tuple[object, ...]:
        return devices.backend, (self.name,)


class _Owner(NamedTuple):
    """What the driver is a method of. Python pickles such a method as the attribute `run` of its owner."""

    header: NDArray[np.int64]
    host: Callable[[int], int]
    strided: Executable | None
    dtypes: tuple[np.dtype[Any], ...]
    loaded: LoadedProgram

    @property
    def run(self) -> Executable:
        return builtin_method(address_of_code(_DRIVER), self)

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self.loaded, self.strided, self.dtypes)


def _owner(loaded: LoadedProgram, strided: Executable | None, dtypes: tuple[np.dtype[Any], ...]) -> _Owner:
    header = np.array([loaded.start, len(dtypes), PROCESS.ctypes.data], np.int64)
    return _Owner(header, partial(_serve, loaded), strided, dtypes, loaded)


def _unpickled(
    loaded: LoadedProgram, strided: Executable | None, dtypes: tuple[np.dtype[Any], ...]
) -> _Owner:
    """The kernels of its variants are linked by now."""
    address_of_code(_DRIVER)
    release_llvm()
    return _owner(loaded, strided, dtypes)


def _records(launch: "Shaped", space: Workspace, number: int) -> list[list[Number]]:
    # A plan from the disk cache comes with its variants.
    from infermeta_numba.cpu.launch_jobs import jobs_of
    from infermeta_numba.cpu.launch_table import record_of

    return [record_of(job, space, number) for job in jobs_of(launch, space)]


def _serve(loaded: LoadedProgram, frame_address: int) -> int:
    """What the driver calls back. Without a frame, it asks for one."""
    if not frame_address:
        frame = Frame(HostMemory())
        _frames[frame.address] = frame
        return frame.address
    frame = _frames[frame_address]
    here = int(frame.header[at.FRAME_STOPPED_AT])
    number, target, a, b, c = decoded(frame, here)
    if number == ins.RUN:
        index, size = words_at(int(frame.header[at.FRAME_FAULT]), 2).tolist()
        raise loaded.program.index_error(int(frame.header[at.FRAME_FAILED_LAUNCH]), index, size)
    if number == ins.POISON:
        ctypes.memset(a, c, b)
    elif number == ins.EXTERN:
        kernel, arrays = loaded.program.extern_call(a, frame.registers[target:].tolist())
        kernel(*[_array_at(*each) for each in arrays])
    else:
        return loaded.serve(frame, here)
    return here + ins.BYTES


def _array_at(address: int, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    memory = (ctypes.c_char * (prod(shape) * width_of(dtype))).from_address(address)
    return np.frombuffer(memoryview(memory), numpy_dtype(dtype)).reshape(shape)
