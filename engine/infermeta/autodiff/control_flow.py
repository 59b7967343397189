"""The gradients of an If and of a Loop. Each repeats the forward ops of its block, and then walks them backwards."""

from collections.abc import Sequence

from infermeta.autodiff.reverse import Gradients, Steps, filled, gradients
from infermeta.ir import ops
from infermeta.ir.branches import NeedsSpecializing
from infermeta.ir.emitting import Emitting
from infermeta.ir.log import Applied, Arm, Branched, Looped, Recorded, Region
from infermeta.ir.loops import emit_loop, place_loop
from infermeta.ir.recorder import Recorder
from infermeta.language.evaluate.context import LoopForm
from infermeta.language.evaluate.deciding import Dead
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves
from infermeta.support.dtypes import INEXACT
from infermeta.symbolic.conditions import negate
from infermeta.symbolic.dims import Size


def _like(recorder: Recorder, tensor: Tensor, other: Tensor) -> Tensor:
    """The two have one shape in a run, though perhaps not by the same formulas."""
    return (
        tensor
        if tensor.meta.shape == other.meta.shape
        else recorder.role("reshape", tensor, other.meta.shape)
    )


def _seeds(
    recorder: Recorder, results: Sequence[Tensor], cotangents: Gradients
) -> list[tuple[Tensor, Tensor]]:
    pairs = zip(results, cotangents, strict=True)
    return [
        (result, _like(recorder, cotangent, result)) for result, cotangent in pairs if cotangent is not None
    ]


def _refuse_repeats(emitting: Emitting, region: Region) -> None:
    """A block may not define again what a block around it has defined."""
    if any(region in outer.replayed for outer in emitting.builder.regions):
        raise NeedsSpecializing


def branch_gradients(
    emitting: Emitting, steps: Steps, entry: Branched, cotangents: Gradients, active: Sequence[int]
) -> Gradients:
    builder, recorder, inputs = emitting.builder, emitting.builder.recorder, entry.inputs()
    wanted = [inputs[at] for at in active]

    def backwards(arm: Arm) -> Arguments:
        _refuse_repeats(emitting, arm.region)
        builder.replay(arm.region)
        found = gradients(steps, arm.region.log, _seeds(recorder, arm.results, cotangents), wanted)
        return tuple(filled(recorder.role, found, wanted))

    first, yes = emitting.arm(entry.condition, lambda: backwards(entry.arms[0]))
    second, no = emitting.arm(negate(entry.condition), lambda: backwards(entry.arms[1]))
    if isinstance(yes, Dead) or isinstance(no, Dead):
        raise NeedsSpecializing
    joined = leaves(emitting.join(entry.condition, (first, second), yes, no))
    return [_like(recorder, *pair) for pair in zip(joined, wanted, strict=True)]


def loop_gradients(
    emitting: Emitting, steps: Steps, entry: Looped, cotangents: Gradients, active: Sequence[int]
) -> Gradients:
    """A loop from the last turn to the first, over the states that the forward loop is run again to stack.

    A state whose shape changes cannot be stacked. Each backward turn then runs the forward loop up to its own.
    """
    builder, recorder, (turn, count, first, last, _) = emitting.builder, emitting.builder.recorder, entry
    _refuse_repeats(emitting, turn.region)
    inputs, width = entry.inputs(), len(first)
    moving = [k for k, tensor in enumerate(turn.state) if tensor.data is not None]
    floats = [k for k in moving if turn.state[k].dtype in INEXACT]
    tables = [at for at in active if width <= at < width + len(turn.tables)]
    free = [at for at in active if at >= width + len(turn.tables)]
    seeded = [k for k, cotangent in enumerate(cotangents[width:]) if cotangent is not None]
    saved = (
        [] if turn.sizes else place_loop(builder, turn, first, count, [turn.state[k] for k in moving]).stacks
    )

    def backwards(number: Size, carried: Arguments, rows: Arguments) -> Arguments:
        at, totals, given = count - 1 - number, leaves(carried), leaves(rows, Recorded)
        states = place_loop(builder, turn, first, at, []).last if turn.sizes else ()
        _enter(
            emitting,
            entry,
            at,
            {k: states[k] for k in moving} if states else dict(zip(moving, given, strict=False)),
        )
        results = [*[turn.following[k] for k in floats], *[turn.items[k] for k in seeded]]
        seeds = _seeds(recorder, results, [*totals[: len(floats)], *given[len(saved) :]])
        wanted = [
            *[turn.state[k] for k in floats],
            *[inputs[k] for k in free],
            *[turn.rows[k - width] for k in tables],
        ]
        found = gradients(steps, turn.region.log[turn.start :], seeds, wanted)
        for k in range(len(floats), len(totals)):
            found[k] = totals[k] if found[k] is None else recorder.role("+", totals[k], found[k])
        return tuple(filled(recorder.role, found, wanted))

    ends = [*[last[k] for k in floats], *[inputs[k] for k in free]]
    start = filled(recorder.role, [*[cotangents[k] for k in floats], *[None] * len(free)], ends)
    reversed_tables = [
        recorder.role("flip", each, (0,)) for each in (*saved, *[cotangents[width + k] for k in seeded])
    ]
    made = leaves(
        emit_loop(builder, LoopForm(count, tuple(start), tuple(reversed_tables), lambda *_: True, backwards))
    )
    made[len(start) :] = [recorder.role("flip", each, (0,)) for each in made[len(start) :]]
    by_input = dict(zip([*floats, *free, *tables], made, strict=True))
    return [_like(recorder, by_input[at], inputs[at]) for at in active]


def _enter(emitting: Emitting, entry: Looped, number: Size, states: dict[int, Recorded]) -> None:
    """Writes one turn of the forward loop into the open block."""
    builder, recorder, turn = emitting.builder, emitting.builder.recorder, entry.turn
    block, changing = builder.regions[-1], {each.inside for each in turn.sizes}
    block.ops.append(ops.Let(turn.number, number))
    for k, state in states.items():
        inside = turn.state[k]
        sizes = zip(map(str, inside.shape), state.shape, strict=True)
        block.ops += [ops.Let(name, size) for name, size in sizes if name in changing]
        builder.add(ops.Reshape(builder.value_of(inside), builder.value_of(state)))
        recorder.log.append(Applied(None, (state,), (inside,)))
    builder.replay(turn.region)
