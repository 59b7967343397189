"""What the operators mean, for known, symbolic and unknown operands."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import cast

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.faults import ExpressionFault, LimitFault, items_of, limit_list, primitive
from infermeta.language.evaluate.numbers import Verdict, as_number, as_truth, gap
from infermeta.language.evaluate.tensor import Tensor
from infermeta.language.syntax.limits import MAX_INTEGER
from infermeta.meta import Meta
from infermeta.symbolic.conditions import (
    Condition,
    Truth,
    all_of,
    any_of,
    at_most,
    below,
    equal,
    extremum,
    negate,
)
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.reals import Real, Scalar, compared
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown

_COMPARISONS: dict[str, Callable[..., bool]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
PLAIN: dict[str, Callable[..., object]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": operator.lshift, ">>": operator.rshift, "@": operator.matmul, **_COMPARISONS,
}  # fmt: skip
_TENSORS = (Tensor, Meta)
_FORMULAS = (Dim, Real, Condition)
_MAX_POWER = 8
_MAX_TERMS = 400


def on_tensors(context: Context, sign: str, *operands: object) -> object:
    rule = context.registry.role(sign)
    return context.call(rule, rule.signature.bind(operands, {}))[0]


def arithmetic(context: Context, sign: str, left: object, right: object) -> object:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if isinstance(left, _TENSORS) or isinstance(right, _TENSORS):
        return on_tensors(context, sign, left, right)
    if isinstance(left, tuple | str) or isinstance(right, tuple | str):
        return _on_lists(context, sign, left, right)
    left, right = as_number(left), as_number(right)
    if not isinstance(left, _FORMULAS) and not isinstance(right, _FORMULAS):
        return _on_numbers(sign, left, right)
    if isinstance(left, int | Dim) and isinstance(right, int | Dim):
        if sign in ("+", "-", "*", "//", "%"):
            if sign in ("//", "%") and not context.strategy.rules_out(equal(right, 0), ("division by zero",)):
                raise ExpressionFault("division by zero")
            result = PLAIN[sign](left, right)
            return UNKNOWN if type(result) is Dim and len(result.terms) > _MAX_TERMS else result
        if sign == "**" and isinstance(right, int) and 0 <= right <= _MAX_POWER:
            result = 1
            for _ in range(right):
                result = arithmetic(context, "*", result, left)
            return result
    never_fails = sign in ("+", "-", "*") or (sign == "/" and _is_never_zero(context, right))
    if never_fails and isinstance(left, Scalar) and isinstance(right, Scalar):
        return Real(sign, (left, right))
    is_real = sign == "/" or (sign == "**" and not all(isinstance(n, int | Dim) for n in (left, right)))
    if is_real and (operands := real_operands(context, left, right)):
        return Real(sign, operands)
    try:
        return _on_numbers(sign, plain_number(context, left), plain_number(context, right))
    except Undetermined:
        return UNKNOWN


def real_operands(context: Context, *values: object) -> tuple[Scalar, ...]:
    """The values, if a run is to work out what is made of them, and else none."""
    numbers = tuple([value for value in values if isinstance(value, Scalar)])
    is_formula = len(numbers) == len(values) and any(isinstance(value, _FORMULAS) for value in values)
    return numbers if is_formula and context.strategy.keeps_reals else ()


def plain_number(context: Context, value: object) -> object:
    """A symbolic number as an int or a float. Raises Undetermined where the value is not known."""
    return context.strategy.number(as_number(value))


def _is_never_zero(context: Context, value: object) -> bool:
    return any(context.strategy.decide(relation(context, order, value, 0)) is True for order in (">", "<"))


def _on_numbers(sign: str, left: object, right: object) -> object:
    grows = sign in ("**", "<<") and isinstance(left, int) and (abs(left) > 1 or sign == "<<")
    if grows and isinstance(right, int) and right > 256:
        raise LimitFault("the number is too large")
    result = primitive(PLAIN[sign], left, right)
    if isinstance(result, complex) or (isinstance(result, int) and abs(result) > MAX_INTEGER):
        raise LimitFault("the number is too large, or not real")
    return result


def _on_lists(context: Context, sign: str, left: object, right: object) -> object:
    if sign == "*":
        items, times = (left, right) if isinstance(left, tuple | str) else (right, left)
        try:
            left, right = items, context.strategy.number(times)
        except Undetermined:
            return UNKNOWN
    elif sign != "+":
        raise ExpressionFault(f"{sign} does not apply to a list")
    if sign == "+":
        limit_list(primitive(len, left) + primitive(len, right))
    elif isinstance(right, int):
        limit_list(primitive(len, left) * right)
    return primitive(PLAIN[sign], left, right)


def unary(context: Context, sign: str, value: object) -> object:
    if value is UNKNOWN:
        return UNKNOWN
    if sign == "not":
        return _negated(as_truth(value))
    if isinstance(value, _TENSORS):
        return on_tensors(context, sign, value)
    if type(value) is Real:
        return Real("*", (value, -1.0))
    number = as_number(value)
    negative: Size | float = -number if isinstance(number, Dim) else primitive(operator.neg, number)
    return primitive(operator.sub, negative, 1) if sign == "~" else negative


def every(truths: list[Verdict]) -> Verdict:
    return _three_valued(all_of, truths, False)


def some(truths: list[Verdict]) -> Verdict:
    return _three_valued(any_of, truths, True)


def _three_valued(
    combine: Callable[[Iterable[Truth]], Truth], truths: list[Verdict], decisive: bool
) -> Verdict:
    known = [truth for truth in truths if not isinstance(truth, Unknown)]
    result = combine(known)
    return result if result is decisive or len(known) == len(truths) else UNKNOWN


def _negated(truth: Verdict) -> Verdict:
    return truth if isinstance(truth, Unknown) else negate(truth)


def compare(context: Context, sign: str, left: object, right: object) -> object:
    """A Verdict, or for tensors the tensor of their elements' comparisons."""
    has_tensor = isinstance(left, _TENSORS) or isinstance(right, _TENSORS)
    if has_tensor and sign in PLAIN and left is not UNKNOWN and right is not UNKNOWN:
        return on_tensors(context, sign, left, right)
    return relation(context, sign, left, right)


def relation(context: Context, sign: str, left: object, right: object) -> Verdict:
    """A comparison whose result is needed as a truth, and so cannot be a tensor."""
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if sign in ("in", "not in"):
        found = _contains(context, right, left)
        return found if sign == "in" else _negated(found)
    if isinstance(left, _TENSORS) or isinstance(right, _TENSORS):
        raise ExpressionFault("a tensor has no truth value, so it cannot be compared here")
    if type(left) is tuple and type(right) is tuple and sign in ("==", "!="):
        if len(left) != len(right):
            return sign == "!="
        if left == right and UNKNOWN not in left and all(type(item) is not tuple for item in left):
            return sign == "=="
        same = every([relation(context, "==", *pair) for pair in zip(left, right, strict=True)])
        return same if sign == "==" else _negated(same)
    if not isinstance(left, _FORMULAS) and not isinstance(right, _FORMULAS):
        return primitive(_COMPARISONS[sign], left, right)
    if left is None or right is None:
        return primitive(_COMPARISONS[sign], left, right)
    left, right = as_number(left), as_number(right)
    if not (isinstance(left, int | Dim) and isinstance(right, int | Dim)):
        are_numbers = isinstance(left, Scalar) and isinstance(right, Scalar)
        distance = (
            gap(context.strategy, sign, cast(Scalar, left), cast(Scalar, right)) if are_numbers else None
        )
        if distance is None and (operands := real_operands(context, left, right)):
            return compared(sign, *operands)
        if distance is None:
            try:
                return primitive(
                    _COMPARISONS[sign], plain_number(context, left), plain_number(context, right)
                )
            except Undetermined:
                return UNKNOWN
        left, right = distance, 0
    if sign in ("==", "!="):
        return equal(left, right) if sign == "==" else negate(equal(left, right))
    if sign[0] == ">":
        left, right = right, left
    return at_most(left, right) if sign[-1] == "=" else below(left, right)


def _contains(context: Context, among: object, item: object) -> Verdict:
    items = items_of(among)
    if type(item) is str and (type(items) is str or UNKNOWN not in items):
        return item in items
    return some([relation(context, "==", item, other) for other in items])


def extreme(context: Context, function: str, values: Sequence[object]) -> object:
    """The min or max of a list."""
    best, *others = values
    for value in others:
        if type(best) is int and type(value) is int:
            best = min(best, value) if function == "min" else max(best, value)
            continue
        if best is UNKNOWN or value is UNKNOWN:
            return UNKNOWN
        best, value = as_number(best), as_number(value)
        keep, replace = (
            relation(context, "<=" if function == "min" else ">=", *pair)
            for pair in ((best, value), (value, best))
        )
        if not isinstance(keep, Unknown) and context.facts.simplify(keep) is True:
            continue
        if not isinstance(replace, Unknown) and context.facts.simplify(replace) is True:
            best = value
        elif isinstance(best, int | Dim) and isinstance(value, int | Dim):
            best = extremum(function, best, value)
        elif isinstance(keep, Truth) and isinstance(best, Scalar) and isinstance(value, Scalar):
            best = Real("where", (keep, best, value))
        else:
            return UNKNOWN
    return best
