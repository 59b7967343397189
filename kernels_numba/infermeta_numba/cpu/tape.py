"""Writes a plan's jobs as a tape, which the driver runs in one native call."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.runtime.planning.memory import aligned
from infermeta.support.dtypes import BITS
from infermeta_numba.cpu import records as at
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.native import addresses
from infermeta_numba.cpu.pool import pool_address
from infermeta_numba.cpu.python_api import address_of, builtin_method
from infermeta_numba.cpu.source import entry_point
from infermeta_numba.cpu.workspace import Workspace, aligned_bytes

_DRIVER = entry_point("run_tape", ("owner", "arrays"))


class Tape(NamedTuple):
    """`run((*inputs, *outputs, arena))` gives the driver's status. An arena of 0 bytes may be left out."""

    run: Callable[[tuple[NDArray[Any], ...]], int]
    arena_bytes: int
    fault_offset: int


def write_tape(jobs: Sequence[Job], space: Workspace, dense_inputs: int) -> Tape:
    kernels = addresses([_DRIVER, *(job.source for job in jobs)])
    scratch_bytes = aligned(max((job.scratch_bytes for job in jobs), default=0))
    words = [0] * at.TAPE_HEADER
    most_threads = 1
    for job in jobs:
        record = _record(job, kernels[job.source], space.places)
        most_threads = max(most_threads, record[at.RECORD_THREADS])
        words += record
    arena_bytes = space.arena_bytes + most_threads * scratch_bytes
    words[at.TAPE_LAUNCHES] = len(jobs)
    words[at.TAPE_DENSE_INPUTS] = dense_inputs
    words[at.TAPE_ARENA] = space.arena if arena_bytes else at.NOWHERE
    words[at.TAPE_SCRATCH] = space.arena_bytes
    words[at.TAPE_SCRATCH_BYTES] = scratch_bytes
    words[at.TAPE_POOL] = pool_address() if most_threads > 1 else 0
    words[at.TAPE_NEW_INTEGER] = address_of("PyLong_FromLongLong")
    words[at.TAPE_DROP_GIL] = address_of("PyEval_SaveThread") if space.tuned else 0
    words[at.TAPE_TAKE_GIL] = address_of("PyEval_RestoreThread")
    # The function owns the tape, and the arrays whose addresses are on it.
    run = builtin_method(kernels[_DRIVER], (np.array(words, np.int64), space.held))
    return Tape(run, arena_bytes, space.arena_bytes)


def run_once(jobs: Sequence[Job], space: Workspace) -> None:
    """Runs jobs that have no input or output but the arrays that `space` holds."""
    tape = write_tape(jobs, space, 0)
    tape.run((aligned_bytes(tape.arena_bytes),))


def _record(job: Job, kernel: int, places: dict[int, tuple[int, int]]) -> list[int]:
    grid, operands = job.grid, job.operands
    chunks = (1,) * (len(grid) - 2) + job.chunks
    tasks = prod([-(-size // chunk) for size, chunk in zip(grid, chunks, strict=True)])
    words = [0, kernel, len(operands), len(grid), tasks, min(job.threads, tasks)]
    widths = [BITS[view.dtype] >> 3 for view in operands]
    for view, width in zip(operands, widths, strict=True):
        array, offset = places[view.buffer]
        words += (array, offset + view.offset * width)
    for axis, chunk in enumerate(chunks):
        words += (grid[axis], chunk)
        if chunk < grid[axis]:
            words += [
                view.strides[axis] * chunk * width for view, width in zip(operands, widths, strict=True)
            ]
        else:
            words += [0] * len(operands)
    for view in operands:
        words += view.strides[-2:]
    words += job.parameters
    words[at.RECORD_WORDS] = len(words)
    return words
