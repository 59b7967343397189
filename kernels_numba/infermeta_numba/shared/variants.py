"""Writes the variant of a launch: the instructions that test a call's sizes and queue its records."""

from collections.abc import Callable, Sequence

import numpy as np

from infermeta.planner import instructions as ins
from infermeta.planner import planner
from infermeta.planner.launches import views_of
from infermeta.planner.size_program.program import SizeProgram
from infermeta.planner.words import Number, Writer, is_exactly
from infermeta.runtime.backend import Array
from infermeta_numba.shared.shaping import Shaped, largest_work, shaped
from infermeta_numba.shared.workspace import Target, Workspace

# The records that a device queues for a launch, which has the given number.
Records = Callable[[Shaped, Workspace, int], list[list[Number]]]
# The work of a launch in a loop counts so many times.
_TURNS = 32


def written_variant(
    program: SizeProgram,
    number: int,
    registers: list[int],
    constants: Sequence[tuple[Array, int]],
    records: Records,
) -> tuple[bytes, dict[int, Target], list[object]]:
    """The words, the links and what is held, of the launch with this number, for a call with these registers."""
    site, plan = program.sites[number], program.plan
    writer = Writer(site.free_register, number)
    writer.repeats = site.is_in_loop
    writer.add(ins.FRAME)
    launch, addresses = site.in_call(writer, registers)
    used = {
        view.buffer: plan.places[view.buffer].position
        for view in views_of(launch)
        if view.buffer not in addresses
    }
    tuned = plan.tuned or bool(
        largest_work(launch) >= planner.TUNED_FROM // (_TURNS if site.is_in_loop else 1)
    )
    space = Workspace(writer, addresses, {buffer: constants[at][0] for buffer, at in used.items()}, tuned)
    space.addresses.update({buffer: space.linked(at, constants[at][1]) for buffer, at in used.items()})
    # All guards come before the first record, so a variant that fails has queued nothing.
    for record in [each for part in shaped(launch, space) for each in records(part, space, number)]:
        writer.add(ins.RECORD, 0, *record)
    if not is_exactly(space.scratch_bytes, 0):
        writer.add(ins.RESERVE, 0, ins.SCRATCH_BLOCK, space.scratch_bytes, False)
    writer.add(ins.JUMP_UNLESS, 0, 0)
    writer.replace(0, writer.next_register, 0)
    writer.drop_unused()
    words, starts = writer.words()
    links = {
        word: space.links[operand]
        for each, start in zip(writer.instructions, starts, strict=False)
        for word, operand in enumerate(each.operands, start + (ins.WORDS if each.number == ins.RECORD else 2))
        if operand in space.links
    }
    return np.array(words, np.int64).tobytes(), links, space.held
