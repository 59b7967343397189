"""How the IR holds the dtypes that no kernel knows.

A string is an int64, its hash. A complex number is two floats on one more axis, the last, just as it lies in memory.
"""

from functools import partial

import numpy as np

from infermeta.graph.model import Constant
from infermeta.ir.ops import Sizes
from infermeta.ir.strings import CONSTANT_STRINGS, encoded
from infermeta.meta import MAX_RANK, raw_meta
from infermeta.support.dtypes import COMPLEX, PARTS, Array
from infermeta.support.errors import UnsupportedError


def stored_form(shape: Sizes, dtype: str) -> tuple[Sizes, str]:
    if dtype in COMPLEX:
        if len(shape) >= MAX_RANK:
            raise UnsupportedError(f"a run takes complex tensors up to a rank of {MAX_RANK - 1}")
        return (*shape, 2), PARTS[dtype]
    return shape, "int64" if dtype == "string" else dtype


def stored_constant(constant: Constant) -> Constant:
    shape, dtype = constant.meta.shape, constant.meta.dtype
    assert shape is not None and dtype is not None
    stored = stored_form(shape, dtype)
    return constant if stored[1] == dtype else Constant(raw_meta(*stored), partial(_read_stored, constant))


def _read_stored(constant: Constant) -> Array:
    array = constant.read()
    return encoded(array, CONSTANT_STRINGS) if constant.meta.dtype == "string" else as_pairs(array)


def as_pairs(numbers: Array) -> Array:
    """A view of a complex array, with any strides."""
    return numbers[..., np.newaxis].view(PARTS[numbers.dtype.name])


def as_complex(pairs: Array) -> Array:
    """A view of a dense array whose last axis has size 2."""
    return pairs.view(f"c{2 * pairs.itemsize}")[..., 0]
