"""The value of something that cannot be known, such as the shape of a tensor whose rank is not."""

from typing import Final, NoReturn


class Undetermined(Exception):
    """Raised where an unknown value would have to be counted, walked or tested. It is always caught."""


class Unknown:
    """Arithmetic on it gives it back. It is equal to nothing in a rule, not even to itself."""

    __slots__ = ()

    def _absorb(self, *_: object) -> "Unknown":
        return self

    def _refuse(self) -> NoReturn:
        raise Undetermined

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __getitem__ = _absorb
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __truediv__ = __rtruediv__ = _absorb
    __bool__ = __len__ = __iter__ = __index__ = __float__ = _refuse

    def __repr__(self) -> str:
        return "?"

    def __reduce__(self) -> str:
        # It is told by identity, so a pickle or a copy must give the same object.
        return "UNKNOWN"


UNKNOWN: Final = Unknown()
