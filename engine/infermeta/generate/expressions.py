"""Writes a rule's expressions as C++.

C++ leaves open in which order operands are evaluated, and a rule does not. So an operand that can refuse the call gets
a statement of its own wherever another operand could go first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Literal, NamedTuple, NoReturn, Protocol

from infermeta.generate import cpp
from infermeta.generate.dependence import can_refuse, helper_arguments, helper_of, names_of
from infermeta.generate.layout import Break, Doc, Group, braced, call, joined
from infermeta.language.evaluate.builtins import CONSTANTS
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.signature import REQUIRED, Attribute, Input
from infermeta.language.syntax import tree as syntax
from infermeta.language.syntax.specs import HelperSpec, OpSpec
from infermeta.language.syntax.tree import Clause, ConstExpr, Source, Target, Tree
from infermeta.language.typing.typecheck import BodyCheck
from infermeta.language.typing.types import NUMBERS
from infermeta.support.dtypes import BITS
from infermeta.support.errors import UnsupportedError


class Level(IntEnum):
    """How tightly an expression binds."""

    CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(8)


class Code(NamedTuple):
    """A `literal` is no Value yet, so an operator needs a Value on its other side."""

    doc: Doc
    type: Literal["Value", "bool", "literal"] = "Value"
    level: Level = Level.ATOM

    def at(self, level: int) -> Doc:
        return self.doc if self.level >= level else ["(", self.doc, ")"]

    def as_value(self) -> "Code":
        return self if self.type == "Value" else Code(["Value(", self.doc, ")"])


@dataclass
class Block:
    """The statements of a C++ scope, and the names of the rule that they declare.

    One that `is_operand` lies inside an expression, and so is no place for a let.
    """

    parent: "Block | None" = None
    is_operand: bool = False
    statements: list[Doc] = field(default_factory=list)
    declared: dict[str, Code] = field(default_factory=dict)

    def find(self, name: str) -> Code | None:
        return self.declared.get(name) or (self.parent.find(name) if self.parent else None)


class Scope(Protocol):
    """The function in which an expression stands."""

    registry: Registry
    spec: HelperSpec | OpSpec
    types: BodyCheck

    def name(self, name: str, block: Block) -> Code | None: ...
    def group(self, name: str, dtypes: Sequence[str]) -> Code: ...
    def helper(self, name: str, helper: HelperSpec, kinds: Sequence[str]) -> str: ...
    def op(self, rule: Rule) -> str: ...
    def temporary(self, stem: str) -> str: ...
    def variable(self, name: str, outer: Sequence[str]) -> str: ...


class Variable(NamedTuple):
    """A loop's variable: its name in C++, and its type in the rule language."""

    name: str
    kind: str


_INFIX = {"+": Level.SUM, "-": Level.SUM, "*": Level.PRODUCT}
_OPERATORS = {
    "/": "Divide", "//": "FloorDiv", "%": "Mod", "**": "Pow", "<<": "ShiftLeft", ">>": "ShiftRight",
    "&": "BitAnd", "|": "BitOr", "^": "BitXor",
}  # fmt: skip
_TESTS = ("all", "any", "distinct", "fixed", "known", "tracked")
_BUILTINS = {
    name: cpp.camel_case(name)
    for name in (
        *_TESTS, "abs", "bits", "broadcast", "ceil", "compress", "either", "element", "enumerate", "find", "floor",
        "highest", "len", "log", "lowest", "max", "min", "order", "position", "positions", "prod", "range", "replace",
        "reversed", "round", "sorted", "split", "spread", "sqrt", "stored", "sum", "tensor", "unique", "zip",
    )
} | {"int": "ToInt", "float": "ToFloat"}  # fmt: skip
_NO_BUILTIN = {
    **dict.fromkeys(("run", "settle"), "an InferMeta has no sub-graph"),
    **dict.fromkeys(("sequence", "sequence_of", "optional", "mapping"), "an InferMeta takes only tensors"),
}
_NONE = ConstExpr(0, None)


def list_of(items: Sequence[Doc]) -> Code:
    return Code(call("List({", items, "})"))


def constant(value: object, is_dtype: bool = False) -> Code:
    if isinstance(value, tuple):
        return list_of([constant(item, is_dtype).doc for item in value])
    if is_dtype and isinstance(value, str):
        return Code(cpp.dtype(value), "literal")
    text = cpp.literal(value)
    if value is None:
        return Code(text)
    return Code(
        text, "bool" if isinstance(value, bool) else "literal", Level.UNARY if text[0] == "-" else Level.ATOM
    )


def declaration(name: str, value: Doc) -> Doc:
    return [f"const Value {name} = ", value, ";"]


def with_lambda(function: str, first: Doc, last: list[Doc]) -> Doc:
    """The lambda starts on the line of the call if its head fits there."""
    head, body = last
    return [function, "(", Group([Break.SOFT, first, ",", Break.SPACE, head], 4), body, ")"]


class Writer:
    """Writes the parts of one source into a block. It has one method for each kind of tree."""

    def __init__(
        self, scope: Scope, source: Source, block: Block, variables: Mapping[str, Variable] | None = None
    ) -> None:
        self.scope, self.source, self.block, self.variables = scope, source, block, variables or {}
        self.file = source.location.file

    def inside(self, is_operand: bool = True) -> "Writer":
        block = Block(self.block, is_operand or self.block.is_operand)
        return Writer(self.scope, self.source, block, self.variables)

    def of(self, source: Source) -> "Writer":
        return Writer(self.scope, source, self.block, self.variables)

    def refuse(self, tree: Tree, reason: str) -> NoReturn:
        raise UnsupportedError("{}:{}:{}: {}".format(*self.source.place(tree.at), reason))

    def kind(self, tree: Tree) -> str:
        kinds = {name: variable.kind for name, variable in self.variables.items()}
        return self.scope.types.typer(self.source, kinds).type(tree)

    def can_refuse(self, tree: Tree) -> bool:
        return can_refuse(self.scope.registry, self.scope.spec, tree, self.file)

    def code(self, tree: Tree) -> Code:
        return _METHODS[type(tree)](self, tree)

    def condition(self, tree: Tree) -> Code:
        """For a place in which only its truth counts."""
        return self._logic(tree) if isinstance(tree, syntax.LogicExpr) else self.code(tree)

    def named(self, code: Code, stem: str) -> Code:
        """The same value, worked out at this point."""
        if isinstance(code.doc, str) and code.doc.isidentifier():
            return code
        name = self.scope.temporary(stem)
        self.block.statements.append(declaration(name, code.doc))
        return Code(name)

    def operands(self, trees: Sequence[Tree]) -> list[Code]:
        codes = []
        for at, tree in enumerate(trees):
            code = self.code(tree)
            if not all(map(self.is_inert, trees[at + 1 :])) and self._checks_in_place(tree):
                code = self.named(
                    code, tree.name.rpartition(".")[2] if isinstance(tree, syntax.CallExpr) else "part"
                )
            codes.append(code)
        return codes

    def _is_at_hand(self, tree: Tree) -> bool:
        if not isinstance(tree, syntax.NameExpr):
            return False
        found = self.block.find(tree.name)
        is_declared = found is not None and str(found.doc).isidentifier()
        return is_declared or tree.name in self.variables or tree.name not in self.scope.spec.let

    def is_inert(self, tree: Tree) -> bool:
        """Whether it neither checks anything, nor may rely on a check."""
        if isinstance(tree, syntax.FieldExpr | syntax.ListExpr):
            return all(map(self.is_inert, syntax.children(tree)))
        return isinstance(tree, ConstExpr) or self._is_at_hand(tree)

    def _checks_in_place(self, tree: Tree) -> bool:
        """A let that has been declared has made its checks."""
        if isinstance(tree, syntax.NameExpr):
            return not self._is_at_hand(tree) and self.can_refuse(tree)
        if isinstance(tree, syntax.CallExpr) and self.can_refuse(tree._replace(arguments=(), keywords=())):
            return True
        return any(map(self._checks_in_place, syntax.children(tree)))

    def maybe(self, write: Callable[["Writer"], Code]) -> Code:
        """An operand that is not always evaluated."""
        inner = self.inside()
        code = write(inner)
        if not inner.block.statements:
            return code
        return Code([braced("[&]() -> Value", [*inner.block.statements, ["return ", code.doc, ";"]]), "()"])

    def function(
        self, targets: Sequence[Target], tree: Tree, iterable: Tree | None = None, test: bool = False
    ) -> list[Doc]:
        """A lambda. With an `iterable`, the targets take one of its items apart."""
        inner, parameters = self.inside().binding(targets, iterable)
        result = inner.condition(tree) if test else inner.code(tree)
        listed = joined([f"const Value& {name}" for name in parameters], ",", Break.SPACE)
        head = Group(["[&](", *listed, ")"], 4) if parameters else "[&]"
        return braced(head, [*inner.block.statements, Group(["return ", result.doc, ";"])], may_be_flat=True)

    def binding(self, targets: Sequence[Target], iterable: Tree | None) -> tuple["Writer", list[str]]:
        """A writer that sees the targets, and the name of the variable that must hold each."""
        kinds: dict[str, str] = {}
        if iterable is not None:
            outer = {name: variable.kind for name, variable in self.variables.items()}
            whole = targets[0] if len(targets) == 1 else tuple(targets)
            kinds = self.scope.types.typer(self.source, outer).targets(whole, iterable)
        variables, taken = dict(self.variables), [variable.name for variable in self.variables.values()]

        def bind(target: Target, value: str | None = None) -> str:
            name = self.scope.variable(target if isinstance(target, str) else "item", taken)
            taken.append(name)
            if value is not None:
                self.block.statements.append(declaration(name, value))
            if isinstance(target, str):
                variables[target] = Variable(name, kinds.get(target, "any"))
            else:
                variables[name + " "] = Variable(name, "any")
                for at, part in enumerate(target):
                    bind(part, f"{name}[{at}]")
            return name

        parameters = [bind(target) for target in targets]
        return Writer(self.scope, self.source, self.block, variables), parameters

    def on_const(self, tree: ConstExpr) -> Code:
        if isinstance(tree.value, int) and abs(tree.value) >= 1 << 120:
            self.refuse(tree, "generated code counts only up to 2**120")
        return constant(tree.value)

    def on_name(self, tree: syntax.NameExpr) -> Code:
        name = tree.name
        if name in self.variables:
            return Code(self.variables[name].name)
        if (found := self.scope.name(name, self.block)) is not None:
            return found
        value = CONSTANTS[name] if name in CONSTANTS else self.scope.registry.group(name, self.file)
        if value is None:
            self.refuse(tree, f"{name} has no value before the op runs")
        if isinstance(value, tuple):
            return self.scope.group(name, value)
        return Code("Unknown()") if name == "unknown" else constant(value, name in BITS)

    def on_field(self, tree: syntax.FieldExpr) -> Code:
        if tree.name in ("shape", "rank", "numel", "dtype", "value"):
            return Code([self.code(tree.owner).as_value().at(Level.ATOM), f".{tree.name}()"])
        if tree.name == "kind":
            return constant("tensor")
        if tree.name not in ("extremes", "columns"):
            self.refuse(tree, f"an InferMeta takes only tensors, which have no .{tree.name}")
        return Code("Unknown()")

    def on_list(self, tree: syntax.ListExpr) -> Code:
        if not any(isinstance(item, syntax.StarExpr) for item in tree.items):
            return list_of([code.doc for code in self.operands(tree.items)])
        pieces = [
            item.items if isinstance(item, syntax.StarExpr) else tree._replace(items=(item,))
            for item in tree.items
        ]
        return Code(["Flatten(", list_of([code.doc for code in self.operands(pieces)]).doc, ")"])

    def on_index(self, tree: syntax.IndexExpr) -> Code:
        owner, position = self.operands([tree.owner, tree.position])
        return Code([owner.as_value().at(Level.ATOM), "[", position.doc, "]"])

    def on_slice(self, tree: syntax.SliceExpr) -> Code:
        start, stop, step = tree.ends
        ends = [start or ConstExpr(0, None if step else 0), stop or _NONE, step or _NONE]
        return self._call("Slice", [tree.owner, *ends[: 3 if step else 2 if stop else 1]])

    def _call(self, function: str, arguments: Sequence[Tree]) -> Code:
        return Code(call(f"{function}(", [code.doc for code in self.operands(arguments)]))

    def _on_tensors(self, sign: str, *operands: Tree) -> Code | None:
        if all(self.kind(operand) != "tensor" for operand in operands):
            return None
        return self._op_call(
            syntax.CallExpr(operands[0].at, self.scope.registry.op_of_role(sign), operands, ())
        )

    def on_unary(self, tree: syntax.UnaryExpr) -> Code:
        if tree.sign == "not":
            operand = self.condition(tree.operand)
            operand = operand.as_value() if operand.type == "literal" else operand
            return Code(["!", operand.at(Level.UNARY)], "bool", Level.UNARY)
        if result := self._on_tensors(tree.sign, tree.operand):
            return result
        negative = Code(["-", self.code(tree.operand).as_value().at(Level.ATOM)], level=Level.UNARY)
        return Code([negative.doc, " - 1"], level=Level.SUM) if tree.sign == "~" else negative

    def _infix(self, sign: str, trees: Sequence[Tree], level: Level) -> Code:
        left, right = self.operands(trees)
        left = left if right.type == "Value" else left.as_value()
        parts = [
            left.at(level + (level is Level.COMPARISON)),
            f" {sign}",
            Group([Break.SPACE, right.at(level + 1)], 4),
        ]
        return Code(parts, "bool" if level is Level.COMPARISON else "Value", level)

    def on_binary(self, tree: syntax.BinaryExpr) -> Code:
        if result := self._on_tensors(tree.sign, tree.left, tree.right):
            return result
        if tree.sign in _INFIX:
            return self._infix(tree.sign, [tree.left, tree.right], _INFIX[tree.sign])
        if tree.sign not in _OPERATORS:
            self.refuse(tree, f"the operands of {tree.sign} are not known to be tensors")
        return self._call(_OPERATORS[tree.sign], [tree.left, tree.right])

    def on_compare(self, tree: syntax.CompareExpr) -> Code:
        if len(tree.signs) > 1:
            links = [
                syntax.CompareExpr(tree.at, (sign,), tree.operands[at : at + 2])
                for at, sign in enumerate(tree.signs)
            ]
            return self._logic(syntax.LogicExpr(tree.at, "and", tuple(links)))
        (sign,) = tree.signs
        if sign in ("is", "is not"):
            test: Doc = [self.code(tree.operands[0]).as_value().at(Level.ATOM), ".IsNone()"]
        elif sign in ("in", "not in"):
            test = self._call("In", tree.operands).doc
        else:
            return self._on_tensors(sign, *tree.operands) or self._infix(
                sign, tree.operands, Level.COMPARISON
            )
        return Code(["!", test], "bool", Level.UNARY) if "not" in sign else Code(test, "bool")

    def _logic(self, tree: syntax.LogicExpr) -> Code:
        first, *others = tree.parts
        codes = [
            self.condition(first),
            *[self.maybe(partial(Writer.condition, tree=part)) for part in others],
        ]
        sign, level = (" &&", Level.AND) if tree.sign == "and" else (" ||", Level.OR)
        parts = [
            (code.as_value() if code.type == "literal" else code).at(
                level if code.level == level else Level.COMPARISON
            )
            for code in codes
        ]
        return Code(Group(joined(parts, sign, Break.SPACE), 4), "bool", level)

    def on_logic(self, tree: syntax.LogicExpr) -> Code:
        if all(self.kind(part) == "bool" for part in tree.parts):
            return self._logic(tree)
        # As in Python, it gives the operand that decides.
        first, *others = tree.parts
        value = self.named(self.code(first), "choice")
        rest = self.maybe(
            lambda inner: inner.code(tree._replace(parts=tuple(others)) if others[1:] else others[0])
        )
        return _choice(value, *((rest, value) if tree.sign == "and" else (value, rest)))

    def on_if(self, tree: syntax.IfExpr) -> Code:
        test = self.condition(tree.test)
        then = self.maybe(lambda inner: inner.code(tree.then))
        return _choice(test, then, self.maybe(lambda inner: inner.code(tree.otherwise)))

    def kept(self, clause: Clause) -> Doc:
        """The items that one `for` of a comprehension lets through."""
        items = self.code(clause.iterable).doc
        if not clause.conditions:
            return items
        test = self.function(_parts(clause.target), all_of(clause.conditions), clause.iterable, test=True)
        return with_lambda("Filter", items, test)

    def on_each(self, tree: syntax.EachExpr) -> Code:
        clause, *others = tree.clauses
        element = tree._replace(clauses=tuple(others)) if others else tree.element
        items = self.kept(clause)
        if (
            not others
            and isinstance(element, syntax.NameExpr)
            and element.name == clause.target
            and clause.conditions
        ):
            return Code(items)
        each = with_lambda("Each", items, self.function(_parts(clause.target), element, clause.iterable))
        return Code(["Flatten(", each, ")"] if others else each)

    def on_call(self, tree: syntax.CallExpr) -> Code:
        if tree.calls_op:
            return self._op_call(tree)
        if helper := helper_of(self.scope.registry, tree, self.file):
            arguments = helper_arguments(tree, helper)
            return self._call(
                self.scope.helper(tree.name, helper, list(map(self.kind, arguments))), arguments
            )
        if tree.name == "iterate":
            return self._iterate(tree)
        if tree.name not in _BUILTINS:
            self.refuse(
                tree,
                f"it calls {tree.name}, but {_NO_BUILTIN.get(tree.name, 'an InferMeta computes no tensor')}",
            )
        return self._builtin(tree)._replace(type="bool" if tree.name in _TESTS else "Value")

    def _builtin(self, tree: syntax.CallExpr) -> Code:
        name, function, first = tree.name, _BUILTINS[tree.name], tree.arguments[0]
        if name in ("sum", "prod") and self.kind(first) == "list[tensor]":
            self.refuse(
                tree, f"the {name} of a list of tensors has no C++ form; state its shape and its dtype"
            )
        # Ending at the first item that decides spares forks, but it must not spare a check.
        if name in ("all", "any") and isinstance(first, syntax.EachExpr) and not self._checks_in_place(first):
            clause, *others = first.clauses
            test = (
                tree._replace(arguments=(first._replace(clauses=tuple(others)),)) if others else first.element
            )
            items = self.kept(clause)
            return Code(
                with_lambda(
                    function, items, self.function(_parts(clause.target), test, clause.iterable, True)
                )
            )
        if name in ("zip", "broadcast"):
            return Code(call(f"{function}({{", [code.doc for code in self.operands(tree.arguments)], "})"))
        if name in ("min", "max") and len(tree.arguments) > 2:
            return self._call(function, [syntax.ListExpr(tree.at, tree.arguments)])
        return self._call(function, tree.arguments)

    def _iterate(self, tree: syntax.CallExpr) -> Code:
        (turns,), ((state, first),) = tree.arguments, tree.keywords
        assert isinstance(turns, syntax.EachExpr)
        ((turn, counted, conditions),) = turns.clauses
        start = [code.doc for code in self.operands([syntax.children(counted)[0], first])]
        steps = [turns.element, *([all_of(conditions)] if conditions else [])]
        return Code(call("Iterate(", [*start, *[self.function([state, turn], step) for step in steps]]))

    def _op_call(self, tree: syntax.CallExpr) -> Code:
        rule = self.scope.registry.rule(tree.name)
        parameters = rule.signature.parameters
        bound = rule.signature.bind(tree.arguments, dict(tree.keywords))
        trees = {at: one for at, one in enumerate(bound) if isinstance(one, Tree) and not _is_none(one)}
        codes = dict(zip(trees, self.operands(list(trees.values())), strict=True))
        kinds = {at: self.kind(one) for at, one in trees.items()}
        inputs = [at for at in trees if isinstance(parameters[at], Input)]
        may_be_number = [at for at in inputs if kinds[at] in (*NUMBERS, "any")]
        if may_be_number:
            codes |= {
                at: self.named(codes[at], parameters[at].name) for at in inputs if kinds[at] not in NUMBERS
            }
        arguments: list[Doc] = []
        for at, parameter in enumerate(parameters):
            if at not in codes:
                default = None if parameter.default is REQUIRED else parameter.default
                arguments.append(constant(default, getattr(parameter, "type", "") == "dtype").doc)
            elif isinstance(parameter, Attribute):
                arguments.append(self._attribute(trees[at], codes[at], kinds[at], parameter))
            elif at in may_be_number:
                # A tensor of the same dtype variable has the first say.
                others = [other for other in inputs if kinds[other] not in NUMBERS and other != at]
                tied = [other for other in others if parameters[other].variable == parameter.variable]
                beside = list_of([codes[other].doc for other in dict.fromkeys([*tied, *others])])
                allowed = self.scope.group("", sorted(parameter.dtypes))
                arguments.append(call("AsTensor(", [codes[at].doc, beside.doc, allowed.doc]))
            else:
                arguments.append(codes[at].doc)
        return Code(call(f"{self.scope.op(rule)}(", arguments))

    def _attribute(self, tree: Tree, code: Code, kind: str, attribute: Attribute) -> Doc:
        is_list = attribute.type.startswith("list[")
        if kind == "list[tensor]":
            self.refuse(tree, f"a list of tensors for the attribute {attribute.name} has no C++ form")
        if kind == "tensor" and attribute.type != "tensor":
            return [code.at(Level.ATOM), ".value()" if is_list else ".value()[0]"]
        return list_of([code.doc]).doc if is_list and kind in NUMBERS else code.doc


def all_of(conditions: tuple[Tree, ...]) -> Tree:
    return syntax.LogicExpr(conditions[0].at, "and", conditions) if conditions[1:] else conditions[0]


def _is_none(tree: Tree) -> bool:
    return isinstance(tree, ConstExpr) and tree.value is None


def _parts(target: Target) -> Sequence[Target]:
    """A lambda with several parameters gets an item's parts."""
    return target if len(names_of(target)) > 1 and len(target) > 1 else [target]


def _choice(test: Code, then: Code, otherwise: Code) -> Code:
    if "Value" not in (then.type, otherwise.type) and (then.type, otherwise.type) != ("bool", "bool"):
        then = then.as_value()
    test = test.as_value() if test.type == "literal" else test
    parts = [test.at(Level.OR), Break.SPACE, "? ", then.at(Level.OR), Break.SPACE, ": ", otherwise.doc]
    return Code(Group(parts, 4), "bool" if then.type == otherwise.type == "bool" else "Value", Level.CHOICE)


_METHODS: dict[type, Callable[..., Code]] = {
    ConstExpr: Writer.on_const,
    syntax.NameExpr: Writer.on_name,
    syntax.FieldExpr: Writer.on_field,
    syntax.ListExpr: Writer.on_list,
    syntax.IndexExpr: Writer.on_index,
    syntax.SliceExpr: Writer.on_slice,
    syntax.UnaryExpr: Writer.on_unary,
    syntax.BinaryExpr: Writer.on_binary,
    syntax.CompareExpr: Writer.on_compare,
    syntax.LogicExpr: Writer.on_logic,
    syntax.IfExpr: Writer.on_if,
    syntax.EachExpr: Writer.on_each,
    syntax.CallExpr: Writer.on_call,
}
