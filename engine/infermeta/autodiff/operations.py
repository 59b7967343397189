"""Applying an operation to tensors, whatever they are: arrays, recorded tensors, or those under a tape.

Each tensor belongs to an interpreter. Interpreters nest, and the newest among the arguments' takes the call.
"""

from typing import Protocol, cast

from infermeta.ir.recorder import Operation
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves


class Interpreter(Protocol):
    level: int

    def apply(self, operation: Operation, arguments: Arguments) -> Arguments: ...


class Owned(Tensor):
    __slots__ = ("owner",)
    owner: Interpreter


def apply(operation: Operation, arguments: Arguments, fallback: Interpreter) -> Arguments:
    """`fallback` takes a call in which no tensor has a newer owner."""
    newest = fallback
    for tensor in cast(list[Owned], leaves(arguments)):
        if tensor.owner.level > newest.level:
            newest = tensor.owner
    return newest.apply(operation, arguments)
