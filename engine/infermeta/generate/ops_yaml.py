"""Reads the entries of Paddle's ops.yaml, and of the other files in its form."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import Path

import yaml

from infermeta.generate.declaration import Declaration, DeclaredAttribute, DeclaredTensor, Default
from infermeta.support.dtypes import dtype_name
from infermeta.support.errors import InputError, did_you_mean

_INTEGERS = ("int", "int32_t", "int64_t", "long", "size_t", "uint32_t", "uint64_t")
_TYPES = {
    **dict.fromkeys(_INTEGERS, ("int",)),
    **dict.fromkeys(("float", "double"), ("float", "number")),
    **dict.fromkeys(("str", "DataLayout"), ("str",)),
    "bool": ("bool",),
    "DataType": ("dtype",),
    "Scalar": ("number", "float", "int"),
    "IntArray": ("list[int]",),
}
_ARGUMENT = re.compile(r"(\w+)\s*(?:\(\s*(\w+)\s*\))?\s*(\[\s*\])?\s*\b(\w+)\s*(?:=\s*(.+))?", re.DOTALL)
_OUTPUT = re.compile(r"Tensor\s*(\[\s*\])?\s*(?:\(\s*([\w@]+)\s*\))?\s*(?:\{.*\})?", re.DOTALL)
_CONSTANTS = {
    "true": True,
    "false": False,
    "INT_MAX": 2**31 - 1,
    "INT32_MAX": 2**31 - 1,
    "INT64_MAX": 2**63 - 1,
}
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: lambda number, bits: number * 2 ** min(bits, 64),
}


class OpsFile:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            # Paddle's own files repeat keys, which the reader of rule files would refuse.
            content = yaml.load(Path(path).read_bytes(), yaml.BaseLoader)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from None
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
        self._entries: dict[str, dict[str, object]] = {}
        for entry in content if isinstance(content, list) else [content]:
            name = entry.get("op", entry.get("backward_op")) if isinstance(entry, dict) else None
            if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise InputError(
                    f"{path} is not like Paddle's ops.yaml, whose entries start with `- op : NAME`"
                )
            if self._entries.setdefault(name, entry) is not entry:
                raise InputError(f"{path} has two entries for {name}")

    def names(self) -> list[str]:
        return [f"paddle.{name}" for name in self._entries]

    def declaration(self, op: str) -> Declaration:
        """The op's dialect does not matter. An op that works in place ends in _ here, and need not in a rule."""
        bare = op.partition("@")[0].rpartition(".")[2]
        spellings = (bare, f"{bare}_", re.sub("_backward$", "_grad", bare))
        name = next((one for one in spellings if one in self._entries), None)
        if name is None:
            raise InputError(f"{self.path} has no op {bare}{did_you_mean(bare, self._entries)}")
        try:
            return _declaration(name, self._entries[name], Path(self.path).name)
        except InputError as error:
            raise InputError(f"{self.path}: {name}: {error}") from None


def _declaration(name: str, entry: dict[str, object], origin: str) -> Declaration:
    def field(key: str, default: str | None = None) -> str:
        text = entry.get(key, default)
        if not isinstance(text, str):
            raise InputError(f"`{key}` is missing" if text is None else f"`{key}` must be one text")
        return text.strip()

    optional, intermediate = (re.findall(r"\w+", field(key, "")) for key in ("optional", "intermediate"))
    if not (field("args").startswith("(") and field("args").endswith(")")):
        raise InputError("`args` must be in parentheses")
    inputs, attributes, outputs = [], [], []
    for text in _split(field("args")[1:-1]):
        if not (match := _ARGUMENT.fullmatch(text)):
            raise InputError(f"cannot read the argument `{text}`")
        kind, held, brackets, key, default = match.groups()
        if kind == "Tensor":
            inputs.append(DeclaredTensor(key, bool(brackets), key in optional))
        elif kind != "Place":  # A device bears on no shape.
            attributes.append(_attribute(key, kind, held, bool(brackets), default))
    for text in _split(field("output")):
        if not (match := _OUTPUT.fullmatch(text)):
            raise InputError(f"cannot read the output `{text}`")
        key = (match[2] or "out").partition("@")[0]
        outputs.append(
            DeclaredTensor(key, bool(match[1]), key in optional, is_intermediate=key in intermediate)
        )
    names = [one.name for one in inputs] + [one.name for one in attributes]
    if twice := next((key for key in names if names.count(key) > 1), None):
        raise InputError(f"two arguments are called {twice}")
    return Declaration(
        "paddle", name, origin, inputs, attributes, outputs, True, is_backward="op" not in entry
    )


def _split(text: str) -> list[str]:
    """At the commas outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text, re.DOTALL):
        depth += (token in "({[") - (token in ")}]")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _attribute(
    name: str, kind: str, held: str | None, is_list: bool, default: str | None
) -> DeclaredAttribute:
    for word in filter(None, (kind, held)):
        if word not in _TYPES:
            raise InputError(f"{name} has the unknown type {word}{did_you_mean(word, [*_TYPES, 'Tensor'])}")
    types = tuple([f"list[{one}]" if is_list else one for one in _TYPES[held or kind]])
    written = f"{kind}{f'({held})' if held else ''}{'[]' * is_list}"
    try:
        value = Default.REQUIRED if default is None else _value(default.strip(), types[0])
    except (ValueError, SyntaxError, RecursionError, OverflowError):
        value = Default.UNREAD
    return DeclaredAttribute(name, written, types, value, kind in ("Scalar", "IntArray") and not is_list)


def _value(text: str, kind: str) -> object:
    """Raises a ValueError or a SyntaxError for what is no plain constant of that type."""
    if kind.startswith("list["):
        items = _split(text[1:-1]) if text[0] + text[-1] in ("{}", "[]") else [text]
        return tuple([_value(item, kind[5:-1]) for item in items])
    text = text[1:-1] if text[0] + text[-1] in ('""', "''") else text.rpartition("::")[2]
    if kind == "str":
        return text
    if kind == "dtype":
        return None if text == "UNDEFINED" else dtype_name(text)
    number = _number(ast.parse(re.sub(r"(?<=[\d.])(?:[fF]|[uUlL]+)\b", "", text), mode="eval").body)
    if kind in ("int", "bool") and number != int(number):
        raise ValueError(text)
    return {"bool": bool, "int": int, "float": float}[kind](number) if kind != "number" else number


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=ast.USub()):
            return -_number(node.operand)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_number(node.left), _number(node.right))
    raise ValueError(ast.unparse(node))
