"""Finds the int32 products whose factors fit in 16 or 8 bits, as those of quantised models do, and packs them.

A processor multiplies two or four such neighbours and adds them up in one instruction. The packing is ordinary ops, so
that of a weight is folded.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Function, Op, Sizes, Value
from infermeta.planner.integer_bounds import IntegerBounds
from infermeta.symbolic.dims import Size


class _Factor(NamedTuple):
    """A matrix as a packed product reads it. That is the given one plus `zero`, and `sums` are along the depth."""

    packed: Value
    zero: Value | None
    sums: Value


class _Steps(list[Op]):
    """Ops that are written for a node."""

    def __init__(self, source: str) -> None:
        self._source = source

    def new(self, shape: Sizes, dtype: str = "int32") -> Value:
        return Value(shape, dtype, self._source)

    def add(self, op: ops.Primitive) -> Value:
        self.append(op)
        return op.out

    def number(self, value: int, dtype: str = "int32") -> Value:
        return self.add(ops.Fill(self.new((), dtype), value))

    def map(self, function: str, x: Value, other: Value | int) -> Value:
        """It has the shape of x."""
        second = self.number(other) if isinstance(other, int) else other
        return self.add(ops.Map(self.new(x.shape), function, (x, second)))

    def sums(self, x: Value, axis: int) -> Value:
        return self.add(ops.Reduce(self.new(_with(x.shape, axis, 1)), "sum", x, (axis,)))

    def padded(self, x: Value, axis: int, pack: int) -> Value:
        shape, rank = _with(x.shape, axis, (x.shape[axis] + pack - 1) // pack * pack), len(x.shape)
        if shape == x.shape:
            return x
        return self.add(
            ops.Pad(self.new(shape, x.dtype), x, self.number(0, x.dtype), (0,) * rank, (1,) * rank)
        )

    def packed_rows(self, x: Value, pack: int) -> Value:
        rank, bits = len(x.shape), 32 // pack
        x, zeros = self.padded(x, rank - 2, pack), (0,) * rank
        shape, steps = _with(x.shape, -2, x.shape[-2] // pack), _with((1,) * rank, -2, pack)
        whole = None
        for at in range(pack):
            part = self.add(
                ops.AsStrided(self.new(shape), x, tuple(range(rank)), steps, _with(zeros, -2, at))
            )
            field = self.map("shift_left", self.map("bit_and", part, (1 << bits) - 1), at * bits)
            whole = field if whole is None else self.map("bit_or", whole, field)
        assert whole is not None
        return whole


def _with(sizes: Sizes, axis: int, size: Size) -> Sizes:
    return tuple([size if at == axis % len(sizes) else each for at, each in enumerate(sizes)])


def with_packed_products(function: Function, takes_bytes: bool) -> Function:
    """Unless the device `takes_bytes`, four at a time, all are packed in pairs."""
    products = [
        op
        for op in dataflow.all_ops(function.body)
        if isinstance(op, ops.MatMul) and op.out.dtype == "int32" and op.pack == 1
    ]
    if not products:
        return function
    packer = _Packer(function)
    replaced: dict[Op, list[Op]] = {op: packer.product(op, takes_bytes) for op in products}

    def changed(op: Op) -> list[Op]:
        return [*replaced.get(op, [op]), *(packer.after[op.out] if isinstance(op, ops.Primitive) else ())]

    return replace(function, body=dataflow.without_dead_ops(dataflow.rewritten(function.body, changed)))


class _Packer:
    def __init__(self, function: Function) -> None:
        self._bounds = IntegerBounds(function)
        self._makers = {op.out: op for op in dataflow.all_ops(function.body) if isinstance(op, ops.Primitive)}
        self._factors: dict[tuple[Value, bool, int], _Factor] = {}
        # A matrix is packed where it is made, so that all its products share that.
        self.after: dict[Value, list[Op]] = defaultdict(list)

    def product(self, op: ops.MatMul, takes_bytes: bool) -> list[Op]:
        sides = (op.x, True), (op.y, False)
        if takes_bytes and all(self._as_bytes(*side) for side in sides):
            pack = 4
        elif all(self._bounds.fits(value, "int16") for value, _ in sides):
            pack = 2
        else:
            return [op]
        left, right = (self._factor(*side, pack) for side in sides)
        steps = _Steps(op.out.source)
        total = steps.add(ops.MatMul(steps.new(op.out.shape), left.packed, right.packed, pack))
        # (x + a) @ (y + b) is x @ y + a * sums(y) + sums(x + a) * b.
        if left.zero is not None:
            total = steps.map("subtract", total, steps.map("multiply", right.sums, left.zero))
        if right.zero is not None:
            shape = (*left.sums.shape[:-1], *right.zero.shape)
            excess = steps.add(ops.Map(steps.new(shape), "multiply", (left.sums, right.zero)))
            total = steps.map("subtract", total, excess)
        return [*steps, ops.Reshape(op.out, total)]

    def _as_bytes(self, value: Value, is_left: bool) -> tuple[Value, Value | None] | None:
        """Bytes and a zero point whose difference, reshaped, is the matrix. A right one may have one a column."""
        if self._is_bytes(value):
            return value, None
        maker = self._makers.get(value)
        while isinstance(maker, ops.Reshape):
            maker = self._makers.get(maker.x)
        if not isinstance(maker, ops.Map) or maker.function != "subtract":
            return None
        x, zero = maker.operands
        sizes = [size for size in zero.shape if size != 1]
        by_column = not is_left and sizes == [value.shape[-1]] == [*zero.shape[-1:]] == [*x.shape[-1:]]
        return (
            (x, zero)
            if x.shape == maker.out.shape and self._is_bytes(x) and (by_column or not sizes)
            else None
        )

    def _is_bytes(self, value: Value) -> bool:
        return self._bounds.fits(value, "uint8") or self._bounds.fits(value, "int8")

    def _factor(self, value: Value, is_left: bool, pack: int) -> _Factor:
        if (value, is_left, pack) not in self._factors:
            steps, last = _Steps(value.source), len(value.shape) - 1
            x, zero = self._centred(steps, value, is_left) if pack == 4 else (value, None)
            if is_left:
                narrow = steps.add(
                    ops.Map(steps.new(x.shape, "uint8" if pack == 4 else "int16"), "cast", (x,))
                )
                # From the narrow matrix, so that the wide one need not be stored.
                sums = steps.sums(steps.add(ops.Map(steps.new(x.shape), "cast", (narrow,))), last)
                factor = _Factor(steps.padded(narrow, last, pack), zero, sums)
            else:
                factor = _Factor(steps.packed_rows(x, pack), zero, steps.sums(value, last - 1))
            self._factors[value, is_left, pack] = factor
            self.after[value] += steps
        return self._factors[value, is_left, pack]

    def _centred(self, steps: _Steps, value: Value, is_left: bool) -> tuple[Value, Value | None]:
        """The matrix plus a zero point, in unsigned bytes on the left and signed ones on the right, and that point."""
        found = self._as_bytes(value, is_left)
        assert found is not None
        x, zero = found
        shift = 0 if self._bounds.fits(x, "uint8" if is_left else "int8") else 128 if is_left else -128
        x = steps.add(ops.Reshape(steps.new(value.shape), x))
        if shift:
            x, zero = steps.map("add", x, shift), steps.map("add", zero or steps.number(0), shift)
        if zero is not None:
            zero = steps.add(ops.Reshape(steps.new(zero.shape[-1:] or (1,)), zero))
        return x, zero
