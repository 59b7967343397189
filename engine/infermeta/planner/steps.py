"""Writes the ops that a rewrite puts in place of another."""

from collections.abc import Mapping
from dataclasses import replace

from infermeta.ir import ops
from infermeta.ir.ops import Op, Sizes, Value
from infermeta.symbolic.dims import Size


def with_size(sizes: Sizes, axis: int, size: Size) -> Sizes:
    return tuple([size if at == axis % len(sizes) else each for at, each in enumerate(sizes)])


class Steps(list[Op]):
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
        second = self.number(other, x.dtype) if isinstance(other, int) else other
        return self.add(ops.Map(self.new(x.shape, x.dtype), function, (x, second)))

    def cast(self, x: Value, dtype: str) -> Value:
        return self.add(ops.Map(self.new(x.shape, dtype), "cast", (x,)))

    def reshape(self, x: Value, shape: Sizes) -> Value:
        return self.add(ops.Reshape(self.new(shape, x.dtype), x))

    def sums(self, x: Value, *axes: int) -> Value:
        shape = tuple([1 if axis in axes else size for axis, size in enumerate(x.shape)])
        return self.add(ops.Reduce(self.new(shape, x.dtype), "sum", x, axes))

    def pad(self, x: Value, shape: Sizes, filler: Value, starts: Sizes) -> Value:
        if shape == x.shape:
            return x
        return self.add(ops.Pad(self.new(shape, x.dtype), x, filler, starts, (1,) * len(shape)))

    def moved(self, x: Value, moves: list[ops.Reshape | ops.AsStrided]) -> Value:
        """What the same moves make of x."""
        for move in moves:
            x = self.add(replace(move, out=self.new(move.out.shape, x.dtype), x=x))
        return x


def before_moves(
    value: Value, makers: Mapping[Value, ops.Primitive]
) -> tuple[Value, list[ops.Reshape | ops.AsStrided]]:
    """The value from which this one is only reshaped and viewed, and those ops in order."""
    moves: list[ops.Reshape | ops.AsStrided] = []
    while isinstance(maker := makers.get(value), ops.Reshape | ops.AsStrided):
        moves.insert(0, maker)
        value = maker.x
    return value, moves
