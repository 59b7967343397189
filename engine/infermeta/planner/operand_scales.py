"""Moves a constant factor of a product's right operand to its left one, where that is being computed anyway.

Exported attention scales both its queries and its keys. The keys are a whole cache, which would be copied for that.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import prod

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Function, Op, Value
from infermeta.planner.steps import Steps, before_moves

# Only a factor near 1, so that nothing comes to overflow or underflow that was far from it.
_LEAST, _GREATEST = 2.0**-10, 1.0
_Makers = Mapping[Value, ops.Primitive]


def with_scales_on_the_left(function: Function) -> Function:
    makers = {op.out: op for op in dataflow.all_ops(function.body) if isinstance(op, ops.Primitive)}

    def changed(op: Op) -> list[Op]:
        if not (isinstance(op, ops.MatMul) and op.out.dtype == "float32"):
            return [op]
        (left, left_moves), (right, right_moves) = (before_moves(each, makers) for each in (op.x, op.y))
        if not (_scaled(left, makers) and (found := _scaled(right, makers))):
            return [op]
        steps, (unscaled, factor) = Steps(op.out.source), found
        x = steps.moved(
            steps.map("multiply", left, steps.add(ops.Fill(steps.new((), "float32"), factor))), left_moves
        )
        y = steps.moved(unscaled, right_moves)
        return [*steps, replace(op, x=x, y=y)]

    return replace(function, body=dataflow.without_dead_ops(dataflow.rewritten(function.body, changed)))


def _scaled(value: Value, makers: _Makers) -> tuple[Value, float] | None:
    maker = makers.get(value)
    if not (isinstance(maker, ops.Map) and maker.function == "multiply"):
        return None
    for x, other in (maker.operands, maker.operands[::-1]):
        match makers.get(before_moves(other, makers)[0]):
            case ops.Fill(value=float(factor)):
                pass
            case ops.Weight(out=weight, constant=constant) if prod(weight.shape) == 1:
                factor = float(constant.read().item())
            case _:
                continue
        if x.shape == value.shape and _LEAST <= abs(factor) <= _GREATEST:
            return x, factor
    return None
