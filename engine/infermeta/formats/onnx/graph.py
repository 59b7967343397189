"""Reads an ONNX model. Functions are inlined, and no two values anywhere in the result share a name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import Message

from infermeta.formats.limits import limit_nesting, limit_nodes
from infermeta.formats.onnx.file import parse_model
from infermeta.formats.onnx.messages import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
)
from infermeta.formats.onnx.tensors import Tensors
from infermeta.formats.onnx.types import input_metas, shared_axes, type_meta
from infermeta.formats.ordering import defined_twice
from infermeta.formats.wire import text
from infermeta.graph.model import AttributeValue, Constant, Graph, Node
from infermeta.meta import AnyMeta, Meta
from infermeta.support.errors import InputError
from infermeta.support.long_list import plain_list

_INT, _INTS, _FLOAT, _FLOATS = (
    AttributeProto.INT,
    AttributeProto.INTS,
    AttributeProto.FLOAT,
    AttributeProto.FLOATS,
)
_TENSOR = AttributeProto.TENSOR
# Before opset 6, many ops have this attribute. It bears on no result.
_IN_PLACE_HINT = "consumed_inputs"
# The other attribute types, with the field that holds each.
_FIELDS = {
    AttributeProto.STRING: "s",
    AttributeProto.STRINGS: "strings",
    _TENSOR: "t",
    AttributeProto.TENSORS: "tensors",
    AttributeProto.GRAPH: "g",
    AttributeProto.GRAPHS: "graphs",
    AttributeProto.TYPE_PROTO: "tp",
    AttributeProto.TYPE_PROTOS: "type_protos",
    AttributeProto.SPARSE_TENSOR: "sparse_tensor",
    AttributeProto.SPARSE_TENSORS: "sparse_tensors",
    _INT: "i",
    _INTS: "ints",
    _FLOAT: "f",
    _FLOATS: "floats",
}
# The domains whose schemas onnx.checker holds a node to.
_STANDARD = ("", "ai.onnx", "ai.onnx.ml")
# The attributes of Constant that are not tensors, with their element type and the field for their elements.
_LITERALS = {
    **dict.fromkeys(("value_float", "value_floats"), (TensorProto.FLOAT, "float_data")),
    **dict.fromkeys(("value_int", "value_ints"), (TensorProto.INT64, "int64_data")),
    **dict.fromkeys(("value_string", "value_strings"), (TensorProto.STRING, "string_data")),
}


@dataclass(slots=True)
class _Scope:
    """How the nodes of one graph or function body are to be read."""

    opsets: dict[str, int]
    names: dict[str, str | None] = field(default_factory=dict)
    # The attributes that a function was called with, each with the scope that it was written in.
    arguments: dict[str, tuple[AttributeProto, "_Scope"]] = field(default_factory=dict)
    # The function calls that lead here, and the sub-graph attributes since the last of them.
    prefix: str = ""
    within: str = ""

    def renamed(self, name: str) -> str:
        return self.names.get(name) or name


class _Call(NamedTuple):
    """A node that calls a function."""

    name: str
    inputs: list[str | None]
    outputs: list[str | None]


def read_graph(path: Path) -> Graph:
    return ModelReader(parse_model(path), path).read()


class ModelReader:
    def __init__(self, model: ModelProto, path: Path) -> None:
        self.model = model
        self.path = path
        self.tensors = Tensors(path)
        self.functions = {(_domain(each.domain), each.name, each.overload): each for each in model.functions}
        # The graphs outside functions, with the new name of each value that needed one.
        self.renamed: list[tuple[GraphProto, dict[str, str | None]]] = []
        self._taken: dict[str, int] = {}
        self._stored: dict[bytes, AnyMeta] = {}
        self._sizes: dict[int, int | None] = {}
        self._depth = 0
        self._inlined = 0

    def read(self) -> Graph:
        proto = self.model.graph
        if self.functions:
            limit_nodes(self._size(proto.node, 0))
        graph = self._graph(proto, _Scope(_opsets(self.model)))
        graph.name = self.path.stem
        graph.shared_axes = shared_axes(proto.input, proto.output)
        return graph

    def _graph(self, proto: GraphProto, scope: _Scope) -> Graph:
        if not scope.prefix:
            self.renamed.append((proto, scope.names))
        rename = scope.renamed
        graph = Graph(text(proto.name), {}, [], [text(rename(each.name)) for each in proto.output])
        for tensor in proto.initializer:
            name = tensor.name
            _define(graph, rename(name), self.tensors.constant(tensor, name))
        for sparse in proto.sparse_initializer:
            name = sparse.values.name
            _define(graph, rename(name), self.tensors.sparse_constant(sparse, name))
        # Before IR version 4, every initializer had to be listed as an input, and none could be replaced.
        has_defaults = not self._depth and self.model.ir_version >= 4
        fed = [each for each in proto.input if has_defaults or rename(each.name) not in graph.constants]
        types = [each.type for each in fed]
        graph.defaults = defaults = dict[str, AnyMeta]()
        for each, meta in zip(fed, map(type_meta, types) if self._depth else input_metas(types), strict=True):
            name = text(rename(each.name))
            if name in graph.inputs:
                raise defined_twice(name)
            (defaults if name in graph.constants else graph.inputs)[name] = meta
        graph.stored = self._claims([*proto.value_info, *proto.output], scope)
        self._nodes(proto.node, scope, graph)
        _require_text(graph)
        return graph

    def _claims(self, infos: list[ValueInfoProto], scope: _Scope) -> dict[str, Meta]:
        claims = {}
        for info in infos:
            name, proto = info.name, info.type
            key = proto.SerializeToString()
            meta = self._stored.get(key)
            if meta is None:
                meta = self._stored[key] = type_meta(proto)
            if type(meta) is Meta and (meta.dtype is not None or meta.shape is not None):
                claims[scope.renamed(name)] = meta
        return claims

    def _nodes(self, protos: Sequence[NodeProto], scope: _Scope, graph: Graph) -> None:
        limit_nodes(len(protos))
        ops: dict[tuple[str, str], tuple[str, int | None]] = {}
        names, nodes = scope.names, graph.nodes
        for index, proto in enumerate(protos):
            kind = proto.domain, proto.op_type
            inputs, outputs = proto.input[:], proto.output[:]
            if names or "" in inputs or "" in outputs:
                inputs = [names.get(name, name) or None for name in inputs]
                outputs = [names.get(name, name) or None for name in outputs]
            if kind not in ops:
                ops[kind] = self._op(*kind, scope)
            op, version = ops[kind]
            if op == "onnx.Constant":
                self._constant(proto, outputs, scope, graph)
                continue
            name = proto.name or f"{scope.within}{kind[1]}_{index}"
            if scope.prefix:
                name = scope.prefix + text(name)
            if self.functions and (function := self._function(proto)) is not None:
                self._inline(function, _Call(name, inputs, outputs), proto, scope, graph)
                continue
            attributes = proto.attribute
            attrs = self._attrs(attributes, scope, name) if attributes else {}
            nodes.append(Node(op, name, tuple(inputs), tuple(outputs), attrs, version, kind[0] in _STANDARD))

    def _op(self, domain: str, op_type: str, scope: _Scope) -> tuple[str, int | None]:
        domain = _domain(domain)
        if not domain and "" not in scope.opsets:
            raise InputError("the model names no opset for its ops; the file may be cut off")
        return f"{domain.replace('.', '_') or 'onnx'}.{text(op_type)}", scope.opsets.get(domain)

    def _attrs(
        self, attributes: Iterable[AttributeProto], scope: _Scope, node: str
    ) -> dict[str, AttributeValue]:
        attrs: dict[str, AttributeValue] = {}
        for attribute in attributes:
            name, home = text(attribute.name), scope
            if name == _IN_PLACE_HINT and scope.opsets.get("", 1) < 6:
                continue
            if scope.prefix and attribute.ref_attr_name:
                if attribute.ref_attr_name not in scope.arguments:
                    continue
                attribute, home = scope.arguments[attribute.ref_attr_name]
            kind = attribute.type
            if kind == _INT:
                attrs[name] = attribute.i
            elif kind == _INTS:
                attrs[name] = plain_list(attribute.ints[:])
            else:
                attrs[name] = self._attr(attribute, home, f"{node}/{name}")
        return attrs

    def _attr(self, attribute: AttributeProto, scope: _Scope, label: str) -> AttributeValue:
        # The first version of the format did not state an attribute's type.
        held = _FIELDS.get(attribute.type) or next(
            (entry.name for entry, _ in attribute.ListFields() if entry.name in _FIELDS.values()), None
        )
        if held is None:
            raise InputError(f"the attribute {label!r} has no value")
        content = getattr(attribute, held)
        if held in ("floats", "ints"):
            return plain_list(content[:])
        if held == "strings":
            return plain_list([item.decode(errors="replace") for item in content])
        if held.endswith("s") and held != "s":
            return tuple([self._item(item, scope, label) for item in content])
        return self._item(content, scope, label)

    def _item(self, item: float | bytes | Message, scope: _Scope, label: str) -> AttributeValue:
        if isinstance(item, int | float):
            return item
        if isinstance(item, bytes):
            return item.decode(errors="replace")
        kind = item.DESCRIPTOR.name
        if kind == "TensorProto":
            return self.tensors.constant(item, label)
        if kind == "SparseTensorProto":
            return self.tensors.sparse_constant(item, label)
        if kind == "TypeProto":
            return type_meta(item)
        names = {name: self._fresh(name, scope.prefix) for name in _defined_in(item)}
        self._enter(item.node)
        within = f"{label.removeprefix(scope.prefix)}/"
        graph = self._graph(item, replace(scope, names=scope.names | names, within=within))
        self._depth -= 1
        return graph

    def _constant(self, proto: NodeProto, outputs: list[str | None], scope: _Scope, graph: Graph) -> None:
        attributes = proto.attribute
        if len(outputs) != 1 or not outputs[0]:
            raise InputError(f"the Constant node {proto.name!r} must have one output")
        name = outputs[0]
        if len(attributes) == 1 and not scope.prefix and (attribute := attributes[0]).type == _TENSOR:
            _define(graph, name, self.tensors.constant(attribute.t, name))
            return
        attrs = list(self._attrs(attributes, scope, name).items())
        key, value = attrs[0] if len(attrs) == 1 else ("", None)
        if key in _LITERALS:
            shape, elements = ([len(value)], value) if isinstance(value, tuple) else ([], [value])
            if all(type(each).__name__[:3] == key[6:9] for each in elements):
                data_type, holder = _LITERALS[key]
                tensor = TensorProto(data_type=data_type, dims=shape)
                stored = [each.encode() if isinstance(each, str) else each for each in elements]
                getattr(tensor, holder).extend(stored)
                value = self.tensors.constant(tensor, name)
        if not isinstance(value, Constant):
            raise InputError(f"the Constant node that defines {name!r} must have exactly one value")
        _define(graph, name, value)

    def _function(self, proto: NodeProto) -> FunctionProto | None:
        return self.functions.get((_domain(proto.domain), proto.op_type, proto.overload))

    def _size(self, protos: Sequence[NodeProto], depth: int) -> int:
        """How many nodes these become once their functions are inlined."""
        limit_nesting(depth)
        count = len(protos)
        for proto in protos:
            count += sum(self._size(each.g.node, depth + 1) for each in proto.attribute if each.HasField("g"))
            if (function := self._function(proto)) is None:
                continue
            key = id(function)
            if key not in self._sizes:
                self._sizes[key] = None
                self._sizes[key] = self._size(function.node, depth + 1)
            if (size := self._sizes[key]) is None:
                raise InputError(f"the function {function.name!r} calls itself, which ONNX does not allow")
            count += size
        return count

    def _inline(
        self, function: FunctionProto, call: _Call, proto: NodeProto, scope: _Scope, graph: Graph
    ) -> None:
        if len(call.inputs) > len(function.input) or len(call.outputs) > len(function.output):
            raise InputError(
                f"node {call.name!r} has more inputs or outputs than its function {function.name!r}"
            )
        prefix = f"{text(call.name)}/"
        inner = _Scope(scope.opsets | _opsets(function), dict.fromkeys(function.input), {}, prefix)
        names = inner.names
        names.update(zip(function.input, call.inputs, strict=False))
        copies = []
        for formal, actual in zip(function.output, call.outputs, strict=False):
            if actual is not None and names.setdefault(formal, actual) != actual:
                copies.append(Node("onnx.Identity", f"{prefix}{formal}", (names[formal],), (actual,)))
        # A body sees nothing of its caller, so even a name that it fails to define must not reach out.
        for node in function.node:
            for name in (*node.input, *node.output):
                if name and name not in names:
                    names[name] = self._fresh(name, prefix)
        inner.arguments = {each.name: (each, inner) for each in function.attribute_proto}
        for each in proto.attribute:
            if not each.ref_attr_name:
                inner.arguments[each.name] = each, scope
            elif each.ref_attr_name in scope.arguments:
                inner.arguments[each.name] = scope.arguments[each.ref_attr_name]
        self._enter(function.node)
        self._nodes(function.node, inner, graph)
        self._depth -= 1
        graph.nodes += copies

    def _enter(self, protos: Sequence[NodeProto]) -> None:
        self._depth += 1
        self._inlined += len(protos)
        limit_nesting(self._depth)
        limit_nodes(self._inlined)

    def _fresh(self, name: str, prefix: str) -> str:
        """Sub-graphs may reuse a name, and each call of a function needs its own."""
        if not self._taken:
            self._taken = dict.fromkeys(["", *_defined_in(self.model.graph)], 1)
        chosen = stem = prefix + text(name)
        while chosen in self._taken:
            self._taken[stem] += 1
            chosen = f"{stem}#{self._taken[stem]}"
        self._taken[chosen] = 1
        return chosen


def _define(graph: Graph, name: str, constant: Constant) -> None:
    if graph.constants.setdefault(name, constant) is not constant:
        raise defined_twice(name)


def _defined_in(proto: GraphProto) -> Iterable[str]:
    names = [each.name for group in (proto.input, proto.initializer) for each in group]
    names += [sparse.values.name for sparse in proto.sparse_initializer]
    for node in proto.node:
        names += node.output[:]
    return dict.fromkeys(filter(None, names))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else text(name)


def _opsets(proto: ModelProto | FunctionProto) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in proto.opset_import}


def _require_text(graph: Graph) -> None:
    names: list[object] = [*graph.constants, *graph.stored]
    for node in graph.nodes:
        names += node.inputs + node.outputs
        names.append(node.name)
    if bytes in set(map(type, names)):
        text(next(name for name in names if isinstance(name, bytes)))
