"""Launches a kernel that a user has registered for the GPU, through numba.cuda."""

from functools import partial
from typing import Any

from numba import cuda

from infermeta.ir.user_kernels import Buffer, Kernel, call_kernel, largest_output
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from infermeta_numba.gpu.exchange import interface_of
from infermeta_numba.gpu.machine import Machine
from infermeta_numba.shared.user_kernels import host_array, is_cuda_kernel

# The same in the simulator, so that a thread past the last element does there what it would on a GPU.
BLOCK = 128


def launch(machine: Machine, kernel: Any, arguments: tuple[object, ...]) -> None:
    """A bare kernel gets a thread for each element of the largest output. A function launches what it likes."""
    with machine.exclusive:
        call_kernel(_configured(kernel, arguments), arguments, partial(_device_array, machine))


def _configured(kernel: Any, arguments: tuple[object, ...]) -> Kernel:
    configured: Kernel = kernel
    if is_cuda_kernel(kernel):
        _require_launchable(arguments)
        configured = kernel[-(-largest_output(arguments) // BLOCK), BLOCK]
    elif hasattr(kernel, "nopython_signatures"):
        raise InputError('this is a kernel for the CPU; register it with device="cpu"')
    return configured


def _require_launchable(value: object) -> None:
    """The simulator would take these, and a GPU not."""
    if type(value) is tuple:
        for item in value:
            _require_launchable(item)
    elif not isinstance(value, Buffer | int | float):
        raise InputError(
            f"numba.cuda cannot pass {value!r} to a kernel; register a Python function that takes the same "
            "arguments and launches the kernel"
        )


def _device_array(machine: Machine, buffer: Buffer) -> object:
    memory = machine.on_host(buffer.memory.address, buffer.memory.size * buffer.memory.dtype.itemsize)
    if memory is not None:
        # The simulator's `to_device` would make a copy.
        return cuda.devicearray.FakeCUDAArray(host_array(memory, buffer))
    # It names no stream to wait for: ours is the default one, which numba launches in too.
    address, dtype = buffer.memory.address + buffer.offset, numpy_dtype(buffer.dtype)
    return cuda.from_cuda_array_interface(interface_of(address, buffer.shape, dtype, None), buffer.memory)
