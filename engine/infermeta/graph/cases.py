"""Operands whose rank hangs on a condition, as after an If that squeezes an axis only where it is 1.

A node that reads one is inferred on both sides of the condition. A side that it refuses is ruled out by a guard.
"""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import cast

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.meta import Meta
from infermeta.symbolic.conditions import Condition

# How many conditions one node is split on. Past that, an operand is what its cases have in common.
_MAX_SPLITS = 3


def narrowed(context: Context, meta: Meta) -> Meta:
    """The case that the facts leave, or else the meta as it is."""
    while meta.cases is not None:
        verdict = context.strategy.decide(meta.cases.condition)
        if not isinstance(verdict, bool):
            break
        meta = context.settled(meta.cases.first if verdict else meta.cases.second)
    return meta


def has_cases(arguments: Arguments) -> bool:
    return any(map(attrgetter("cases"), leaves(arguments, Meta)))


def infer_by_cases(context: Context, rule: Rule, arguments: Arguments) -> tuple[Inferred, ...]:
    outer, context.site = context.site, rule.site(context, arguments)
    try:
        results = _split(context, partial(rule.infer, context), arguments, _MAX_SPLITS)
    finally:
        context.site = outer
    if not isinstance(results, tuple):
        return tuple([output.unknown() for output in rule.outputs])
    return cast(tuple[Inferred, ...], context.settled(results))


def _split(
    context: Context, infer: Callable[[Arguments], object], arguments: Arguments, splits: int
) -> object:
    arguments = map_leaves(partial(narrowed, context), arguments, Meta)
    condition = next((meta.cases.condition for meta in leaves(arguments, Meta) if meta.cases), None)
    if condition is None or not splits:
        return infer(arguments)

    def side(holds: bool) -> object:
        taken = map_leaves(partial(_taken, context, condition, holds), arguments, Meta)
        return _split(context, infer, taken, splits - 1)

    return context.strategy.either(condition, partial(side, True), partial(side, False))


def _taken(context: Context, condition: Condition, holds: bool, meta: Meta) -> Meta:
    if meta.cases is None or meta.cases.condition != condition:
        return meta
    return context.settled(meta.cases.first if holds else meta.cases.second)
