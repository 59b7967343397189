"""onnxruntime: a model of one node, at the rule's opset, on the CPU.

The model states ranks but no sizes, and is not optimised, so that it is the kernel that answers.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from infermeta.explore.calls import MAX_ELEMENTS, OpCall
from infermeta.fuzz.framework import Framework, Result, Returned, bare_name
from infermeta.fuzz.scripts import Program, comment, literal
from infermeta.language.evaluate.faults import items_of
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import CONTAINER_METAS, AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import dtype_name, numpy_dtype
from infermeta.support.errors import UnsupportedError

# onnxruntime has few kernels for the opsets before this.
_OLDEST_OPSET = 7
_IR_VERSION = 10
_DOMAINS = {
    "onnx": "",
    "com_microsoft": "com.microsoft",
    "com_microsoft_nchwc": "com.microsoft.nchwc",
    "ai_onnx_ml": "ai.onnx.ml",
}
# Of the default domain, beside another. onnxruntime runs some ops of that as functions of standard ops.
_STANDARD_OPSET = 21
_OPERAND_DTYPES = {"int": "int64", "float": "float32", "bool": "bool"}
_LISTS = {"list[int]": "INTS", "list[float]": "FLOATS", "list[str]": "STRINGS", "list[bool]": "INTS"}
_OPTIONS = (
    "options = ort.SessionOptions()",
    "options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL",
)
_STEPS = (
    'session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])',
    "results = session.run(None, feeds)",
)


class OneNodeModel(NamedTuple):
    model: bytes
    feeds: dict[str, object]


class OnnxRuntime(Framework[OneNodeModel]):
    name, dialects = "onnxruntime", tuple(_DOMAINS)
    dtypes = (
        *("float32", "int64", "float64", "int32", "bool", "float16", "int16", "int8"),
        *("uint8", "uint16", "uint32", "uint64", "string"),
    )
    no_kernel = re.compile(
        r"NOT_IMPLEMENTED|No Op registered|ValidateOpsetForDomain|is under development|is deprecated"
        r"|unsupported (\w+ )*type|type.* not supported"
        r"|not currently registered",
        re.I,
    )

    def reason(self, error: str) -> str:
        text = super().reason(error).rpartition("Status Message: ")[2]
        # Leaves out the C++ file and function that an error comes from.
        return re.sub(r"/\S+:\d+ .*?\w\([^()]*\)( const)?( \[with [^]]*\])? |^.*?\] : \d+ : \w+ : ", "", text)

    def request(self, call: OpCall, data: Arguments) -> OneNodeModel:
        rule, signature = call.rule, call.rule.signature
        sized = self.short_name(rule) in self.quirks.sized
        feeds: dict[str, object] = {}
        inputs: list[onnx.ValueInfoProto] = []
        constants, ports = [], []
        for name in signature.operands:
            at = signature.positions[name]
            parameter, value = signature.parameters[at], data[at]
            if value is None or (isinstance(parameter, Attribute) and _usual(parameter, value)):
                ports.append("")
            elif isinstance(parameter, Attribute):
                constants.append(self._constant(call, parameter, value))
                ports.append(name)
            else:
                metas: list[AnyMeta] = leaves(call.arguments[at], (Meta, *CONTAINER_METAS))
                names = [f"{name}{k}" for k in range(len(metas))] if parameter.is_list else [name]
                feeds |= dict(zip(names, items_of(value) if parameter.is_list else [value], strict=True))
                types = [_type(meta, sized) for meta in metas]
                inputs += map(helper.make_value_info, names, types)
                ports += names
        outputs = _outputs(call)
        domain = _DOMAINS[rule.name.partition(".")[0]]
        node = helper.make_node(bare_name(rule), _trimmed(ports), _trimmed(outputs), domain=domain or None)
        for attribute, value in zip(signature.attributes, data[len(signature.inputs) :], strict=True):
            if not (
                attribute.name in signature.operands or attribute.counts_outputs or _usual(attribute, value)
            ):
                node.attribute.append(_attribute(attribute, value))
        typed = self.quirks.float_outputs.get(self.short_name(rule))
        results = [
            helper.make_value_info(name, _type(Meta(None, "float32")))
            if at == typed
            else helper.make_empty_tensor_value_info(name)
            for at, name in enumerate(outputs)
            if name
        ]
        model = helper.make_model(
            helper.make_graph([node], "one_node", inputs, results, constants),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*entry) for entry in _opsets(rule, domain).items()],
        )
        return OneNodeModel(model.SerializeToString(), feeds)

    def _constant(self, call: OpCall, parameter: Attribute, value: object) -> onnx.TensorProto:
        """An attribute that the node takes as an operand is an initializer, as it is in most models."""
        allowed = parameter.operand_dtypes
        dtype = _OPERAND_DTYPES.get(parameter.type.removeprefix("list[").rstrip("]"), "float32")
        # ONNX may tie its dtype to that of an input.
        tied = [meta.dtype for meta in leaves(call.arguments, Meta) if meta.dtype in (allowed or ())]
        dtype = tied[0] if tied and dtype == "int64" else dtype
        array = np.array(value, dtype if not allowed or dtype in allowed else allowed[0])
        if parameter.ranks == (1,):
            array = array.reshape(-1)
        return numpy_helper.from_array(array, parameter.name)

    def run(self, request: OneNodeModel) -> list[Returned]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(request.model, options, ["CPUExecutionProvider"])
        return [_result(value) for value in session.run(None, request.feeds)]

    def program(self, request: OneNodeModel) -> Program:
        """The model is given as its bytes, which are exact and need no onnx, and as text to read."""
        text = onnx.printer.to_text(onnx.load_from_string(request.model))
        # The header, the graph's signature and its body get a line each.
        parts = [re.sub(r"\n *", " ", part) for part in re.split(r"(?<=\n>\n)|(?=\{\n)", text.strip())]
        setup = [
            *("import numpy as np", "import onnxruntime as ort", ""),
            *[line for part in parts for line in comment(part)],
            f"model = {request.model!r}",
            *(
                "feeds = {",
                *[f"    {name!r}: {literal(value)}," for name, value in request.feeds.items()],
                "}",
            ),
        ]
        return Program([*setup, *_OPTIONS], _STEPS)


def _opsets(rule: Rule, domain: str) -> dict[str, int]:
    since = rule.spec.since
    if domain:
        return {"": _STANDARD_OPSET, domain: since}
    return {"": max(since, _OLDEST_OPSET) if rule.registry.find(rule.name, _OLDEST_OPSET) is rule else since}


def _usual(attribute: Attribute, value: object) -> bool:
    return value is None or (not isinstance(value, np.ndarray) and value == attribute.default)


def _trimmed(ports: list[str]) -> list[str]:
    return ports[: max([at + 1 for at, port in enumerate(ports) if port], default=0)]


def _outputs(call: OpCall) -> list[str]:
    """The node's outputs. A call that the rule refuses asks for those that are always there."""
    if call.outputs is not None:
        return ["" if meta is None else f"out{at}" for at, meta in enumerate(call.outputs)]
    pairs = zip(call.rule.signature.parameters, call.arguments, strict=True)
    counts = [
        value
        for parameter, value in pairs
        if getattr(parameter, "counts_outputs", False) and isinstance(value, int) and value
    ]
    always = sum(output.when is None for output in call.rule.spec.outputs.values())
    return [f"out{at}" for at in range(max(1, min(counts[0] if counts else always, MAX_ELEMENTS)))]


def _type(meta: AnyMeta, sized: bool = False) -> onnx.TypeProto:
    if isinstance(meta, SequenceMeta):
        return helper.make_sequence_type_proto(_type(Meta(None, meta.element.dtype)))
    if isinstance(meta, OptionalMeta):
        return helper.make_optional_type_proto(_type(meta.content))
    if isinstance(meta, MapMeta):
        if meta.values.dtype != "float32" or meta.keys.shape == (0,):
            raise UnsupportedError("onnxruntime's Python API takes only maps of float32 that are not empty")
        key, value = _type(meta.keys).tensor_type.elem_type, _type(Meta(None, meta.values.dtype))
        one = helper.make_map_type_proto(key, value)
        return one if meta.length is None else helper.make_sequence_type_proto(one)
    if meta.dtype not in OnnxRuntime.dtypes:
        raise UnsupportedError(f"{meta.dtype} cannot be passed to onnxruntime")
    shape = meta.static_shape and [size if sized else None for size in meta.static_shape]
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(numpy_dtype(meta.dtype)), shape)


def _attribute(attribute: Attribute, value: object) -> onnx.AttributeProto:
    if attribute.type in _LISTS:
        kind = getattr(onnx.AttributeProto, _LISTS[attribute.type])
        return helper.make_attribute(attribute.name, list(items_of(value)), attr_type=kind)
    makers: dict[str, Callable[..., object]] = {
        "tensor": numpy_helper.from_array,
        "type": _type,
        "bool": int,
        "float": float,
    }
    return helper.make_attribute(
        attribute.name, makers[attribute.type](value) if attribute.type in makers else value
    )


def _result(value: Any) -> Returned:
    if value is None or isinstance(value, list):
        return value and [_result(item) for item in value]
    if isinstance(value, dict):
        value = np.array(list(value.values()), np.float32)
    return Result(value.shape, dtype_name(value.dtype), value if value.size <= MAX_ELEMENTS else None)
