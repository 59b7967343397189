"""Parses the protobuf of a .pdmodel file into plain blocks, variables and ops."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message

from infermeta.formats.limits import limit_nodes, limit_program, limit_rank
from infermeta.formats.paddle.weights import DTYPES
from infermeta.formats.wire import WireError, text
from infermeta.graph.model import AttributeValue
from infermeta.meta import Meta, raw_meta
from infermeta.support.errors import InputError

# The fields that are needed, as name: (number, type). A * marks a repeated field.
_MESSAGES = {
    "Program": {"blocks": (1, "Block*")},
    "Block": {"vars": (3, "Variable*"), "ops": (4, "Op*")},
    "Variable": {"name": (1, "string"), "type": (2, "Type"), "persistable": (3, "bool")},
    "Type": {"kind": (1, "int32"), "dense": (3, "Holder"), "array": (4, "Holder")},
    "Holder": {"tensor": (1, "Tensor")},
    "Tensor": {"dtype": (1, "int32"), "dims": (2, "int64*")},
    "Op": {"inputs": (1, "Slot*"), "outputs": (2, "Slot*"), "type": (3, "string"), "attrs": (4, "Attr*")},
    "Slot": {"name": (1, "string"), "arguments": (2, "string*")},
    "Scalar": {"flag": (2, "bool"), "whole": (3, "int64"), "real": (4, "double")},
    # After the first two, the fields are in the order of the codes in `kind`.
    "Attr": {
        "name": (1, "string"),
        "kind": (2, "int32"),
        "int": (3, "int32"),
        "float": (4, "float"),
        "text": (5, "string"),
        "ints": (6, "int32*"),
        "floats": (7, "float*"),
        "texts": (8, "string*"),
        "flag": (10, "bool"),
        "flags": (11, "bool*"),
        "block": (12, "int32"),
        "long": (13, "int64"),
        "blocks": (14, "int32*"),
        "longs": (15, "int64*"),
        "doubles": (16, "double*"),
        "variable": (17, "string"),
        "variables": (18, "string*"),
        "double": (19, "double"),
        "scalar": (20, "Scalar"),
        "scalars": (21, "Scalar*"),
    },
}
_ATTR_FIELDS = dict(enumerate(list(_MESSAGES["Attr"])[2:]))
_DENSE, _ARRAY = 7, 13
_BOOKKEEPING = ("op_callstack", "op_role", "op_role_var", "op_namescope", "op_device", "with_quant_attr")


@dataclass(slots=True)
class OldOp:
    """An attribute whose value is a variable counts as an input slot of the attribute's name."""

    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attrs: dict[str, AttributeValue]

    def whole(self, name: str) -> int:
        value = self.attrs[name]
        if not isinstance(value, int):
            raise TypeError(f"{name} is not a whole number")
        return value


@dataclass(slots=True)
class OldBlock:
    ops: list[OldOp]
    tensors: dict[str, Meta]
    saved: list[str]
    arrays: dict[str, Meta]


def parse_program(path: Path) -> list[OldBlock]:
    limit_program(os.path.getsize(path))
    try:
        program = _program_class().FromString(path.read_bytes())
    except (DecodeError, UnicodeDecodeError):
        raise WireError from None
    limit_nodes(sum(len(block.ops) for block in program.blocks))
    return [_block(block) for block in program.blocks]


def _block(proto: Message) -> OldBlock:
    block = OldBlock([_op(op) for op in proto.ops], {}, [], {})
    for variable in proto.vars:
        name, described = text(variable.name), variable.type
        if described.kind == _ARRAY:
            block.arrays[name] = _meta(described.array.tensor)
        elif described.kind == _DENSE:
            block.tensors[name] = _meta(described.dense.tensor)
            if variable.persistable:
                block.saved.append(name)
    return block


def _meta(tensor: Message) -> Meta:
    limit_rank(len(tensor.dims))
    return raw_meta(tuple([max(dim, -1) for dim in tensor.dims]), DTYPES.get(tensor.dtype))


def _op(proto: Message) -> OldOp:
    op = OldOp(text(proto.type), _slots(proto.inputs), _slots(proto.outputs), {})
    for attr in proto.attrs:
        name = text(attr.name)
        if name in _BOOKKEEPING:
            continue
        field = _ATTR_FIELDS.get(attr.kind)
        if field is None:
            raise InputError(f"the attribute {name!r} of {op.type!r} has the unknown type {attr.kind}")
        content = getattr(attr, field)
        if field.startswith("variable"):
            op.inputs[name] = list(map(text, content if field == "variables" else [content]))
        else:
            op.attrs[name] = tuple(map(_item, content)) if field.endswith("s") else _item(content)
    return op


def _slots(slots: Iterable[Message]) -> dict[str, list[str]]:
    return {text(slot.name): [text(name) for name in slot.arguments] for slot in slots}


def _item(item: float | str | bytes | Message) -> float | str:
    if isinstance(item, int | float):
        return item
    if isinstance(item, str | bytes):
        return text(item)
    return next((value for _, value in item.ListFields()), 0)


@cache
def _program_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, spelling) in fields.items():
            kind = spelling.removesuffix("*")
            label = kinds.LABEL_OPTIONAL if kind == spelling else kinds.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Program"))
