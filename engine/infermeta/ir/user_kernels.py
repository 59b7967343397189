"""A kernel that a user has registered, as an Extern behind its rule's checks."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any, Protocol

from numpy.typing import NDArray

from infermeta.ir import ops
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.log import Recorded
from infermeta.ir.routines import Device, new_results, values_in
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, Container, leaves, map_leaves
from infermeta.language.registry.user_kernel import UserKernel, kernel_parameters
from infermeta.meta import CONTAINER_METAS, Meta
from infermeta.support.dtypes import COMPLEX
from infermeta.support.errors import InputError
from infermeta.support.long_list import LongList
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Real

Kernel = Callable[..., object]


@dataclass(frozen=True, slots=True)
class Buffer:
    """A dense tensor that starts `offset` bytes into `memory`, a dense array of the device."""

    memory: Any
    offset: int
    shape: tuple[int, ...]
    dtype: str
    is_output: bool


class KernelDevice(Device, Protocol):
    """What a backend offers to the kernels of users."""

    # Those that a kernel gets unless it lists its own.
    kernel_dtypes: frozenset[str]

    def download(self, array: Any) -> NDArray[Any]:
        """The array on the host, once everything that writes it has ended."""

    def launch(self, kernel: Kernel, arguments: Arguments) -> None:
        """`arguments` are the kernel's, with a Buffer for each tensor. See `call_kernel`."""


def call_kernel(kernel: Kernel, arguments: Arguments, as_array: Callable[[Buffer], object]) -> None:
    arrays = map_leaves(as_array, arguments, Buffer)
    returned = kernel(*arrays)
    # A ufunc returns its outputs. Any other result would be lost, and the outputs left as they were.
    pairs = (
        zip(leaves(arguments, object), leaves(arrays, object), strict=True) if returned is not None else ()
    )
    outputs = {id(array) for given, array in pairs if isinstance(given, Buffer) and given.is_output}
    if any(part is not None and id(part) not in outputs for part in leaves(returned, object)):
        kind = type(returned).__name__
        raise InputError(f"a kernel must write into its last arguments, but this one returns a new {kind}")


def largest_output(arguments: Arguments) -> int:
    """Its number of elements."""
    return max([prod(buffer.shape) for buffer in leaves(arguments, Buffer) if buffer.is_output], default=0)


def kernel_for(rule: Rule, device: KernelDevice, tensors: Arguments) -> UserKernel | None:
    """The one that takes a call with these inputs and outputs, if there is one."""
    kernel = rule.user_kernels.get(device.name)
    if kernel is None or any(isinstance(part, (Container, *CONTAINER_METAS)) for part in _parts(tensors)):
        return None
    require_parameters(rule, device.name, kernel)
    return kernel if dtypes_in(tensors) <= (kernel.dtypes or device.kernel_dtypes) else None


def require_parameters(rule: Rule, device: str, kernel: UserKernel) -> None:
    if kernel.parameters != (now := kernel_parameters(rule.spec)):
        raise InputError(
            f"the {device} kernel of {rule.name} was registered for ({', '.join(kernel.parameters)}), "
            f"but the rule now has ({', '.join(now)}); register one again"
        )


def dtypes_in(tensors: Arguments) -> set[str]:
    metas = leaves(map_leaves(lambda tensor: tensor.meta, tensors), Meta)
    return {meta.dtype for meta in metas if meta.dtype is not None}


def _parts(values: Arguments) -> Iterator[object]:
    for value in values:
        yield from value if type(value) is tuple else (value,)


@dataclass(frozen=True, slots=True)
class _Tensor:
    dtype: str
    is_output: bool


@dataclass(frozen=True, slots=True)
class _Number:
    """An attribute that hangs on sizes or on data. It travels as a 0-D tensor, so that one plan serves them all."""


@dataclass(frozen=True, slots=True)
class _Call:
    """`arguments` are the kernel's, with a _Tensor or a _Number for each array of the Extern."""

    device: KernelDevice
    kernel: Kernel
    arguments: Arguments
    origin: ops.Origin

    def __call__(self, *arrays: Any) -> None:
        try:
            self._launch(iter(arrays))
        except BaseException as error:
            # The arrays' memory is the plan's, and goes with the call. A debugger must not find them.
            traceback.clear_frames(error.__traceback__)
            del arrays
            node = f" at the node {self.origin.node}" if self.origin.node else ""
            error.add_note(f"in the {self.device.name} kernel that is registered for {self.origin.op}{node}")
            raise

    def _launch(self, arrays: Iterator[Any]) -> None:
        def passed(stated: _Tensor | _Number) -> object:
            array = next(arrays)
            if isinstance(stated, _Tensor):
                shape = array.shape[:-1] if stated.dtype in COMPLEX else array.shape
                return Buffer(array, 0, shape, stated.dtype, stated.is_output)
            return self.device.download(array).item()

        arguments = map_leaves(passed, self.arguments, (_Tensor, _Number))
        if largest_output(arguments):
            self.device.launch(self.kernel, arguments)


def kernel_results(
    builder: FunctionBuilder, device: KernelDevice, kernel: Kernel, rule: Rule, frame: Frame, metas: Arguments
) -> Arguments:
    operands: list[ops.Value] = []

    def passed(value: Recorded | Dim | Real | Condition) -> _Tensor | _Number:
        if isinstance(value, Recorded):
            operands.append(builder.value_of(value))
            return _Tensor(value.dtype, False)
        dtype = "int64" if isinstance(value, Dim) else "float64" if isinstance(value, Real) else "bool"
        operands.append(builder.fill((), dtype, value))
        return _Number()

    given = [frame[parameter.local] for parameter in rule.signature.parameters]
    plain = tuple([tuple(value) if isinstance(value, LongList) else value for value in given])
    arguments = map_leaves(passed, plain, (Recorded, Dim, Real, Condition))
    results = new_results(builder, rule, metas)
    arguments += map_leaves(lambda tensor: _Tensor(tensor.dtype, True), results)
    call = _Call(device, kernel, arguments, ops.Origin(rule.name, builder.recorder.outermost.node))
    builder.regions[-1].ops.append(ops.Extern(rule.name, call, tuple(operands), values_in(builder, results)))
    return results
