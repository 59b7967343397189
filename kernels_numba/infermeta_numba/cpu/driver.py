"""Native code that runs a tape: it walks each launch's grid, alone or with the pool's workers.

A kernel is `kernel(addresses, parameters, rows, columns, scratch)`. It covers one chunk of the last two
axes of the grid, and returns 0, or else the address at which it has left an index that is out of range.
"""

from typing import Any

from numba import int32

from infermeta_numba.cpu import records as at
from infermeta_numba.cpu.compiler import inlined, shared
from infermeta_numba.cpu.intrinsics import (
    atomic_add,
    atomic_read,
    atomic_swap,
    call_address,
    keep_small,
    loader,
    pause,
    stack_words,
    storer,
)

_read, _write = loader("int64", "words"), storer("int64", "words")
_operand_words = stack_words(at.MOST_OPERANDS)

# The driver is given a tuple of NumPy arrays. These are positions in those objects, whose layout is part of
# the C interfaces of Python and NumPy.
_FIRST_ITEM = tuple.__basicsize__ // 8
_DATA = object.__basicsize__ // 8
_FLAGS = _DATA + 6
_CONTIGUOUS = 1

# A worker with nothing to do spins for some tenths of a millisecond, and then sleeps.
_IDLE_SPINS = 10_000
_SPINS_PER_YIELD = 128
_NAP_MICROSECONDS = 20


@inlined
def _data(arrays: Any, position: Any) -> Any:
    return 0 if position == at.NOWHERE else _read(_read(arrays, _FIRST_ITEM + position), _DATA)


@inlined
def _thread(pool: Any, number: Any) -> Any:
    return pool + 8 * (at.POOL_HEADER + number * at.THREAD_WORDS)


@shared
def _run_task(tape: Any, record: Any, arrays: Any, task: Any, thread: Any) -> Any:
    keep_small()
    count, rank = _read(record, at.RECORD_OPERANDS), _read(record, at.RECORD_RANK)
    addresses = _operand_words()
    operands = record + 8 * at.RECORD_HEADER
    for operand in range(count):
        _write(
            addresses, operand, _data(arrays, _read(operands, 2 * operand)) + _read(operands, 2 * operand + 1)
        )
    parameters = operands + 16 * count + 8 * rank * (count + 2)
    axis, rows, columns = parameters, 1, 1
    for from_end in range(rank):
        axis -= 8 * (count + 2)
        size, chunk = _read(axis, 0), _read(axis, 1)
        position = 0
        if task and chunk < size:
            chunks = (size + chunk - 1) // chunk
            position, task = task % chunks, task // chunks
            for operand in range(count):
                _write(addresses, operand, _read(addresses, operand) + position * _read(axis, 2 + operand))
        if from_end == 0:
            columns = min(chunk, size - position * chunk)
        elif from_end == 1:
            rows = min(chunk, size - position * chunk)
    scratch = _data(arrays, _read(tape, at.TAPE_ARENA)) + _read(tape, at.TAPE_SCRATCH)
    scratch += thread * _read(tape, at.TAPE_SCRATCH_BYTES)
    return call_address(_read(record, at.RECORD_KERNEL), (addresses, parameters, rows, columns, scratch))


@shared
def _take_tasks(pool: Any, thread: Any) -> Any:
    """Runs the thread's own share of the open job, and then what is left of the others'."""
    keep_small()
    tape, record, arrays = _read(pool, at.POOL_TAPE), _read(pool, at.POOL_RECORD), _read(pool, at.POOL_ARRAYS)
    threads = _read(record, at.RECORD_THREADS)
    for turn in range(threads if thread < threads else 0):
        share = _thread(pool, (thread + turn) % threads)
        task = atomic_add(share + 8 * at.THREAD_NEXT_TASK, 1)
        while task < _read(share, at.THREAD_END_TASK):
            fault = _run_task(tape, record, arrays, task, thread)
            if fault:
                atomic_swap(pool + 8 * at.POOL_FAULT, fault)
            task = atomic_add(share + 8 * at.THREAD_NEXT_TASK, 1)
    return 0


@inlined
def _run_with_pool(pool: Any, tape: Any, record: Any, arrays: Any) -> Any:
    tasks, threads = _read(record, at.RECORD_TASKS), _read(record, at.RECORD_THREADS)
    for number in range(threads):
        _write(_thread(pool, number), at.THREAD_NEXT_TASK, tasks * number // threads)
        _write(_thread(pool, number), at.THREAD_END_TASK, tasks * (number + 1) // threads)
    _write(pool, at.POOL_TAPE, tape)
    _write(pool, at.POOL_RECORD, record)
    _write(pool, at.POOL_ARRAYS, arrays)
    _write(pool, at.POOL_FAULT, 0)
    atomic_swap(pool + 8 * at.POOL_OPEN_JOB, atomic_add(pool + 8 * at.POOL_JOBS, 1) + 1)
    for number in range(1, threads):
        if atomic_swap(_thread(pool, number) + 8 * at.THREAD_ASLEEP, 0):
            call_address(_read(pool, at.POOL_RELEASE), (_read(_thread(pool, number), at.THREAD_LOCK),))
    # A worker that is late finds no task left, so nobody waits for one to wake.
    _take_tasks(pool, 0)
    atomic_swap(pool + 8 * at.POOL_OPEN_JOB, 0)
    spins = 0
    while atomic_read(pool + 8 * at.POOL_BUSY):
        pause()
        spins += 1
        if spins > _IDLE_SPINS:
            call_address(
                _read(pool, at.POOL_ACQUIRE), (_read(pool, at.POOL_NEVER_FREE), _NAP_MICROSECONDS, 0)
            )
    return atomic_read(pool + 8 * at.POOL_FAULT)


@inlined
def _run_tape(tape: Any, arrays: Any) -> Any:
    """A bad index is left in the first word of the threads' scratch space."""
    for position in range(_read(tape, at.TAPE_DENSE_INPUTS)):
        if not int32(_read(_read(arrays, _FIRST_ITEM + position), _FLAGS)) & _CONTIGUOUS:
            return at.NOT_DENSE
    pool = _read(tape, at.TAPE_POOL)
    if pool and atomic_swap(pool + 8 * at.POOL_TAKEN, 1):
        pool = 0  # Another call has the workers.
    record, failed = tape + 8 * at.TAPE_HEADER, 0
    for launch in range(_read(tape, at.TAPE_LAUNCHES)):
        fault = 0
        if pool and _read(record, at.RECORD_THREADS) > 1:
            fault = _run_with_pool(pool, tape, record, arrays)
        else:
            for task in range(_read(record, at.RECORD_TASKS)):
                fault = _run_task(tape, record, arrays, task, 0)
                if fault:
                    break
        if fault:
            _write(
                _data(arrays, _read(tape, at.TAPE_ARENA)) + _read(tape, at.TAPE_SCRATCH), 0, _read(fault, 0)
            )
            failed = launch + 1
            break
        record += 8 * _read(record, at.RECORD_WORDS)
    if pool:
        atomic_swap(pool + 8 * at.POOL_TAKEN, 0)
    return failed


@inlined
def run_tape(owner: Any, arrays: Any) -> Any:
    """A method, as Python's C interface calls it. `owner` is a tuple that starts with the tape."""
    tape, state = _data(owner, 0), 0
    if _read(tape, at.TAPE_DROP_GIL):
        state = call_address(_read(tape, at.TAPE_DROP_GIL), (state,))
    status = _run_tape(tape, arrays)
    if state:
        call_address(_read(tape, at.TAPE_TAKE_GIL), (state,))
    return call_address(_read(tape, at.TAPE_NEW_INTEGER), (status,))


@inlined
def serve(pool: Any, thread: Any) -> Any:
    """The life of a worker. It never takes the interpreter's lock again."""
    last_job, spins = 0, 0
    while _read(pool, at.POOL_THREADS):
        job = atomic_read(pool + 8 * at.POOL_OPEN_JOB)
        if job and job != last_job:
            atomic_add(pool + 8 * at.POOL_BUSY, 1)
            # The caller waits for busy workers only after it has closed the job.
            if atomic_read(pool + 8 * at.POOL_OPEN_JOB) == job:
                _take_tasks(pool, thread)
            atomic_add(pool + 8 * at.POOL_BUSY, -1)
            last_job, spins = job, 0
        elif spins < _IDLE_SPINS:
            pause()
            spins += 1
            if spins % _SPINS_PER_YIELD == 0:
                call_address(_read(pool, at.POOL_YIELD), (spins,))
        else:
            atomic_swap(_thread(pool, thread) + 8 * at.THREAD_ASLEEP, 1)
            call_address(_read(pool, at.POOL_ACQUIRE), (_read(_thread(pool, thread), at.THREAD_LOCK), -1, 0))
            spins = 0
    return 0
