"""Reads a user's sympy expression as a size or a condition. Nothing is imported: the user has done that."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from infermeta.support.errors import InputError
from infermeta.symbolic import algebra
from infermeta.symbolic.algebra import Expression
from infermeta.symbolic.conditions import (
    Truth,
    all_of,
    any_of,
    at_most,
    below,
    choice,
    equal,
    extremum,
    implies,
    negate,
)
from infermeta.symbolic.dims import Size, symbol

_MAX_POWER = 16
_COMPARISONS: dict[str, Callable[[Size, Size], Truth]] = {
    "==": equal,
    "!=": lambda left, right: negate(equal(left, right)),
    "<=": at_most,
    "<": below,
    ">=": lambda left, right: at_most(right, left),
    ">": lambda left, right: below(right, left),
}


class _Fraction(NamedTuple):
    """sympy writes n // 2 as floor(n/2), so the parts of a size need not be whole."""

    top: Size
    bottom: Size = 1


def is_sympy(value: object) -> bool:
    return hasattr(type(value), "free_symbols")


def size_of(expression: Expression) -> Size:
    top, bottom = _fraction(expression)
    if bottom != 1 and not expression.is_integer:
        raise InputError(f"{expression} need not be a whole number; round it with floor or ceiling")
    return top // bottom


def truth_of(expression: Expression) -> Truth:
    if getattr(expression, "is_Relational", False):
        top, bottom = _fraction(expression.lhs - expression.rhs)
        # The product has the sign of the quotient.
        return _COMPARISONS[expression.rel_op](top * bottom, 0)
    match type(expression).__name__, expression.args:
        case "BooleanTrue" | "BooleanFalse", _:
            return bool(expression)
        case "And", parts:
            return all_of(map(truth_of, parts))
        case "Or", parts:
            return any_of(map(truth_of, parts))
        case "Not", (part,):
            return negate(truth_of(part))
        case "Implies", (premise, conclusion):
            return implies(truth_of(premise), truth_of(conclusion))
        case "ITE" | "Xor" | "Equivalent", _:
            return truth_of(expression.to_nnf(simplify=False))
    raise InputError(f"{expression} is no condition on sizes")


def _fraction(expression: Expression) -> _Fraction:
    if getattr(expression, "is_Rational", False):
        return _Fraction(int(expression.p), int(expression.q))
    if getattr(expression, "is_Symbol", False):
        size = symbol(str(expression))
        algebra.GIVEN_SYMBOLS[str(expression)] = expression
        return _Fraction(size)
    match type(expression).__name__, expression.args:
        case "Add", parts:
            return reduce(_sum, map(_fraction, parts))
        case "Mul", parts:
            return reduce(_product, map(_fraction, parts))
        case "Pow", (base, power) if power.is_Integer and abs(power) <= _MAX_POWER:
            top, bottom = reduce(_product, [_fraction(base)] * abs(int(power)), _Fraction(1))
            return _Fraction(top, bottom) if power > 0 else _Fraction(bottom, top)
        case "floor", (part,):
            top, bottom = _fraction(part)
            return _Fraction(top // bottom)
        case "ceiling", (part,):
            top, bottom = _fraction(part)
            return _Fraction(-(-top // bottom))
        case "Mod", (left, right):
            return _Fraction(size_of(left) % size_of(right))
        case "Abs", (part,):
            return _Fraction(extremum("max", size_of(part), -size_of(part)))
        case ("Min" | "Max") as name, parts:
            return _Fraction(reduce(partial(extremum, name.lower()), map(size_of, parts)))
        case "Piecewise", (*arms, last) if truth_of(last.cond) is True:
            result = size_of(last.expr)
            for arm, condition in reversed(arms):
                result = choice(truth_of(condition), size_of(arm), result)
            return _Fraction(result)
    raise InputError(
        f"{expression} cannot be part of a size; use whole numbers, symbols, sums, products, powers up to "
        f"{_MAX_POWER}, floor, ceiling, Mod, Abs, Min, Max, and a Piecewise that ends in True"
    )


def _sum(left: _Fraction, right: _Fraction) -> _Fraction:
    if left.bottom == right.bottom:
        return _Fraction(left.top + right.top, left.bottom)
    return _Fraction(left.top * right.bottom + right.top * left.bottom, left.bottom * right.bottom)


def _product(left: _Fraction, right: _Fraction) -> _Fraction:
    return _Fraction(left.top * right.top, left.bottom * right.bottom)
