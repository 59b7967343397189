"""Each rule's operands, attributes, outputs and dtypes against onnx.defs, at every opset."""

import math
import re

import pytest
from onnx import AttributeProto, TensorProto, defs, helper
from onnxruntime.capi._pybind_state import get_all_operator_schema

from infermeta.formats.onnx.types import DTYPES
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.signature import REQUIRED, Input

Option = defs.OpSchema.FormalParameterOption
# The reader turns it into a constant of the graph.
NO_RULE = {"Constant"}
# The last opset of that form, and how the rule differs from its schema.
FIRST_FORM_DIFFERS = {
    "GRU": (2, "it has linear_before_reset already"),
    "LpPool": (1, "it needs kernel_shape, for which the schema gives no default"),
    "Pad": (1, "it lists pads, and refuses any"),
    "Reshape": (4, "it takes every dtype, and needs the shape"),
    "Split": (1, "it takes every dtype, and an input cannot have the name of an attribute"),
    "Tile": (5, "the count and the axis may be int64, as the schema's text says"),
}
ATTRIBUTE_TYPES = {
    AttributeProto.INT: {"int", "bool"},
    AttributeProto.INTS: {"list[int]", "list[bool]"},
    AttributeProto.FLOAT: {"float"},
    AttributeProto.FLOATS: {"list[float]"},
    AttributeProto.STRING: {"str"},
    AttributeProto.STRINGS: {"list[str]"},
    AttributeProto.TENSOR: {"tensor"},
    AttributeProto.GRAPH: {"graph"},
    AttributeProto.TYPE_PROTO: {"type"},
}


def first_opsets():
    found = {}
    for schema in defs.get_all_schemas_with_history():
        if not schema.domain and schema.name not in NO_RULE:
            found[schema.name] = min(schema.since_version, found.get(schema.name, math.inf))
    return dict(sorted(found.items()))


FIRST = first_opsets()


def allowed(schema, parameter):
    """The kinds and the dtypes of a formal parameter."""
    listed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    kinds, dtypes = set(), set()
    for text in listed.get(parameter.type_str, [parameter.type_str]):
        words = re.findall(r"\w+", text)
        kinds.add({"seq": "sequence"}.get(words[0], words[0]))
        dtypes.add(DTYPES[TensorProto.DataType.Value(words[-1].upper())])
    return kinds, dtypes


def operand_faults(rule, schema):
    signature = rule.signature
    if len(signature.operands) != len(schema.inputs):
        yield f"the operands are {signature.operands}, not {[each.name for each in schema.inputs]}"
        return
    # An input keeps its newest name, so only a name that the newest version still has is compared.
    newest = {each.name for each in defs.get_schema(schema.name).inputs}
    variables = {}
    for name, formal in zip(signature.operands, schema.inputs, strict=True):
        parameter = signature.parameters[signature.positions[name]]
        kinds, dtypes = allowed(schema, formal)
        if formal.name in newest and name != formal.name:
            yield f"{formal.name} is called {name}"
        stated = set(parameter.dtypes if isinstance(parameter, Input) else parameter.operand_dtypes or ())
        if stated != dtypes:
            yield f"{name} lacks {sorted(dtypes - stated)} and should not take {sorted(stated - dtypes)}"
        needed = formal.option == Option.Single
        if formal.option != Option.Variadic and (parameter.default is REQUIRED) != needed:
            yield f"{name} should be {'required' if needed else 'optional'}"
        # The schema cannot say that a tensor has the dtype of a sequence's elements.
        if len(dtypes) > 1 and formal.is_homogeneous and kinds != {"sequence"}:
            variables.setdefault(formal.type_str, []).append(parameter.variable or name)
        if not isinstance(parameter, Input):
            continue
        if parameter.is_list != (formal.option == Option.Variadic):
            yield f"{name} is {formal.option.name}"
        if set(parameter.kinds) != kinds:
            yield f"{name} may be {sorted(kinds)}, not {sorted(parameter.kinds)}"
    ties = [set(names) for names in variables.values()]
    if any(len(names) > 1 for names in ties) or len(set().union(*ties)) < len(ties):
        yield f"the dtypes are not tied as {variables}"


def same_default(mine, theirs):
    if isinstance(theirs, list):
        return isinstance(mine, tuple) and len(mine) == len(theirs) and all(map(same_default, mine, theirs))
    if isinstance(theirs, float):
        return mine == pytest.approx(theirs, rel=1e-6, abs=0)
    return mine == (theirs.decode() if isinstance(theirs, bytes) else theirs)


def attribute_faults(rule, schema):
    mine = {
        each.name: each
        for each in rule.signature.attributes
        if each.name in schema.attributes or not (each.name in rule.signature.operands or each.counts_outputs)
    }
    # The reader drops it.
    formals = {name: formal for name, formal in schema.attributes.items() if name != "consumed_inputs"}
    if mine.keys() != formals.keys():
        yield f"the attributes are {sorted(mine)}, not {sorted(formals)}"
        return
    for name, formal in formals.items():
        if mine[name].type not in ATTRIBUTE_TYPES[formal.type.value]:
            yield f"{name} is {formal.type.name}, not {mine[name].type}"
        if (mine[name].default is REQUIRED) != formal.required:
            yield f"{name} should be {'required' if formal.required else 'optional'}"
        if formal.default_value.type:
            default = helper.get_attribute_value(formal.default_value)
            if not same_default(mine[name].default, default):
                yield f"the default of {name} is {default}, not {mine[name].default}"


def output_faults(rule, schema):
    if len(rule.outputs) != len(schema.outputs):
        yield f"the outputs are {rule.output_names}, not {[each.name for each in schema.outputs]}"
        return
    newest = {each.name for each in defs.get_schema(schema.name).outputs}
    for output, formal in zip(rule.outputs, schema.outputs, strict=True):
        if formal.name in newest and output.name != formal.name:
            yield f"{formal.name} is called {output.name}"
        if output.is_list != (formal.option == Option.Variadic):
            yield f"{output.name} is {formal.option.name}"


@pytest.mark.parametrize("op", FIRST)
def test_rule_agrees_with_the_schema(op):
    faults = {}
    for opset in range(FIRST[op], defs.onnx_opset_version() + 1):
        rule, schema = DEFAULT.find(f"onnx.{op}", opset), defs.get_schema(op, opset)
        if rule is None:
            found = [] if schema.deprecated else ["there is no rule"]
        else:
            found = [
                *operand_faults(rule, schema),
                *attribute_faults(rule, schema),
                *output_faults(rule, schema),
            ]
        for fault in found:
            faults.setdefault(fault, []).append(opset)
    if op in FIRST_FORM_DIFFERS:
        last = FIRST_FORM_DIFFERS[op][0]
        assert any(at[-1] == last for at in faults.values()), "it agrees now"
        faults = {fault: at for fault, at in faults.items() if at[-1] > last}
    assert not faults, "; ".join(f"at {at[0]} to {at[-1]}, {fault}" for fault, at in faults.items())


def test_no_rule_starts_before_its_op_or_stands_for_none():
    # onnxruntime has ops of its own in this domain, from opset 1 on.
    own = {
        f"onnx.{each.name}"
        for each in get_all_operator_schema()
        if not each.domain and each.since_version == 1
    }
    for name in set(DEFAULT.names("ops", "onnx")) - own:
        first = FIRST.get(name.removeprefix("onnx."), 1 if name == "onnx.Constant" else None)
        assert first is not None, f"ONNX has no {name}"
        assert first == 1 or DEFAULT.find(name, first - 1) is None, f"{name} starts at {first}"
