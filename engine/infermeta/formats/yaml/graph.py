"""Reads a graph that a person wrote. Every error has its file, line and column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from infermeta.formats.literals import literal_constant
from infermeta.formats.ordering import WiringError, put_in_order
from infermeta.formats.recognise import NOT_A_MODEL
from infermeta.formats.yaml.schema import Body, Call, GraphFile, Tensor
from infermeta.graph.model import Constant, Graph, Node, Port, port_names
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.meta import Meta, parse_meta, raw_meta, static_numel
from infermeta.support.errors import InputError, did_you_mean
from infermeta.support.yaml_document import Data, Document, Keys, YamlError, plain_value, read_yaml

Item = TypeVar("Item")

_EXPECTED = {
    "inputs": "write a graph's inputs like `x: float32[n, 4]`, and a node's like [x, w]",
    "constants": "write a constant like `w: float32[4, 2]` or `shape: int64[2] = [0, -1]`",
    "outputs": "write the outputs like [y, z]",
    "nodes": "write a list of nodes, each like `- {op: onnx.Relu, inputs: [x], outputs: [y]}`",
    "attrs": "write attributes like {axis: 1, pads: [0, 0]}",
    "format": "this version reads `format: 1`",
}


def json_schema() -> dict[str, object]:
    """The JSON Schema of a YAML graph, for editors."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **GraphFile.model_json_schema()}


def read_graph(path: Path) -> Graph:
    document = read_yaml(path)
    data = document.data
    if isinstance(data, dict) and "dialect" in data:
        raise InputError("this is a rule file, not a model; pass it with --rules")
    if not isinstance(data, dict) or not data.keys() & GraphFile.model_fields.keys():
        raise InputError(f"{NOT_A_MODEL}, which has the keys format, inputs, nodes and outputs")
    try:
        file = GraphFile.model_validate(data)
    except ValidationError as error:
        raise _schema_error(document, error) from None
    reader = _Reader(document, file.opset)
    graph = reader.graph(file, ())
    graph.name = path.stem
    try:
        put_in_order(graph)
    except WiringError as error:
        keys = reader.reads.get((error.node, error.value), reader.places[error.node])
        raise document.error(keys, str(error)) from None
    return graph


class _Reader:
    def __init__(self, document: Document, opset: int | None) -> None:
        self.document = document
        self.opset = opset
        self.defined: dict[str, int] = {}
        self.places: dict[Node | None, Keys] = {None: ()}
        self.reads: dict[tuple[Node | None, str], Keys] = {}

    def graph(self, body: Body, keys: Keys) -> Graph:
        graph = Graph("", {}, [], _listed(body.outputs))
        for name, given in body.inputs.items():
            with self._at(self._define(name, keys + ("inputs", name))):
                graph.inputs[name] = _input(given, is_top=not keys)
        for name, given in body.constants.items():
            with self._at(self._define(name, keys + ("constants", name))):
                graph.constants[name] = _constant(given, name)
        graph.nodes = [self._node(call, keys + ("nodes", index)) for index, call in enumerate(body.nodes)]
        for index, name in enumerate(graph.outputs):
            self.reads[None, name] = keys + ("outputs", index)
        return graph

    def _node(self, call: Call, keys: Keys) -> Node:
        name = call.name or f"{self.document.path.name}:{self.document.place(keys)[0]}"
        node = Node(call.op, name, (), (), {}, self.opset if call.op.startswith("onnx.") else None)
        if isinstance(call.inputs, dict) and node.op.endswith("_grad") and DEFAULT.find(node.op):
            rule = DEFAULT.called(node.op, [*call.inputs, *call.attrs])
            node.op = node.op if rule is DEFAULT.find(node.op) else rule.name
        self._check_names(call, node, keys)
        for attr, given in call.attrs.items():
            if isinstance(given, Body):
                node.attrs[attr] = self.graph(given, keys + ("attrs", attr))
            elif isinstance(given, Tensor):
                with self._at(keys + ("attrs", attr)):
                    node.attrs[attr] = _constant(given, attr)
            elif given is not None:
                node.attrs[attr] = tuple(given) if isinstance(given, list) else given
        inputs, outputs = self._ports(call, node, keys, "inputs"), self._ports(call, node, keys, "outputs")
        node.inputs, node.outputs = tuple(inputs.values()), tuple(outputs.values())
        for key, port in inputs.items():
            self.reads.update({(node, value): keys + ("inputs", key) for value in port_names((port,))})
        for key, port in outputs.items():
            for value in port_names((port,)):
                self._define(value, keys + ("outputs", key), key=False)
        self.places[node] = keys
        return node

    def _check_names(self, call: Call, node: Node, keys: Keys) -> None:
        """An op that is like no other is left to the checker, which warns that it has no rule."""
        rule = DEFAULT.find(node.op, node.version)
        if rule is None:
            if _is_misspelt(node.op):
                self._rule(node, keys)
            return
        known = [attribute.name for attribute in rule.signature.attributes]
        self._known(call.attrs, known, keys + ("attrs",), f"{node.op} has no attribute")

    def _rule(self, node: Node, keys: Keys) -> Rule:
        with self._at(keys + ("op",)):
            return DEFAULT.rule(node.op, node.version)

    def _known(self, names: Iterable[str], known: list[str], keys: Keys, complaint: str) -> None:
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or f"; it has {', '.join(known) or 'none'}"
                raise self.document.error(keys + (name,), f"{complaint} {name}{hint}", key=True)

    def _ports(self, call: Call, node: Node, keys: Keys, side: str) -> dict[str | int, Port]:
        """The ports in the op's order, each under its key in the file."""
        given = getattr(call, side)
        if isinstance(given, dict):
            rule = self._rule(node, keys)
            order = rule.signature.operands if side == "inputs" else rule.output_names
            self._known(given, order, keys + (side,), f"{node.op} has no {side[:-1]}")
            given = {name: given.get(name) for name in order[: max(map(order.index, given), default=-1) + 1]}
        else:
            given = dict(enumerate(_listed(given)))
        return {key: tuple(port) if isinstance(port, list) else port for key, port in given.items()}

    def _define(self, name: str, keys: Keys, key: bool = True) -> Keys:
        if name in self.defined:
            message = f"the value {name!r} is defined twice (first on line {self.defined[name]}); rename one"
            raise self.document.error(keys, message, key)
        self.defined[name] = self.document.place(keys, key)[0]
        return keys

    @contextmanager
    def _at(self, keys: Keys) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.document.error(keys, str(error)) from None


def _is_misspelt(op: str) -> bool:
    dialect, dot, name = op.partition(".")
    given, known = dialect, DEFAULT.dialects()
    if dialect in known:
        given, known = name, [other.partition(".")[2] for other in DEFAULT.names("ops", dialect)]
    return not dot or bool(get_close_matches(given.lower(), [each.lower() for each in known], cutoff=0.75))


def _listed(given: Item | list[Item]) -> list[Item]:
    return given if isinstance(given, list) else [given]


def _input(given: str | Tensor | None, is_top: bool) -> Meta:
    if given is None:
        if is_top:
            raise InputError("this input has no type; write it like float32[n, 4]")
        return raw_meta(None, None)
    meta, elements = _tensor(given)
    if elements is not None:
        raise InputError("an input has no elements; move it to constants")
    return meta


def _constant(given: str | Tensor, name: str) -> Constant:
    meta, elements = _tensor(given)
    if static_numel(meta) is None or meta.dtype is None:
        raise InputError(
            "a constant needs a dtype and a size for each dim; make it an input to name its dims"
        )
    if elements is not None:
        return literal_constant(meta.static_shape or (), meta.dtype, elements)
    return Constant(meta, partial(_no_elements, name, meta))


def _no_elements(name: str, meta: Meta) -> NoReturn:
    raise InputError(f"the constant {name!r} has no elements; to run it, write it like {meta} = 0.5")


def _tensor(given: str | Tensor) -> tuple[Meta, Sequence[object] | None]:
    if isinstance(given, str):
        head, equals, data = given.partition("=")
        elements = [plain_value(part) for part in re.findall(r"[^\s,\[\]]+", data)]
        return parse_meta(head.strip()), elements if equals else None
    if given.value is None:
        return Meta(given.shape, given.dtype), None
    shape = []
    level: list[object] = [given.value]
    while level and len(rows := [each for each in level if isinstance(each, list)]) == len(level):
        if len({len(row) for row in rows}) > 1:
            raise InputError("the rows of this value differ in length")
        shape.append(len(rows[0]))
        level = [each for row in rows for each in row]
    return Meta(shape if given.shape is None else given.shape, given.dtype), level


def _schema_error(document: Document, error: ValidationError) -> YamlError:
    """Each arm of a union reports its own failure. The one that got furthest into the data is meant."""
    found = [(_keys_in(document.data, each["loc"]), each) for each in error.errors(include_url=False)]
    first = found[0][0]
    same_place = [(keys, each) for keys, each in found if keys[: len(first)] == first]
    keys, detail = max(same_place, key=lambda pair: (len(pair[0]), _rank(pair[1])))
    if detail["type"] == "unknown_key":
        return document.error(keys + (detail["ctx"]["key"],), detail["msg"], key=True)
    if detail["type"] == "missing":
        key = detail["loc"][-1]
        return document.error(keys, f"the key {key} is missing" + "; add `format: 1`" * (key == "format"))
    section = next((key for key in reversed(keys) if key in _EXPECTED), None)
    mend = _EXPECTED[str(section)] if section and keys[-1] not in ("op", "name") else detail["msg"].lower()
    return document.error(keys, f"{repr(detail['input'])[:60]} does not fit here; {mend}")


def _rank(detail: ErrorDetails) -> int:
    if detail["type"] == "unknown_key":
        return 2 if "did you mean" in detail["msg"] else 1
    return 3 if detail["type"] == "missing" else 0


def _keys_in(data: Data, location: Keys) -> Keys:
    """Pydantic's locations also name the arms of unions, which the file does not have."""
    keys: list[str | int] = []
    for key in location:
        children = dict(enumerate(data)) if isinstance(data, list) else data
        if isinstance(children, dict) and key in children:
            keys.append(key)
            data = children[key]
    return tuple(keys)
