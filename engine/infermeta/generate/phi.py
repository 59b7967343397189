"""An op's InferMeta function, with its parameters in phi's order: the inputs, the attributes, the outputs."""

from collections.abc import Sequence
from typing import NamedTuple

from infermeta.generate import cpp
from infermeta.generate.functions import Functions
from infermeta.generate.header import op_name
from infermeta.generate.layout import Break, Doc, braced, call, joined
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED, Attribute, Input
from infermeta.support.errors import UnsupportedError

SUPPORT = "phi.h"
_TENSORS = "std::vector<const phi::MetaTensor*>"
_TYPES = {
    "int": "int64_t", "float": "float", "bool": "bool", "str": "std::string", "dtype": "phi::DataType",
    "number": "phi::Scalar", "list[int]": "phi::IntArray", "list[float]": "std::vector<float>",
    "list[bool]": "std::vector<bool>", "list[str]": "std::vector<std::string>",
    "list[dtype]": "std::vector<phi::DataType>", "list[number]": "std::vector<double>",
}  # fmt: skip
_BY_VALUE = ("int64_t", "float", "bool", "phi::DataType")
_FED = ("phi::Scalar", "phi::IntArray")


class Parameter(NamedTuple):
    """`value` makes a rule's value of it."""

    type: str
    name: str
    value: str

    def declaration(self) -> str:
        return f"{self.type} {self.name}" if self.type in _BY_VALUE else f"const {self.type}& {self.name}"


def parameter_of(rule: Rule, parameter: Input | Attribute, name: str) -> Parameter:
    if isinstance(parameter, Input):
        kind = _TENSORS if parameter.is_list else "phi::MetaTensor"
        if parameter.default is REQUIRED:
            return Parameter(kind, name, f"Input({name})")
        return Parameter(
            f"paddle::optional<{kind}>" if parameter.is_list else kind, name, f"OptionalInput({name})"
        )
    if parameter.type not in _TYPES:
        raise UnsupportedError(f"phi has no type for the attribute {parameter.name}, a {parameter.type}")
    is_scalar = parameter.name in rule.signature.operands and parameter.type in ("int", "float")
    kind = "phi::Scalar" if is_scalar else _TYPES[parameter.type]
    function = "IntAttribute" if is_scalar and parameter.type == "int" else "Attribute"
    is_wrapped = parameter.default is None and parameter.type != "dtype"
    is_fed = kind in _FED and parameter.name in rule.signature.operands
    value = f"{function}({'*' * is_wrapped}{name}{', config' * is_fed})"
    value = f"ToFloat({value})" if is_scalar and parameter.type == "float" else value
    if is_wrapped:
        return Parameter(f"paddle::optional<{kind}>", name, f"{name} ? {value} : None()")
    if parameter.default is None:
        value = f"{name} == DataType::UNDEFINED ? None() : {value}"
    return Parameter(kind, name, value)


def entry_points(rule: Rule, functions: Functions, namespace: str) -> Sequence[Doc]:
    function, names = functions.op(rule), cpp.Names(["config", "results"])
    parameters = [
        parameter_of(rule, one, names.new(cpp.snake_case(one.name))) for one in rule.signature.parameters
    ]
    declared: list[Doc] = [parameter.declaration() for parameter in parameters]
    inferred = call(f"return {namespace}::{function}(", [parameter.value for parameter in parameters], ");")
    body: list[Doc] = [
        "using namespace support;  // NOLINT",
        ["const Value results = Infer(", braced("[&]", [inferred], may_be_flat=True), ");"],
    ]
    for at, (key, output) in enumerate(rule.spec.outputs.items()):
        name = names.new(cpp.snake_case(key))
        declared.append(f"{'std::vector<phi::MetaTensor*>' if output.is_list else 'phi::MetaTensor*'} {name}")
        body.append(f"SetOutput(results{f'[{at}]' * (len(rule.output_names) > 1)}, {name});")
    if any(", config)" in parameter.value for parameter in parameters):
        declared.append("phi::MetaConfig config = phi::MetaConfig()")
    head = call(f"inline void {op_name(rule)}InferMeta(", declared)
    return [joined([*cpp.comment(f"{rule.name}. {rule.spec.doc}"), braced(head, body)], Break.HARD)]
