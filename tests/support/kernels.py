"""Runs the functions of a test with NumPy, in place of compiled kernels.

A cold cache takes too long to compile every op. The reference still tests the rule, its lowering and its gradient.
With INFERMETA_TEST_ALL=1 every test compiles.
"""

import os
import zlib

from infermeta.language.evaluate.rule import DEFAULT
from infermeta.runtime import arrays, functions
from support.plan_reference import run_function

TEST_ALL = os.environ.get("INFERMETA_TEST_ALL") == "1"
# Of a sweep over all ops, a usual run compiles one op in so many.
ONE_IN = 12
_REFERENCE_FUNCTIONS = functions.FunctionTable()


def is_sampled(op):
    return TEST_ALL or zlib.crc32(op.encode()) % ONE_IN == 0


def use_reference(monkeypatch):
    def build(function, *_):
        return lambda *inputs: [result.copy() for result in run_function(function, inputs)]

    if not TEST_ALL:
        monkeypatch.setattr(functions, "build", build)
        # A later test must not find these functions, in the table or in an op's own index of it.
        monkeypatch.setattr(arrays, "_OPS", _REFERENCE_FUNCTIONS)
        monkeypatch.setattr(DEFAULT, "generation", -1000 * (DEFAULT.generation + 1))
