"""The few parts of Python's C interface that native code is joined to."""

import ctypes
import os
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_int, c_size_t, c_void_p, py_object, pythonapi
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TUPLE_OF_ARGUMENTS = 0x0001
_CACHE_LINES = 128

_allocate = PYFUNCTYPE(c_void_p, c_size_t, c_size_t)(("PyMem_RawCalloc", pythonapi))
_new_lock = PYFUNCTYPE(c_void_p)(("PyThread_allocate_lock", pythonapi))
_acquire = PYFUNCTYPE(c_int, c_void_p, c_int)(("PyThread_acquire_lock", pythonapi))
_capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_void_p)(("PyCapsule_GetPointer", pythonapi))
_new_function = PYFUNCTYPE(py_object, c_void_p, py_object, c_void_p)(("PyCFunction_NewEx", pythonapi))


@cache
def address_of(name: str) -> int:
    return ctypes.cast(pythonapi[name], c_void_p).value or 0


def numpy_function(slot: int) -> int:
    """The address of a function in the table of NumPy's C interface, whose order never changes."""
    from numpy._core import multiarray

    table = _capsule_pointer(vars(multiarray)["_ARRAY_API"], None)
    return c_void_p.from_address(table + 8 * slot).value or 0


def yield_address() -> int:
    function = ctypes.CDLL("kernel32").SwitchToThread if os.name == "nt" else ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, c_void_p).value or 0


def lasting_memory(size: int) -> int:
    """The address of zeroed bytes that are never freed, for what may outlive the interpreter's objects."""
    address: int = _allocate(size + _CACHE_LINES, 1)
    return address + -address % _CACHE_LINES


def words_at(address: int, count: int) -> NDArray[np.int64]:
    return np.frombuffer(memoryview((ctypes.c_int64 * count).from_address(address)), np.int64)


def held_lock() -> int:
    """One of the interpreter's portable locks, which native code may use without holding the GIL."""
    lock: int = _new_lock()
    _acquire(lock, 0)
    return lock


@cache
def _definition(function: int) -> int:
    """A PyMethodDef, which is a name, a function, flags and no doc, and then the name's text."""
    address = lasting_memory(64)
    ctypes.memmove(address + 32, b"run", 3)
    (c_void_p * 2).from_address(address)[:] = [address + 32, function]
    c_int.from_address(address + 16).value = _TUPLE_OF_ARGUMENTS
    return address


def builtin_method(function: int, owner: object) -> Callable[..., Any]:
    """Python's face for the native `function(owner, arguments)`. It is far cheaper to call than ctypes."""
    method: Callable[..., Any] = _new_function(_definition(function), owner, None)
    return method
