"""Runs the stages of planning in order."""

from collections.abc import Iterable, Mapping
from math import prod

from infermeta.ir import dataflow
from infermeta.ir.ops import Function
from infermeta.planner.layout import POSITIONS, View, dense
from infermeta.planner.memory import share_blocks
from infermeta.planner.plan import Place, Plan, Preferences
from infermeta.planner.proofs import Prover
from infermeta.planner.staging import Stager, Target
from infermeta.planner.strided_rewrites import Buffers
from infermeta.symbolic.dims import Size
from infermeta.symbolic.spans import EVERYTHING

# Work is worth kernels of its own once an operand has this many elements. Weights count four times, and all
# together, so a model uses the same kernels at every input size.
TUNED_FROM = 1 << 14


def make_plan(
    function: Function,
    hints: Mapping[str, int],
    strided: bool = False,
    preferences: Preferences | None = None,
) -> Plan:
    """`hints` are the sizes of some call. They bear on speed alone."""
    buffers, prover = Buffers(), Prover(function.ranges, hints)
    places = {POSITIONS: Place("nowhere", 0)}
    inputs: list[View[Size]] = []
    for position, value in enumerate(function.inputs):
        view = dense(next(buffers.numbers), value.dtype, value.shape)
        if strided:
            names = [f"stride_{position}_{axis}_" for axis in range(len(value.shape))]
            view = view._replace(strides=tuple([prover.facts.declare(name, EVERYTHING) for name in names]))
        inputs.append(view)
        places[view.buffer] = Place("input", position)
    targets = [Target(next(buffers.numbers)) for _ in function.body.results]
    places.update({target.buffer: Place("output", position) for position, target in enumerate(targets)})
    stager = Stager(buffers, prover, places, preferences or Preferences())
    buffers.views.update(zip(function.inputs, inputs, strict=True))
    stages = stager.stages(function.body, targets)
    places.update({buffer: Place("constant", at) for at, buffer in enumerate(buffers.constants.values())})
    share_blocks(stages, places, stager.aliases)
    made = [value for op in dataflow.all_ops(function.body) for value in dataflow.outputs(op)]
    shapes = {value.shape for value in (*function.inputs, *made)}
    weights = sum(_plain_count(each.meta.shape or ()) for each in buffers.constants)
    tuned = max(4 * weights, *map(_plain_count, shapes), 0) >= TUNED_FROM
    dtypes = tuple([value.dtype for value in function.body.results])
    return Plan(tuple(inputs), strided, tuple(buffers.constants), dtypes, places, stages, tuned)


def _plain_count(shape: Iterable[object]) -> int:
    return prod(size for size in shape if isinstance(size, int))
