"""A finding as a program that needs only the framework, and fails for as long as that disagrees with the rule."""

from collections.abc import Sequence
from math import isfinite
from textwrap import wrap
from typing import NamedTuple

import numpy as np

_COMMENT_WIDTH = 110


class Program(NamedTuple):
    """The lines that make one call. `steps` hold all that the call may fail in, and leave a list `results`."""

    setup: Sequence[str]
    steps: Sequence[str]


def script(program: Program, finding: str, *, valid: bool, claim: str | None) -> str:
    """`claim` is an expression that holds of the right `results`. A call that is not `valid` must raise an error."""
    if valid:
        body = [*program.steps, "print(results)", *([f"assert {claim}"] if claim else [])]
    else:
        body = [
            "try:",
            *[f"    {step}" for step in program.steps],
            "except Exception as error:",
            '    print("refused:", error)',
            "else:",
            '    raise AssertionError("the call was not refused")',
        ]
    return "\n".join([*comment(finding), *program.setup, *body])


def comment(text: str) -> list[str]:
    """No character of the text can end the comment, or make a declaration of the file's encoding of it."""
    printable = "".join([char if char.isprintable() else ascii(char)[1:-1] for char in text])
    lines = wrap(printable, _COMMENT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}".replace("coding:", "coding :").replace("coding=", "coding =") for line in lines]


def has_shape(tensor: str, shape: Sequence[int]) -> str:
    """A dim of -1 may be any."""
    if -1 not in shape:
        return f"list({tensor}.shape) == {list(shape)}"
    return _each_dim("size in (-1, dim)", tensor, shape)


def may_have_shape(tensor: str, shape: Sequence[int]) -> str:
    """Static inference may leave any dim at -1, and must where the shape has one."""
    return _each_dim("dim in (-1, size)", tensor, shape)


def _each_dim(test: str, tensor: str, shape: Sequence[int]) -> str:
    return f"len({tensor}.shape) == {len(shape)} and all({test} for dim, size in zip({tensor}.shape, {list(shape)}))"


def has_element(tensor: str, place: tuple[int, ...], element: object, tolerance: float) -> str:
    found = f"np.array({tensor}).item({place})"
    if isinstance(element, float | complex):
        return f"np.isclose({literal(element)}, {found}, {tolerance}, {tolerance}, equal_nan=True)"
    return f"{found} == {literal(element)}"


def literal(value: object) -> str:
    """Python text for plain data and arrays."""
    if isinstance(value, np.ndarray):
        dtype = repr(value.dtype.name)
        if not value.size:
            return f"np.zeros({list(value.shape)}, {dtype})"
        return f"np.array({literal(value.tolist())}, {dtype})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, float) and not isfinite(value):
        return f"float({str(value)!r})"
    return repr(value)
