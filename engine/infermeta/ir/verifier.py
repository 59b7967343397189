"""What makes a function well formed. Below the IR nothing tests a shape, so a kernel relies on all of this."""

from collections.abc import Iterable, Iterator, Sequence, Set
from math import prod
from typing import NamedTuple

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Block, Function, Op, Sizes, Value
from infermeta.support.dtypes import FLOATS
from infermeta.symbolic.conditions import Truth, all_of, any_of, at_most, below, equal, extremum
from infermeta.symbolic.dims import Dim, Symbol
from infermeta.symbolic.reals import Real, Scalar, symbols_in

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isnan")
_NARROW_WEIGHTS = ("float32", 1), ("float16", 1), ("bfloat16", 1), ("int32", 4), ("int32", 8)
_FOLDS = ("sum", "prod", "max", "min")
_INDICES = ("int32", "int64")
_BINARY = (
    *COMPARISONS[:-1], "add", "subtract", "multiply", "divide", "floor_divide", "remainder", "fmod", "power",
    "atan2", "maximum", "minimum", "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right",
)  # fmt: skip


class MalformedFunction(Exception):
    """A fault of the engine."""


def requirements(op: ops.Primitive) -> Iterator[Truth]:
    """What the op asks of its operands and its output. Each may rely on those before it."""
    out, operands = op.out, dataflow.operands(op)
    yield from _dtypes(op, operands)
    if isinstance(op, ops.Map):
        yield from (_spreads(value.shape, out.shape) for value in operands)
    elif isinstance(op, ops.Reshape):
        yield equal(prod(op.x.shape), prod(out.shape))
    elif isinstance(op, ops.AsStrided):
        yield len(op.axes) == len(op.steps) == len(out.shape) and all(
            -1 <= at < len(op.x.shape) for at in op.axes
        )
        yield _stays_within(out.shape, op.axes, op.steps, op.starts, op.x.shape)
    elif isinstance(op, ops.Pad):
        yield not op.filler.shape and len(op.steps) == len(op.x.shape) == len(out.shape)
        yield _stays_within(op.x.shape, range(len(op.steps)), op.steps, op.starts, out.shape)
    elif isinstance(op, ops.Iota):
        yield len(out.shape) == 1
    elif isinstance(op, ops.Weight):
        yield op.constant.meta.shape == out.shape
    elif not isinstance(op, ops.Fill):
        yield all(len(value.shape) == len(out.shape) for value in operands)
        yield from _of_one_rank(op)


def _dtypes(op: ops.Primitive, operands: tuple[Value, ...]) -> Iterator[bool]:
    dtypes, wanted = [value.dtype for value in operands], op.out.dtype
    if isinstance(op, ops.Map):
        yield len(dtypes) == (3 if op.function == "where" else 2 if op.function in _BINARY else 1)
        yield op.function != "where" or dtypes.pop(0) == "bool"
        yield op.function not in COMPARISONS or wanted == "bool"
        wanted = dtypes[0] if op.function in (*COMPARISONS, "cast") else wanted
    elif isinstance(op, ops.Gather | ops.Scatter):
        yield dtypes.pop(1) in _INDICES
    elif isinstance(op, ops.ArgSort | ops.Iota):
        dtypes = ["int64"]
    elif isinstance(op, ops.MatMul) and wanted == "float32":
        yield (dtypes.pop(), op.pack) in _NARROW_WEIGHTS
    elif isinstance(op, ops.MatMul | ops.Conv) and op.pack != 1:
        yield (wanted, op.pack, dtypes.pop(0)) in (("int32", 2, "int16"), ("int32", 4, "uint8"))
    elif isinstance(op, ops.Weight):
        yield op.constant.meta.dtype == wanted
    elif isinstance(op, ops.Fill) and not isinstance(op.value, int | float):
        yield wanted in ("float32", "float64") or (wanted not in FLOATS and not isinstance(op.value, Real))
    if isinstance(op, ops.Reduce | ops.Scan | ops.Scatter):
        yield op.function in _FOLDS or (op.function == "assign" and isinstance(op, ops.Scatter))
    yield all(dtype == wanted for dtype in dtypes)


def _of_one_rank(op: ops.Primitive) -> Iterator[Truth]:
    shape = op.out.shape
    if isinstance(op, ops.Concat | ops.Gather | ops.Scatter | ops.Scan | ops.ArgSort):
        yield 0 <= op.axis < len(shape)
    match op:
        case ops.Concat():
            yield equal(sum(part.shape[op.axis] for part in op.parts), shape[op.axis])
            yield from (_same(_without(part.shape, op.axis), _without(shape, op.axis)) for part in op.parts)
        case ops.Reduce():
            axes = op.axes + op.open_axes
            yield len(set(axes)) == len(axes) and all(0 <= axis < len(shape) for axis in axes)
            yield _spreads(shape, op.x.shape)
            sizes = enumerate(zip(shape, op.x.shape, strict=True))
            yield all_of(
                [
                    equal(new, 1 if at in op.axes else old)
                    for at, (new, old) in sizes
                    if at not in op.open_axes
                ]
            )
        case ops.MatMul():
            yield len(shape) >= 2
            yield _same((op.x.shape[-2], op.y.shape[-1]), shape[-2:])
            has_headers = op.pack != 1 and op.out.dtype == "float32"
            yield (below if has_headers else equal)(op.x.shape[-1], op.pack * op.y.shape[-2])
            yield from (_spreads(value.shape[:-2], shape[:-2]) for value in (op.x, op.y))
        case ops.Gather():
            yield _spreads(op.index.shape, shape)
            yield _spreads(_without(op.x.shape, op.axis), _without(shape, op.axis))
        case ops.Scatter():
            yield _same(op.x.shape, shape)
            yield _spreads(op.index.shape, op.updates.shape)
            yield _same(_without(op.updates.shape, op.axis), _without(shape, op.axis))
        case ops.Scan() | ops.ArgSort():
            yield _same(op.x.shape, shape)
        case ops.Conv():
            yield from _convolution(op)


def _convolution(op: ops.Conv) -> Iterator[Truth]:
    x, weight, out = op.x.shape, op.weight.shape, op.out.shape
    yield len(out) - 2 == len(op.strides) == len(op.dilations) == len(op.before) == len(op.after) >= 1
    yield all_of([at_most(1, size) for size in (op.groups, *op.strides, *op.dilations, *weight[2:])])
    yield all_of([at_most(0, size) for size in (*op.before, *op.after)])
    yield _same(
        (x[0], weight[0], x[1], weight[0] % op.groups), (out[0], out[1], weight[1] * op.groups * op.pack, 0)
    )
    for at, (stride, dilation) in enumerate(zip(op.strides, op.dilations, strict=True), 2):
        last = (out[at] - 1) * stride + (weight[at] - 1) * dilation
        yield below(last, op.before[at - 2] + x[at] + op.after[at - 2])


def _without(shape: Sizes, axis: int) -> Sizes:
    return shape[:axis] + shape[axis + 1 :]


def _same(first: Sizes, second: Sizes) -> Truth:
    return len(first) == len(second) and all_of(list(map(equal, first, second)))


def _spreads(shape: Sizes, target: Sizes) -> Truth:
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all_of([any_of([equal(a, b), equal(a, 1)]) for a, b in pairs])


def _stays_within(counts: Sizes, axes: Iterable[int], steps: Sizes, starts: Sizes, sizes: Sizes) -> Truth:
    if len(starts) != len(sizes):
        return False
    walks, inside = list(zip(counts, axes, steps, strict=True)), []
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        reaches = [(count - 1) * step for count, at, step in walks if at == axis]
        inside.append(at_most(0, start + sum(extremum("min", reach, 0) for reach in reaches)))
        inside.append(below(start + sum(extremum("max", reach, 0) for reach in reaches), size))
    return any_of([*[equal(count, 0) for count in counts], all_of(inside)])


def scalars_of(op: Op) -> tuple[Scalar, ...]:
    """The formulas in the op's own fields."""
    match op:
        case ops.Fill():
            return (op.value,)
        case ops.AsStrided() | ops.Pad():
            return op.starts + op.steps
        case ops.Conv():
            return *op.strides, *op.dilations, *op.before, *op.after, op.groups
        case ops.Check() | ops.Assume() | ops.If() | ops.Break():
            return (op.condition,)
        case ops.Let():
            return (op.size,)
        case ops.Loop():
            return op.limit, *[each.first for each in op.sizes]
    return ()


def verify(function: Function) -> None:
    """Everything is defined before it is used, and no op has a requirement that is plainly false."""
    dims = [size for value in function.inputs for size in value.shape if isinstance(size, Dim)]
    if not all(isinstance(size.atom, Symbol) for size in dims):
        raise MalformedFunction("a dim of an input is a formula")
    scope = _Scope(set(), set(), function.ranges.keys())
    scope.define("the function", function.inputs, list(set(map(str, dims))))
    _verify_block(function.body, scope)


class _Scope(NamedTuple):
    values: set[Value]
    symbols: set[str]
    ranged: Set[str]

    def nested(self) -> "_Scope":
        return _Scope(set(self.values), set(self.symbols), self.ranged)

    def define(self, maker: str, values: Sequence[Value], symbols: Sequence[str]) -> None:
        expected = len(self.values) + len(values) + len(self.symbols) + len(symbols)
        self.values.update(values)
        self.symbols.update(symbols)
        if len(self.values) + len(self.symbols) != expected:
            raise MalformedFunction(f"{maker} defines something twice")
        if unknown := {name for name in symbols if name not in self.ranged}:
            raise MalformedFunction(f"the symbols {sorted(unknown)} have no range")
        sizes = [size for value in values for size in value.shape]
        if any(isinstance(size, int) and size < 0 for size in sizes):
            raise MalformedFunction(f"{maker} has a negative size")
        self.require(maker, (), sizes)

    def require(self, user: str, read: Iterable[Value], scalars: Iterable[Scalar]) -> None:
        if not self.values.issuperset(read):
            raise MalformedFunction(f"{user} reads a value that is not defined there")
        if unbound := {name for scalar in scalars for name in symbols_in(scalar)} - self.symbols:
            raise MalformedFunction(f"{user} uses the unbound symbols {sorted(unbound)}")


def _verify_block(block: Block, scope: _Scope, in_loop: bool = False) -> None:
    for op in block.ops:
        name = type(op).__name__
        scope.require(name, dataflow.operands(op), scalars_of(op))
        if not _is_well_typed(op, in_loop):
            raise MalformedFunction(f"the operands of {name} do not fit it: {op}")
        for inner in dataflow.blocks(op):
            within = scope.nested()
            if isinstance(op, ops.Loop):
                state = [each.inside for each in op.carried]
                within.define(name, state, [op.turn, *[each.inside for each in op.sizes]])
            _verify_block(inner, within, isinstance(op, ops.Loop))
        scope.define(name, dataflow.outputs(op), dataflow.bound_symbols(op))
    scope.require("a block's end", block.results, block.sizes)


def _may_match(given: Sequence[Value], taken: Sequence[Value], extra_axes: int = 0) -> bool:
    """Only plain numbers are compared, as a symbol may be bound anew between the two."""
    return len(given) == len(taken) and all(
        (first.dtype, len(first.shape) + extra_axes) == (second.dtype, len(second.shape))
        and all(
            a == b or isinstance(a, Dim) or isinstance(b, Dim)
            for a, b in zip(first.shape, second.shape[extra_axes:], strict=True)
        )
        for first, second in zip(given, taken, strict=True)
    )


def _is_well_typed(op: Op, in_loop: bool) -> bool:
    match op:
        case ops.Primitive():
            return all(truth is not False for truth in requirements(op))
        case ops.Read():
            return (
                op.x.dtype in ("int64", "float64") and equal(prod(op.x.shape), len(op.symbols)) is not False
            )
        case ops.If():
            arms = dataflow.blocks(op)
            return all(
                _may_match(arm.results, op.outputs) and len(arm.sizes) == len(op.symbols) for arm in arms
            )
        case ops.Loop():
            state, width = [each.inside for each in op.carried], len(op.carried)
            return (
                all(_may_match((each.first, each.last), (each.inside, each.inside)) for each in op.carried)
                and _may_match(op.body.results[:width], state)
                and _may_match(op.body.results[width:], op.stacked, 1)
                and len(op.body.sizes) == len(op.sizes)
            )
    return in_loop or not isinstance(op, ops.Break)
