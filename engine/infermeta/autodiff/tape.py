"""Reverse-mode differentiation. A tape notes the operations on its values, and walks them backwards.

The backward walk only applies operations, so an outer tape sees it like any other code: that gives every order.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from infermeta.autodiff.operations import Interpreter, Operation, Owned, apply, next_level
from infermeta.language.evaluate.tensor import Tensor, leaves, map_leaves
from infermeta.meta import Meta
from infermeta.support.dtypes import FLOATS

if TYPE_CHECKING:
    from infermeta.language.evaluate.rule import Registry


class Taped(Owned):
    __slots__ = ("inner",)

    def __init__(self, tape: "Tape", inner: Tensor) -> None:
        self.owner, self.inner = tape, inner

    @property
    def meta(self) -> Meta:
        return self.inner.meta


class _Entry(NamedTuple):
    operation: Operation
    arguments: tuple[Any, ...]
    results: tuple[Any, ...]
    node: str | None


class Tape:
    def __init__(self, registry: "Registry", base: Interpreter) -> None:
        self.registry, self.base, self.level = registry, base, next_level()
        self._entries: list[_Entry] = []

    def watch(self, tensor: Tensor) -> Tensor:
        """Only floats have gradients."""
        return Taped(self, tensor) if tensor.meta.dtype in FLOATS else tensor

    def owns(self, tensor: object) -> bool:
        return type(tensor) is Taped and tensor.owner is self

    def unwrap(self, value: Any) -> Any:
        return map_leaves(lambda tensor: tensor.inner if self.owns(tensor) else tensor, value)

    def apply(self, operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        results: tuple[Any, ...] = map_leaves(self.watch, apply(operation, self.unwrap(arguments), self.base))
        self._entries.append(_Entry(operation, arguments, results, getattr(self.base, "node", None)))
        return results

    def role(self, role: str, *arguments: Any) -> Any:
        rule = self.registry.role(role)
        return apply(rule, rule.signature.bind(arguments, {}), self.base)[0]

    def gradients(self, seeds: Sequence[tuple[Any, Any]], wanted: Sequence[Tensor]) -> list[Any]:
        """`seeds` pairs results with their cotangents. A gradient that nothing reaches is None."""
        from infermeta.autodiff.pullback import Pullback

        totals: dict[int, Tensor] = {}

        def add(tensor: Tensor, gradient: Tensor | None) -> None:
            if gradient is not None and self.owns(tensor):
                totals[id(tensor)] = (
                    self.role("+", totals[id(tensor)], gradient) if id(tensor) in totals else gradient
                )

        for result, cotangent in seeds:
            add(result, cotangent)
        for operation, arguments, results, node in reversed(self._entries):
            cotangents = map_leaves(lambda result: totals.pop(id(result), None), results)
            if not leaves(cotangents):
                continue
            if node is not None:
                self.base.node = node.removesuffix("/grad") + "/grad"  # type: ignore[attr-defined]
            tensors = leaves(arguments)
            active = tuple([at for at, tensor in enumerate(tensors) if self.owns(tensor)])
            known = self.unwrap((arguments, results))
            for at, gradient in zip(
                active, apply(Pullback(operation, active), (*known, cotangents), self.base), strict=True
            ):
                add(tensors[at], gradient)
        return [totals.get(id(tensor)) for tensor in wanted]

    def filled_gradients(self, seeds: Sequence[tuple[Any, Any]], wanted: Sequence[Tensor]) -> list[Any]:
        """As `gradients`, with zeros for None."""
        pairs = zip(wanted, self.gradients(seeds, wanted), strict=True)
        return [
            self.role("full_like", self.unwrap(tensor), 0) if found is None else found
            for tensor, found in pairs
        ]


def paired(results: Any, cotangents: Any) -> list[tuple[Any, Any]]:
    """Two structures of nested tuples, matched leaf by leaf. A cotangent of None covers all below it."""
    if cotangents is None or results is None:
        return []
    if type(results) is tuple:
        return [pair for parts in zip(results, cotangents, strict=True) for pair in paired(*parts)]
    return [(results, cotangents)]
