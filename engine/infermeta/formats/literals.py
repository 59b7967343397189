"""Constants from elements, with as much in their meta as a check can use."""

from collections.abc import Sequence
from functools import partial
from math import prod

from infermeta.formats.limits import limit_expansion
from infermeta.graph.model import Constant
from infermeta.meta import MAX_TRACKED, raw_meta, shape_text
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES, Array, numpy_dtype, round_float
from infermeta.support.errors import InputError

# How many elements a constant may have for its meta to hold them. Larger float tensors are weights.
TRACKED = {**dict.fromkeys((*INTEGER_RANGES, "bool"), MAX_TRACKED), **dict.fromkeys(FLOATS, 16)}


def literal_constant(shape: tuple[int, ...], dtype: str, elements: Sequence[object]) -> Constant:
    """The elements are in row-major order. A single one fills the whole tensor."""
    count = prod(shape)
    if len(elements) not in (1, count):
        raise InputError(
            f"{len(elements)} elements do not fit the shape {shape_text(shape)}, which has {count}"
        )
    numbers = [_element(element, dtype) for element in elements]
    meta = raw_meta(shape, dtype)
    if count <= TRACKED.get(dtype, -1):
        meta.value = tuple(numbers if len(numbers) == count else numbers * count)
    elif dtype in INTEGER_RANGES:
        meta.extremes = int(min(numbers)), int(max(numbers))
    return Constant(meta, partial(_array, shape, dtype, numbers))


def _array(shape: tuple[int, ...], dtype: str, numbers: list[float]) -> Array:
    import numpy as np

    limit_expansion(shape, dtype)
    data = np.array(numbers, numpy_dtype(dtype))
    return data.reshape(shape) if data.size == prod(shape) else np.full(shape, data[0], data.dtype)


def _element(element: object, dtype: str) -> float:
    if isinstance(element, int | float):
        if dtype in FLOATS:
            return round_float(float(element), dtype)
        if dtype == "bool" and element in (0, 1):
            return bool(element)
        least, most = INTEGER_RANGES.get(dtype, (1, 0))
        if least <= element <= most and element == int(element):
            return int(element)
    raise InputError(f"{element!r} cannot be an element of a {dtype} constant")
