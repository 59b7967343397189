"""What both devices need for the kernels of users."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from infermeta.ir.user_kernels import Buffer, Kernel
from infermeta.support.dtypes import COMPLEX, GROUPS, numpy_dtype

# numba has no 16-bit floats on the CPU.
NUMBA_DTYPES = frozenset(("bool", *GROUPS["integers"], "float32", "float64", *COMPLEX))


def is_cuda_kernel(kernel: Kernel) -> bool:
    """Whether `cuda.jit` made it, for a GPU or for the simulator, whose classes have nothing in common."""
    return hasattr(kernel, "forall")


def host_array(memory: NDArray[np.generic], buffer: Buffer) -> NDArray[np.generic]:
    """A view of `memory`, which is the buffer's."""
    dtype = numpy_dtype(buffer.dtype)
    start = memory.reshape(-1).view(np.uint8)[buffer.offset :]
    return start[: prod(buffer.shape) * dtype.itemsize].view(dtype).reshape(buffer.shape)
