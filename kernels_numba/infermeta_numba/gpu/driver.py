"""A real GPU, through NVIDIA's driver.

It is the first visible GPU. Work goes into the default stream of its primary context, which PyTorch and CuPy share.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.binaries import cubin_of, entry_of
from infermeta_numba.gpu.context import PrimaryContext, checked, new_event
from infermeta_numba.gpu.exchange import Foreign, describe
from infermeta_numba.gpu.graphs import Graph, SegmentGraphs
from infermeta_numba.gpu.launcher import Launcher
from infermeta_numba.gpu.machine import Geometry
from infermeta_numba.gpu.uploads import Uploader

_WITHOUT_GPU = 'use device="cpu", or set NUMBA_ENABLE_CUDASIM=1 to simulate one slowly'
_BLOCK = 256
_MOST_BLOCKS = 1 << 20


def _start() -> None:
    try:
        (status,) = driver.cuInit(0)
    except RuntimeError as error:
        raise DeviceError(f"no NVIDIA driver was found; install one for the GPU, {_WITHOUT_GPU}") from error
    if status == driver.CUresult.CUDA_ERROR_NO_DEVICE:
        raise DeviceError(f"no CUDA GPU was found; check nvidia-smi and CUDA_VISIBLE_DEVICES, {_WITHOUT_GPU}")
    if status:
        raise DeviceError(f"the NVIDIA driver cannot start ({status.name}); check nvidia-smi, {_WITHOUT_GPU}")
    import cuda.bindings

    offered, needed = (
        checked(driver.cuDriverGetVersion()) // 1000,
        int(cuda.bindings.__version__.split(".")[0]),
    )
    if offered < needed:
        raise DeviceError(
            f"the NVIDIA driver offers CUDA {offered}, and the installed packages need {needed}; update the driver"
        )


class Gpu:
    is_simulated = False

    def __init__(self) -> None:
        _start()
        device = checked(driver.cuDeviceGet(0))

        def attribute(name: str) -> int:
            which = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(checked(driver.cuDeviceGetAttribute(which, device)))

        self._capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
        threads = attribute("MULTIPROCESSOR_COUNT") * attribute("MAX_THREADS_PER_MULTIPROCESSOR")
        self.geometry = Geometry(32, _BLOCK, threads, _MOST_BLOCKS, tensor_cores=self._capability >= (8, 0))
        self._context, self._launcher = PrimaryContext(device), Launcher(_BLOCK)
        self.exclusive: AbstractContextManager[object] = self._context
        self._numbers: dict[str, int] = {}
        self._looked_for_blas = False
        self._unused_graphs: list[Graph] = []
        with self._context:
            self._uploader = Uploader(self._context)

    def when_full(self, make_room: Callable[[], None]) -> None:
        self._context.make_room = make_room

    def allocate(self, size: int) -> int | None:
        with self._context:
            outcome = driver.cuMemAlloc(size)
        return None if outcome[0] == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else int(checked(outcome))

    def free(self, address: int) -> None:
        with self._context:
            checked(driver.cuMemFree(address))

    def write(self, address: int, host: NDArray[np.generic]) -> None:
        with self._context:
            self._uploader.write(address, host)

    def read(self, address: int, host: NDArray[np.generic]) -> None:
        with self._context:
            checked(driver.cuMemcpyDtoH(host.ctypes.data, address, host.nbytes))

    def fill(self, address: int, byte: int, size: int) -> None:
        with self._context:
            checked(driver.cuMemsetD8Async(address, byte, size, self._context.stream))

    def copy(self, source: int, target: int, size: int) -> None:
        with self._context:
            checked(driver.cuMemcpyDtoDAsync(target, source, size, self._context.stream))

    def on_host(self, address: int, size: int) -> None:
        return None

    def has_blas(self) -> bool:
        from infermeta_numba.gpu.blas import load_blas

        with self._context:
            if not self._looked_for_blas:
                self._launcher.blas, self._looked_for_blas = self._context.with_room(load_blas), True
            return self._launcher.blas is not None

    def kernel_number(self, source: str) -> int:
        if source not in self._numbers:
            cubin, functions = cubin_of(source, self._capability, _BLOCK), self._launcher.functions
            with self._context:
                module = self._context.with_room(lambda: checked(driver.cuModuleLoadData(cubin)))
                # The driver may put off loading the code until it is asked for the function.
                find = partial(driver.cuModuleGetFunction, module, entry_of(cubin))
                functions.append(self._context.with_room(lambda: checked(find())))
                self._numbers[source] = len(functions) - 1
        return self._numbers[source]

    def segment(self) -> Callable[[bytes], None]:
        with self._context:
            while self._unused_graphs:
                self._unused_graphs.pop().destroy()
        return SegmentGraphs(self._context, self._launcher, self._unused_graphs).run

    def accept(self, foreign: object) -> Foreign:
        with self._context:
            return describe(foreign)

    def hand_over(self, stream: int | None) -> None:
        if stream is None:
            return
        with self._context:
            event = new_event()
            try:
                checked(driver.cuEventRecord(event, self._context.stream))
                checked(driver.cuStreamWaitEvent(driver.CUstream(stream), event, 0))
            finally:
                driver.cuEventDestroy(event)

    def synchronize(self) -> None:
        with self._context:
            checked(driver.cuCtxSynchronize())
