"""Times functions on the GPU beside PyTorch's, once their results agree.

With NUMBA_ENABLE_CUDASIM=1 the benchmarks run at toy sizes beside PyTorch on the CPU. That tries their code, and
the times mean nothing.
"""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from timing import best_times

import infermeta as im
from infermeta.support.errors import DeviceError

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
generator = np.random.default_rng(0)


def start() -> None:
    try:
        im.to_device([0], "cuda")
    except DeviceError as error:
        sys.exit(str(error))
    if not (SIMULATED or torch.cuda.is_available()):
        sys.exit("this PyTorch has no CUDA; install a build that has")
    print("float32,", "simulated: the times mean nothing" if SIMULATED else torch.cuda.get_device_name())


def normal(*shape: int) -> Any:
    return generator.standard_normal(shape, np.float32)


def on_both(array: Any) -> tuple[Any, Any]:
    """The array for infermeta and for PyTorch."""
    return im.to_device(array, "cuda"), torch.tensor(array, device="cpu" if SIMULATED else "cuda")


def on_host(result: Any) -> list[Any]:
    return [im.to_numpy(part) for part in (result if isinstance(result, (tuple, list)) else [result])]


def call_time(calls: Mapping[str, Callable[[], Any]], batch: int) -> dict[str, float]:
    """Seconds for one call of each, when `batch` of them are launched and then waited for."""

    def waited_for(call: Callable[[], Any]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(batch):
                call()
            # Both libraries work in one context.
            torch.cuda.synchronize()

        return run

    if SIMULATED:
        return best_times(calls, seconds=0.01, rounds=1)
    times = best_times({name: waited_for(call) for name, call in calls.items()})
    return {name: time / batch for name, time in times.items()}


def race(title: str, calls: Mapping[str, Callable[[], Any]], batch: int) -> dict[str, float]:
    expected = on_host(calls["PyTorch"]())
    for name, call in calls.items():
        for actual, wanted in zip(on_host(call()), expected, strict=True):
            # Sums of many terms are added in different orders.
            bound = 1e-4 * float(np.abs(wanted).max())
            assert actual.shape == wanted.shape, f"{title}: {name} gives the shape {actual.shape}"
            assert np.allclose(actual, wanted, rtol=1e-4, atol=bound), f"{title}: {name} differs from PyTorch"
    return call_time(calls, batch)
