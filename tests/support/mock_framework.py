"""A framework of one op, a copy, that goes wrong in another way for each length of its input."""

import os
import re
import signal
import time

import numpy as np

from infermeta.fuzz.framework import Framework, Result, literal


class Faulty(Framework):
    name, dialect = "numpy", "demo"
    dtypes = ("float32", "int64")
    no_kernel = re.compile("no kernel")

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
        if "leave" in shown:
            os._exit(7)
        if "hang" in shown:
            time.sleep(3600)
        if "hoard" in shown:
            bytearray(8 << 30)
        return [Result(x.shape, "float32", x)]

    def script(self, x):
        return f"import numpy as np\nprint({literal(x)})"


class Missing(Faulty):
    name = "no_such_framework"
