"""One call of a kernel, with poison in its outputs and a guard zone on each side of each buffer."""

import os
import traceback
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.ir.user_kernels import Buffer, Kernel
from infermeta.language.evaluate.tensor import Arguments, map_leaves
from infermeta.meta import Meta
from infermeta.runtime.backend import Backend
from infermeta.support.dtypes import Array, dtype_name, numpy_dtype
from infermeta.support.errors import InfermetaError

# The least bytes in a guard zone. One is as long as its buffer, if that is longer.
GUARD = 4096
Bytes = NDArray[np.uint8]


class Poison(NamedTuple):
    """The bytes that a call starts with."""

    around_inputs: int
    around_outputs: int
    in_outputs: int


class Request(NamedTuple):
    """`arguments` are the kernel's, with an array for each input and a Meta for each output.

    Unless it `protects_inputs`, the kernel may write to them.
    """

    arguments: Arguments
    poison: Poison
    protects_inputs: bool = True


class Guarded(NamedTuple):
    """A buffer after the call, with its guard zones."""

    before: Bytes
    array: Array
    after: Bytes


class Failure(NamedTuple):
    """A call that did not return. Its `kind` is raises, dies or hangs."""

    kind: str
    message: str


def guarded_call(backend: Backend, kernel: Kernel, request: Request) -> list[Guarded] | Failure:
    """Gives each tensor among the arguments, as the kernel left it."""
    buffers: list[Buffer] = []
    poison = request.poison

    def placed(tensor: "Array | Meta") -> Buffer:
        is_output = isinstance(tensor, Meta)
        if isinstance(tensor, Meta):
            shape, dtype = tensor.static_shape or (), dtype_name(tensor.dtype)
            content = np.full(prod(shape) * numpy_dtype(dtype).itemsize, poison.in_outputs, np.uint8)
        else:
            shape, dtype, content = tensor.shape, dtype_name(tensor.dtype), bytes_of(tensor).reshape(-1)
        size = GUARD * (1 + content.size // GUARD)
        guard = np.full(size, poison.around_outputs if is_output else poison.around_inputs, np.uint8)
        memory = backend.upload(np.concatenate([guard, content, guard]))
        buffers.append(Buffer(memory, size, shape, dtype, is_output or not request.protects_inputs))
        return buffers[-1]

    def read_back(buffer: Buffer) -> Guarded:
        before, content, after = np.split(backend.download(buffer.memory), [buffer.offset, -buffer.offset])
        return Guarded(before, content.view(numpy_dtype(buffer.dtype)).reshape(buffer.shape), after)

    arguments = map_leaves(placed, request.arguments, (np.ndarray, Meta))
    try:
        backend.launch(kernel, arguments)
    except Exception as error:
        return failure_of(error)
    return list(map(read_back, buffers))


def failure_of(error: Exception) -> Failure:
    """It names the last place in the user's code. numba's own errors name theirs."""
    libraries = ("infermeta", "infermeta_numba", "numba", "numpy", "importlib")
    places = [
        f"{os.path.basename(frame.f_code.co_filename)}:{line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in libraries
    ]
    kind = "" if isinstance(error, InfermetaError) else f"{type(error).__name__}: "
    return Failure("raises", f"{''.join(places[-1:])}{kind}{error}".strip())


def bytes_of(array: Array) -> Bytes:
    """With one more axis, for the bytes of each element."""
    return array.copy().reshape(-1).view(np.uint8).reshape(*array.shape, array.itemsize)
