"""Finds the float32 products whose weight is widened from 16-bit floats or from quantised levels, and keeps it narrow.

Folding would store the wide weight, which takes up to eight times the memory, and as much more time to read.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from infermeta.graph.model import Constant, Converted, InMemory
from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Block, Function, Op, Value
from infermeta.meta import raw_meta
from infermeta.planner.constants import Run, static_makers
from infermeta.planner.steps import Steps, before_moves
from infermeta.support.dtypes import INTEGER_RANGES

# A smaller weight stays in cache, where the wide one is faster.
SMALLEST_WEIGHT = 1 << 16
_BLOCK_LENGTHS = (128, 64, 32, 16)
_Makers = Mapping[Value, ops.Primitive]


def with_narrow_weights(function: Function, run: Run) -> Function:
    makers = static_makers(function)
    in_blocks = cache(lambda y: _in_blocks(y, makers, run))

    def changed(op: Op) -> list[Op]:
        if not (
            isinstance(op, ops.MatMul) and op.out.dtype == "float32" and op.y in makers and op.x not in makers
        ):
            return [op]
        if prod(size for size in op.y.shape[-2:] if isinstance(size, int)) < SMALLEST_WEIGHT:
            return [op]
        steps, (source, moves) = Steps(op.out.source), before_moves(op.y, makers)
        match makers[source]:
            case ops.Map(function="cast", operands=[Value(dtype="float16" | "bfloat16") as halves]):
                return _with(steps, op, steps.moved(halves, moves), 1)
        if found := in_blocks(op.y):
            constant, pack = found
            return _with(steps, op, steps.add(ops.Weight(steps.new(constant.read().shape), constant)), pack)
        return [op]

    return replace(function, body=dataflow.without_dead_ops(dataflow.rewritten(function.body, changed)))


def _with(steps: Steps, product: ops.MatMul, y: Value, pack: int) -> list[Op]:
    return [*steps, replace(product, y=y, pack=pack)]


def _is_whole(value: Value, makers: _Makers) -> bool:
    """Whether it looks like integer levels, less a zero point. Only its elements can show that it is."""
    match makers[before_moves(value, makers)[0]]:
        case ops.Map(function="cast" | "subtract", operands=[x, *_]):
            return x.dtype in INTEGER_RANGES or _is_whole(x, makers)
        case ops.Weight(constant=Constant(read=Converted())):
            return True
    return False


def _in_blocks(y: Value, makers: _Makers, run: Run) -> tuple[Constant, int] | None:
    """The weight in the form that `ops.MatMul` describes, and its pack, if that holds it exactly."""
    source, moves = before_moves(y, makers)
    maker = makers[source]
    if not (isinstance(maker, ops.Map) and maker.function == "multiply"):
        return None
    levels, scales = sorted(maker.operands, key=lambda value: not _is_whole(value, makers))
    if not _is_whole(levels, makers) or levels.shape != source.shape:
        return None
    steps = Steps(y.source)
    spread = steps.add(ops.Map(steps.new(source.shape, scales.dtype), "cast", (scales,)))
    results = steps.moved(levels, moves), steps.moved(spread, moves)
    part = dataflow.without_dead_ops(Block([*makers.values(), *steps], results))
    whole, factors = (np.asarray(each.read(), np.float32) for each in run(Function((), part, {})))
    found = _encoded(whole, factors)
    return found and (Constant(raw_meta(found[0].shape, "int32"), InMemory(found[0])), found[1])


def _encoded(
    levels: NDArray[np.float32], scales: NDArray[np.float32]
) -> tuple[NDArray[np.int32], int] | None:
    *batch, depth, columns = levels.shape
    if not (np.abs(levels).max() < 1 << 15 and np.array_equal(whole := levels.astype(np.int16), levels)):
        return None
    for length in [each for each in _BLOCK_LENGTHS if depth % each == 0]:
        by_block, factors = (each.reshape(*batch, -1, length, columns) for each in (whole, scales))
        if not np.all(factors == factors[..., :1, :]):
            continue
        lowest = by_block.min(axis=-2, keepdims=True)
        fields = (by_block - lowest).view(np.uint16)
        if (most := fields.max()) > 255:
            return None
        pack = 8 if most < 16 else 4
        words = np.zeros((*fields.shape[:-2], length // pack, columns), np.uint32)
        for at in range(pack):
            words |= fields[..., at::pack, :].astype(np.uint32) << at * 32 // pack
        parts = factors[..., :1, :].view(np.int32), -lowest.astype(np.int32), words.view(np.int32)
        return np.concatenate(parts, axis=-2).reshape(*batch, -1, columns), pack
    return None
