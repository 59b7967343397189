"""Frameworks of one op each, with faults that a test chooses."""

import os
import re
import signal
import time

import numpy as np

from infermeta.fuzz.framework import Framework, Result
from infermeta.fuzz.scripts import Program, literal


class Faulty(Framework):
    """A copy, which goes wrong in another way for each length of its input."""

    name, dialects = "numpy", ("demo",)
    dtypes = ("float32", "int64")
    no_kernel = re.compile("no kernel")
    uncaught = re.compile("thrown: (.*)")

    def __init__(self, **faults):
        """Each fault is given with the least length at which it shows."""
        self.faults = faults
        self.damaged = False

    def request(self, call, data):
        return data[0]

    def run(self, x):
        shown = {fault for fault, least in self.faults.items() if x.size >= least}
        if x.dtype != np.float32:
            raise RuntimeError("no kernel for integers")
        if x.ndim != 1:
            self.damaged = "damage" in self.faults
            raise ValueError("x is not a vector")
        if "crash" in shown or self.damaged:
            os.kill(os.getpid(), signal.SIGSEGV)
        if "throw" in shown:
            os.write(2, b"thrown: x is too long")
            os.abort()
        if "leave" in shown:
            os._exit(7)
        if "hang" in shown:
            time.sleep(3600)
        if "hoard" in shown:
            bytearray(8 << 30)
        return [Result(x.shape, "float32", x)]

    def program(self, x):
        return Program(["import numpy as np"], [f"results = [{literal(x)}]"])


class Inferring(Framework):
    """Static inference. `shape` is an expression that gives the result's dims from those of the inputs."""

    name, dialects, static = "numpy", ("demo",), True
    dtypes = ("float32", "float64")
    no_kernel = re.compile("no kernel")

    def __init__(self, shape):
        self.shape = shape

    def request(self, call, metas):
        return [list(meta.shape) for meta in metas]

    def run(self, shapes):
        scope = {}
        exec("\n".join(line for lines in self.program(shapes) for line in lines), scope)
        return [Result(tuple(result.shape), "float32", None) for result in scope["results"]]

    def program(self, shapes):
        setup = [
            "from types import SimpleNamespace",
            "def need(condition): assert condition, 'the sizes do not fit'",
            f"x, y = {shapes}",
        ]
        return Program(setup, [f"results = [SimpleNamespace(shape={self.shape})]"])


class Missing(Faulty):
    name = "no_such_framework"
