"""Reads the JSON programs of Paddle 3. A value is named %ID, after its id in the file."""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from infermeta.formats.limits import limit_nodes, limit_program, limit_rank
from infermeta.formats.literals import literal_constant
from infermeta.formats.ordering import defined_twice
from infermeta.formats.paddle.flow import Block, Flow, malformed_as_input_error
from infermeta.formats.paddle.weights import Weights
from infermeta.graph.model import AttributeValue, Constant, Graph, Node, Port, port_names
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.syntax.specs import backward_name
from infermeta.meta import Meta, raw_meta, static_numel
from infermeta.support.dtypes import Array
from infermeta.support.errors import InputError

Checked = TypeVar("Checked")
# A part of the file, whose form nothing has checked yet.
Json = Any
# The id of a value, or a name for a member of a vector that has none.
Variable = int | str

_DTYPES = {
    "0.t_bool": "bool",
    "0.t_ui8": "uint8",
    "0.t_bf16": "bfloat16",
    "0.t_index": "int64",
    "0.t_f8e4m3fn": "float8_e4m3fn",
    "0.t_f8e5m2": "float8_e5m2",
    **{f"0.t_i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"0.t_f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"0.t_c{bits}": f"complex{bits}" for bits in (64, 128)},
}
_PLAIN_ATTRIBUTES: dict[str, type[int | str]] = {
    **dict.fromkeys(("0.a_i32", "0.a_i64", "0.a_index"), int),
    **dict.fromkeys(("0.a_str", "0.a_tensorname", "1.a_layout"), str),
    "0.a_bool": bool,
}
# These say where and how an op ran, not what it computes.
_NO_MEANING = {
    *("struct_name", "place", "stop_gradient", "persistable", "trainable", "is_persistable", "op_role"),
    *("op_callstack", "op_namescope", "op_device", "chunk_id", "origin_id", "op_name", "is_inplace"),
    *("use_mkldnn", "use_onednn", "use_cudnn"),
}
_NOT_INFERRED = raw_meta((), "float32")
# An in-place op overwrites its first operand with its result, but for these.
_OVERWRITES = {"assign_out_": 1, "where_": 1}
# Of several results, NAME_out overwrites the operand NAME, but for these.
_OVERWRITE_SEVERAL = {
    "adadelta_": {0: 0, 1: 2, 2: 3, 3: 5},
    "average_accumulates_": {at: at + 1 for at in range(6)},
    "check_finite_and_unscale_": {0: 0},
    "coalesce_tensor_": {0: 0},
    "lamb_": {0: 0, 1: 3, 2: 4, 3: 5, 4: 6, 5: 7},
    "rmsprop_": {0: 0, 1: 3, 2: 1, 3: 5, 4: 6},
    "update_loss_scaling_": {0: 0, 1: 2, 2: 3, 3: 4},
}
# These have no form without the underscore.
_ONLY_IN_PLACE = {"exponential_"}
# These give a value a name, in this attribute. Where that is a saved variable's, they overwrite it.
_STORES = {"shadow_output": "output_name", "set_parameter": "parameter_name"}
# These never read what they overwrite, so their pure forms lack that operand.
_DESTINATION_ONLY = {"assign_out_": "assign", "assign_value_": "assign_value", "full_": "full"}


def read_graph(path: Path) -> Graph:
    limit_program(os.path.getsize(path))
    try:
        root = json.loads(path.read_bytes())
    except RecursionError:
        raise InputError("this JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"this JSON is cut off or damaged: {error}") from None
    if not isinstance(root, dict) or "program" not in root:
        raise InputError("this JSON is not a Paddle program, which has the keys base_code and program")
    reader = _Reader(path)
    with malformed_as_input_error(lambda: reader.at):
        return reader.read(root["program"]["regions"][0]["blocks"][0])


class _Reader:
    def __init__(self, path: Path) -> None:
        self.stored: dict[str, Meta] = {}
        self.defaults: dict[str, Meta] = {}
        self.in_place: dict[str, str] = {}
        self.top = Graph(
            path.stem, {}, [], [], stored=self.stored, defaults=self.defaults, in_place=self.in_place
        )
        self.flow = Flow(self.top)
        self.weights = Weights(path)
        # The members of each vector, and the variable that each in-place result shares.
        self.vectors: dict[Variable, Sequence[Variable]] = {}
        self.shared: dict[Variable, Variable] = {}
        # By its name among the weights, each saved variable and its first value.
        self.saved: dict[str, tuple[Variable, str]] = {}
        self.fetched: list[tuple[int, str]] = []
        self.metas: dict[object, Meta] = {}
        self.count = 0
        self.at = "the program"

    def read(self, block: Json) -> Graph:
        self._ops(block)
        self.top.outputs = [name for _, name in sorted(self.fetched, key=lambda fetch: fetch[0])]
        self.top.updates = self.flow.updates(self.saved)
        return self.top

    def _ops(self, block: Json) -> None:
        ops = _checked(block["ops"], list)
        limit_nodes(self.count + len(ops))
        # The first op that unpacks a vector gives its members their names.
        splits = {op["I"][0]["%"]: op for op in reversed(ops) if op["#"] == "0.split"}
        for op in ops:
            self.count += 1
            self.at = f"op number {self.count} ({str(op['#'])[:60]!r})"
            if op["#"] == "p" and _is_scheduled_rate(op):
                self._feed(_checked(op["A"][3], str), op["O"], True)
            elif op["#"] == "p":
                self._parameter(op["O"], op["A"][3], op.get("OA", [1])[0])
            else:
                self._op(op, splits)

    def _op(self, op: Json, splits: dict[int, Json]) -> None:
        kind = op["#"].partition(".")[2] or op["#"]
        operands = [_checked(operand["%"], int) for operand in op.get("I", ())]
        results, given = op.get("O", []), {each["N"]: each["AT"] for each in op.get("A", ())}
        found = {_checked(name, str): _attribute(given[name]) for name in given if name not in _NO_MEANING}
        attrs = {name: value for name, value in found.items() if value is not None}
        layer = _attribute(given["struct_name"]) if "struct_name" in given else ""
        name = f"{layer}{kind}%{results[0]['%']}" if results else f"{layer}{kind}"
        if op["#"] == "0.combine":
            self.vectors[results[0]["%"]] = operands
        elif op["#"] in ("0.split", "0.slice"):
            members = self.vectors[operands[0]]
            self._unpack(
                name, [members[_checked(attrs["index"], int)]] if kind == "slice" else members, results
            )
        elif kind in ("data", "feed"):
            self._feed(_checked(attrs["name"], str), results[0], _is_persistable(op))
        elif kind == "parameter":
            self._parameter(results[0], attrs["parameter_name"], True)
        elif kind == "fetch":
            self.fetched += [(_checked(attrs["col"], int), value) for value in self._flat(operands)]
            if results:
                self.shared[results[0]["%"]] = self.shared.get(operands[0], operands[0])
        elif kind == "yield":
            self.flow.graph.outputs += self._flat(operands)
        elif kind == "if":
            then, otherwise = map(self._region, op["regions"])
            self.flow.add_if(name, self._port(operands[0]), self._flat_results(results), then, otherwise)
        elif kind == "while":
            (body,) = map(self._region, op["regions"])
            self.flow.add_while(name, [*self._flat(operands)], self._flat_results(results), body)
        elif op["#"].startswith("1.") and kind.removesuffix("_").endswith("_grad"):
            backward = self._backward(kind.removesuffix("_"), len(operands), len(results))
            self._call(backward, name, operands, [self._result(each, splits) for each in results], attrs)
        elif kind in _STORES:
            if attrs.get(_STORES[kind]) in self.saved:
                self.flow.write(self.saved[str(attrs[_STORES[kind]])][0], self._value(operands[0]))
        else:
            self._call(kind, name, operands, [self._result(each, splits) for each in results], attrs)
            overwritten = _overwritten(kind, len(results), attrs) if kind.endswith("_") else {}
            for at, result in enumerate(results):
                if overwritten.get(at, len(operands)) < len(operands) and result["TT"]["#"] != "NULL":
                    self._overwrite(operands[overwritten[at]], result["%"])

    def _backward(self, kind: str, operands: int, results: int) -> str:
        """A program names no operand, so one of another version of Paddle could be taken for the wrong one."""
        entry = DEFAULT.backward_entry(f"paddle.{kind}")
        if entry is not None and (operands, results) != (len(entry.takes), len(entry.gives)):
            raise InputError(
                f"{self.at} has {operands} operands and {results} results, but in Paddle 3.3 it takes "
                f"{', '.join(entry.takes)} and gives {', '.join(entry.gives)}"
            )
        return backward_name(kind)

    def _call(
        self,
        kind: str,
        name: str,
        operands: Sequence[Variable],
        outputs: list[Port],
        attrs: dict[str, AttributeValue],
    ) -> None:
        # Paddle infers no type for scratch results, and saves them as scalars.
        for scratch in port_names(tuple(outputs[1:])):
            if self.stored.get(scratch) == _NOT_INFERRED:
                del self.stored[scratch]
        inputs = [self._port(operand) for operand in operands]
        if kind in _DESTINATION_ONLY:
            del inputs[_OVERWRITES.get(kind, 0)]
        op = "paddle." + _DESTINATION_ONLY.get(
            kind, kind if kind in _ONLY_IN_PLACE else kind.removesuffix("_")
        )
        self.flow.graph.nodes.append(Node(op, name, tuple(inputs), tuple(outputs), attrs))

    def _overwrite(self, operand: Variable, result: Variable) -> None:
        """Whoever reads the operand from here on gets the result."""
        if operand in self.vectors and result in self.vectors:
            for pair in zip(self.vectors[operand], self.vectors[result], strict=True):
                self._overwrite(*pair)
        elif operand:
            before = self._value(operand)
            self.in_place[f"%{result}"] = self.in_place.get(before, before)
            variable = self.shared[result] = self.shared.get(operand, operand)
            self.flow.write(variable, f"%{result}")

    def _port(self, operand: Variable) -> Port:
        if operand in self.vectors:
            return tuple(map(self._value, self.vectors[operand]))
        return self._value(operand) if operand else None

    def _value(self, operand: Variable) -> str:
        return self.flow.value(self.shared.get(operand, operand)) or f"%{operand}"

    def _flat(self, operands: list[int]) -> list[str]:
        return port_names(tuple(map(self._port, operands)))

    def _flat_results(self, results: Json) -> list[Port]:
        ports = [self._result(each, {}) for each in results]
        return [name for port in ports for name in (port if isinstance(port, tuple) else (port,))]

    def _result(self, result: Json, splits: dict[int, Json]) -> Port:
        number, described = _checked(result["%"], int), result["TT"]
        if described["#"] == "NULL":
            return None
        if described["#"] != "0.t_vec":
            return self._define(number, described)
        members: list[tuple[Variable, Json]]
        if number in splits:
            members = [(_checked(each["%"], int), each["TT"]) for each in splits[number]["O"]]
        else:
            members = [(f"{number}[{index}]", each) for index, each in enumerate(described["D"])]
        self.vectors[number] = [member for member, _ in members]
        return tuple(self._define(*member) for member in members)

    def _define(self, variable: Variable, described: Json) -> str:
        name = self.flow.write(variable, f"%{variable}")
        meta = self._meta(described)
        if meta.shape is not None:
            self.stored[name] = meta
        return name

    def _unpack(self, name: str, members: Sequence[Variable], results: Json) -> None:
        for member, result in zip(members, results, strict=True):
            if member != result["%"]:
                self._call("assign", name, [member], [self._result(result, {})], {})

    def _feed(self, name: str, result: Json, is_persistable: bool) -> None:
        """A persistable value, such as an optimizer's state, is saved with the weights. A caller may replace it."""
        if name in self.top.inputs or name in self.top.constants:
            raise defined_twice(name)
        value, meta = self.flow.write(result["%"], name), self._meta(result["TT"])
        if is_persistable and static_numel(meta) is not None:
            self.top.constants[value], self.defaults[value] = self.weights.state(name, meta), meta
            self.saved[name] = result["%"], value
        else:
            self.top.inputs[value] = meta

    def _parameter(self, result: Json, name: object, persistable: bool) -> None:
        value, meta = f"%{_checked(result['%'], int)}", self._meta(result["TT"])
        if value in self.top.constants:
            raise defined_twice(value)
        self.flow.blocks[0].written[result["%"]] = value
        if persistable:
            self.top.constants[value] = self.weights.parameter(_checked(name, str), meta)
            # Two ops that name one parameter stand for one variable.
            self.shared[result["%"]], _ = self.saved.setdefault(str(name), (result["%"], value))
        else:
            # What is not saved is scratch space, such as a dropout state.
            self.top.constants[value] = Constant(meta, partial(_zeros, meta))

    def _region(self, region: Json) -> Block:
        at = self.at
        with self.flow.block(str(region.get("#", ""))) as inner:
            for block in region["blocks"][:1]:
                for argument in block.get("args", ()):
                    number = _checked(argument["#"], int)
                    inner.graph.inputs[self.flow.write(number, f"%{number}")] = self._meta(argument["TT"])
                self._ops(block)
        self.at = at
        return inner

    def _meta(self, described: Json) -> Meta:
        if described["#"] != "0.t_dtensor":
            return raw_meta(None, None)
        key = described["D"][0]["#"], *described["D"][1]
        if key not in self.metas:
            limit_rank(len(key) - 1)
            self.metas[key] = raw_meta(
                tuple(max(_checked(dim, int), -1) for dim in key[1:]), _DTYPES.get(key[0])
            )
        return self.metas[key]


def _is_persistable(op: Json) -> bool:
    flags = [_attribute(each["AT"]) for each in op.get("OA", ()) if each["N"] == "persistable"]
    return flags == [(True,)]


def _is_scheduled_rate(op: Json) -> bool:
    """Paddle saves a scheduler's learning rate as a parameter: a trainable scalar with no gradient or clipping."""
    return bool(op["A"][2] == 0 and op.get("OA") == [1, 1, 1] and op["O"]["TT"]["D"][1] == [])


def _overwritten(kind: str, results: int, attrs: dict[str, AttributeValue]) -> dict[int, int]:
    """By position, the operand that each result of an in-place op overwrites."""
    if results == 1:
        return {0: _OVERWRITES.get(kind, 0)}
    rule = DEFAULT.find(f"paddle.{kind.removesuffix('_')}")
    if kind in _OVERWRITE_SEVERAL or rule is None or attrs.get("is_test"):
        return _OVERWRITE_SEVERAL.get(kind, {})
    operands = [f"{name}_out" for name in rule.signature.operands]
    return {at: operands.index(name) for at, name in enumerate(rule.output_names) if name in operands}


def _zeros(meta: Meta) -> Array:
    if static_numel(meta) is None:
        raise InputError(f"a parameter of the type {meta} is not saved, so the program cannot be run")
    return literal_constant(meta.static_shape or (), str(meta.dtype), [0]).read()


def _checked(value: object, kind: type[Checked]) -> Checked:
    is_too_long = isinstance(value, int) and not -(1 << 63) <= value < 1 << 63
    if type(value) is not kind or is_too_long:
        raise TypeError(f"expected {kind.__name__}, not {repr(value)[:40]}")
    return value


def _attribute(attribute: Json) -> "AttributeValue | None":
    """None for an attribute that has no value, or none that a rule could take."""
    kind, data = attribute["#"], attribute.get("D")
    if kind in _PLAIN_ATTRIBUTES:
        return _checked(data, _PLAIN_ATTRIBUTES[kind])
    if kind in ("0.a_f32", "0.a_f64"):
        return float(attribute.get("VD", data))
    if kind == "0.a_array" and all(item["#"] in ("0.a_c64", "0.a_c128") for item in data):
        # A rule takes a complex number as its two parts.
        return tuple([float(part) for item in data for part in (item["D"][0], item["D"][1])])
    if kind == "0.a_array":
        items = tuple([item for item in map(_attribute, data) if item is not None])
        return items if len(items) == len(data) else None
    if kind == "1.a_intarray":
        return tuple(_checked(item, int) for item in data)
    if kind == "1.a_dtype":
        return None if data.startswith("Undefined") else data
    if kind == "1.a_scalar" and isinstance(data[1], int | float):
        return data[1]
    return None
