"""The kernels as the compiler makes them, since the simulator accepts code that it refuses. None needs a GPU."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda import pathfinder
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import blas, compiler
from infermeta_numba.gpu.binaries import cubin_of, entry_of
from infermeta_numba.gpu.source import divisor_word
from infermeta_numba.shared.formulas import DTYPES
from support.cuda_programs import PROGRAMS, check, every_formula
from support.cuda_sizes import SIZED, check_sized
from support.kernels import TEST_ALL
from support.programs import Builder, assert_close, sample
from support.stand_in_gpu import Interface, Memory


def compile_only(gpu, builder, outputs):
    """Kernels are compiled by the first call that needs them."""
    gpu.interprets = False
    builder.run(*outputs, device="cuda")


@pytest.mark.parametrize("name", [name for name in PROGRAMS if TEST_ALL or name != "odd_half_product"])
def test_interpreted_ptx_agrees_with_numpy(gpu, name):
    check(name)
    if TEST_ALL:
        assert all(code.for_capability((8, 0)).registers for code in gpu.launched)


@pytest.mark.parametrize("name", SIZED)
def test_one_plan_at_several_sizes(gpu, name):
    check_sized(name)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64"])
def test_every_formula_compiles(gpu, dtype):
    """They are run too, but for float64, whose math functions are calls that the interpreter cannot follow."""
    builder = Builder()
    outputs = every_formula(builder, dtype)
    if dtype == "float64":
        compile_only(gpu, builder, outputs)
        assert gpu.calls["ModuleLoadData"] > 0
    else:
        builder.check(*outputs, device="cuda")


def test_every_cast_of_a_float(gpu):
    builder = Builder()
    x = builder.input(np.float32([0, 0.3, 1, 2.5, 100.7]))
    builder.check(*(builder.cast(x, dtype) for dtype in DTYPES), device="cuda")


@pytest.mark.parametrize("name", ["broadcasts", "softmax", "layer_norm", "outer_sums", "full_sum", "scans"])
def test_float32_kernels_hold_no_float64(gpu, name):
    check(name)
    assert gpu.launched and not any(".f64" in code.ptx for code in gpu.launched)


def test_float32_formulas_hold_no_float64(gpu):
    """NVIDIA's sin, cos and tan use one float64 product to reduce an argument above 100,000."""
    builder = Builder()
    compile_only(gpu, builder, every_formula(builder, "float32"))
    ptx = "".join(module.code.ptx for module in gpu.live("module"))
    assert ptx and set(re.findall(r"\S*\.f64\S*", ptx)) <= {
        ".f64",
        "cvt.rn.f64.s64",
        "mul.f64",
        "mul.rn.f64",
        "cvt.rn.f32.f64",
    }
    assert len(re.findall(r"mul(\.rn)?\.f64", ptx)) <= 2 * 3


def test_products_without_cublas_agree_too(gpu, monkeypatch):
    def missing(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(
        blas, "pathfinder", SimpleNamespace(**vars(pathfinder) | {"load_nvidia_dynamic_lib": missing})
    )
    builder = Builder()
    x, y = builder.input(sample((68, 20), "float32")), builder.input(sample((20, 72), "float32"))
    with pytest.warns(RuntimeWarning, match="cuBLAS is missing"):
        builder.check(builder.map("tanh", builder.matmul(x, y)), scale=20, device="cuda")
    assert (gpu.calls["LaunchKernel"], gpu.calls["cublas"]) == (1, 0) and ".f64" not in gpu.launched[0].ptx


def test_tensor_cores_take_vectors_of_transposed_operands(gpu):
    builder = Builder()
    x, y = builder.input(sample((40, 72), "bfloat16")), builder.input(sample((40, 40), "bfloat16", 1))
    product = builder.matmul(builder.transpose(x, 1, 0), builder.transpose(y, 1, 0))
    builder.check(builder.map("negative", product), device="cuda")
    (kernel,) = gpu.launched
    assert "ldmatrix.sync.aligned.m8n8.x4.trans" in kernel.ptx and "ld.global.u16" not in kernel.ptx


def test_offsets_past_2_to_the_31(gpu):
    """Three rows that lie far apart, in memory that is otherwise never touched."""
    rows, apart = sample((3, 40), "uint8"), 2**31 + 16
    gpu.memory = Memory(3 * apart)
    start = gpu.memory.allocate(2 * apart + 40)
    gpu.room += 3 * apart
    for number, row in enumerate(rows):
        gpu.memory.span(start + number * apart, 40)[:] = row
    builder = Builder()
    x, index = builder.input(rows), builder.constant(np.array([[2], [0], [-2]]))
    outputs = builder.reduce("max", x, 0), builder.gather(x, index, 0)
    spread = devices.to_device(Interface(start, rows.shape, "|u1", (apart, 1)), "cuda")
    for value, result in zip(outputs, builder.build(*outputs, device="cuda")(spread), strict=True):
        assert_close(devices.to_numpy(result), builder.expected[value])


@given(st.integers(0, 2**31 - 1), st.integers(1, 2**31 - 1) | st.integers(1, 1000))
def test_a_divisor_word_divides_exactly(value, divisor):
    shift, factor = divmod(divisor_word(divisor), 2**32)
    for near in (value, max(value - value % divisor - 1, 0)):
        assert near * factor >> shift == near // divisor


def test_machine_code_is_kept_on_disk(monkeypatch, tmp_path):
    monkeypatch.setenv("INFERMETA_CACHE", str(tmp_path))
    source = "def kernel(address):\n    store_int32(address, 0, int32(7))\n"
    cubin = cubin_of(source, (8, 0), 32)
    assert cubin.startswith(b"\x7fELF") and b"kernel" in entry_of(cubin)
    assert cubin_of(source, (12, 0), 32) != cubin
    monkeypatch.setattr(compiler, "to_ltoir", None)
    assert cubin_of(source, (8, 0), 32) == cubin
    with pytest.raises(DeviceError, match=r"compute capability 5\.2"):
        cubin_of(source, (5, 2), 32)


def test_a_linker_that_cannot_read_the_compilers_output_says_what_to_install():
    newer = compiler.to_ltoir("def kernel(address):\n    pass\n", (9, 0), 32)
    with pytest.raises(
        DeviceError, match=r"(?s)nvJitLink 13\.\d+ cannot.*of one minor version.*ERROR_\w+.*\n.*\w"
    ):
        compiler.to_cubin(newer[:64] + bytes(len(newer) - 64), (9, 0))
