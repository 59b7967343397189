"""Finds the int32 products and convolutions whose factors fit in 16 or 8 bits, as in quantised models, and packs them.

A processor multiplies two or four such neighbours and adds them up in one instruction. The packing is ordinary ops, so
that of a weight is folded.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial, reduce
from math import prod
from typing import NamedTuple

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Function, Op, Value
from infermeta.planner.integer_bounds import IntegerBounds
from infermeta.planner.steps import Steps, with_size

# With fewer in a group, a convolution is faster in float32, whose sums are exact up to that bound.
_FEWEST_CHANNELS, _EXACT_IN_FLOAT32 = 8, 1 << 24


class _Factor(NamedTuple):
    """A matrix as a packed product reads it. That is the given one plus `zero`, and `sums` are along the depth."""

    packed: Value
    zero: Value | None
    sums: Value


def _padded(steps: Steps, x: Value, axis: int, pack: int) -> Value:
    shape = with_size(x.shape, axis, (x.shape[axis] + pack - 1) // pack * pack)
    return steps.pad(x, shape, steps.number(0, x.dtype), (0,) * len(shape))


def _packed_along(steps: Steps, x: Value, axis: int, pack: int) -> Value:
    rank, bits = len(x.shape), 32 // pack
    x, zeros = _padded(steps, x, axis, pack), (0,) * rank
    shape, walk = with_size(x.shape, axis, x.shape[axis] // pack), with_size((1,) * rank, axis, pack)
    fields = []
    for at in range(pack):
        part = steps.add(
            ops.AsStrided(steps.new(shape), x, tuple(range(rank)), walk, with_size(zeros, axis, at))
        )
        fields.append(steps.map("shift_left", steps.map("bit_and", part, (1 << bits) - 1), at * bits))
    return reduce(partial(steps.map, "bit_or"), fields)


def with_packed_products(function: Function, largest_byte: int) -> Function:
    """The device takes bytes four at a time, if none on the right is further from 0 than `largest_byte`."""
    products = [
        op
        for op in dataflow.all_ops(function.body)
        if isinstance(op, ops.MatMul | ops.Conv) and op.out.dtype == "int32" and op.pack == 1
    ]
    if not products:
        return function
    packer = _Packer(function, largest_byte)
    replaced: dict[Op, list[Op]] = {
        op: packer.product(op) if isinstance(op, ops.MatMul) else packer.convolution(op) for op in products
    }

    def changed(op: Op) -> list[Op]:
        return [*replaced.get(op, [op]), *(packer.after[op.out] if isinstance(op, ops.Primitive) else ())]

    return replace(function, body=dataflow.without_dead_ops(dataflow.rewritten(function.body, changed)))


class _Packer:
    def __init__(self, function: Function, largest_byte: int) -> None:
        self._bounds = IntegerBounds(function)
        self._largest_byte = largest_byte
        self._makers = {op.out: op for op in dataflow.all_ops(function.body) if isinstance(op, ops.Primitive)}
        self._factors: dict[tuple[Value, bool, int], _Factor] = {}
        # A matrix is packed where it is made, so that all its products share that.
        self.after: dict[Value, list[Op]] = defaultdict(list)

    def product(self, op: ops.MatMul) -> list[Op]:
        sides = (op.x, True), (op.y, False)
        if all(self._as_bytes(*side) for side in sides):
            pack = 4
        elif all(self._bounds.fits(value, "int16") for value, _ in sides):
            pack = 2
        else:
            return [op]
        left, right = (self._factor(*side, pack) for side in sides)
        steps = Steps(op.out.source)
        total = steps.add(ops.MatMul(steps.new(op.out.shape), left.packed, right.packed, pack))
        # (x + a) @ (y + b) is x @ y + a * sums(y) + sums(x + a) * b.
        if left.zero is not None:
            total = steps.map("subtract", total, steps.map("multiply", right.sums, left.zero))
        if right.zero is not None:
            shape = (*left.sums.shape[:-1], *right.zero.shape)
            excess = steps.add(ops.Map(steps.new(shape), "multiply", (left.sums, right.zero)))
            total = steps.map("subtract", total, excess)
        return [*steps, ops.Reshape(op.out, total)]

    def convolution(self, op: ops.Conv) -> list[Op]:
        steps, bounds, channels = Steps(op.out.source), self._bounds, op.weight.shape[1]
        depth = prod(op.weight.shape[1:])
        packs = [
            pack
            for pack in (2, 4)
            if isinstance(channels, int) and channels >= _FEWEST_CHANNELS and channels % pack == 0
        ]
        if 4 in packs and self._pads_with_bytes(op.x) and self._shift(op.weight, False) == 0:
            return self._of_bytes(op)
        if packs and bounds.fits(op.x, "int16") and bounds.fits(op.weight, "int16"):
            x, weight = steps.cast(op.x, "int16"), _packed_along(steps, op.weight, 1, 2)
            return [*steps, replace(op, x=x, weight=weight, pack=2)]
        if (
            isinstance(depth, int)
            and depth * bounds.largest(op.x) * bounds.largest(op.weight) <= _EXACT_IN_FLOAT32
        ):
            x, weight = steps.cast(op.x, "float32"), steps.cast(op.weight, "float32")
            sums = steps.add(replace(op, out=steps.new(op.out.shape, "float32"), x=x, weight=weight))
            return [*steps, ops.Map(op.out, "cast", (sums,))]
        return [op]

    def _pads_with_bytes(self, value: Value) -> bool:
        """The zero point is the padding, so it must be a byte too, after the same shift."""
        if (found := self._as_bytes(value, True)) is None:
            return False
        x, zero = found
        shift, (low, high) = self._shift(x, True) or 0, (0, 0) if zero is None else self._bounds.of(zero)
        return low + shift >= 0 and high + shift <= 255

    def _of_bytes(self, op: ops.Conv) -> list[Op]:
        steps, rank = Steps(op.out.source), len(op.out.shape)
        x, zero = self._centred(steps, op.x, True)
        x, weight = steps.cast(x, "uint8"), _packed_along(steps, op.weight, 1, 4)
        if zero is None:
            return [*steps, replace(op, x=x, weight=weight, pack=4)]
        # The padding must stand for 0.
        shape = (*x.shape[:2], *map(sum, zip(op.before, x.shape[2:], op.after, strict=True)))
        x, none = (
            steps.pad(x, shape, steps.cast(steps.reshape(zero, ()), "uint8"), (0, 0, *op.before)),
            (0,) * (rank - 2),
        )
        total = steps.add(
            replace(op, out=steps.new(op.out.shape), x=x, weight=weight, before=none, after=none, pack=4)
        )
        sums = steps.reshape(
            steps.sums(op.weight, *range(1, rank)), with_size((1,) * rank, 1, op.out.shape[1])
        )
        excess = steps.map("multiply", sums, zero)
        return [*steps, ops.Map(op.out, "subtract", (total, excess))]

    def _as_bytes(self, value: Value, is_left: bool) -> tuple[Value, Value | None] | None:
        """Bytes and a zero point whose difference, reshaped, is the matrix. A right one may have one a column."""
        if self._shift(value, is_left) is not None:
            return value, None
        maker = self._makers.get(value)
        while isinstance(maker, ops.Reshape):
            maker = self._makers.get(maker.x)
        if not isinstance(maker, ops.Map) or maker.function != "subtract":
            return None
        x, zero = maker.operands
        sizes = [size for size in zero.shape if size != 1]
        by_column = not is_left and sizes == [value.shape[-1]] == [*zero.shape[-1:]] == [*x.shape[-1:]]
        is_bytes = x.shape == maker.out.shape and self._shift(x, is_left) is not None
        return (x, zero) if is_bytes and (by_column or not sizes) else None

    def _shift(self, value: Value, is_left: bool) -> int | None:
        """What brings all its elements among the bytes that the device takes on that side, if anything does."""
        low, high = self._bounds.of(value)
        least, most = (0, 255) if is_left else (-self._largest_byte, min(self._largest_byte, 127))
        fits = self._largest_byte and high - low <= most - least
        return max(least - low, min(most - high, 0)) if fits else None

    def _factor(self, value: Value, is_left: bool, pack: int) -> _Factor:
        if (value, is_left, pack) not in self._factors:
            steps, last = Steps(value.source), len(value.shape) - 1
            x, zero = self._centred(steps, value, is_left) if pack == 4 else (value, None)
            if is_left:
                narrow = steps.cast(x, "uint8" if pack == 4 else "int16")
                # From the narrow matrix, so that the wide one need not be stored.
                sums = steps.sums(steps.cast(narrow, "int32"), last)
                factor = _Factor(_padded(steps, narrow, last, pack), zero, sums)
            else:
                factor = _Factor(_packed_along(steps, x, last - 1, pack), zero, steps.sums(value, last - 1))
            self._factors[value, is_left, pack] = factor
            self.after[value] += steps
        return self._factors[value, is_left, pack]

    def _centred(self, steps: Steps, value: Value, is_left: bool) -> tuple[Value, Value | None]:
        """The matrix plus a zero point, in unsigned bytes on the left and signed ones on the right, and that point."""
        found = self._as_bytes(value, is_left)
        assert found is not None
        x, zero = found
        shift, x = self._shift(x, is_left), steps.reshape(x, value.shape)
        if shift:
            x, zero = steps.map("add", x, shift), steps.map("add", zero or steps.number(0), shift)
        if zero is not None:
            zero = steps.reshape(zero, zero.shape[-1:] or (1,))
        return x, zero
