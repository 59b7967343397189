"""Reads the arguments of an op as people type them on a command line."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute, Input
from infermeta.support.dtypes import BITS
from infermeta.support.errors import InputError

Typed: TypeAlias = "float | str | list[Typed] | None"

_TENSOR = r"[\w?]+\s*\[[^\]]*\](?:\s*=\s*(?:\[[^\]]*\]|[-\w.]+))?"
_TOKEN = re.compile(rf"""\s*(?:'([^']*)'|"([^"]*)"|([\[\](),])|(\w+\(.*?\)|{_TENSOR}|[^\[\](),]+))""")
_NAMED = re.compile(r"\s*([A-Za-z_]\w*)\s*[=:]\s*(.*)", re.DOTALL)
# float32(2, 3), as a shape is printed in Python
_ROUND_SHAPE = re.compile(r"(?!sequence|optional)(\w+)\((.*)\)")
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_MAX_NESTING = 8


def read_call(rule: Rule, words: Sequence[str]) -> dict[str, Typed]:
    """A mapping like an example's `given`. Arguments without a name go to the parameters in order."""
    parameters = {parameter.name: parameter for parameter in rule.signature.parameters}
    given: dict[str, Typed] = {}
    for argument in _rejoined(words):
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


def _rejoined(words: Sequence[str]) -> list[str]:
    """A shell splits `x = float32[2, 3]` at each space."""
    arguments: list[str] = []
    for word in words:
        last = arguments[-1] if arguments else ""
        is_open = sum(map(last.count, "[(")) > sum(map(last.count, "])"))
        awaits_value = last.endswith(("=", ":")) and not _NAMED.fullmatch(word)
        if last and (is_open or awaits_value or word.startswith("=")):
            arguments[-1] += f" {word}"
        else:
            arguments.append(word)
    return [argument.removesuffix(",") for argument in arguments]


def _argument(parameter: Input | Attribute | None, name: str, text: str) -> Typed:
    if isinstance(parameter, Attribute) and parameter.type == "str":
        return None if text == "None" else text.strip("'\"")
    if isinstance(parameter, Attribute) and parameter.type == "int" and text in BITS:
        return _onnx_number(text)
    value = _read_value(name, text)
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
    round_shape = isinstance(value, str) and _ROUND_SHAPE.fullmatch(value)
    return f"{round_shape[1]}[{round_shape[2]}]" if round_shape else value


def _read_value(name: str, text: str) -> Typed:
    """Numbers, words and tensors, alone or in nested lists, with or without quotes."""
    nesting: list[list[Typed]] = [[]]
    position = 0
    while text[position:].strip() and 0 < len(nesting) <= _MAX_NESTING:
        match = _TOKEN.match(text, position)
        if match is None:
            break
        position = match.end()
        if match[3] in ("[", "("):
            nesting.append([])
        elif match[3] in ("]", ")"):
            closed = nesting.pop()
            if nesting:
                nesting[-1].append(closed)
        elif match[3] is None:
            nesting[-1].append(_word(match[4].strip()) if match[4] else match[1] or match[2] or "")
    if len(nesting) != 1 or not nesting[0] or text[position:].strip():
        raise InputError(f"cannot read {name}={text}; write values like 1, [1,0], true or 'float32[n,4]'")
    return nesting[0][0] if len(nesting[0]) == 1 else nesting[0]


def _word(text: str) -> Typed:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
