"""The layer that only a real GPU reaches, through NVIDIA's bindings to a stand-in for its driver."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import infermeta as im
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError, RuleIndexError, UnsupportedError
from infermeta_numba.gpu import driver, faults, uploads
from support import cuda_programs
from support.cuda_devices import has_gpu
from support.programs import Builder, assert_close, sample
from support.stand_in_gpu import STATUS


def on_gpu(shape, seed=0, dtype="float32"):
    return im.to_device(sample(shape, dtype, seed), "cuda")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_batch_with_one_weight_is_one_call_of_cublas(gpu, dtype):
    builder = Builder()
    x, weight = builder.input(sample((3, 3, 4), dtype)), builder.input(sample((1, 9, 4), dtype, 1))
    builder.check(builder.matmul(x, builder.transpose(weight, 0, 2, 1)), device="cuda")
    assert (gpu.calls["cublas"], gpu.calls["LaunchKernel"]) == (1, 0)


def test_cublas_gets_the_pools_idle_memory_and_its_failures_are_named(gpu):
    gpu.room, x = 48 << 20, on_gpu((9, 9))
    im.to_device(np.zeros(24 << 20, np.uint8), "cuda")
    assert_close(im.to_numpy(im.ops.prim.matmul(x, x)), im.to_numpy(x) @ im.to_numpy(x), 9)
    gpu.failures["cublasGemmStridedBatchedEx"] = [13]
    with pytest.raises(DeviceError, match="cuBLAS failed with EXECUTION_FAILED"):
        im.ops.prim.matmul(x, x)


def test_the_first_op_calls_the_driver_in_the_documented_order(gpu):
    assert im.to_numpy(im.ops.prim.negative(im.to_device(np.ones(4, np.int32), "cuda"))).tolist() == [-1] * 4
    assert list(gpu.calls) == [
        *(
            "Init",
            "DriverGetVersion",
            "DeviceGet",
            "DeviceGetAttribute",
            "DevicePrimaryCtxRetain",
            "CtxPushCurrent",
        ),
        *("MemHostAlloc", "EventCreate", "CtxPopCurrent", "MemAlloc", "MemcpyHtoDAsync", "MemsetD8Async"),
        *("ModuleLoadData", "ModuleGetFunction", "LaunchKernel", "MemcpyDtoH"),
    ]


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
def test_a_number_takes_no_copy(gpu, dtype):
    number = im.to_device(np.array(-3, dtype), "cuda")
    assert not any(name.startswith("Memcpy") for name in gpu.calls) and im.to_numpy(number) == -3


def test_a_warm_op_with_a_number_neither_copies_nor_waits(gpu):
    x = on_gpu((8,))
    im.ops.paddle.add(x, 2.0)
    before, result = gpu.calls.copy(), im.ops.paddle.add(x, 2.0)
    assert gpu.stalls == 0 and not any(name.startswith("Memcpy") for name in gpu.calls - before)
    assert_close(im.to_numpy(result), sample((8,), "float32") + 2)


def test_uploads_wait_only_when_the_pinned_buffer_is_full(gpu):
    host, arrays = np.empty(uploads.HALF_BYTES // 3, np.uint8), []
    for turn in range(14):
        assert gpu.stalls == max(turn - 4, 0) // 3
        host[:] = turn
        arrays.append(im.to_device(host, "cuda"))
    assert [set(np.unique(im.to_numpy(each))) for each in arrays] == [{turn} for turn in range(14)]


def test_compiled_kernels_raise_the_flag(gpu):
    fine, *failed = cuda_programs.index_faults("gather", -(2**40))
    assert fine is None and all(f"index {-(2**40)} is out of range" in message for message in failed)


def test_a_kernel_of_the_users_gets_arrays_on_the_gpu_and_none_with_a_fault(gpu):
    seen = []

    def kernel(*arrays):
        seen.extend(array.__cuda_array_interface__["shape"] for array in arrays)

    builder = Builder()
    x, index = builder.parameter(builder.symbols("size")), builder.parameter((2,), "int64")
    run = builder.build(
        *builder.extern(kernel, [builder.gather(x, index, 0)], (x.shape, "int8")), device="cuda"
    )
    run(on_gpu((3,)), im.to_device([0, 2], "cuda"))
    with pytest.raises(RuleIndexError, match="index 2 is out of range for an axis of size 2"):
        run(on_gpu((2,)), im.to_device([0, 2], "cuda"))
    assert seen == [(2,), (3,)]


@pytest.mark.parametrize(("op", "attributes"), [("rfft", [1]), ("cholesky", []), ("special", ["lgamma"])])
def test_a_routine_of_the_hosts_is_refused_by_name_before_anything_runs(gpu, op, attributes):
    function = im.jit(lambda x: getattr(im.ops.prim, op)(-x, *attributes))
    with pytest.raises(UnsupportedError, match=f"prim.{op} needs the routine '{op}', which the cuda backend"):
        function(on_gpu((3, 3)))
    assert not gpu.calls.keys() & {"LaunchKernel", "MemcpyDtoH"}


@pytest.mark.parametrize("bad_turns", [(), (0, 1), (5, 9), (12,)])
def test_a_chain_that_is_never_read_does_not_wait_and_keeps_its_first_fault(gpu, monkeypatch, bad_turns):
    monkeypatch.setattr(faults, "MOST_UNREAD", 4)
    x = on_gpu((4, 8))
    for turn in range(13):
        index = im.to_device([[100 + turn if turn in bad_turns else 0]] * 4, "cuda")
        x = im.ops.prim.gather(x, index, 0) if turn % 2 else im.ops.prim.scatter(x, index, x, 0, "sum")
    assert gpu.stalls == 0 and len(x.flags) <= 4
    if not bad_turns:
        assert im.to_numpy(x).shape == (4, 8)
        return
    op = "gather" if bad_turns[0] % 2 else "scatter"
    with pytest.raises(RuleIndexError, match=f"prim.{op}.*index {100 + bad_turns[0]} is out"):
        im.to_numpy(x)


def test_unused_memory_is_given_back_before_the_gpu_counts_as_full(gpu):
    gpu.room = 3 << 20
    im.to_device(np.zeros(2 << 20, np.uint8), "cuda")
    kept = im.to_device(np.ones(3 << 19, np.uint8), "cuda")
    assert gpu.calls["MemFree"] == 1
    with pytest.raises(DeviceError, match=r"no room for 2\.0 MiB more; drop arrays"):
        im.to_device(np.zeros(2 << 20, np.uint8), "cuda")
    assert im.to_numpy(kept).all()


def test_the_memory_that_calls_work_in_is_given_back_too(gpu):
    gpu.room, gpu.interprets = 3 << 20, False
    builder = Builder()
    builder.run(builder.slice(builder.scan("sum", builder.iota(1 << 17), 0), 0, 0, 1), device="cuda")
    assert im.to_numpy(im.to_device(np.ones(5 << 19, np.uint8), "cuda")).all()
    assert gpu.calls["MemFree"] > 0


def test_the_memory_of_a_call_grows_no_further_than_there_is_room(gpu):
    gpu.room, gpu.interprets = 11 << 18, False
    builder = Builder()
    (size,) = builder.symbols("size")
    builder.parameter((0, size))
    run = builder.build(builder.reduce("max", builder.scan("sum", builder.iota(size), 0), 0), device="cuda")
    for size in (1 << 17, 9 << 14):
        run(on_gpu((0, size)))


def test_an_eager_op_that_was_seen_before_is_one_launch_and_no_rule(gpu, monkeypatch):
    x, number = on_gpu((8,)), np.array(2, np.float32)
    for _ in range(3):
        im.ops.paddle.add(x, x)
        assert_close(im.to_numpy(im.ops.paddle.add(x, number)), sample((8,), "float32") + number)
    monkeypatch.setattr("infermeta.runtime.dispatch.call_rule", None)
    before = gpu.calls["LaunchKernel"]
    assert_close(im.to_numpy(im.ops.paddle.add(x, x)), 2 * sample((8,), "float32"))
    assert gpu.calls["LaunchKernel"] == before + 1


def test_a_failed_launch_is_named(gpu):
    gpu.failures["LaunchKernel"] = [STATUS.CUDA_ERROR_ECC_UNCORRECTABLE]
    with pytest.raises(DeviceError, match="CUDA_ERROR_ECC_UNCORRECTABLE"):
        cuda_programs.check("flat_with_a_tail")


def test_strings_are_refused(gpu):
    with pytest.raises(UnsupportedError, match="string"):
        im.to_device(np.array(["a"], object), "cuda")


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (STATUS.CUDA_ERROR_NO_DEVICE, "no CUDA GPU was found; check nvidia-smi"),
        (STATUS.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, r"cannot start \(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH\)"),
    ],
)
def test_a_driver_that_cannot_start(idle_gpu, status, message):
    idle_gpu.failures["Init"] = [status]
    with pytest.raises(DeviceError, match=message):
        driver.Gpu()


def test_a_driver_that_is_too_old(idle_gpu):
    idle_gpu.version = 11080
    with pytest.raises(DeviceError, match=r"offers CUDA 11.*update the driver"):
        driver.Gpu()


def test_a_machine_without_a_gpu_says_what_to_do():
    if has_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(DeviceError, match=r"was found.*NUMBA_ENABLE_CUDASIM=1"):
        driver.Gpu()


def test_a_python_that_numba_cuda_lacks_is_named(monkeypatch):
    monkeypatch.setattr("infermeta_numba.gpu.sys", SimpleNamespace(version_info=(3, 15, 0)))
    with pytest.raises(DeviceError, match=r"use Python 3\.14 or earlier"):
        devices.backend.__wrapped__("cuda")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, driver.__name__)
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(DeviceError, match=r"pip install '\.\[cuda\]'"):
        devices.backend.__wrapped__("cuda")
