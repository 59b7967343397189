"""The `loop` form as a Loop of the IR, or else written out turn by turn."""

from collections.abc import Sequence
from typing import NamedTuple

from infermeta.ir import ops
from infermeta.ir.branches import NeedsSpecializing
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.log import Looped, Recorded, Turn
from infermeta.ir.ops import Block, CarriedSize, CarriedValue
from infermeta.ir.recorder import Recorder
from infermeta.language.evaluate.context import LoopForm
from infermeta.language.evaluate.faults import ExpressionFault, LimitFault
from infermeta.language.evaluate.guards import Complaint, Site, show
from infermeta.language.evaluate.tensor import Arguments, Container, leaves, meta_of
from infermeta.language.syntax.limits import MAX_ITERATIONS
from infermeta.meta import Meta, raw_meta
from infermeta.support.dtypes import INEXACT
from infermeta.support.errors import RuleError, RuleFault, UnsupportedError
from infermeta.symbolic.conditions import Condition, any_of, at_most, below, equal, extremum, negate
from infermeta.symbolic.dims import Size, symbol
from infermeta.symbolic.unknown import UNKNOWN


class _Cover(NamedTuple):
    """What a part of the state keeps from turn to turn: the sizes of all but these axes, and perhaps its elements."""

    changing: frozenset[int]
    is_literal: bool


def _tensors(values: object, least: int = 0) -> list[Recorded]:
    if (
        type(values) is not tuple
        or len(values) < least
        or not all(isinstance(each, Recorded) for each in values)
    ):
        raise ExpressionFault(f"a loop needs a list of {least} tensors or more here, not {show(values)}")
    return list(values)


def _state(values: object, count: int) -> tuple[Arguments, list[Recorded]]:
    """A state that may hold containers, and the tensors that follow it."""
    if type(values) is not tuple or len(values) < count:
        raise ExpressionFault(f"a loop needs a list of {count} values or more here, not {show(values)}")
    _tensors(tuple([part for part in values[:count] if not isinstance(part, Container)]))
    return values[:count], _tensors(values[count:])


def _tables(recorder: Recorder, form: LoopForm) -> list[Recorded]:
    tables = _tensors(form.tables)
    for table in tables:
        fault = "a loop of ", form.limit, " turns cannot take its rows from ", table.meta
        if not table.shape or not recorder.strategy.rules_out(
            negate(equal(table.shape[0], form.limit)), fault
        ):
            raise ExpressionFault("".join(map(recorder.show, fault)))
    return tables


def _rows(recorder: Recorder, tables: Sequence[Recorded], at: Size) -> list[Recorded]:
    return [
        recorder.role("reshape", recorder.role("narrow", table, 0, at, 1), table.shape[1:])
        for table in tables
    ]


def unrolled(recorder: Recorder, form: LoopForm) -> Arguments:
    state, tables, certain = (
        _state(form.first, len(form.first))[0],
        _tables(recorder, form),
        recorder.strategy.certain,
    )
    turns: list[list[Recorded]] = []
    while certain(below(len(turns), form.limit)) and certain(form.goes_on(len(turns), state)):
        if len(turns) == MAX_ITERATIONS:
            raise LimitFault(f"a loop that is written out may take at most {MAX_ITERATIONS} turns")
        rows = _rows(recorder, tables, len(turns))
        state, items = _state(form.turn(len(turns), state, tuple(rows)), len(state))
        turns.append([recorder.role("reshape", item, (1, *item.shape)) for item in items])
    if turns:
        return *state, *[recorder.role("concat", items, 0) for items in zip(*turns, strict=True)]
    return *state, *_empty_stacks(recorder, form, tables)


def _empty_stacks(recorder: Recorder, form: LoopForm, tables: Sequence[Recorded]) -> list[Recorded]:
    """The items' metas come from a turn on metas. A size that it cannot tell is 0."""
    known = set(recorder.facts.declared())
    rows = tuple([raw_meta(table.shape[1:], table.dtype) for table in tables])
    results = recorder.strategy.under(UNKNOWN, lambda: form.turn(0, meta_of(form.first), rows))
    stacks = []
    for item in meta_of(results)[len(form.first) :] if type(results) is tuple else [None]:
        if not isinstance(item, Meta) or item.shape is None or item.dtype is None:
            raise UnsupportedError(
                f"{recorder.site.op} takes no turn, so the shapes of its outputs are not known"
            )
        shape = [size if isinstance(size, int) or size.symbols <= known else 0 for size in item.shape]
        stacks.append(recorder.role("full", (0, *shape), 0, item.dtype))
    return stacks


def emit_loop(builder: FunctionBuilder, form: LoopForm) -> Arguments:
    """Raises NeedsSpecializing where a rank, a dtype or the very ops may change from turn to turn.

    Whatever a turn changes is given up, and the turn is written again, until nothing more changes.
    """
    if leaves(form.first, Container):
        raise NeedsSpecializing
    first, tables = _tensors(form.first), _tables(builder.recorder, form)
    covers = [_Cover(frozenset(), each.dtype not in INEXACT and _lists_all(each)) for each in first]
    while True:
        try:
            turn, widened = _turn(builder, form, first, tables, covers)
        except (RuleError, RuleFault, UnsupportedError):
            # It is a fault only if that turn is taken.
            raise NeedsSpecializing from None
        if widened == covers:
            looped = place_loop(builder, turn, first, form.limit, turn.items, may_break=True)
            return *looped.last, *looped.stacks
        covers = widened


def _lists_all(tensor: Recorded) -> bool:
    return tensor.meta.value is not None and UNKNOWN not in tensor.meta.value


def _turn(
    builder: FunctionBuilder,
    form: LoopForm,
    first: list[Recorded],
    tables: list[Recorded],
    covers: list[_Cover],
) -> tuple[Turn, list[_Cover]]:
    recorder = builder.recorder
    with builder.nested() as region:
        number = builder.new_symbol("turn")
        state = []
        for tensor, (changing, is_literal) in zip(first, covers, strict=True):
            shape = tuple(
                [
                    builder.new_symbol("size") if at in changing else size
                    for at, size in enumerate(tensor.shape)
                ]
            )
            state.append(
                recorder.literal(tensor.meta) if is_literal else builder.new_tensor(shape, tensor.dtype)
            )
        if not builder.assume(below(number, form.limit)):
            raise NeedsSpecializing
        rows = _rows(recorder, tables, number)
        start = len(region.log)
        goes_on = recorder.strategy.decide(form.goes_on(number, tuple(state)))
        if goes_on is not True:
            if not isinstance(goes_on, Condition) or not builder.assume(goes_on):
                raise NeedsSpecializing
            region.ops.append(ops.Break(negate(goes_on)))
        results = _tensors(form.turn(number, tuple(state), tuple(rows)), len(state))
        following, items = results[: len(state)], results[len(state) :]
        widened = [_widened(recorder, *each) for each in zip(covers, state, following, strict=True)]
    changes = [(k, at) for k, cover in enumerate(covers) for at in sorted(cover.changing)]
    sizes = [CarriedSize(first[k].shape[at], str(state[k].shape[at]), "") for k, at in changes]
    following_sizes = [following[k].shape[at] for k, at in changes]
    return Turn(
        region, str(number), start, state, tables, rows, following, items, sizes, following_sizes
    ), widened


def _widened(recorder: Recorder, cover: _Cover, before: Recorded, after: Recorded) -> _Cover:
    if before.dtype != after.dtype or len(before.shape) != len(after.shape):
        raise NeedsSpecializing
    pairs = enumerate(zip(before.shape, after.shape, strict=True))
    changing = cover.changing | {
        at for at, pair in pairs if recorder.strategy.decide(equal(*pair)) is not True
    }
    return _Cover(changing, cover.is_literal and not changing and before.meta.value == after.meta.value)


def place_loop(
    builder: FunctionBuilder,
    turn: Turn,
    first: Sequence[Recorded],
    limit: Size,
    items: Sequence[Recorded],
    may_break: bool = False,
) -> Looped:
    """Writes a Loop with this body, which stacks the items."""
    recorder, region = builder.recorder, turn.region
    moving = [k for k, tensor in enumerate(turn.state) if tensor.data is not None]
    results = [builder.value_of(tensor, region) for tensor in (*[turn.following[k] for k in moving], *items)]
    firsts = [builder.value_of(first[k]) for k in moving]
    body = [op for op in region.ops if may_break or not isinstance(op, ops.Break)]
    counted = builder.new_symbol("count")
    count = recorder.facts.size(extremum("max", limit, 0))
    if any(isinstance(op, ops.Break) for op in body):
        builder.assume(at_most(counted, count))
        count = counted
    sizes = [each._replace(last=str(builder.new_symbol("size"))) for each in turn.sizes]
    following = list(turn.following_sizes)
    after = {symbol(each.inside): symbol(each.last) for each in sizes}

    def steady(size: Size) -> Size:
        """An item's size, as it is seen after the loop. One that only the body knows is 0 if no turn is taken."""
        if builder.binds(size) and recorder.strategy.decide(at_most(0, size)) is True:
            return size
        before, last = builder.new_symbol("size", region=region), builder.new_symbol("size")
        message = "a turn gives an item of the size ", size, ", and the one before of ", before
        site = Site(recorder.outermost.op, recorder.outermost.node, ())
        same = any_of([equal(symbol(turn.number), 0), equal(before, size)])
        body.append(ops.Check(same, site, Complaint("same-items", "ValueError", message)))
        sizes.append(CarriedSize(0, str(before), str(last)))
        following.append(size)
        return last

    last = [
        recorder.literal(tensor.meta)
        if tensor.data is None
        else builder.new_tensor(tuple([after.get(size, size) for size in tensor.shape]), tensor.dtype)  # type: ignore[arg-type]
        for tensor in turn.state
    ]
    stacks = [builder.new_tensor((count, *map(steady, item.shape)), item.dtype) for item in items]
    value_of = builder.value_of
    carried = [
        CarriedValue(start, value_of(turn.state[k]), value_of(last[k]))
        for start, k in zip(firsts, moving, strict=True)
    ]
    block = Block(body, tuple(results), tuple(following))
    loop = ops.Loop(
        turn.number, limit, str(counted), tuple(carried), tuple(sizes), block, tuple(map(value_of, stacks))
    )
    builder.regions[-1].ops.append(loop)
    looped = Looped(turn._replace(items=items), count, first, last, stacks)
    recorder.log.append(looped)
    return looped
