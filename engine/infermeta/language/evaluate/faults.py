"""How an expression fails on values that its rule should have refused.

Operators, fields and builtins raise these themselves. Any other exception is a fault of the engine.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from infermeta.language.syntax.limits import MAX_LIST
from infermeta.support.errors import RuleFault

_Operands = ParamSpec("_Operands")
_Result = TypeVar("_Result")


class ExpressionFault(RuleFault):
    """The reason alone. Whoever ran the expression adds its text and its place."""


class LimitFault(ExpressionFault):
    """A number, a list or a loop is larger than the language allows."""


def primitive(
    operation: Callable[_Operands, _Result], *operands: _Operands.args, **named: _Operands.kwargs
) -> _Result:
    """One of Python's own operations, on a rule's values. No code of the engine may be passed here."""
    try:
        return operation(*operands, **named)
    except OverflowError as error:
        raise LimitFault(str(error)) from None
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ExpressionFault(str(error)) from None


def limit_list(length: int) -> None:
    if length > MAX_LIST:
        raise LimitFault(f"a list may hold at most {MAX_LIST} items")
