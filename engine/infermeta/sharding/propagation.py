"""Walks a function, and proves for each value how its parts make up the whole, or raises Unshardable."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Block, Function, Value
from infermeta.sharding import factors, linearity
from infermeta.sharding.layout import Layout, Positions, Unshardable
from infermeta.sharding.positions import own_block, positions_of
from infermeta.sharding.sizes import Impossible, Sizes
from infermeta.support.dtypes import FLOATS
from infermeta.symbolic.conditions import Truth, below, negate

# A carried value loses its constant, its free block and its being unmerged, one in each round at worst.
_MAX_ROUNDS = 8


class Propagation:
    """`layout_of_input` is asked when an input's data is first needed."""

    def __init__(self, function: Function, sizes: Sizes, layout_of_input: Callable[[Value], Layout]) -> None:
        self._function, self._sizes, self._layout_of_input = function, sizes, layout_of_input
        self._layouts: dict[Value, Layout] = {}

    def results(self) -> list[Layout]:
        return self._block(self._function.body)

    def _layout(self, value: Value) -> Layout:
        if value not in self._layouts:
            self._layouts[value] = self._layout_of_input(value)
        return self._layouts[value]

    def _block(self, block: Block) -> list[Layout]:
        for op in block.ops:
            self._sizes.facts.refill()
            self._layouts.update(zip(dataflow.outputs(op), self._op(op), strict=True))
        return list(map(self._layout, block.results))

    def _op(self, op: ops.Op) -> list[Layout]:
        sizes, operands = self._sizes, list(map(self._layout, dataflow.operands(op)))
        match op:
            case ops.Primitive():
                return [self._primitive(op, operands)]
            case ops.Extern():
                linearity.applied(op, operands, None)
                _, block = factors.cut_factor(op, operands, sizes)
                return [Layout(sizes.cut_axis(value), block) for value in op.outputs]
            case ops.If():
                return self._if(op)
            case ops.Loop():
                return self._loop(op, operands)
            case ops.Check():
                sizes.assume(sizes.whole.truth(op.condition))
                self._require(sizes.part.truth(op.condition))
            case ops.Assume():
                for truth in (sizes.whole.truth(op.condition), sizes.part.truth(op.condition)):
                    self._require(truth is not False if op.is_limit else truth)
            case ops.Let():
                sizes.bind(op.symbol, sizes.whole.size(op.size), sizes.part.size(op.size))
            case ops.Read():
                self._require(operands[0].is_exact and operands[0].axis is None)
                self._bind_alike(op.symbols)
            case ops.Break():
                sizes.require_same([op.condition])
                sizes.assume(negate(sizes.whole.truth(op.condition)))
        return []

    def _require(self, truth: Truth) -> None:
        if not self._sizes.proves(truth):
            raise Unshardable

    def _bind_alike(self, names: Sequence[str]) -> None:
        for name in names:
            self._sizes.bind_alike(name, self._function.ranges[name])

    # Tensors

    def _primitive(self, op: ops.Primitive, operands: list[Layout]) -> Layout:
        sizes = self._sizes
        axis = sizes.cut_axis(op.out)
        if isinstance(op, ops.Fill):
            power = sizes.power(op.value)
            self._require(not power or op.out.dtype in (*FLOATS, "int32", "int64"))
            return Layout(axis, power=power, constant=sizes.part.scalar(op.value))
        if isinstance(op, ops.Iota):
            count = sizes.part.size(op.out.shape[0])
            if axis is None:
                return Layout(positions=Positions(0, count - 1))
            return Layout(axis, count, power=None, positions=Positions(0, count - 1, count))
        if isinstance(op, ops.Gather | ops.Scatter) and operands[0].axis == op.axis:
            return self._within_own_part(op, operands)
        return self._passed(op, operands)

    def _passed(self, op: ops.Primitive, operands: list[Layout]) -> Layout:
        sizes, factor = self._sizes, None
        axis = sizes.cut_axis(op.out)
        factors.require_same_settings(op, sizes)
        if isinstance(op, ops.Reshape):
            block = factors.reshaped_block(op, operands[0], axis, sizes)
        else:
            factor, block = factors.cut_factor(op, operands, sizes)
        positions = positions_of(op, operands, sizes)
        try:
            numbers = linearity.applied(op, operands, factor and factor.fold)
        except Unshardable:
            if positions is None:
                raise
            numbers = Layout(power=None)
        self._require(axis is None or numbers.fold is None)
        return replace(numbers, axis=axis, block=None if axis is None else block, positions=positions)

    def _within_own_part(self, op: ops.Gather | ops.Scatter, operands: list[Layout]) -> Layout:
        """The indexed axis is cut, which works only if no part's index leaves that part."""
        sizes, (x, index, *updates) = self._sizes, operands
        block = own_block(index, x, sizes.part.size(op.x.shape[op.axis]), sizes)
        self._require(block is not None)
        index = Layout(index.axis, index.block)
        if isinstance(op, ops.Gather):
            return self._passed(op, [replace(x, axis=None, block=None), index])
        self._require(index.axis == updates[0].axis == op.axis)
        factors.common_block([index, *updates], sizes)
        return replace(linearity.applied(op, [x, index, *updates], None), axis=op.axis, block=block)

    # Control flow

    def _joined(self, layouts: Sequence[Layout]) -> Layout:
        """For a value that may be any of these."""
        self._require(len({layout.axis for layout in layouts}) == 1)
        block = factors.common_block(layouts, self._sizes)
        return replace(linearity.alike(layouts), axis=layouts[0].axis, block=block)

    def _if(self, op: ops.If) -> list[Layout]:
        sizes = self._sizes
        sizes.require_same([op.condition])
        condition = sizes.whole.truth(op.condition)
        if isinstance(condition, bool):
            taken = op.then if condition else op.otherwise
            results = self._block(taken)
            for name, size in zip(op.symbols, taken.sizes, strict=True):
                sizes.bind(name, sizes.whole.size(size), sizes.part.size(size))
            return results
        arms = []
        for premise, arm in ((condition, op.then), (negate(condition), op.otherwise)):
            try:
                with sizes.assuming(premise):
                    results = self._block(arm)
                    sizes.require_same(arm.sizes)
                    arms.append(self._leaving(arm.results, results))
            except Impossible:
                continue
        if not arms:
            raise Impossible
        self._bind_alike(op.symbols)
        return self._entering(op.outputs, list(zip(*arms, strict=True)))

    def _leaving(self, values: Sequence[Value], layouts: Sequence[Layout]) -> list[Layout]:
        """Without what holds only inside a block: its symbols stand for other numbers after it, or in the next turn."""
        plain = []
        for value, layout in zip(values, layouts, strict=True):
            self._require(factors.is_contiguous(value, layout, self._sizes))
            constant = layout.constant if isinstance(layout.constant, int | float) else None
            plain.append(Layout(layout.axis, None, layout.fold, layout.power, constant))
        return plain

    def _entering(self, values: Sequence[Value], sources: Sequence[Sequence[Layout]]) -> list[Layout]:
        """The layouts of values that each take one of several that have left a block."""
        layouts = []
        for value, options in zip(values, sources, strict=True):
            layout = self._joined(options)
            self._require(self._sizes.cut_axis(value) == layout.axis)
            if layout.axis is not None and layout.constant is None:
                layout = replace(layout, block=self._sizes.part.size(value.shape[layout.axis]))
            layouts.append(layout)
        return layouts

    def _loop(self, op: ops.Loop, first: list[Layout]) -> list[Layout]:
        """Every part takes the turns that the whole takes. The carried layouts are widened until a turn keeps them."""
        sizes, width = self._sizes, len(op.carried)
        sizes.require_same([op.limit, *[each.first for each in op.sizes]])
        inside = [each.inside for each in op.carried]
        state = self._leaving([each.first for each in op.carried], first)
        for _ in range(_MAX_ROUNDS):
            self._bind_alike([op.turn, *[each.inside for each in op.sizes]])
            with sizes.assuming(below(sizes.whole.values[op.turn], sizes.whole.size(op.limit))):
                self._layouts.update(zip(inside, self._entering(inside, list(zip(state))), strict=True))
                results = self._leaving(op.body.results, self._block(op.body))
                sizes.require_same(op.body.sizes)
            widened = list(map(self._joined, zip(state, results, strict=False)))
            if widened == state:
                break
            state = widened
        else:
            raise Unshardable
        self._bind_alike(dataflow.bound_symbols(op))
        stacks = [
            replace(item, axis=None if item.axis is None else item.axis + 1) for item in results[width:]
        ]
        return self._entering(dataflow.outputs(op), list(zip([*state, *stacks])))
