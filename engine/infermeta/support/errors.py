"""Every error that infermeta raises on purpose."""

from collections.abc import Callable, Iterable

# A file, a line and a column.
Spot = tuple[str, int, int]


class InfermetaError(Exception):
    """The base of all the others."""


class InputError(InfermetaError, ValueError):
    """A file or an argument that cannot be used. Commands end with exit status 2."""


class UnsupportedError(InputError):
    """A valid model or call that cannot be run, such as one whose op has no `compute`."""


class DeviceError(InfermetaError, RuntimeError):
    """A device that is missing or out of memory. The message says what to do."""


class RuleError(InfermetaError):
    """A call that a rule refuses. It is also the ValueError, IndexError or TypeError of its check."""

    # The values that its reason quotes.
    quoted: tuple[object, ...] = ()

    def __init__(self, op: str, check: str, reason: str, operands: str = "", node: str | None = None) -> None:
        super().__init__(op, check, reason, operands, node)
        self.op = op
        self.check = check
        self.reason = reason
        self.operands = operands
        self.node = node

    def __str__(self) -> str:
        place = self.op if self.node is None else f"{self.node}: {self.op}"
        operands = f" ({self.operands})" if self.operands else ""
        return f"{place} [{self.check}]: {self.reason}{operands}"


class RuleValueError(RuleError, ValueError):
    pass


class RuleIndexError(RuleError, IndexError):
    pass


class RuleTypeError(RuleError, TypeError):
    pass


REFUSALS: dict[str, type[RuleError]] = {
    "ValueError": RuleValueError,
    "IndexError": RuleIndexError,
    "TypeError": RuleTypeError,
}


class RuleFault(InputError):
    """The rule itself failed on an input that it accepted. `code` is the lint code of the fault.

    Finding a place means reading the rule's file, and many faults are never shown, so a function may stand for it.
    """

    def __init__(
        self, message: str, code: str = "partial", place: Spot | Callable[[], Spot] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self._place = place

    @property
    def place(self) -> Spot | None:
        return self._place() if callable(self._place) else self._place

    def __reduce__(self) -> tuple[object, ...]:
        return RuleFault, (self.message, self.code, self.place)

    def __str__(self) -> str:
        return self.message if self.place is None else "{}:{}:{}: {}".format(*self.place, self.message)


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """The end of a message about a misspelt name; empty when nothing is close."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]}?" if close else ""
