"""Constants from elements, with as much in their meta as a check can use."""

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any

from infermeta.formats.limits import limit_expansion
from infermeta.graph.model import Constant
from infermeta.meta import MAX_TRACKED, raw_meta, shape_text
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES, numpy_dtype, round_float
from infermeta.support.errors import InputError

if TYPE_CHECKING:
    import numpy as np

# How many elements a constant may have for its meta to hold them. Larger float tensors are weights.
TRACKED = {**dict.fromkeys((*INTEGER_RANGES, "bool"), MAX_TRACKED), **dict.fromkeys(FLOATS, 16)}


def literal_constant(shape: tuple[int, ...], dtype: str, elements: Sequence[Any]) -> Constant:
    """The elements are in row-major order. A single one fills the whole tensor."""
    count = prod(shape)
    if len(elements) not in (1, count):
        raise InputError(
            f"{len(elements)} elements do not fit the shape {shape_text(shape)}, which has {count}"
        )
    elements = [_element(element, dtype) for element in elements]
    meta = raw_meta(shape, dtype)
    if count <= TRACKED.get(dtype, -1):
        meta.value = tuple(elements if len(elements) == count else elements * count)
    elif dtype in INTEGER_RANGES:
        meta.extremes = min(elements), max(elements)

    def read() -> "np.ndarray[Any, Any]":
        import numpy as np

        limit_expansion(shape, dtype)
        data = np.array(elements, numpy_dtype(dtype))
        return data.reshape(shape) if data.size == count else np.full(shape, data[0], data.dtype)

    return Constant(meta, read)


def _element(element: Any, dtype: str) -> Any:
    if isinstance(element, int | float):
        if dtype in FLOATS:
            return round_float(float(element), dtype)
        if dtype == "bool" and element in (0, 1):
            return bool(element)
        least, most = INTEGER_RANGES.get(dtype, (1, 0))
        if least <= element <= most and element == int(element):
            return int(element)
    raise InputError(f"{element!r} cannot be an element of a {dtype} constant")
