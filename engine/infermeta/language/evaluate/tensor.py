"""The tensors that `compute` and `grad` work on, and nested arguments that hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast, overload

from infermeta.meta import Element, MapMeta, Meta, OptionalMeta, SequenceMeta, Shape, raw_meta
from infermeta.support.dtypes import COMPLEX
from infermeta.symbolic.dims import Size
from infermeta.symbolic.unknown import UNKNOWN, Unknown

_Leaf = TypeVar("_Leaf")
# A call's inputs and then its attributes, with None for one that is absent and a tuple for a list.
Arguments = tuple[object, ...]


class Tensor:
    """Stands for data. An expression sees only its meta, and hands it on to other ops."""

    __slots__ = ()

    @property
    def meta(self) -> Meta:
        raise AssertionError("only subclasses are built")


@dataclass(frozen=True, slots=True)
class Container:
    """A sequence, an optional or a map in a run. No kernel sees it, but only the tensors that it holds.

    `parts` are the items, the content if there is one, or the keys and the values. `declared` gives its kind, and
    the type of what an empty one lacks.
    """

    parts: tuple[object, ...]
    declared: SequenceMeta | OptionalMeta | MapMeta

    @property
    def kind(self) -> str:
        return self.declared.kind

    @property
    def meta(self) -> SequenceMeta | OptionalMeta | MapMeta:
        declared, metas = self.declared, cast("tuple[Meta, ...]", meta_of(self.parts))
        if isinstance(declared, MapMeta):
            return MapMeta(*metas)
        if isinstance(declared, OptionalMeta):
            return OptionalMeta(metas[0] if metas else declared.content, bool(metas))
        return SequenceMeta(common_element(metas or [declared.element]), len(metas), metas)


_NESTING = frozenset((tuple, Container))


def common_element(items: Sequence[Meta]) -> Meta:
    """A meta that covers all the items of a sequence, with -1 where they may differ."""
    shapes, dtypes = [item.shape for item in items if item.shape is not None], {item.dtype for item in items}
    dtype = dtypes.pop() if len(dtypes) == 1 else None
    if len(shapes) < len(items) or len(set(map(len, shapes))) > 1:
        return raw_meta(None, dtype)
    columns = [set(dims) for dims in zip(*shapes, strict=True)]
    return raw_meta(
        tuple([-1 if len(dims) > 1 or UNKNOWN in dims else dims.pop() for dims in columns]), dtype
    )


@overload
def meta_of(value: Tensor | Meta) -> Meta: ...
@overload
def meta_of(value: tuple[object, ...]) -> tuple[object, ...]: ...
@overload
def meta_of(value: object) -> object: ...
def meta_of(value: object) -> object:
    """The value with each tensor in it replaced by its meta."""
    if isinstance(value, Tensor) or type(value) is Container:
        return value.meta
    return tuple([meta_of(item) for item in value]) if type(value) is tuple else value


@overload
def leaves(value: object) -> list[Tensor]: ...
@overload
def leaves(value: object, kind: type[_Leaf] | tuple[type[_Leaf], ...]) -> list[_Leaf]: ...
def leaves(value: object, kind: type | tuple[type, ...] = Tensor) -> Sequence[object]:
    """Whatever is of that kind in nested tuples and containers, in order."""
    if type(value) is tuple:
        found: list[object] = []
        for item in value:
            if type(item) in _NESTING:
                found += leaves(item, kind)
            elif isinstance(item, kind):
                found.append(item)
        return found
    if isinstance(value, kind):
        return [value]
    return leaves(value.parts, kind) if type(value) is Container else []


@overload
def map_leaves(
    change: Callable[..., object], value: tuple[object, ...], kind: type | tuple[type, ...] = Tensor
) -> tuple[object, ...]: ...
@overload
def map_leaves(
    change: Callable[..., object], value: object, kind: type | tuple[type, ...] = Tensor
) -> object: ...
def map_leaves(
    change: Callable[..., object], value: object, kind: type | tuple[type, ...] = Tensor
) -> object:
    if type(value) is tuple:
        return tuple([map_leaves(change, item, kind) for item in value])
    if isinstance(value, kind):
        return change(value)
    return replace(value, parts=map_leaves(change, value.parts, kind)) if type(value) is Container else value


def draft_meta(
    shape: tuple[Size | Unknown, ...] | None, dtype: str | None, value: tuple[Element, ...] | None = None
) -> Meta:
    """A meta for use within a rule. An unknown size in it gets a name when it is `settled`, on its way out."""
    return raw_meta(cast("Shape | None", shape), dtype, value)


def is_graph(value: object) -> bool:
    """Whether it is a sub-graph, whose class belongs to a layer above the language."""
    return hasattr(value, "nodes")


def has_complex(value: object) -> bool:
    """Whether any tensor or meta in it holds complex numbers."""
    return any(meta.dtype in COMPLEX for meta in leaves(meta_of(value), Meta))
