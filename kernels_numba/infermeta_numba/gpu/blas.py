"""Matrix products by cuBLAS."""

import warnings
from collections.abc import Sequence

import numpy as np
from cuda.bindings import driver
from nvmath.bindings import cublas

from cuda import pathfinder
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import DeviceError
from infermeta.support.extras import install_advice
from infermeta_numba.gpu.commands import Matrices
from infermeta_numba.gpu.context import OutOfMemory, checked

# Of the type cudaDataType.
_DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 14}
# With memory of its own to work in, cuBLAS allocates none while a graph is captured.
_WORKSPACE_BYTES = 32 << 20
_TRANSPOSED = Matrices._fields.index("transposed")
# The factors of the product and of what the output held.
_SINGLES, _DOUBLES = np.array([1, 0], np.float32), np.array([1, 0], np.float64)


def load_blas() -> "Blas | None":
    """None if cuBLAS is not installed. The GPU's context must be current."""
    try:
        pathfinder.load_nvidia_dynamic_lib("cublas")
    except pathfinder.DynamicLibNotFoundError:
        message = f"cuBLAS is missing, so matrix products are slower; {install_advice('cuda')}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None
    workspace = int(checked(driver.cuMemAlloc(_WORKSPACE_BYTES)))
    try:
        handle = cublas.create()
        cublas.set_math_mode(handle, cublas.Math.DISALLOW_REDUCED_PRECISION_REDUCTION)
    except cublas.cuBLASError as error:
        driver.cuMemFree(workspace)
        # cublasCreate reports a lack of memory by either.
        if error.status in (cublas.Status.ALLOC_FAILED, cublas.Status.NOT_INITIALIZED):
            raise OutOfMemory(f"cuBLAS cannot start ({error}), and the GPU may be full") from error
        raise DeviceError(f"cuBLAS cannot start ({error})") from error
    return Blas(handle, workspace)


class Blas:
    def __init__(self, handle: int, workspace: int) -> None:
        self._handle, self._workspace = handle, workspace
        self._stream: int | None = None

    def multiply(self, words: Sequence[int], stream: int) -> None:
        """`words` are those of a product's record."""
        dtype, (batch, rows, depth, columns) = FLOATS[words[0]], words[1:5]
        x, y, out = words[5:9], words[9:13], words[13:]
        factors, compute = (
            (_DOUBLES, cublas.ComputeType.COMPUTE_64F)
            if dtype == "float64"
            else (_SINGLES, cublas.ComputeType.COMPUTE_32F)
        )
        one, zero = factors.ctypes.data, factors.ctypes.data + factors.itemsize

        def described(matrices: Sequence[int]) -> tuple[int, ...]:
            address, _, row_stride, batch_stride = matrices
            return address, _DATA_TYPES[dtype], row_stride, batch_stride

        try:
            if stream != self._stream:
                # Setting the stream resets the workspace.
                cublas.set_stream(self._handle, stream)
                cublas.set_workspace(self._handle, self._workspace, _WORKSPACE_BYTES)
                self._stream = stream
            # cuBLAS reads by columns, and so sees each matrix transposed: it is asked for y' x', which is out'.
            cublas.gemm_strided_batched_ex(
                *(self._handle, y[_TRANSPOSED], x[_TRANSPOSED], columns, rows, depth),
                *(one, *described(y), *described(x), zero, *described(out)),
                *(batch, compute, cublas.GemmAlgo.DEFAULT),
            )
        except cublas.cuBLASError as error:
            raise DeviceError(f"cuBLAS failed with {error}") from error
