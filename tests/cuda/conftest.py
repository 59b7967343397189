import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import pytest

from infermeta.planner import planner
from infermeta.runtime import devices

# NVIDIA has no packages for macOS.
collect_ignore_glob = [] if find_spec("numba_cuda") else ["test_*.py"]


@pytest.fixture(scope="session")
def on_device():
    """`on_device(function, *arguments)` calls it in a process whose `cuda` is a GPU or the simulator."""
    from support.cuda_devices import call, start_child

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_child) as child:

        def run(function, *arguments, tuned=True, wide=False):
            return child.submit(call, function, arguments, tuned, wide).result()

        yield run


@pytest.fixture
def idle_gpu(monkeypatch):
    """A mock driver that the backend has not yet started."""
    from infermeta_numba.gpu import blas, context, driver, graphs, launcher
    from support.mock_gpu import MockDriver, checked_ptx, mock_cublas

    mock = MockDriver()
    for module in (context, driver, graphs, launcher):
        monkeypatch.setattr(module, "driver", mock)
    monkeypatch.setattr(driver, "cubin_of", checked_ptx)
    monkeypatch.setattr(blas, "_library", lambda: mock_cublas(mock))
    yield mock
    assert mock.depth == 0, "the context was left current"


@pytest.fixture
def gpu(idle_gpu, monkeypatch):
    """The mock driver, behind the device `cuda`. All programs are tuned, and run into poisoned memory."""
    from infermeta_numba.gpu.device import CudaBackend
    from infermeta_numba.gpu.driver import Gpu

    backend, find = CudaBackend(Gpu()), devices.backend
    monkeypatch.setattr(devices, "backend", lambda name: backend if name == "cuda" else find(name))
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    monkeypatch.setenv("INFERMETA_POISON", "1")
    return idle_gpu
