"""A real GPU, through NVIDIA's driver.

It is the first visible GPU. Work goes into the default stream of its primary context, which PyTorch and CuPy share.
"""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from cuda.bindings import driver
from numpy.typing import NDArray

from infermeta.support.errors import DeviceError, InputError
from infermeta.support.progress import with_progress
from infermeta_numba.gpu.binaries import cubin_of
from infermeta_numba.gpu.blas import Blas, load_blas
from infermeta_numba.gpu.exchange import LEGACY_STREAM
from infermeta_numba.gpu.launcher import Launcher, checked
from infermeta_numba.gpu.machine import Command, Geometry, Kernel, Run
from infermeta_numba.gpu.source import ENTRY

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
    """Inside `with gpu`, the thread has the context current, and no other thread of ours uses it."""

    def __init__(self) -> None:
        _start()
        device = checked(driver.cuDeviceGet(0))

        def attribute(name: str) -> int:
            which = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(checked(driver.cuDeviceGetAttribute(which, device)))

        self._capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
        threads = attribute("MULTIPROCESSOR_COUNT") * attribute("MAX_THREADS_PER_MULTIPROCESSOR")
        self.geometry = Geometry(32, _BLOCK, threads, _MOST_BLOCKS)
        self.stream = driver.CUstream(LEGACY_STREAM)
        self._context = checked(driver.cuDevicePrimaryCtxRetain(device))
        self._lock = threading.RLock()
        self._functions: dict[str, Any] = {}
        # Graphs whose launchers are gone. A finalizer may run at any moment, so it leaves them here.
        self.unused_graphs: list[Any] = []

    def __enter__(self) -> None:
        checked(driver.cuCtxPushCurrent(self._context))
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()
        driver.cuCtxPopCurrent()

    @cached_property
    def capture_stream(self) -> Any:
        """The default stream cannot be captured. Nothing ever runs in this one."""
        return checked(driver.cuStreamCreate(int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))

    @cached_property
    def blas(self) -> Blas | None:
        return load_blas(self.allocate)

    def allocate(self, size: int) -> int | None:
        with self:
            outcome = driver.cuMemAlloc(size)
        return None if outcome[0] == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else int(checked(outcome))

    def free(self, address: int) -> None:
        with self:
            checked(driver.cuMemFree(address))

    def write(self, address: int, host: NDArray[Any]) -> None:
        with self:
            checked(driver.cuMemcpyHtoD(address, host.ctypes.data, host.nbytes))

    def read(self, address: int, host: NDArray[Any]) -> None:
        with self:
            checked(driver.cuMemcpyDtoH(host.ctypes.data, address, host.nbytes))

    def fill(self, address: int, byte: int, size: int) -> None:
        with self:
            checked(driver.cuMemsetD8Async(address, byte, size, self.stream))

    def has_blas(self) -> bool:
        with self:
            return self.blas is not None

    def prepare(self, commands: Sequence[Command], bases: int) -> Run:
        sources = dict.fromkeys(command.source for command in commands if isinstance(command, Kernel))
        for source in with_progress(
            [each for each in sources if each not in self._functions], "Compiling kernels"
        ):
            cubin = cubin_of(source, self._capability, _BLOCK)
            with self:
                module = checked(driver.cuModuleLoadData(cubin))
                self._functions[source] = checked(driver.cuModuleGetFunction(module, ENTRY.encode()))
        with self:
            while self.unused_graphs:
                checked(driver.cuGraphExecDestroy(self.unused_graphs.pop()))
        return Launcher(self, commands, self._functions, bases).run

    def accept(self, address: int, stream: int | None) -> None:
        with self:
            which = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
            status, number = driver.cuPointerGetAttribute(which, address)
            if status or number != 0:
                raise InputError(
                    "this array is not in the memory of GPU 0, where infermeta runs; "
                    "move it there, or choose the GPU with CUDA_VISIBLE_DEVICES"
                )
            if stream is not None:
                _order(driver.CUstream(stream), self.stream)

    def hand_over(self, stream: int | None) -> None:
        if stream is not None:
            with self:
                _order(self.stream, driver.CUstream(stream))

    def synchronize(self) -> None:
        with self:
            checked(driver.cuCtxSynchronize())


def _order(first: Any, second: Any) -> None:
    """Later work in the stream `second` waits for what is now in `first`."""
    event = checked(driver.cuEventCreate(int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)))
    try:
        checked(driver.cuEventRecord(event, first))
        checked(driver.cuStreamWaitEvent(second, event, 0))
    finally:
        driver.cuEventDestroy(event)
