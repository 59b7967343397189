"""Native code that runs the queue of records: it walks each launch's grid, alone or with the pool's workers.

A kernel is `kernel(addresses, parameters, rows, columns, scratch)`. It covers one chunk of the last two
axes of the grid, and returns 0, or else the address at which it has left an index that is out of range.
"""

from numba import int32

from infermeta_numba.cpu import records as at
from infermeta_numba.shared import frames
from infermeta_numba.shared.native.compiler import inlined, shared
from infermeta_numba.shared.native.intrinsics import (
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

# In place of a fault's address: a signal's handler has raised an exception.
INTERRUPTED = -1
# After so much work a call gives up the GIL, and it looks for Ctrl-C some tens of times a second.
_WORTH_THE_GIL = 1 << 16
_BETWEEN_LOOKS = 1 << 28

# A worker with nothing to do spins for some tenths of a millisecond, and then sleeps.
_IDLE_SPINS = 10_000
_SPINS_PER_YIELD = 128
_NAP_MICROSECONDS = 20


@inlined
def _thread(pool: int, number: int) -> int:
    return pool + 8 * (at.POOL_HEADER + number * at.THREAD_WORDS)


@inlined
def hold_gil(process: int, frame: int) -> int:
    if _read(frame, at.FRAME_THREAD_STATE):
        call_address(_read(process, at.TAKE_GIL), (_read(frame, at.FRAME_THREAD_STATE),))
        _write(frame, at.FRAME_THREAD_STATE, 0)
    return 0


@shared
def before_work(process: int, frame: int, work: int) -> int:
    """For the calling thread alone. Gives INTERRUPTED, with the GIL held, or 0."""
    keep_small()
    total = _read(frame, at.FRAME_WORK) + work
    if total >= _BETWEEN_LOOKS:
        hold_gil(process, frame)
        if int32(call_address(_read(process, at.CHECK_SIGNALS), (total,))):
            return INTERRUPTED
        total = _WORTH_THE_GIL
    if total >= _WORTH_THE_GIL and not _read(frame, at.FRAME_THREAD_STATE):
        _write(frame, at.FRAME_THREAD_STATE, call_address(_read(process, at.DROP_GIL), (total,)))
    _write(frame, at.FRAME_WORK, total)
    return 0


@inlined
def _run_chunk(record: int, task: int, scratch: int) -> int:
    count, rank = _read(record, at.RECORD_OPERANDS), _read(record, at.RECORD_RANK)
    addresses, private = _operand_words(), _read(record, at.RECORD_PRIVATE)
    operands = record + 8 * at.RECORD_HEADER
    for operand in range(count):
        _write(addresses, operand, _read(operands, operand) + (scratch & -(private >> operand & 1)))
    parameters = operands + 8 * count + 8 * rank * (count + 2)
    axis, layers, rows, columns = parameters, 1, 1, 1
    for from_end in range(rank):
        axis -= 8 * (count + 2)
        size, chunk = _read(axis, 0), _read(axis, 1)
        position = 0
        if task and chunk < size:
            chunks = (size + chunk - 1) // chunk
            position, task = task % chunks, task // chunks
            for operand in range(count):
                _write(addresses, operand, _read(addresses, operand) + position * _read(axis, 2 + operand))
        taken = min(chunk, size - position * chunk)
        if from_end == 0:
            columns = taken
        elif from_end == 1:
            rows = taken
        elif from_end == 2:
            layers = taken
    steps = record + 8 * (_read(record, at.RECORD_WORDS) - count)
    while True:
        fault = call_address(_read(record, at.RECORD_KERNEL), (addresses, parameters, rows, columns, scratch))
        layers -= 1
        if fault or not layers:
            return fault
        for operand in range(count):
            _write(addresses, operand, _read(addresses, operand) + _read(steps, operand))


@shared
def _run_task(record: int, task: int, thread: int) -> int:
    keep_small()
    scratch = _read(record, at.RECORD_SCRATCH) + thread * _read(record, at.RECORD_SCRATCH_BYTES)
    while True:
        fault = _run_chunk(record, task, scratch)
        if fault or not _read(record, at.RECORD_IS_FOLLOWED):
            return fault
        record += 8 * _read(record, at.RECORD_WORDS)


@shared
def _take_tasks(pool: int, thread: int, process: int, frame: int) -> int:
    """Runs the thread's own share of the open job, and then what is left of the others'. A worker has no frame."""
    keep_small()
    record = _read(pool, at.POOL_RECORD)
    threads = _read(record, at.RECORD_THREADS)
    for turn in range(threads if thread < threads else 0):
        share = _thread(pool, (thread + turn) % threads)
        task = atomic_add(share + 8 * at.THREAD_NEXT_TASK, 1)
        while task < _read(share, at.THREAD_END_TASK) and not atomic_read(pool + 8 * at.POOL_FAULT):
            if frame and before_work(process, frame, _read(record, at.RECORD_TASK_WORK)):
                atomic_swap(pool + 8 * at.POOL_FAULT, INTERRUPTED)
                return INTERRUPTED
            fault = _run_task(record, task, thread)
            if fault:
                atomic_swap(pool + 8 * at.POOL_FAULT, fault)
            task = atomic_add(share + 8 * at.THREAD_NEXT_TASK, 1)
    return 0


@inlined
def _run_with_pool(pool: int, record: int, process: int, frame: int) -> int:
    tasks, threads = _read(record, at.RECORD_TASKS), _read(record, at.RECORD_THREADS)
    for number in range(threads):
        _write(_thread(pool, number), at.THREAD_NEXT_TASK, tasks * number // threads)
        _write(_thread(pool, number), at.THREAD_END_TASK, tasks * (number + 1) // threads)
    _write(pool, at.POOL_RECORD, record)
    _write(pool, at.POOL_FAULT, 0)
    atomic_swap(pool + 8 * at.POOL_OPEN_JOB, atomic_add(pool + 8 * at.POOL_JOBS, 1) + 1)
    for number in range(1, threads):
        if atomic_swap(_thread(pool, number) + 8 * at.THREAD_ASLEEP, 0):
            call_address(_read(pool, at.POOL_RELEASE), (_read(_thread(pool, number), at.THREAD_LOCK),))
    # A worker that is late finds no task left, so nobody waits for one to wake.
    interrupted = _take_tasks(pool, 0, process, frame)
    atomic_swap(pool + 8 * at.POOL_OPEN_JOB, 0)
    spins = 0
    while atomic_read(pool + 8 * at.POOL_BUSY):
        pause()
        spins += 1
        if spins > _IDLE_SPINS:
            call_address(
                _read(pool, at.POOL_ACQUIRE), (_read(pool, at.POOL_NEVER_FREE), _NAP_MICROSECONDS, 0)
            )
    return interrupted or atomic_read(pool + 8 * at.POOL_FAULT)


@shared
def run_queue(process: int, frame: int) -> int:
    """Gives 0, INTERRUPTED, or the address of a bad index."""
    keep_small()
    record, pool = _read(frame, frames.QUEUE), _read(process, at.POOL)
    end = record + 8 * _read(frame, frames.QUEUED)
    while record < end:
        fault = 0
        # If another call has the workers, this one does without.
        if _read(record, at.RECORD_THREADS) > 1 and not atomic_swap(pool + 8 * at.POOL_TAKEN, 1):
            fault = _run_with_pool(pool, record, process, frame)
            atomic_swap(pool + 8 * at.POOL_TAKEN, 0)
        else:
            for task in range(_read(record, at.RECORD_TASKS)):
                fault = before_work(process, frame, _read(record, at.RECORD_TASK_WORK)) or _run_task(
                    record, task, 0
                )
                if fault:
                    break
        if fault:
            _write(frame, at.FRAME_FAULT, fault)
            _write(frame, at.FRAME_FAILED_LAUNCH, _read(record, at.RECORD_LAUNCH))
            return fault
        while _read(record, at.RECORD_IS_FOLLOWED):
            record += 8 * _read(record, at.RECORD_WORDS)
        record += 8 * _read(record, at.RECORD_WORDS)
    return 0


@inlined
def serve(pool: int, thread: int) -> int:
    """The life of a worker. It never takes the interpreter's lock again."""
    last_job, spins = 0, 0
    while _read(pool, at.POOL_THREADS):
        job = atomic_read(pool + 8 * at.POOL_OPEN_JOB)
        if job and job != last_job:
            atomic_add(pool + 8 * at.POOL_BUSY, 1)
            # The caller waits for busy workers only after it has closed the job.
            if atomic_read(pool + 8 * at.POOL_OPEN_JOB) == job:
                _take_tasks(pool, thread, 0, 0)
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
