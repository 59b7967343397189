"""What an expression can ask of a tensor, or of what holds tensors: `x.shape`, `x.value` and the rest."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.faults import ExpressionFault
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.operators import extreme
from infermeta.language.evaluate.tensor import Container, Tensor, draft_meta, is_graph
from infermeta.meta import AnyMeta, Element, Meta, SequenceMeta
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# The least of more symbolic elements than this is a formula that helps nobody.
_MAX_COMPARED = 8
_Known = TypeVar("_Known")
# The least and the greatest of some elements.
Ends = tuple[object, object] | Unknown


def _or_unknown(value: _Known | None) -> _Known | Unknown:
    return UNKNOWN if value is None else value


def _numel(_: Context, meta: Meta) -> Size | Unknown:
    if meta.shape is None:
        return UNKNOWN
    count: Size = 1
    for dim in meta.shape:
        count = count * dim
    return count


def _extremes_of(context: Context, elements: tuple[Element, ...]) -> Ends:
    whole = [element for element in elements if type(element) is int]
    if len(whole) == len(elements):
        return min(whole), max(whole)
    sizes = [element for element in elements if isinstance(element, int | Dim)]
    if len(sizes) < len(elements):
        return UNKNOWN
    least, greatest = _unbeaten(context, sizes, 1), _unbeaten(context, sizes, -1)
    if max(len(least), len(greatest)) > _MAX_COMPARED:
        return UNKNOWN
    return extreme(context, "min", least), extreme(context, "max", greatest)


def _unbeaten(context: Context, sizes: list[Size], sign: int) -> list[Size]:
    """Those that may be the least, or with a sign of -1 the greatest. It gives up once they are too many."""
    kept: list[Size] = []
    for size in dict.fromkeys(sizes):
        gaps = [context.facts.span((size - other) * sign) for other in kept]
        if all(low < 0 for low, _ in gaps):
            kept = [*[other for other, (_, high) in zip(kept, gaps, strict=True) if high > 0], size]
        if len(kept) > _MAX_COMPARED:
            break
    return kept


def extremes(context: Context, meta: Meta) -> Ends:
    if meta.value and meta.dtype in INTEGER_RANGES:
        return _extremes_of(context, meta.value)
    return _or_unknown(meta.extremes)


def columns(context: Context, meta: Meta) -> tuple[Ends, ...] | Unknown:
    width = meta.shape[-1] if meta.shape else None
    if meta.columns is not None or not isinstance(width, int):
        return _or_unknown(meta.columns)
    if meta.value and meta.dtype in INTEGER_RANGES:
        return tuple([_extremes_of(context, meta.value[at::width]) for at in range(width)])
    return (extremes(context, meta),) if width == 1 else UNKNOWN


def _element(_: Context, sequence: SequenceMeta) -> Meta:
    shape = sequence.element.shape
    return draft_meta(
        shape and tuple([UNKNOWN if dim == -1 else dim for dim in shape]), sequence.element.dtype
    )


class Field(NamedTuple):
    """`owner` is the kind of value that has it, where any is any meta. `type` is spelt as in the type checker."""

    owner: str
    type: str
    read: Callable[..., object]


FIELDS = {
    "shape": Field("tensor", "list[int]", lambda _, meta: _or_unknown(meta.shape)),
    "rank": Field("tensor", "int", lambda _, meta: UNKNOWN if meta.shape is None else len(meta.shape)),
    "numel": Field("tensor", "int", _numel),
    "dtype": Field("tensor", "dtype", lambda _, meta: _or_unknown(meta.dtype)),
    "value": Field("tensor", "list[any]", lambda context, meta: context.elements(meta)),
    "extremes": Field("tensor", "list[int]", extremes),
    "columns": Field("tensor", "list[list[int]]", columns),
    "kind": Field("any", "str", lambda _, meta: meta.kind),
    "items": Field("sequence", "list[tensor]", lambda _, sequence: _or_unknown(sequence.items)),
    "element": Field("sequence", "tensor", _element),
    "length": Field(
        "sequence", "int", lambda _, sequence: UNKNOWN if sequence.length == -1 else sequence.length
    ),
    "content": Field("optional", "tensor", lambda _, optional: optional.content),
    "present": Field("optional", "bool", lambda _, optional: _or_unknown(optional.present)),
    "keys": Field("map", "tensor", lambda _, pairs: pairs.keys),
    "values": Field("map", "tensor", lambda _, pairs: pairs.values),
    "inputs": Field(
        "graph", "list[tensor]", lambda _, graph: tuple([_declared(meta) for meta in graph.inputs.values()])
    ),
    "output_count": Field("graph", "int", lambda _, graph: len(graph.outputs)),
    "flops": Field("graph", "int", lambda context, graph: context.graph_flops(graph)),
}
# The fields that give a container's own tensors in a run.
_PARTS: dict[tuple[str, str], int | slice] = {
    ("sequence", "items"): slice(None),
    ("optional", "content"): 0,
    ("map", "keys"): 0,
    ("map", "values"): 1,
}


def read_field(context: Context, value: object, name: str) -> object:
    if value is UNKNOWN:
        return UNKNOWN
    if value is None:
        raise ExpressionFault("it uses something that is absent")
    if isinstance(value, Container) and value.parts and (value.kind, name) in _PARTS:
        return value.parts[_PARTS[value.kind, name]]
    if isinstance(value, Tensor | Container):
        value = value.meta
    field = FIELDS[name]
    if isinstance(value, AnyMeta):
        has_it = field.owner in (value.kind, "any")
    else:
        has_it = field.owner == "graph" and is_graph(value)
    if not has_it:
        raise ExpressionFault(f"{'a graph' if is_graph(value) else show(value)} has no .{name}")
    return field.read(context, value)


def _declared(meta: AnyMeta) -> AnyMeta:
    """A sub-graph's input as its file declares it. Names there mean nothing outside."""
    if not isinstance(meta, Meta) or meta.shape is None:
        return meta
    return draft_meta(
        tuple([dim if type(dim) is int and dim >= 0 else UNKNOWN for dim in meta.shape]), meta.dtype
    )
