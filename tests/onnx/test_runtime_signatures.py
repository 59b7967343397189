"""Every op that onnxruntime adds to ONNX has a rule, which is called as its schema says."""

import math

import pytest
from onnx import AttributeProto, helper
from onnxruntime.capi import _pybind_state

from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.signature import REQUIRED
from support.runtime_nodes import is_added_to_onnx

DIALECTS = {"": "onnx", "com.microsoft": "com_microsoft", "com.microsoft.nchwc": "com_microsoft_nchwc"}
SCHEMAS = {
    f"{DIALECTS[schema.domain]}.{schema.name}": schema
    for schema in _pybind_state.get_all_operator_schema()
    if (schema.domain in DIALECTS if schema.domain else is_added_to_onnx(schema))
}
ON_THE_CPU = SCHEMAS.keys() & {
    f"{DIALECTS.get(kernel.domain)}.{kernel.op_name}"
    for kernel in _pybind_state.get_all_opkernel_def()
    if kernel.provider == "CPUExecutionProvider"
}
# Each holds a program that was compiled for a device. A rule could state nothing, and would hide that.
NO_RULE = {"com_microsoft.EPContext", "com_microsoft.Snpe"}
NOT_RUN = {
    # It matches regular expressions.
    "com_microsoft.Tokenizer",
    # They search with sub-graphs.
    *[f"com_microsoft.{op}" for op in ("BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch")],
    # The order of their elements hangs on a block size that the model does not state.
    *[op for op in SCHEMAS if op.startswith("com_microsoft_nchwc.")],
}
OPS = sorted(SCHEMAS.keys() - NO_RULE)


def test_every_op_has_a_rule():
    assert {op for op in SCHEMAS if DEFAULT.find(op, 1) is None} == NO_RULE


def test_every_op_with_a_cpu_kernel_runs():
    assert {op for op in ON_THE_CPU if not DEFAULT.rule(op, 1).runs} == NOT_RUN


def test_no_rule_stands_for_no_op():
    assert not {
        op for dialect in DIALECTS.values() if dialect != "onnx" for op in DEFAULT.names("ops", dialect)
    } - {*OPS}


@pytest.mark.parametrize("op", OPS)
def test_a_rule_takes_and_gives_what_the_schema_lists(op):
    schema, rule = SCHEMAS[op], DEFAULT.rule(op, 1)
    signature = rule.signature
    assert (len(signature.operands), len(rule.outputs)) == (len(schema.inputs), len(schema.outputs))
    # The same name is never at another place.
    theirs = [each.name for each in schema.inputs]
    assert all(
        name == other for name, other in zip(signature.operands, theirs, strict=False) if name in theirs
    )
    attributes = {each.name: each for each in signature.attributes}
    assert schema.attributes.keys() <= attributes.keys()
    for name, formal in schema.attributes.items():
        stored, default = AttributeProto.FromString(formal._default_value), attributes[name].default
        if stored.type and default is not REQUIRED:
            value = helper.get_attribute_value(stored)
            value = value.decode() if isinstance(value, bytes) else value
            assert default == value or math.isclose(default, value, rel_tol=1e-6), name
