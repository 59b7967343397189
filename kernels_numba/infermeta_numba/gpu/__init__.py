"""The CUDA backend. On a GPU, numba is imported only when a kernel is missing from the disk cache."""

import os
import sys

from infermeta.runtime.backend import Backend
from infermeta.support.errors import DeviceError


def backend() -> Backend:
    if sys.version_info >= (3, 15):
        raise DeviceError(
            'numba-cuda has no build for this Python; use Python 3.14 or earlier, or device="cpu"'
        )
    from infermeta_numba.gpu.device import CudaBackend

    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0"):
        from infermeta_numba.gpu.simulator import Simulator

        return CudaBackend(Simulator())
    from infermeta_numba.gpu.driver import Gpu

    return CudaBackend(Gpu())
