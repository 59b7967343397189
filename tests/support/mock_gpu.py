"""Stand-ins for NVIDIA's driver and cuBLAS, which hold the backend to their documented rules.

Kernels are really compiled, and their PTX is interpreted with the arguments that the backend packed.
"""

import ctypes
import mmap
from collections import Counter
from functools import cache, partial
from itertools import count
from types import SimpleNamespace

import numpy as np
from cuda.bindings import driver

from infermeta.support.dtypes import numpy_dtype
from infermeta_numba.gpu import compiler
from support.ptx_machine import Launch, Program

STATUS = driver.CUresult
_FIRST_ADDRESS = 0x7F00_0000_0000
_ATTRIBUTES = {
    "COMPUTE_CAPABILITY_MAJOR": 9,
    "COMPUTE_CAPABILITY_MINOR": 0,
    "MULTIPROCESSOR_COUNT": 2,
    "MAX_THREADS_PER_MULTIPROCESSOR": 1024,
}
_WITHOUT_CONTEXT = ("Init", "DriverGetVersion", "Device", "CtxPush")
_ALLOWED_IN_CAPTURE = ("LaunchKernel", "StreamEndCapture")


@cache
def checked_ptx(source, capability, block):
    """Stands in for a kernel's machine code, once the assembler has accepted it."""
    ptx = compiler.to_ptx(source, capability, block)
    assert compiler.to_cubin(ptx, capability).startswith(b"\x7fELF")
    return ptx.encode()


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


class MockDriver:
    """`cuName` calls the method `Name`, or gives the status in `failures[Name]`. Types are the real module's."""

    def __init__(self, memory_bytes=1 << 28):
        self.memory, self.room = Memory(memory_bytes), memory_bytes
        self.calls, self.failures = Counter(), {}
        self.launched, self.waits = [], []
        self.version, self.depth = 13000, 0
        self.objects, self.captured = {}, None
        self._handles = count(0x100)

    def __getattr__(self, name):
        real = getattr(driver, name)
        return partial(self._call, name[2:]) if name.startswith("cu") else real

    def _call(self, name, *arguments):
        assert self.depth or name.startswith(_WITHOUT_CONTEXT), f"{name} needs a current context"
        assert self.captured is None or name in _ALLOWED_IN_CAPTURE, f"{name} during a capture"
        self.calls[name] += 1
        if name in self.failures:
            return (self.failures[name],) + (None,) * (name not in ("Init", "LaunchKernel"))
        result = getattr(self, name)(*arguments)
        return (
            result
            if isinstance(result, tuple)
            else (STATUS.CUDA_SUCCESS, *([] if result is None else [result]))
        )

    def _new(self, kind, value):
        handle = next(self._handles)
        self.objects[handle] = value
        return kind(handle)

    def enqueue(self, stream, work):
        if int(stream) == 1:
            assert self.captured is None
            work()
        else:
            self.captured.append(work)

    def Init(self, flags):
        assert flags == 0

    def DriverGetVersion(self):
        return self.version

    def DeviceGet(self, number):
        return driver.CUdevice(number)

    def DeviceGetAttribute(self, which, device):
        return _ATTRIBUTES[which.name.removeprefix("CU_DEVICE_ATTRIBUTE_")]

    def DevicePrimaryCtxRetain(self, device):
        return self._new(driver.CUcontext, "context")

    def CtxPushCurrent(self, context):
        assert self.objects[int(context)] == "context"
        self.depth += 1

    def CtxPopCurrent(self):
        self.depth -= 1

    def CtxSynchronize(self):
        pass

    def MemAlloc(self, size):
        assert size > 0
        if size + sum(self.memory.sizes.values()) > self.room:
            return STATUS.CUDA_ERROR_OUT_OF_MEMORY, None
        return driver.CUdeviceptr(self.memory.allocate(size))

    def MemFree(self, address):
        del self.memory.sizes[address]

    def MemcpyHtoD(self, target, source, size):
        ctypes.memmove(self.memory.span(target, size).ctypes.data, source, size)

    def MemcpyDtoH(self, target, source, size):
        ctypes.memmove(target, self.memory.span(source, size).ctypes.data, size)

    def MemcpyDtoDAsync(self, target, source, size, stream):
        self.enqueue(
            stream, partial(np.copyto, self.memory.span(target, size), self.memory.span(source, size))
        )

    def MemsetD8Async(self, address, byte, size, stream):
        self.enqueue(stream, partial(self.memory.span(address, size).fill, byte))

    def PointerGetAttribute(self, which, address):
        assert which == driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        return 0 if _FIRST_ADDRESS <= address < self.memory.end else (STATUS.CUDA_ERROR_INVALID_VALUE, None)

    def ModuleLoadData(self, image):
        return self._new(driver.CUmodule, Program(image.decode()))

    def ModuleGetFunction(self, module, name):
        assert self.objects[int(module)].name.encode() == name
        return self._new(driver.CUfunction, self.objects[int(module)])

    def LaunchKernel(self, function, blocks, y, z, threads, down, deep, shared, stream, pointers, extra):
        program = self.objects[int(function)]
        assert (y, z, down, deep, shared, extra) == (1, 1, 1, 1, 0, 0)
        assert 0 < blocks < 2**31 and threads == program.most_threads
        assert {kind for kind, _ in program.parameters} == {"u64"} and len(program.parameters) <= 512
        places = (ctypes.c_void_p * len(program.parameters)).from_address(pointers)
        arguments = [ctypes.c_uint64.from_address(place).value for place in places]
        self.launched.append(program.ptx)
        self.enqueue(stream, lambda: Launch(program, blocks, threads, arguments, self.memory).run())

    def StreamCreate(self, flags):
        return self._new(driver.CUstream, "stream")

    def StreamBeginCapture(self, stream, mode):
        assert self.objects[int(stream)] == "stream"
        self.captured = []

    def StreamEndCapture(self, stream):
        work, self.captured = self.captured, None
        return self._new(driver.CUgraph, work)

    def GraphInstantiate(self, graph, flags):
        return self._new(driver.CUgraphExec, self.objects[int(graph)])

    def GraphLaunch(self, graph, stream):
        for work in self.objects[int(graph)]:
            self.enqueue(stream, work)

    def EventCreate(self, flags):
        return self._new(driver.CUevent, None)

    def EventRecord(self, event, stream):
        self.objects[int(event)] = int(stream)

    def StreamWaitEvent(self, stream, event, flags):
        self.waits.append((int(stream), "waits for", self.objects[int(event)]))

    def _destroy(self, handle):
        del self.objects[int(handle)]

    GraphDestroy = GraphExecDestroy = EventDestroy = _destroy


def mock_cublas(gpu):
    """Functions with C's convention, so that arguments go through ctypes as they would to the library."""
    state = SimpleNamespace(stream=None, workspace=None)
    address, number, stride = ctypes.c_void_p, ctypes.c_int, ctypes.c_longlong
    dtypes = {0: "float32", 1: "float64", 2: "float16", 14: "bfloat16"}

    def create(handle):
        handle[0] = 0x5EED

    def set_stream(handle, stream):
        state.stream, state.workspace = stream, None

    def set_workspace(handle, start, size):
        state.workspace = gpu.memory.span(start, size)

    def by_columns(start, kind, leading, between, batch, rows, columns, transposed):
        rows, columns = (columns, rows) if transposed else (rows, columns)
        assert leading >= rows and between >= 0
        dtype, steps = numpy_dtype(dtypes[kind]), np.array([between, 1, leading])
        span = gpu.memory.span(start, (steps @ [batch - 1, rows - 1, columns - 1] + 1) * dtype.itemsize)
        matrices = np.ndarray((batch, rows, columns), dtype, span, 0, steps * dtype.itemsize)
        return matrices.swapaxes(1, 2) if transposed else matrices

    def multiply(handle, turn_a, turn_b, m, n, k, alpha, *rest):
        (batch, compute, _), real = rest[13:], ctypes.c_double if rest[1] == 1 else ctypes.c_float
        assert handle == 0x5EED and state.workspace is not None and compute == (70 if rest[1] == 1 else 68)
        assert (real.from_address(alpha).value, real.from_address(rest[8]).value) == (1, 0)
        a, b = by_columns(*rest[:4], batch, m, k, turn_a), by_columns(*rest[4:8], batch, k, n, turn_b)
        c = by_columns(*rest[9:13], batch, m, n, False)
        gpu.calls["cublas"] += 1
        gpu.enqueue(state.stream, lambda: np.copyto(c, a.astype(float) @ b.astype(float), "unsafe"))

    def exported(function, *parameters):
        def status(*arguments):
            try:
                function(*arguments)
            except AssertionError:
                return 7
            return 0

        return ctypes.CFUNCTYPE(number, *parameters)(status)

    matrices = (address, number, number, stride)
    product = (address, *[number] * 5, address, *matrices, *matrices, address, *matrices, *[number] * 3)
    return SimpleNamespace(
        cublasCreate_v2=exported(create, ctypes.POINTER(address)),
        cublasSetMathMode=exported(lambda handle, mode: None, address, number),
        cublasSetStream_v2=exported(set_stream, address, address),
        cublasSetWorkspace_v2=exported(set_workspace, address, address, ctypes.c_size_t),
        cublasGemmStridedBatchedEx=exported(multiply, *product),
    )
