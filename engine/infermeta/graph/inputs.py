"""A graph's inputs as the rules see them: pinned or named by the user, each dynamic dim a symbol."""

import re
from collections.abc import Iterable, Mapping
from math import inf
from typing import SupportsIndex

from infermeta.graph.model import Graph
from infermeta.language.evaluate.context import Context
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.errors import InputError
from infermeta.symbolic.conditions import Condition, Within, at_most, parts_of
from infermeta.symbolic.dims import Dim, Size, symbol
from infermeta.symbolic.from_sympy import is_sympy, truth_of

# What a user says of an input: a meta, or a shape as `Meta` takes one.
Pinned = Meta | Iterable[SupportsIndex | Dim | str | None] | None


def pinned_inputs(graph: Graph, chosen: Mapping[str, Pinned]) -> dict[str, AnyMeta]:
    """`chosen` gives inputs a shape or a Meta. What it says of a named dim holds for all inputs that share it."""
    inputs, renamed = dict(graph.inputs), dict[Size, Size]()
    for name, given in chosen.items():
        old, new = inputs[name], given if isinstance(given, Meta) else Meta(given, None)
        if not isinstance(old, Meta):
            raise InputError(f"the input {name} is a {old.kind}, so it has no shape to set")
        if None not in (old.dtype, new.dtype) and old.dtype != new.dtype:
            raise InputError(f"the input {name} is {old.dtype}, not {new.dtype}")
        if old.shape is not None and new.shape is not None:
            if len(old.shape) != len(new.shape):
                raise InputError(
                    f"the input {name} is {old}, which has {len(old.shape)} dims, not {len(new.shape)}"
                )
            for axis, (was, now) in enumerate(zip(old.shape, new.shape, strict=True)):
                if isinstance(was, int) and isinstance(now, int) and was != now and -1 not in (was, now):
                    raise InputError(f"the model fixes axis {axis} of {name} at {was}, so it cannot be {now}")
                if isinstance(was, Dim) and now != -1:
                    renamed.setdefault(was, now)
        inputs[name] = raw_meta(new.shape, new.dtype or old.dtype, new.value)
    for name, meta in inputs.items():
        if name not in chosen and isinstance(meta, Meta) and meta.shape and renamed:
            inputs[name] = raw_meta(tuple([renamed.get(dim, dim) for dim in meta.shape]), meta.dtype)
    return inputs


def admit_inputs(context: Context, inputs: Mapping[str, AnyMeta]) -> tuple[dict[str, AnyMeta], list[str]]:
    """The metas without -1, and the names of their dims."""
    facts = context.facts
    for meta in inputs.values():
        for name in dim_names(meta):
            if not facts.is_declared(name):
                facts.declare(name)
    admitted = {name: context.admit(meta, _stem(name)) for name, meta in inputs.items()}
    return admitted, [name for name in facts.declared() if name not in facts.from_data]


def dim_names(meta: AnyMeta) -> list[str]:
    if isinstance(meta, MapMeta):
        return dim_names(meta.values)
    if isinstance(meta, OptionalMeta | SequenceMeta):
        return dim_names(meta.content if isinstance(meta, OptionalMeta) else meta.element)
    return [
        name
        for dim in (*(meta.shape or ()), *(meta.value or ()))
        if isinstance(dim, Dim)
        for name in sorted(dim.symbols)
    ]


def _stem(name: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")
    return stem if stem[:1].isalpha() else f"input{stem}"


def assumptions(dims: list[str], stated: Iterable[str | Condition], allow_empty: bool) -> list[Condition]:
    """What the user states, after a lower bound of 1 for each dim that is given none."""
    conditions: list[Condition] = []
    for item in stated:
        condition = item if isinstance(item, Condition) else _read_condition(item, dims)
        conditions += () if condition is None else parts_of(condition, True)
    bounded = {
        condition.polynomial.atom
        for condition in conditions
        if isinstance(condition, Within) and condition.spans[0][0] != -inf
    }
    defaults = [at_most(1, symbol(name)) for name in dims if name not in bounded and not allow_empty]
    return [condition for condition in [*defaults, *conditions] if isinstance(condition, Condition)]


def _read_condition(text: str, dims: list[str]) -> Condition | None:
    from infermeta.language.evaluate.user_formulas import read_formula

    # As text, a sympy condition has its names checked like any other.
    condition = read_formula(str(truth_of(text)) if is_sympy(text) else text, dims)
    if condition is not True and not isinstance(condition, Condition):
        raise InputError(
            f"cannot assume `{text}`: {'it is never true' if condition is False else 'it is no condition on the dims'}"
        )
    return None if condition is True else condition
