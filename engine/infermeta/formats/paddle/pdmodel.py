"""Reads the .pdmodel programs of Paddle 1 and 2 as today's ops. A value has the name of its variable."""

from collections.abc import Hashable
from pathlib import Path

from infermeta.formats.literals import literal_constant
from infermeta.formats.ordering import defined_twice
from infermeta.formats.paddle.flow import Block, Flow, malformed_as_input_error
from infermeta.formats.paddle.pdmodel_file import OldBlock, OldOp, parse_program
from infermeta.formats.paddle.pdmodel_forms import Form, attributes, choose_form
from infermeta.formats.paddle.weights import Weights
from infermeta.graph.model import AttributeValue, Graph, Node, Port
from infermeta.meta import Meta
from infermeta.support.errors import InputError

# An op that the table does not cover keeps its old name and slots, apart from today's op of that name.
_UNMAPPED_DIALECT = "paddle_old"


def read_graph(path: Path) -> Graph:
    reader = _Reader(path, parse_program(path))
    with malformed_as_input_error(lambda: reader.at):
        return reader.read()


class _Reader:
    def __init__(self, path: Path, blocks: list[OldBlock]) -> None:
        self.blocks = blocks
        self.stored: dict[str, Meta] = {}
        self.top = Graph(path.stem, {}, [], [], stored=self.stored)
        self.flow = Flow(self.top)
        self.weights = Weights(path)
        self.declared: dict[str, Meta] = {
            name: meta for block in blocks for name, meta in block.tensors.items()
        }
        self.entered: set[int] = set()
        self.fetched: list[tuple[int, str]] = []
        # For a variable that only one branch defines: its `if` and both branches.
        self.branches: dict[Hashable, tuple[Node, Block, Block]] = {}
        self.at = "the program"

    def read(self) -> Graph:
        block = self.blocks[0]
        saved = {name: (name, self._write(name)) for name in block.saved}
        for name, (_, value) in saved.items():
            self.top.constants[value] = self.weights.parameter(name, block.tensors[name])
        for op in sorted((op for op in block.ops if op.type == "feed"), key=lambda op: op.whole("col")):
            (name,) = op.outputs["Out"]
            if self.flow.value(name) is not None:
                raise defined_twice(name)
            self.top.inputs[self._write(name)] = self.declared[name]
        self._ops(0)
        if not self.fetched:
            raise InputError("the program fetches nothing: it is cut off, or was not saved for inference")
        self.top.outputs = [name for _, name in sorted(self.fetched, key=lambda fetch: fetch[0])]
        self.top.updates = self.flow.updates(saved)
        return self.top

    def _ops(self, number: int) -> None:
        if number in self.entered or number < 0:
            raise InputError(f"{self.at} names block {number}, which is not its own")
        self.entered.add(number)
        for name, element in self.blocks[number].arrays.items():
            if self.flow.value(name) is None:
                attrs: dict[str, AttributeValue] = {"dtype": element.dtype} if element.dtype else {}
                self._add("paddle.create_array", name, [], [self._write(name)], attrs)
        ops, position = self.blocks[number].ops, 0
        while position < len(ops):
            op = ops[position]
            self.at = f"op number {position + 1} ({op.type[:60]!r}) of block {number}"
            position += 1
            if op.type == "conditional_block":
                position += self._branch(op, ops[position : position + 2])
            elif op.type == "select_input":
                self._select(op)
            elif op.type == "while":
                self._loop(op)
            elif op.type == "fetch":
                self.fetched.append((op.whole("col"), self._read(op.inputs["X"][0])))
            elif op.type != "feed":
                self._op(op)

    def _op(self, op: OldOp) -> None:
        form = choose_form(op)
        if form is None:
            inputs = [self._port(op.inputs[slot]) for slot in sorted(op.inputs)]
            outputs = [self._results(op.outputs[slot]) for slot in sorted(op.outputs)]
            self._add(f"{_UNMAPPED_DIALECT}.{op.type}", _name(op), inputs, outputs, op.attrs)
            return
        inputs, attrs = self._arguments(form, op)
        outputs = [
            self._results(op.outputs.get(slot.removesuffix("*"), []), slot.endswith("*"))
            for slot in form.outputs
        ]
        self._add(f"paddle.{form.op}", _name(op), inputs, outputs, attrs)

    def _arguments(self, form: Form, op: OldOp) -> tuple[list[Port], dict[str, AttributeValue]]:
        inputs = [
            self._step(form.first, op) if form.first and slot == "_" else self._slot(op, slot)
            for slot in form.inputs
        ]
        attrs = attributes(form, op, self.declared)
        if form.aligned:
            self._align(op, inputs)
        fed = {
            name: next(filter(None, (self._slot(op, s) for s in slots)), None)
            for name, slots in form.fed.items()
        }
        if any(fed.values()):
            for name, port in fed.items():
                value = attrs.pop(name, None)
                inputs.append(port or self._constant(f"{_name(op)}.{name}", value))
        return inputs, attrs

    def _step(self, form: Form, op: OldOp) -> str:
        inputs, attrs = self._arguments(form, op)
        return self._extra(form.op, op, inputs, attrs)

    def _extra(self, kind: str, op: OldOp, inputs: list[Port], attrs: dict[str, AttributeValue]) -> str:
        result = self.flow.fresh(f"{_name(op)}.{kind}")
        self._add(f"paddle.{kind}", result, inputs, [result], attrs)
        return result

    def _align(self, op: OldOp, inputs: list[Port]) -> None:
        """The file's ranks say how many axes of 1 to append, as they do when Paddle 3 loads it."""
        axis = op.whole("axis") if "axis" in op.attrs else -1
        if axis < 0:
            return
        ranks = [len(self.declared[op.inputs[slot][0]].shape or ()) for slot in ("X", "Y")]
        shorter = int(ranks[1] <= ranks[0])
        added = tuple(range(ranks[shorter], max(ranks) - axis))
        if added and ranks[shorter]:
            inputs[shorter] = self._extra("unsqueeze", op, [inputs[shorter]], {"axis": added})

    def _constant(self, label: str, value: "AttributeValue | None") -> str:
        elements = list(value) if isinstance(value, tuple) else [value]
        dtype = "int64" if all(isinstance(each, int) for each in elements) else "float64"
        name = self.flow.fresh(label)
        self.top.constants[name] = literal_constant((len(elements),), dtype, elements)
        return name

    def _branch(self, op: OldOp, following: list[OldOp]) -> int:
        """An else is saved as a second block, under the negated condition. Gives how many ops that took."""
        (variable,) = op.inputs["Cond"]
        condition = self._read(variable)
        paired = (
            [each.type for each in following] == ["logical_not", "conditional_block"]
            and following[0].inputs["X"] == [variable]
            and following[1].inputs["Cond"] == following[0].outputs["Out"]
        )
        if not op.attrs.get("is_scalar_condition"):
            raise InputError(f"{self.at} has a condition that is not a scalar, which is not supported")
        if paired:
            self._op(following[0])
        with self.flow.block("then") as then:
            self._ops(op.whole("sub_block"))
        with self.flow.block("else") as otherwise:
            if paired:
                self._ops(following[1].whole("sub_block"))
        node = self.flow.add_if(_name(op), condition, [], then, otherwise)
        for name in then.written | otherwise.written:
            if self.flow.value(name) is None:
                self.branches[name] = node, then, otherwise
                if name in then.written and name in otherwise.written:
                    self._add_result(str(name), [str(name)] * 2, node, then, otherwise)
        return 2 * paired

    def _select(self, op: OldOp) -> None:
        if_false, if_true = op.inputs["X"]
        found = self.branches.get(if_true) or self.branches.get(if_false)
        if found is None:
            condition = self._extra("cast", op, [self._slot(op, "Mask")], {"dtype": "bool"})
            then, otherwise = (Block(Graph(name, {}, [], [])) for name in ("then", "else"))
            found = self.flow.add_if(_name(op), condition, [], then, otherwise), then, otherwise
        self._add_result(op.outputs["Out"][0], [if_true, if_false], *found)

    def _add_result(self, result: str, variables: list[str], node: Node, *branches: Block) -> None:
        for variable, branch in zip(variables, branches, strict=True):
            value, outputs = branch.written.get(variable) or self._read(variable), branch.graph.outputs
            outputs.append(outputs[node.outputs.index(value)] if value in node.outputs else value)
        node.outputs += (self._write(result),)

    def _loop(self, op: OldOp) -> None:
        (variable,) = op.inputs["Condition"]
        with self.flow.block("body") as body:
            self._ops(op.whole("sub_block"))
            body.graph.outputs.append(self._read(variable))
        self.flow.add_while(_name(op), [self._read(variable)], [], body)

    def _add(
        self, op: str, name: str, inputs: list[Port], outputs: list[Port], attrs: dict[str, AttributeValue]
    ) -> None:
        self.flow.graph.nodes.append(Node(op, name, tuple(inputs), tuple(outputs), attrs))

    def _slot(self, op: OldOp, slot: str) -> Port:
        name = slot.removesuffix("*")
        # Only an op that writes into an array reads its own result.
        names = op.outputs[name] if name == "Out" else op.inputs.get(name, [])
        return self._port(names, slot != name)

    def _port(self, names: list[str], many: bool = False) -> Port:
        return _as_port([self._read(name) for name in names], many)

    def _results(self, names: list[str], many: bool = False) -> Port:
        values = [self._write(name) for name in names]
        for name, value in zip(names, values, strict=True):
            # Paddle 2 declared a scalar as [1], and what it did not infer as [].
            if name == value and name in self.declared and self.declared[name].shape not in ((), (1,)):
                self.stored[value] = self.declared[name]
        return _as_port(values, many)

    def _read(self, name: str) -> str:
        return self.flow.value(name) or name

    def _write(self, name: str) -> str:
        return self.flow.write(name, self.flow.fresh(name))


def _as_port(names: list[str], many: bool) -> Port:
    if not names:
        return None
    return tuple(names) if many or len(names) > 1 else names[0]


def _name(op: OldOp) -> str:
    main = [*(op.outputs.get(slot) for slot in ("Out", "Y", "Output")), *op.outputs.values()]
    return next((f"{op.type}:{names[0]}" for names in main if names), op.type)
