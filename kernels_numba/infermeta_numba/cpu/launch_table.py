"""Writes a job as a record of the queue, which the driver runs."""

from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, aligned, ceil_div, is_exactly, product, smaller
from infermeta_numba.cpu import records as at
from infermeta_numba.cpu.jobs import Job, threads_for
from infermeta_numba.cpu.pool import start_pool
from infermeta_numba.shared.workspace import Workspace

# What a task of small work counts as.
_SMALL_WORK = 1 << 10


def record_of(job: Job, space: Workspace, launch: int) -> list[Number]:
    grid, operands = job.grid, job.operands
    chunks = (1,) * (len(grid) - 2) + job.chunks
    tasks = product(map(ceil_div, grid, chunks))
    threads = smaller(threads_for(job.work), tasks) if space.tuned else 1
    if not is_exactly(threads, 1):
        start_pool()
    scratch_bytes = aligned(job.scratch_bytes)
    words: list[Number] = [0] * at.RECORD_HEADER
    words[at.RECORD_KERNEL] = space.linked(job.source)
    words[at.RECORD_OPERANDS], words[at.RECORD_RANK], words[at.RECORD_LAUNCH] = (
        len(operands),
        len(grid),
        launch,
    )
    words[at.RECORD_TASKS], words[at.RECORD_THREADS] = tasks, threads
    words[at.RECORD_TASK_WORK] = job.work // tasks if space.tuned else _SMALL_WORK
    words[at.RECORD_SCRATCH] = 0 if is_exactly(scratch_bytes, 0) else space.scratch(threads * scratch_bytes)
    words[at.RECORD_SCRATCH_BYTES] = scratch_bytes
    words += map(space.address, operands)
    for axis, (size, chunk) in enumerate(zip(grid, chunks, strict=True)):
        step = 0 if chunk is size else chunk
        words += (
            size,
            chunk,
            *[product([view.strides[axis], step, width_of(view.dtype)]) for view in operands],
        )
    for view in operands:
        words += view.strides[-2:]
    words += job.parameters
    words[at.RECORD_WORDS] = len(words)
    return words
