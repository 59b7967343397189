"""Builds functions of the IR by hand, and holds what they give against the reference."""

from dataclasses import replace

import numpy as np

from infermeta.graph.model import Constant, InMemory
from infermeta.ir import ops
from infermeta.ir.dataflow import without_dead_ops
from infermeta.ir.ops import Block, Function, Origin, Value
from infermeta.ir.verifier import COMPARISONS, verify
from infermeta.language.evaluate.guards import Complaint, Site
from infermeta.meta import raw_meta
from infermeta.planner.constants import fold_constants
from infermeta.planner.planner import make_plan
from infermeta.runtime import devices
from infermeta.runtime.executable import build
from infermeta.support.dtypes import FLOATS, numpy_dtype
from infermeta.symbolic.conditions import choice, equal
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.spans import EVERYTHING, NATURALS
from support.plan_reference import Reference, is_float, run_function, widened


def sample(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    if dtype in FLOATS:
        return np.asarray(rng.standard_normal(shape)).astype(numpy_dtype(dtype))
    return np.asarray(rng.integers(0, 2, shape) if dtype == "bool" else rng.integers(-9, 10, shape)).astype(
        dtype
    )


def assert_close(actual, expected, scale=1):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if not is_float(expected):
        np.testing.assert_array_equal(actual, expected)
        return
    bound = (
        scale * {"float64": 1e-12, "float32": 2e-6, "float16": 2e-3, "bfloat16": 2e-2}[expected.dtype.name]
    )
    np.testing.assert_allclose(widened(actual), widened(expected), rtol=bound, atol=bound)


def with_axis(shape, axis, size):
    return shape[:axis] + (size,) + shape[axis + 1 :]


def _constant(array):
    return Constant(raw_meta(array.shape, array.dtype.name), InMemory(array))


def by_reference(part):
    """The results of a function that has no input, as constants."""
    verify(part)
    return list(map(_constant, run_function(part, [])))


def folded(function):
    return fold_constants(function, by_reference)


def _broadcast(*shapes):
    """Of two different formulas, one must be 1 in the call, unless they are equal there."""
    sizes = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(sizes) - len(shape)):
            sizes[axis] = (
                size if sizes[axis] == 1 else sizes[axis] if size == 1 else _joined(sizes[axis], size)
            )
    return tuple(sizes)


def _joined(first, second):
    return second if isinstance(second, int) else choice(equal(first, 1), second, first)


class _Expected(dict):
    """The reference's array for each value, once every input has one."""

    def __init__(self, builder):
        self._builder = builder

    def __missing__(self, value):
        self.update(Reference(self._builder.written(), [self[each] for each in self._builder.inputs]).values)
        assert value in self
        return self[value]


class Builder:
    """A size is a number or a formula. `hints` has a number for each symbol that an input may have."""

    def __init__(self):
        self.inputs, self.ops, self.ranges, self.hints = [], [], {}, {}
        self.expected = _Expected(self)

    def add(self, kind, shape, dtype, *fields):
        self.ops.append(kind(Value(tuple(shape), dtype, "test." + kind.__name__.lower()), *fields))
        return self.ops[-1].out

    # Sizes

    def _name(self, prefix, spans):
        name = f"{prefix}{len(self.ranges)}"
        self.ranges[name] = spans
        return name

    def symbols(self, names, spans=NATURALS, hint=5):
        self.ranges |= dict.fromkeys(names.split(), spans)
        self.hints |= dict.fromkeys(names.split(), hint)
        return [symbol(name) for name in names.split()]

    def require(self, condition, *message, check="fits", error="ValueError"):
        self.ops.append(
            ops.Check(condition, Site("test.check", "node", ()), Complaint(check, error, message))
        )

    def assume(self, condition):
        self.ops.append(ops.Assume(condition))

    def let(self, size, spans=NATURALS):
        self.ops.append(ops.Let(self._name("let", spans), size))
        return symbol(self.ops[-1].symbol)

    def read(self, x, count=1, spans=EVERYTHING):
        self.ops.append(ops.Read(x, tuple(self._name("read", spans) for _ in range(count))))
        return list(map(symbol, self.ops[-1].symbols))

    # Tensors

    def input(self, array):
        value = self.parameter(array.shape, array.dtype.name)
        self.expected[value] = array
        return value

    def parameter(self, shape, dtype="float32"):
        """An input that has no array until the call."""
        self.inputs.append(Value(tuple(shape), dtype))
        return self.inputs[-1]

    def constant(self, array):
        return self.add(ops.Weight, array.shape, array.dtype.name, _constant(array))

    def fill(self, value, dtype="float32", shape=()):
        return self.add(ops.Fill, shape, dtype, value)

    def iota(self, size, dtype="int64"):
        positions = self.add(ops.Iota, (size,), "int64")
        return positions if dtype == "int64" else self.cast(positions, dtype)

    def map(self, function, *inputs, shape=None):
        shape = _broadcast(*[value.shape for value in inputs]) if shape is None else shape
        return self.add(
            ops.Map, shape, "bool" if function in COMPARISONS else inputs[-1].dtype, function, inputs
        )

    def cast(self, x, dtype):
        return self.add(ops.Map, x.shape, dtype, "cast", (x,))

    def reshape(self, x, *shape):
        return self.add(ops.Reshape, shape, x.dtype, x)

    def view(self, x, shape, axes, steps, starts):
        return self.add(ops.AsStrided, shape, x.dtype, x, tuple(axes), tuple(steps), tuple(starts))

    def transpose(self, x, *axes):
        return self.view(x, [x.shape[axis] for axis in axes], axes, [1] * len(axes), [0] * len(axes))

    def slice(self, x, axis, start, size, step=1):
        rank = len(x.shape)
        steps, starts = with_axis((1,) * rank, axis, step), with_axis((0,) * rank, axis, start)
        return self.view(x, with_axis(x.shape, axis, size), range(rank), steps, starts)

    def concat(self, axis, *parts):
        shape = with_axis(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return self.add(ops.Concat, shape, parts[0].dtype, parts, axis)

    def pad(self, x, filler, shape, starts, steps):
        return self.add(ops.Pad, shape, x.dtype, x, filler, tuple(starts), tuple(steps))

    def reduce(self, function, x, *axes):
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        return self.add(ops.Reduce, shape, x.dtype, function, x, tuple(sorted(axes)))

    def reduce_to(self, function, x, shape):
        """Undoes a broadcast of the shape."""
        differing = [axis for axis, size in enumerate(shape) if size != x.shape[axis]]
        axes = tuple(axis for axis in differing if shape[axis] == 1)
        open_axes = tuple(axis for axis in differing if axis not in axes)
        return self.add(ops.Reduce, shape, x.dtype, function, x, axes, open_axes)

    def matmul(self, x, y, batch=None):
        batch = _broadcast(x.shape[:-2], y.shape[:-2]) if batch is None else batch
        return self.add(ops.MatMul, (*batch, x.shape[-2], y.shape[-1]), x.dtype, x, y)

    def gather(self, x, index, axis, shape=None):
        shape = _broadcast(with_axis(x.shape, axis, 1), index.shape) if shape is None else shape
        return self.add(ops.Gather, shape, x.dtype, x, index, axis, Origin("test.gather", "node"))

    def scatter(self, function, x, index, updates, axis):
        origin = Origin("test.scatter", "node")
        return self.add(ops.Scatter, x.shape, x.dtype, function, x, index, updates, axis, origin)

    def scan(self, function, x, axis):
        return self.add(ops.Scan, x.shape, x.dtype, function, x, axis)

    def argsort(self, x, axis, descending):
        return self.add(ops.ArgSort, x.shape, "int64", x, axis, descending)

    def conv(self, x, weight, strides, dilations, groups, before, after):
        axes = zip(x.shape[2:], weight.shape[2:], strides, dilations, before, after, strict=True)
        space = [(a + size + b - (taps - 1) * gap - 1) // by + 1 for size, taps, by, gap, a, b in axes]
        shape = (x.shape[0], weight.shape[0], *space)
        return self.add(ops.Conv, shape, x.dtype, x, weight, strides, dilations, before, after, groups)

    def extern(self, kernel, inputs, *types):
        """`types` has the shape and the dtype of each output."""
        outputs = tuple(Value(shape, dtype) for shape, dtype in types)
        self.ops.append(ops.Extern(kernel.__name__, kernel, tuple(inputs), outputs))
        return outputs

    # Control flow. A body is a Python function that gives a list of values and sizes, the values first.

    def _block(self, body, *arguments):
        outer, self.ops = self.ops, []
        given = body(*arguments)
        values = tuple(each for each in given if isinstance(each, Value))
        block, self.ops = Block(self.ops, values, tuple(given[len(values) :])), outer
        return block

    def branch(self, condition, then, otherwise):
        """Gives the values and sizes of the arm that runs. A dim on which the arms differ is a new symbol."""
        first, second = self._block(then), self._block(otherwise)
        symbols = [self._name("size", EVERYTHING) for _ in first.sizes]
        sizes = list(map(symbol, symbols))

        def joined(a, b):
            if a == b:
                return a
            first.sizes, second.sizes = (*first.sizes, a), (*second.sizes, b)
            symbols.append(self._name("size", NATURALS))
            return symbol(symbols[-1])

        pairs = zip(first.results, second.results, strict=True)
        outputs = tuple(Value(tuple(map(joined, a.shape, b.shape)), a.dtype) for a, b in pairs)
        self.ops.append(ops.If(condition, first, second, outputs, tuple(symbols)))
        return [*outputs, *sizes]

    def loop(self, limit, body, values=(), sizes=(), changing=()):
        """`body(turn, *values, *sizes)` gives the next values, the items to stack and the next sizes.

        The result has those three too, and then the count. `changing` has a (value's position, axis) for each dim
        that changes from turn to turn.
        """
        turn, count = self._name("turn", NATURALS), self._name("count", NATURALS)
        firsts = [(size, EVERYTHING) for size in sizes]
        firsts += [(values[at].shape[axis], NATURALS) for at, axis in changing]
        carried_sizes = [
            ops.CarriedSize(size, self._name("inside", spans), self._name("last", spans))
            for size, spans in firsts
        ]
        carried = [ops.CarriedValue(x, Value(x.shape, x.dtype), Value(x.shape, x.dtype)) for x in values]
        for (at, axis), size in zip(changing, carried_sizes[len(sizes) :], strict=True):
            for value, name in zip(carried[at][1:], size[1:], strict=True):
                value.shape = with_axis(value.shape, axis, symbol(name))
        given = carried_sizes[: len(sizes)]
        state = [each.inside for each in carried] + [symbol(each.inside) for each in given]
        block = self._block(body, symbol(turn), *state)
        block.sizes += tuple(block.results[at].shape[axis] for at, axis in changing)
        stacked = tuple(Value((symbol(count), *x.shape), x.dtype) for x in block.results[len(carried) :])
        self.ops.append(ops.Loop(turn, limit, count, tuple(carried), tuple(carried_sizes), block, stacked))
        return [
            *[each.last for each in carried],
            *stacked,
            *[symbol(each.last) for each in given],
            symbol(count),
        ]

    def break_if(self, condition):
        self.ops.append(ops.Break(condition))

    # Functions

    def written(self, *outputs):
        return Function(tuple(self.inputs), Block(list(self.ops), outputs), dict(self.ranges))

    def function(self, *outputs):
        """Without its dead ops. It is verified before and after each pass."""
        written = self.written(*outputs)
        verify(written)
        function = replace(written, body=without_dead_ops(written.body))
        verify(function)
        verify(folded(function))
        return function

    def plan(self, *outputs):
        return make_plan(self.function(*outputs), self.hints)

    def build(self, *outputs, device="cpu"):
        return build(self.function(*outputs), devices.backend(device), self.hints)

    def run(self, *outputs, device="cpu"):
        arrays = [devices.to_device(self.expected[value], device) for value in self.inputs]
        return [devices.to_numpy(result) for result in self.build(*outputs, device=device)(*arrays)]

    def check(self, *outputs, scale=1, device="cpu"):
        for value, result in zip(outputs, self.run(*outputs, device=device), strict=True):
            assert_close(result, self.expected[value], scale)
