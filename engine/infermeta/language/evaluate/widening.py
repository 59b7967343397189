"""The metas that cover a loop's state after any number of turns.

Whatever a turn changes is given up, and the turn is taken again, until nothing more changes. Each round gives up
at least one dim, element or rank, so it ends.
"""

from collections.abc import Callable

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.faults import ExpressionFault, items_of
from infermeta.language.evaluate.joining import join, optional_of
from infermeta.meta import Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.symbolic.unknown import UNKNOWN


def fixed_point(
    context: Context, first: object, turn: Callable[[tuple[object, ...]], object]
) -> tuple[object, ...]:
    """The covering state, followed by whatever else the last turn gave."""
    state = tuple(items_of(first))
    while True:
        # A size that was given up gets a new name in each round: it is not the same in any two turns.
        given = tuple([_own_copy(context.settled(meta)) for meta in state])
        result = items_of(turn(given))
        if len(result) < len(state):
            raise ExpressionFault(f"a turn gives {len(result)} values for a state of {len(state)}")
        widened = tuple([_widen(context, *pair) for pair in zip(state, result, strict=False)])
        if widened == state:
            return state + tuple(result[len(state) :])
        state = widened


def _own_copy(meta: object) -> object:
    """Names given to a tensor's unknown elements go with the object, and hold for one turn only."""
    if meta is UNKNOWN:
        return raw_meta(None, None)
    return (
        raw_meta(meta.shape, meta.dtype, meta.value, meta.extremes, meta.columns)
        if isinstance(meta, Meta)
        else meta
    )


def _widen(context: Context, before: object, after: object) -> object:
    if isinstance(before, SequenceMeta) and isinstance(after, SequenceMeta) and before.length == -1:
        after = SequenceMeta(after.element if after.length != 0 else before.element)
    if isinstance(before, OptionalMeta) and isinstance(after, OptionalMeta):
        present = before.present if before.present == after.present else None
        return optional_of(_widen(context, before.content, after.content), present)
    return join(context.facts, UNKNOWN, before, after)
