"""The primary context of a GPU, which PyTorch and CuPy share, and the streams that we use in it."""

import threading
from functools import cached_property
from typing import Any

from cuda.bindings import driver

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.machine import LEGACY_STREAM


def checked(outcome: tuple[Any, ...]) -> Any:
    """The result of a call of the driver, which gives its status first."""
    status = outcome[0]
    if not status:
        return outcome[-1]
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise DeviceError("the GPU is out of memory; end other programs that use it, or run on the CPU")
    raise DeviceError(f"the GPU failed with {status.name}; if that stays, restart the process")


class PrimaryContext:
    """Inside `with context`, the thread has it current, and no other thread of ours uses it."""

    def __init__(self, device: driver.CUdevice) -> None:
        self.stream = driver.CUstream(LEGACY_STREAM)
        self._handle = checked(driver.cuDevicePrimaryCtxRetain(device))
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()
        try:
            checked(driver.cuCtxPushCurrent(self._handle))
        except BaseException:
            self._lock.release()
            raise

    def __exit__(self, *error: object) -> None:
        driver.cuCtxPopCurrent()
        self._lock.release()

    @cached_property
    def capture_stream(self) -> driver.CUstream:
        """The default stream cannot be captured. Nothing ever runs in this one."""
        return checked(driver.cuStreamCreate(int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))
