"""A tape logs the operations of a Python function on the tensors that it watches, be they arrays or recorded."""

from collections.abc import Sequence
from typing import cast

from infermeta.autodiff.operations import Interpreter, Owned, apply
from infermeta.autodiff.pullback import pullback_call
from infermeta.autodiff.reverse import Gradients, Seeds, filled, gradients
from infermeta.ir.log import Applied, Entry
from infermeta.ir.recorder import Operation, next_level
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import Arguments, Tensor, map_leaves
from infermeta.meta import Meta
from infermeta.support.dtypes import INEXACT


class Taped(Owned):
    __slots__ = ("inner",)

    def __init__(self, tape: "Tape", inner: Tensor) -> None:
        self.owner, self.inner = tape, inner

    @property
    def meta(self) -> Meta:
        return self.inner.meta


class Tape:
    def __init__(self, registry: Registry, base: Interpreter) -> None:
        self.registry, self.base, self.level = registry, base, next_level()
        self._log: list[Applied] = []

    def watch(self, tensor: Tensor) -> Tensor:
        """Only floats have gradients."""
        return Taped(self, tensor) if tensor.meta.dtype in INEXACT else tensor

    def owns(self, tensor: object) -> bool:
        return type(tensor) is Taped and tensor.owner is self

    def unwrap(self, tensor: Tensor) -> Tensor:
        return tensor.inner if type(tensor) is Taped and tensor.owner is self else tensor

    def _beneath(self, operation: Operation, arguments: Arguments) -> Arguments:
        return apply(operation, map_leaves(self.unwrap, arguments), self.base)

    def apply(self, operation: Operation, arguments: Arguments) -> Arguments:
        results = map_leaves(self.watch, self._beneath(operation, arguments))
        self._log.append(Applied(operation, arguments, results))
        return results

    def role(self, role: str, *arguments: object) -> Tensor:
        rule = self.registry.role(role)
        return cast(Tensor, self._beneath(rule, rule.signature.bind(arguments, {}))[0])

    def back(self, entry: Entry, cotangents: Gradients, active: Sequence[int]) -> Gradients:
        assert isinstance(entry, Applied)
        return cast(Gradients, self._beneath(*pullback_call(entry, cotangents, active)))

    def filled_gradients(self, seeds: Seeds, wanted: Sequence[Tensor]) -> list[Tensor]:
        """`seeds` pairs results with their cotangents. A gradient that nothing reaches is zeros."""
        return filled(self.role, gradients(self, list(self._log), seeds, wanted), wanted)
