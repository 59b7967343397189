"""Which ops may be applied before the parts are merged or scaled, in place of after."""

import math
from collections.abc import Sequence
from dataclasses import replace

from infermeta.ir import ops
from infermeta.sharding.layout import Layout, Unshardable
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES
from infermeta.symbolic.reals import Scalar

# The fold with which each of these functions of elements commutes.
_FOLDS = {"add": "sum", "subtract": "sum", "negative": "sum", "maximum": "max", "minimum": "min"}
_SIZE_DTYPES = ("int32", "int64")


def applied(op: ops.Primitive | ops.Extern, operands: Sequence[Layout], folded: str | None) -> Layout:
    """The fold, the power and the constant of the output. `folded` is the fold of a factor that is cut."""
    if folded is not None:
        # What a part adds to the fold stands in the last operand.
        if operands[-1].fold is not None:
            raise Unshardable
        operands = [*operands[:-1], Layout(fold=folded, power=operands[-1].power)]
    match op:
        case ops.Reshape():
            return replace(alike(operands), is_flag=operands[0].is_flag)
        case ops.AsStrided() | ops.Concat() | ops.Pad():
            return alike(operands)
        case ops.Map(function="where"):
            _require_exact(operands[:1])
            return alike(operands[1:])
        case ops.Gather():
            x, index = operands
            # A rule stops a run by an index that is a flag. If the whole's is down, so is each part's.
            if not (x.constant is not None and index.is_flag and index.fold == "max"):
                _require_exact([index])
            return alike([x])
        case ops.Scatter():
            x, index, updates = operands
            _require_exact([index])
            return alike([x, updates]) if op.function == "assign" else _folded(op.function, [x, updates])
        case ops.Reduce() | ops.Scan():
            return _folded(op.function, operands)
        case ops.Map(function=function) if function in _FOLDS:
            return _folded(_FOLDS[function], operands)
        case ops.Map(function="multiply") if any(each.fold == "prod" for each in operands):
            return _folded("prod", operands)
        case ops.Map(function="multiply"):
            x, y = operands
            return _scaled(x, y, 1) if y.fold is None else _scaled(y, x, 1)
        case ops.Map(function="divide") if op.out.dtype in FLOATS:
            return _scaled(operands[0], operands[1], -1)
        case ops.MatMul():
            return _product(operands[0], operands[1], 1)
        case ops.Map(function="cast"):
            return _cast(operands[0], op.operands[0].dtype, op.out.dtype)
    _require_exact(operands)
    return Layout()


def _require_exact(layouts: Sequence[Layout]) -> None:
    if not all(layout.is_exact for layout in layouts):
        raise Unshardable


def alike(layouts: Sequence[Layout]) -> Layout:
    """For tensors whose elements end up side by side: the one way in which all of them are merged and scaled."""
    lead = max(layouts, key=lambda layout: (layout.fold is not None, not layout.is_all(0)))
    if lead.power is None or not all(_counts_as(layout, lead.fold, lead.power) for layout in layouts):
        raise Unshardable
    is_constant = all(layout.constant == lead.constant for layout in layouts)
    return Layout(fold=lead.fold, power=lead.power, constant=lead.constant if is_constant else None)


def _counts_as(layout: Layout, fold: str | None, power: int) -> bool:
    if layout.fold is not None or layout.is_all(0):
        return layout.fold is None or (layout.fold, layout.power) == (fold, power)
    # Equal parts are their own greatest, least and mean.
    if fold == "prod":
        return layout.is_all(1)
    return layout.power == power + (fold == "sum")


def _folded(function: str, operands: Sequence[Layout]) -> Layout:
    common = alike(operands)
    if common.fold not in (None, function) or (function == "prod" and common.power):
        raise Unshardable
    return Layout(fold=common.fold, power=common.power, constant=0 if _stays_zero(function, common) else None)


def _stays_zero(function: str, layout: Layout) -> bool:
    return function == "sum" and layout.is_all(0)


def _product(x: Layout, y: Layout, exponent: int) -> Layout:
    if x.power is None or y.power is None or {x.fold, y.fold} - {"sum"} != {None}:
        raise Unshardable
    return Layout(fold=x.fold or y.fold, power=x.power + exponent * y.power)


def _scaled(x: Layout, factor: Layout, exponent: int) -> Layout:
    """Data may hold an infinity or a 0 to divide by, and terms of opposite signs would then add up to NaN."""
    if factor.fold is not None or (x.fold is not None and not _is_finite(factor.constant, exponent)):
        raise Unshardable
    return _product(x, factor, exponent)


def _is_finite(number: Scalar | None, exponent: int) -> bool:
    if isinstance(number, int | float):
        return math.isfinite(number) and (exponent > 0 or number != 0)
    return number is not None


def _cast(x: Layout, source: str, target: str) -> Layout:
    if x.is_exact:
        return Layout(constant=x.constant if x.constant in (0, 1) or _is_wide(source, target) else None)
    if source in FLOATS:
        commutes = target in FLOATS
    elif x.fold is None:
        commutes = source in _SIZE_DTYPES and target in (*_SIZE_DTYPES, *FLOATS)
    elif x.fold in ("max", "min"):
        commutes = source == "bool" or target in FLOATS or _holds(target, source)
    else:
        # Integers wrap around, so their sums and products may lose bits but not gain any.
        commutes = _holds(source, target)
    if not commutes or x.power is None:
        raise Unshardable
    constant = x.constant if _is_wide(source, target) else None
    return Layout(fold=x.fold, power=x.power, constant=constant, is_flag=source == "bool")


def _is_wide(source: str, target: str) -> bool:
    """Whether the cast changes a number by no more than a rounding."""
    return target == "float64" or (target == "float32" and source != "float64") or _holds(target, source)


def _holds(wide: str, narrow: str) -> bool:
    if wide not in INTEGER_RANGES or narrow not in INTEGER_RANGES:
        return False
    (least, greatest), (low, high) = INTEGER_RANGES[wide], INTEGER_RANGES[narrow]
    return least <= low and high <= greatest
