"""The least and the greatest element that an integer tensor can have, from the ops that make it."""

from math import prod

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Function, Value
from infermeta.support.dtypes import INTEGER_RANGES

_Bounds = tuple[int, int]
# So small a weight may be a zero point, and is worth reading. So is any of bytes, which may have a reduced range.
_MOST_READ = 1 << 14
_MOVES = (ops.Reshape, ops.AsStrided, ops.Concat, ops.Pad)


class IntegerBounds:
    def __init__(self, function: Function) -> None:
        self._known: dict[Value, _Bounds] = {}
        for op in dataflow.all_ops(function.body):
            if isinstance(op, ops.Primitive) and op.out.dtype in INTEGER_RANGES:
                found = _bounds(op, list(map(self.of, dataflow.operands(op))))
                if found and _fits(found, op.out.dtype):
                    self._known[op.out] = found

    def fits(self, value: Value, dtype: str) -> bool:
        return _fits(self.of(value), dtype)

    def largest(self, value: Value) -> int:
        return max(map(abs, self.of(value)))

    def of(self, value: Value) -> _Bounds:
        """A float may be cast to anything."""
        widest = (0, 1) if value.dtype == "bool" else INTEGER_RANGES.get(value.dtype, (-(1 << 64), 1 << 64))
        return self._known.get(value, widest)


def _fits(bounds: _Bounds, dtype: str) -> bool:
    return INTEGER_RANGES[dtype][0] <= bounds[0] and bounds[1] <= INTEGER_RANGES[dtype][1]


def _is_worth_reading(weight: Value) -> bool:
    count = prod(size for size in weight.shape if isinstance(size, int))
    return count > 0 and (count <= _MOST_READ or weight.dtype in ("int8", "uint8"))


def _bounds(op: ops.Primitive, given: list[_Bounds]) -> _Bounds | None:
    """Of the op's elements, if none wraps."""
    if isinstance(op, _MOVES):
        return min(low for low, _ in given), max(high for _, high in given)
    match op, given:
        case ops.Weight(), _ if _is_worth_reading(op.out):
            elements = op.constant.read()
            return int(elements.min()), int(elements.max())
        case ops.Fill(value=int(number)), _:
            return number, number
        case ((ops.Gather() | ops.Map(function="cast")), [x, *_]):
            return x
        case ops.Map(function="add"), [x, y]:
            return x[0] + y[0], x[1] + y[1]
        case ops.Map(function="subtract"), [x, y]:
            return x[0] - y[1], x[1] - y[0]
    return None
