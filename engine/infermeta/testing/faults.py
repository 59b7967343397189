"""What is wrong with a kernel in one call.

It is run twice, with other poison each time. What keeps both poisons was not written, and a result that differs
between the runs was computed from poison.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import Meta, shape_text
from infermeta.support.dtypes import BITS, INEXACT, PARTS, Array, dtype_name
from infermeta.testing.guarded import Failure, Guarded, Poison, Request, bytes_of

# 0xFF is NaN or -1, 0x7F is huge, and 0x01 so small in a float that any sum changes it. The guards of inputs and of
# outputs differ, so that a copy from one to the other shows.
_FIRST, _SECOND = Poison(0xFF, 0x01, 0xFF), Poison(0x7F, 0xFE, 0x00)
_BETWEEN = _FIRST._replace(in_outputs=_SECOND.in_outputs)
_TOLERANCES = {16: 3e-2, 32: 1e-4, 64: 1e-9}

Call = Callable[[Request], list[Guarded] | Failure]


def usual_tolerance(dtype: str) -> float:
    return _TOLERANCES[BITS[PARTS.get(dtype, dtype)]] if dtype in INEXACT else 0


class Fault(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message


def fault_in(
    call: Call,
    parameters: Sequence[str],
    arguments: Arguments,
    expected: Sequence[Array] | None,
    tolerance: float | None,
) -> Fault | None:
    """`arguments` are as in a Request, and `expected` has an array for each output."""
    try:
        _Inspection(call, parameters, arguments, tolerance).inspect(expected)
    except Fault as fault:
        return fault
    return None


class _Inspection:
    """Raises the first Fault that it finds."""

    def __init__(
        self, call: Call, parameters: Sequence[str], arguments: Arguments, tolerance: float | None
    ) -> None:
        self._call, self._arguments = call, arguments
        self._tensors: list[Array | Meta] = leaves(arguments, (np.ndarray, Meta))
        self._names = list(_tensor_names(parameters, arguments))
        self._outputs = [at for at, tensor in enumerate(self._tensors) if isinstance(tensor, Meta)]
        usual = max(usual_tolerance(dtype_name(tensor.dtype)) for tensor in self._tensors)
        self._tolerance = usual if tolerance is None else tolerance

    def inspect(self, expected: Sequence[Array] | None) -> None:
        first, second = self._run(_FIRST), self._run(_SECOND)
        for at, one, other in zip(self._outputs, first, second, strict=True):
            kept = (bytes_of(one) == _FIRST.in_outputs) & (bytes_of(other) == _SECOND.in_outputs)
            if (unwritten := kept.all(-1)).any():
                count = f"{unwritten.sum()} of {unwritten.size} elements"
                raise Fault(
                    "unwritten", f"it leaves {self._element(at, _first(unwritten))} unwritten ({count})"
                )
        if self._difference(first, second) is not None:
            self._blame_poison(first, second)
        if expected is not None and (found := self._difference(second, expected)) is not None:
            element, mine, theirs = found
            raise Fault("value", f"it gives {mine} for {element}, and the rule's compute {theirs}")

    def _blame_poison(self, first: list[Array], second: list[Array]) -> None:
        """Changes one thing at a time."""
        between = self._run(_BETWEEN)
        for other, kind, cause in (
            (self._run(_BETWEEN), "unstable", "changes from call to call"),
            (first, "reads-output", "depends on what the outputs held before the call"),
            (second, "reads-outside", "depends on memory outside the buffers"),
        ):
            if (found := self._difference(between, other)) is not None:
                raise Fault(kind, f"{found[0]} {cause}")

    def _run(self, poison: Poison) -> list[Array]:
        """The outputs of a call that has kept to them."""
        answer = self._call(Request(self._arguments, poison))
        if isinstance(answer, Failure):
            if answer.kind == "raises":
                # It may have met an input that is read-only, and where it writes says more than numba's error.
                again = self._call(Request(self._arguments, poison, protects_inputs=False))
                if not isinstance(again, Failure):
                    self._require_inputs_kept(again)
            raise Fault(*answer)
        self._require_inputs_kept(answer)
        for at, (before, array, after) in enumerate(answer):
            byte = poison.around_outputs if at in self._outputs else poison.around_inputs
            for zone, side in ((after, "after its last"), (before[::-1], "before its first")):
                if (changed := np.flatnonzero(zone != byte)).size:
                    steps, name = changed[0] // array.itemsize + 1, self._names[at]
                    raise Fault("writes-outside", f"it writes outside {name}, {steps} {side} element")
        return [answer[at].array for at in self._outputs]

    def _require_inputs_kept(self, answer: list[Guarded]) -> None:
        for at, given in enumerate(self._tensors):
            if isinstance(given, np.ndarray):
                changed = (bytes_of(given) != bytes_of(answer[at].array)).any(-1)
                if changed.any():
                    raise Fault(
                        "writes-input", f"it writes to the input {self._element(at, _first(changed))}"
                    )

    def _difference(self, mine: Sequence[Array], theirs: Sequence[Array]) -> tuple[str, str, str] | None:
        """The first element that differs, and what each side has there."""
        for at, one, other in zip(self._outputs, mine, theirs, strict=True):
            if dtype_name(one.dtype) in INEXACT:
                with np.errstate(all="ignore"):
                    wide = one.astype(complex), other.astype(complex)
                    apart = ~np.isclose(*wide, self._tolerance, self._tolerance, equal_nan=True)
            else:
                apart = one != other
            if apart.any():
                place = _first(apart)
                return self._element(at, place), str(one[place]), str(other[place])
        return None

    def _element(self, at: int, place: tuple[int, ...]) -> str:
        return self._names[at] + (shape_text(place) if place else "")


def _first(flags: NDArray[np.bool_] | np.bool_) -> tuple[int, ...]:
    return tuple(np.argwhere(flags)[0].tolist())


def _tensor_names(parameters: Sequence[str], arguments: Arguments) -> Iterator[str]:
    for name, argument in zip(parameters, arguments, strict=True):
        for at in range(len(leaves(argument, (np.ndarray, Meta)))):
            yield f"{name}[{at}]" if type(argument) is tuple else name
