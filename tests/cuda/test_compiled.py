"""The kernels as the compiler makes them, since the simulator accepts code that it refuses. None needs a GPU."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infermeta.runtime import devices
from infermeta.support.errors import DeviceError
from infermeta_numba.gpu import compiler
from infermeta_numba.gpu.binaries import cubin_of
from infermeta_numba.gpu.source import ENTRY, divisor_word
from infermeta_numba.shared.formulas import DTYPES
from support.cuda_programs import PROGRAMS, check, every_formula
from support.cuda_sizes import SIZED, check_sized
from support.mock_gpu import Interface, Memory
from support.programs import Builder, assert_close, sample
from support.ptx_machine import Program


def compile_only(gpu, builder, outputs):
    """Kernels are compiled by the first call that needs them."""
    gpu.enqueue = lambda stream, work: None
    builder.run(*outputs, device="cuda")


@pytest.mark.parametrize("name", PROGRAMS)
def test_interpreted_ptx_agrees_with_numpy(gpu, name):
    check(name)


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
    assert gpu.launched and not any(".f64" in ptx for ptx in gpu.launched)


def test_float32_formulas_hold_no_float64(gpu):
    """NVIDIA's sin, cos and tan use one float64 product to reduce an argument above 100,000."""
    builder = Builder()
    compile_only(gpu, builder, every_formula(builder, "float32"))
    ptx = "".join(program.ptx for program in gpu.objects.values() if isinstance(program, Program))
    assert ptx and set(re.findall(r"\S*\.f64\S*", ptx)) <= {
        ".f64",
        "cvt.rn.f64.s64",
        "mul.f64",
        "mul.rn.f64",
        "cvt.rn.f32.f64",
    }
    assert len(re.findall(r"mul(\.rn)?\.f64", ptx)) <= 2 * 3


WIDE_LOAD, WIDE_STORE = (rf"{access}\.global\.v4\.[fub]32" for access in ("ld", "st"))


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        *[(name, [WIDE_LOAD, WIDE_STORE]) for name in ("broadcasts", "flat_with_a_tail", "narrow_vectors")],
        *[(name, [WIDE_LOAD, WIDE_STORE]) for name in ("gathers", "last_update_wins")],
        *[(name, [WIDE_LOAD, r"shfl\.sync\.bfly"]) for name in ("softmax", "outer_sums", "full_sum")],
    ],
)
def test_wide_accesses_and_shuffles_are_present(gpu, name, patterns):
    check(name)
    assert any(all(re.search(pattern, ptx) for pattern in patterns) for ptx in gpu.launched)
    assert not any(re.search(r"\.local|\b(div|rem)\.[su]|mul\.lo\.s64", ptx) for ptx in gpu.launched)


@pytest.mark.parametrize(("name", "launches"), [("softmax", 2), ("layer_norm", 1)])
def test_a_row_kernel_is_one_launch(gpu, name, launches):
    check(name)
    assert len(gpu.launched) == launches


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
    assert cubin.startswith(b"\x7fELF") and ENTRY.encode() in cubin
    assert cubin_of(source, (12, 0), 32) != cubin
    monkeypatch.setattr(compiler, "to_ptx", None)
    assert cubin_of(source, (8, 0), 32) == cubin
    with pytest.raises(DeviceError, match=r"compute capability 5\.2"):
        cubin_of(source, (5, 2), 32)
