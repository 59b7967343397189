"""A rule file for a declared op. It loads as it is, and a TODO marks each part that the declaration leaves open."""

import json
import keyword
import math
import re
from typing import NamedTuple

from infermeta.generate.declaration import Declaration, DeclaredAttribute, DeclaredTensor, Default
from infermeta.report.reference import dtypes_text


class Skeleton(NamedTuple):
    text: str
    todo: list[str]


def skeleton_of(declared: Declaration, dialect: str) -> Skeleton:
    writer = _Writer(declared)
    variables = {one.variable: one.dtypes for one in declared.inputs if one.variable}
    writer.taken |= set(variables)
    lines = [
        f"# The signature is that of {ascii(declared.origin)[1:-1]}.",
        "format: 1",
        f"dialect: {_scalar(dialect)}",
        "",
        "ops:",
        f"  {_scalar(declared.name)}:",
    ]
    body = writer.todo("say what the op does, in `doc`")
    body += [f"since: {declared.since}"] * (declared.since > 1)
    body += _section(
        "types", [f"{_scalar(name)}: [{dtypes_text(dtypes)}]" for name, dtypes in variables.items()]
    )
    if any(not one.dtypes for one in declared.inputs):
        body += writer.todo(
            "give each input its dtypes in place of `every`; `types: {T: floats}` ties some together"
        )
    body += _section("inputs", [writer.input(one) for one in declared.inputs])
    body += _section("attrs", [line for one in declared.attributes for line in writer.attribute(one)])
    if fed := [one.name for one in declared.attributes if one.may_be_fed]:
        operands = [one.name for one in declared.inputs] + fed
        body += writer.todo(f"keep in `operands` those of {', '.join(fed)} that a tensor may feed")
        body += [f"operands: [{', '.join(map(_scalar, operands))}]"]
    body += writer.todo(
        "list the checks in `require`, such as {id: rank, that: x.rank >= 1, else: x needs an axis}"
    )
    outputs = [line for one in declared.outputs for line in writer.output(one, one.variable in variables)]
    body += _section("outputs", outputs) or ["outputs: {}"]
    body += writer.todo("add `compute`, so that the op runs, and `examples`, which lint tries")
    return Skeleton("\n".join([*lines, *[f"    {line}" for line in body], ""]), writer.left)


class _Writer:
    def __init__(self, declared: Declaration) -> None:
        self._attributes = {one.name for one in declared.attributes}
        # The names that expressions see.
        self.taken = {"unknown"}
        self.left: list[str] = []

    def todo(self, task: str) -> list[str]:
        self.left.append(task)
        return [f"# TODO: {task}."]

    def _free(self, name: str, suffix: str) -> str:
        free = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
        while free in self.taken or keyword.iskeyword(free):
            free += suffix
        self.taken.add(free)
        return free

    def _entry(self, name: str, suffix: str, fields: dict[str, str]) -> str:
        if (local := self._free(name, suffix)) != name:
            fields = {**fields, "as": local}
        return f"{_scalar(name)}: {fields['type'] if len(fields) == 1 else _mapping(fields)}"

    def input(self, tensor: DeclaredTensor) -> str:
        dtypes = f"[{dtypes_text(tensor.dtypes)}]" if tensor.dtypes else "every"
        fields = {"type": _scalar(tensor.variable) if tensor.variable else dtypes}
        fields |= {"list": "true"} if tensor.is_list else {}
        fields |= {"optional": "true"} if tensor.is_optional else {}
        fields |= {"kinds": f"[{', '.join(tensor.kinds)}]"} if tensor.kinds != ("tensor",) else {}
        # An ONNX input may have the name of an attribute. Only its position counts.
        return self._entry(tensor.name + "_input" * (tensor.name in self._attributes), "_input", fields)

    def attribute(self, attribute: DeclaredAttribute) -> list[str]:
        fields = {"type": _scalar(attribute.types[0])}
        if not isinstance(attribute.default, Default):
            fields["default"] = _scalar(attribute.default)
        is_unread = attribute.default is Default.UNREAD
        notes = self.todo(f"give {attribute.name} its default, which could not be read") if is_unread else []
        return [*notes, self._entry(attribute.name, "_value", fields)]

    def output(self, tensor: DeclaredTensor, is_tied: bool) -> list[str]:
        name = self._free(tensor.name, "_out")
        dtype = tensor.variable if is_tied else tensor.dtypes[0] if len(tensor.dtypes) == 1 else None
        fields = {"shape": "unknown", "dtype": _scalar(dtype or "unknown")}
        task = f"write the shape {'' if dtype else 'and the dtype '}of {name} in place of `unknown`"
        if tensor.is_list:
            fields = {"for": "part in unknown", **fields}
            task += ", and the `for` that gives its tensors"
        elif "tensor" not in tensor.kinds:
            fields, task = {"like": "unknown"}, f"write what the {tensor.kinds[0]} {name} is `like`"
        task += "; it is optional, so add its `when`" * tensor.is_optional
        return [*self.todo(task), f"{_scalar(name)}: {_mapping(fields)}"]


def _section(key: str, lines: list[str]) -> list[str]:
    return [f"{key}:", *[f"  {line}" for line in lines]] if lines else []


def _mapping(fields: dict[str, str]) -> str:
    return f"{{{', '.join(f'{key}: {value}' for key, value in fields.items())}}}"


def _scalar(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_scalar, value))}]"
    if isinstance(value, float) and math.isinf(value):
        return ".inf" if value > 0 else "-.inf"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII)
    is_plain = is_word and str(value).lower() not in (
        "true",
        "false",
        "null",
        "yes",
        "no",
        "on",
        "off",
        "inf",
        "nan",
    )
    return str(value) if is_plain else json.dumps(value)
