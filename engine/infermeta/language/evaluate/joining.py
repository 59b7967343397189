"""One value that stands for both arms of an open condition."""

from typing import TypeVar, cast

from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.tensor import common_element, leaves
from infermeta.meta import Cases, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.symbolic.conditions import Condition, all_of, any_of, negate
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# A node is inferred once for each case of its operands, so a tensor keeps only so many.
MAX_CASES = 4

_Part = TypeVar("_Part")


def join(facts: Facts, condition: Verdict, first: object, second: object) -> object:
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
        return _join_tensors(facts, condition, first, second)
    if isinstance(first, SequenceMeta) and isinstance(second, SequenceMeta):
        return _join_sequences(facts, condition, first, second)
    if isinstance(first, OptionalMeta) or isinstance(second, OptionalMeta):
        contents = [side.content if isinstance(side, OptionalMeta) else side for side in (first, second)]
        presence = {side.present if isinstance(side, OptionalMeta) else True for side in (first, second)}
        return optional_of(join(facts, condition, *contents), presence.pop() if len(presence) == 1 else None)
    if isinstance(condition, Unknown):
        return UNKNOWN
    if isinstance(first, bool | Condition) and isinstance(second, bool | Condition):
        if first is True or second is True:
            return any_of([condition, second] if first is True else [negate(condition), first])
        return any_of([all_of([condition, first]), all_of([negate(condition), second])])
    if isinstance(first, int | Dim) and isinstance(second, int | Dim):
        return facts.choose(condition, first, second)
    return UNKNOWN


def _join_parts(facts: Facts, condition: Verdict, first: _Part | None, second: _Part | None) -> _Part | None:
    """The same part of two metas. An item of it may come out as UNKNOWN, until the meta is `settled`."""
    joined = join(facts, condition, first, second)
    return None if joined is UNKNOWN else cast("_Part | None", joined)


def _join_tensors(facts: Facts, condition: Verdict, first: Meta, second: Meta) -> Meta:
    shape = _join_parts(facts, condition, first.shape, second.shape)
    value = _join_parts(facts, condition, first.value, second.value)
    extremes = _join_parts(facts, condition, first.extremes, second.extremes)
    return raw_meta(
        shape,
        first.dtype if first.dtype == second.dtype else None,
        value if shape is not None and first.shape == second.shape else None,
        None if leaves(extremes, Unknown) else extremes,
        cases=_cases(condition, first, second, shape is None),
    )


def _cases(condition: Verdict, first: Meta, second: Meta, loses_rank: bool) -> Cases | None:
    loses_elements = (
        first.cases or second.cases or (first.shape != second.shape and (first.value or second.value))
    )
    if not isinstance(condition, Condition) or not (loses_rank or loses_elements):
        return None
    return Cases(condition, first, second) if _count(first) + _count(second) <= MAX_CASES else None


def _count(meta: Meta) -> int:
    return 1 if meta.cases is None else _count(meta.cases.first) + _count(meta.cases.second)


def _join_sequences(
    facts: Facts, condition: Verdict, first: SequenceMeta, second: SequenceMeta
) -> SequenceMeta:
    length = _join_parts(facts, condition, first.length, second.length)
    items = _join_parts(facts, condition, first.items, second.items)
    elements = [sequence.element for sequence in (first, second) if sequence.length != 0]
    return SequenceMeta(
        common_element(elements or [first.element]),
        -1 if length is None or -1 in (first.length, second.length) else length,
        items,
    )


def optional_of(content: object, present: bool | None) -> OptionalMeta | Unknown:
    return OptionalMeta(content, present) if isinstance(content, Meta | SequenceMeta) else UNKNOWN
