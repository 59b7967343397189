"""Rewrites steps as operations on views, so that reshapes, slices, broadcasts and fills cost nothing.

What is left is a list of `Call`s that may also be of the kinds map and reduce. The function `copy` of a map
writes its input into a view, which is how concat, pad and the program's outputs are made.
"""

from collections import Counter
from collections.abc import Mapping
from math import gcd, inf, prod
from typing import Any, NamedTuple

from infermeta.runtime.planning.layout import Shape, View, broadcast, compose, row_major
from infermeta.runtime.planning.plan import Call
from infermeta.runtime.program import Origin, Program, Slot, Step
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES

Scalar = bool | int | float

_COPY = {"function": "copy"}
_MOST_PIECES = 16
_NOWHERE = Origin("", None)


class _Piece(NamedTuple):
    """`x` stands at these positions along each axis of a larger tensor."""

    x: View
    places: tuple[range, ...]


def _may_meet(a: range, b: range) -> bool:
    if not a or not b or (a.start - b.start) % gcd(a.step, b.step):
        return False
    return max(a[0], a[-1]) >= min(b[0], b[-1]) and max(b[0], b[-1]) >= min(a[0], a[-1])


def identity(function: str, dtype: str) -> Scalar:
    """What a reduction of nothing gives."""
    if function in ("sum", "prod"):
        return int(function == "prod")
    lowest, highest = (-inf, inf) if dtype in FLOATS else INTEGER_RANGES.get(dtype, (0, 1))
    return lowest if function == "max" else highest


class Operations:
    """A buffer has the number of the value that first filled it. Those made here have negative numbers."""

    def __init__(self, program: Program, layouts: Mapping[int, Shape | None]) -> None:
        self.calls: list[Call] = []
        self.scalars: dict[int, Scalar] = {}
        self.computed: dict[int, Slot] = {}
        # Buffers that are written in parts, or more than once.
        self.pieced: set[int] = set()
        self.outputs: list[int] = []
        self._made = 0
        self._among_zeros: dict[int, list[_Piece]] = {}
        # A scatter takes over the buffer of a value that nothing else uses.
        self._holders: dict[int, int] = {}
        self._uses = Counter([*program.outputs, *(value for step in program.steps for value in step.inputs)])
        self._views: dict[int, View] = {}
        for value, strides in layouts.items():
            shape, dtype = program.slots[value]
            if strides is not None:
                strides = tuple(
                    0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)
                )
            self._views[value] = View(value, dtype, shape, row_major(shape) if strides is None else strides)
        for step in program.steps:
            slot = program.slots[step.output]
            if 0 in slot.shape:
                self._views[step.output] = self._filled(slot, 0)
            else:
                rewrite = _REWRITES.get(step.kind, Operations._call)
                self._views[step.output] = rewrite(self, step, slot, [self._views[v] for v in step.inputs])
        for value in program.outputs:
            self.outputs.append(self._own_buffer(self._views[value]))

    def _own_buffer(self, view: View) -> int:
        source = self.computed.get(view.buffer)
        whole = source is not None and prod(source.shape) == prod(view.shape)
        if whole and view.strides == row_major(view.shape) and view.buffer not in self.outputs:
            return view.buffer
        return self._dense_copy(view).buffer

    def _number(self) -> int:
        self._made -= 1
        return self._made

    def _buffer(self, number: int, slot: Slot) -> View:
        self.computed[number] = slot
        return View(number, slot.dtype, slot.shape, row_major(slot.shape))

    def _filled(self, slot: Slot, value: Scalar) -> View:
        number = self._number()
        self.scalars[number] = value
        return View(number, slot.dtype, slot.shape, (0,) * len(slot.shape))

    def _copy(self, source: View, target: View) -> View:
        if 0 not in target.shape:
            self.calls.append(Call("map", (source,), target, _COPY, _NOWHERE))
        return target

    def _dense_copy(self, view: View) -> View:
        return self._copy(view, self._buffer(self._number(), Slot(view.shape, view.dtype)))

    def _in_memory(self, view: View) -> View:
        if view.buffer not in self.scalars:
            return view
        return view._replace(buffer=self._dense_copy(view._replace(shape=(), strides=())).buffer)

    def _emit(
        self, step: Step, slot: Slot, inputs: list[View], attrs: Mapping[str, Any] | None = None
    ) -> View:
        output = self._buffer(step.output, slot)
        self.calls.append(Call(step.kind, tuple(inputs), output, attrs or step.attrs, step.origin))
        return output

    def _call(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        return self._emit(step, slot, [self._in_memory(view) for view in inputs])

    def _fill(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        return self._filled(slot, step.attrs["value"])

    def _map(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        inputs = [broadcast(view, slot.shape) for view in inputs]
        function = step.attrs["function"]
        if function == "cast" and inputs[0].dtype == slot.dtype:
            return inputs[0]
        if function == "add" and self._among_zeros and (joined := self._sum_of_pieces(step, slot)):
            return joined
        if function == "power" and slot.dtype in FLOATS:
            base, exponent = inputs[0], self.scalars.get(inputs[1].buffer)
            if exponent == 1:
                return base
            if exponent in _POWERS:
                return self._emit(step, slot, [base], {"function": _POWERS[exponent]})
        return self._emit(step, slot, inputs)

    def _reshape(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        (x,) = inputs
        dense = row_major(slot.shape)
        if x.strides != row_major(x.shape):
            if walk := compose(slot.shape, dense, 0, x.shape, x.strides):
                return View(x.buffer, x.dtype, slot.shape, walk[1], x.offset)
            x = self._dense_copy(x)
        return View(x.buffer, x.dtype, slot.shape, dense, x.offset)

    def _view(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        (x,) = inputs
        walks = zip(slot.shape, step.attrs["axes"], step.attrs["steps"], strict=True)
        strides = tuple([0 if axis < 0 or size == 1 else x.strides[axis] * by for size, axis, by in walks])
        offset = sum([start * stride for start, stride in zip(step.attrs["starts"], x.strides, strict=True)])
        return View(x.buffer, x.dtype, slot.shape, strides, x.offset + offset)

    def _concat(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        parts = [part for part in inputs if 0 not in part.shape]
        if len(parts) == 1:
            return parts[0]
        output = self._buffer(step.output, slot)
        self.pieced.add(step.output)
        axis, offset = step.attrs["axis"], 0
        for part in parts:
            self._copy(part, _part_of(output, part.shape, output.strides, offset))
            offset += part.shape[axis] * output.strides[axis]
        return output

    def _pad(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        x, filler = inputs
        walks = zip(step.attrs["starts"], x.shape, step.attrs["steps"], strict=True)
        piece = _Piece(x, tuple([range(start, start + size * by, by) for start, size, by in walks]))
        if x.shape == slot.shape and all(places.step > 0 for places in piece.places):
            return x
        return self._pieces(step, slot, [piece], filler)

    def _pieces(self, step: Step, slot: Slot, pieces: list[_Piece], filler: View) -> View:
        output = self._buffer(step.output, slot)
        self.pieced.add(step.output)
        if sum(prod(piece.x.shape) for piece in pieces) < prod(slot.shape):
            self._copy(broadcast(filler, slot.shape), output)
        for x, places in pieces:
            walks = list(zip(places, output.strides, strict=True))
            offset = sum(along.start * stride for along, stride in walks)
            self._copy(
                x, _part_of(output, x.shape, tuple(along.step * stride for along, stride in walks), offset)
            )
        if self.scalars.get(filler.buffer) == 0:
            self._among_zeros[step.output] = pieces
        return output

    def _sum_of_pieces(self, step: Step, slot: Slot) -> View | None:
        """The gradient of slices adds up pieces among zeros. Those that do not meet are just laid together."""
        first, second = (self._among_zeros.get(value) for value in step.inputs)
        if not first or not second or any(self._views[value].shape != slot.shape for value in step.inputs):
            return None
        if any(self._uses[value] > 1 for value in step.inputs) or len(first) + len(second) > _MOST_PIECES:
            return None
        if any(all(map(_may_meet, a.places, b.places)) for a in first for b in second):
            return None
        return self._pieces(step, slot, first + second, self._filled(slot, 0))

    def _reduce(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        (x,) = inputs
        if 0 in x.shape:
            return self._filled(slot, identity(step.attrs["function"], slot.dtype))
        return x if x.shape == slot.shape else self._emit(step, slot, inputs)

    def _matmul(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        if inputs[0].shape[-1] == 0:
            return self._filled(slot, 0)
        return self._call(step, slot, [x._replace(shape=slot.shape[:-2] + x.shape[-2:]) for x in inputs])

    def _conv(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        return self._filled(slot, 0) if any(0 in x.shape for x in inputs) else self._call(step, slot, inputs)

    def _gather(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        (x, index), axis = inputs, step.attrs["axis"]
        shape = slot.shape[:axis] + (x.shape[axis],) + slot.shape[axis + 1 :]
        return self._call(step, slot, [broadcast(x, shape), broadcast(index, slot.shape)])

    def _scatter(self, step: Step, slot: Slot, inputs: list[View]) -> View:
        x, index, updates = inputs
        if 0 in updates.shape:
            return x
        operands = [self._in_memory(broadcast(index, updates.shape)), self._in_memory(updates)]
        holder = self._holders.get(x.buffer, x.buffer)
        if holder != step.inputs[0] or x.buffer not in self.computed or self._uses[holder] > 1:
            x = self._copy(x, self._buffer(step.output, slot))
        self.pieced.add(x.buffer)
        self._holders[x.buffer] = step.output
        self.calls.append(Call(step.kind, tuple(operands), x, step.attrs, step.origin))
        return x


def _part_of(whole: View, shape: Shape, strides: Shape, offset: int) -> View:
    strides = tuple(0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True))
    return View(whole.buffer, whole.dtype, shape, strides, offset)


_POWERS: dict[Scalar | None, str] = {2: "square", 3: "cube", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}
_REWRITES = {
    "fill": Operations._fill,
    "map": Operations._map,
    "reshape": Operations._reshape,
    "view": Operations._view,
    "concat": Operations._concat,
    "pad": Operations._pad,
    "reduce": Operations._reduce,
    "matmul": Operations._matmul,
    "conv": Operations._conv,
    "gather": Operations._gather,
    "scatter": Operations._scatter,
}
