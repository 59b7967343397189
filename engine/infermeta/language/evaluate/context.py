"""What a rule's expressions are evaluated in: the state, a strategy for open conditions, and the ops they call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple, Protocol, TypeVar, cast

from infermeta.language.evaluate.deciding import Deciding
from infermeta.language.evaluate.numbers import Verdict, stored_as
from infermeta.language.evaluate.signature import Signature
from infermeta.language.evaluate.state import State
from infermeta.language.evaluate.tensor import Arguments
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import CheckSpec
from infermeta.meta import (
    MAX_TRACKED,
    AnyMeta,
    Element,
    MapMeta,
    Meta,
    OptionalMeta,
    SequenceMeta,
    raw_meta,
    static_numel,
)
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.support.errors import RuleFault, UnsupportedError
from infermeta.symbolic.conditions import below, equal
from infermeta.symbolic.dims import Size
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown

# Tracking an output's elements names the unknown elements of an input only if it has at most this many.
_MAX_NAMED_ELEMENTS = 4
# Past this many, it does not even walk an input of which no element is known.
_MAX_BLANK_ELEMENTS = 16

_Metas = TypeVar("_Metas")
# An arm of a conditional: the expression, the offset of the test in it, and what the test came out as.
Arm = tuple[Location, int, bool]


class Callee(Protocol):
    """An op, as an expression that calls it sees it."""

    name: str
    signature: Signature
    output_names: list[str]

    def infer(self, context: "Context", arguments: Arguments, nested: bool = False) -> Arguments: ...


class Roles(Protocol):
    def role(self, role: str) -> Callee:
        """The op that stands for an operator."""


class LoopForm(NamedTuple):
    """A `loop`. `turn` takes its number, the state and a row of each table, and gives the next state and items."""

    limit: Size
    first: Arguments
    tables: Arguments
    goes_on: Callable[[Size, Arguments], Verdict]
    turn: Callable[[Size, Arguments, Arguments], object]


class Context(State):
    """As it stands it works on metas alone."""

    # Whether a sequence or an optional that holds nothing is a value of a run, and not only a meta.
    holds_data = False

    def __init__(self, registry: Roles, facts: Facts | None = None) -> None:
        super().__init__(facts)
        self.registry = registry
        self.strategy = Deciding(self)
        # Told of each check that is reached, and of its condition.
        self.observer: Callable[[CheckSpec, object], None] | None = None
        # Where there is one, it collects the arms that are taken.
        self.arms: set[Arm] | None = None
        # May give a rule's frame in another form.
        self.frame_hook: Callable[[Callee, object], object] | None = None
        self._elements: dict[int, tuple[Meta, tuple[Element, ...]]] = {}

    # What data fixes

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        """A size that a rule says is fixed by data. `count` gives the tensor that holds it, in a run."""
        if greatest is not None and self.strategy.decide(equal(least, greatest)) is True:
            return least
        return self.fresh(name, least, greatest)

    def elements(self, meta: Meta) -> tuple[Element, ...] | Unknown:
        """The elements of a tensor, with a name for each integer that is not known."""
        value = meta.value
        if value is not None and UNKNOWN not in value:
            return value
        count = static_numel(meta)
        if count is None and meta.shape is not None and not self.tracking:
            try:
                if self.strategy.certain(below(MAX_TRACKED, prod(meta.shape))):
                    return UNKNOWN
                count = prod(map(self.strategy.integer, meta.shape))
            except Undetermined:
                return UNKNOWN
        if count is None or count > MAX_TRACKED:
            return UNKNOWN
        if self.tracking and value is None and count > _MAX_BLANK_ELEMENTS:
            return UNKNOWN
        return self.unknown_elements(meta, value or (UNKNOWN,) * count) if count else ()

    def unknown_elements(self, meta: Meta, partial: tuple[Element, ...]) -> tuple[Element, ...]:
        if id(meta) not in self._elements:
            nameable = meta.dtype == "bool" or meta.dtype in INTEGER_RANGES
            if not nameable or (self.tracking and len(partial) > _MAX_NAMED_ELEMENTS):
                return partial
            self._elements[id(meta)] = (
                meta,
                tuple([self._element(meta) if v is UNKNOWN else v for v in partial]),
            )
        self.identity_uses += 1
        return self._elements[id(meta)][1]

    def _element(self, meta: Meta) -> Element:
        if meta.dtype == "bool":
            return equal(self.fresh("flag", 0, 1), 1)
        return self.fresh("value", 0 if str(meta.dtype).startswith("u") else None)

    # Results

    def settled(self, meta: _Metas) -> _Metas:
        """Metas that a rule put together, with a name for each size that is unknown."""
        return cast(_Metas, self._settled(meta))

    def _settled(self, meta: object) -> object:
        if isinstance(meta, Meta):
            if meta.shape is None or all(type(dim) is int and dim >= 0 for dim in meta.shape):
                return meta
            shape = tuple([self.strategy.output_dim(dim) for dim in meta.shape])
            return (
                meta
                if shape == meta.shape
                else raw_meta(shape, meta.dtype, meta.value, meta.extremes, meta.columns, meta.cases)
            )
        if isinstance(meta, SequenceMeta):
            length = self.strategy.output_dim(UNKNOWN if meta.length == -1 else meta.length)
            return replace(meta, length=length, items=meta.items and self.settled(meta.items))
        if isinstance(meta, OptionalMeta):
            return replace(meta, content=self.settled(meta.content))
        if isinstance(meta, MapMeta):
            return MapMeta(self.settled(meta.keys), self.settled(meta.values))
        return tuple([self.settled(item) for item in meta]) if type(meta) is tuple else meta

    def admit(self, meta: AnyMeta, stem: str) -> AnyMeta:
        """An input's meta as rules see it: -1 becomes a symbol that no other dim shares."""
        if isinstance(meta, OptionalMeta):
            return replace(meta, content=cast(Meta | SequenceMeta, self.admit(meta.content, stem)))
        if isinstance(meta, SequenceMeta):
            return self.settled(meta)
        if isinstance(meta, MapMeta):
            keys, values = meta.keys, meta.values
            count = self.fresh("size") if keys.shape == (-1,) else (keys.shape or (0,))[0]
            rows = [self._input_dim(dim, f"{stem}_0") for dim in (values.shape or ())[:-1]]
            return MapMeta(raw_meta((count,), keys.dtype), raw_meta((*rows, count), values.dtype))
        shape = meta.shape and tuple(
            [self._input_dim(dim, f"{stem}_{axis}") for axis, dim in enumerate(meta.shape)]
        )
        return raw_meta(shape, meta.dtype, meta.value, meta.extremes, meta.columns)

    def _input_dim(self, dim: Size, name: str) -> Size:
        if dim != -1:
            return dim
        while self.facts.is_declared(name):
            name += "_"
        return self.facts.declare(name)

    def check_graph_inputs(self, taken: int, given: int) -> None:
        if taken != given:
            raise self.misfit(f"its sub-graph takes {taken} inputs, not {given}")

    # What other layers supply

    def call(self, rule: Callee, arguments: Arguments) -> Arguments:
        """The outputs of an op that an expression calls."""
        if any(argument is UNKNOWN for argument in arguments):
            self.strategy.pass_over("unknown-value")
            return (UNKNOWN,) * len(rule.output_names)
        return rule.infer(self, rule.signature.lift_scalars(arguments, scalar_meta), nested=True)

    def run_graph(self, graph: object, arguments: Arguments) -> Arguments:
        raise UnsupportedError(f"{self.site.op} holds a sub-graph, so it can only be used in a graph")

    def graph_flops(self, graph: object) -> Size | Unknown:
        return UNKNOWN

    def pullback(self, rule: Callee, arguments: Arguments, cotangents: Arguments) -> object:
        raise RuleFault("pullback can only be used in compute and grad")

    def loop(self, form: LoopForm) -> object:
        return UNKNOWN

    def entropy(self) -> object:
        return raw_meta((), "int64")

    def literal(self, meta: Meta) -> object:
        """A tensor whose elements are those that the meta lists."""
        return meta

    def table(self, meta: Meta, elements: Sequence[object]) -> object:
        """A tensor of these plain elements."""
        return meta


def scalar_meta(number: object, dtype: str) -> Meta:
    return raw_meta((), dtype, (stored_as(None, number, dtype),))
