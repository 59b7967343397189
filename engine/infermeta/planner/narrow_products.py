"""Finds the int32 products whose factors fit in 16 bits, as those of quantised models do, and packs them in pairs.

A processor multiplies such pairs and adds them up in one instruction. The packing is ordinary ops, so that of a
weight is folded.
"""

from collections.abc import Iterator
from dataclasses import replace

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Function, Op, Sizes, Value
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.dims import Size

_Bounds = tuple[int, int]
_MOVES = (ops.Reshape, ops.AsStrided, ops.Concat, ops.Pad)


def with_paired_products(function: Function) -> Function:
    bounds: dict[Value, _Bounds] = {}
    narrow: set[Op] = set()
    for op in dataflow.all_ops(function.body):
        if isinstance(op, ops.Primitive) and op.out.dtype in INTEGER_RANGES:
            given = [bounds.get(value) or _of_dtype(value.dtype) for value in dataflow.operands(op)]
            found = _bounds(op, given)
            if found and _fits(found, op.out.dtype):
                bounds[op.out] = found
            is_product = isinstance(op, ops.MatMul) and op.out.dtype == "int32" and not op.is_paired
            if is_product and all(_fits(each, "int16") for each in given):
                narrow.add(op)
    if not narrow:
        return function
    body = dataflow.rewritten(function.body, lambda op: _paired(op) if op in narrow else [op])
    return replace(function, body=body)


def _of_dtype(dtype: str) -> _Bounds:
    """A float may be cast to anything."""
    return (0, 1) if dtype == "bool" else INTEGER_RANGES.get(dtype, (-(1 << 64), 1 << 64))


def _fits(bounds: _Bounds, dtype: str) -> bool:
    return INTEGER_RANGES[dtype][0] <= bounds[0] and bounds[1] <= INTEGER_RANGES[dtype][1]


def _bounds(op: ops.Primitive, given: list[_Bounds]) -> _Bounds | None:
    """Of the op's elements, if none wraps."""
    if isinstance(op, _MOVES):
        return min(low for low, _ in given), max(high for _, high in given)
    match op, given:
        case ops.Fill(value=int(number)), _:
            return number, number
        case ((ops.Gather() | ops.Map(function="cast")), [x, *_]):
            return x
        case ops.Map(function="add"), [x, y]:
            return x[0] + y[0], x[1] + y[1]
        case ops.Map(function="subtract"), [x, y]:
            return x[0] - y[1], x[1] - y[0]
    return None


def _paired(product: Op) -> list[Op]:
    assert isinstance(product, ops.MatMul)
    rank = len(product.out.shape)
    left, right = list(_packing(product.x, rank - 1)), list(_packing(product.y, rank - 2))
    return [*left, *right, ops.MatMul(product.out, left[-1].out, right[-1].out, is_paired=True)]


def _packing(x: Value, axis: int) -> Iterator[ops.Primitive]:
    """The last op gives the pairs of neighbours along the axis. An odd element at the end is paired with 0."""
    axes, length = tuple(range(len(x.shape))), x.shape[axis]

    def along(on_axis: Size, elsewhere: Sizes) -> Sizes:
        return (*elsewhere[:axis], on_axis, *elsewhere[axis + 1 :])

    def new(shape: Sizes) -> Value:
        return Value(shape, x.dtype, x.source)

    shape, ones, zeros = along((length + 1) // 2, x.shape), (1,) * len(axes), (0,) * len(axes)
    yield (even := ops.AsStrided(new(shape), x, axes, along(2, ones), zeros))
    odd: ops.Primitive = ops.AsStrided(
        new(along(length // 2, x.shape)), x, axes, along(2, ones), along(1, zeros)
    )
    yield odd
    if odd.out.shape != shape:
        yield (zero := ops.Fill(new(()), 0))
        yield (odd := ops.Pad(new(shape), odd.out, zero.out, zeros, ones))
    yield (mask := ops.Fill(new(()), 0xFFFF))
    yield (shift := ops.Fill(new(()), 16))
    yield (low := ops.Map(new(shape), "bit_and", (even.out, mask.out)))
    yield (high := ops.Map(new(shape), "shift_left", (odd.out, shift.out)))
    yield ops.Map(new(shape), "bit_or", (low.out, high.out))
