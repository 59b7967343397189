"""Cuts a function into segments at each read, branch and loop, and plans each under the facts that hold in it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple

from infermeta.ir import dataflow, ops
from infermeta.ir.ops import Block, Sizes, Value
from infermeta.language.evaluate.guards import Complaint, Site
from infermeta.planner import plan
from infermeta.planner.axis_order import inner_axis
from infermeta.planner.chains import with_chains
from infermeta.planner.fusion import fuse
from infermeta.planner.layout import View, dense, row_major
from infermeta.planner.memory import share_arena
from infermeta.planner.plan import Allocation, Place, Preferences, Segment, Stage
from infermeta.planner.proofs import Prover
from infermeta.planner.strided_rewrites import Buffers, Rewriter
from infermeta.symbolic.conditions import Truth, at_most, negate
from infermeta.symbolic.dims import Size, symbol

# No memory holds a result this large, and a kernel that fuses it away would seem to hang.
MAX_ELEMENTS = 1 << 39
_WITHIN_SEGMENTS = (ops.Primitive, ops.Check, ops.Assume, ops.Let)


class Target(NamedTuple):
    """Where a block's result goes: a buffer of its own, or item `turn` of a stack with `room` for so many."""

    buffer: int
    turn: Size | None = None
    room: Size = 0
    source: str = ""


class _OpenSegment:
    def __init__(self, rewriter: Rewriter) -> None:
        self.segment, self.rewriter = Segment(), rewriter
        self.lasting: set[int] = set()
        self._limited: set[Sizes] = set()

    def limit(self, shape: Sizes, source: str) -> None:
        """Refuses a tensor that is too large, so that no count of bytes can overflow."""
        fits = at_most(prod(shape), MAX_ELEMENTS)
        if fits is True or shape in self._limited:
            return
        self._limited.add(shape)
        shown = source, " would make a tensor of the shape ", shape
        message = *shown, f", but a run takes at most {MAX_ELEMENTS:,} elements in one"
        complaint = Complaint("size-limit", ops.UNSUPPORTED, message)
        self.segment.checks.append(ops.Check(fits, Site(source, None, ()), complaint))


class Stager:
    def __init__(
        self, buffers: Buffers, prover: Prover, places: dict[int, Place], preferences: Preferences
    ) -> None:
        self.buffers, self._prover, self._places = buffers, prover, places
        self._preferences = preferences
        # Buffers that are written in place of another, which saves a copy.
        self.aliases: dict[int, int] = {}
        # The results of branches. Each takes the order of axes that its first arm gives it.
        self._unordered: set[int] = set()
        self._inner_axes: dict[int, int | None] = {}

    def stages(self, block: Block, targets: Sequence[Target], premise: Truth = True) -> list[Stage]:
        facts = self._prover.facts
        if not facts.push(premise):
            facts.push(True)  # The block is never reached.
        read = [*map(dataflow.uses, block.ops), list(block.results)]
        uses = Counter(value for values in read for value in values)
        last_use = {value: position for position, values in enumerate(read) for value in values}
        # A branch writes straight into the target of a result that nothing else reads.
        pairs = list(zip(block.results, targets, strict=True))
        direct = {value: target for value, target in pairs if uses[value] == 1 and target.turn is None}
        stages: list[Stage] = []
        ends = [at for at, op in enumerate(block.ops) if not isinstance(op, _WITHIN_SEGMENTS)]
        for start, end in pairwise([-1, *ends]):
            inside, boundary = block.ops[start + 1 : end], block.ops[end]
            current = self._segment(inside, uses)
            # The boundary sees to its own operands, but not to what its blocks read.
            nested = Counter(read[end]) - Counter(dataflow.operands(boundary))
            made = [op.out for op in inside if isinstance(op, ops.Primitive)]
            later = [value for value in made if value in nested or last_use.get(value, -1) > end]
            current.lasting.update(self.buffers.views[value].buffer for value in later)
            stages += self._boundary(current, boundary, direct)
        current = self._segment(block.ops[ends[-1] + 1 if ends else 0 :], uses)
        for value, target in pairs:
            if self.buffers.views[value].buffer != target.buffer:
                self._deliver(current, self.buffers.views[value], target)
        stages += self._closed(current)
        facts.pop()
        return stages

    def _segment(self, inside: list[ops.Op], uses: Counter[Value]) -> _OpenSegment:
        rewriter = Rewriter(self.buffers, self._prover, uses, self._preferences.channels_last)
        current, facts = _OpenSegment(rewriter), self._prover.facts
        for op in inside:
            if isinstance(op, ops.Check | ops.Assume | ops.Let):
                current.segment.checks.append(op)
            if isinstance(op, ops.Check | ops.Assume):
                facts.refill()
                facts.assume(op.condition)
        for op in inside:
            if isinstance(op, ops.Primitive):
                facts.refill()
                current.rewriter.rewrite(op)
                current.limit(op.out.shape, op.out.source)
            if isinstance(op, ops.Conv):
                padded = map(sum, zip(op.before, op.x.shape[2:], op.after, strict=True))
                current.limit((*op.x.shape[:2], *padded), op.out.source)
        return current

    def _closed(self, current: _OpenSegment) -> list[Stage]:
        segment, allocations = current.segment, current.rewriter.allocations
        segment.launches, segment.sources = fuse(
            current.rewriter, current.lasting, self.buffers.scalars, self._prover, self._preferences.chains
        )
        if self._preferences.chains:
            segment.launches, segment.sources = with_chains(
                segment.launches,
                segment.sources,
                current.lasting,
                set(self.buffers.constants.values()),
                self._prover,
            )
        segment.allocations = [each for each in allocations.values() if each.buffer in current.lasting]
        temporaries = {buffer: each for buffer, each in allocations.items() if buffer not in current.lasting}
        self._places.update(share_arena(segment, temporaries, self._prover.hinted_count))
        return [segment] if segment.checks or segment.allocations or segment.launches else []

    def _deliver(
        self, current: _OpenSegment, view: View[Size], target: Target, may_alias: bool = True
    ) -> None:
        rewriter = current.rewriter
        # One number throughout is the same in any order.
        if target.buffer in self._unordered and view.buffer not in self.buffers.scalars:
            self._unordered.remove(target.buffer)
            self._inner_axes[target.buffer] = (
                inner_axis([view]) if view.buffer in self.buffers.turned else None
            )
        inner = self._inner_axes.get(target.buffer)
        made = rewriter.allocations.get(view.buffer)
        is_free = may_alias and target.turn is None and view.buffer not in self.aliases
        if is_free and made is not None and self._fills(view, made, inner):
            self.aliases[view.buffer] = target.buffer
            rewriter.allocations[view.buffer] = made._replace(shape=view.shape)
            current.lasting.add(view.buffer)
            return
        out = dense(target.buffer, view.dtype, view.shape, inner)
        rewriter.allocations[out.buffer] = Allocation(out.buffer, out.dtype, out.shape)
        if target.turn is not None:
            whole = target.room, *out.shape
            current.limit(whole, target.source)
            rewriter.allocations[out.buffer] = Allocation(out.buffer, out.dtype, whole, True)
            out = out._replace(offset=target.turn * prod(out.shape))
        current.lasting.add(rewriter.copy(view, out, inner).buffer)

    def _fills(self, view: View[Size], made: Allocation, inner: int | None) -> bool:
        is_dense = view == dense(view.buffer, view.dtype, view.shape, inner)
        return is_dense and self._prover.same(prod(view.shape), prod(made.shape))

    def _dense(self, current: _OpenSegment, value: Value) -> View[Size]:
        view = self.buffers.views[value]
        # The size program knows the address of no constant.
        is_constant = view.buffer in self.buffers.constants.values()
        if is_constant or not current.rewriter.is_memory(view) or view.strides != row_major(view.shape):
            view = current.rewriter.dense_copy(view)
        current.lasting.add(view.buffer)
        return view

    def _define(self, values: Sequence[Value], targets: Sequence[Target]) -> None:
        for value, target in zip(values, targets, strict=True):
            inner = self._inner_axes.get(target.buffer)
            self.buffers.views[value] = dense(
                target.buffer, value.dtype, self._prover.sizes(value.shape), inner
            )
            if inner is not None:
                self.buffers.turned.add(target.buffer)

    def _targets(self, count: int) -> list[Target]:
        return [Target(next(self.buffers.numbers)) for _ in range(count)]

    def _boundary(self, current: _OpenSegment, op: ops.Op, direct: Mapping[Value, Target]) -> list[Stage]:
        """The segment, and then the op that ends it."""
        if isinstance(op, ops.Read):
            read = plan.Read(self._dense(current, op.x), op.symbols)
            return [*self._closed(current), read]
        if isinstance(op, ops.Break):
            stages = [*self._closed(current), plan.Break(op.condition)]
            self._prover.facts.assume(negate(op.condition))
            return stages
        if isinstance(op, ops.Extern):
            for value in op.outputs:
                current.limit(value.shape, value.source or op.name)
            outputs = [current.rewriter.allocate(value.shape, value.dtype) for value in op.outputs]
            self.buffers.views.update(zip(op.outputs, outputs, strict=True))
            current.lasting.update(view.buffer for view in outputs)
            views = (*[self._dense(current, value) for value in op.inputs], *outputs)
            return [*self._closed(current), plan.Extern(op, views)]
        if isinstance(op, ops.Loop):
            return self._loop(current, op)
        assert isinstance(op, ops.If)
        stages = self._closed(current)
        targets = [direct.get(value) or Target(next(self.buffers.numbers)) for value in op.outputs]
        own = {target.buffer for target in targets if target not in direct.values()}
        self._unordered |= own
        then, otherwise = (
            self.stages(arm, targets, premise) + _assign(op.symbols, arm.sizes)
            for arm, premise in ((op.then, op.condition), (op.otherwise, negate(op.condition)))
        )
        self._unordered -= own
        self._define(op.outputs, targets)
        return [*stages, plan.Branch(op.condition, then, otherwise)]

    def _loop(self, current: _OpenSegment, op: ops.Loop) -> list[Stage]:
        """A carried value has two buffers: a turn reads one and writes the other, and then they swap."""
        states, spares = self._targets(len(op.carried)), self._targets(len(op.carried))
        for each, state in zip(op.carried, states, strict=True):
            self._deliver(current, self.buffers.views[each.first], state, may_alias=False)
        turn, inside = symbol(op.turn), [each.inside for each in op.sizes]
        room = turn + 1 if any(isinstance(inner, ops.Break) for inner in op.body.ops) else op.limit
        stacks = [Target(next(self.buffers.numbers), turn, room, value.source) for value in op.stacked]
        # A buffer that goes from turn to turn must be known outside the loop, so that it keeps its block.
        for target in (*spares, *stacks):
            current.rewriter.allocations[target.buffer] = Allocation(target.buffer, "uint8", (0,))
            current.lasting.add(target.buffer)
        stages = self._closed(current) + _assign((op.turn, *inside), (0, *[each.first for each in op.sizes]))
        self._define([each.inside for each in op.carried], states)
        ended = at_most(op.limit, turn)
        body = [plan.Break(ended), *self.stages(op.body, spares + stacks, negate(ended))]
        body += [plan.Swap(state.buffer, spare.buffer) for state, spare in zip(states, spares, strict=True)]
        stages.append(plan.Repeat(body + _assign((op.turn, *inside), (turn + 1, *op.body.sizes))))
        self._define(dataflow.outputs(op), states + stacks)
        return stages + _assign(dataflow.bound_symbols(op), (turn, *map(symbol, inside)))


def _assign(symbols: tuple[str, ...], sizes: Sizes) -> list[Stage]:
    return [plan.Assign(symbols, sizes)] if symbols else []
