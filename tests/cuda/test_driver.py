"""The layer that only a real GPU reaches, against a mock of NVIDIA's driver."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import infermeta as im
from infermeta.runtime import devices
from infermeta.support.errors import DeviceError, RuleIndexError, UnsupportedError
from infermeta_numba.gpu import blas, driver, faults, graphs
from support import cuda_programs, cuda_sizes
from support.cuda_devices import has_gpu
from support.mock_gpu import STATUS
from support.programs import Builder, assert_close, sample


def on_gpu(shape, seed=0, dtype="float32"):
    return im.to_device(sample(shape, dtype, seed), "cuda")


def chain_of_products(dtype="float32"):
    """A function of enough commands to be worth a graph, and what it must give."""
    builder, weight = Builder(), sample((4, 4), dtype, 9)
    x, factor = builder.input(sample((4, 4), dtype)), builder.constant(weight)
    for _ in range(2):
        x = builder.map("negative", builder.matmul(x, factor))
    return builder.build(x, device="cuda"), lambda array: array @ weight @ weight


def test_a_loop_is_replayed_as_a_graph_with_each_calls_data(gpu):
    run, expected = chain_of_products()
    for seed in range(20):
        before = gpu.calls.copy()
        (result,) = run(on_gpu((4, 4), seed))
        assert_close(im.to_numpy(result), expected(sample((4, 4), "float32", seed)), 20)
    last_call = gpu.calls - before
    assert last_call["GraphLaunch"] == 1
    assert not last_call.keys() & {"LaunchKernel", "cublas", "MemAlloc", "GraphInstantiate"}


def squared_twice(builder, x, *sizes):
    for _ in range(2):
        x = builder.map("negative", builder.matmul(x, builder.transpose(x, 1, 0)))
    return [x]


def test_a_graph_is_not_replayed_for_another_size_at_the_same_addresses(gpu):
    check = cuda_sizes.checker(squared_twice)
    for seed in range(6):
        check((4, 4), seed)
    before = gpu.calls.copy()
    check((4, 4))
    assert (gpu.calls - before)["GraphLaunch"] == 1
    for shape in [(3, 4), (4, 3), (2, 2)]:
        before = gpu.calls.copy()
        check(shape)
        assert not (gpu.calls - before).keys() & {"GraphLaunch", "MemAlloc"}
    for shape in [(3, 4), (4, 4)] * 6:
        before = gpu.calls.copy()
        check(shape)
    assert "LaunchKernel" not in gpu.calls - before


def test_a_size_that_stays_takes_the_place_of_an_old_graph(gpu, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    monkeypatch.setattr(graphs, "RUNS_PER_REPLACEMENT", 8)
    check = cuda_sizes.checker(squared_twice)
    for shape in [(4, 4)] * 4 + [(3, 4)] * 4 + [(2, 4)] * 20:
        before = gpu.calls.copy()
        check(shape)
    assert (gpu.calls - before)["GraphLaunch"] == 1
    assert gpu.calls["GraphInstantiate"] - gpu.calls["GraphExecDestroy"] == 2


def test_the_body_of_a_loop_becomes_a_graph(gpu):
    def turns(builder, x, rows, columns):
        def body(turn, y):
            return [
                builder.map("tanh", *squared_twice(builder, builder.map("multiply", y, builder.fill(0.5))))
            ]

        return builder.loop(5 * columns, body, [builder.matmul(x, builder.transpose(x, 1, 0))])[:1]

    cuda_sizes.checker(turns)((4, 4))
    # The carried value has two buffers, so there are two graphs.
    assert (gpu.calls["GraphInstantiate"], gpu.calls["GraphLaunch"]) == (2, 18)


def test_a_stack_that_grows_stays_on_the_gpu(gpu):
    cuda_sizes.checker(cuda_sizes.loop)((9, 64))
    assert gpu.calls["MemcpyDtoDAsync"] > 0 and (gpu.calls["MemcpyHtoD"], gpu.calls["MemcpyDtoH"]) == (1, 2)


def test_threads_share_a_plan_at_different_sizes(gpu):
    check = cuda_sizes.checker(squared_twice)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, [(4, 4), (3, 4), (4, 8)] * 8, range(24)))


def test_results_that_are_kept_are_never_written_again(gpu):
    run, expected = chain_of_products()
    x = on_gpu((4, 4))
    for _ in range(3):
        run(x)
    results = [run(on_gpu((4, 4), seed))[0] for seed in range(5)]
    for seed, result in enumerate(results):
        assert_close(im.to_numpy(result), expected(sample((4, 4), "float32", seed)), 20)


def test_graphs_are_bounded_and_destroyed(gpu, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    run, _ = chain_of_products()
    for x in [on_gpu((4, 4)) for _ in range(4)] * 3:
        run(x)
    assert gpu.calls["GraphInstantiate"] == gpu.calls["GraphDestroy"] == 2
    del run
    gc.collect()
    chain_of_products()
    assert gpu.calls["GraphExecDestroy"] == 2


@pytest.mark.parametrize("failing", ["StreamBeginCapture", "GraphInstantiate"])
def test_a_capture_that_fails_leaves_plain_launches(gpu, failing):
    gpu.failures[failing] = STATUS.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
    (run, expected), x = chain_of_products(), on_gpu((4, 4))
    with pytest.warns(RuntimeWarning, match="one by one.*STREAM_CAPTURE_UNSUPPORTED") as warned:
        for _ in range(6):
            assert_close(im.to_numpy(run(x)[0]), expected(im.to_numpy(x)), 20)
    assert (gpu.calls[failing], gpu.calls["GraphLaunch"], len(warned)) == (1, 0, 1)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_batch_with_one_weight_is_one_call_of_cublas(gpu, dtype):
    builder = Builder()
    x, weight = builder.input(sample((2, 3, 4), dtype)), builder.input(sample((1, 5, 4), dtype, 1))
    builder.check(builder.matmul(x, builder.transpose(weight, 0, 2, 1)), device="cuda")
    assert (gpu.calls["cublas"], gpu.calls["LaunchKernel"]) == (1, 0)


def test_products_run_without_cublas(gpu, monkeypatch):
    def missing():
        raise RuntimeError("not found")

    monkeypatch.setattr(blas, "_library", missing)
    builder = Builder()
    x = builder.input(sample((5, 5), "float32"))
    builder.check(builder.matmul(x, x), scale=5, device="cuda")
    assert gpu.calls["LaunchKernel"] == 1 and ".f64" not in gpu.launched[0]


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


def test_a_chain_that_is_never_read_still_meets_its_fault(gpu):
    builder = Builder()
    x, index = builder.input(sample((4, 8), "float32")), builder.input(np.zeros((4, 1), np.int64))
    run = builder.build(builder.gather(x, index, 0), device="cuda")
    x, good = on_gpu((4, 8)), im.to_device(np.zeros((4, 1), np.int64), "cuda")
    (x,) = run(x, im.to_device([[9]] * 4, "cuda"))
    for _ in range(faults.MOST_UNREAD - 1):
        (x,) = run(x, good)
    assert gpu.calls["MemcpyDtoH"] == 0
    with pytest.raises(RuleIndexError, match="index 9"):
        run(x, good)


def test_unused_memory_is_given_back_before_the_gpu_counts_as_full(gpu):
    gpu.room = 3 << 20
    im.to_device(np.zeros(2 << 20, np.uint8), "cuda")
    kept = im.to_device(np.ones(3 << 19, np.uint8), "cuda")
    assert gpu.calls["MemFree"] == 1
    with pytest.raises(DeviceError, match=r"no room for 2\.0 MiB more; drop arrays"):
        im.to_device(np.zeros(2 << 20, np.uint8), "cuda")
    assert im.to_numpy(kept).all()


def test_the_memory_that_calls_work_in_is_given_back_too(gpu):
    gpu.room, gpu.enqueue = 3 << 20, lambda stream, work: None
    builder = Builder()
    builder.run(builder.slice(builder.scan("sum", builder.iota(1 << 17), 0), 0, 0, 1), device="cuda")
    assert im.to_numpy(im.to_device(np.ones(5 << 19, np.uint8), "cuda")).all()
    assert gpu.calls["MemFree"] > 0


def test_the_memory_of_a_call_grows_no_further_than_there_is_room(gpu):
    gpu.room, gpu.enqueue = 11 << 18, lambda stream, work: None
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
    gpu.failures["LaunchKernel"] = STATUS.CUDA_ERROR_ECC_UNCORRECTABLE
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
    idle_gpu.failures["Init"] = status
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


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, driver.__name__)
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(DeviceError, match=r"pip install '\.\[cuda\]'"):
        devices.backend.__wrapped__("cuda")
