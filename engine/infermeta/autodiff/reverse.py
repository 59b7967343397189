"""Reverse-mode differentiation: walks a log backwards, and adds up the gradients of its tensors.

The walk only applies operations, so what it does is logged like any other code. That gives every order.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from infermeta.ir.log import Entry
from infermeta.language.evaluate.tensor import Container, Tensor
from infermeta.support.dtypes import INEXACT

# Results, each with its cotangent.
Seeds = Sequence[tuple[Tensor, Tensor]]
# None stands for zeros.
Gradients = Sequence[Tensor | None]


class Steps(Protocol):
    def role(self, role: str, *arguments: object) -> Tensor: ...

    def back(self, entry: Entry, cotangents: Gradients, active: Sequence[int]) -> Gradients:
        """From a cotangent for each of the entry's outputs, a gradient for each of these among its inputs."""


def gradients(
    steps: Steps, log: Sequence[Entry], seeds: Seeds, wanted: Sequence[Tensor]
) -> list[Tensor | None]:
    # Only floats that depend on a wanted tensor have gradients.
    active = {id(tensor) for tensor in wanted if tensor.meta.dtype in INEXACT}
    walked = []
    for entry in log:
        inputs = entry.inputs()
        if positions := [at for at, tensor in enumerate(inputs) if id(tensor) in active]:
            active.update(id(tensor) for tensor in entry.outputs() if tensor.meta.dtype in INEXACT)
            walked.append((entry, inputs, positions))
    totals: dict[int, Tensor] = {}

    def add(tensor: Tensor, gradient: Tensor | None) -> None:
        if gradient is not None and (key := id(tensor)) in active:
            totals[key] = steps.role("+", totals[key], gradient) if key in totals else gradient

    for result, cotangent in seeds:
        add(result, cotangent)
    for entry, inputs, positions in reversed(walked):
        cotangents = [totals.pop(id(tensor), None) for tensor in entry.outputs()]
        if any(cotangent is not None for cotangent in cotangents):
            for at, gradient in zip(positions, steps.back(entry, cotangents, positions), strict=True):
                add(inputs[at], gradient)
    return [totals.get(id(tensor)) for tensor in wanted]


def filled(role: Callable[..., Tensor], found: Gradients, wanted: Sequence[Tensor]) -> list[Tensor]:
    """The gradients, with zeros for None."""
    return [
        role("full_like", tensor, 0) if each is None else each
        for each, tensor in zip(found, wanted, strict=True)
    ]


def paired(results: object, cotangents: object) -> list[tuple[Tensor, Tensor]]:
    """Two structures of nested tuples, matched leaf by leaf. A cotangent of None covers all below it."""
    if isinstance(results, Container) and isinstance(cotangents, Container):
        return paired(results.parts, cotangents.parts)
    if type(results) is tuple and type(cotangents) is tuple:
        return [pair for parts in zip(results, cotangents, strict=True) for pair in paired(*parts)]
    return [(results, cotangents)] if isinstance(results, Tensor) and isinstance(cotangents, Tensor) else []
