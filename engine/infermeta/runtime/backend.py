"""What a device must offer to run plans. Backends are found by the entry point group `infermeta.backends`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from infermeta.runtime.planning.plan import Plan

# An array on a device. It has `.shape`, a tuple, and `.dtype`, a NumPy dtype, and can be weakly referenced.
Array = Any
Executable = Callable[..., list[Array]]


class Backend(Protocol):
    """The entry point names a function without arguments that returns one, or raises DeviceError."""

    name: str

    def adopt(self, foreign: Any) -> Array:
        """This backend's array over the memory of an array on its device. Its own arrays pass unchanged."""

    def upload(self, host: "NDArray[Any]") -> Array:
        """The array on this device. It may share memory with `host`."""

    def download(self, array: Array) -> "NDArray[Any]":
        """The array on the host, once everything that writes it has ended."""

    def strides(self, array: Array) -> tuple[int, ...] | None:
        """In elements, or None if the array is dense and row-major."""

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        """Whether there is a kernel for a step of an optional kind whose output has this dtype and rank."""

    def load(self, plan: "Plan", strided: Executable | None) -> Executable:
        """Compiles a plan, or raises UnsupportedError. The result may be called from several threads at once.

        If `strided` is given, the plan takes dense row-major inputs, and a call with any other is passed on
        to `strided`. If not, the caller sees to it that the inputs have the plan's strides.
        """
