"""The CUDA backend. On a GPU, numba is imported only when a kernel is missing from the disk cache."""

import os

from infermeta.runtime.backend import Backend


def backend() -> Backend:
    from infermeta_numba.gpu.device import CudaBackend

    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0"):
        from infermeta_numba.gpu.simulator import Simulator

        return CudaBackend(Simulator())
    from infermeta_numba.gpu.driver import Gpu

    return CudaBackend(Gpu())
