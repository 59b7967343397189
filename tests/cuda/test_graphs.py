"""When queues become CUDA graphs, against a stand-in for NVIDIA's driver."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import infermeta as im
from infermeta_numba.gpu import graphs, products
from support import cuda_sizes
from support.programs import Builder, assert_close, sample
from support.stand_in_gpu import STATUS


@pytest.fixture
def with_blas(gpu, monkeypatch):
    """Even small products go to cuBLAS."""
    monkeypatch.setattr(products, "MOST_READINGS", 0)


def on_gpu(shape, seed=0):
    return im.to_device(sample(shape, "float32", seed), "cuda")


def test_a_decoding_loop_updates_its_graphs_and_never_waits(gpu):
    steps = cuda_sizes.decoding(first=32, last=52)
    for _ in range(8):
        next(steps)
    before, stalls = gpu.calls.copy(), gpu.stalls
    for _ in range(12):
        next(steps)
    later = gpu.calls - before
    assert (later["GraphLaunch"], gpu.stalls) == (12, stalls) and later["GraphExecNodeSetParams"] > 0
    assert not later.keys() & {"LaunchKernel", "StreamBeginCapture", "ModuleLoadData"}
    assert list(steps) == []


def chain_of_products(dtype="float32"):
    """A function of enough commands to be worth a graph, and what it must give."""
    builder, weight = Builder(), sample((4, 4), dtype, 9)
    x, factor = builder.input(sample((4, 4), dtype)), builder.constant(weight)
    for _ in range(2):
        x = builder.map("negative", builder.matmul(x, factor))
    return builder.build(x, device="cuda"), lambda array: array @ weight @ weight


def test_a_loop_is_replayed_as_a_graph_with_each_calls_data(gpu, with_blas):
    run, expected = chain_of_products()
    for seed in range(20):
        before = gpu.calls.copy()
        (result,) = run(on_gpu((4, 4), seed))
        assert_close(im.to_numpy(result), expected(sample((4, 4), "float32", seed)), 20)
    last_call = gpu.calls - before
    assert last_call["GraphLaunch"] == 1
    assert not last_call.keys() & {"LaunchKernel", "cublas", "MemAlloc", "GraphInstantiateWithFlags"}


def squared_twice(builder, x, *sizes):
    for _ in range(2):
        x = builder.map("negative", builder.matmul(x, builder.transpose(x, 1, 0)))
    return [x]


def test_a_graph_of_cublas_is_not_replayed_for_another_size(gpu, with_blas):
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


def test_a_size_that_stays_takes_the_place_of_an_old_graph(gpu, with_blas, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    monkeypatch.setattr(graphs, "RUNS_PER_REPLACEMENT", 8)
    check = cuda_sizes.checker(squared_twice)
    for shape in [(4, 4)] * 4 + [(3, 4)] * 4 + [(2, 4)] * 20:
        before = gpu.calls.copy()
        check(shape)
    assert (gpu.calls - before)["GraphLaunch"] == 1
    assert gpu.calls["GraphInstantiateWithFlags"] - gpu.calls["GraphExecDestroy"] == 2


def test_the_body_of_a_loop_becomes_a_graph(gpu, with_blas):
    def turns(builder, x, rows, columns):
        def body(turn, y):
            return [builder.map("tanh", *squared_twice(builder, builder.map("atan", y)))]

        return builder.loop(5 * columns, body, [builder.matmul(x, builder.transpose(x, 1, 0))])[:1]

    cuda_sizes.checker(turns)((4, 4))
    # The carried value has two buffers, and the nodes that touch them are updated.
    assert (gpu.calls["GraphInstantiateWithFlags"], gpu.calls["GraphLaunch"]) == (1, 19)


def test_a_stack_that_grows_stays_on_the_gpu(gpu, with_blas):
    cuda_sizes.checker(cuda_sizes.loop)((9, 64))
    assert gpu.calls["MemcpyDtoDAsync"] > 0 and (gpu.calls["MemcpyHtoDAsync"], gpu.calls["MemcpyDtoH"]) == (
        1,
        2,
    )


def test_threads_share_a_plan_at_different_sizes(gpu, with_blas):
    check = cuda_sizes.checker(squared_twice)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, [(4, 4), (3, 4), (4, 8)] * 8, range(24)))


def test_results_that_are_kept_are_never_written_again(gpu, with_blas):
    run, expected = chain_of_products()
    x = on_gpu((4, 4))
    for _ in range(3):
        run(x)
    results = [run(on_gpu((4, 4), seed))[0] for seed in range(5)]
    for seed, result in enumerate(results):
        assert_close(im.to_numpy(result), expected(sample((4, 4), "float32", seed)), 20)


def test_graphs_are_bounded_and_destroyed(gpu, with_blas, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    run, _ = chain_of_products()
    for x in [on_gpu((4, 4)) for _ in range(4)] * 3:
        run(x)
    assert gpu.calls["GraphInstantiateWithFlags"] == len(gpu.live("graph")) == 2
    del run
    gc.collect()
    chain_of_products()
    assert gpu.live("graph") == gpu.live("executable") == []


@pytest.mark.parametrize(
    "failing",
    ["StreamBeginCapture", "StreamGetCaptureInfo", "GraphInstantiateWithFlags", "GraphExecNodeSetParams"],
)
def test_a_graph_that_fails_is_reported_once_and_leaves_plain_launches(gpu, with_blas, failing):
    gpu.failures[failing] = [STATUS.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED]
    (run, expected), x, results = chain_of_products(), on_gpu((4, 4)), []
    with pytest.warns(RuntimeWarning, match="one by one.*STREAM_CAPTURE_UNSUPPORTED") as warned:
        for _ in range(6):
            results += run(x)
    for result in results:
        assert_close(im.to_numpy(result), expected(im.to_numpy(x)), 20)
    assert (gpu.calls[failing], len(warned)) == (1, 1)
    assert gpu.calls["GraphLaunch"] == len(gpu.live("graph")) == (failing == "GraphExecNodeSetParams")


@pytest.mark.parametrize(
    ("call", "status"),
    [
        *[
            (call, STATUS.CUDA_ERROR_OUT_OF_MEMORY)
            for call in ("ModuleLoadData", "GraphInstantiateWithFlags")
        ],
        *[("cublasCreate_v2", status) for status in (1, 3)],
    ],
)
def test_the_pool_makes_room_for_what_the_driver_needs(gpu, with_blas, call, status):
    (run, expected), x = chain_of_products(), on_gpu((4, 4))
    idle = im.to_device(np.zeros(1 << 20, np.uint8), "cuda").address
    gpu.failures[call] = [status]
    for _ in range(4):
        assert_close(im.to_numpy(run(x)[0]), expected(im.to_numpy(x)), 20)
    assert idle not in gpu.memory.sizes and gpu.calls["GraphLaunch"] > 0
    assert sum(size > 1 << 20 for size in gpu.memory.sizes.values()) == 1, "a workspace was lost"
