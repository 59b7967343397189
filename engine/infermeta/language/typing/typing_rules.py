"""Works out the type of an expression, and reports each name that is not defined and each type that is wrong."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from infermeta.language.evaluate.builtins import BUILTINS, CONSTANTS
from infermeta.language.evaluate.fields import FIELDS
from infermeta.language.registry.signature import REQUIRED, Input
from infermeta.language.syntax.tree import RuleFileError, Source, Tree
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
from infermeta.support.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from infermeta.language.typing.typecheck import Body

Keywords = tuple[tuple[str, Tree], ...]


class Typer:
    """Has one method for each kind of tree."""

    def __init__(self, body: "Body", source: Source, variables: dict[str, str]) -> None:
        self.body, self.source, self.variables = body, source, variables

    def complain(self, tree: Tree, message: str, code: str = "type") -> str:
        self.body.file.report(code, message, self.source, tree[1])
        return "any"

    def type(self, tree: Tree) -> str:
        method: Callable[..., str] = getattr(self, f"on_{tree[0]}")
        return method(tree, *tree[2:])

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

    def on_const(self, _: Tree, value: object) -> str:
        return type_of(value)

    def on_name(self, tree: Tree, name: str) -> str:
        kind = self.variables.get(name) or self.body.type_of(name)
        if kind is not None:
            return kind
        if name in BITS:
            return "dtype"
        if name in GROUPS or (
            name not in CONSTANTS and self.body.file.registry.shared("dtypes", name, self.source[2])
        ):
            return "list[dtype]"
        if name in CONSTANTS:
            return type_of(CONSTANTS[name])
        known = [*self.variables, *self.body.names, *self.body.lets, *CONSTANTS, "True", "False", "None"]
        return self.complain(tree, f"{name} is not defined{did_you_mean(name, known)}", "unknown-name")

    def on_attr(self, tree: Tree, owner: Tree, name: str) -> str:
        self.expect(owner, "graph" if name in ("inputs", "output_count") else "tensor", f"what has a .{name}")
        if name not in FIELDS:
            hint = did_you_mean({"ndim": "rank", "size": "numel", "dims": "shape"}.get(name, name), FIELDS)
            return self.complain(tree, f"a tensor has no .{name}{hint}", "unknown-name")
        return FIELDS[name][0]

    def on_list(self, _: Tree, items: tuple[Tree, ...]) -> str:
        return list_of(common([self.type(item) for item in items]))

    def on_star(self, _: Tree, items: Tree) -> str:
        return self.item(items)

    def item(self, tree: Tree) -> str:
        kind = self.type(tree)
        return item_of(kind) or self.complain(tree, f"{named(kind)} has no items")

    def on_index(self, _: Tree, owner: Tree, index: Tree) -> str:
        self.expect(index, "int", "a position")
        return self.item(owner)

    def on_slice(self, _: Tree, owner: Tree, *ends: Tree | None) -> str:
        for end in ends:
            if end is not None:
                self.expect(end, "int", "the end of a slice")
        kind = self.type(owner)
        return kind if item_of(kind) else self.complain(owner, f"{named(kind)} cannot be sliced")

    def on_unary(self, tree: Tree, sign: str, operand: Tree) -> str:
        if sign == "not":
            self.condition(operand)
            return "bool"
        kind = self.type(operand)
        if kind not in (*NUMBERS, "tensor", "any"):
            return self.complain(tree, f"{'-' if sign == 'neg' else sign} does not apply to {named(kind)}")
        return "int" if kind == "bool" else kind

    def on_binary(self, tree: Tree, sign: str, *operands: Tree) -> str:
        left, right = kinds = [self.type(operand) for operand in operands]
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

    def on_compare(self, tree: Tree, signs: tuple[str, ...], operands: tuple[Tree, ...]) -> str:
        kinds = [self.type(operand) for operand in operands]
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

    def on_and(self, _: Tree, parts: tuple[Tree, ...]) -> str:
        return common([self.condition(part) for part in parts])

    on_or = on_and

    def on_if(self, tree: Tree, test: Tree, *arms: Tree) -> str:
        self.condition(test)
        first, second = kinds = [self.type(arm) for arm in arms]
        if (
            not comparable(first, second)
            and not {first, second} <= {*NUMBERS, "tensor"}
            and not (item_of(first) and item_of(second))
        ):
            return self.complain(
                tree, f"one arm of this `if` is {named(first)} and the other {named(second)}"
            )
        return common(kinds)

    def on_each(self, _: Tree, element: Tree, clauses: tuple[Any, ...]) -> str:
        return list_of(self.looping(clauses).type(element))

    def looping(self, clauses: tuple[Any, ...]) -> "Typer":
        inner = self
        for target, iterable, conditions in clauses:
            inner = Typer(self.body, self.source, {**inner.variables, **inner.targets(target, iterable)})
            for condition in conditions:
                inner.condition(condition)
        return inner

    def targets(self, target: Any, iterable: Tree) -> dict[str, str]:
        kinds: list[str] | None = None
        if not isinstance(target, str) and iterable[0] == "call" and iterable[2] in ("zip", "enumerate"):
            kinds = ["int"] * (iterable[2] == "enumerate") + [self.item(argument) for argument in iterable[3]]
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

    def unpacked(self, target: Any, kind: str, tree: Tree) -> dict[str, str]:
        if isinstance(target, str):
            return {target: kind}
        item = item_of(kind) or self.complain(tree, f"{named(kind)} cannot be taken apart")
        return {name: kind for part in target for name, kind in self.unpacked(part, item, tree).items()}

    def on_text(self, _: Tree, parts: tuple[Any, ...]) -> str:
        for part in parts:
            if not isinstance(part, str):
                self.type(part)
        return "str"

    # Calls

    def on_call(self, tree: Tree, name: str, arguments: tuple[Tree, ...], keywords: Keywords) -> str:
        if "." in name:
            return self.op_call(tree, name, arguments, keywords)
        if name in ("pullback", "iterate", "settle"):
            form: Callable[..., str] = getattr(self, f"form_{name}")
            return form(tree, arguments, keywords)
        if name in BUILTINS:
            return self.builtin_call(tree, name, arguments, keywords)
        registry = self.body.file.registry
        helper = registry.shared("helpers", name, self.source[2])
        given = self.by_name(tree, name, helper["parameters"] if helper else None, arguments, keywords)
        kinds = {parameter: self.type(argument) for parameter, argument in given.items()}
        if helper is None:
            hint = did_you_mean(name, [*BUILTINS, *registry.names("helpers")])
            return self.complain(tree, f"there is no builtin or helper {name}{hint}", "unknown-name")
        if missing := [parameter for parameter in helper["parameters"] if parameter not in given]:
            return self.complain(tree, f"{name} needs {missing[0]}")
        result, trouble = self.body.file.helper_type(name, helper, kinds)
        return (
            result if trouble is None else self.complain(tree, f"the arguments do not suit {name}: {trouble}")
        )

    def by_name(
        self, tree: Tree, name: str, parameters: Any, arguments: tuple[Tree, ...], keywords: Keywords
    ) -> dict[str, Tree]:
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

    def builtin_call(self, tree: Tree, name: str, arguments: tuple[Tree, ...], keywords: Keywords) -> str:
        parameters, result, _ = BUILTINS[name]
        repeats = bool(parameters) and parameters[-1].endswith("*")
        needed = sum(not parameter.endswith("?") for parameter in parameters)
        if keywords or len(arguments) < needed or (len(arguments) > len(parameters) and not repeats):
            return self.complain(tree, f"call it as {name}({', '.join(parameters)})")
        wanted = [parameters[min(at, len(parameters) - 1)].rstrip("?*") for at in range(len(arguments))]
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

    def op_call(self, tree: Tree, name: str, arguments: tuple[Tree, ...], keywords: Keywords) -> str:
        try:
            rule = self.body.file.registry.rule(name)
        except (InputError, TypeError) as error:
            # A fault in that op's own text is reported there.
            if isinstance(error, InputError) and not isinstance(error, RuleFileError):
                self.complain(tree, str(error), "unknown-name")
            for argument in self.by_name(tree, name, None, arguments, keywords).values():
                self.type(argument)
            return "any"
        parameters = rule.signature.parameters
        real_names = {parameter.local: parameter.name for parameter in parameters}
        keywords = tuple((real_names.get(key, key), argument) for key, argument in keywords)
        given = self.by_name(tree, name, list(rule.signature.positions), arguments, keywords)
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

    def form_pullback(self, tree: Tree, arguments: tuple[Tree, ...], keywords: Keywords) -> str:
        if keywords or len(arguments) != 2 or arguments[0][0] != "call" or "." not in arguments[0][2]:
            return self.complain(tree, "call it as pullback(dialect.op(...), [cotangents])")
        self.type(arguments[0])
        self.expect(arguments[1], "list[any]", "the cotangents")
        return "list[any]"

    def form_iterate(self, tree: Tree, arguments: tuple[Tree, ...], keywords: Keywords) -> str:
        match arguments, keywords:
            case (
                (("each", _, _, ((str(), ("call", _, "range", (_,), ()), _),)) as turns,),
                ((name, first),),
            ):
                self.type(first)
                return Typer(self.body, self.source, {**self.variables, name: "any"}).type(turns)
        return self.complain(tree, "call it as iterate([NEXT for i in range(N)], state=FIRST)")

    def form_settle(self, tree: Tree, arguments: tuple[Tree, ...], keywords: Keywords) -> str:
        if len(arguments) != 1 or len(keywords) != 1:
            return self.complain(tree, "call it as settle(NEXT, state=FIRST)")
        self.expect(keywords[0][1], "list[tensor]", "the state")
        inner = Typer(self.body, self.source, {**self.variables, keywords[0][0]: "list[tensor]"})
        inner.expect(arguments[0], "list[tensor]", "the next state")
        return "list[tensor]"
