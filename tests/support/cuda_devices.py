"""Runs a check on the device `cuda`: a real GPU if there is one, and numba's simulator if not."""

import os
import sys
from functools import cache

from infermeta.planner import planner
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import source
from infermeta_numba.gpu.machine import Geometry

# The smallest that has shuffles, shared memory and more work than threads.
SIMULATED = Geometry(warp=2, block=4, threads=16, most_blocks=2)
_NARROW_BELOW = source.NARROW_BELOW


@cache
def has_gpu():
    from infermeta_numba.gpu.driver import Gpu

    try:
        Gpu()
    except DeviceError:
        if os.environ.get("INFERMETA_REQUIRE_GPU"):
            raise
        return False
    return True


def start_child():
    """The simulator takes over numba.cuda for a whole process, so checks run in a child."""
    os.environ["INFERMETA_POISON"] = "1"
    os.environ["NUMBA_ENABLE_CUDASIM"] = "0" if has_gpu() else "1"
    if not has_gpu():
        devices.backend("cuda").machine.geometry = SIMULATED
        # The simulator polls its threads, and so holds the interpreter for this long at each barrier.
        sys.setswitchinterval(1e-5)


def call(function, arguments, tuned, wide):
    planner.TUNED_FROM = 0 if tuned else 1 << 62
    source.NARROW_BELOW = 0 if wide else _NARROW_BELOW
    return function(*arguments)
