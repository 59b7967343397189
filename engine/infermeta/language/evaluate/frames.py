"""What compiled expressions run on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Final, Literal, Protocol, cast, overload

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.numbers import as_truth

CONTEXT: Final = 0


class Frame(Protocol):
    """A plain dict, for speed: each name's value, the context, and loop variables under keys of their own."""

    @overload
    def __getitem__(self, key: Literal[0], /) -> Context: ...
    @overload
    def __getitem__(self, key: object, /) -> object: ...
    def __setitem__(self, key: object, value: object, /) -> None: ...
    def __contains__(self, key: object, /) -> bool: ...
    def get(self, key: object, /) -> object: ...
    def items(self) -> Iterable[tuple[object, object]]: ...
    def setdefault(self, key: object, value: object, /) -> object: ...
    def update(self, values: Mapping[str, object], /) -> None: ...


Code = Callable[[Frame], object]
Loop = Callable[[Frame], Iterator[None]]


def new_frame(context: Context, values: Iterable[tuple[object, object]]) -> Frame:
    frame = dict(values)
    frame[CONTEXT] = context
    return cast(Frame, frame)


def is_certain(frame: Frame, value: object) -> bool:
    """The truth of a value. Raises Undetermined where it is open."""
    return value if type(value) is bool else frame[CONTEXT].strategy.certain(as_truth(value))
