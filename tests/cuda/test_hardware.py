"""What only a real GPU can show, the most basic first. These are skipped without one."""

import numpy as np
import pytest

import infermeta as im
from infermeta.planner import planner
from infermeta_numba.gpu import graphs
from support.cuda_devices import STAND_IN, has_gpu
from support.cuda_programs import PROGRAMS, dense_layer
from support.cuda_sizes import decoding
from support.programs import Builder, assert_close, sample

pytestmark = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
too_large_to_interpret = pytest.mark.skipif(STAND_IN, reason="the stand-in is too slow")


@pytest.fixture(autouse=True)
def tuned_and_poisoned(monkeypatch):
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    monkeypatch.setenv("INFERMETA_POISON", "1")


@pytest.mark.parametrize("size", [1, 8, 1000, 3 << 20])
def test_an_array_comes_back_as_it_went(size):
    host = sample((size,), "int8")
    np.testing.assert_array_equal(im.to_numpy(im.to_device(host, "cuda")), host)


def test_one_kernel():
    assert im.to_numpy(im.ops.paddle.add(im.to_device([1.0, 2.0], "cuda"), 2.0)).tolist() == [3, 4]


@pytest.mark.filterwarnings("error:cuBLAS is missing")
def test_one_product_by_cublas():
    x = sample((40, 40), "float32")
    assert_close(im.to_numpy(im.ops.paddle.matmul(*[im.to_device(x, "cuda")] * 2)), x @ x, 20)


def test_a_replayed_graph_reads_each_calls_data():
    weight, before = sample((64, 64), "float32") / 8, graphs.counts.copy()
    ops, on_gpu = im.ops.paddle, im.to_device(weight, "cuda")
    function = im.jit(lambda x, w: ops.tanh(ops.matmul(ops.tanh(ops.matmul(x, w)), w)))
    for seed in range(10):
        x = sample((64, 64), "float32", seed)
        result = im.to_numpy(function(im.to_device(x, "cuda"), on_gpu))
        np.testing.assert_allclose(result, np.tanh(np.tanh(x @ weight) @ weight), atol=1e-4)
    assert (graphs.counts - before)["launched"] >= 6


def test_a_growing_cache_updates_its_graphs():
    before = graphs.counts.copy()
    assert len(list(decoding(first=32, last=62))) == 30
    counts = graphs.counts - before
    assert counts["captured"] <= 3 and counts["launched"] >= 27 and counts["updated"] > 0


def test_pytorch_shares_memory_in_stream_order():
    torch = pytest.importorskip("torch")
    if STAND_IN or not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1 << 24, device="cuda")
        for _ in range(100):
            x += 1
        result = im.ops.paddle.add(x, x)
        back = torch.from_dlpack(result)
        assert back.data_ptr() == result.address and bool((back == 200).all())


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *[
            (name, 1 << 18)
            for name in ("broadcasts", "flat_with_a_tail", "odd_last_axis", "softmax", "gathers")
        ],
        *[
            ("last_update_wins", 1 << 18),
            ("transposes", 1 << 13),
            ("odd_rows", 1 << 11),
            ("half_product", 1 << 12),
        ],
    ],
)
def test_programs_at_scale(name, unit):
    builder = Builder()
    builder.check(*PROGRAMS[name](builder, 512 if STAND_IN else unit), scale=20, device="cuda")


@too_large_to_interpret
@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("shape", [(3000, 4096), (1_000_003, 7), (7, 1_000_003)])
def test_reductions_at_scale(shape, axes):
    builder = Builder()
    builder.check(builder.reduce("sum", builder.input(sample(shape, "int32")), *axes), device="cuda")


@too_large_to_interpret
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("rows", [1, 8, 1000])
def test_dense_layers_at_scale(rows, dtype):
    builder = Builder()
    x, weight = builder.input(sample((rows, 768), dtype)), builder.input(sample((768, 1000), dtype, 1))
    builder.check(dense_layer(builder, x, weight), scale=200 if dtype == "float32" else 5, device="cuda")


@too_large_to_interpret
def test_more_than_2_to_the_31_elements_at_scale():
    column, row = (np.ones(shape, np.int8) for shape in ((2**16 + 1, 1), (1, 2**15)))
    column[-1], row[0, -1] = 5, 3
    table = im.ops.prim.multiply(im.to_device(column, "cuda"), im.to_device(row, "cuda"))
    last = im.ops.prim.gather(table, im.to_device([[-1]], "cuda"), 0)
    np.testing.assert_array_equal(im.to_numpy(last), 5 * row)
