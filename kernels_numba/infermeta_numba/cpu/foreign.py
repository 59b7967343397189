"""NumPy arrays over the memory of other libraries' tensors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from infermeta_numba.shared.dlpack import BFLOAT, UINT, exportable, tensor_in


class _Exported:
    """A DLPack capsule that is already made. NumPy knows no bfloat16, so that is handed over as uint16."""

    def __init__(self, tensor: Any) -> None:
        self._capsule = tensor.__dlpack__()
        described = tensor_in(self._capsule)
        self.is_bfloat16 = described.kind == BFLOAT
        if self.is_bfloat16:
            described.kind = UINT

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
