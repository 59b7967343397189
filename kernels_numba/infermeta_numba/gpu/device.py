"""A GPU as a backend."""

from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.runtime.backend import Executable
from infermeta.runtime.planning.plan import POISON, Call, Fused, Plan
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import UnsupportedError
from infermeta_numba.gpu.arrays import DeviceArray
from infermeta_numba.gpu.exchange import describe
from infermeta_numba.gpu.faults import FLAG_BYTES, Flag, check_all, inherited
from infermeta_numba.gpu.fused import fused_commands
from infermeta_numba.gpu.indexing import gather_commands, scatter_commands
from infermeta_numba.gpu.machine import Command, Machine, Run
from infermeta_numba.gpu.matmul import matmul_commands
from infermeta_numba.gpu.pool import Block, Pool, size_class
from infermeta_numba.gpu.sequences import argsort_commands, iota_commands, scan_commands
from infermeta_numba.gpu.workspace import WIDEST_ACCESS, Workspace

_CALLS: dict[str, Callable[[Call, Workspace], list[Command]]] = {
    "iota": iota_commands,
    "matmul": matmul_commands,
    "gather": gather_commands,
    "scatter": scatter_commands,
    "scan": scan_commands,
    "argsort": argsort_commands,
}
_FLAG_SIZE = size_class(FLAG_BYTES)


class _Prepared(NamedTuple):
    run: Run
    arena_size: int
    indexing: list[Call]


def commands_of(plan: Plan, space: Workspace) -> list[Command]:
    commands = []
    for launch in plan.launches:
        space.next_launch()
        commands += (
            fused_commands(launch, space) if isinstance(launch, Fused) else _CALLS[launch.kind](launch, space)
        )
    return commands


class CudaBackend:
    name = "cuda"

    def __init__(self, machine: Machine) -> None:
        self.machine, self._pool = machine, Pool(machine)

    def adopt(self, foreign: Any) -> DeviceArray:
        if isinstance(foreign, DeviceArray):
            return foreign
        owner, address, shape, dtype, layout, stream = describe(foreign)
        if prod(shape):
            self.machine.accept(address, stream)
        return DeviceArray(self, owner, address, shape, dtype, layout)

    def export(self, array: DeviceArray, stream: int | None) -> None:
        """Makes the array fit for another library to use in `stream`, where None is our own."""
        check_all(array.flags)
        self.machine.hand_over(stream)
        if stream is not None and isinstance(array.owner, Block):
            self._pool.lend(array.owner)

    def upload(self, host: NDArray[Any]) -> DeviceArray:
        if host.dtype.hasobject or host.dtype.kind in "SUT":
            raise UnsupportedError("a GPU cannot hold string tensors")
        host = np.asarray(host, host.dtype.newbyteorder("="), order="C")
        block = self._pool.take(size_class(host.nbytes))
        if host.size:
            self.machine.write(block.address, host)
        return DeviceArray(self, block, block.address, host.shape, host.dtype)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        check_all(array.flags)
        shape, dtype, layout = array.shape, array.dtype, array.layout
        if layout is None:
            host = np.empty(shape, dtype)
            if host.size:
                self.machine.read(array.address, host)
            return host
        reaches = [stride * (size - 1) for size, stride in zip(shape, layout, strict=True)]
        before = -sum(min(reach, 0) for reach in reaches) * dtype.itemsize
        span = np.empty((sum(map(abs, reaches)) + 1) * dtype.itemsize, np.uint8)
        self.machine.read(array.address - before, span)
        return np.ndarray(shape, dtype, span, before, [stride * dtype.itemsize for stride in layout]).copy()

    def strides(self, array: DeviceArray) -> tuple[int, ...] | None:
        return array.layout

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        return False

    def load(self, plan: Plan, strided: Executable | None) -> Executable:
        machine, take, poisoned = self.machine, self._pool.take, plan.poisoned
        check_all(flag for constant in plan.constants for flag in constant.flags)
        slots = [(shape, numpy_dtype(dtype)) for shape, dtype in plan.outputs]
        sizes = [size_class(prod(shape) * dtype.itemsize) for shape, dtype in slots]

        @cache
        def prepared(inputs_aligned: bool) -> _Prepared:
            space = Workspace(plan, machine, inputs_aligned)
            run = machine.prepare(commands_of(plan, space), space.flag.number + 1)
            return _Prepared(run, space.arena_bytes and size_class(space.arena_bytes), space.indexing)

        def execute(*inputs: DeviceArray) -> list[DeviceArray]:
            bases, low_bits = [], 0
            flags: tuple[Flag, ...] = ()
            for array in inputs:
                if strided and array.layout:
                    return strided(*inputs)
                bases.append(array.address)
                low_bits |= array.address
                flags += array.flags
            if flags:
                flags = inherited(flags)
            run, arena_size, indexing = prepared(not low_bits % WIDEST_ACCESS)
            blocks = [take(size) for size in ((*sizes, arena_size) if arena_size else sizes)]
            bases += [block.address for block in blocks]
            if poisoned:
                for block in blocks:
                    machine.fill(block.address, POISON, block.size)
            if not arena_size:
                bases.append(0)
            if indexing:
                flag = take(_FLAG_SIZE)
                machine.fill(flag.address, 0, FLAG_BYTES)
                flags += (Flag(machine, flag, indexing),)
            bases.append(flag.address if indexing else 0)
            run(bases)
            return [
                DeviceArray(self, block, block.address, shape, dtype, None, flags)
                for block, (shape, dtype) in zip(blocks, slots, strict=False)
            ]

        prepared(True)
        return execute
