"""Compiles a kernel's source to PTX with numba, and that to machine code. Neither step needs a GPU."""

import re

from cuda.bindings import nvjitlink
from numba import cuda
from numba.cuda import types

from infermeta_numba.gpu import intrinsics
from infermeta_numba.gpu.source import ENTRY, define_kernel


def to_ptx(source: str, capability: tuple[int, int], block: int) -> str:
    kernel = define_kernel(source, intrinsics)
    signature = (types.int64,) * kernel.__code__.co_argcount
    ptx: str = cuda.compile_ptx(kernel, signature, cc=capability, launch_bounds=block)[0]
    (mangled,) = re.findall(r"\.entry\s+([\w$]+)", ptx)
    return ptx.replace(mangled, ENTRY)


def to_cubin(ptx: str, capability: tuple[int, int]) -> bytes:
    """A driver that is older than the compiler refuses its PTX, but runs its machine code."""
    linker = nvjitlink.create(1, ["-arch=sm_{}{}".format(*capability)])
    try:
        text = ptx.encode() + b"\0"
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), ENTRY)
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    return bytes(cubin)
