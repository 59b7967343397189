"""Which axes pass through each op of the IR, and which it folds. An axis that no factor names cannot be cut."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Value
from infermeta.ir.verifier import scalars_of
from infermeta.sharding.layout import Layout, Unshardable
from infermeta.sharding.sizes import Sizes
from infermeta.symbolic.conditions import any_of, equal
from infermeta.symbolic.dims import Size


class Factor(NamedTuple):
    """One loop of an op: the axis that it walks in each operand that has one, and in each output.

    With a `fold` it is in no output. If it `is_strided`, its axes differ in length, and each part must hold one
    stretch of them.
    """

    operands: tuple[int | None, ...]
    outputs: tuple[int, ...] = ()
    fold: str | None = None
    is_strided: bool = False


def factors(op: ops.Primitive | ops.Extern, sizes: Sizes) -> Iterator[Factor]:
    operands = dataflow.operands(op)
    if isinstance(op, ops.Extern):
        yield from (Factor(*axes) for axes in op.batch_axes)
        return
    rank = len(op.out.shape)

    def passing(axes: Sequence[int]) -> Iterator[Factor]:
        for axis in axes:
            yield Factor(tuple([_from_end(value, rank - axis) for value in operands]), (axis,))

    def all_but(*axes: int) -> Iterator[Factor]:
        return passing([axis for axis in range(rank) if axis not in axes])

    match op:
        case ops.Map():
            yield from all_but()
        case ops.Concat() | ops.Scan() | ops.ArgSort():
            yield from all_but(op.axis)
        case ops.Reduce():
            undone = [axis for axis in op.open_axes if sizes.whole.size(op.out.shape[axis]) == 1]
            yield from all_but(*op.axes, *undone)
            yield from (Factor((axis,), fold=op.function) for axis in (*op.axes, *undone))
        case ops.MatMul():
            row, column = rank - 2, rank - 1
            yield from all_but(row, column)
            yield Factor((row, None), (row,))
            yield Factor((None, column), (column,))
            yield Factor((column, row), fold="sum")
        case ops.Gather():
            yield from all_but(op.axis)
            yield Factor((None, op.axis), (op.axis,))
        case ops.Scatter():
            yield from all_but(op.axis)
            if op.function != "assign":
                yield Factor((None, op.axis, op.axis), fold=op.function)
        case ops.Pad():
            for axis, step in enumerate(op.steps):
                if _tiles(sizes, op.x.shape[axis], step, op.out.shape[axis]):
                    yield Factor((axis, None), (axis,), is_strided=sizes.part.size(step) != 1)
        case ops.AsStrided():
            for axis, (walked, step) in enumerate(zip(op.axes, op.steps, strict=True)):
                if walked < 0 or sizes.whole.size(step) == 0:
                    yield Factor((None,), (axis,))
                elif _tiles(sizes, op.out.shape[axis], step, op.x.shape[walked]):
                    yield Factor((walked,), (axis,), is_strided=sizes.whole.size(step) != 1)


def _from_end(value: Value, count: int) -> int | None:
    return len(value.shape) - count if count <= len(value.shape) else None


def _tiles(sizes: Sizes, count: Size, step: Size, length: Size) -> bool:
    """Whether a part's steps end just where those of the next part begin."""
    return sizes.are_equal(sizes.part.size(count) * sizes.whole.size(step), sizes.part.size(length))


def require_same_settings(op: ops.Primitive, sizes: Sizes) -> None:
    """A part must start and step as the whole does. A step that it never takes may differ, as a broadcast's does."""
    if not isinstance(op, ops.AsStrided):
        sizes.require_same(scalars_of(op))
        return
    sizes.require_same(op.starts)
    for count, step in zip(op.out.shape, op.steps, strict=True):
        same = equal(sizes.whole.size(step), sizes.part.size(step))
        if not sizes.proves(any_of([same, equal(sizes.part.size(count), 1)])):
            raise Unshardable


def cut_factor(
    op: ops.Primitive | ops.Extern, layouts: Sequence[Layout], sizes: Sizes
) -> tuple[Factor | None, Size | None]:
    """The factor that is cut, if any is, and the block of the outputs."""
    operands, outputs = dataflow.operands(op), dataflow.outputs(op)
    cuts = [sizes.cut_axis(value) for value in outputs]
    if all(axis is None for axis in (*cuts, *[layout.axis for layout in layouts])):
        return None, None

    def agrees(value: Value, layout: Layout, axis: int | None) -> bool:
        if layout.axis is None and axis is not None:
            return sizes.are_equal(sizes.whole.size(value.shape[axis]), 1)
        return layout.axis == axis

    for factor in factors(op, sizes):
        if cuts == list(factor.outputs or [None]) and all(map(agrees, operands, layouts, factor.operands)):
            block = common_block(layouts, sizes)
            if not factor.is_strided:
                return factor, block
            if not is_contiguous(operands[0], layouts[0], sizes):
                break
            return factor, sizes.part.size(outputs[0].shape[factor.outputs[0]])
    raise Unshardable


def common_block(layouts: Sequence[Layout], sizes: Sizes) -> Size | None:
    blocks = [layout.block for layout in layouts if layout.block is not None]
    if not all(sizes.are_equal(block, blocks[0]) for block in blocks):
        raise Unshardable
    return blocks[0] if blocks else None


def is_contiguous(value: Value, layout: Layout, sizes: Sizes) -> bool:
    """Whether each part holds one stretch of the axis."""
    if layout.axis is None or layout.block is None:
        return True
    return sizes.are_equal(layout.block, sizes.part.size(value.shape[layout.axis]))


def reshaped_block(op: ops.Reshape, x: Layout, axis: int | None, sizes: Sizes) -> Size | None:
    """A reshape keeps the stretches of memory that a part holds. They must be whole slices of the new axis."""
    before, after = sizes.part.shape(op.x), sizes.part.shape(op.out)
    if 0 in after or x.constant is not None or (x.axis is None and axis is None):
        return None
    if x.axis is None or axis is None:
        raise Unshardable
    slices = prod(before[x.axis + 1 :]), prod(after[axis + 1 :])
    if sizes.are_equal(*slices) and sizes.are_equal(before[x.axis], after[axis]):
        return x.block
    block = sizes.quotient((before[x.axis] if x.block is None else x.block) * slices[0], slices[1])
    if block is None or sizes.quotient(after[axis], block) is None:
        raise Unshardable
    return block
