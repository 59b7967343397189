"""A stand-in for NVIDIA's driver and cuBLAS, which holds each call's order and arguments to their documentation.

It gets real machine code, and interprets the PTX that this was made from. Work in the stream is put off until
something waits for it, as a device may put it off. `stand_in_libraries` puts it behind NVIDIA's bindings.
"""

import ctypes
import mmap
import threading
from collections import Counter, deque
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint, c_uint64, c_void_p
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np
from cuda.bindings import driver

from infermeta.support.dtypes import numpy_dtype
from support.cuda_code import code_at
from support.ptx_machine import Launch

STATUS = driver.CUresult
_FIRST_ADDRESS = 0x7F00_0000_0000
_LEGACY_STREAM = 1
_ATTRIBUTES = {
    "COMPUTE_CAPABILITY_MAJOR": 9,
    "COMPUTE_CAPABILITY_MINOR": 0,
    "MULTIPROCESSOR_COUNT": 2,
    "MAX_THREADS_PER_MULTIPROCESSOR": 1024,
}
_WITHOUT_CONTEXT = ("Init", "DriverGetVersion", "Device", "CtxPush", "CtxGetCurrent", "GetError")
_ALLOWED_IN_CAPTURE = ("LaunchKernel", "StreamGetCaptureInfo", "StreamEndCapture", "cublasSet", "cublasGemm")
_BLAS_DTYPES = {0: "float32", 1: "float64", 2: "float16", 14: "bfloat16"}
_STATUS_NAMES = {status: ctypes.create_string_buffer(status.name.encode()) for status in STATUS}
Handle = c_uint64
Result = POINTER(c_uint64)


class KernelNode(ctypes.Structure):
    """The start of a CUgraphNodeParams."""

    _fields_ = (
        *[("kind", c_int), ("reserved", c_int * 3), ("function", Handle), ("grid", c_uint * 3)],
        *[("block", c_uint * 3), ("shared", c_uint), ("pointers", c_uint64), ("extra", c_uint64)],
    )


class Interface:
    """Another library's array, known only by the CUDA array interface."""

    def __init__(self, address, shape, typestr="<f4", strides=None, **more):
        described = {"shape": shape, "typestr": typestr, "strides": strides, "data": (address, True)}
        self.__cuda_array_interface__ = {"version": 3, **described, **more}


class Memory:
    """Addresses are never used twice, and there is a gap after each allocation."""

    def __init__(self, size):
        self.bytes = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)
        self.sizes, self.end = {}, _FIRST_ADDRESS

    def allocate(self, size):
        address, self.end = self.end, self.end + (size + 511) // 256 * 256
        self.sizes[address] = size
        return address

    def view(self, addresses, dtype, count):
        starts, sizes = np.array(list(self.sizes.items())).T
        owners = np.searchsorted(starts, addresses, "right") - 1
        inside = (owners >= 0) & (addresses + count * dtype.itemsize <= (starts + sizes)[owners])
        assert inside.all(), "a stray access"
        assert not (addresses % (count * dtype.itemsize)).any(), "an access that is not aligned"
        return self.bytes.view(dtype), (addresses - _FIRST_ADDRESS) // dtype.itemsize

    def span(self, address, size):
        _, (first, _) = self.view(np.array([address, address + size - 1]), np.dtype(np.uint8), 1)
        return self.bytes[first : first + size]


class StandInGpu:
    """The method `Name` is the driver's `cuName`. The next calls of it give the statuses in `failures[Name]`.

    A call that breaks a rule fails, and leaves its AssertionError in `broken`. `stalls` counts the host's waits.
    """

    def __init__(self, memory_bytes=1 << 28):
        self.memory, self.room = Memory(memory_bytes), memory_bytes
        self.calls, self.failures, self.broken = Counter(), {}, []
        self.launched, self.waits, self.stalls = [], [], 0
        self.version, self.interprets, self.objects = 13000, True, {}
        self._pending, self._enqueued, self._captured = deque(), 0, None
        self._handles, self._pinned, self._thread = count(0x100), [], threading.local()

    @property
    def depth(self):
        """Of this thread's stack of contexts."""
        return getattr(self._thread, "depth", 0)

    def call(self, name, arguments):
        try:
            assert self.calls["Init"] or name in ("Init", "DriverGetVersion"), f"{name} before cuInit"
            assert self.depth or name.startswith(_WITHOUT_CONTEXT), f"{name} needs a current context"
            is_captured = self._captured is not None and self.depth
            assert not is_captured or name.startswith(_ALLOWED_IN_CAPTURE), f"{name} during a capture"
            self.calls[name] += 1
            status = self.failures[name].pop(0) if self.failures.get(name) else 0
            return status or getattr(self, name)(*arguments) or 0
        except Exception as error:
            self.broken.append(error)
            return STATUS.CUDA_ERROR_INVALID_VALUE

    def live(self, kind):
        return [each for each in self.objects.values() if each.kind == kind]

    def _new(self, result, kind, **fields):
        result[0] = handle = next(self._handles)
        self.objects[handle] = SimpleNamespace(kind=kind, **fields)

    def _get(self, handle, kind):
        assert handle in self.objects and self.objects[handle].kind == kind, f"{handle:#x} is no live {kind}"
        return self.objects[handle]

    def _destroy(self, handle, kind):
        self._get(handle, kind)
        del self.objects[handle]

    def enqueue(self, stream, work):
        if stream == _LEGACY_STREAM:
            assert self._captured is None
            self._pending.append(work)
            self._enqueued += 1
        else:
            self._get(stream, "stream")
            self._captured[next(self._handles)] = work

    def drain(self, until=None):
        """Runs the work in the stream, or the first so much that was ever put there."""
        left = 0 if until is None else self._enqueued - until
        self.stalls += len(self._pending) > left
        while len(self._pending) > left:
            self._pending.popleft()()

    # Devices and contexts

    def Init(self, flags: c_uint):
        assert flags == 0

    def DriverGetVersion(self, version: POINTER(c_int)):
        version[0] = self.version

    def GetErrorName(self, status: c_int, name: Result):
        name[0] = ctypes.addressof(_STATUS_NAMES[status])

    GetErrorString = GetErrorName

    def DeviceGet(self, device: POINTER(c_int), number: c_int):
        assert number == 0
        device[0] = 0

    def DeviceGetAttribute(self, value: POINTER(c_int), which: c_int, device: c_int):
        value[0] = _ATTRIBUTES[driver.CUdevice_attribute(which).name.removeprefix("CU_DEVICE_ATTRIBUTE_")]

    def DevicePrimaryCtxRetain(self, context: Result, device: c_int):
        self._new(context, "context")

    def CtxPushCurrent(self, context: Handle):
        self._get(context, "context")
        self._thread.depth, self._thread.context = self.depth + 1, context

    def CtxPopCurrent(self, context: Result):
        self._thread.depth -= 1

    def CtxGetCurrent(self, context: Result):
        context[0] = self._thread.context if self.depth else 0

    def StreamGetCtx(self, stream: Handle, context: Result):
        self.CtxGetCurrent(context)

    def CtxGetDevice(self, device: POINTER(c_int)):
        device[0] = 0

    def CtxSynchronize(self):
        self.drain()

    # Memory

    def MemAlloc(self, address: Result, size: c_uint64):
        assert size > 0
        if size + sum(self.memory.sizes.values()) > self.room:
            return STATUS.CUDA_ERROR_OUT_OF_MEMORY
        address[0] = self.memory.allocate(size)
        return None

    def MemFree(self, address: c_uint64):
        self.drain()
        del self.memory.sizes[address]

    def MemHostAlloc(self, address: Result, size: c_uint64, flags: c_uint):
        self._pinned.append(np.empty(size, np.uint8))
        address[0] = self._pinned[-1].ctypes.data

    def MemcpyHtoD(self, target: c_uint64, source: c_uint64, size: c_uint64):
        self.drain()
        ctypes.memmove(self.memory.span(target, size).ctypes.data, source, size)

    def MemcpyHtoDAsync(self, target: c_uint64, source: c_uint64, size: c_uint64, stream: Handle):
        assert any(0 <= source - each.ctypes.data <= len(each) - size for each in self._pinned), "not pinned"
        self.enqueue(
            stream, partial(ctypes.memmove, self.memory.span(target, size).ctypes.data, source, size)
        )

    def MemcpyDtoH(self, target: c_uint64, source: c_uint64, size: c_uint64):
        self.drain()
        ctypes.memmove(target, self.memory.span(source, size).ctypes.data, size)

    def MemcpyDtoDAsync(self, target: c_uint64, source: c_uint64, size: c_uint64, stream: Handle):
        self.enqueue(
            stream, partial(np.copyto, self.memory.span(target, size), self.memory.span(source, size))
        )

    def MemsetD8Async(self, address: c_uint64, byte: ctypes.c_ubyte, size: c_uint64, stream: Handle):
        self.enqueue(stream, partial(self.memory.span(address, size).fill, byte))

    def MemsetD32Async(self, address: c_uint64, word: c_uint, length: c_uint64, stream: Handle):
        assert address % 4 == 0
        self.enqueue(stream, partial(self.memory.span(address, 4 * length).view(np.uint32).fill, word))

    def PointerGetAttribute(self, value: POINTER(c_int), which: c_int, address: c_uint64):
        assert which == driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        value[0] = 0
        return None if _FIRST_ADDRESS <= address < self.memory.end else STATUS.CUDA_ERROR_INVALID_VALUE

    # Kernels

    def ModuleLoadData(self, module: Result, image: c_void_p):
        self._new(module, "module", code=code_at(image))

    def ModuleGetFunction(self, function: Result, module: Handle, name: c_char_p):
        code = self._get(module, "module").code
        assert code.program.name.encode() == name
        self._new(function, "function", code=code)

    def _kernel_work(self, function, grid, block, shared, pointers, extra):
        """The arguments are read at once."""
        code = self._get(function, "function").code
        program = code.program
        assert (*grid[1:], *block, shared, extra) == (1, 1, program.most_threads, 1, 1, 0, 0)
        assert 0 < grid[0] < 2**31
        assert {kind for kind, _ in program.parameters} == {"u64"} and len(program.parameters) <= 512
        places = (c_void_p * len(program.parameters)).from_address(pointers)
        arguments = [c_uint64.from_address(place).value for place in places]
        return (
            code,
            lambda: self.interprets and Launch(program, grid[0], block[0], arguments, self.memory).run(),
        )

    def LaunchKernel(
        self, function: Handle, x: c_uint, y: c_uint, z: c_uint, wide: c_uint, high: c_uint, deep: c_uint,
        shared: c_uint, stream: Handle, pointers: c_uint64, extra: c_uint64,
    ):  # fmt: skip
        code, work = self._kernel_work(function, (x, y, z), (wide, high, deep), shared, pointers, extra)
        self.launched.append(code)
        self.enqueue(stream, work)

    # Streams, graphs and events

    def StreamCreate(self, stream: Result, flags: c_uint):
        assert flags == driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        self._new(stream, "stream")

    def StreamBeginCapture(self, stream: Handle, mode: c_int):
        self._get(stream, "stream")
        self._captured, self._last_node = {}, Handle()

    def StreamGetCaptureInfo(
        self, stream: Handle, status: POINTER(c_int), number: Result, graph: Result, nodes: Result, edges: Result,
        length: Result,
    ):  # fmt: skip
        """The array of nodes lasts only until the next call."""
        self._get(stream, "stream")
        self._last_node.value, self._edge = max(self._captured), c_uint64()
        status[0] = driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_ACTIVE
        nodes[0], edges[0], length[0] = ctypes.addressof(self._last_node), ctypes.addressof(self._edge), 1

    def StreamEndCapture(self, stream: Handle, graph: Result):
        self._get(stream, "stream")
        nodes, self._captured = self._captured, None
        self._new(graph, "graph", nodes=nodes)

    def GraphInstantiateWithFlags(self, executable: Result, graph: Handle, flags: c_uint64):
        self._new(executable, "executable", graph=graph, nodes=dict(self._get(graph, "graph").nodes))

    def GraphExecNodeSetParams(self, handle: Handle, node: Handle, parameters: POINTER(KernelNode)):
        executable, given = self._get(handle, "executable"), parameters[0]
        assert node in self._get(executable.graph, "graph").nodes
        assert given.kind == driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL and not any(given.reserved)
        _, executable.nodes[node] = self._kernel_work(
            given.function, list(given.grid), list(given.block), given.shared, given.pointers, given.extra
        )

    def GraphLaunch(self, executable: Handle, stream: Handle):
        for work in self._get(executable, "executable").nodes.values():
            self.enqueue(stream, work)

    def GraphDestroy(self, graph: Handle):
        self._destroy(graph, "graph")

    def GraphExecDestroy(self, executable: Handle):
        self._destroy(executable, "executable")

    def EventCreate(self, event: Result, flags: c_uint):
        self._new(event, "event", stream=None, after=0)

    def EventRecord(self, event: Handle, stream: Handle):
        vars(self._get(event, "event")).update(stream=stream, after=self._enqueued)

    def EventSynchronize(self, event: Handle):
        self.drain(self._get(event, "event").after)

    def StreamWaitEvent(self, stream: Handle, event: Handle, flags: c_uint):
        self.waits.append((stream, "waits for", self._get(event, "event").stream))

    def EventDestroy(self, event: Handle):
        self._destroy(event, "event")

    # cuBLAS

    def cublasCreate_v2(self, handle: Result):
        self._new(handle, "blas", stream=None, workspace=None)

    def cublasSetMathMode(self, handle: Handle, mode: c_int):
        self._get(handle, "blas")
        assert mode == 16, "sums must keep their precision"

    def cublasSetStream_v2(self, handle: Handle, stream: Handle):
        vars(self._get(handle, "blas")).update(stream=stream, workspace=None)

    def cublasSetWorkspace_v2(self, handle: Handle, start: c_uint64, size: c_uint64):
        assert start % 256 == 0
        self._get(handle, "blas").workspace = self.memory.span(start, size)

    def _by_columns(self, start, kind, leading, between, batch, rows, columns, transposed):
        rows, columns = (columns, rows) if transposed else (rows, columns)
        assert leading >= rows and between >= 0
        dtype, steps = numpy_dtype(_BLAS_DTYPES[kind]), np.array([between, 1, leading])
        span = self.memory.span(start, (steps @ [batch - 1, rows - 1, columns - 1] + 1) * dtype.itemsize)
        matrices = np.ndarray((batch, rows, columns), dtype, span, 0, steps * dtype.itemsize)
        return matrices.swapaxes(1, 2) if transposed else matrices

    def cublasGemmStridedBatchedEx(
        self, handle: Handle, turn_a: c_int, turn_b: c_int, m: c_int, n: c_int, k: c_int, alpha: c_uint64,
        a: c_uint64, a_type: c_int, lda: c_int, a_step: c_int64,
        b: c_uint64, b_type: c_int, ldb: c_int, b_step: c_int64, beta: c_uint64,
        c: c_uint64, c_type: c_int, ldc: c_int, c_step: c_int64, batch: c_int, compute: c_int, algorithm: c_int,
    ):  # fmt: skip
        blas, real = self._get(handle, "blas"), ctypes.c_double if c_type == 1 else ctypes.c_float
        assert blas.workspace is not None and (compute, algorithm) == (70 if c_type == 1 else 68, -1)
        assert (real.from_address(alpha).value, real.from_address(beta).value) == (1, 0)
        a = self._by_columns(a, a_type, lda, a_step, batch, m, k, turn_a)
        b = self._by_columns(b, b_type, ldb, b_step, batch, k, n, turn_b)
        c = self._by_columns(c, c_type, ldc, c_step, batch, m, n, False)
        self.calls["cublas"] += 1
        self.enqueue(blas.stream, lambda: np.copyto(c, a.astype(float) @ b.astype(float), "unsafe"))
