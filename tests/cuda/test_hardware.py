"""What only a real GPU can show. These are skipped without one."""

import numpy as np
import pytest

import infermeta as im
from support.cuda_devices import has_gpu
from support.cuda_programs import PROGRAMS
from support.programs import Builder, sample

pytestmark = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")


@pytest.mark.parametrize("name", ["broadcasts", "flat_with_a_tail", "softmax", "gathers", "last_update_wins"])
def test_more_work_than_threads(name):
    builder = Builder()
    builder.check(*PROGRAMS[name](builder, 1 << 18), scale=20, device="cuda")


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("shape", [(3000, 4096), (1_000_003, 7), (7, 1_000_003)])
def test_long_reductions(shape, axes):
    builder = Builder()
    builder.check(builder.reduce("sum", builder.input(sample(shape, "int32")), *axes), device="cuda")


def test_more_than_2_to_the_31_elements():
    column, row = (np.ones(shape, np.int8) for shape in ((2**16 + 1, 1), (1, 2**15)))
    column[-1], row[0, -1] = 5, 3
    table = im.ops.prim.multiply(im.to_device(column, "cuda"), im.to_device(row, "cuda"))
    last = im.ops.prim.gather(table, im.to_device([[-1]], "cuda"), 0)
    np.testing.assert_array_equal(im.to_numpy(last), 5 * row)


def test_a_replayed_graph_reads_each_calls_data():
    weight = sample((256, 256), "float32") / 16
    ops, on_gpu = im.ops.paddle, im.to_device(weight, "cuda")
    function = im.jit(lambda x, w: ops.tanh(ops.matmul(ops.tanh(ops.matmul(x, w)), w)))
    for seed in range(10):
        x = sample((64, 256), "float32", seed)
        result = im.to_numpy(function(im.to_device(x, "cuda"), on_gpu))
        np.testing.assert_allclose(result, np.tanh(np.tanh(x @ weight) @ weight), atol=1e-4)


def test_pytorch_shares_memory_in_stream_order():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1 << 24, device="cuda")
        for _ in range(100):
            x += 1
        result = im.ops.paddle.add(x, x)
        back = torch.from_dlpack(result)
        assert back.data_ptr() == result.address and bool((back == 200).all())
