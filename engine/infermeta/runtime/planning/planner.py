"""Runs the stages of planning in order."""

import os
from collections.abc import Mapping
from math import prod

from infermeta.runtime.planning.fusion import fuse
from infermeta.runtime.planning.layout import Shape
from infermeta.runtime.planning.memory import lay_out
from infermeta.runtime.planning.plan import Place, Plan
from infermeta.runtime.planning.views import Operations
from infermeta.runtime.program import Program
from infermeta.support.dtypes import BITS

# A program is worth kernels of its own once an operand has this many elements. Weights count, so a model
# uses the same kernels at every input size.
TUNED_FROM = 1 << 14


def without_dead_steps(program: Program) -> Program:
    needed = set(program.outputs)
    steps = []
    for step in reversed(program.steps):
        if step.output in needed:
            needed.update(step.inputs)
            steps.append(step)
    return Program(program.slots, program.inputs, program.constants, tuple(reversed(steps)), program.outputs)


def _largest_work(operations: Operations) -> int:
    """In elements, counting those that a broadcast or a window repeats. Four products count as one."""
    shapes = {view.shape for call in operations.calls for view in (call.output, *call.inputs)}
    shapes |= {
        (*call.inputs[0].shape, call.output.shape[-1] // 4)
        for call in operations.calls
        if call.kind == "matmul"
    }
    return max(map(prod, shapes), default=0)


def make_plan(program: Program, layouts: Mapping[int, Shape | None]) -> Plan:
    """`layouts` has the strides of every input and constant, with None for a dense row-major one."""
    operations = Operations(program, layouts)
    tuned = _largest_work(operations) >= TUNED_FROM
    launches = fuse(operations, tuned)
    places = {value: Place("input", number) for number, value in enumerate(program.inputs)}
    places.update((value, Place("constant", number)) for number, value in enumerate(program.constants))
    places.update((buffer, Place("output", number)) for number, buffer in enumerate(operations.outputs))
    sizes = {
        buffer: prod(shape) * max(BITS[dtype] // 8, 1)
        for buffer, (shape, dtype) in operations.computed.items()
        if buffer not in places
    }
    offsets, arena_bytes = lay_out(launches, sizes)
    places.update((buffer, Place("arena", offset)) for buffer, offset in offsets.items())
    return Plan(
        inputs=tuple(program.slots[value] for value in program.inputs),
        constants=tuple(program.constants.values()),
        outputs=tuple(program.slots[value] for value in program.outputs),
        places=places,
        arena_bytes=arena_bytes,
        launches=tuple(launches),
        tuned=tuned,
        poisoned=os.environ.get("INFERMETA_POISON", "0") not in ("", "0"),
    )
