"""Nodes that onnx.checker or onnxruntime refuses for the form of an attribute or an operand."""

import numpy as np
import onnxruntime
import pytest
from onnx import AttributeProto, defs, helper, numpy_helper

import infermeta as im
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.onnx_backend import read_model
from support.onnx_cases import node_cases
from support.onnx_text import checked, model_of

VALUES = {
    AttributeProto.INT: 1,
    AttributeProto.INTS: [1],
    AttributeProto.FLOAT: 1.0,
    AttributeProto.FLOATS: [1.0],
    AttributeProto.STRING: "1",
    AttributeProto.STRINGS: ["1"],
}
SCHEMAS = [schema for schema in defs.get_all_schemas_with_history() if not schema.domain]
NEWEST_OPSET = 24
# Accepted, although onnxruntime refuses them.
KNOWN_DIFFERENCES = {
    ("CenterCropPad", 1, "int32"): "the schema allows it, and only the function that it expands to does not",
    ("Pad", 3, "int32"): "the schema allows it, and only ONNX's inference does not",
}


def wrong_attributes(schema):
    """Those of another type than the schema's, and those that the op has only as inputs or at other opsets."""
    for name, formal in schema.attributes.items():
        if formal.type.value in VALUES:
            yield from ((name, value) for kind, value in VALUES.items() if kind != formal.type.value)
    others = {name for other in SCHEMAS if other.name == schema.name for name in other.attributes}
    for name in sorted((others | {formal.name for formal in schema.inputs}) - schema.attributes.keys()):
        yield name, [1]


def test_every_op_refuses_an_attribute_that_its_schema_does_not_have():
    missed, count = [], 0
    for schema in SCHEMAS:
        if schema.name == "Constant" or DEFAULT.find(f"onnx.{schema.name}", schema.since_version) is None:
            continue
        for name, value in wrong_attributes(schema):
            if name == "consumed_inputs":  # The reader drops it: it bears on no result.
                continue
            node = helper.make_node(schema.name, ["x"] * schema.min_input, ["y"])
            node.attribute.append(helper.make_attribute(name, value))
            graph = helper.make_graph([node], "one", [helper.make_empty_tensor_value_info("x")], [])
            model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", schema.since_version)])
            words = (f"{name} must be", f"{name} is an input", f"no attribute {name}")
            if (schema.name, schema.since_version, name) == ("Pad", 1, "pads"):
                words = ("paddings is missing",)
            count += 1
            if not any(word in each.message for each in checked(model).diagnostics for word in words):
                missed.append((schema.name, schema.since_version, name, value))
    assert not missed and count > 3000


def other_forms(array):
    if array.ndim <= 1:
        yield "one more axis", array[None]
        yield "two more axes", array[None, None]
    if array.shape == (1,):
        yield "0-D", array[0, ...]
    if array.dtype == np.int64:
        yield "int32", array.astype(np.int32)


def with_constants(case, arrays):
    graph = case.model.graph
    outputs = [helper.make_empty_tensor_value_info(each.name) for each in graph.output]
    constants = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    opset = helper.make_opsetid("", min(case.model.opset_import[0].version, NEWEST_OPSET))
    return helper.make_model(
        helper.make_graph(graph.node, "one", [], outputs, constants), opset_imports=[opset], ir_version=10
    )


def runs(model):
    """None where onnxruntime has no kernel."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})
    except errors.NotImplemented:
        return None
    except (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.RuntimeException):
        return False
    return True


def test_every_op_refuses_the_forms_of_an_operand_that_onnxruntime_does():
    tried, missed = set(), set()
    for case in node_cases():
        node, *others = case.model.graph.node
        if others or node.domain or not all(isinstance(each, np.ndarray) for each in case.inputs.values()):
            continue
        changes = {
            (node.op_type, at, form): {name: array}
            for at, name in enumerate(node.input)
            for form, array in (other_forms(case.inputs[name]) if name else ())
            if (node.op_type, at, form) not in tried
        }
        if not changes or not runs(with_constants(case, case.inputs)):
            continue
        for key, change in changes.items():
            tried.add(key)
            model = with_constants(case, case.inputs | change)
            if not checked(model).diagnostics and runs(model) is False:
                missed.add(key)
    assert missed <= KNOWN_DIFFERENCES.keys() and len(tried) > 500


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Slice(x, zero, one)", "starts must be 1-D, but is int64[]"),
        ("y = Tile(row_list, two)", "repeats must be 1-D"),
        ("y = Split(x, rows)", "split must be 1-D"),
        (
            "short = Cast<to = 6>(far)  y = Slice(x, front, short)",
            "ends is int32, but must be int64 like starts",
        ),
        ("y = Range(front, second, second)", "start must be 0-D, but is int64[1]"),
        ("y = ReduceMean<axes = [1]>(x)", "at opset 21, axes is an input and not an attribute"),
        ("good = Softmax<axis = 1>(x)  y = Softmax<axis = 1.0>(x)", "axis must be int, but is the float 1.0"),
    ],
)
def test_the_error_names_the_cause(nodes, message):
    model = model_of(nodes)
    (error,) = checked(model).errors
    assert message in error.message


@pytest.mark.parametrize("nodes", ["y = Range(front, row_list, second)", "y = Unsqueeze(x, zero)"])
def test_what_onnxruntime_lets_pass_is_accepted(nodes):
    model = model_of(nodes)
    assert not checked(model).diagnostics
    assert onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, {"x": np.ones((2, 3), "float32")}
    )


def test_a_run_refuses_the_same():
    model = model_of("y = ReduceMean<axes = [1]>(x)")
    with pytest.raises(im.RuleError, match="axes is an input"):
        im.compile(read_model(model))({"x": np.ones((2, 3), "float32")})
