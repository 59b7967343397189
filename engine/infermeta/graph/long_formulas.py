"""Writes out again the formulas that gave way to a name while the graph was walked.

A name keeps each decision cheap. Left in the report, it would hide from the contract what is asked of the inputs.
"""

from collections.abc import Sequence
from dataclasses import replace

from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.state import DataSize
from infermeta.meta import AnyMeta, Meta, raw_meta
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Size, length
from infermeta.symbolic.substitution import size_with, truth_with

# Names within names double a formula's length with each level, and Python parses only so many brackets.
_MAX_LENGTH = 10_000
_MAX_BRACKETS = 150


class LongFormulas:
    """`by_name` has those that are in the input dims alone, and can be written out."""

    def __init__(self, sizes: Sequence[DataSize], dims: frozenset[str]) -> None:
        self.by_name: dict[str, Size] = {}
        for size in sizes:
            if size.formula is not None and size.formula.symbols <= dims.union(self.by_name):
                whole = size_with(size.formula, self.by_name)
                if length(whole) <= _MAX_LENGTH and _depth(str(whole)) <= _MAX_BRACKETS:
                    self.by_name[size.name] = whole

    def guards(self, guards: Sequence[Guard]) -> list[Guard]:
        """Without those that turn out always to hold."""
        if not self.by_name:
            return list(guards)
        whole = [(guard, truth_with(guard.condition, self.by_name)) for guard in guards]
        return [
            replace(guard, condition=truth) if isinstance(truth, Condition) else guard
            for guard, truth in whole
            if truth is not True
        ]

    def meta(self, meta: AnyMeta) -> AnyMeta:
        if not isinstance(meta, Meta) or meta.shape is None:
            return meta
        shape = tuple([size_with(dim, self.by_name) for dim in meta.shape])
        return meta if shape == meta.shape else raw_meta(shape, meta.dtype, meta.value)

    def bounds(self, size: DataSize) -> DataSize:
        least, greatest = (end and size_with(end, self.by_name) for end in (size.least, size.greatest))
        return size._replace(least=least, greatest=greatest)


def _depth(text: str) -> int:
    depth = deepest = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        deepest = max(deepest, depth)
    return deepest
