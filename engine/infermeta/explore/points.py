"""A call, split into its form and its integers, so that the integers can be symbols.

The form of an argument is a pattern: None, a Ranked tensor, a Held sequence or optional, ANY_INT, a Fixed value, or
a tuple of patterns. Each number has a name that follows from its place, and whose first letter says what it is.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from infermeta.language.evaluate.joining import common_element
from infermeta.meta import MAX_TRACKED, Meta, OptionalMeta, SequenceMeta, raw_meta, static_numel
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.facts import Facts

DIM, INTEGER, ELEMENT, REAL, COUNTED = "diefn"
ANY_INT = "int"
# What a number is until something asks for another. Sizes above 1 hide nothing.
_USUAL = {DIM: 2, INTEGER: 1, ELEMENT: 1, REAL: 1.0, COUNTED: 1}


@dataclass(frozen=True, slots=True)
class Ranked:
    rank: int


@dataclass(frozen=True, slots=True)
class Held:
    kind: str
    content: Any


@dataclass(frozen=True, slots=True)
class Fixed:
    """Compared by its text, since 1, 1.0 and True differ."""

    text: str
    value: Any = field(compare=False)

    @classmethod
    def of(cls, value: Any) -> "Fixed":
        return cls(repr(value), value)


@dataclass(frozen=True, slots=True)
class Point:
    """`patterns` and `dtypes` have one entry for each parameter. `valued` names the tensors whose elements count."""

    patterns: tuple[Any, ...]
    dtypes: tuple[str, ...]
    numbers: Mapping[str, Any]
    valued: frozenset[str] = frozenset()

    def number(self, name: str) -> Any:
        return self.numbers.get(name, _USUAL[name[0]])

    def with_pattern(self, at: int, pattern: Any) -> "Point":
        return replace(self, patterns=(*self.patterns[:at], pattern, *self.patterns[at + 1 :]))

    def with_numbers(self, numbers: Mapping[str, Any]) -> "Point":
        return replace(self, numbers={**self.numbers, **numbers})

    def build(self, number: Callable[[str], Any], tensor: Callable[[str, Meta], Any]) -> tuple[Any, ...]:
        """The arguments. `number` gives what stands for a name, and `tensor` what stands for a meta."""

        def built(pattern: Any, stem: str, dtype: str, wrap: Callable[[str, Meta], Any]) -> Any:
            if type(pattern) is tuple:
                return tuple([built(item, f"{stem}_{at}", dtype, wrap) for at, item in enumerate(pattern)])
            if type(pattern) is Ranked:
                shape = tuple([number(f"{DIM}{stem}_{axis}") for axis in range(pattern.rank)])
                return wrap(stem, raw_meta(shape, dtype))
            if type(pattern) is Held:
                content = built(pattern.content, stem, dtype, lambda _, meta: meta)
                if pattern.kind == "optional":
                    return OptionalMeta(content)
                element = common_element(Facts(), list(content) or [raw_meta(None, dtype)])
                return SequenceMeta(element, len(content), content)
            return number(INTEGER + stem) if pattern is ANY_INT else pattern and pattern.value

        pairs = enumerate(zip(self.patterns, self.dtypes, strict=True))
        return tuple([built(pattern, str(at), dtype, tensor) for at, (pattern, dtype) in pairs])

    def arguments(self) -> tuple[Any, ...]:
        """The call itself, with metas for its tensors."""
        return self.build(self.number, self.with_elements)

    def stems(self) -> frozenset[str]:
        """The names of its tensors."""
        found: list[str] = []
        self.build(self.number, lambda stem, _: found.append(stem))
        return frozenset(found)

    def with_elements(self, stem: str, meta: Meta) -> Meta:
        count = static_numel(meta) or 0
        if stem not in self.valued or not 0 < count <= MAX_TRACKED:
            return meta
        return raw_meta(
            meta.shape, meta.dtype, tuple([self.element(stem, at, meta.dtype) for at in range(count)])
        )

    def element(self, stem: str, at: int, dtype: Any) -> Any:
        value = self.number(element_name(stem, at, dtype))
        if dtype in INTEGER_RANGES:
            return min(max(value, INTEGER_RANGES[dtype][0]), INTEGER_RANGES[dtype][1])
        return value > 0 if dtype == "bool" else value


def element_name(stem: str, at: int, dtype: Any) -> str:
    return f"{ELEMENT if dtype == 'bool' or dtype in INTEGER_RANGES else REAL}{stem}_{at}"


def point_of(arguments: tuple[Any, ...], symbolic: list[bool], dtypes: tuple[str, ...]) -> Point:
    """`symbolic` says which parameters' integers may vary. `dtypes` serve where the call has no tensor.

    A dim that the call leaves open gets the usual size, and an unknown rank is 2.
    """
    numbers: dict[str, Any] = {}
    valued, found = set(), list(dtypes)

    def pattern(value: Any, stem: str, at: int) -> Any:
        if isinstance(value, Meta):
            found[at] = value.dtype or found[at]
            shape = (-1, -1) if value.shape is None else value.shape
            numbers.update(
                {f"{DIM}{stem}_{k}": dim for k, dim in enumerate(shape) if type(dim) is int and dim >= 0}
            )
            for k, element in enumerate(value.value or ()):
                valued.add(stem)
                numbers[element_name(stem, k, found[at])] = (
                    element + 0 if isinstance(element, int | float) else 2
                )
            return Ranked(len(shape))
        if isinstance(value, SequenceMeta):
            return Held("sequence", pattern(value.items or (value.element,), stem, at))
        if isinstance(value, OptionalMeta):
            return Held("optional", pattern(value.content, stem, at))
        if type(value) is tuple:
            return tuple([pattern(item, f"{stem}_{k}", at) for k, item in enumerate(value)])
        if value is not None and symbolic[at]:
            numbers[INTEGER + stem] = value if type(value) is int else _USUAL[DIM]
            return ANY_INT
        return None if value is None else Fixed.of(value)

    patterns = tuple([pattern(value, str(at), at) for at, value in enumerate(arguments)])
    return Point(patterns, tuple(found), numbers, frozenset(valued))
