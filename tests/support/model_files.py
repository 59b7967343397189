"""Small model files in each format, written without the framework."""

import json
import struct

import numpy as np
import onnx
from onnx import TensorProto, helper

PADDLE_TYPES = {
    "bool": (0, "bool"),
    "int32": (2, "i32"),
    "int64": (3, "i64"),
    "float32": (5, "f32"),
    "complex64": (23, "c64"),
}


def tensor_info(name, shape=None, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def onnx_graph(nodes, inputs=(), outputs=("y",), **parts):
    outputs = [tensor_info(each) if isinstance(each, str) else each for each in outputs]
    return helper.make_graph(nodes, "graph", list(inputs), outputs, **parts)


def save_onnx(path, nodes, inputs=None, outputs=("y",), functions=(), **parts):
    inputs = [tensor_info("x", ["n", 4])] if inputs is None else inputs
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("my.ops", 1)]
    graph = onnx_graph(nodes, inputs, outputs, **parts)
    model = helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=9)
    path.write_bytes(model.SerializeToString())
    return path


def external_tensor(name, shape, location, offset=0, element=TensorProto.FLOAT):
    tensor = TensorProto(name=name, dims=shape, data_type=element, data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value=str(offset))
    return tensor


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protobuf from (number, value) pairs. A list repeats the field."""
    encoded = b""
    for number, values in fields:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, float):
                encoded += varint(number << 3 | 5) + struct.pack("<f", value)
            elif isinstance(value, int):
                encoded += varint(number << 3) + varint(value)
            else:
                content = value.encode() if isinstance(value, str) else value
                encoded += varint(number << 3 | 2) + varint(len(content)) + content
    return encoded


def paddle_weights(*arrays):
    records = b""
    for array in arrays:
        description = message((1, PADDLE_TYPES[array.dtype.name][0]), (2, list(array.shape)))
        records += bytes(16) + struct.pack("<i", len(description)) + description + np.asarray(array).tobytes()
    return records


def json_type(shape, dtype="float32"):
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{PADDLE_TYPES[dtype][1]}"}, list(shape), "NCHW", [], 0]}


def json_attribute(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [json_attribute(item) for item in value]}
    kinds = {bool: "0.a_bool", int: "0.a_i32", float: "0.a_f32", str: "0.a_str"}
    return {"#": kinds[type(value)], "D": value}


def json_op(kind, operands=(), results=(), regions=(), **attrs):
    """A result is an id, or an id with its type."""
    results = [each if isinstance(each, tuple) else (each, json_type([-1, 4])) for each in results]
    op = {
        "#": kind,
        "I": [{"%": each} for each in operands],
        "O": [{"%": number, "TT": described} for number, described in results],
        "A": [{"N": name, "AT": json_attribute(value)} for name, value in attrs.items()],
    }
    return op | ({"regions": [{"blocks": [block]} for block in regions]} if regions else {})


def json_block(*ops, args=()):
    return {"args": [{"#": each, "TT": json_type([-1, 4])} for each in args], "ops": list(ops)}


def json_parameter(number, name, shape, persistable=1):
    return {
        "#": "p",
        "A": [0, 1, 1, name],
        "O": {"%": number, "TT": json_type(shape)},
        "OA": [persistable, 0, 1],
    }


def save_paddle_json(path, *ops):
    """The program starts with the feed x, whose id is 1."""
    block = json_block(json_op("1.data", [], [1], name="x"), *ops)
    program = {"base_code": {"magic": "pir", "version": 4}, "program": {"regions": [{"blocks": [block]}]}}
    path.write_text(json.dumps(program))
    return path


def old_op(kind, inputs, outputs, **attrs):
    def slots(named):
        return [message((1, slot), (2, names.split())) for slot, names in named.items()]

    def attribute(name, value):
        many = isinstance(value, list)
        codes = {bool: (6, 10), int: (3, 6) if many else (0, 3), float: (1, 4), str: (2, 5)}
        code, field = (8, 12) if name == "sub_block" else codes[int if many else type(value)]
        return message((1, name), (2, code), (field, value))

    return message(
        (1, slots(inputs)), (2, slots(outputs)), (3, kind), (4, [attribute(*each) for each in attrs.items()])
    )


def save_pdmodel(path, ops, shapes=None, saved=(), blocks=()):
    """The program feeds x and fetches y. All variables are float32."""
    variables = [
        message(
            (1, name),
            (2, message((1, 7), (3, message((1, message((1, 5), (2, shape))))))),
            (3, name in saved),
        )
        for name, shape in ({"x": [-1, 4]} | (shapes or {})).items()
    ]
    feed = old_op("feed", {"X": "feed"}, {"Out": "x"}, col=0)
    fetch = old_op("fetch", {"X": "y"}, {"Out": "fetch"}, col=0)
    top = message((1, 0), (2, -1), (3, variables), (4, [feed, *ops, fetch]))
    inner = [message((1, number), (2, 0), (4, block)) for number, block in enumerate(blocks, 1)]
    path.write_bytes(message((1, [top, *inner])))
    return path


def wiring(graph):
    return [(node.op, node.inputs, node.outputs) for node in graph.nodes]
