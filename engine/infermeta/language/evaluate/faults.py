"""How an expression fails on values that its rule should have refused.

Operators, fields and builtins raise these themselves. Every other exception is a fault of the engine.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from infermeta.language.syntax.limits import MAX_LIST
from infermeta.support.errors import RuleFault

_Result = TypeVar("_Result")
_SEQUENCES = (tuple, str)


class ExpressionFault(RuleFault):
    """The reason alone. Whoever ran the expression adds its text and its place."""


class LimitFault(ExpressionFault):
    """A number, a list or a loop is larger than the language allows."""


def primitive(operation: Callable[..., _Result], *operands: object) -> _Result:
    """One of Python's own operations, on a rule's values. No code of the engine may be passed here."""
    try:
        return operation(*operands)
    except OverflowError as error:
        raise LimitFault(str(error)) from None
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ExpressionFault(str(error)) from None


def items_of(value: object) -> Sequence[object]:
    """What a loop over the value walks. Raises Undetermined where that is not known."""
    return value if isinstance(value, _SEQUENCES) else primitive(tuple, value)


def limit_list(length: int) -> None:
    if length > MAX_LIST:
        raise LimitFault(f"a list may hold at most {MAX_LIST} items")
