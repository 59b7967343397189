import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from importlib.util import find_spec

import pytest

from infermeta.planner import planner
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError

# NVIDIA has no packages for macOS.
collect_ignore_glob = [] if find_spec("numba_cuda") else ["test_*.py"]


@pytest.fixture(scope="session")
def on_device():
    """`on_device(function, *arguments)` calls it in a process whose `cuda` is a GPU or the simulator."""
    from support.cuda_devices import call, start_child

    child = cache(lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_child))

    def run(function, *arguments, tuned=True, wide=False):
        try:
            return child().submit(call, function, arguments, tuned, wide).result()
        except (DeviceError, BrokenExecutor):
            # A kernel's fault spoils its process for good.
            child().shutdown()
            child.cache_clear()
            raise

    yield run
    child().shutdown()


@pytest.fixture
def idle_gpu(monkeypatch):
    """A stand-in GPU that the backend has not yet started."""
    from infermeta_numba.gpu import driver
    from support import cuda_code, stand_in_libraries
    from support.stand_in_gpu import StandInGpu

    if not stand_in_libraries.load():
        pytest.skip("this machine has NVIDIA's own driver")
    monkeypatch.setattr(driver, "cubin_of", cuda_code.noted_cubin)
    stand_in_libraries.plug_in(gpu := StandInGpu())
    yield gpu
    stand_in_libraries.plug_in(None)
    for error in gpu.broken:
        raise error
    assert gpu.depth == 0, "the context was left current"


@pytest.fixture
def gpu(idle_gpu, monkeypatch):
    """The stand-in, behind the device `cuda`. All programs are tuned, and run into poisoned memory."""
    from infermeta_numba.gpu.device import CudaBackend
    from infermeta_numba.gpu.driver import Gpu

    backend, find = CudaBackend(Gpu()), devices.backend
    monkeypatch.setattr(devices, "backend", lambda name: backend if name == "cuda" else find(name))
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    monkeypatch.setenv("INFERMETA_POISON", "1")
    return idle_gpu
