"""Rewrites the ops of one segment as work on views, so that reshapes, slices, broadcasts and fills cost nothing.

What is left is elementwise work and reductions, which fusion then gathers, and the launches that stand alone. The
function `copy` writes its input into a view, which is how concat, pad and the outputs are made.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from math import gcd, prod
from typing import NamedTuple

from infermeta.graph.model import Constant
from infermeta.ir import ops
from infermeta.ir.ops import Sizes, Value
from infermeta.planner import launches
from infermeta.planner.axis_order import convolved_inner_axis, inner_axis
from infermeta.planner.launches import Element, Unfused, identity
from infermeta.planner.layout import POSITIONS, View, dense, permuted, row_major, with_last
from infermeta.planner.plan import Allocation
from infermeta.planner.proofs import Prover
from infermeta.planner.repeats import reading_source
from infermeta.support.dtypes import FLOATS
from infermeta.symbolic.conditions import at_most, below, choice, equal, negate
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.reals import Scalar

_MOST_PIECES = 16
# From so many elements on, only the margins of a padded tensor are filled.
_LARGE = 1 << 14
_POWERS: dict[object, str] = {2: "square", 3: "cube", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}


class Fusible(NamedTuple):
    """A map, whose inputs have the output's shape, or with `axes` a reduction, which may be `open`."""

    function: str
    inputs: tuple[View[Size], ...]
    out: View[Size]
    axes: tuple[int, ...] = ()
    open: bool = False


class _Piece(NamedTuple):
    """Element i of `x` stands at `starts + i * steps` in a larger tensor."""

    x: View[Size]
    starts: Sizes
    steps: Sizes


class Buffers:
    """What the segments of a plan share."""

    def __init__(self) -> None:
        self.numbers: Iterator[int] = count()
        self.views: dict[Value, View[Size]] = {}
        # Buffers that are no memory, as they hold one number throughout.
        self.scalars: dict[int, Element] = {}
        self.constants: dict[Constant, int] = {}
        # Buffers that are not row-major.
        self.turned: set[int] = set()


class Rewriter:
    def __init__(self, buffers: Buffers, prover: Prover, uses: Counter[Value], channels_last: bool) -> None:
        # Each with the node that it is for.
        self.work: list[tuple[Fusible | Unfused[Size], str]] = []
        self.allocations: dict[int, Allocation] = {}
        # Buffers that are written in parts, or more than once.
        self.pieced: set[int] = set()
        self._source = ""
        self._buffers, self._prover, self._uses = buffers, prover, uses
        self._channels_last, self.turned = channels_last, buffers.turned
        # The broadcast view that each such buffer is a dense copy of.
        self._repeated: dict[int, View[Size]] = {}
        self._among_zeros: dict[Value, list[_Piece]] = {}
        # The value that each buffer was last written for. A scatter takes over one that nothing else uses.
        self._holders: dict[int, Value] = {}

    def rewrite(self, op: ops.Primitive) -> None:
        shape, self._source = self._prover.sizes(op.out.shape), op.out.source
        if 0 in shape and not isinstance(op, ops.Gather | ops.Scatter):
            view = self._filled(shape, op.out.dtype, 0)
        else:
            view = self._rewritten(op, shape)
        self._buffers.views[op.out], self._source = view, ""

    def _rewritten(self, op: ops.Primitive, shape: Sizes) -> View[Size]:
        views, sizes = self._buffers.views, self._prover.sizes
        match op:
            case ops.Weight():
                return dense(
                    self._buffers.constants.setdefault(op.constant, next(self._buffers.numbers)),
                    op.out.dtype,
                    shape,
                )
            case ops.Fill():
                return self._filled(shape, op.out.dtype, op.value)
            case ops.Iota():
                return dense(POSITIONS, "int64", shape)
            case ops.Map():
                return self._map(op, shape)
            case ops.Reshape():
                return self._reshape(views[op.x], shape)
            case ops.AsStrided():
                return self._as_strided(op, shape)
            case ops.Concat():
                return self._concat(op, shape)
            case ops.Pad():
                return self._pad(
                    op.out, shape, [_Piece(views[op.x], sizes(op.starts), sizes(op.steps))], views[op.filler]
                )
            case ops.Reduce():
                return self._reduce(op, shape)
            case ops.Scatter():
                return self._scatter(op, shape)
            case ops.Gather():
                return self._gather(op, shape)
        inner = (
            convolved_inner_axis(op, views[op.x])
            if isinstance(op, ops.Conv) and self._channels_last
            else None
        )
        out = self._result(op.out, shape, inner)
        self._add(self._unfused(op, out))
        return out

    def _unfused(self, op: ops.Primitive, out: View[Size]) -> Unfused[Size]:
        broadcast, sizes, shape = self._prover.broadcast, self._prover.sizes, out.shape
        match op:
            case ops.MatMul():
                x, y = (
                    broadcast(each, shape[:-2] + each.shape[-2:]) for each in map(self._stored, (op.x, op.y))
                )
                product, source = launches.MatMul(out, x, y, op.pack), self._repeated.get(y.buffer)
                return (source and reading_source(product, source, self._prover)) or product
            case ops.Scan():
                return launches.Scan(out, self._stored(op.x), op.function, op.axis)
            case ops.ArgSort():
                return launches.ArgSort(out, self._stored(op.x), op.axis, op.descending)
        assert isinstance(op, ops.Conv)
        settings = sizes(op.strides), sizes(op.dilations), sizes(op.before), sizes(op.after)
        return launches.Conv(out, self._stored(op.x), self._stored(op.weight), *settings, op.groups, op.pack)

    # Buffers

    def allocate(self, shape: Sizes, dtype: str, inner: int | None = None) -> View[Size]:
        buffer = next(self._buffers.numbers)
        self.allocations[buffer] = Allocation(buffer, dtype, shape)
        if inner is not None:
            self.turned.add(buffer)
        return dense(buffer, dtype, shape, inner)

    def _result(self, value: Value, shape: Sizes, inner: int | None = None) -> View[Size]:
        view = self.allocate(shape, value.dtype, inner)
        if inner is None:
            self._holders[view.buffer] = value
        return view

    def _add(self, work: Fusible | Unfused[Size], inner: int | None = None) -> None:
        """With its axes in the order of its result's memory."""
        if inner is not None and isinstance(work, Fusible):
            order = with_last(len(work.out.shape), inner)
            inputs = tuple([permuted(view, order) for view in work.inputs])
            axes = tuple(sorted(map(order.index, work.axes)))
            work = work._replace(inputs=inputs, out=permuted(work.out, order), axes=axes)
        self.work.append((work, self._source))

    def _filled(self, shape: Sizes, dtype: str, value: Scalar) -> View[Size]:
        buffer = next(self._buffers.numbers)
        self._buffers.scalars[buffer] = Element(value, dtype)
        return View(buffer, dtype, shape, (0,) * len(shape), 0)

    def _scalar(self, view: View[Size]) -> object:
        """The plain number that the view holds throughout, if there is one."""
        element = self._buffers.scalars.get(view.buffer)
        return element.value if element is not None and isinstance(element.value, int | float) else None

    def copy(self, source: View[Size], target: View[Size], inner: int | None = None) -> View[Size]:
        if 0 not in target.shape:
            self._add(Fusible("copy", (source,), target), inner)
        return target

    def dense_copy(self, view: View[Size], inner: int | None = None) -> View[Size]:
        return self.copy(view, self.allocate(view.shape, view.dtype, inner), inner)

    def is_memory(self, view: View[Size]) -> bool:
        return view.buffer != POSITIONS and view.buffer not in self._buffers.scalars

    def _stored(self, value: Value) -> View[Size]:
        """The value in memory. Along an axis that it is broadcast on, it stays so."""
        view = self._buffers.views[value]
        if self.is_memory(view):
            return view
        shape = tuple(
            [1 if stride == 0 else size for size, stride in zip(view.shape, view.strides, strict=True)]
        )
        return self.dense_copy(view._replace(shape=shape))._replace(shape=view.shape)

    # Ops

    def _map(self, op: ops.Map, shape: Sizes) -> View[Size]:
        inputs = [self._prover.broadcast(self._buffers.views[value], shape) for value in op.operands]
        function = op.function
        if function == "cast" and inputs[0].dtype == op.out.dtype:
            return inputs[0]
        if function == "add" and (joined := self._sum_of_pieces(op, shape)):
            return joined
        if function == "power" and op.out.dtype in FLOATS:
            exponent = self._scalar(inputs[1])
            if exponent == 1:
                return inputs[0]
            if exponent in _POWERS:
                function, inputs = _POWERS[exponent], inputs[:1]
        inner = inner_axis([view for view in inputs if view.buffer in self.turned])
        out = self._result(op.out, shape, inner)
        self._add(Fusible(function, tuple(inputs), out), inner)
        return out

    def _reshape(self, x: View[Size], shape: Sizes) -> View[Size]:
        if x.strides != row_major(x.shape):
            if len(shape) == len(x.shape) and all(map(self._prover.same, shape, x.shape)):
                return _part_of(x, shape, x.strides, x.offset)
            strides = (
                self._prover.reshaped(x, shape)
                if any(stride != 0 for stride in x.strides)
                else (0,) * len(shape)
            )
            if strides is not None:
                return x._replace(shape=shape, strides=strides)
            inner = inner_axis([x])
            if inner is not None and (strides := self._prover.reshaped(dense(0, "", x.shape, inner), shape)):
                return self.dense_copy(x, inner)._replace(shape=shape, strides=strides)
            source, x = x, self.dense_copy(x)
            if self.is_memory(source) and 0 in source.strides:
                self._repeated[x.buffer] = source
        return x._replace(shape=shape, strides=row_major(shape))

    def _as_strided(self, op: ops.AsStrided, shape: Sizes) -> View[Size]:
        x, prover = self._buffers.views[op.x], self._prover
        strides: list[Size] = []
        for size, axis, step in zip(shape, op.axes, prover.sizes(op.steps), strict=True):
            if isinstance(step, Dim) and step == prover.facts.size(
                choice(negate(equal(op.x.shape[axis], 1)), 1, 0)
            ):
                step = prover.broadcast_step(x.shape[axis], size)
            strides.append(0 if axis < 0 or size == 1 else x.strides[axis] * step)
        offset = sum(start * stride for start, stride in zip(prover.sizes(op.starts), x.strides, strict=True))
        return View(x.buffer, x.dtype, shape, tuple(strides), x.offset + offset)

    def _concat(self, op: ops.Concat, shape: Sizes) -> View[Size]:
        parts = [view for value in op.parts if 0 not in (view := self._buffers.views[value]).shape]
        if len(parts) == 1 and parts[0].shape == shape:
            return parts[0]
        inner = inner_axis(parts)
        out = self._result(op.out, shape, inner)
        self.pieced.add(out.buffer)
        offset: Size = 0
        for part in parts:
            self.copy(part, _part_of(out, part.shape, out.strides, offset), inner)
            offset = offset + part.shape[op.axis] * out.strides[op.axis]
        return out

    def _pad(self, value: Value, shape: Sizes, pieces: list[_Piece], filler: View[Size]) -> View[Size]:
        x, starts, steps = pieces[0]
        if len(pieces) == 1 and x.shape == shape and set(starts) <= {0} and set(steps) <= {1}:
            return x
        inner = inner_axis([x])
        out = self._result(value, shape, inner)
        self.pieced.add(out.buffer)
        for gap in self._gaps(out, pieces):
            self.copy(self._prover.broadcast(filler, gap.shape), gap, inner)
        for x, starts, steps in pieces:
            offset = sum(start * stride for start, stride in zip(starts, out.strides, strict=True))
            strides = tuple([step * stride for step, stride in zip(steps, out.strides, strict=True)])
            self.copy(x, _part_of(out, x.shape, strides, offset), inner)
        if self._scalar(filler) == 0:
            self._among_zeros[value] = pieces
        return out

    def _gaps(self, out: View[Size], pieces: list[_Piece]) -> list[View[Size]]:
        """Parts of the view that cover all that the pieces do not."""
        (x, starts, steps), shape = pieces[0], out.shape
        if self._prover.same(sum(prod(piece.x.shape) for piece in pieces), prod(shape)):
            return []
        if len(pieces) > 1 or not set(steps) <= {1} or self._prover.hinted_count(shape) < _LARGE:
            return [out]
        gaps = []
        for axis, (start, size) in enumerate(zip(starts, x.shape, strict=True)):
            for first, end in ((0, start), (start + size, shape[axis])):
                if not self._prover.proves(at_most(first, end)):
                    return [out]  # An empty piece may start anywhere.
                sizes = self._prover.sizes((*shape[:axis], end - first, *shape[axis + 1 :]))
                gaps.append(_part_of(out, sizes, out.strides, first * out.strides[axis]))
        return gaps

    def _sum_of_pieces(self, op: ops.Map, shape: Sizes) -> View[Size] | None:
        """The gradient of slices adds up pieces among zeros. Those that do not meet are just laid together."""
        first, second = (self._among_zeros.get(value) for value in op.operands)
        if not first or not second or any(self._buffers.views[value].shape != shape for value in op.operands):
            return None
        if any(self._uses[value] > 1 for value in op.operands) or len(first) + len(second) > _MOST_PIECES:
            return None
        if not all(self._lie_apart(a, b) for a in first for b in second):
            return None
        return self._pad(op.out, shape, first + second, self._filled((), op.out.dtype, 0))

    def _lie_apart(self, a: _Piece, b: _Piece) -> bool:
        for axis, (step, other) in enumerate(zip(a.steps, b.steps, strict=True)):
            if not (isinstance(step, int) and isinstance(other, int) and min(step, other) > 0):
                continue
            gap = a.starts[axis] - b.starts[axis]
            if isinstance(gap, int) and gap % gcd(step, other):
                return True
            ends = below(gap + (a.x.shape[axis] - 1) * step, 0), below((b.x.shape[axis] - 1) * other, gap)
            if any(map(self._prover.proves, ends)):
                return True
        return False

    def _reduce(self, op: ops.Reduce, shape: Sizes) -> View[Size]:
        x, same = self._buffers.views[op.x], self._prover.same
        if 0 in x.shape:
            return self._filled(shape, op.out.dtype, identity(op.function, op.out.dtype))
        differing = [axis for axis in op.open_axes if not same(shape[axis], x.shape[axis])]
        axes = tuple(sorted([axis for axis in (*op.axes, *differing) if x.shape[axis] != 1]))
        if not axes:
            return x
        is_open = any(shape[axis] != 1 for axis in axes)
        inner = None if is_open else inner_axis([x])
        out = self._result(
            op.out, tuple([shape[at] if at in axes else size for at, size in enumerate(x.shape)]), inner
        )
        self._add(Fusible(op.function, (x,), out, axes, is_open), inner)
        return out

    def _gather(self, op: ops.Gather, shape: Sizes) -> View[Size]:
        x, axis = self._stored(op.x), op.axis
        x = self._prover.broadcast(x, (*shape[:axis], x.shape[axis], *shape[axis + 1 :]))
        inner = inner_axis([x]) if x.strides[axis] != 1 else None
        out, order = (
            self._result(op.out, shape, inner),
            with_last(len(shape), len(shape) - 1 if inner is None else inner),
        )
        views = [permuted(view, order) for view in (out, x, self._stored(op.index))]
        self._add(launches.Gather(views[0], views[1], views[2], order.index(axis), op.origin))
        return out

    def _scatter(self, op: ops.Scatter, shape: Sizes) -> View[Size]:
        out, index, updates = self._buffers.views[op.x], self._stored(op.index), self._stored(op.updates)
        if self._holders.get(out.buffer) is not op.x or self._uses[op.x] > 1:
            out = self.dense_copy(out)
        self.pieced.add(out.buffer)
        self._holders[out.buffer] = op.out
        self._add(launches.Scatter(out, index, updates, op.function, op.axis, op.origin))
        return out


def _part_of(whole: View[Size], shape: Sizes, strides: Sizes, offset: Size) -> View[Size]:
    strides = tuple([0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)])
    return View(whole.buffer, whole.dtype, shape, strides, offset)
