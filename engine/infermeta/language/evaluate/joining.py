"""One value that stands for both arms of an open condition."""

from typing import Any

from infermeta.meta import Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.symbolic.conditions import Condition, all_of, any_of, negate
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.unknown import UNKNOWN


def join(facts: Facts, condition: Any, first: Any, second: Any) -> Any:
    """`first if condition else second`, with UNKNOWN for each part that cannot be written so."""
    if first is UNKNOWN or second is UNKNOWN:
        return UNKNOWN
    if first == second:
        return first
    if type(first) is tuple and type(second) is tuple:
        if len(first) != len(second):
            return UNKNOWN
        return tuple([join(facts, condition, a, b) for a, b in zip(first, second, strict=True)])
    if isinstance(first, Meta) and isinstance(second, Meta):
        fields = ("shape", "dtype", "value", "extremes")
        parts = [join(facts, condition, getattr(first, field), getattr(second, field)) for field in fields]
        shape, dtype, value, extremes = (None if part is UNKNOWN else part for part in parts)
        exact = shape is not None and first.shape == second.shape
        return raw_meta(
            shape, dtype, value if exact else None, extremes if extremes and UNKNOWN not in extremes else None
        )
    if isinstance(first, SequenceMeta) and isinstance(second, SequenceMeta):
        length, items = join(facts, condition, (first.length, first.items), (second.length, second.items))
        elements = [sequence.element for sequence in (first, second) if sequence.length != 0]
        length = -1 if length is UNKNOWN or -1 in (first.length, second.length) else length
        return SequenceMeta(
            common_element(facts, elements or [first.element]), length, None if items is UNKNOWN else items
        )
    if isinstance(first, OptionalMeta) or isinstance(second, OptionalMeta):
        contents = [side.content if isinstance(side, OptionalMeta) else side for side in (first, second)]
        presence = {side.present if isinstance(side, OptionalMeta) else True for side in (first, second)}
        content = join(facts, condition, *contents)
        return (
            UNKNOWN
            if content is UNKNOWN
            else OptionalMeta(content, presence.pop() if len(presence) == 1 else None)
        )
    if condition is UNKNOWN:
        return UNKNOWN
    if isinstance(first, bool | Condition) and isinstance(second, bool | Condition):
        if first is True or second is True:
            return any_of([condition, second] if first is True else [negate(condition), first])
        return any_of([all_of([condition, first]), all_of([negate(condition), second])])
    if isinstance(first, int | Dim) and isinstance(second, int | Dim):
        return facts.choose(condition, first, second)
    return UNKNOWN


def common_element(facts: Facts, items: list[Meta]) -> Meta:
    """A meta that covers all the items of a sequence, with -1 where they may differ."""
    common = items[0]
    for item in items[1:]:
        common = join(facts, UNKNOWN, common, item)
    shape = common.shape and tuple([dim if isinstance(dim, int | Dim) else -1 for dim in common.shape])
    return raw_meta(shape, common.dtype)
