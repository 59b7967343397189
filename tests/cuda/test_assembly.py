"""The machine code of ops at the sizes of real work: its registers, its spills and the widths of its accesses."""

import re
from collections import Counter
from typing import NamedTuple

import pytest

import infermeta as im
from infermeta.runtime import devices
from infermeta.support.dtypes import numpy_dtype
from infermeta_numba.gpu.arrays import DeviceArray
from infermeta_numba.gpu.device import CudaBackend
from support.cuda_code import code_of
from support.cuda_devices import IdleMachine
from support.kernels import TEST_ALL

ops = im.ops.paddle
SQUARE, ODD, ROW = (4096, 4096), (4096, 4095), (4096,)


class Case(NamedTuple):
    """`accesses` counts the instructions that reach global memory, as `load128` and the like, or only lists them."""

    function: object
    shapes: list
    registers: int
    accesses: dict | set
    dtype: str = "float32"
    needs: tuple = ()


def dense_layer(depth, columns):
    """Its weights have fixed sizes, as a model's have."""
    return lambda x, w, b: ops.relu(
        ops.matmul(x, ops.reshape(w, [depth, columns])) + ops.reshape(b, [columns])
    )


def softmax(x):
    return ops.softmax(x, -1)


IMAGES = [(32, 64, 58, 58), (64, 64, 3, 3)]
# With 32 registers, a multiprocessor holds all its 2,048 threads. A kernel that keeps a row, or a tile of sums,
# has fewer threads and more loads under way in each. Here a lane has 4 vectors of a row, and loads each once.
CASES = {
    "swiglu gradient": Case(ops.swiglu_grad, [SQUARE] * 3, 32, {"load128": 3, "store128": 2}),
    "odd add of a row": Case(
        ops.add, [ODD, ODD[1:]], 32, {"load128": 1, "store128": 1, "load32": 6, "store32": 1}
    ),
    "transpose": Case(
        lambda x: ops.transpose(x, [1, 0]), [SQUARE], 32, {"load32": 4, "store32": 4}, needs=("STS", "LDS")
    ),
    "softmax": Case(softmax, [SQUARE], 40, {"load128": 4, "store128": 4}),
    "odd softmax": Case(softmax, [ODD], 48, {"load128": 4, "store128": 4, "load32": 1, "store32": 1}),
    "layer norm": Case(
        lambda *x: ops.layer_norm(*x)[0], [SQUARE, ROW, ROW], 48, {"load128": 3 * 4, "store128": 4}
    ),
    "one row times a matrix": Case(
        dense_layer(512, 65536),
        [(1, 512), (512, 65536), (65536,)],
        48,
        {"load128", "load16", "store128"},
        "float16",
    ),
    "dense layer": Case(
        dense_layer(768, 4096),
        [(4096, 768), (768, 4096), ROW],
        96,
        {"load128", "store128"},
        "bfloat16",
        ("HMMA.16816.F32.BF16", "LDSM"),
    ),
    "convolution": Case(
        lambda *x: ops.relu(ops.conv2d(*x)), IMAGES, 80, {"load128", "load32", "store128"}, needs=("LDS.128",)
    ),
    "half convolution": Case(
        ops.conv2d, IMAGES, 96, {"load128", "load16", "store128"}, "float16", ("HMMA.16816.F32",)
    ),
}
# One of each family of kernels. The rest, and the older GPU, take too long for a usual run.
USUAL = ["swiglu gradient", "odd add of a row", "transpose", "odd softmax", "dense layer"]


@pytest.fixture
def launches(monkeypatch):
    """`launches(function, shapes, dtype)` gives the source of each kernel that a call launches, or "cuBLAS"."""
    backend, find = CudaBackend(IdleMachine()), devices.backend
    monkeypatch.setattr(devices, "backend", lambda name: backend if name == "cuda" else find(name))
    monkeypatch.setitem(devices.OWN_ARRAYS, DeviceArray, "cuda")

    def launched(function, shapes, dtype):
        backend.machine.launched.clear()
        im.jit(lambda *x: function(*x))(
            *[backend.adopt((256, shape, numpy_dtype(dtype))) for shape in shapes]
        )
        return backend.machine.launched

    return launched


def accesses_in(assembly):
    found = re.findall(r"\b(LDG|STG)\.E(?:\.[US]?(\d+))?", assembly)
    return Counter(f"{'load' if kind == 'LDG' else 'store'}{bits or 32}" for kind, bits in found)


@pytest.mark.parametrize("name", CASES if TEST_ALL else USUAL)
def test_one_kernel_with_few_registers_no_spill_and_wide_accesses(launches, name):
    function, shapes, registers, accesses, dtype, needs = CASES[name]
    (source,) = launches(function, shapes, dtype)
    hopper = code_of(source, (9, 0), 256)
    for code in [hopper, hopper.for_capability((8, 0))] if TEST_ALL else [hopper]:
        assert code.registers <= registers and code.stack_bytes == 0
    assert type(accesses)(accesses_in(hopper.assembly)) == accesses
    assert all(instruction in hopper.assembly for instruction in needs)


def test_a_deep_product_of_halves_is_left_to_cublas(launches):
    assert launches(dense_layer(*SQUARE), [SQUARE, SQUARE, ROW], "float16")[0] == "cuBLAS"
