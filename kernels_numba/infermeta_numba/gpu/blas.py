"""Matrix products by cuBLAS, which has no binding in NVIDIA's packages for the driver."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import c_double, c_float, c_int, c_longlong, c_size_t, c_void_p

from cuda import pathfinder
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.commands import Matrices

_DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 14}
_COMPUTE_32F, _COMPUTE_64F = 68, 70
_DEFAULT_ALGORITHM = -1
_NO_REDUCED_PRECISION_REDUCTION = 16
# With memory of its own to work in, cuBLAS allocates none while a graph is captured.
_WORKSPACE_BYTES = 32 << 20

_MATRICES = (c_void_p, c_int, c_int, c_longlong)
_PARAMETERS = {
    "cublasCreate_v2": (ctypes.POINTER(c_void_p),),
    "cublasSetMathMode": (c_void_p, c_int),
    "cublasSetStream_v2": (c_void_p, c_void_p),
    "cublasSetWorkspace_v2": (c_void_p, c_void_p, c_size_t),
    "cublasGemmStridedBatchedEx": (
        *(c_void_p, c_int, c_int, c_int, c_int, c_int),
        *(c_void_p, *_MATRICES, *_MATRICES, c_void_p, *_MATRICES),
        *(c_int, c_int, c_int),
    ),
}
_TRANSPOSED = Matrices._fields.index("transposed")
_SINGLES, _DOUBLES = (c_float(1), c_float(0)), (c_double(1), c_double(0))


def _library() -> ctypes.CDLL:
    return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)


def load_blas(allocate: Callable[[int], int | None]) -> "Blas | None":
    """None if cuBLAS is not installed. The GPU's context must be current."""
    try:
        library = _library()
    except (OSError, RuntimeError):
        return None
    workspace = allocate(_WORKSPACE_BYTES)
    if workspace is None:
        raise DeviceError(
            "the GPU has no room for cuBLAS; drop arrays that you no longer need, or run on the CPU"
        )
    return Blas(library, workspace)


class Blas:
    def __init__(self, library: ctypes.CDLL, workspace: int) -> None:
        self._library, self._workspace = library, workspace
        for name, parameters in _PARAMETERS.items():
            getattr(library, name).argtypes = parameters
        self._handle = c_void_p()
        self._stream: int | None = None
        self._call("cublasCreate_v2", ctypes.pointer(self._handle))
        self._call("cublasSetMathMode", self._handle, _NO_REDUCED_PRECISION_REDUCTION)

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise DeviceError(f"{name} failed with status {status}; the GPU may be out of memory")

    def multiply(self, words: Sequence[int], stream: int) -> None:
        """`words` are those of a product's record."""
        if stream != self._stream:
            # Setting the stream resets the workspace.
            self._call("cublasSetStream_v2", self._handle, stream)
            self._call("cublasSetWorkspace_v2", self._handle, self._workspace, _WORKSPACE_BYTES)
            self._stream = stream
        dtype, (batch, rows, depth, columns) = FLOATS[words[0]], words[1:5]
        (one, zero), compute = (_DOUBLES, _COMPUTE_64F) if dtype == "float64" else (_SINGLES, _COMPUTE_32F)
        x, y, out = words[5:9], words[9:13], words[13:]

        def described(matrices: Sequence[int]) -> tuple[int, ...]:
            address, _, row_stride, batch_stride = matrices
            return address, _DATA_TYPES[dtype], row_stride, batch_stride

        # cuBLAS reads by columns, and so sees each matrix transposed: it is asked for y' x', which is out'.
        self._call(
            "cublasGemmStridedBatchedEx",
            *(self._handle, y[_TRANSPOSED], x[_TRANSPOSED], columns, rows, depth),
            *(ctypes.addressof(one), *described(y), *described(x), ctypes.addressof(zero), *described(out)),
            *(batch, compute, _DEFAULT_ALGORITHM),
        )
