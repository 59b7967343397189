"""An op's parameters: binding a call's arguments to them, and the form that each type of attribute has."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from infermeta.language.evaluate.faults import primitive
from infermeta.language.evaluate.guards import ARGUMENTS
from infermeta.language.evaluate.numbers import SCALARS, Scalar, as_float, as_number, as_truth
from infermeta.language.evaluate.tensor import Arguments, Tensor, is_graph, meta_of
from infermeta.language.registry.definitions import Definitions
from infermeta.language.syntax.specs import AttributeSpec, DtypesSpec, OpSpec
from infermeta.meta import Meta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import INEXACT, complex_dtype, dtype_name
from infermeta.support.errors import InputError, RuleError, RuleFault, RuleTypeError, did_you_mean
from infermeta.support.long_list import LongList
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import UNKNOWN

REQUIRED = object()
_NUMBERS = (*SCALARS, complex)
_ITEM_TYPES = {"list[int]": int, "list[float]": float, "list[str]": str}


class Input(NamedTuple):
    name: str
    local: str
    default: object
    dtypes: frozenset[str]
    variable: str | None
    is_list: bool
    kinds: Sequence[str]


class Attribute(NamedTuple):
    name: str
    local: str
    default: object
    type: str
    choices: tuple[object, ...] | None
    operand_dtypes: tuple[str, ...] | None
    counts_outputs: bool
    # Of the tensor that feeds it.
    variable: str | None
    ranks: tuple[int, ...]


class Signature:
    """Arguments travel as one tuple: the inputs, then the attributes."""

    def __init__(self, definitions: Definitions, op: str, spec: OpSpec) -> None:
        self.op = op
        self.types = {name: definitions.dtypes(part) for name, part in spec.types.items()}
        # Each dtype variable as a call starts.
        self.untyped = [(name, None) for name in self.types]
        self.inputs = [self._input(definitions, spec, name) for name in spec.inputs]
        self.attributes = [
            _attribute(definitions, self.types, name, part) for name, part in spec.attrs.items()
        ]
        self.parameters: list[Input | Attribute] = [*self.inputs, *self.attributes]
        self.positions = {parameter.name: at for at, parameter in enumerate(self.parameters)}
        self.operands = list(spec.operands or spec.inputs)
        self._aliases = {parameter.local: at for at, parameter in enumerate(self.parameters)}
        self._aliases |= {part.also: at for at, part in enumerate(spec.inputs.values()) if part.also}
        self._defaults = [parameter.default for parameter in self.parameters]

    def _input(self, definitions: Definitions, spec: OpSpec, name: str) -> Input:
        part = spec.inputs[name]
        variable, default = spec.variable_of(part), None if part.optional else REQUIRED
        dtypes = self.types[variable] if variable else definitions.input_dtypes(spec, part)
        return Input(name, part.alias or name, default, frozenset(dtypes), variable, part.is_list, part.kinds)

    def misfit(self, reason: str) -> RuleError:
        return RuleTypeError(self.op, ARGUMENTS, reason)

    def position_of(self, name: str) -> int | None:
        """Of the parameter that a call may give by that name."""
        return self.positions.get(name, self._aliases.get(name))

    def bind(self, positional: Sequence[object], named: Mapping[str, object]) -> Arguments:
        """None stands for an argument that is left out."""
        if len(positional) > len(self.parameters):
            raise self.misfit(f"it takes at most {len(self.parameters)} arguments, not {len(positional)}")
        arguments = [*positional, *self._defaults[len(positional) :]]
        for name, value in named.items():
            at = self.position_of(name)
            if at is None:
                raise self.misfit(f"it has no input or attribute {name}{did_you_mean(name, self.positions)}")
            if at < len(positional):
                raise self.misfit(f"{name} is given twice")
            arguments[at] = value
        for at, value in enumerate(arguments):
            if value is None:
                value = arguments[at] = self._defaults[at]
            if value is REQUIRED:
                raise self.misfit(f"{self.parameters[at].name} is missing")
        return tuple(arguments)

    def accepts(self, names: Collection[str]) -> bool:
        """Whether a call that gives just these arguments by name can be bound."""
        places = set(map(self.position_of, names))
        needed = {at for at, default in enumerate(self._defaults) if default is REQUIRED}
        return None not in places and needed <= places

    def lift_scalars(
        self, arguments: Arguments, lift: Callable[[Scalar | complex, str], object]
    ) -> Arguments:
        """A number given for an input becomes a 0-D tensor, of the dtype of the tensors beside it."""
        if not any(isinstance(argument, _NUMBERS) for argument in arguments[: len(self.inputs)]):
            return arguments
        beside = [
            (parameter.variable, dtype_name(dtype))
            for parameter, argument in zip(self.inputs, arguments, strict=False)
            for leaf in (argument if type(argument) is tuple else (argument,))
            if (dtype := getattr(meta_of(leaf), "dtype", None)) is not None
        ]
        lifted = list(arguments)
        for at, (parameter, number) in enumerate(zip(self.inputs, arguments, strict=False)):
            if isinstance(number, complex):
                lifted[at] = lift(number, complex_dtype([dtype for _, dtype in beside]))
            elif isinstance(number, SCALARS):
                real, flag = isinstance(number, float | Real), isinstance(number, bool | Condition)
                tied = [dtype for variable, dtype in beside if variable and variable == parameter.variable]
                own = ["float32"] if real else ["bool"] if flag else ["int64", "float32"]
                options = [
                    *tied,
                    *[dtype for _, dtype in beside if flag or dtype != "bool"],
                    *own,
                    *sorted(parameter.dtypes),
                ]
                fitting = [d for d in options if d in parameter.dtypes and (d in INEXACT or not real)]
                lifted[at] = lift(number, (fitting or own)[0])
        return tuple(lifted)


def _attribute(
    definitions: Definitions, types: Mapping[str, tuple[str, ...]], name: str, part: AttributeSpec
) -> Attribute:
    variable = part.operand[0] if len(part.operand) == 1 and part.operand[0] in types else None
    operand = types[variable] if variable else None
    if part.operand and not variable:
        operand = definitions.dtypes(DtypesSpec(part.location, part.operand))
    try:
        choices = (
            None if part.choices is None else tuple([convert(part.type, choice) for choice in part.choices])
        )
        default = (
            REQUIRED if part.required else None if part.default is None else convert(part.type, part.default)
        )
    except InputError as error:
        raise RuleFault(f"the attribute {name} is ill typed: {error}", "type", part.location.place) from None
    return Attribute(
        name,
        part.alias or name,
        default,
        part.type,
        choices,
        operand,
        part.counts_outputs,
        variable,
        part.ranks,
    )


def convert(kind: str, value: object) -> object:
    """A value in the form that an attribute of that type has. Raises an InputError if it has none."""
    if value is UNKNOWN:
        return value
    if hasattr(value, "tolist") and kind != "tensor" and not isinstance(value, type):
        value = value.tolist()
    if type(value) is LongList and set(map(type, value)) == {_ITEM_TYPES.get(kind)}:
        return value
    if kind.startswith("list["):
        items = value if isinstance(value, list | tuple | range) else (value,)
        return tuple(
            [
                item if type(item) is int and kind == "list[int]" else convert(kind[5:-1], item)
                for item in items
            ]
        )
    if kind == "dtype":
        return dtype_name(value)
    if kind == "int":
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if isinstance(value, Dim | Condition):
            return as_number(value)
        if hasattr(type(value), "__index__"):
            return int(primitive(operator.index, value))
    if kind in ("float", "number") and isinstance(value, SCALARS):
        return as_float(value) if kind == "float" else value
    if kind == "bool" and (isinstance(value, Condition | Dim) or value in (0, 1)):
        return as_truth(value)
    if _FITS.get(kind, lambda _: False)(value):
        return value
    raise InputError(f"{value!r} is no {kind}")


_FITS: dict[str, Callable[[object], bool]] = {
    "str": lambda value: isinstance(value, str),
    "tensor": lambda value: isinstance(value, Meta | Tensor),
    "type": lambda value: isinstance(value, Meta | SequenceMeta | OptionalMeta),
    "graph": is_graph,
}
