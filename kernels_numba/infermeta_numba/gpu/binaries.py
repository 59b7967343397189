"""The machine code of kernels, from the disk cache where it can be had."""

import os
import re
from functools import cache
from pathlib import Path

from infermeta.support.disk_cache import cached_code
from infermeta.support.errors import DeviceError
from infermeta.support.extras import install_advice
from infermeta.support.fingerprint import fingerprint


@cache
def _fingerprint() -> bytes:
    """Of everything but a kernel's source, capability and block that its code depends on."""
    # NVIDIA's compiler comes in packages, or else from a toolkit that these variables find.
    packages = ("numba-cuda", "nvidia-nvvm", "nvidia-cuda-nvrtc", "nvidia-nvjitlink")
    toolkit = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH")]
    modules = ("compiler", "intrinsics", "source", "../shared/formulas", "../shared/lowering")
    return fingerprint(toolkit, packages, [Path(__file__).parent / f"{name}.py" for name in modules])


def cubin_of(source: str, capability: tuple[int, int], block: int) -> bytes:
    def compile_source() -> bytes:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        try:
            for library in ("nvvm", "nvrtc", "nvJitLink"):
                load_nvidia_dynamic_lib(library)
        except RuntimeError as error:
            raise DeviceError(f"NVIDIA's compiler is missing; {install_advice('cuda')}") from error
        from numba.cuda.cudadrv.nvrtc import get_lowest_supported_cc

        from infermeta_numba.gpu.compiler import to_cubin, to_ltoir

        if capability < (lowest := get_lowest_supported_cc()):
            raise DeviceError(
                "this GPU has compute capability {}.{}, and the compiler needs {}.{}; ".format(
                    *capability, *lowest
                )
                + "run on the CPU or a newer GPU"
            )
        return to_cubin(to_ltoir(source, capability, block), capability)

    return cached_code("cuda", _fingerprint() + repr((source, capability, block)).encode(), compile_source)


def entry_of(cubin: bytes) -> bytes:
    """The name that numba gave the kernel, from that of its section."""
    names: set[bytes] = set(re.findall(rb"\0\.text\.(_ZN7kernels6kernel[\w$]*)", cubin))
    (name,) = names
    return name
