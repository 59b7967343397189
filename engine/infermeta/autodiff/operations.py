"""Applying an operation to tensors, whatever they are: arrays, traced values, or values under a tape.

Each tensor belongs to an interpreter. Interpreters nest, and the newest among the arguments' takes the call.
"""

import itertools
from typing import TYPE_CHECKING, Any, Protocol

from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Tensor, leaves

if TYPE_CHECKING:
    from infermeta.autodiff.recorder import Recorder


class Composite(Protocol):
    """An operation that is a Python function over other operations. It must be hashable."""

    @property
    def name(self) -> str: ...

    def expand(self, recorder: "Recorder", arguments: tuple[Any, ...]) -> tuple[Any, ...]: ...


Operation = Rule | Composite


class Interpreter(Protocol):
    level: int

    def apply(self, operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]: ...


class Owned(Tensor):
    __slots__ = ("owner",)
    owner: Interpreter


next_level = itertools.count(1).__next__


def apply(operation: Operation, arguments: tuple[Any, ...], fallback: Interpreter) -> tuple[Any, ...]:
    """`fallback` takes a call in which no tensor has a newer owner."""
    newest = fallback
    for tensor in leaves(arguments, Owned):
        if tensor.owner.level > newest.level:
            newest = tensor.owner
    return newest.apply(operation, arguments)
