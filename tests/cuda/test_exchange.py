"""Arrays that come from and go to other libraries, against a stand-in for NVIDIA's driver."""

import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import infermeta as im
from infermeta.support.errors import InputError, RuleIndexError
from infermeta_numba.shared.dlpack import tensor_in
from support.cuda_sizes import of_matrix, reductions
from support.plan_reference import run_function
from support.programs import assert_close, sample
from support.stand_in_gpu import Interface


class Tensor:
    """Another library's array, known only by DLPack."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", ["bool", "int8", "bfloat16", "float32"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_dlpack_shares_memory_both_ways(gpu, dtype, shape):
    host = sample(shape, dtype)
    theirs = Tensor(im.to_device(host, "cuda"))
    before = gpu.calls.copy()
    ours = im.to_device(theirs, "cuda")
    assert not any(name.startswith("Mem") for name in gpu.calls - before)
    assert theirs.streams == [1]
    np.testing.assert_array_equal(im.to_numpy(ours), host, strict=True)


def test_a_capsule_describes_the_array_and_keeps_it_alive(gpu):
    array = im.to_device(sample((2, 3), "bfloat16"), "cuda")
    capsule, address, alive = array.__dlpack__(), array.address, weakref.ref(array)
    del array
    tensor = tensor_in(capsule)
    assert (tensor.data, tensor.device_kind, tensor.device_number, tensor.byte_offset) == (address, 2, 0, 0)
    assert (tensor.kind, tensor.bits, tensor.lanes, tensor.shape[: tensor.rank]) == (4, 16, 1, [2, 3])
    assert alive() is not None
    del capsule
    assert alive() is None


@pytest.mark.parametrize(
    ("export", "waits", "is_lent"),
    [
        (lambda array: array.__dlpack__(), [], False),
        (lambda array: array.__dlpack__(stream=1), [], False),
        (lambda array: array.__dlpack__(stream=-1), [], True),
        (lambda array: array.__cuda_array_interface__, [], True),
        (lambda array: array.__dlpack__(stream=0x77), [(0x77, "waits for", 1)], True),
    ],
)
def test_memory_that_another_stream_may_read_is_waited_for_before_it_is_used_again(
    gpu, export, waits, is_lent
):
    array = im.to_device(np.ones(3), "cuda")
    export(array)
    assert gpu.waits == waits
    address = array.address
    del array
    assert (im.to_device(np.ones(3), "cuda").address, gpu.calls["CtxSynchronize"]) == (address, is_lent)


def test_dlpack_copies_when_it_is_asked_to(gpu):
    host = sample((4, 6), "float32")
    whole = im.to_device(host, "cuda")
    array = im.to_device(Interface(whole.address + 72, (4, 3), strides=(-24, 8), version=2), "cuda")
    np.testing.assert_array_equal(np.from_dlpack(array, device="cpu"), host[::-1, ::2], strict=True)
    copy = im.to_device(Tensor(SimpleNamespace(__dlpack__=partial(array.__dlpack__, copy=True))), "cuda")
    gpu.drain()
    gpu.memory.span(whole.address, host.nbytes)[:] = 0
    np.testing.assert_array_equal(im.to_numpy(copy), host[::-1, ::2])
    for request in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 1)}):
        with pytest.raises(BufferError, match="shared on GPU 0, or copied to the host"):
            array.__dlpack__(**request)


def test_a_capsules_offset_counts(gpu):
    def without_the_first(stream):
        capsule = array.__dlpack__(stream=stream)
        tensor_in(capsule).byte_offset, tensor_in(capsule).shape[0] = 4, 2
        return capsule

    array = im.to_device(np.int32([1, 2, 3]), "cuda")
    assert im.to_numpy(Tensor(SimpleNamespace(__dlpack__=without_the_first))).tolist() == [2, 3]


def test_the_array_interface_shares_memory_in_stream_order(gpu):
    host = sample((4, 6), "float32")
    array = im.to_device(host, "cuda")
    described = {"version": 3, "shape": (4, 6), "typestr": "<f4", "strides": None, "stream": 1}
    assert array.__cuda_array_interface__ == {**described, "data": (array.address, False)}
    theirs = Interface(array.address + 72, (4, 3), strides=(-24, 8), stream=0x77)
    np.testing.assert_array_equal(im.to_numpy(theirs), host[::-1, ::2])
    assert gpu.waits == [(1, "waits for", 0x77)]


@pytest.mark.parametrize(("start", "step"), [(0, 1), (1, 1), (0, 2)])
def test_an_op_reads_a_slice_in_place_whatever_its_alignment(gpu, start, step):
    host = sample((20,), "float32")
    array = im.to_device(host, "cuda")
    for _ in range(3):
        result = im.ops.prim.negative(
            im.to_device(Interface(array.address + 4 * start, (8,), strides=(4 * step,)), "cuda")
        )
        np.testing.assert_array_equal(im.to_numpy(result), -host[start::step][:8])


def test_one_plan_reads_views_of_any_size_and_strides(gpu):
    builder, outputs = of_matrix(reductions)
    run, function = builder.build(*outputs, device="cuda"), builder.function(*outputs)
    host = sample((6, 16), "float32")
    array = im.to_device(host, "cuda")
    for view in (
        host,
        host[:, :8],
        host[1:, 1:],
        host.T,
        host[::-2, ::-1],
        host[:0],
        host[2:3, 4:],
        host[:, :8],
    ):
        theirs = Interface(
            array.address + view.ctypes.data - host.ctypes.data, view.shape, strides=view.strides
        )
        for result, expected in zip(
            run(im.to_device(theirs, "cuda")), run_function(function, [view]), strict=True
        ):
            assert_close(im.to_numpy(result), expected, 20)


def test_a_result_with_a_fault_is_not_handed_over(gpu):
    x, index = im.to_device(sample((4, 8), "float32"), "cuda"), im.to_device([[4]] * 4, "cuda")
    result = im.ops.prim.gather(x, index, 0)
    for export in (result.__dlpack__, lambda: result.__cuda_array_interface__):
        with pytest.raises(RuleIndexError, match="index 4 is out of range"):
            export()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": (0x1000, True)}, "not in the memory of GPU 0"),
        ({"strides": (6,)}, "divisible by itemsize"),
        ({"data": (0x7F00_0000_0002, True)}, "not aligned"),
        ({"typestr": "|O"}, "no plain numbers"),
        ({"mask": object()}, "mask is not supported"),
    ],
)
def test_what_cannot_be_shared_is_refused(gpu, change, message):
    theirs = Interface(im.to_device(np.ones(3), "cuda").address, (2,))
    theirs.__cuda_array_interface__ |= change
    with pytest.raises(InputError, match=message):
        im.to_device(theirs, "cuda")


def test_numpy_makes_no_silent_copy(gpu):
    with pytest.raises(TypeError, match="to_numpy"):
        np.asarray(im.to_device([1], "cuda"))
