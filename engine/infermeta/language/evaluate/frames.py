"""What compiled expressions run on."""

from collections.abc import Callable, Iterator
from typing import Any

from infermeta.language.evaluate.numbers import as_truth
from infermeta.symbolic.unknown import Undetermined

# A frame holds each name's value, the context under CONTEXT, and loop variables under keys of their own.
Frame = dict[Any, Any]
Code = Callable[[Frame], Any]
Loop = Callable[[Frame], Iterator[None]]
CONTEXT = 0


def is_certain(frame: Frame, value: Any) -> bool:
    """The truth of a value. Raises Undetermined where it is open."""
    truth = value if type(value) is bool else frame[CONTEXT].decide(as_truth(value))
    if type(truth) is not bool:
        raise Undetermined
    return truth
