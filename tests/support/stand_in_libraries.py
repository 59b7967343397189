"""Builds a libcuda.so.1 and a libcublas.so.13 whose functions are the methods of a StandInGpu.

Once they are loaded, NVIDIA's bindings find them by those names, so every argument and result goes through the
real conversions. With no GPU plugged in, the driver says that there is none.
"""

import ctypes
import inspect
import subprocess
from ctypes import POINTER, c_char_p, c_int, c_uint, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from support.stand_in_gpu import STATUS, StandInGpu

_C_TYPES = {c_int: "int", c_uint: "unsigned", ctypes.c_int64: "long", c_uint64: "unsigned long"}
# From these versions of CUDA on, the names stand for functions with more parameters.
_SUPERSEDED = {"CtxSynchronize": 13000, "CtxGetDevice": 13000, "StreamGetCtx": 12050}
_plugged = [None]


def plug_in(gpu):
    """None takes the GPU out."""
    assert load(), "this process has NVIDIA's own driver"
    _plugged[0] = gpu


def _with_c_convention(function, like):
    """The annotations of `like` give the types."""
    parameters = [
        each.annotation for each in inspect.signature(like).parameters.values() if each.name != "self"
    ]
    return ctypes.CFUNCTYPE(c_int, *parameters)(function)


@cache
def _function(name):
    """A function that the stand-in lacks exists, and it is a fault to call it."""

    def call(*arguments):
        return STATUS.CUDA_ERROR_NO_DEVICE if _plugged[0] is None else _plugged[0].call(name, arguments)

    return _with_c_convention(call, getattr(StandInGpu, name, lambda: None))


def _find(symbol: c_char_p, found: POINTER(c_void_p), version: c_int, flags: c_uint64, status: c_void_p):
    name = symbol.decode().removeprefix("cu")
    found[0] = ctypes.cast(_function(name + "_v2" * (version >= _SUPERSEDED.get(name, 1 << 30))), c_void_p)
    return 0


_EXPORTS = {
    "libcuda.so.1": {
        "cuGetProcAddress_v2": _with_c_convention(_find, _find),
        "cuDriverGetVersion": _function("DriverGetVersion"),
    },
    "libcublasLt.so.13": {},
    "libcublas.so.13": {name: _function(name) for name in vars(StandInGpu) if name.startswith("cublas")},
}


def _definition(name, function):
    types = [_C_TYPES.get(each, "void *") for each in function.argtypes]
    parameters = ", ".join(f"{kind} a{at}" for at, kind in enumerate(types))
    arguments = ", ".join(f"a{at}" for at in range(len(types)))
    return f"int (*{name}_target)({parameters});\nint {name}({parameters}) {{ return {name}_target({arguments}); }}\n"


@cache
def load():
    """The libraries' folder, or None on a machine that has NVIDIA's driver: a process cannot hold both."""
    try:
        ctypes.CDLL("libcuda.so.1")
        return None
    except OSError:
        folder = TemporaryDirectory()
    for soname, functions in _EXPORTS.items():
        path = Path(folder.name) / soname
        source = "".join(_definition(*each) for each in functions.items())
        command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "-o", path, "-x", "c", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        library = ctypes.CDLL(str(path))
        for name, function in functions.items():
            c_void_p.in_dll(library, f"{name}_target").value = ctypes.cast(function, c_void_p).value
    return folder
