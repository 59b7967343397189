"""What a device must offer to run plans. All but the CPU are found by the entry point group `infermeta.backends`."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from infermeta.autodiff.operations import Owned
from infermeta.ir.user_kernels import KernelDevice
from infermeta.planner.size_program.program import SizeProgram

# An array on a device. It has `.shape`, a tuple, and `.dtype`, a NumPy dtype, and can be weakly referenced.
Array = Any
Executable = Callable[..., list[Array]]


class Backend(KernelDevice, Protocol):
    """The entry point names a function without arguments that returns one, or raises DeviceError."""

    # Whether the device is only imitated, on the CPU.
    is_simulated: bool

    def adopt(self, foreign: Any) -> Array:
        """This backend's array over the memory of an array on its device. Its own arrays pass unchanged."""

    def upload(self, host: NDArray[Any]) -> Array:
        """The array on this device. It may share memory with `host`."""

    def as_pairs(self, numbers: Array) -> Array:
        """A complex array with any strides, as floats with one more axis over the same memory."""

    def load(
        self, program: SizeProgram, constants: Sequence[Array], strided: Executable | None
    ) -> Executable:
        """The program as a function of its input arrays, which may be called from several threads at once.

        `constants` are the plan's, dense and on this device. Unless the plan is strided, a call with an input that
        is not dense and row-major is passed on to `strided`. No input is written, and the outputs share memory
        with nothing. A call raises UnsupportedError if it needs a kernel that there is not.
        """


@runtime_checkable
class CachingBackend(Backend, Protocol):
    """One that can be pickled, as can what its `load` gives, with the variants that it has by then."""

    # The folder of its package.
    sources: str

    def fingerprint(self) -> bytes:
        """Of what else its programs depend on, such as the processor."""

    def variants_written(self) -> int:
        """In this process so far."""

    def prepare(self, nodes: int) -> None:
        """A graph of so many nodes is about to be run. What most programs need may be compiled meanwhile."""


class OnDevice(Owned):
    """A tensor whose data is at hand."""

    __slots__ = ("backend", "data")
    backend: Backend
    data: Array
