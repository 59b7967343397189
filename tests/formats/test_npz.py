import ml_dtypes
import numpy as np
import pytest

from infermeta.formats.npz import read_inputs, write_outputs
from infermeta.support.errors import InputError


def test_any_name_and_shape_comes_back(tmp_path):
    arrays = {"file": np.float32([1, 2]), "%3": np.array(3), "/a/b": np.zeros((0, 2), bool)}
    write_outputs(tmp_path / "out", arrays | {"narrow": np.ones(2, ml_dtypes.bfloat16)})
    with np.load(tmp_path / "out") as by_numpy:
        for found in (by_numpy, read_inputs(tmp_path / "out")):
            for name, array in (arrays | {"narrow": np.ones(2, "float32")}).items():
                np.testing.assert_array_equal(found[name], array, strict=True)


def test_arrays_come_in_native_row_major_form(tmp_path):
    np.savez_compressed(tmp_path / "in.npz", x=np.asfortranarray(np.arange(6, dtype=">i4").reshape(2, 3)))
    array = read_inputs(tmp_path / "in.npz")["x"]
    assert (array.dtype, array.flags.c_contiguous, array.tolist()) == (np.int32, True, [[0, 1, 2], [3, 4, 5]])


def test_unusable_files(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([{}]))
    np.save(tmp_path / "single.npy", [1])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "objects.npz").read_bytes()[:100])
    (tmp_path / "text.npz").write_text("1, 2")
    expected = {
        "objects.npz": "'x' holds Python objects",
        "single.npy": "single NumPy array",
        "cut.npz": "cut off",
    }
    for name, words in (expected | {"text.npz": "not an .npz", "absent.npz": "No such file"}).items():
        with pytest.raises(InputError, match=words):
            read_inputs(tmp_path / name)
