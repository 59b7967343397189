"""Checks the dtypes and attribute types of a call, and makes its arguments the names of a frame."""

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.faults import items_of
from infermeta.language.evaluate.frames import Frame, new_frame
from infermeta.language.evaluate.guards import Complaint, refusal, show
from infermeta.language.evaluate.numbers import floor
from infermeta.language.evaluate.operators import relation
from infermeta.language.evaluate.signature import Attribute, Input, Signature, convert
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves, meta_of
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.support.errors import InputError, RuleError
from infermeta.symbolic.conditions import equal
from infermeta.symbolic.dims import Size
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import UNKNOWN, Unknown

_NOTHING_KNOWN = Meta(None, None)


def frame_of(signature: Signature, context: Context, arguments: Arguments) -> Frame:
    """The values of the rule's names. Refuses a wrong dtype, and an attribute of a wrong type."""
    frame = new_frame(context, signature.untyped)
    for parameter, argument in zip(signature.inputs, arguments, strict=False):
        frame[parameter.local] = argument
        if argument is None:
            continue
        if parameter.is_list != (type(argument) is tuple):
            raise signature.misfit(
                f"{parameter.name} must be {'a list of tensors' if parameter.is_list else 'one tensor'}"
            )
        for item in argument if type(argument) is tuple else (argument,):
            _check_dtype(signature, context, frame, parameter, item if type(item) is Meta else meta_of(item))
    for attribute, argument in zip(signature.attributes, arguments[len(signature.inputs) :], strict=True):
        if attribute.variable and isinstance(fed := meta_of(argument), Meta) and fed.dtype is not None:
            _tie(signature, context, frame, attribute, fed.dtype)
        if argument is not attribute.default:
            argument = _checked(signature, context, attribute, argument)
        frame[attribute.local] = argument
    return frame


def _check_dtype(
    signature: Signature, context: Context, frame: Frame, parameter: Input, meta: object
) -> None:
    if not isinstance(meta, AnyMeta):
        raise signature.misfit(f"{parameter.name} must be a tensor, not {show(meta)}")
    # A value that nothing is known of may be of any kind.
    if meta.kind not in parameter.kinds and meta != _NOTHING_KNOWN:
        raise _wrong_type(
            context, "kind", f"{parameter.name} is a {meta.kind}, not a {' or '.join(parameter.kinds)}"
        )
    if meta.kind not in parameter.kinds and not parameter.is_list:
        frame[parameter.local] = UNKNOWN
    while not isinstance(meta, Meta):
        meta = _held(meta)
    dtype = meta.dtype
    if dtype is not None and dtype not in parameter.dtypes:
        raise _wrong_type(
            context,
            "dtype",
            f"{parameter.name} is {dtype}, not one of {', '.join(sorted(parameter.dtypes))}",
        )
    _tie(signature, context, frame, parameter, dtype)


def _tie(
    signature: Signature, context: Context, frame: Frame, parameter: Input | Attribute, dtype: str | None
) -> None:
    """The first tensor of a dtype variable sets it, and the others must agree."""
    variable = parameter.variable
    if variable is None:
        return
    bound = frame[variable]
    if bound is None or bound is UNKNOWN:
        frame[variable] = UNKNOWN if dtype is None else dtype
    elif dtype is not None and dtype != bound:
        first = next(
            other.name
            for other in signature.parameters
            if other.variable == variable and frame.get(other.local) is not None
        )
        raise _wrong_type(context, "dtype", f"{parameter.name} is {dtype}, but must be {bound} like {first}")


def _held(meta: SequenceMeta | OptionalMeta | MapMeta) -> Meta | SequenceMeta:
    if isinstance(meta, MapMeta):
        return meta.values
    return meta.element if isinstance(meta, SequenceMeta) else meta.content


def _checked(signature: Signature, context: Context, attribute: Attribute, value: object) -> object:
    if attribute.type not in ("tensor", "type") and leaves(value, (Meta, Tensor)):
        value = _from_operand(context, attribute, meta_of(value))
    if attribute.type in ("int", "list[int]") and leaves(value, Real):
        value = map_leaves(lambda real: _whole_number(context, real), value, Real)
    try:
        value = convert(attribute.type, value)
    except InputError:
        raise signature.misfit(f"{attribute.name} must be {attribute.type}, not {show(value)}") from None
    if attribute.choices is not None:
        message = (f"{attribute.name} is ", value, ", not one of ", attribute.choices)
        context.strategy.require(
            relation(context, "in", value, attribute.choices),
            lambda: Complaint(attribute.name, "ValueError", message),
        )
    return value


def _whole_number(context: Context, real: Real) -> Size | Unknown:
    whole = floor(context.strategy, real)
    return whole if context.strategy.decide(relation(context, "==", real, whole)) is True else UNKNOWN


def _wrong_type(context: Context, check: str, reason: str) -> RuleError:
    return refusal(context.site, Complaint(check, "TypeError", (reason,)))


def _from_operand(context: Context, attribute: Attribute, operand: object) -> object:
    """The value of an attribute that is fed as a tensor, or as a list that holds tensors."""
    if not isinstance(operand, Meta):
        one = attribute._replace(type="number", ranks=())
        return tuple(
            [
                _from_operand(context, one, item) if isinstance(item, Meta) else item
                for item in items_of(operand)
            ]
        )
    name, wanted = attribute.name, attribute.operand_dtypes
    if wanted is not None and operand.dtype not in (*wanted, None):
        raise _wrong_type(context, "dtype", f"{name} is {operand.dtype}, not one of {', '.join(wanted)}")
    if attribute.ranks and operand.shape is not None and len(operand.shape) not in attribute.ranks:
        ranks = " or ".join(f"{rank}-D" for rank in attribute.ranks)
        context.strategy.require(
            False, lambda: Complaint(name, "ValueError", (f"{name} must be {ranks}, but is ", operand))
        )
    if attribute.type.startswith("list"):
        flat = bool(attribute.ranks) or operand.shape is None or len(operand.shape) <= 1
        context.strategy.require(
            flat, lambda: Complaint(name, "ValueError", (f"{name} must be 1-D, but is ", operand))
        )
        return context.elements(operand)
    for dim in operand.shape or ():
        context.strategy.require(
            equal(dim, 1),
            lambda: Complaint(name, "ValueError", (f"{name} must hold one number, but is ", operand)),
        )
    return context.elements(operand)[0]
