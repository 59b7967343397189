"""The kernels that take their tiles from the processor, compiled for lesser ones than that at hand."""

import os
import subprocess
import sys

import numpy as np
import pytest

from infermeta.planner import planner
from infermeta_numba.shared.native.loader import multiplies_bytes, processor_features, vector_bytes
from support.programs import Builder, sample


def check_kernels():
    planner.TUNED_FROM = 0
    b, random = Builder(), np.random.default_rng(0)
    x = b.input(sample((1, 4, 9, 21), "float32"))
    direct, windows = (b.constant(sample((filters, 4, 3, 3), "float32")) for filters in (9, 50))
    left = b.cast(b.input(random.integers(200, 256, (7, 13), np.uint8)), "int32")
    right = b.cast(b.constant(random.integers(100, 128, (13, 21), np.int8)), "int32")
    convolved = [b.conv(x, weight, (1, 2), (1, 1), 1, (1, 1), (1, 1)) for weight in (direct, windows)]
    b.check(*convolved, b.matmul(left, right), scale=10)


@pytest.mark.parametrize(("features", "width"), [("+avx,+avx2,+fma", 32), ("", 16)])
def test_products_and_convolutions(features, width):
    if not {name[1:] for name in features.split(",") if name} <= processor_features():
        pytest.skip("this processor cannot run that code")
    chosen = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    done = subprocess.run(
        [sys.executable, __file__], env=os.environ | chosen, capture_output=True, text=True, check=False
    )
    assert done.stdout == f"{width} False\n", done.stderr


if __name__ == "__main__":
    check_kernels()
    print(vector_bytes(), multiplies_bytes())
