"""Writes a job as a record of the queue, which the driver runs."""

from functools import reduce

from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, aligned, ceil_div, is_exactly, larger, product, smaller
from infermeta_numba.cpu import records as at
from infermeta_numba.cpu.jobs import PRIVATE, Job, is_small, threads_for
from infermeta_numba.cpu.pool import Workers
from infermeta_numba.shared.workspace import Numbers, Workspace

# What a task of small work counts as.
_SMALL_WORK = 1 << 10
# The processor reads ahead by pages, and would take the lines that the next thread is writing.
_BETWEEN_THREADS = 8 << 10


def record_of(job: Job, space: Workspace, launch: int) -> list[Number]:
    """With the records of the jobs that follow it."""
    parts = job, *job.then
    tasks = product(map(ceil_div, job.grid, _all_chunks(job)))
    threads = smaller(threads_for(job.work), tasks) if space.tuned and not is_small(job.work) else 1
    if not is_exactly(threads, 1):
        space.held.append(Workers())
    private_start = aligned(reduce(larger, [part.scratch_bytes for part in parts]))
    scratch_bytes = private_start + job.private_bytes
    if not is_exactly(scratch_bytes, 0) and not is_exactly(threads, 1):
        scratch_bytes += _BETWEEN_THREADS
    words = [word for part in parts for word in _words(part, space, private_start, part is not parts[-1])]
    words[at.RECORD_TASKS], words[at.RECORD_THREADS], words[at.RECORD_LAUNCH] = tasks, threads, launch
    words[at.RECORD_TASK_WORK] = job.work // tasks if space.tuned else _SMALL_WORK
    words[at.RECORD_SCRATCH] = 0 if is_exactly(scratch_bytes, 0) else space.scratch(threads * scratch_bytes)
    words[at.RECORD_SCRATCH_BYTES] = scratch_bytes
    return words


def _all_chunks(job: Job) -> Numbers:
    return (1,) * (len(job.grid) - len(job.chunks)) + job.chunks


def _words(job: Job, space: Workspace, private_start: Number, is_followed: bool) -> list[Number]:
    grid, operands = job.grid, job.operands
    words: list[Number] = [0] * at.RECORD_HEADER
    words[at.RECORD_KERNEL], words[at.RECORD_IS_FOLLOWED] = space.linked(job.source), is_followed
    words[at.RECORD_OPERANDS], words[at.RECORD_RANK] = len(operands), len(grid)
    words[at.RECORD_PRIVATE] = sum((view.buffer == PRIVATE) << k for k, view in enumerate(operands))
    for view in operands:
        is_private = view.buffer == PRIVATE
        words.append(
            private_start + view.offset * width_of(view.dtype) if is_private else space.address(view)
        )
    for axis, (size, chunk) in enumerate(zip(grid, _all_chunks(job), strict=True)):
        words += size, chunk
        for view in operands:
            stays = chunk is size or view.buffer == PRIVATE
            words.append(0 if stays else product([view.strides[axis], chunk, width_of(view.dtype)]))
    for view in operands:
        words += view.strides[-2:]
    words += job.parameters
    if len(job.chunks) == 3:
        words += [view.strides[-3] * width_of(view.dtype) for view in operands]
    words[at.RECORD_WORDS] = len(words)
    return words
