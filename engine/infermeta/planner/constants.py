"""Computes, once, what depends on weights alone. A value whose size is a formula stays an ordinary op."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import prod

from infermeta.graph.model import Constant
from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Block, Function, Op, Value
from infermeta.ir.verifier import scalars_of

# These cost nothing at run time, and folding one would make a copy.
_FREE = (ops.Weight, ops.Fill, ops.Iota, ops.Reshape, ops.AsStrided)
# It gives the results of a function that has no input.
Run = Callable[[Function], list[Constant]]


def static_makers(function: Function) -> dict[Value, ops.Primitive]:
    """The op that makes each value that is the same in every call, in order."""
    makers: dict[Value, ops.Primitive] = {}
    outermost = set(function.body.ops)
    for op in dataflow.all_ops(function.body):
        # An index may be out of range in a block that never runs.
        may_fail = isinstance(op, ops.Gather | ops.Scatter) and op not in outermost
        is_given = not may_fail and all(value in makers for value in dataflow.operands(op))
        if is_given and isinstance(op, ops.Primitive) and _is_static(op):
            makers[op.out] = op
    return makers


def fold_constants(function: Function, run: Run) -> Function:
    makers, weighty = static_makers(function), set[Value]()
    wanted = list(function.body.results)
    for op in dataflow.all_ops(function.body):
        operands = dataflow.operands(op)
        if not (isinstance(op, ops.Primitive) and op.out in makers):
            wanted += [*operands, *[value for block in dataflow.blocks(op) for value in block.results]]
        elif isinstance(op, ops.Weight) or not weighty.isdisjoint(operands):
            weighty.add(op.out)
    folded: dict[Value, None] = {}
    while wanted:
        value = wanted.pop()
        if value in weighty and _is_free(makers[value], makers):
            wanted += dataflow.operands(makers[value])
        elif value in weighty:
            folded[value] = None
    if not folded:
        return function
    part = dataflow.without_dead_ops(Block(list(makers.values()), tuple(folded)))
    constants = dict(zip(folded, run(Function((), part, {})), strict=True))

    def as_weight(op: Op) -> list[Op]:
        return [
            ops.Weight(op.out, constants[op.out])
            if isinstance(op, ops.Primitive) and op.out in constants
            else op
        ]

    return replace(function, body=dataflow.without_dead_ops(dataflow.rewritten(function.body, as_weight)))


def _is_static(op: ops.Primitive) -> bool:
    return all(isinstance(number, int | float) for number in (*op.out.shape, *scalars_of(op)))


def _is_free(op: ops.Primitive, makers: Mapping[Value, ops.Primitive]) -> bool:
    """Not so a reshape that would have to copy a view in each call, unless it keeps a broadcast small."""
    if isinstance(op, ops.Reshape) and isinstance(view := makers[op.x], ops.AsStrided):
        ours, theirs = ([size for size in value.shape if size != 1] for value in (op.out, op.x))
        return len(ours) >= len(theirs) or prod(op.x.shape) != prod(view.x.shape)
    return isinstance(op, _FREE)
