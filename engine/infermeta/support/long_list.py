"""Attribute lists that are data, such as the million nodes of a forest."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_SHORT = 256


class LongList(tuple[_Item, ...]):
    """Holds only plain numbers or text, so whatever searches a call for tensors or formulas passes it by."""

    __slots__ = ()


def plain_list(items: Iterable[_Item]) -> tuple[_Item, ...]:
    """The items must be plain."""
    made = LongList(items)
    return made if len(made) > _SHORT else tuple(made)
