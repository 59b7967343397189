"""Reads the schemas that the installed onnx package has."""

import re

import numpy as np
from onnx import TensorProto, defs, helper

from infermeta.formats.onnx.types import DTYPES
from infermeta.generate.declaration import Declaration, DeclaredAttribute, DeclaredTensor, Default
from infermeta.support.errors import InputError, did_you_mean

# ONNX has no bool among attributes, so a rule may read an INT as one.
_TYPES = {
    "INT": ("int", "bool"), "INTS": ("list[int]", "list[bool]"), "FLOAT": ("float",), "FLOATS": ("list[float]",),
    "STRING": ("str",), "STRINGS": ("list[str]",), "TENSOR": ("tensor",), "SPARSE_TENSOR": ("tensor",),
    "GRAPH": ("graph",), "TYPE_PROTO": ("type",),
}  # fmt: skip
_Option = defs.OpSchema.FormalParameterOption


def _dialect(schema: defs.OpSchema) -> str:
    return schema.domain.replace(".", "_") or "onnx"


class OnnxSchemas:
    def __init__(self) -> None:
        self._schemas = sorted(
            defs.get_all_schemas_with_history(), key=lambda one: (one.domain, -one.since_version)
        )

    def names(self) -> list[str]:
        newest = {f"{_dialect(one)}.{one.name}": one for one in reversed(self._schemas)}
        return sorted(name for name, schema in newest.items() if not schema.deprecated)

    def declaration(self, op: str) -> Declaration:
        """`op` may start with a dialect, and end in @OPSET. The schema is sought first in that dialect."""
        name, _, opset = op.partition("@")
        dialect, _, bare = name.rpartition(".")
        if opset and not (opset.isascii() and opset.isdigit()):
            raise InputError(f"{op}: the version after @ must be a number")
        named = [one for one in self._schemas if one.name == bare]
        named = [one for one in named if _dialect(one) == dialect] or named
        if not named:
            raise InputError(
                f"ONNX has no op {bare}{did_you_mean(bare, [one.name for one in self._schemas])}"
            )
        schema = next((one for one in named if not opset or one.since_version <= int(opset)), None)
        if schema is None:
            raise InputError(f"ONNX has {bare} only from opset {named[-1].since_version} on")
        return Declaration(
            _dialect(schema),
            bare,
            f"the ONNX schema of opset {schema.since_version}",
            [_tensor(schema, formal) for formal in schema.inputs],
            # The reader of models drops this one.
            [
                _attribute(formal)
                for key, formal in sorted(schema.attributes.items())
                if key != "consumed_inputs"
            ],
            [_tensor(schema, formal) for formal in schema.outputs],
            is_positional=False,
            since=schema.since_version,
        )


def _tensor(schema: defs.OpSchema, formal: defs.OpSchema.FormalParameter) -> DeclaredTensor:
    listed = {one.type_param_str: one.allowed_type_strs for one in schema.type_constraints}
    types = [re.findall(r"\w+", text) for text in listed.get(formal.type_str, [formal.type_str])]
    kinds = [{"seq": "sequence", "sparse_tensor": "tensor"}.get(words[0], words[0]) for words in types]
    dtypes = [DTYPES[TensorProto.DataType.Value(words[-1].upper())] for words in types]
    return DeclaredTensor(
        formal.name,
        formal.option == _Option.Variadic,
        formal.option == _Option.Optional,
        tuple(dict.fromkeys(dtypes)),
        formal.type_str if formal.type_str in listed and formal.is_homogeneous else None,
        tuple(dict.fromkeys(kinds)),
    )


def _attribute(formal: defs.OpSchema.Attribute) -> DeclaredAttribute:
    kind = str(formal.type).rpartition(".")[2]
    if kind not in _TYPES:
        raise InputError(f"the attribute {formal.name} has the type {kind}, which no rule can take")
    default = _plain(helper.get_attribute_value(formal.default_value)) if formal.default_value.type else None
    return DeclaredAttribute(
        formal.name, kind, _TYPES[kind], Default.REQUIRED if formal.required else default
    )


def _plain(value: object) -> object:
    if isinstance(value, list):
        return tuple(map(_plain, value))
    if isinstance(value, float):
        return float(str(np.float32(value)))
    return value.decode() if isinstance(value, bytes) else value if isinstance(value, int) else Default.UNREAD
