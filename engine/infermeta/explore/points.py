"""A call, split into its form and its integers, so that the integers can be symbols.

The form of an argument is a pattern: None, a Ranked tensor, a Held container, a Stub, ANY_INT, a Fixed value,
or a tuple of patterns. Each number has a name that follows from its place, and whose first letter says what it is.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Final, Literal, TypeAlias

from infermeta.language.evaluate.graph_stub import GraphStub, PassedOn
from infermeta.language.evaluate.joining import optional_of
from infermeta.language.evaluate.tensor import Arguments, common_element, leaves
from infermeta.meta import (
    MAX_TRACKED,
    AnyMeta,
    MapMeta,
    Meta,
    OptionalMeta,
    SequenceMeta,
    raw_meta,
    static_numel,
)
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.dims import Size

DIM, INTEGER, ELEMENT, REAL, COUNTED = "diefn"
ANY_INT: Final[Literal["int"]] = "int"
# What a number is until something asks for another. Sizes above 1 hide nothing.
_USUAL = {DIM: 2, INTEGER: 1, ELEMENT: 1, COUNTED: 1}
_USUAL_REAL = 1.0


@dataclass(frozen=True, slots=True)
class Ranked:
    """An item of a list that mixes dtypes has its own `dtype`. Any other tensor has that of its parameter."""

    rank: int
    dtype: str | None = None


@dataclass(frozen=True, slots=True)
class Held:
    """The content of a map is its values."""

    kind: str
    content: "Pattern"
    key_dtype: str | None = None


@dataclass(frozen=True, slots=True)
class Fixed:
    """Compared by its text, since 1, 1.0 and True differ."""

    text: str
    value: object = field(compare=False)

    @classmethod
    def of(cls, value: object) -> "Fixed":
        return cls(repr(value), value)


@dataclass(frozen=True, slots=True)
class Stub:
    """A sub-graph. Only its outputs have numbers that may vary."""

    declared: tuple[AnyMeta, ...]
    outputs: "tuple[Pattern, ...]"


Pattern: TypeAlias = "Ranked | Held | Stub | PassedOn | Fixed | Literal['int'] | tuple[Pattern, ...] | None"


@dataclass(frozen=True, slots=True)
class Point:
    """`patterns` and `dtypes` have one entry for each parameter. `valued` names the tensors whose elements count.

    `reals` are the elements of float tensors, which no condition mentions; `numbers` are all the others.
    """

    patterns: tuple[Pattern, ...]
    dtypes: tuple[str, ...]
    numbers: Mapping[str, int]
    valued: frozenset[str] = frozenset()
    reals: Mapping[str, float] = field(default_factory=dict)

    def number(self, name: str) -> int:
        return self.numbers.get(name, _USUAL[name[0]])

    def real(self, name: str) -> float:
        return self.reals.get(name, _USUAL_REAL)

    def with_pattern(self, at: int, pattern: Pattern) -> "Point":
        return replace(self, patterns=(*self.patterns[:at], pattern, *self.patterns[at + 1 :]))

    def with_numbers(self, numbers: Mapping[str, int]) -> "Point":
        return replace(self, numbers={**self.numbers, **numbers})

    def with_reals(self, reals: Mapping[str, float]) -> "Point":
        return replace(self, reals={**self.reals, **reals})

    def build(self, number: Callable[[str], Size], tensor: Callable[[str, Meta], object]) -> Arguments:
        """The arguments. `number` gives what stands for a name, and `tensor` what stands for a meta."""

        def built(pattern: Pattern, stem: str, dtype: str, wrap: Callable[[str, Meta], object]) -> object:
            if type(pattern) is tuple:
                return tuple([built(item, f"{stem}_{at}", dtype, wrap) for at, item in enumerate(pattern)])
            if type(pattern) is Ranked:
                shape = tuple([number(f"{DIM}{stem}_{axis}") for axis in range(pattern.rank)])
                return wrap(stem, raw_meta(shape, pattern.dtype or dtype))
            if type(pattern) is Held:
                content = built(pattern.content, stem, dtype, lambda _, meta: meta)
                if pattern.kind == "optional":
                    return optional_of(content, None)
                items = tuple(leaves(content, Meta))
                if pattern.kind == "map":
                    return MapMeta(raw_meta((items[0].shape or ())[-1:], pattern.key_dtype), items[0])
                return SequenceMeta(common_element(items or [raw_meta(None, dtype)]), len(items), items)
            if type(pattern) is Stub:
                outputs = [
                    built(item, f"{stem}_{at}", dtype, wrap) for at, item in enumerate(pattern.outputs)
                ]
                return GraphStub(pattern.declared, tuple(outputs))
            if type(pattern) is PassedOn:
                return pattern
            if type(pattern) is Fixed:
                return pattern.value
            return None if pattern is None else number(INTEGER + stem)

        pairs = enumerate(zip(self.patterns, self.dtypes, strict=True))
        return tuple([built(pattern, str(at), dtype, tensor) for at, (pattern, dtype) in pairs])

    def arguments(self) -> Arguments:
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

    def element(self, stem: str, at: int, dtype: str | None) -> float:
        name = element_name(stem, at, dtype)
        if dtype in INTEGER_RANGES:
            return min(max(self.number(name), INTEGER_RANGES[dtype][0]), INTEGER_RANGES[dtype][1])
        return self.number(name) > 0 if dtype == "bool" else self.real(name)


def element_name(stem: str, at: int, dtype: str | None) -> str:
    return f"{ELEMENT if dtype == 'bool' or dtype in INTEGER_RANGES else REAL}{stem}_{at}"


def point_of(arguments: Arguments, symbolic: list[bool], dtypes: tuple[str, ...]) -> Point:
    """`symbolic` says which parameters' integers may vary. `dtypes` serve where the call has no tensor.

    A dim that the call leaves open gets the usual size, and an unknown rank is 2.
    """
    numbers: dict[str, int] = {}
    reals: dict[str, float] = {}
    valued, found = set(), list(dtypes)

    def pattern(value: object, stem: str, at: int, mixed: bool = False) -> Pattern:
        if isinstance(value, Meta):
            found[at] = value.dtype or found[at]
            shape = (-1, -1) if value.shape is None else value.shape
            numbers.update(
                {f"{DIM}{stem}_{k}": dim for k, dim in enumerate(shape) if type(dim) is int and dim >= 0}
            )
            for k, element in enumerate(value.value or ()):
                valued.add(stem)
                name, number = (
                    element_name(stem, k, found[at]),
                    element if isinstance(element, int | float) else 2,
                )
                if name[0] == REAL:
                    reals[name] = number
                else:
                    numbers[name] = int(number)
            return Ranked(len(shape), value.dtype if mixed else None)
        if isinstance(value, SequenceMeta):
            return Held("sequence", pattern(value.items or (value.element,), stem, at))
        if isinstance(value, MapMeta):
            return Held("map", pattern(value.values, stem, at), value.keys.dtype)
        if isinstance(value, OptionalMeta):
            return Held("optional", pattern(value.content, stem, at))
        if isinstance(value, GraphStub):
            outputs = [pattern(item, f"{stem}_{k}", at, mixed=True) for k, item in enumerate(value.outputs)]
            found[at] = dtypes[at]
            return Stub(value.declared, tuple(outputs))
        if isinstance(value, PassedOn):
            return value
        if type(value) is tuple:
            mixed = len({item.dtype for item in value if isinstance(item, Meta)}) > 1
            return tuple([pattern(item, f"{stem}_{k}", at, mixed) for k, item in enumerate(value)])
        if value is not None and symbolic[at]:
            numbers[INTEGER + stem] = value if type(value) is int else _USUAL[DIM]
            return ANY_INT
        return None if value is None else Fixed.of(value)

    patterns = tuple([pattern(value, str(at), at) for at, value in enumerate(arguments)])
    return Point(patterns, tuple(found), numbers, frozenset(valued), reals)
