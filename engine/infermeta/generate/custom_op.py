"""The InferShape and the InferDtype of a Paddle custom op. The first sees no dtype, and the second no shape."""

from collections.abc import Sequence

from infermeta.generate import cpp
from infermeta.generate.dependence import Aspect, Dependence
from infermeta.generate.functions import Functions
from infermeta.generate.header import op_name
from infermeta.generate.layout import Break, Doc, braced, call, joined
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED, Attribute, Input
from infermeta.support.errors import UnsupportedError

SUPPORT = "custom_op.h"
# InferShape would take a std::vector<int64_t> for a shape.
_TYPES = {
    "int": "int", "float": "float", "number": "float", "bool": "bool", "str": "std::string", "dtype": "std::string",
    "list[int]": "std::vector<int>", "list[float]": "std::vector<float>", "list[str]": "std::vector<std::string>",
}  # fmt: skip
_PARTS: dict[Aspect, str] = {"shape": "std::vector<int64_t>", "dtype": "phi::DataType"}


def left_out(rule: Rule) -> list[str]:
    """The ids of the checks that read both a shape and a dtype, which neither function can make."""
    dependence = Dependence.of_op(rule)
    for check in rule.spec.require:
        dependence.of_check(check)
    for output in rule.spec.outputs.values():
        for aspect in _PARTS:
            dependence.of_output(output, aspect)
    return sorted({found.id for found in dependence.checks if len(found.aspects) > 1})


def entry_points(rule: Rule, functions: Functions, namespace: str) -> Sequence[Doc]:
    inner = {aspect: f"{namespace}::{functions.op(rule, aspect)}" for aspect in _PARTS}
    _refuse_outputs(rule)
    notes = _registration(rule)
    if lost := left_out(rule):
        notes += cpp.comment(f"The kernel must check {', '.join(lost)}: each needs both a shape and a dtype.")
    shapes, dtypes = (_entry_point(rule, aspect, function) for aspect, function in inner.items())
    return [joined([*notes, shapes], Break.HARD), dtypes]


def _refuse_outputs(rule: Rule) -> None:
    dependence = Dependence.of_op(rule)
    optional = {f"{one.name}_grad" for one in rule.signature.inputs if one.default is not REQUIRED}
    for name, output in rule.spec.outputs.items():
        reason = None
        if output.is_list:
            reason = f"the output {name} is a list, which a custom op can give only in place of an input"
        # Paddle asks for the gradient of every input that is there.
        elif output.when and (rule.spec.gradient is None or name in optional):
            reason = f"the output {name} may be absent, which that of a custom op cannot"
        elif any(part and part.text == "unknown" for part in (output.like, output.shape, output.dtype)):
            reason = f"a part of the output {name} is `unknown`, and a custom op must state it"
        elif "dtype" in dependence.of_output(output, "shape"):
            reason = f"the shape of {name} depends on a dtype, which Paddle does not pass to InferShape"
        elif "shape" in dependence.of_output(output, "dtype"):
            reason = f"the dtype of {name} depends on a shape, which Paddle does not pass to InferDtype"
        if reason:
            raise UnsupportedError("{}:{}:{}: {}".format(*output.location.place(), reason))


def _attribute_type(attribute: Attribute) -> str:
    if attribute.type not in _TYPES:
        raise UnsupportedError(
            f"a custom op has no type for the attribute {attribute.name}, a {attribute.type}"
        )
    if attribute.default is None and attribute.type != "dtype":
        raise UnsupportedError(
            f"the attribute {attribute.name} may be None, which that of a custom op cannot"
        )
    is_wide = (
        attribute.type == "int" and isinstance(attribute.default, int) and abs(attribute.default) >= 1 << 31
    )
    return "int64_t" if is_wide else _TYPES[attribute.type]


def _entry_point(rule: Rule, aspect: Aspect, function: str) -> Doc:
    names, declared, values = cpp.Names(), [], []
    for parameter in rule.signature.parameters:
        if isinstance(parameter, Input):
            name = names.new(cpp.snake_case(f"{parameter.name} {aspect}"))
            kind = f"std::vector<{_PARTS[aspect]}>" if parameter.is_list else _PARTS[aspect]
            kind = kind if parameter.default is REQUIRED else f"paddle::optional<{kind}>"
            values.append(f"CustomInput({name})")
        else:
            name, kind = names.new(cpp.snake_case(parameter.name)), _attribute_type(parameter)
            values.append(f"{'Dtype' * (parameter.type == 'dtype')}Attribute({name})")
        declared.append(f"const {kind}& {name}" if "::" in kind else f"{kind} {name}")
    word = aspect.capitalize()
    inferred = braced("[&]", [call(f"return {function}(", values, ");")], may_be_flat=True)
    head = call(f"inline std::vector<{_PARTS[aspect]}> {op_name(rule)}Infer{word}(", declared)
    return braced(
        head, ["using namespace support;  // NOLINT", [f"return Output{word}s(Infer(", inferred, "));"]]
    )


def _registration(rule: Rule) -> list[Doc]:
    """A comment. Paddle reads an attribute only as the very type that the op was registered with."""
    inputs = []
    for parameter in rule.signature.inputs:
        name = cpp.string(parameter.name)
        name = f"paddle::Vec({name})" if parameter.is_list else name
        inputs.append(name if parameter.default is REQUIRED else f"paddle::Optional({name})")
    attributes = [cpp.string(f"{one.name}: {_attribute_type(one)}") for one in rule.signature.attributes]
    lists = {"Inputs": inputs, "Outputs": list(map(cpp.string, rule.output_names)), "Attrs": attributes}
    function = op_name(rule)
    steps = [
        *[f".{key}({{{', '.join(items)}}})" for key, items in lists.items() if items],
        f".SetKernelFn(PD_KERNEL({function}Kernel))",
        f".SetInferShapeFn(PD_INFER_SHAPE(infermeta::{function}InferShape))",
        f".SetInferDtypeFn(PD_INFER_DTYPE(infermeta::{function}InferDtype));",
    ]
    head = f"//   PD_BUILD_OP({cpp.snake_case(rule.name.partition('.')[2])})"
    return [*cpp.comment(f"Register {rule.name} with:"), head, *[f"//       {step}" for step in steps]]
