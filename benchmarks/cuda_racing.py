"""Times functions on the GPU beside PyTorch's, once their results agree.

With INFERMETA_STAND_IN=1, and tests/ on the path, the benchmarks run at toy sizes on the tests' stand-in for a GPU,
beside PyTorch on the CPU. That tries their code, and the times mean nothing.
"""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from timing import best_times

import infermeta as im
from infermeta.planner import planner
from infermeta.support.errors import DeviceError

STAND_IN = bool(os.environ.get("INFERMETA_STAND_IN"))
# Results are compared at about so many places.
_COMPARED = 1 << 20
generator = np.random.default_rng(0)


def start() -> None:
    if STAND_IN:
        from support.cuda_devices import has_gpu

        assert has_gpu()
        planner.TUNED_FROM = 0
    try:
        im.to_device([0], "cuda")
    except DeviceError as error:
        sys.exit(str(error))
    if not (STAND_IN or torch.cuda.is_available()):
        sys.exit("this PyTorch has no CUDA; install a build that has")
    # PyTorch's convolutions would round float32 to 10 bits, and ours do not.
    torch.backends.cudnn.allow_tf32 = False
    machine = "a stand-in, so the times mean nothing" if STAND_IN else torch.cuda.get_device_name()
    print(f"On {machine}, beside PyTorch {torch.__version__}, in float32 unless stated.")


def normal(*shape: int) -> Any:
    return generator.standard_normal(shape, np.float32)


def on_both(array: Any) -> tuple[Any, Any]:
    """The array for infermeta and for PyTorch."""
    return im.to_device(array, "cuda"), torch.tensor(array, device="cpu" if STAND_IN else "cuda")


def on_host(result: Any) -> list[Any]:
    parts = result if isinstance(result, (tuple, list)) else [result]
    return [part.cpu().numpy() if isinstance(part, torch.Tensor) else im.to_numpy(part) for part in parts]


def call_time(calls: Mapping[str, Callable[[], Any]], batch: int) -> dict[str, float]:
    """Seconds for one call of each, when `batch` of them are launched and then waited for."""

    def waited_for(call: Callable[[], Any]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(batch):
                call()
            # Both libraries work in one context.
            torch.cuda.synchronize()

        return run

    if STAND_IN:
        return best_times(calls, seconds=1e-4, rounds=1)
    times = best_times({name: waited_for(call) for name, call in calls.items()})
    return {name: time / batch for name, time in times.items()}


def race(title: str, calls: Mapping[str, Callable[[], Any]], batch: int) -> dict[str, float]:
    expected = on_host(calls["PyTorch"]())
    for name, call in calls.items():
        for actual, wanted in zip(on_host(call()), expected, strict=True):
            assert actual.shape == wanted.shape, f"{title}: {name} gives the shape {actual.shape}"
            tolerance = 1e-2 if wanted.dtype == np.float16 else 1e-4
            actual, wanted = (each.reshape(-1)[:: each.size // _COMPARED | 1] for each in (actual, wanted))
            # Sums of many terms are added in different orders.
            bound = tolerance * float(np.abs(wanted).max())
            assert np.allclose(actual, wanted, tolerance, bound), f"{title}: {name} differs from PyTorch"
    return call_time(calls, batch)
