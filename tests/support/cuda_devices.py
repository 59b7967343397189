"""Runs a check on the device `cuda`: a real GPU if there is one, and numba's simulator if not."""

import os
import sys
from functools import cache
from itertools import count

from infermeta.planner import planner
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import source
from infermeta_numba.gpu.commands import PRODUCT, records_in
from infermeta_numba.gpu.exchange import Foreign
from infermeta_numba.gpu.machine import Geometry

# The smallest that has shuffles, shared memory and more work than threads.
SIMULATED = Geometry(warp=2, block=4, threads=16, most_blocks=2)
_NARROW_BELOW = source.NARROW_BELOW
# With this set, the stand-in takes the place of a GPU for the whole process.
STAND_IN = bool(os.environ.get("INFERMETA_STAND_IN"))


class IdleMachine:
    """As large as an H100. It runs nothing, and notes the source of each kernel that is launched."""

    geometry = Geometry(32, 256, 132 * 2048, 1 << 20, tensor_cores=True)
    is_simulated = False

    def __init__(self):
        self.launched, self._sources, self._addresses = [], {}, count(1 << 40, 1 << 40)

    def allocate(self, size):
        return next(self._addresses)

    def has_blas(self):
        return True

    def kernel_number(self, source):
        return self._sources.setdefault(source, len(self._sources))

    def segment(self):
        return self._note

    def _note(self, queue):
        sources, records = list(self._sources), records_in(memoryview(queue).cast("q"))
        self.launched += ["cuBLAS" if number == PRODUCT else sources[number] for number, _, _ in records]

    def accept(self, foreign):
        """It is an address, a shape and a dtype."""
        return Foreign(None, *foreign, None)

    def fill(self, *_):
        pass

    copy = write = when_full = fill


@cache
def has_gpu():
    from infermeta_numba.gpu import driver

    if STAND_IN:
        from support import cuda_code, stand_in_gpu, stand_in_libraries

        driver.cubin_of = cuda_code.noted_cubin
        stand_in_libraries.plug_in(stand_in_gpu.StandInGpu())
    try:
        driver.Gpu()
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
