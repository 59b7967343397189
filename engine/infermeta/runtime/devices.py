"""Finds backends, and the backend that an array belongs to."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infermeta.runtime.backend import Array, Backend
from infermeta.support.errors import DeviceError, InputError, did_you_mean
from infermeta.support.extras import install_advice

# It has no entry point, as finding those is slow.
_CPU_BACKEND = "infermeta_numba.cpu:backend"
# DLPack's kinds of memory: host, CUDA, pinned host and CUDA managed.
_DLPACK_DEVICES = {1: "cpu", 2: "cuda", 3: "cpu", 13: "cuda"}
# The device of each type of array that a backend has been seen to use as its own.
OWN_ARRAYS: dict[type, str] = {np.ndarray: "cpu"}


def require_device(name: str) -> str:
    """The name of the function that makes its backend."""
    if name == "cpu":
        return _CPU_BACKEND
    from importlib.metadata import entry_points

    found = entry_points(group="infermeta.backends")
    if name not in found.names:
        known = sorted({"cpu", *found.names})
        raise InputError(
            f"there is no device {name!r}, only {', '.join(known)}{did_you_mean(str(name), known)}"
        )
    return f"{found[name].module}:{found[name].attr}"


@cache
def backend(name: str) -> Backend:
    maker = require_device(name)
    try:
        made: Backend = resolve_name(maker)()
    except ImportError as error:
        advice = "" if name == "cpu" else f"; {install_advice(name)}"
        raise DeviceError(f"the {name} backend cannot be loaded ({error}){advice}") from error
    return made


def adopt(obj: Any) -> tuple[Backend, Array]:
    """The backend whose device holds `obj`, and that backend's array over the same memory."""
    if isinstance(obj, (bool, int, float, complex, list, tuple, range, np.generic)):
        obj = _from_python(obj)
    owner = backend("cpu" if isinstance(obj, np.ndarray) else OWN_ARRAYS.get(type(obj)) or _device_of(obj))
    array = owner.adopt(obj)
    OWN_ARRAYS[type(array)] = owner.name
    return owner, array


def to_device(obj: Any, name: str) -> Array:
    """The array on the device `name`. It is copied only if it is on another."""
    target = backend(name)
    owner, array = adopt(obj)
    return array if owner is target else target.upload(owner.download(array))


def to_numpy(obj: Any) -> NDArray[Any]:
    """The array on the host. It is copied only if it is on another device."""
    owner, array = adopt(obj)
    return owner.download(array)


def _from_python(obj: Any) -> NDArray[Any]:
    try:
        array = np.asarray(obj)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"this {type(obj).__name__} is not an array: {error}") from None
    if array.dtype.hasobject:
        raise InputError(f"this {type(obj).__name__} holds something that is no number of 64 bits or fewer")
    return array


def _device_of(obj: Any) -> str:
    if hasattr(obj, "__dlpack_device__"):
        try:
            kind = int(obj.__dlpack_device__()[0])
        except (BufferError, RuntimeError, TypeError, ValueError):
            kind = 0
        if kind not in _DLPACK_DEVICES:
            raise InputError(f"this {type(obj).__name__} is on neither the CPU nor a CUDA device")
        return _DLPACK_DEVICES[kind]
    if hasattr(obj, "__cuda_array_interface__"):
        return "cuda"
    raise InputError(f"expected an array, got {type(obj).__name__}")
