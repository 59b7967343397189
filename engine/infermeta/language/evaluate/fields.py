"""What an expression can ask of a tensor, a sequence or an optional: `x.shape`, `x.value` and the rest."""

from collections.abc import Callable
from typing import Any, NamedTuple

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.faults import ExpressionFault
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.operators import extreme
from infermeta.language.evaluate.tensor import Tensor, is_graph
from infermeta.meta import Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.unknown import UNKNOWN

# The least of more symbolic elements than this is a formula that helps nobody.
_MAX_COMPARED = 8


def _or_unknown(value: Any) -> Any:
    return UNKNOWN if value is None else value


def _numel(_: Context, meta: Meta) -> Any:
    if meta.shape is None:
        return UNKNOWN
    count: Any = 1
    for dim in meta.shape:
        count = count * dim
    return count


def _extremes_of(context: Context, elements: Any) -> Any:
    if all(type(element) is int for element in elements):
        return min(elements), max(elements)
    if len(elements) > _MAX_COMPARED or not all(isinstance(element, int | Dim) for element in elements):
        return UNKNOWN
    return extreme(context, "min", elements), extreme(context, "max", elements)


def extremes(context: Context, meta: Meta) -> Any:
    if meta.value and meta.dtype in INTEGER_RANGES:
        return _extremes_of(context, meta.value)
    return _or_unknown(meta.extremes)


def columns(context: Context, meta: Meta) -> Any:
    width = meta.shape[-1] if meta.shape else None
    if meta.columns is not None or not isinstance(width, int):
        return _or_unknown(meta.columns)
    if meta.value and meta.dtype in INTEGER_RANGES:
        return tuple([_extremes_of(context, meta.value[at::width]) for at in range(width)])
    return (extremes(context, meta),) if width == 1 else UNKNOWN


def _element(_: Context, sequence: Any) -> Meta:
    shape = sequence.element.shape
    return raw_meta(shape and tuple([UNKNOWN if dim == -1 else dim for dim in shape]), sequence.element.dtype)


class Field(NamedTuple):
    """`owner` is the kind of value that has it, where any is any meta. `type` is spelt as in the type checker."""

    owner: str
    type: str
    read: Callable[[Context, Any], Any]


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
    "inputs": Field(
        "graph", "list[tensor]", lambda _, graph: tuple([_declared(meta) for meta in graph.inputs.values()])
    ),
    "output_count": Field("graph", "int", lambda _, graph: len(graph.outputs)),
}


def read_field(context: Context, value: Any, name: str) -> Any:
    if value is UNKNOWN:
        return UNKNOWN
    if value is None:
        raise ExpressionFault("it uses something that is absent")
    if isinstance(value, Tensor):
        value = value.meta
    field = FIELDS[name]
    if isinstance(value, Meta | SequenceMeta | OptionalMeta):
        has_it = field.owner in (value.kind, "any")
    else:
        has_it = field.owner == "graph" and is_graph(value)
    if not has_it:
        raise ExpressionFault(f"{'a graph' if is_graph(value) else show(value)} has no .{name}")
    return field.read(context, value)


def _declared(meta: Any) -> Any:
    """A sub-graph's input as its file declares it. Names there mean nothing outside."""
    if not isinstance(meta, Meta) or meta.shape is None:
        return meta
    dims: list[Any] = [dim if type(dim) is int and dim >= 0 else UNKNOWN for dim in meta.shape]
    return raw_meta(tuple(dims), meta.dtype)
