"""The functions that every rule can call. Each is registered with its signature, for the type checker."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, NoReturn, TypeVar

from infermeta.language.evaluate import numbers
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.faults import ExpressionFault, items_of, limit_list, primitive
from infermeta.language.evaluate.graph_stub import GraphStub
from infermeta.language.evaluate.guards import Complaint, show
from infermeta.language.evaluate.joining import join, optional_of
from infermeta.language.evaluate.operators import (
    arithmetic,
    every,
    extreme,
    plain_number,
    real_operands,
    relation,
    some,
    unary,
)
from infermeta.language.evaluate.tensor import (
    Container,
    Tensor,
    common_element,
    draft_meta,
    is_graph,
    meta_of,
)
from infermeta.language.syntax.limits import MAX_LIST
from infermeta.meta import MAX_TRACKED, Element, MapMeta, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.dtypes import BITS, FLOATS, GROUPS, INTEGER_RANGES
from infermeta.support.errors import UnsupportedError
from infermeta.support.long_list import LongList, plain_list
from infermeta.symbolic import broadcast as broadcasting
from infermeta.symbolic.conditions import equal
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.reals import Real, floor_of
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# What the signatures below allow. An UNKNOWN stops a builtin that counts or walks it, whose result is then UNKNOWN.
_Items = Sequence[object]
_Sizes = tuple[Size | Unknown, ...]
_Operand = Meta | Tensor | Unknown

CONSTANTS: dict[str, object] = {
    **{name: name for name in BITS},
    **GROUPS,
    "inf": math.inf,
    "nan": math.nan,
    "pi": math.pi,
    "unknown": UNKNOWN,
}


class Builtin(NamedTuple):
    """A parameter that ends in ? may be left out, and one that ends in * repeated. T is any one type."""

    parameters: tuple[str, ...]
    result: str
    function: Callable[..., object]

    def takes(self, count: int) -> bool:
        repeats = bool(self.parameters) and self.parameters[-1].endswith("*")
        needed = sum(not parameter.endswith("?") for parameter in self.parameters)
        return count >= needed and (repeats or count <= len(self.parameters))

    def kinds(self, count: int) -> list[str]:
        """The type of each of so many arguments."""
        return [self.parameters[min(at, len(self.parameters) - 1)].rstrip("?*") for at in range(count)]


BUILTINS: dict[str, Builtin] = {}
# These came after the first release, so a rule file may have a helper of the same name, and then calls that.
YIELDING = ("compress", "find", "mapping", "unique")
_Function = TypeVar("_Function", bound=Callable[..., object])


def _define(signature: str, function: Callable[..., object]) -> None:
    name, _, rest = signature.partition("(")
    parameters, _, result = rest.partition(") -> ")
    BUILTINS[name] = Builtin(tuple(parameters.split(", ")) if parameters else (), result, function)


def _builtin(signature: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        _define(signature, function)
        return function

    return register


def _suits(value: object, kind: str) -> bool:
    if value is UNKNOWN or kind in ("any", "T", "bool"):
        return True
    if kind.startswith("list["):
        return isinstance(value, tuple | str) and all(_suits(item, kind[5:-1]) for item in value)
    if kind == "graph":
        return is_graph(value)
    return isinstance(value, _CLASSES[kind]) and (kind != "dtype" or value in BITS)


_CLASSES: dict[str, tuple[type, ...]] = {
    "int": (int, Dim),
    "float": numbers.SCALARS,
    "str": (str,),
    "dtype": (str,),
    "tensor": (Meta, Tensor),
}


def _expect(value: object, kind: str, builtin: str) -> None:
    if value is None and not _suits(value, kind):
        raise ExpressionFault("it uses something that is absent")
    if not _suits(value, kind):
        raise ExpressionFault(f"{builtin} takes {kind}, not {'a graph' if is_graph(value) else show(value)}")


def check_arguments(name: str, arguments: Sequence[object]) -> None:
    """Raises a fault for an argument that is absent, or has a type that the type checker could not see."""
    for argument, kind in zip(arguments, BUILTINS[name].kinds(len(arguments)), strict=True):
        _expect(argument, kind, name)


# Lists and text

_define("len(list[any]) -> int", lambda _, items: len(items))
_define("all(list[bool]) -> bool", lambda _, items: every([numbers.as_truth(item) for item in items]))
_define("any(list[bool]) -> bool", lambda _, items: some([numbers.as_truth(item) for item in items]))
_define("enumerate(list[T]) -> list[list[any]]", lambda _, items: tuple(enumerate(items)))
_define("reversed(list[T]) -> list[T]", lambda _, items: items[::-1])
_define(
    "split(str, str) -> list[str]",
    lambda _, text, separator: tuple(primitive(_text(text).split, _text(separator))),
)
_define(
    "replace(str, str, str) -> str",
    lambda _, text, old, new: _text(text).replace(_text(old), _text(new), 64)[:MAX_LIST],
)


def _text(value: object) -> str:
    primitive(len, value)  # an unknown one ends the call here
    return str(value)


@_builtin("zip(list[any]*) -> list[list[any]]")
def _zip(_: Context, *lists: _Items) -> tuple[object, ...]:
    rows = zip(*lists, strict=False)
    return LongList(rows) if all(type(items) is LongList for items in lists) else tuple(rows)


def _keys(context: Context, items: _Items) -> tuple[object, ...]:
    if type(items) is LongList:
        return items
    number = context.strategy.number
    return tuple([_keys(context, item) if type(item) is tuple else number(item) for item in items])


@_builtin("unique(list[T]) -> list[T]")
def _unique(context: Context, items: _Items) -> tuple[object, ...]:
    return plain_list(dict.fromkeys(_keys(context, items)))


@_builtin("find(list[any], list[any]) -> list[int]")
def _find(context: Context, items: _Items, among: _Items) -> tuple[int, ...]:
    keys = _keys(context, among)
    firsts = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
    return plain_list(map(firsts.get, _keys(context, items), itertools.repeat(-1)))


@_builtin("compress(list[T], list[any]) -> list[T]")
def _compress(context: Context, items: _Items, flags: _Items) -> tuple[object, ...]:
    kept = itertools.compress(items, _keys(context, flags))
    return plain_list(kept) if type(items) is LongList else tuple(kept)


@_builtin("order(list[any]) -> list[int]")
def _order(context: Context, items: _Items) -> tuple[int, ...]:
    keys = _keys(context, items)
    return tuple(primitive(partial(sorted, key=keys.__getitem__), range(len(keys))))


_define(
    "sorted(list[T]) -> list[T]", lambda context, items: tuple(items[at] for at in _order(context, items))
)


@_builtin("range(int, int?, int?) -> list[int]")
def _range(context: Context, *ends: object) -> tuple[int, ...]:
    steps = primitive(range, *[context.strategy.number(end) for end in ends])
    limit_list(len(steps[: MAX_LIST + 1]))
    return tuple(steps)


@_builtin("position(list[T], T) -> int")
def _position(context: Context, items: _Items, item: object) -> int:
    return primitive(_keys(context, items).index, context.strategy.number(item))


@_builtin("distinct(list[any]) -> bool")
def _distinct(context: Context, items: _Items) -> numbers.Verdict:
    if all(type(item) is int for item in items):
        return len(set(items)) == len(items)
    limit_list(len(items) ** 2)
    return every([relation(context, "!=", *pair) for pair in itertools.combinations(items, 2)])


# Numbers


def _fold(sign: str, start: int) -> Callable[..., object]:
    def fold(context: Context, items: _Items) -> object:
        total, *others = items if len(items) else (start,)
        total = int(total) if isinstance(total, bool) else numbers.as_number(total)
        for item in others:
            total = arithmetic(context, sign, total, item)
        return total

    return fold


def _extreme(function: str) -> Callable[..., object]:
    def pick(context: Context, *values: object) -> object:
        items = items_of(values[0]) if len(values) == 1 else values
        if not items:
            raise ExpressionFault(f"{function} of an empty list")
        if type(items) is LongList:
            return primitive(min if function == "min" else max, items)
        return extreme(context, function, items)

    return pick


def _real(name: str, function: Callable[[float], object]) -> Callable[..., object]:
    def apply(context: Context, value: object) -> object:
        if operands := real_operands(context, value):
            return floor_of(Real(name, operands)) if name == "round" else Real(name, operands)
        return primitive(function, plain_number(context, value))

    return apply


_define("sum(list[T]) -> T", _fold("+", 0))
_define("prod(list[T]) -> T", _fold("*", 1))
_define("min(any*) -> number", _extreme("min"))
_define("max(any*) -> number", _extreme("max"))
_define("abs(T) -> T", lambda context, value: extreme(context, "max", (value, unary(context, "neg", value))))
_define("floor(float) -> int", lambda context, value: numbers.floor(context.strategy, value))
_define("ceil(float) -> int", lambda context, value: numbers.ceil(context.strategy, value))
_define("int(float) -> int", lambda context, value: numbers.truncate(context.strategy, value))
_define("float(float) -> float", lambda _, value: numbers.as_float(value))
_define("round(float) -> int", _real("round", round))
_define("sqrt(float) -> float", _real("sqrt", math.sqrt))
_define("log(float) -> float", _real("log", math.log))
_define("known(any) -> bool", lambda _, value: value is not UNKNOWN)


@_builtin("tracked(tensor) -> bool")
def _tracked(_: Context, tensor: _Operand) -> bool:
    return not isinstance(tensor, Unknown) and any(
        element is not UNKNOWN for element in meta_of(tensor).value or ()
    )


@_builtin("fixed(any) -> bool")
def _fixed(context: Context, value: object) -> bool:
    value = getattr(meta_of(value), "value", value)
    if type(value) is tuple:
        return all(_fixed(context, item) for item in value)
    return isinstance(value, int | float)


@_builtin("stored(float, dtype) -> number")
def _stored(context: Context, value: object, dtype: str | Unknown) -> Element:
    result = UNKNOWN if isinstance(dtype, Unknown) else numbers.stored_as(context.strategy, value, dtype)
    if result is UNKNOWN and isinstance(value, Real):
        return _stored(context, plain_number(context, value), dtype)
    return result


# Dtypes


def _limit(end: int) -> Callable[..., object]:
    def limit(_: Context, dtype: object) -> object:
        return INTEGER_RANGES.get(_text(dtype), (False, True) if dtype == "bool" else (-math.inf, math.inf))[
            end
        ]

    return limit


_define("bits(dtype) -> int", lambda _, dtype: BITS[_text(dtype)])
_define("lowest(dtype) -> number", _limit(0))
_define("highest(dtype) -> number", _limit(1))


# Shapes and elements


@_builtin("broadcast(list[int]*) -> list[int]")
def _broadcast(context: Context, *shapes: _Sizes) -> _Sizes:
    result: _Sizes = ()
    for shape in shapes:
        rank = max(len(result), len(shape))
        pairs = zip((1,) * (rank - len(result)) + result, (1,) * (rank - len(shape)) + shape, strict=True)
        result = tuple(
            [
                b if a == 1 or a == b else a if b == 1 else _broadcast_dim(context, a, b, shapes)
                for a, b in pairs
            ]
        )
    return result


def _broadcast_dim(
    context: Context, left: Size | Unknown, right: Size | Unknown, shapes: tuple[_Sizes, ...]
) -> Size | Unknown:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        context.strategy.pass_over("unknown-value", "broadcast")
        other = right if isinstance(left, Unknown) else left
        return (
            other
            if isinstance(other, Unknown) or context.facts.simplify(equal(other, 1)) is False
            else UNKNOWN
        )

    def complain() -> Complaint:
        listed = [part for shape in shapes for part in (" and ", shape)][1:]
        return Complaint(
            "broadcast", "ValueError", (*listed, " do not broadcast: ", left, " against ", right)
        )

    context.strategy.require(broadcasting.compatible(context.facts, left, right), complain)
    return broadcasting.broadcast(context.facts, left, right)


@_builtin("positions(list[int]) -> list[list[int]]")
def _positions(context: Context, shape: _Sizes) -> tuple[tuple[int, ...], ...]:
    sizes = [context.strategy.integer(dim) for dim in shape]
    limit_list(math.prod(max(size, 1) for size in sizes))
    return tuple(itertools.product(*map(range, sizes)))


@_builtin("element(tensor, list[int]) -> any")
def _element(context: Context, tensor: _Operand, position: _Sizes) -> object:
    if isinstance(tensor, Unknown):
        return UNKNOWN
    meta = meta_of(tensor)
    elements = context.elements(meta)
    return elements if elements is UNKNOWN else elements[_offset(context, meta.shape or (), position)]


def _offset(context: Context, shape: _Sizes, position: _Sizes) -> int:
    """Positions are matched from the last axis on, and an axis of size 1 takes any."""
    if len(position) < len(shape):
        raise ExpressionFault(f"{show(position)} is no position in the shape {show(shape)}")
    offset = 0
    for dim, at in zip(shape, position[len(position) - len(shape) :], strict=True):
        size, index = context.strategy.integer(dim), context.strategy.integer(at)
        if size != 1 and not -size <= index < size:
            raise ExpressionFault(f"there is no position {index} among {size}")
        offset = offset * size + index % size
    return offset


@_builtin("spread(tensor, list[int]) -> list[any]")
def _spread(context: Context, tensor: _Operand, shape: _Sizes) -> object:
    if isinstance(tensor, Unknown):
        return UNKNOWN
    meta = meta_of(tensor)
    elements = context.elements(meta)
    if elements is UNKNOWN or meta.shape == shape:
        return elements
    return tuple(
        [elements[_offset(context, meta.shape or (), position)] for position in _positions(context, shape)]
    )


# Metas and runs


@_builtin("unsupported(str) -> any")
def _unsupported(context: Context, what: str) -> NoReturn:
    raise UnsupportedError(f"{context.site.op} can be checked but not run here: {what}")


@_builtin("tensor(list[int], dtype, list[any]?) -> tensor")
def _tensor(
    context: Context, shape: _Sizes | Unknown, dtype: str | Unknown | None, value: _Items | Unknown = UNKNOWN
) -> Meta:
    # A meta outlives the call, so what it is made of is checked at once.
    _expect(shape, "list[int]", "tensor")
    _expect(UNKNOWN if dtype is None else dtype, "dtype", "tensor")
    dtype = None if isinstance(dtype, Unknown) else dtype
    elements = (
        None
        if isinstance(value, Unknown)
        else tuple([numbers.stored_as(context.strategy, item, dtype) for item in value])
    )
    if elements is not None and len(elements) != math.prod(
        [context.strategy.integer(dim) for dim in items_of(shape)]
    ):
        raise ExpressionFault(f"{len(elements)} elements do not fit the shape {list(items_of(shape))}")
    return draft_meta(None if isinstance(shape, Unknown) else shape, dtype, elements)


@_builtin("sequence(list[tensor], dtype) -> tensor")
def _sequence(
    context: Context, items: tuple[_Operand, ...] | Unknown, dtype: str | Unknown
) -> SequenceMeta | Container:
    _expect(items, "list[tensor]", "sequence")
    bare = _tensor(context, UNKNOWN, dtype)
    if isinstance(items, Unknown):
        return SequenceMeta(bare)
    if context.holds_data and all(isinstance(item, Tensor) for item in items):
        return Container(tuple(items), SequenceMeta(bare))
    metas = tuple([meta_of(item) for item in items if not isinstance(item, Unknown)])
    if len(metas) < len(items):
        return SequenceMeta(bare, len(items))
    return SequenceMeta(common_element(metas or [bare]), len(metas), metas)


@_builtin("sequence_of(tensor, int) -> tensor")
def _sequence_of(context: Context, element: _Operand, length: Size | Unknown) -> SequenceMeta:
    _expect(element, "tensor", "sequence_of")
    _expect(length, "int", "sequence_of")
    meta = raw_meta(None, None) if isinstance(element, Unknown) else meta_of(element)
    return SequenceMeta(common_element([meta]), -1 if isinstance(length, Unknown) else length)


@_builtin("optional(tensor, bool) -> tensor")
def _optional(context: Context, content: object, present: object) -> OptionalMeta | Container | Unknown:
    if not isinstance(content, SequenceMeta | OptionalMeta | Container):
        _expect(content, "tensor", "optional")
    meta = optional_of(meta_of(content), present if type(present) is bool else None)
    is_at_hand = present is False or (present is True and isinstance(content, Tensor | Container))
    if context.holds_data and is_at_hand and isinstance(meta, OptionalMeta):
        return Container((content,) if present else (), meta)
    return meta


@_builtin("mapping(tensor, tensor) -> tensor")
def _mapping(_: Context, keys: _Operand, values: _Operand) -> MapMeta | Container | Unknown:
    if isinstance(keys, Unknown) or isinstance(values, Unknown):
        return UNKNOWN
    for part, ranks in ((keys, (1,)), (values, (1, 2))):
        _expect(part, "tensor", "mapping")
        if len(meta_of(part).shape or ()) not in ranks:
            raise ExpressionFault(f"a map takes 1-D keys, and 1-D or 2-D values, not {show(part)}")
    meta = MapMeta(meta_of(keys), meta_of(values))
    return (
        Container((keys, values), meta) if isinstance(keys, Tensor) and isinstance(values, Tensor) else meta
    )


_define(
    "either(T, T) -> T",
    lambda context, first, second: join(context.facts, UNKNOWN, meta_of(first), meta_of(second)),
)


@_builtin("run(graph, list[tensor]) -> list[tensor]")
def _run(context: Context, graph: object, items: _Items) -> object:
    _expect(graph, "graph", "run")
    if graph is UNKNOWN:
        return UNKNOWN
    arguments = tuple(items_of(items))
    if not isinstance(graph, GraphStub):
        return context.run_graph(graph, arguments)
    context.check_graph_inputs(len(graph.declared), len(arguments))
    return graph.results(arguments)


_define("entropy() -> tensor", lambda context: context.entropy())


@_builtin("literal(list[any], list[int], dtype) -> tensor")
def _literal(context: Context, value: _Items | Unknown, shape: _Sizes, dtype: str) -> object:
    """A meta lists neither strings nor many elements, so those make a constant."""
    if not isinstance(value, tuple) or (len(value) <= MAX_TRACKED and dtype != "string"):
        return context.literal(_tensor(context, shape, dtype, value))
    kinds = set(map(type, value))
    if not kinds <= ({str} if dtype == "string" else {bool, int, float} if dtype in FLOATS else {bool, int}):
        if dtype == "string":
            raise ExpressionFault(f"{show(value)} are not the elements of a string tensor")
        return context.literal(_tensor(context, shape, dtype, value))
    sizes = tuple(map(context.strategy.integer, shape))
    if len(value) != math.prod(sizes):
        raise ExpressionFault(f"{len(value)} elements do not fit the shape {list(sizes)}")
    return context.table(_tensor(context, sizes, dtype), value)
