"""numba kernels for the prim ops, on the CPU and on CUDA."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder


class _CudaFinder:
    """numba-cuda's import hook claims every module with "numba.cuda" in its name, and recurses forever on ours."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith(f"{__name__}.cuda") else None


sys.meta_path.insert(0, _CudaFinder)
