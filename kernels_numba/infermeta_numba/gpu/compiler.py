"""Compiles a kernel's source with numba, and links that to machine code. Neither step needs a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

from cuda.bindings import nvjitlink
from numba import cuda
from numba.cuda import types

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import intrinsics
from infermeta_numba.gpu.source import define_kernel


def to_ltoir(source: str, capability: tuple[int, int], block: int) -> bytes:
    """Not to PTX: the linker takes that as relocatable, and gives it up to 18 more registers."""
    kernel = define_kernel(source, intrinsics)
    signature = (types.int64,) * kernel.__code__.co_argcount
    options = {"device": False, "abi": "numba", "output": "ltoir", "opt": True, "debug": False}
    return bytes(cuda.compile(kernel, signature, cc=capability, launch_bounds=block, **options)[0])


def to_cubin(ltoir: bytes, capability: tuple[int, int]) -> bytes:
    """A driver that is older than the compiler refuses its PTX, but runs its machine code."""
    with linked(ltoir, capability) as linker:
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    return bytes(cubin)


@contextmanager
def linked(ltoir: bytes, capability: tuple[int, int], *more: str) -> Iterator[int]:
    options = ["-arch=sm_{}{}".format(*capability), "-lto", *more]
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.LTOIR, ltoir, len(ltoir), "kernel")
        nvjitlink.complete(linker)
        yield linker
    except nvjitlink.nvJitLinkError as error:
        log = bytearray(nvjitlink.get_error_log_size(linker))
        nvjitlink.get_error_log(linker, log)
        raise DeviceError(
            "nvJitLink {}.{} cannot link a kernel; ".format(*nvjitlink.version())
            + "install nvidia-nvvm and nvidia-nvjitlink of one minor version. "
            + f"It says {error}\n"
            + log.decode(errors="replace").strip("\0\n")
        ) from error
    finally:
        nvjitlink.destroy(linker)
