"""Rearranges the axes that a kernel walks."""

from infermeta.planner.layout import View, merge_axes
from infermeta.planner.words import Number
from infermeta_numba.shared.workspace import Numbers


def with_axis(values: Numbers, axis: int, value: Number) -> Numbers:
    return values[:axis] + (value,) + values[axis + 1 :]


def batch_and_rows(
    left: View[Number], right: View[Number], out: View[Number], *others: View[Number]
) -> tuple[Numbers, list[Numbers]]:
    """The fewest axes that walk the rows of a matrix product, and each operand's strides along them.

    The last is the rows of one matrix. A batch of left matrices that share a right one becomes one tall matrix, where
    strides allow. The `others` have the shape of the output.
    """
    strides = [left.strides[:-1], (*right.strides[:-2], 0), *[view.strides[:-1] for view in (out, *others)]]
    sizes, walks = merge_axes(out.shape[:-1], strides)
    if sizes and not walks[1][-1]:
        return sizes, walks
    batch, walks = merge_axes(out.shape[:-2], [each[:-1] for each in strides])
    return (*batch, out.shape[-2]), [(*walk, each[-1]) for walk, each in zip(walks, strides, strict=True)]
