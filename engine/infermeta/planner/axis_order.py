"""Chooses which axis of a result is dense in memory, where that should not be the last.

A convolution is fastest with its channels last. What is computed from its result keeps that order, so a whole network
is laid out alike, and is transposed only where an op or an output needs it.
"""

from collections.abc import Iterable

from infermeta.ir import ops
from infermeta.planner.layout import View
from infermeta.symbolic.dims import Size

# A shorter axis would leave most of a vector empty.
SHORTEST_INNER_AXIS = 8


def inner_axis(views: Iterable[View[Size]]) -> int | None:
    """That of the first view that is not broadcast, or None for row-major."""
    for view in views:
        long = [axis for axis, size in enumerate(view.shape) if size != 1]
        if long and all(view.strides[axis] != 0 for axis in long):
            dense = [axis for axis in long if view.strides[axis] == 1]
            return dense[-1] if dense and dense[-1] != long[-1] and _is_long(view.shape[dense[-1]]) else None
    return None


def convolved_inner_axis(op: ops.Conv, x: View[Size]) -> int | None:
    """One with few filters in a group is as fast either way, and follows x."""
    if len(x.shape) > 4:
        return None
    # Points that are far apart, and packed channels, are not read in vectors either.
    is_sparse = isinstance(op.strides[-1], int) and op.strides[-1] > 2 and op.groups == 1
    filters, is_last = op.out.shape[1] // op.groups, inner_axis([x]) == 1 or op.pack != 1 or is_sparse
    is_depthwise = op.weight.shape[1] == 1 and filters == 1 and op.groups != 1
    return 1 if (is_last and (is_depthwise or _is_long(filters))) or _is_long(filters // 2) else None


def _is_long(size: Size) -> bool:
    return isinstance(size, int) and size >= SHORTEST_INNER_AXIS
