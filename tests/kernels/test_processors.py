"""The kernels that take their tiles from the processor, compiled for lesser ones than that at hand."""

import os
import subprocess
import sys

import numpy as np
import pytest

from infermeta.planner import planner
from infermeta_numba.shared.native.loader import multiplies_bytes, processor_features, vector_bytes
from support.programs import Builder, sample

AVX2 = "+avx,+avx2,+fma"


def check_kernels():
    planner.TUNED_FROM = 0
    b, random = Builder(), np.random.default_rng(0)

    def conv(x, filters, channels, steps, groups=1):
        weight = b.constant(sample((filters, channels, 3, 3), "float32") / channels)
        return b.conv(x, weight, steps, (1, 1), groups, (1, 1), (1, 1))

    direct = conv(b.input(sample((1, 4, 16, 31), "float32")), 18, 4, (1, 2))
    winograd = conv(conv(direct, 18, 1, (1, 1), groups=18), 30, 18, (1, 1))
    left = b.cast(b.input(random.integers(200, 256, (7, 13), np.uint8)), "int32")
    # The first has a reduced range.
    rights = [b.cast(b.constant(random.choice(np.int8([-end, end]), (13, 85))), "int32") for end in (64, 127)]
    sequence = b.transpose(b.input(sample((1, 300, 33), "float32")), 0, 2, 1)
    lines = b.conv(sequence, b.constant(sample((35, 33, 7), "float32") / 16), (1,), (2,), 1, (6,), (6,))
    x = b.input(sample((19, 5), "float32"))
    scores = b.matmul(x, b.transpose(x, 1, 0))
    attended = b.matmul(b.map("subtract", scores, b.reduce("max", scores, 1)), x)
    b.check(
        conv(winograd, 3, 30, (2, 1)),
        *[b.matmul(left, each) for each in rights],
        attended,
        b.map("abs", lines),
        scale=100,
    )


@pytest.mark.parametrize(
    ("features", "width"), [(f"{AVX2},+avx512f,+avx512bw,+avx512vl,+avx512dq", 64), (AVX2, 32), ("", 16)]
)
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
