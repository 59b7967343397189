"""Lowers one call to the IR, with a symbol for each size that a part may have smaller."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, NoReturn, cast

from infermeta.autodiff.pullback import pullback_form
from infermeta.ir import dataflow, ops
from infermeta.ir.branches import NeedsSpecializing
from infermeta.ir.emitting import Emitting
from infermeta.ir.log import Region
from infermeta.ir.lowering import Lowering
from infermeta.ir.ops import Function, Value
from infermeta.ir.routines import Routine
from infermeta.language.evaluate.context import Context, scalar_meta
from infermeta.language.evaluate.infer import hashable, infer_call, with_metas
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute, Input, convert
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves
from infermeta.meta import CONTAINER_METAS, MAX_RANK, Meta, raw_meta
from infermeta.support.errors import InputError, UnsupportedError
from infermeta.symbolic.conditions import Condition, Truth, at_most
from infermeta.symbolic.dims import Dim, Size, evaluate, symbol, symbols_of
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.search import find_sizes
from infermeta.symbolic.substitution import size_with

# The call's own symbols get names with this in front, which meet none that the lowering makes.
_GIVEN = "given_"
_MAX_NESTING = 6


class NeedsData(Exception):
    """Which ops the call runs hangs on the elements of a tensor."""


class Operand(NamedTuple):
    """A tensor of the call. `cuts` has the axis of each symbol that may be cut. A constant has no `value`."""

    parameter: Input | Attribute
    meta: Meta
    value: Value | None
    cuts: Mapping[str, int]


class AttributeSize(NamedTuple):
    """A number in an attribute: the attribute's place among the arguments, and its own place if that is a list."""

    position: int
    at: int


@dataclass(frozen=True, slots=True)
class Trace:
    """`sizes` has what each symbol of the function is in the whole call."""

    function: Function
    operands: Sequence[Operand]
    outputs: Mapping[str, Meta]
    sizes: Mapping[str, Size]
    # The symbols that stand for numbers of attributes.
    attributes: Mapping[str, AttributeSize]


class Call:
    """A call that its rule accepts. `arguments` are as the caller gave them, in the forms that a rule takes."""

    def __init__(self, rule: Rule, arguments: Arguments) -> None:
        self.rule, parameters = rule, rule.signature.parameters
        arguments = tuple(map(hashable, with_metas(rule, arguments)))
        infer_call(rule, arguments)
        arguments = rule.signature.lift_scalars(arguments, scalar_meta)
        self.arguments = tuple(map(self._plain, parameters, arguments))
        self._unknowns = count()
        self.renamed = tuple(map(self._renamed, parameters, self.arguments))
        self.sample = self._sample()

    def attribute_sizes(self) -> list[AttributeSize]:
        """Those that could be divided. The search finds out which of them are sizes."""
        found = []
        for position, parameter in enumerate(self.rule.signature.parameters):
            if (
                isinstance(parameter, Attribute)
                and parameter.type in ("int", "list[int]")
                and not parameter.choices
            ):
                argument = self.renamed[position]
                items = argument if type(argument) is tuple else (argument,)
                found += [
                    AttributeSize(position, at)
                    for at, item in enumerate(items if len(items) <= MAX_RANK else ())
                    if isinstance(item, int | Dim)
                    and Facts().span(item)[0] >= (2 if isinstance(item, int) else 0)
                ]
        return found

    def _plain(self, parameter: Input | Attribute, argument: object) -> object:
        if holds_tensors(parameter, argument):
            op, metas = self.rule.name, leaves(argument, Meta)
            if leaves(argument, CONTAINER_METAS):
                raise UnsupportedError(
                    f"{parameter.name} of {op} is no tensor, and only tensors have placements"
                )
            if any(meta.shape is None or meta.dtype is None for meta in metas):
                raise InputError(f"the shardings of {op} need the rank and the dtype of {parameter.name}")
            is_list = isinstance(parameter, Attribute) and parameter.type == "list[int]"
            if is_list and isinstance(argument, Meta) and argument.value is not None:
                return argument.value
            return argument
        assert isinstance(parameter, Attribute) or not argument
        return (
            convert(parameter.type, argument) if isinstance(parameter, Attribute) and argument else argument
        )

    def _renamed(self, parameter: Input | Attribute, argument: object) -> object:
        def renamed(size: Size) -> Size:
            return size_with(size, {name: symbol(_GIVEN + name) for name in symbols_of(size)})

        def tensor(meta: Meta) -> Meta:
            shape = [
                symbol(f"{_GIVEN}{next(self._unknowns)}") if dim == -1 else renamed(dim)
                for dim in meta.shape or ()
            ]
            value = meta.value and tuple(
                [renamed(each) if isinstance(each, Dim) else each for each in meta.value]
            )
            return raw_meta(tuple(shape), meta.dtype, value)

        argument = map_leaves(renamed, argument, Dim)
        return map_leaves(tensor, argument, Meta) if holds_tensors(parameter, argument) else argument

    def _sample(self) -> dict[str, int]:
        """Sizes at which the call is valid. Where the lowering must choose, it follows them with an Assume."""
        metas = leaves(self.renamed, Meta)
        dims = leaves((self.renamed, *[(meta.shape, meta.value) for meta in metas]), Dim)
        names = sorted({name for dim in dims for name in dim.symbols if name.startswith(_GIVEN)})
        if not names:
            return {}
        context = Context(self.rule.registry)
        guards = [guard.condition for guard in infer_call(self.rule, self.renamed, context).guards]
        wanted = [*guards, *[at_most(1, dim) for dim in leaves(tuple([meta.shape for meta in metas]), Dim)]]
        conditions = [each for each in wanted if isinstance(each, Condition) and each.symbols <= set(names)]
        sizes = find_sizes(names, conditions, context.facts).sizes
        if sizes is None:
            raise InputError(f"no sizes of 1 or more were found at which {self.rule.name} accepts this call")
        return {name: sizes.get(name, 1) for name in names}


def holds_tensors(parameter: Input | Attribute, argument: object) -> bool:
    return getattr(parameter, "type", "") != "type" and bool(leaves(argument, (Meta, *CONTAINER_METAS)))


class _NoDevice:
    """It runs nothing and offers no optional kernel, so every op is spelt out by its `compute`."""

    name = "sharding"

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        return False

    def routine(self, name: str) -> Routine:
        return _needs_data

    def as_complex(self, pairs: object) -> NoReturn:
        raise NeedsData


def _needs_data(*_: object) -> NoReturn:
    raise NeedsData


class _Shallow(Emitting):
    """A helper may call itself until an attribute runs out. Written for any number, that would never end."""

    def arm(self, condition: Truth, action: Callable[[], object]) -> tuple[Region, object]:
        if len(self.builder.regions) > _MAX_NESTING:
            raise NeedsSpecializing
        return super().arm(condition, action)


def trace(call: Call, attribute_sizes: Sequence[AttributeSize]) -> Trace:
    """Each dim of an input becomes a symbol, and so does each of these numbers."""
    tracer, rule = _Tracer(call, _Shallow if attribute_sizes else Emitting), call.rule
    arguments = list(map(tracer.argument, rule.signature.parameters, call.renamed))
    attributes = {}
    for position, at in attribute_sizes:
        argument = arguments[position]
        items = list(argument) if type(argument) is tuple else [argument]
        items[at] = tracer.size(cast(Size, items[at]))
        attributes[str(items[at])] = AttributeSize(position, at)
        arguments[position] = tuple(items) if type(argument) is tuple else items[0]
    results = tracer.lowering.recorder.apply(rule, tuple(arguments))
    outputs = {
        name if isinstance(result, Tensor) else f"{name}[{at}]": tensor.meta
        for name, result in zip(rule.output_names, results, strict=True)
        for at, tensor in enumerate(leaves(result))
    }
    function = tracer.lowering.function(leaves(results))
    function = replace(function, body=dataflow.rewritten(function.body, _in_pairs))
    return Trace(function, tracer.operands, outputs, tracer.sizes, attributes)


class _Tracer:
    def __init__(self, call: Call, strategy: type[Emitting]) -> None:
        self.lowering = Lowering(call.rule.registry, pullback_form, _NoDevice(), _needs_data, {}, _needs_data)
        self.lowering.recorder.strategy = self.lowering.strategy = strategy(
            self.lowering.builder, {}, _needs_data
        )
        self.operands: list[Operand] = []
        self.sizes: dict[str, Size] = {}
        self._sample = call.sample
        for name in call.sample:
            self._bind(name, symbol(name))

    def _bind(self, name: str, size: Size) -> Dim:
        """Only an input's dim can bind a symbol, so each gets an input that nothing reads."""
        self.sizes[name] = size
        self.lowering.strategy.sample[name] = evaluate(size, self._sample)
        self.lowering.builder.new_input(raw_meta((symbol(name),), "bool"))
        self.lowering.builder.assume(at_most(1, symbol(name)))
        return symbol(name)

    def size(self, size: Size) -> Size:
        return size if isinstance(size, int) and size < 2 else self._bind(f"dim{len(self.sizes)}", size)

    def argument(self, parameter: Input | Attribute, argument: object) -> object:
        def tensor(meta: Meta) -> object:
            if meta.value is not None:
                self.operands.append(Operand(parameter, meta, None, {}))
                return self.lowering.recorder.literal(meta)
            is_cut = isinstance(parameter, Input)
            shape = tuple(
                [self.size(size) if is_cut or isinstance(size, Dim) else size for size in meta.shape or ()]
            )
            made = self.lowering.builder.new_input(raw_meta(shape, meta.dtype))
            cuts = {str(size): axis for axis, size in enumerate(shape) if is_cut and isinstance(size, Dim)}
            self.operands.append(Operand(parameter, meta, self.lowering.builder.value_of(made), cuts))
            return made

        return map_leaves(tensor, argument, Meta) if holds_tensors(parameter, argument) else argument


def _in_pairs(op: ops.Op) -> list[ops.Op]:
    """Joins a Concat's parts one by one, so that the search need not place them all before one can be refused."""
    if not isinstance(op, ops.Concat) or len(op.parts) <= 2:
        return [op]
    joined, axis = op.parts[0], op.axis
    steps: list[ops.Op] = []
    for part in op.parts[1:-1]:
        shape = (*joined.shape[:axis], joined.shape[axis] + part.shape[axis], *joined.shape[axis + 1 :])
        steps.append(step := ops.Concat(Value(shape, op.out.dtype), (joined, part), axis))
        joined = step.out
    return [*steps, ops.Concat(op.out, (joined, op.parts[-1]), axis)]
