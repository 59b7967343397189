"""The layout of the arrays of int64 that Python writes and the driver reads. Positions count words."""

# A tape is a header and one record per launch.
TAPE_LAUNCHES = 0
TAPE_DENSE_INPUTS = 1  # how many of the arrays must be tested for being dense
TAPE_ARENA = 2  # its position among the arrays, or NOWHERE
TAPE_SCRATCH = 3  # the byte offset of the threads' scratch space in the arena
TAPE_SCRATCH_BYTES = 4  # per thread
TAPE_POOL = 5  # 0 if no launch is worth threads
TAPE_NEW_INTEGER = 6  # the address of PyLong_FromLongLong
TAPE_DROP_GIL = 7  # the address of PyEval_SaveThread, or 0 if the work is too short to be worth it
TAPE_TAKE_GIL = 8  # the address of PyEval_RestoreThread
TAPE_HEADER = 9

# After a record's header come (array, byte offset) for each operand; then, for each axis of the grid, its
# size, its chunk and each operand's bytes per chunk; then the kernel's parameters.
RECORD_WORDS = 0
RECORD_KERNEL = 1
RECORD_OPERANDS = 2
RECORD_RANK = 3
RECORD_TASKS = 4
RECORD_THREADS = 5
RECORD_HEADER = 6

# In place of an array: the offset is an address already.
NOWHERE = -1
MOST_OPERANDS = 64

# The rows of a tile of a matrix product.
TILE_ROWS = 6

# What the driver returns, beside 0 and the number, from 1, of a launch that met a bad index.
NOT_DENSE = -1

# The pool. Words that different threads write are in different cache lines.
POOL_THREADS = 0
POOL_ACQUIRE = 1  # the address of PyThread_acquire_lock_timed
POOL_RELEASE = 2  # the address of PyThread_release_lock
POOL_NEVER_FREE = 3  # a lock to wait on, so as to give up the processor
POOL_YIELD = 4  # the address of a function that lets another thread have the processor
POOL_TAKEN = 16
POOL_OPEN_JOB = 32  # the number of the job that workers may join, or 0
POOL_JOBS = 33
POOL_TAPE = 34
POOL_RECORD = 35
POOL_ARRAYS = 36
POOL_FAULT = 37
POOL_BUSY = 48
POOL_HEADER = 64

# Then one entry per thread. Thread 0 is the caller.
THREAD_NEXT_TASK = 0
THREAD_END_TASK = 1
THREAD_ASLEEP = 2
THREAD_LOCK = 3
THREAD_WORDS = 16
