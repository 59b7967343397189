"""The tensors that `compute` and `grad` work on, and nested arguments that hold them."""

from collections.abc import Callable
from typing import Any, overload

from infermeta.meta import Meta


class Tensor:
    """Stands for data. An expression sees only its meta, and hands it on to other ops."""

    __slots__ = ()

    @property
    def meta(self) -> Meta:
        raise AssertionError("only subclasses are built")


def meta_of(value: Any) -> Any:
    """The value with each tensor in it replaced by its meta."""
    if isinstance(value, Tensor):
        return value.meta
    return tuple([meta_of(item) for item in value]) if type(value) is tuple else value


def leaves(value: Any, kind: Any = Tensor) -> list[Any]:
    """Whatever is of that kind in nested tuples, in order."""
    if type(value) is tuple:
        return [leaf for item in value for leaf in leaves(item, kind)]
    return [value] if isinstance(value, kind) else []


@overload
def map_leaves(
    change: Callable[[Any], Any], value: tuple[Any, ...], kind: Any = Tensor
) -> tuple[Any, ...]: ...
@overload
def map_leaves(change: Callable[[Any], Any], value: object, kind: Any = Tensor) -> Any: ...
def map_leaves(change: Callable[[Any], Any], value: Any, kind: Any = Tensor) -> Any:
    if type(value) is tuple:
        return tuple([map_leaves(change, item, kind) for item in value])
    return change(value) if isinstance(value, kind) else value


def is_graph(value: object) -> bool:
    """Whether it is a sub-graph, whose class belongs to a layer above the language."""
    return hasattr(value, "nodes")
