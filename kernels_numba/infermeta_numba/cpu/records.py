"""The layout of the arrays of int64 that the driver reads. Positions count words."""

from infermeta_numba.shared import frames

# The driver's `owner` is a tuple of these.
OWNER_HEADER, OWNER_HOST, OWNER_STRIDED, OWNER_DTYPES = range(4)
HEADER_CODE, HEADER_OUTPUTS, HEADER_PROCESS = range(3)

# What all calls share: the addresses of these functions of Python's and NumPy's, the first free frame, and the pool.
PYTHON_FUNCTIONS = (
    "PyLong_FromLongLong", "PyLong_AsLongLong", "PyObject_CallOneArg", "PyObject_CallObject", "PyList_New",
    "PyList_SetItem", "Py_IncRef", "Py_DecRef", "PyEval_SaveThread", "PyEval_RestoreThread", "PyErr_CheckSignals",
)  # fmt: skip
NEW_INTEGER, INTEGER_VALUE, CALL_WITH_ONE, CALL, NEW_LIST, SET_ITEM, INCREF, DECREF, DROP_GIL, TAKE_GIL = (
    range(10)
)
CHECK_SIGNALS, NEW_ARRAY, FREE_FRAME, POOL, PROCESS_WORDS = range(10, 15)

# The driver's own words of a frame's header.
FRAME_NEXT_FREE = frames.DEVICE
FRAME_STOPPED_AT = frames.DEVICE + 1
FRAME_THREAD_STATE = frames.DEVICE + 2  # 0 while the call holds the GIL
FRAME_WORK = frames.DEVICE + 3  # since it last looked for Ctrl-C
FRAME_FAULT = frames.DEVICE + 4  # where a kernel has left a bad index, and the size of its axis
FRAME_FAILED_LAUNCH = frames.DEVICE + 5

# After a record's header come the address of each operand; then, for each axis of the grid, its size, its chunk
# and each operand's bytes per chunk; then the kernel's parameters. If the third axis from the end has chunks too,
# the last words are each operand's bytes per step of it.
RECORD_WORDS = 0
RECORD_KERNEL = 1
RECORD_OPERANDS = 2
RECORD_RANK = 3
RECORD_TASKS = 4
RECORD_THREADS = 5
RECORD_TASK_WORK = 6
RECORD_SCRATCH = 7
RECORD_SCRATCH_BYTES = 8  # per thread
RECORD_LAUNCH = 9
RECORD_IS_FOLLOWED = 10  # by a record that has the same tasks, and whose task runs right after this one's
RECORD_PRIVATE = 11  # a bit for each operand whose address counts from the thread's scratch
RECORD_HEADER = 12

MOST_OPERANDS = 64

# The rows of a tile of a matrix product, and of one that has a single vector in a row.
TILE_ROWS, NARROW_TILE_ROWS = 6, 8
# The rows of the left matrix that stay in cache while they meet all the panels that a task has packed.
BAND_ROWS = 8 * TILE_ROWS
DEPTHWISE_TILE_POINTS = 8
# With more rows, a narrow weight is widened into cache and not in registers.
MOST_WIDENING_ROWS = 2
# Winograd's method makes so many results from a window of 5 to 8 points, and as many places. It interpolates at
# infinity, at 0 if the places are even, and at these with both signs, which err least among the multiples of 1/8.
WINOGRAD_SIDE = 4
WINOGRAD_POINTS = {5: (0.375, 1.25), 6: (0.625, 1.5), 7: (0.25, 0.875, 1.75), 8: (0.5, 1.0, 2.0)}
# What `winograd_lines` transforms.
OF_WINDOWS, OF_TAPS, OF_SUMS = range(3)
# The vectors of points in a tile of a direct convolution.
CONV_TILE_VECTORS = 4

# The pool. Words that different threads write are in different cache lines.
POOL_THREADS = 0
POOL_ACQUIRE = 1  # the address of PyThread_acquire_lock_timed
POOL_RELEASE = 2  # the address of PyThread_release_lock
POOL_NEVER_FREE = 3  # a lock to wait on, so as to give up the processor
POOL_YIELD = 4  # the address of a function that lets another thread have the processor
POOL_TAKEN = 16
POOL_OPEN_JOB = 32  # the number of the job that workers may join, or 0
POOL_JOBS = 33
POOL_RECORD = 34
POOL_FAULT = 35
POOL_BUSY = 48
POOL_HEADER = 64

# Then one entry per thread. Thread 0 is the caller.
THREAD_NEXT_TASK = 0
THREAD_END_TASK = 1
THREAD_ASLEEP = 2
THREAD_LOCK = 3
THREAD_WORDS = 16
