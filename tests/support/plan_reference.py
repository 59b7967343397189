"""What a function of the IR means: each op in turn, with NumPy, apart from the planner and from any compiler.

Floats are computed in float64, and each op rounds its result to its dtype.
"""

import itertools
import math

import numpy as np
import scipy.special

from infermeta.ir import dataflow, ops
from infermeta.support.dtypes import FLOATS, numpy_dtype
from infermeta.symbolic import spans
from infermeta.symbolic.conditions import holds
from infermeta.symbolic.dims import Dim, evaluate
from infermeta.symbolic.reals import value_of


def _truncating_divide(a, b):
    if a.dtype.kind == "f":
        return a / b
    return np.where(b == 0, 0, (a - np.fmod(a, b)) // b)


def _power(a, b):
    if a.dtype.kind != "i":
        return a**b
    return np.where(b >= 0, a ** np.maximum(b, 0), np.where(np.abs(a) == 1, a ** (b & 1), 0))


_FUNCTIONS = {
    "cast": lambda a: a,
    "erf": scipy.special.erf,
    "sigmoid": scipy.special.expit,
    "round": lambda a: np.rint(a) if a.dtype.kind == "f" else a,
    "divide": _truncating_divide,
    "power": _power,
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}
_FOLDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def is_float(array):
    return array.dtype.name in FLOATS


def widened(array):
    return array.astype(np.float64) if is_float(array) else array


def run_function(function, arrays):
    """The results, or the error of the first check or index that fails."""
    return Reference(function, arrays).results


class _Broken(Exception):
    """A Break has ended the turn."""


class Reference:
    """One call. `values` and `sizes` keep what each value and each symbol was last."""

    def __init__(self, function, arrays):
        self.values, self.sizes, self._ranges = {}, {}, function.ranges
        for value, array in zip(function.inputs, arrays, strict=True):
            for size, number in zip(value.shape, array.shape, strict=True):
                if isinstance(size, Dim) and str(size) not in self.sizes:
                    self._bind([str(size)], [number])
        self._define(function.inputs, arrays)
        with np.errstate(all="ignore"):
            self.results, _ = self._block(function.body)

    def _numbers(self, sizes):
        return tuple(evaluate(size, self.sizes) for size in sizes)

    def _bind(self, symbols, numbers):
        for name, number in zip(symbols, numbers, strict=True):
            assert spans.contains(self._ranges[name], number), f"{name} = {number} is out of its range"
            self.sizes[name] = number

    def _define(self, values, arrays):
        for value, array in zip(values, arrays, strict=True):
            assert (array.shape, array.dtype.name) == (self._numbers(value.shape), value.dtype), value
            self.values[value] = array

    def _block(self, block):
        for op in block.ops:
            self._op(op)
        return [self.values[value] for value in block.results], self._numbers(block.sizes)

    def _op(self, op):
        operands = [self.values[value] for value in dataflow.operands(op)]
        match op:
            case ops.Primitive():
                result = self._primitive(op, self._numbers(op.out.shape), *map(widened, operands))
                self._define([op.out], [np.asarray(result).astype(numpy_dtype(op.out.dtype))])
            case ops.Check() | ops.Assume():
                if not holds(op.condition, self.sizes):
                    raise op.error(self.sizes)
            case ops.Let():
                self._bind([op.symbol], self._numbers([op.size]))
            case ops.Read():
                self._bind(op.symbols, operands[0].flatten().view(np.int64).tolist())
            case ops.Break():
                if holds(op.condition, self.sizes):
                    raise _Broken
            case ops.If():
                results, sizes = self._block(op.then if holds(op.condition, self.sizes) else op.otherwise)
                self._bind(op.symbols, sizes)
                self._define(op.outputs, results)
            case ops.Loop():
                self._loop(op, operands)
            case ops.Extern():
                outputs = [self._empty(value) for value in op.outputs]
                op.kernel(*[array.copy() for array in operands], *outputs)
                self._define(op.outputs, outputs)

    def _empty(self, value):
        return np.empty(self._numbers(value.shape), numpy_dtype(value.dtype))

    def _loop(self, op, state):
        sizes, turns = self._numbers([each.first for each in op.sizes]), []
        for turn in range(evaluate(op.limit, self.sizes)):
            self._bind([op.turn, *[each.inside for each in op.sizes]], [turn, *sizes])
            self._define([each.inside for each in op.carried], state)
            try:
                results, sizes = self._block(op.body)
            except _Broken:
                break
            state = results[: len(state)]
            turns.append(results[len(state) :])
        self._bind([op.count, *[each.last for each in op.sizes]], [len(turns), *sizes])
        stacks = map(np.stack, zip(*turns, strict=True)) if turns else map(self._empty, op.stacked)
        self._define(dataflow.outputs(op), [*state, *stacks])

    def _primitive(self, op, shape, *arrays):
        x, numbers = arrays[0] if arrays else None, self._numbers
        match op:
            case ops.Weight():
                return op.constant.read()
            case ops.Fill():
                return np.full(shape, value_of(op.value, self.sizes))
            case ops.Iota():
                return np.arange(*shape)
            case ops.Map():
                return np.broadcast_to(
                    (_FUNCTIONS.get(op.function) or getattr(np, op.function))(*arrays), shape
                )
            case ops.Reshape():
                return x.reshape(shape)
            case ops.AsStrided():
                places = _walk(shape, op.axes, numbers(op.steps), numbers(op.starts))
                return np.broadcast_to(x[places], shape)
            case ops.Concat():
                return np.concatenate(arrays, op.axis)
            case ops.Pad():
                result = np.full(shape, arrays[1])
                result[_walk(x.shape, range(x.ndim), numbers(op.steps), numbers(op.starts))] = x
                return result
            case ops.Reduce():
                axes = (*op.axes, *[axis for axis in op.open_axes if shape[axis] == 1])
                start = _identity(op.function, x.dtype)
                return _FOLDS[op.function].reduce(x, axes, x.dtype, keepdims=True, initial=start)
            case ops.MatMul(pack=4 | 8) if op.out.dtype == "float32":
                return np.broadcast_to(x @ _dequantised(arrays[1], op.pack, x.shape[-1]), shape)
            case ops.MatMul(pack=2 | 4):
                return np.broadcast_to(x.astype(np.int32) @ _unpacked(arrays[1], -2, op.pack), shape)
            case ops.MatMul():
                return np.broadcast_to(x @ arrays[1], shape)
            case ops.Gather():
                spread = np.broadcast_to(x, (*shape[: op.axis], x.shape[op.axis], *shape[op.axis + 1 :]))
                return spread[_indexed(op, x, arrays[1], shape)]
            case ops.Scatter():
                result, updates = x.copy(), arrays[2]
                places = _indexed(op, x, arrays[1], updates.shape)
                if op.function == "assign":
                    result[places] = updates
                else:
                    _FOLDS[op.function].at(result, places, updates)
                return result
            case ops.Scan():
                return _FOLDS[op.function].accumulate(x, op.axis, x.dtype)
            case ops.ArgSort():
                ranks = np.unique(x, return_inverse=True)[1].reshape(shape)
                return np.argsort(-ranks if op.descending else ranks, op.axis, stable=True)
        settings = map(numbers, (op.strides, op.dilations, op.before, op.after))
        weight = _unpacked(arrays[1], 1, op.pack) if op.pack != 1 else arrays[1]
        return _convolution(shape, x, weight, *settings, *numbers([op.groups]))


def _unpacked(words, axis, pack):
    return (
        np.ascontiguousarray(words.swapaxes(-1, axis))
        .view(f"i{4 // pack}")
        .swapaxes(-1, axis)
        .astype(np.int32)
    )


def _dequantised(words, pack, depth):
    *batch, rows, columns = words.shape
    blocks, bits = words.reshape(*batch, (rows - depth // pack) // 2, -1, 1, columns), 32 // pack
    levels = blocks[..., 2:, :, :] >> np.arange(0, 32, bits)[:, None] & (1 << bits) - 1
    weight = (levels - blocks[..., 1:2, :, :]) * blocks[..., :1, :, :].view(np.float32)
    return weight.reshape(*batch, depth, columns)


def _identity(function, dtype):
    if function in ("sum", "prod"):
        return dtype.type(function == "prod")
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if function == "max" else np.iinfo(dtype).max
    return function == "min" if dtype.kind == "b" else -np.inf if function == "max" else np.inf


def _walk(counts, axes, steps, starts):
    places = [np.full(counts, start) for start in starts]
    for along, axis, step in zip(np.indices(counts), axes, steps, strict=True):
        if axis >= 0:
            places[axis] += along * step
    assert all(np.all(place >= 0) for place in places), "NumPy would count these from the end"
    return tuple(places)


def _indexed(op, x, index, shape):
    size = x.shape[op.axis]
    for bad in index[(index < -size) | (index >= size)]:
        raise op.origin.index_error(int(bad), size)
    places = list(np.indices(shape))
    places[op.axis] = np.broadcast_to(index, shape)
    return tuple(places)


def _convolution(shape, x, weight, strides, dilations, before, after, groups):
    padded, (batch, filters, *space) = np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)]), shape
    result = np.zeros((batch, groups, filters // groups, math.prod(space)))
    for tap in itertools.product(*map(range, weight.shape[2:])):
        walks = zip(tap, dilations, strides, space, strict=True)
        window = padded[(..., *(slice(at * gap, at * gap + size * by, by) for at, gap, by, size in walks))]
        taps = weight[(..., *tap)].reshape(groups, filters // groups, weight.shape[1])
        result += taps @ window.reshape(batch, groups, weight.shape[1], math.prod(space))
    return result.reshape(shape)
