"""The primary context of a GPU, which PyTorch and CuPy share, and the streams that we use in it."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from cuda.bindings import driver

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.exchange import LEGACY_STREAM

T = TypeVar("T")


class OutOfMemory(DeviceError):
    """What may pass once the pool has given back its idle memory."""


def checked(outcome: tuple[Any, ...]) -> Any:
    """The result of a call of the driver, which gives its status first."""
    status = outcome[0]
    if not status:
        return outcome[-1]
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise OutOfMemory("the GPU is out of memory; end other programs that use it, or run on the CPU")
    raise DeviceError(f"the GPU failed with {status.name}; if that stays, restart the process")


def new_event() -> driver.CUevent:
    return checked(driver.cuEventCreate(int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)))


class PrimaryContext:
    """Inside `with context`, the thread has it current, and no other thread of ours uses it."""

    def __init__(self, device: driver.CUdevice) -> None:
        self.stream = driver.CUstream(LEGACY_STREAM)
        self._handle = checked(driver.cuDevicePrimaryCtxRetain(device))
        self._lock = threading.RLock()
        self.make_room: Callable[[], None] = lambda: None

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

    def with_room(self, action: Callable[[], T]) -> T:
        """Tries once more if memory is short. Not for use inside a capture, where none may be freed."""
        try:
            return action()
        except OutOfMemory:
            self.make_room()
            return action()

    @cached_property
    def capture_stream(self) -> driver.CUstream:
        """The default stream cannot be captured. Nothing ever runs in this one."""
        return checked(driver.cuStreamCreate(int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))
