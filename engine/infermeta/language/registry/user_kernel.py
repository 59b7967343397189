"""What `register_kernel` leaves with an op."""

from collections.abc import Callable
from typing import NamedTuple

from infermeta.language.syntax.specs import OpSpec


class UserKernel(NamedTuple):
    """`parameters` are those that the op had when it was registered. No `dtypes` means the device's usual ones."""

    function: Callable[..., object]
    parameters: tuple[str, ...]
    dtypes: frozenset[str] | None


def kernel_parameters(op: OpSpec) -> tuple[str, ...]:
    return (*op.inputs, *op.attrs, *op.outputs)
