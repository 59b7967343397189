"""An op's parameters: binding a call's arguments to them, and checking dtypes and attribute types."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.guards import ARGUMENTS, Complaint, refusal, show
from infermeta.language.evaluate.numbers import SCALARS, as_float, as_number, as_truth
from infermeta.language.evaluate.operators import compare
from infermeta.language.evaluate.tensor import Tensor, leaves, meta_of
from infermeta.language.syntax.tree import Spec
from infermeta.meta import Meta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import FLOATS, dtype_name
from infermeta.support.errors import InputError, RuleError, RuleTypeError, did_you_mean
from infermeta.symbolic.conditions import Condition, equal
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.ratios import Ratio
from infermeta.symbolic.unknown import UNKNOWN

if TYPE_CHECKING:
    from infermeta.language.evaluate.context import Context
    from infermeta.language.registry.registry import Registry

REQUIRED: Any = object()


class Input(NamedTuple):
    name: str
    local: str
    default: Any
    dtypes: frozenset[str]
    variable: str | None
    is_list: bool
    kinds: Sequence[str]


class Attribute(NamedTuple):
    name: str
    local: str
    default: Any
    type: str
    choices: tuple[Any, ...] | None
    operand_dtypes: tuple[str, ...] | None
    counts_outputs: bool


class Signature:
    """Arguments travel as one tuple: the inputs, then the attributes."""

    def __init__(self, registry: "Registry", op: str, spec: Spec) -> None:
        self.op = op
        self.types = {name: registry.dtypes(part) for name, part in spec["types"].items()}
        self.inputs = [self._input(registry, name, part) for name, part in spec["inputs"].items()]
        self.attributes = [_attribute(registry, name, part) for name, part in spec["attrs"].items()]
        self.parameters: list[Input | Attribute] = [*self.inputs, *self.attributes]
        self.positions = {parameter.name: at for at, parameter in enumerate(self.parameters)}
        self.operands: list[str] = spec.get("operands") or list(spec["inputs"])
        self._aliases = {parameter.local: at for at, parameter in enumerate(self.parameters)}
        self._defaults = [parameter.default for parameter in self.parameters]

    def _input(self, registry: "Registry", name: str, part: Spec) -> Input:
        variable = part["type"][0] if len(part["type"]) == 1 and part["type"][0] in self.types else None
        dtypes = self.types[variable] if variable else registry.dtypes(part)
        default = None if part.get("optional") else REQUIRED
        kinds = part.get("kinds", ("tensor",))
        return Input(
            name, part.get("as") or name, default, frozenset(dtypes), variable, part.get("list", False), kinds
        )

    def misfit(self, reason: str) -> RuleError:
        return RuleTypeError(self.op, ARGUMENTS, reason)

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """None stands for an argument that is left out."""
        if len(positional) > len(self.parameters):
            raise self.misfit(f"it takes at most {len(self.parameters)} arguments, not {len(positional)}")
        arguments = [*positional, *self._defaults[len(positional) :]]
        for name, value in named.items():
            at = self.positions.get(name, self._aliases.get(name))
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

    def lift_scalars(self, arguments: tuple[Any, ...], lift: Callable[[Any, str], Any]) -> tuple[Any, ...]:
        """A number given for an input becomes a 0-D tensor, of the dtype of the tensors beside it."""
        if not any(isinstance(argument, SCALARS) for argument in arguments[: len(self.inputs)]):
            return arguments
        beside = [
            (parameter.variable, dtype_name(leaf.dtype))
            for parameter, argument in zip(self.inputs, arguments, strict=False)
            for leaf in (meta_of(argument) if type(argument) is tuple else (meta_of(argument),))
            if getattr(leaf, "dtype", None) is not None
        ]
        lifted = list(arguments)
        for at, (parameter, number) in enumerate(zip(self.inputs, arguments, strict=False)):
            if isinstance(number, SCALARS):
                real, flag = isinstance(number, float | Ratio), isinstance(number, bool | Condition)
                tied = [dtype for variable, dtype in beside if variable and variable == parameter.variable]
                own = ["float32"] if real else ["bool"] if flag else ["int64", "float32"]
                options = [
                    *tied,
                    *[dtype for _, dtype in beside if flag or dtype != "bool"],
                    *own,
                    *sorted(parameter.dtypes),
                ]
                fitting = [d for d in options if d in parameter.dtypes and (d in FLOATS or not real)]
                lifted[at] = lift(number, (fitting or own)[0])
        return tuple(lifted)

    def frame(self, context: "Context", arguments: tuple[Any, ...]) -> Frame:
        """The values of the rule's names. Refuses a wrong dtype, and an attribute of a wrong type."""
        frame: Frame = dict.fromkeys(self.types)
        for parameter, argument in zip(self.inputs, arguments, strict=False):
            frame[parameter.local] = argument
            if argument is None:
                continue
            if parameter.is_list != (type(argument) is tuple):
                raise self.misfit(
                    f"{parameter.name} must be {'a list of tensors' if parameter.is_list else 'one tensor'}"
                )
            for item in argument if parameter.is_list else (argument,):
                self._check_dtype(context, frame, parameter, item if type(item) is Meta else meta_of(item))
        for attribute, argument in zip(self.attributes, arguments[len(self.inputs) :], strict=True):
            if argument is not attribute.default:
                argument = self._checked(context, attribute, argument)
            frame[attribute.local] = argument
        return frame

    def _check_dtype(self, context: "Context", frame: Frame, parameter: Input, meta: Any) -> None:
        if not isinstance(meta, Meta | SequenceMeta | OptionalMeta):
            raise self.misfit(f"{parameter.name} must be a tensor, not {show(meta)}")
        # A value that nothing is known of may be of any kind.
        if meta.kind not in parameter.kinds and meta != _NOTHING_KNOWN:
            raise _wrong_type(
                context, "kind", f"{parameter.name} is a {meta.kind}, not a {' or '.join(parameter.kinds)}"
            )
        if meta.kind not in parameter.kinds and not parameter.is_list:
            frame[parameter.local] = UNKNOWN
        while not isinstance(meta, Meta):
            meta = meta.element if isinstance(meta, SequenceMeta) else meta.content
        dtype, variable = meta.dtype, parameter.variable
        if dtype is not None and dtype not in parameter.dtypes:
            raise _wrong_type(
                context,
                "dtype",
                f"{parameter.name} is {dtype}, not one of {', '.join(sorted(parameter.dtypes))}",
            )
        if variable is None:
            return
        bound = frame[variable]
        if bound is None or bound is UNKNOWN:
            frame[variable] = UNKNOWN if dtype is None else dtype
        elif dtype is not None and dtype != bound:
            first = next(
                other.name
                for other in self.inputs
                if other.variable == variable and frame.get(other.local) is not None
            )
            raise _wrong_type(
                context, "dtype", f"{parameter.name} is {dtype}, but must be {bound} like {first}"
            )

    def _checked(self, context: "Context", attribute: Attribute, value: Any) -> Any:
        if attribute.type not in ("tensor", "type") and leaves(value, (Meta, Tensor)):
            value = _from_operand(context, attribute, meta_of(value))
        try:
            value = convert(attribute.type, value)
        except (TypeError, InputError):
            raise self.misfit(f"{attribute.name} must be {attribute.type}, not {show(value)}") from None
        if attribute.choices is not None:
            message = (f"{attribute.name} is ", value, ", not one of ", attribute.choices)
            context.require(
                compare(context, "in", value, attribute.choices),
                lambda: Complaint(attribute.name, "ValueError", message),
            )
        return value


_NOTHING_KNOWN = Meta(None, None)


def _wrong_type(context: "Context", check: str, reason: str) -> RuleError:
    return refusal(context.site, Complaint(check, "TypeError", (reason,)))


def _attribute(registry: "Registry", name: str, part: Spec) -> Attribute:
    kind, default = part["type"], part.get("default", REQUIRED)
    operand = registry.dtypes({**part, "type": part["operand"]}) if part.get("operand") else None
    choices = None if part.get("choices") is None else convert(f"list[{kind}]", part["choices"])
    default = default if default is None or default is REQUIRED else convert(kind, default)
    return Attribute(
        name, part.get("as") or name, default, kind, choices, operand, part.get("counts_outputs", False)
    )


def _from_operand(context: "Context", attribute: Attribute, operand: Any) -> Any:
    """The value of an attribute that is fed as a tensor, or as a list that holds tensors."""
    if type(operand) is tuple:
        one = attribute._replace(type="number")
        return tuple(
            [_from_operand(context, one, item) if isinstance(item, Meta) else item for item in operand]
        )
    name, wanted = attribute.name, attribute.operand_dtypes
    if wanted is not None and operand.dtype not in (*wanted, None):
        raise _wrong_type(context, "dtype", f"{name} is {operand.dtype}, not one of {', '.join(wanted)}")
    if attribute.type.startswith("list"):
        flat = operand.shape is None or len(operand.shape) <= 1
        context.require(
            flat, lambda: Complaint(name, "ValueError", (f"{name} must be 1-D, but is ", operand))
        )
        return context.elements(operand)
    for dim in operand.shape or ():
        context.require(
            equal(dim, 1),
            lambda: Complaint(name, "ValueError", (f"{name} must hold one number, but is ", operand)),
        )
    return context.elements(operand)[0]


def convert(kind: str, value: Any) -> Any:
    """A value in the form that an attribute of that type has. Raises TypeError if it has none."""
    if value is UNKNOWN:
        return value
    if hasattr(value, "tolist") and kind != "tensor" and not isinstance(value, type):
        value = value.tolist()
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
        if isinstance(value, Ratio) and value.denominator == 1:
            return value.numerator
        return as_number(value) if isinstance(value, Dim | Condition) else int(operator.index(value))
    if kind in ("float", "number") and isinstance(value, SCALARS):
        return as_float(value) if kind == "float" else value
    if kind == "bool" and (isinstance(value, Condition | Dim) or value in (0, 1)):
        return as_truth(value)
    if _FITS.get(kind, lambda _: False)(value):
        return value
    raise TypeError(kind)


_FITS: dict[str, Callable[[Any], bool]] = {
    "str": lambda value: isinstance(value, str),
    "tensor": lambda value: isinstance(value, Meta | Tensor),
    "type": lambda value: isinstance(value, Meta | SequenceMeta | OptionalMeta),
    "graph": lambda value: hasattr(value, "nodes"),
}
