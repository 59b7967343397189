"""One call of a rule on metas, and the text form of a call that examples and the command line share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from numbers import Number

from infermeta.language.evaluate.context import Context, scalar_meta
from infermeta.language.evaluate.graph_stub import GraphStub, PassedOn
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Input
from infermeta.language.evaluate.tensor import Arguments, common_element, leaves, map_leaves
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, meta_text, parse_meta
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import Dim, is_symbol_name, symbol
from infermeta.symbolic.from_sympy import is_sympy, size_of
from infermeta.symbolic.unknown import Unknown


@dataclass(frozen=True, slots=True)
class Inference:
    """`outputs` has one meta for each tensor that the op gives, and None for an output that is absent.

    The call is valid where all of the `guards` hold.
    """

    outputs: list[AnyMeta | None]
    guards: list[Guard]


def hashable(value: object) -> object:
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if is_sympy(value):
        return size_of(value)
    return tuple([hashable(item) for item in value]) if isinstance(value, list | tuple | range) else value


def with_metas(rule: Rule, arguments: Arguments) -> Arguments:
    """Each array or tensor that is given for an input becomes its shape and dtype. No element is read."""

    def described(value: object) -> object:
        if isinstance(value, list | tuple):
            return tuple(map(described, value))
        if isinstance(value, AnyMeta | Number) or not (hasattr(value, "shape") and hasattr(value, "dtype")):
            return value
        return Meta(value.shape, value.dtype)

    return tuple(
        [
            described(value) if isinstance(parameter, Input) or parameter.type == "tensor" else value
            for parameter, value in zip(rule.signature.parameters, arguments, strict=True)
        ]
    )


def infer_call(rule: Rule, arguments: Arguments, context: Context | None = None) -> Inference:
    """`arguments` are bound, and may still hold -1 dims."""
    context = context or Context(rule.registry)
    arguments = rule.signature.lift_scalars(tuple(map(hashable, arguments)), scalar_meta)
    for name in _symbols(arguments):
        if not context.facts.is_declared(name):
            context.facts.declare(name)
    admitted = [
        _admit(context, argument, parameter.name)
        for parameter, argument in zip(rule.signature.parameters, arguments, strict=True)
    ]
    outputs: list[AnyMeta | None] = []
    for result in rule.infer(context, tuple(admitted)):
        outputs += (
            result
            if isinstance(result, tuple)
            else [Meta(None, None) if isinstance(result, Unknown) else result]
        )
    return Inference(outputs, context.guards)


def _symbols(arguments: Arguments) -> list[str]:
    arguments = map_leaves(lambda stub: stub.outputs, arguments, GraphStub)
    arguments = map_leaves(lambda pairs: (pairs.keys, pairs.values), arguments, MapMeta)
    parts = tuple(
        [
            (item.shape, item.value) if isinstance(item, Meta) else item
            for item in leaves(arguments, (Meta, Dim))
        ]
    )
    return [name for dim in leaves(parts, Dim) for name in sorted(dim.symbols)]


def _admit(context: Context, argument: object, stem: str) -> object:
    if type(argument) is tuple:
        return tuple([_admit(context, item, f"{stem}{at}") for at, item in enumerate(argument)])
    if type(argument) is GraphStub:
        outputs = [_admit(context, item, f"{stem}{at}") for at, item in enumerate(argument.outputs)]
        return replace(argument, outputs=tuple(outputs))
    return context.admit(argument, stem) if isinstance(argument, AnyMeta) else argument


def read_arguments(rule: Rule, given: Mapping[str, object]) -> Arguments:
    """Binds an example's `given`: a tensor is text like `float32[n, 4]`, and a name among sizes is a dim."""
    named = {}
    for name, value in given.items():
        at = rule.signature.positions.get(name)
        parameter = None if at is None else rule.signature.parameters[at]
        named[name] = (
            value
            if parameter is None
            else _read(hashable(value), "tensor" if isinstance(parameter, Input) else parameter.type)
        )
    return rule.signature.bind((), named)


def _read(value: object, kind: str) -> object:
    if type(value) is tuple:
        return tuple([_read(item, kind) for item in value])
    if not isinstance(value, str) or "str" in kind or "dtype" in kind:
        return value
    if kind == "graph":
        return _read_stub(value)
    if kind in ("tensor", "type") or "[" in value:
        return read_meta(value)
    if value.lower().lstrip("+-") in ("inf", "nan") and "int" not in kind:
        return float(value)
    return symbol(value) if is_symbol_name(value) and "bool" not in kind else value


def read_meta(text: str) -> AnyMeta:
    """Also reads `sequence(float32[2], float32[3])`, `optional(float32[2])` and `map(int64[3], float32[3])`."""
    kind, bracket, rest = text.strip().partition("(")
    if not bracket or not rest.endswith(")"):
        return parse_meta(text)
    if kind == "optional" and isinstance(content := read_meta(rest[:-1]), Meta | SequenceMeta):
        return OptionalMeta(content)
    items = [parse_meta(f"{part.lstrip(', ')}]") for part in rest[:-1].split("]") if part.strip()]
    if kind == "map" and len(items) == 2 and all(item.shape for item in items):
        return MapMeta(*items)
    if kind != "sequence" or not items:
        raise InputError(f"{text!r} is not a tensor, sequence(...), optional(...) or map(KEYS, VALUES)")
    return SequenceMeta(common_element(items), len(items), tuple(items))


def _read_stub(text: str) -> GraphStub:
    """Reads `graph(int64[], float32[2] -> bool[], input1)`."""
    match = re.fullmatch(r"\s*graph\((.*)->(.*)\)\s*", text, re.DOTALL)
    if match is None:
        raise InputError(f"{text!r} is not a sub-graph; write it like graph(float32[2] -> bool[], input0)")
    declared = tuple(map(read_meta, _listed(match[1])))
    passed = {f"input{at}": PassedOn(at) for at in range(len(declared))}
    outputs = _listed(match[2])
    if stray := [one for one in outputs if one.startswith("input") and one not in passed]:
        raise InputError(f"{text} has no {stray[0]}; its inputs are counted from input0")
    return GraphStub(declared, tuple([passed.get(one) or read_meta(one) for one in outputs]))


def _listed(text: str) -> list[str]:
    """The parts between the commas that stand in no bracket."""
    depths = accumulate((sign in "[(") - (sign in "])") for sign in text)
    commas = [at for at, depth in enumerate(depths) if text[at] == "," and not depth]
    parts = [text[start + 1 : end].strip() for start, end in pairwise([-1, *commas, len(text)])]
    return list(filter(None, parts))


def write_argument(value: object) -> object:
    """The form that `read_arguments` reads back."""
    if type(value) is tuple:
        return [write_argument(item) for item in value]
    if isinstance(value, GraphStub):
        sides = [
            ", ".join([str(write_argument(one)) for one in side]) for side in (value.declared, value.outputs)
        ]
        return f"graph({' -> '.join(sides).strip()})"
    if isinstance(value, PassedOn):
        return f"input{value.position}"
    if isinstance(value, SequenceMeta):
        return f"sequence({', '.join(map(str, value.items or (value.element,)))})"
    if isinstance(value, OptionalMeta):
        return f"optional({write_argument(value.content)})"
    if isinstance(value, MapMeta):
        return f"map({value.keys}, {value.values})"
    return meta_text(value) if isinstance(value, Meta) else str(value) if isinstance(value, Dim) else value
