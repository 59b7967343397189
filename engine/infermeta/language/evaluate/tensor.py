"""The tensors that `compute` and `grad` work on, and nested arguments that hold them."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast, overload

from infermeta.meta import Element, Meta, Shape, raw_meta
from infermeta.symbolic.dims import Size
from infermeta.symbolic.unknown import Unknown

_Leaf = TypeVar("_Leaf")
# A call's inputs and then its attributes, with None for one that is absent and a tuple for a list.
Arguments = tuple[object, ...]


class Tensor:
    """Stands for data. An expression sees only its meta, and hands it on to other ops."""

    __slots__ = ()

    @property
    def meta(self) -> Meta:
        raise AssertionError("only subclasses are built")


@overload
def meta_of(value: Tensor | Meta) -> Meta: ...
@overload
def meta_of(value: tuple[object, ...]) -> tuple[object, ...]: ...
@overload
def meta_of(value: object) -> object: ...
def meta_of(value: object) -> object:
    """The value with each tensor in it replaced by its meta."""
    if isinstance(value, Tensor):
        return value.meta
    return tuple([meta_of(item) for item in value]) if type(value) is tuple else value


@overload
def leaves(value: object) -> list[Tensor]: ...
@overload
def leaves(value: object, kind: type[_Leaf] | tuple[type[_Leaf], ...]) -> list[_Leaf]: ...
def leaves(value: object, kind: type | tuple[type, ...] = Tensor) -> Sequence[object]:
    """Whatever is of that kind in nested tuples, in order."""
    if type(value) is tuple:
        found: list[object] = []
        for item in value:
            found += leaves(item, kind)
        return found
    return [value] if isinstance(value, kind) else []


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
    return change(value) if isinstance(value, kind) else value


def draft_meta(
    shape: tuple[Size | Unknown, ...] | None, dtype: str | None, value: tuple[Element, ...] | None = None
) -> Meta:
    """A meta for use within a rule. An unknown size in it gets a name when it is `settled`, on its way out."""
    return raw_meta(cast("Shape | None", shape), dtype, value)


def is_graph(value: object) -> bool:
    """Whether it is a sub-graph, whose class belongs to a layer above the language."""
    return hasattr(value, "nodes")
