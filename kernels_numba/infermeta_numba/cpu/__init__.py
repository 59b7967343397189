"""The CPU backend. numba is imported only when a kernel is missing from the disk cache."""

from infermeta.runtime.backend import Backend


def backend() -> Backend:
    from infermeta_numba.cpu.device import CpuBackend

    return CpuBackend()
