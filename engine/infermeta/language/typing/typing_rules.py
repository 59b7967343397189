"""Works out the type of an expression, and reports each name that is not defined and each type that is wrong."""

from collections.abc import Callable, Sequence
from typing import Protocol

from infermeta.language.evaluate.builtins import BUILTINS, CONSTANTS
from infermeta.language.evaluate.calls import USAGES, is_builtin, is_form
from infermeta.language.evaluate.fields import FIELDS
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.signature import REQUIRED, Input
from infermeta.language.syntax.places import RuleFileError
from infermeta.language.syntax.specs import HelperSpec
from infermeta.language.syntax.tree import (
    BinaryExpr,
    CallExpr,
    Clause,
    CompareExpr,
    ConstExpr,
    EachExpr,
    FieldExpr,
    IfExpr,
    IndexExpr,
    ListExpr,
    LogicExpr,
    MessageExpr,
    NameExpr,
    SliceExpr,
    Source,
    StarExpr,
    Target,
    Tree,
    UnaryExpr,
)
from infermeta.language.typing.types import (
    NUMBERS,
    common,
    comparable,
    fits,
    item_of,
    list_of,
    named,
    type_of,
)
from infermeta.support.dtypes import BITS, GROUPS
from infermeta.support.errors import InputError, RuleFault, did_you_mean


class Surroundings(Protocol):
    """The op or helper in which an expression stands."""

    registry: Registry

    def type_of(self, name: str) -> str | None: ...
    def known_names(self) -> list[str]: ...
    def report(self, code: str, message: str, source: Source, offset: int = 0) -> None: ...
    def helper_type(self, name: str, helper: HelperSpec, kinds: dict[str, str]) -> tuple[str, str | None]: ...


class Typer:
    """Has one method for each kind of tree."""

    def __init__(self, body: Surroundings, source: Source, variables: dict[str, str]) -> None:
        self.body, self.source, self.variables = body, source, variables

    def complain(self, tree: Tree, message: str, code: str = "type") -> str:
        self.body.report(code, message, self.source, tree.at)
        return "any"

    def type(self, tree: Tree) -> str:
        return _METHODS[type(tree)](self, tree)

    def expect(self, tree: Tree, wanted: str, what: str) -> str:
        given = self.type(tree)
        if not fits(given, wanted):
            self.complain(tree, f"{what} must be {named(wanted)}, not {named(given)}")
        return given

    def condition(self, tree: Tree) -> str:
        kind = self.type(tree)
        if kind == "tensor":
            return self.complain(
                tree, "a tensor has no truth value; test `is None`, or its shape or its `value`"
            )
        return kind

    def on_const(self, tree: ConstExpr) -> str:
        return type_of(tree.value)

    def on_name(self, tree: NameExpr) -> str:
        name = tree.name
        kind = self.variables.get(name) or self.body.type_of(name)
        if kind is not None:
            return kind
        if name in BITS:
            return "dtype"
        if name in GROUPS or (
            name not in CONSTANTS and self.body.registry.has_group(name, self.source.location.file)
        ):
            return "list[dtype]"
        if name in CONSTANTS:
            return type_of(CONSTANTS[name])
        known = [*self.variables, *self.body.known_names(), *CONSTANTS, "True", "False", "None"]
        return self.complain(tree, f"{name} is not defined{did_you_mean(name, known)}", "unknown-name")

    def on_field(self, tree: FieldExpr) -> str:
        name = tree.name
        is_of_graph = name in FIELDS and FIELDS[name].owner == "graph"
        self.expect(tree.owner, "graph" if is_of_graph else "tensor", f"what has a .{name}")
        if name not in FIELDS:
            hint = did_you_mean({"ndim": "rank", "size": "numel", "dims": "shape"}.get(name, name), FIELDS)
            return self.complain(tree, f"a tensor has no .{name}{hint}", "unknown-name")
        return FIELDS[name].type

    def on_list(self, tree: ListExpr) -> str:
        kinds = [self.type(item) for item in tree.items]
        # Among lists, as in a record of settings, None may stand for a value of any type.
        is_record = "none" in kinds and any(kind.startswith("list[") for kind in kinds)
        return list_of("any" if is_record else common(kinds))

    def on_star(self, tree: StarExpr) -> str:
        return self.item(tree.items)

    def item(self, tree: Tree) -> str:
        kind = self.type(tree)
        return item_of(kind) or self.complain(tree, f"{named(kind)} has no items")

    def on_index(self, tree: IndexExpr) -> str:
        self.expect(tree.position, "int", "a position")
        return self.item(tree.owner)

    def on_slice(self, tree: SliceExpr) -> str:
        for end in tree.ends:
            if end is not None:
                self.expect(end, "int", "the end of a slice")
        kind = self.type(tree.owner)
        return kind if item_of(kind) else self.complain(tree.owner, f"{named(kind)} cannot be sliced")

    def on_unary(self, tree: UnaryExpr) -> str:
        sign, operand = tree.sign, tree.operand
        if sign == "not":
            self.condition(operand)
            return "bool"
        kind = self.type(operand)
        if kind not in (*NUMBERS, "tensor", "any"):
            return self.complain(tree, f"{'-' if sign == 'neg' else sign} does not apply to {named(kind)}")
        return "int" if kind == "bool" else kind

    def on_binary(self, tree: BinaryExpr) -> str:
        sign = tree.sign
        left, right = kinds = [self.type(tree.left), self.type(tree.right)]
        if "tensor" in kinds and set(kinds) <= {*NUMBERS, "tensor", "any"}:
            return "tensor"
        lists = [kind for kind in kinds if kind == "str" or kind.startswith("list[")]
        if (
            sign == "+"
            and lists
            and all(item_of(kind) for kind in kinds)
            and (left == "str") == (right == "str")
        ):
            return common(kinds) if len(lists) == 2 else "list[any]"
        if sign == "*" and len(lists) == 1 and fits(right if left in lists else left, "int"):
            return lists[0]
        if "any" in kinds and (not lists or sign == "+"):
            return "any"
        if left in NUMBERS and right in NUMBERS and sign != "@":
            return "float" if sign == "/" or "float" in kinds else "number" if "number" in kinds else "int"
        return self.complain(tree, f"{sign} does not apply to {named(left)} and {named(right)}")

    def on_compare(self, tree: CompareExpr) -> str:
        signs, kinds = tree.signs, [self.type(operand) for operand in tree.operands]
        for sign, left, right in zip(signs, kinds, kinds[1:], strict=False):
            if sign.startswith("is"):
                continue
            if sign.endswith("in"):
                allowed = comparable(left, item_of(right) or "no list")
            elif "tensor" in (left, right):
                if {left, right} <= {*NUMBERS, "tensor", "any"}:
                    return "tensor"
                allowed = False
            else:
                allowed = (
                    comparable(left, right) if sign in ("==", "!=") else {left, right} <= {*NUMBERS, "any"}
                )
            if not allowed:
                self.complain(tree, f"`{sign}` cannot compare {named(left)} with {named(right)}")
        return "any" if "any" in kinds and signs[0] in ("==", "!=", "<", "<=", ">", ">=") else "bool"

    def on_logic(self, tree: LogicExpr) -> str:
        return common([self.condition(part) for part in tree.parts])

    def on_if(self, tree: IfExpr) -> str:
        self.condition(tree.test)
        first, second = kinds = [self.type(tree.then), self.type(tree.otherwise)]
        if (
            not comparable(first, second)
            and not {first, second} <= {*NUMBERS, "tensor"}
            and not (item_of(first) and item_of(second))
        ):
            return self.complain(
                tree, f"one arm of this `if` is {named(first)} and the other {named(second)}"
            )
        return common(kinds)

    def on_each(self, tree: EachExpr) -> str:
        return list_of(self.looping(tree.clauses).type(tree.element))

    def looping(self, clauses: tuple[Clause, ...]) -> "Typer":
        inner = self
        for target, iterable, conditions in clauses:
            inner = Typer(self.body, self.source, {**inner.variables, **inner.targets(target, iterable)})
            for condition in conditions:
                inner.condition(condition)
        return inner

    def targets(self, target: Target, iterable: Tree) -> dict[str, str]:
        kinds: list[str] | None = None
        if (
            not isinstance(target, str)
            and isinstance(iterable, CallExpr)
            and iterable.name in ("zip", "enumerate")
        ):
            kinds = ["int"] * (iterable.name == "enumerate") + [
                self.item(argument) for argument in iterable.arguments
            ]
        if kinds is None:
            return self.unpacked(target, self.item(iterable), iterable)
        if len(kinds) != len(target):
            self.complain(iterable, f"each turn gives {len(kinds)} values, not {len(target)}")
            kinds = ["any"] * len(target)
        return {
            name: kind
            for pair in zip(target, kinds, strict=True)
            for name, kind in self.unpacked(*pair, iterable).items()
        }

    def unpacked(self, target: Target, kind: str, tree: Tree) -> dict[str, str]:
        if isinstance(target, str):
            return {target: kind}
        item = item_of(kind) or self.complain(tree, f"{named(kind)} cannot be taken apart")
        return {name: kind for part in target for name, kind in self.unpacked(part, item, tree).items()}

    def on_message(self, tree: MessageExpr) -> str:
        for part in tree.parts:
            if not isinstance(part, str):
                self.type(part)
        return "str"

    # Calls

    def on_call(self, tree: CallExpr) -> str:
        name = tree.name
        if tree.calls_op:
            return self.op_call(tree)
        if is_form(self.body.registry.helper_spec, name, self.source.location.file):
            form: Callable[[CallExpr], str] = getattr(self, f"form_{name}")
            return form(tree)
        if is_builtin(self.body.registry.helper_spec, name, self.source.location.file):
            return self.builtin_call(tree)
        registry = self.body.registry
        helper = registry.helper_spec(name, self.source.location.file)
        given = self.by_name(tree, helper.parameters if helper else None)
        kinds = {parameter: self.type(argument) for parameter, argument in given.items()}
        if helper is None:
            hint = did_you_mean(name, [*BUILTINS, *registry.names("helpers")])
            return self.complain(tree, f"there is no builtin or helper {name}{hint}", "unknown-name")
        if missing := [parameter for parameter in helper.parameters if parameter not in given]:
            return self.complain(tree, f"{name} needs {missing[0]}")
        result, trouble = self.body.helper_type(name, helper, kinds)
        return (
            result if trouble is None else self.complain(tree, f"the arguments do not suit {name}: {trouble}")
        )

    def by_name(self, tree: CallExpr, parameters: Sequence[str] | None) -> dict[str, Tree]:
        name, arguments, keywords = tree.name, tree.arguments, tree.keywords
        if parameters is None:
            return {str(at): argument for at, argument in enumerate([*arguments, *dict(keywords).values()])}
        if len(arguments) > len(parameters):
            self.complain(tree, f"{name} takes at most {len(parameters)} arguments, not {len(arguments)}")
        given = dict(zip(parameters, arguments, strict=False))
        for key, argument in keywords:
            if key not in parameters:
                self.complain(
                    argument, f"{name} has no argument {key}{did_you_mean(key, parameters)}", "unknown-name"
                )
            elif key in given:
                self.complain(argument, f"{key} is given twice")
            given[key] = argument
        return {key: argument for key, argument in given.items() if key in parameters}

    def builtin_call(self, tree: CallExpr) -> str:
        name = tree.name
        builtin, arguments = BUILTINS[name], tree.arguments
        if tree.keywords or not builtin.takes(len(arguments)):
            return self.complain(tree, f"call it as {name}({', '.join(builtin.parameters)})")
        wanted, result = builtin.kinds(len(arguments)), builtin.result
        kinds = [
            self.expect(*pair, f"the argument of {name}") for pair in zip(arguments, wanted, strict=True)
        ]
        if name in ("min", "max", "abs", "sum", "prod"):
            items = [item_of(kinds[0]) or "one number"] if len(kinds) == 1 and name != "abs" else kinds
            if not set(items) <= {*NUMBERS, "any", *(["tensor"] if name in ("sum", "prod") else [])}:
                return self.complain(tree, f"{name} does not apply to {' and '.join(map(named, kinds))}")
            return "int" if common(items) == "bool" else common(items)
        if "T" in result:
            return result.replace("T", kinds[0] if wanted[0] == "T" else item_of(kinds[0]) or "any")
        return result

    def op_call(self, tree: CallExpr) -> str:
        name = tree.name
        try:
            rule = self.body.registry.rule(name)
        except InputError as error:
            # A fault in that op's own text is reported there.
            if not isinstance(error, RuleFileError | RuleFault):
                self.complain(tree, str(error), "unknown-name")
            for argument in self.by_name(tree, None).values():
                self.type(argument)
            return "any"
        parameters = rule.signature.parameters
        real_names = {parameter.local: parameter.name for parameter in parameters}
        keywords = tuple((real_names.get(key, key), argument) for key, argument in tree.keywords)
        given = self.by_name(tree._replace(keywords=keywords), list(rule.signature.positions))
        for parameter in parameters:
            kind = self.type(given[parameter.name]) if parameter.name in given else "none"
            if isinstance(parameter, Input):
                wanted = "list[tensor]" if parameter.is_list else "tensor"
                suits = fits(kind, wanted) or (kind in NUMBERS and not parameter.is_list)
            else:
                wanted = parameter.type
                suits = fits(kind, wanted) or (
                    kind in ("tensor", "list[tensor]") and parameter.name in rule.signature.operands
                )
            if kind == "none" and parameter.default is REQUIRED and given.keys() >= dict(keywords).keys():
                self.complain(tree, f"{name} needs {parameter.name}")
            elif kind != "none" and not suits:
                self.complain(
                    given[parameter.name],
                    f"{parameter.name} of {name} must be {named(wanted)}, not {named(kind)}",
                )
        kinds = ["list[tensor]" if rule.is_list_output(output) else "tensor" for output in rule.output_names]
        return kinds[0] if len(kinds) == 1 else list_of(common(kinds))

    def form_pullback(self, tree: CallExpr) -> str:
        arguments, keywords = tree.arguments, tree.keywords
        if (
            keywords
            or len(arguments) != 2
            or not (isinstance(arguments[0], CallExpr) and arguments[0].calls_op)
        ):
            return self.complain(tree, f"call it as {USAGES[tree.name]}")
        self.type(arguments[0])
        self.expect(arguments[1], "list[any]", "the cotangents")
        return "list[any]"

    def form_iterate(self, tree: CallExpr) -> str:
        arguments, keywords = tree.arguments, tree.keywords
        match arguments, keywords:
            case (
                (EachExpr(clauses=(Clause(str(), CallExpr(_, "range", (_,), ())),)) as turns,),
                ((name, first),),
            ):
                self.type(first)
                return Typer(self.body, self.source, {**self.variables, name: "any"}).type(turns)
        return self.complain(tree, f"call it as {USAGES[tree.name]}")

    def form_loop(self, tree: CallExpr) -> str:
        match tree.arguments:
            case (
                EachExpr(clauses=(Clause(str(), CallExpr(_, "range", (_,), ()), conditions),)) as turns,
            ) if 1 <= len(tree.keywords) <= 2 - bool(conditions):
                for name, given in tree.keywords:
                    self.expect(given, "list[tensor]", name)
                lists = {name: "list[tensor]" for name, _ in tree.keywords}
                Typer(self.body, self.source, {**self.variables, **lists}).type(turns)
                return "list[tensor]"
        return self.complain(tree, f"call it as {USAGES[tree.name]}")

    def form_settle(self, tree: CallExpr) -> str:
        arguments, keywords = tree.arguments, tree.keywords
        if len(arguments) != 1 or len(keywords) != 1:
            return self.complain(tree, f"call it as {USAGES[tree.name]}")
        self.expect(keywords[0][1], "list[tensor]", "the state")
        inner = Typer(self.body, self.source, {**self.variables, keywords[0][0]: "list[tensor]"})
        inner.expect(arguments[0], "list[tensor]", "the next state")
        return "list[tensor]"


_METHODS: dict[type, Callable[..., str]] = {
    ConstExpr: Typer.on_const,
    NameExpr: Typer.on_name,
    FieldExpr: Typer.on_field,
    ListExpr: Typer.on_list,
    StarExpr: Typer.on_star,
    IndexExpr: Typer.on_index,
    SliceExpr: Typer.on_slice,
    UnaryExpr: Typer.on_unary,
    BinaryExpr: Typer.on_binary,
    CompareExpr: Typer.on_compare,
    LogicExpr: Typer.on_logic,
    IfExpr: Typer.on_if,
    EachExpr: Typer.on_each,
    MessageExpr: Typer.on_message,
    CallExpr: Typer.on_call,
}
