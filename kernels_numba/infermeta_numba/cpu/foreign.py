"""NumPy arrays over the memory of other libraries' tensors."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from infermeta_numba.shared.tensors import exportable

# In a DLTensor, the byte that holds the kind of element, and two of its values.
_KIND_OFFSET = 20
_UNSIGNED, _BFLOAT = 1, 4


class _Exported:
    """A DLPack capsule that is already made. NumPy knows no bfloat16, so that is handed over as uint16."""

    def __init__(self, tensor: Any) -> None:
        self._capsule = tensor.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(self._capsule, b"dltensor")
        kind = ctypes.c_uint8.from_address(address + _KIND_OFFSET)
        self.is_bfloat16 = kind.value == _BFLOAT
        if self.is_bfloat16:
            kind.value = _UNSIGNED

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule


def from_dlpack(tensor: Any) -> NDArray[Any]:
    tensor = exportable(tensor)
    try:
        if "bfloat16" not in str(getattr(tensor, "dtype", "")):
            return np.from_dlpack(tensor)
        exported = _Exported(tensor)
        array = np.from_dlpack(exported)
        return array.view(numpy_dtype("bfloat16")) if exported.is_bfloat16 else array
    except (BufferError, RuntimeError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"this {type(tensor).__name__} cannot be shared by DLPack: {error}") from error
