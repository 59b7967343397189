"""Reads the arguments of an op as people type them on a command line."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import TypeAlias

from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute, Input
from infermeta.support.dtypes import BITS
from infermeta.support.errors import InputError

Typed: TypeAlias = "float | str | list[Typed] | None"

_TENSOR = r"[\w?]+\s*\[[^\]]*\](?:\s*=\s*(?:\[[^\]]*\]|[-\w.]+))?"
_BARE = rf"\w+\(.*?\)|{_TENSOR}|[^\s\[\](),][^\[\](),]*"
# What JSON would not take: quoted text, a bare item, a round bracket, or a comma that ends a list.
_PIECE = re.compile(rf"""'([^']*)'|"([^"]*)"|({_BARE})|[()]|,(?=\s*[\])])""")
_NAMED = re.compile(r"\s*([A-Za-z_]\w*)\s*[=:]\s*(.*)", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_MAX_NESTING = 8


def read_call(rule: Rule, words: Sequence[str]) -> dict[str, Typed]:
    """A mapping like an example's `given`. Arguments without a name go to the parameters in order."""
    parameters = {parameter.name: parameter for parameter in rule.signature.parameters}
    given: dict[str, Typed] = {}
    for argument in words:
        if named := _NAMED.fullmatch(argument):
            name, text = named.groups()
        elif unused := [name for name in parameters if name not in given]:
            name, text = unused[0], argument
        else:
            raise InputError(f"{argument} is one too many: {rule.name} takes {', '.join(parameters)}")
        if name in given:
            raise InputError(f"{name} is given twice")
        given[name] = _argument(parameters.get(name), name, text)
    return given


def _argument(parameter: Input | Attribute | None, name: str, text: str) -> Typed:
    if isinstance(parameter, Attribute) and parameter.type in ("str", "graph"):
        return None if text == "None" else text.strip("'\"")
    if isinstance(parameter, Attribute) and parameter.type == "int" and text in BITS:
        return _onnx_number(text)
    value = read_value(name, text)
    if isinstance(parameter, Input):
        if parameter.is_list and value is not None:
            return [_tensor(parameter, item) for item in (value if isinstance(value, list) else [value])]
        return _tensor(parameter, value)
    is_lone = parameter is not None and parameter.type.startswith("list") and isinstance(value, int | float)
    return [value] if is_lone else value


def _onnx_number(dtype: str) -> int:
    """Where an int stands for a dtype, it is ONNX's number for it. The name would be taken for a dim."""
    from infermeta.formats.onnx.types import DTYPES

    return next(number for number, name in DTYPES.items() if name == dtype)


def _tensor(parameter: Input, value: Typed) -> Typed:
    """A bare shape gets the most usual of the dtypes that the input takes."""
    if isinstance(value, list) and not any(isinstance(dim, list) or "[" in str(dim) for dim in value):
        dtype = next(dtype for dtype in ("float32", "int64", *BITS) if dtype in parameter.dtypes)
        return f"{dtype}[{', '.join(map(str, value))}]"
    return value


def read_value(name: str, text: str) -> Typed:
    """A value as JSON has it, but quotes and the outer brackets may be left out, and brackets may be round."""
    depth = max(accumulate((sign in "[(") - (sign in "])") for sign in text), default=0)
    with suppress(json.JSONDecodeError):
        if depth <= _MAX_NESTING and (values := json.loads(_PIECE.sub(_as_json, f"[{text}]"))):
            value: Typed = values[0] if len(values) == 1 else values
            return value
    raise InputError(
        f"cannot read {name}={text}; write values like 1, [1,0], true or 'float32[n, 4]', in quotes if they have spaces"
    )


def _as_json(piece: re.Match[str]) -> str:
    if piece.lastindex is None:
        return {"(": "[", ")": "]"}.get(piece[0], "")
    return json.dumps(_word(piece[3].strip()) if piece[3] else piece[piece.lastindex])


def _word(text: str) -> Typed:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
