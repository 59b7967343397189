"""DLPack's layout, and what other libraries' tensors need before any device can share them."""

import ctypes
from typing import Any

# The kinds of element that are changed into each other, as NumPy has no bfloat16.
UINT, BFLOAT = 1, 4

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_kind", ctypes.c_int32),
        ("device_number", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def tensor_in(capsule: object) -> DLTensor:
    """It lies in the capsule's own memory, so a change to it is seen by whoever takes the capsule."""
    return DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))


def exportable(tensor: Any) -> Any:
    """The tensor in a form that DLPack describes in full."""
    # PyTorch and Paddle refuse to export a tensor whose gradient they track.
    if getattr(tensor, "requires_grad", False) or not getattr(tensor, "stop_gradient", True):
        tensor = tensor.detach()
    # A PyTorch view may be negated by a flag, which DLPack drops.
    return tensor.resolve_neg() if hasattr(tensor, "resolve_neg") else tensor
