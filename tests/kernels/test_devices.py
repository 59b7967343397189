import numpy as np
import pytest

from infermeta.runtime import devices
from infermeta.support.errors import InputError


class Foreign:
    """Another library's tensor, known only by DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [lambda array: array, Foreign])
def test_a_strided_read_only_array_is_not_copied(wrap):
    array = np.arange(24.0).reshape(4, 6)[::-1, ::2]
    array.flags.writeable = False
    backend, adopted = devices.adopt(wrap(array))
    assert backend is devices.backend("cpu")
    assert (adopted.ctypes.data, adopted.strides) == (array.ctypes.data, (-48, 16))


@pytest.mark.parametrize(
    "array", [np.arange(3, dtype=">i4"), np.frombuffer(b"\0" + np.arange(3).tobytes(), int, 3, 1)]
)
def test_swapped_or_unaligned_elements_are_made_native(array):
    adopted = devices.to_numpy(array)
    assert adopted.flags.aligned and adopted.dtype.isnative
    assert adopted.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("value", "shape"), [(2.5, ()), (np.float32(1), ()), ([[1, 2]], (1, 2))])
def test_python_values_become_arrays(value, shape):
    array = devices.to_device(value, "cpu")
    assert (type(array), array.shape) == (np.ndarray, shape)


@pytest.mark.parametrize(
    ("value", "message"), [("a", "got str"), ([[1], 2], "not an array"), ([None], "no number")]
)
def test_what_is_no_array_is_refused(value, message):
    with pytest.raises(InputError, match=message):
        devices.adopt(value)


def test_a_tensor_on_another_kind_of_device_is_refused():
    tensor = Foreign(np.ones(2))
    tensor.__dlpack_device__ = lambda: (8, 0)
    with pytest.raises(InputError, match="neither the CPU nor a CUDA device"):
        devices.adopt(tensor)


def test_pytorch_tensors_that_numpy_alone_gets_wrong():
    torch = pytest.importorskip("torch")
    halves, negated = torch.tensor([1.5], dtype=torch.bfloat16), torch.tensor([1 + 2j]).conj().imag
    assert devices.to_numpy(halves).ctypes.data == halves.data_ptr()
    tensors = halves, negated, torch.ones(1, requires_grad=True)
    assert [devices.to_numpy(tensor).tolist() for tensor in tensors] == [[1.5], [-2], [1]]


def test_an_unknown_device_is_named():
    with pytest.raises(InputError, match="did you mean cuda"):
        devices.backend("cudda")
