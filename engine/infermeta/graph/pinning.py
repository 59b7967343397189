"""What a user says of a graph's inputs, by name or by pattern, as one Meta for each input that is meant."""

from collections.abc import Mapping
from math import prod
from typing import TypeVar

from infermeta.graph.inputs import Pinned, pinned_inputs
from infermeta.graph.model import Graph, with_defaults_replaced
from infermeta.meta import MAX_RANK, MAX_TRACKED, Element, Meta, Shape, raw_meta, shape_text, static_numel
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES, round_float
from infermeta.support.errors import InputError, did_you_mean
from infermeta.support.patterns import is_pattern, matching
from infermeta.symbolic.dims import Dim, Size, is_symbol_name
from infermeta.symbolic.from_sympy import is_sympy, size_of

_Said = TypeVar("_Said")


def chosen_inputs(
    graph: Graph, shapes: Mapping[str, Pinned], values: Mapping[str, object]
) -> dict[str, Meta]:
    """`values` gives inputs their elements: a number, a name, nested lists of them, or an array."""
    graph = with_defaults_replaced(graph, {*shapes, *values})
    chosen = {
        name: given if isinstance(given, Meta) else Meta(given, None)
        for name, given in _by_input(graph, shapes).items()
    }
    _keep_open_dims(graph, chosen, [name for name in chosen if name not in shapes])
    inputs = pinned_inputs(graph, chosen)
    for name, given in _by_input(graph, values).items():
        meta = inputs[name]
        if not isinstance(meta, Meta):
            raise InputError(f"the input {name} is a {meta.kind}, so it has no elements to set")
        try:
            chosen[name] = _with_elements(meta, given)
        except InputError as error:
            raise InputError(f"the input {name} is {meta}: {error}") from None
    return chosen


def _by_input(graph: Graph, said: Mapping[str, _Said]) -> dict[str, _Said]:
    """A name goes before any pattern, and a later pattern before an earlier one."""
    found: dict[str, _Said] = {}
    for key, given in said.items():
        names = [key] if key in graph.inputs else matching(key, graph.inputs) if is_pattern(key) else []
        if not names:
            hint = did_you_mean(key, graph.inputs) or f"; it has {', '.join(graph.inputs) or 'none'}"
            raise InputError(f"the model has no input {'that matches ' * is_pattern(key)}{key}{hint}")
        found |= {name: given for name in names if name == key or name not in said}
    return found


def _keep_open_dims(graph: Graph, chosen: dict[str, Meta], matched: list[str]) -> None:
    """The inputs that a pattern matches need not be alike, so where it leaves a dim open, each keeps its own."""
    axes = {
        name: list(zip(declared.shape or (), meta.shape, strict=True))
        for name, meta in chosen.items()
        if isinstance(declared := graph.inputs[name], Meta)
        and meta.shape
        and len(meta.shape) == len(declared.shape or ())
    }
    renamed: dict[Size, Size] = {
        was: now
        for pairs in reversed(axes.values())
        for was, now in pairs
        if isinstance(was, Dim) and now != -1
    }
    for name in axes.keys() & matched:
        shape = tuple([renamed.get(was, was) if now == -1 else now for was, now in axes[name]])
        chosen[name] = raw_meta(shape, chosen[name].dtype, chosen[name].value)


def _with_elements(meta: Meta, given: object) -> Meta:
    nesting, items = _flattened(given)
    count = static_numel(meta)
    if count is not None and (not nesting or nesting == (count,)):
        shape = meta.shape or ()
    elif meta.shape is None or _fits(nesting, meta.shape):
        shape, count = nesting, prod(nesting)
    elif not nesting:
        raise InputError("one value cannot fill it, as its size is open; list its elements, or pin its shape")
    else:
        raise InputError(f"elements in the shape {shape_text(nesting)} do not fit it")
    if count > MAX_TRACKED:
        raise InputError(f"a check follows at most {MAX_TRACKED} elements of a tensor, not {count}")
    elements = [_element(item, meta.dtype) for item in items]
    return Meta(shape, meta.dtype, elements if nesting else elements * count)


def _fits(sizes: tuple[int, ...], shape: Shape) -> bool:
    return len(sizes) == len(shape) and all(
        isinstance(dim, Dim) or dim in (-1, size) for size, dim in zip(sizes, shape, strict=True)
    )


def _flattened(given: object, depth: int = 0) -> tuple[tuple[int, ...], list[object]]:
    """The shape of nested lists, and their items."""
    given = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(given, list | tuple):
        return (), [given]
    if depth == MAX_RANK:
        raise InputError(f"lists may nest at most {MAX_RANK} deep")
    rows = [_flattened(row, depth + 1) for row in given]
    if len({shape for shape, _ in rows}) > 1:
        raise InputError("the rows of its elements differ in length")
    return (len(rows), *(rows[0][0] if rows else ())), [item for _, items in rows for item in items]


def _element(item: object, dtype: str | None) -> Element | str:
    item = size_of(item) if is_sympy(item) else item
    if dtype in INTEGER_RANGES and (
        isinstance(item, Dim) or (isinstance(item, str) and is_symbol_name(item))
    ):
        return item
    if dtype == "bool" and isinstance(item, int) and item in (0, 1):
        return bool(item)
    if isinstance(item, int | float) and not isinstance(item, bool):
        if dtype in FLOATS and (isinstance(item, float) or item.bit_length() <= 64):
            return round_float(float(item), dtype)
        least, greatest = INTEGER_RANGES.get(dtype or "", (1, 0))
        if least <= item <= greatest and item == int(item):
            return int(item)
    raise InputError(f"{item!r} cannot be one of its elements")
