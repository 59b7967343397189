"""Calls a kernel that a user has registered for the CPU."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from infermeta.ir.user_kernels import Buffer, Kernel, call_kernel
from infermeta.support.errors import InputError
from infermeta_numba.shared.user_kernels import host_array, is_cuda_kernel


def launch(kernel: Kernel, arguments: tuple[object, ...]) -> None:
    if is_cuda_kernel(kernel):
        raise InputError('this is a kernel of numba.cuda; register it with device="cuda"')
    # Signatures that were listed, as in `njit("void(f8[:], f8[:])")`, do not match a read-only array.
    call_kernel(kernel, arguments, partial(_array, getattr(kernel, "_can_compile", True)))


def _array(protects_inputs: bool, buffer: Buffer) -> NDArray[np.generic]:
    array = host_array(buffer.memory, buffer)
    array.flags.writeable = buffer.is_output or not protects_inputs
    return array
