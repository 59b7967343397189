"""Writes ops and helpers as C++ functions, each under its own name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from infermeta.generate import cpp
from infermeta.generate.checks import enforce, write_check
from infermeta.generate.dependence import Aspect, Dependence
from infermeta.generate.expressions import Block, Code, Writer, constant, declaration, list_of
from infermeta.generate.layout import Break, Doc, Group, braced, call, joined, render
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.signature import REQUIRED, Input
from infermeta.language.syntax import tree as syntax
from infermeta.language.syntax.specs import CheckSpec, HelperSpec, OpSpec, OutputSpec, SizeSpec
from infermeta.language.syntax.tree import Source, Tree
from infermeta.language.typing.typecheck import BodyCheck, FileCheck
from infermeta.support.dtypes import BITS, GROUPS
from infermeta.support.errors import UnsupportedError


@dataclass
class _Function:
    """It has no `body` while that is being written."""

    name: str
    parameters: Sequence[str] = ()
    body: Sequence[Doc] | None = None
    doc: str = ""
    is_recursive: bool = False

    def head(self) -> Doc:
        return call(f"inline Value {self.name}(", [f"const Value& {name}" for name in self.parameters])

    def definition(self) -> Doc:
        assert self.body is not None
        guard = ["const Recursion recursion;", "if (recursion.IsEndless()) return Unknown();"]
        function = braced(self.head(), [*(guard if self.is_recursive else []), *self.body])
        return joined([*cpp.comment(self.doc), function], Break.HARD)


class Functions:
    """The functions of one header. Each is written when it is first asked for."""

    def __init__(self, registry: Registry, reserved: Iterable[str]) -> None:
        self.registry, self.types = registry, FileCheck(registry)
        self._names = cpp.Names(reserved)
        self._by_key: dict[object, _Function] = {}
        self._by_text: dict[object, _Function] = {}
        self._written: list[_Function] = []

    def text(self) -> str:
        ahead = [[function.head(), ";"] for function in self._written if function.is_recursive]
        return "\n\n".join(map(render, [*ahead, *[function.definition() for function in self._written]]))

    def group(self, name: str, dtypes: Sequence[str]) -> Code:
        """The list of those that Paddle has. A long one gets a function."""
        kept = tuple([dtype for dtype in dtypes if dtype in cpp.PADDLE_DTYPES])
        if len(kept) <= 2 and not name:
            return constant(kept, is_dtype=True)
        if not name:
            name = next((key for key, group in GROUPS.items() if set(kept) == set(group)), "allowed")
        if kept not in self._by_key:
            rows = [", ".join(map(cpp.dtype, kept[at : at + 3])) for at in range(0, len(kept), 3)]
            body: list[Doc] = [["static ", declaration("dtypes", list_of(rows).doc)], "return dtypes;"]
            self._by_key[kept] = _Function(self._names.new(cpp.camel_case(f"{name} dtypes")), body=body)
            self._written.append(self._by_key[kept])
        return Code(f"{self._by_key[kept].name}()")

    def helper(self, name: str, helper: HelperSpec, kinds: Sequence[str]) -> str:
        """An operator means an op where it meets tensors, so such a helper may need several forms."""
        types = {
            parameter: kind if kind in ("tensor", "list[tensor]") else "any"
            for parameter, kind in zip(helper.parameters, kinds, strict=True)
        }

        def write(body: _Body) -> None:
            for check in helper.require:
                body.check(check)
            body.give(helper.result)

        return self._function((helper.location, *types.values()), name, helper, types, write)

    def op(self, rule: Rule, aspect: Aspect | None = None) -> str:
        """It gives the output, or a list of several. With an `aspect`, it gives a list of just that part of each."""
        _refuse_parameters(rule)
        types = {
            parameter.local: ("list[tensor]" if parameter.is_list else "tensor")
            if isinstance(parameter, Input)
            else parameter.type
            for parameter in rule.signature.parameters
        }
        name = f"{rule.name.partition('.')[2]} {aspect + 's' if aspect else 'rule'}"
        return self._function(
            (rule, aspect), name, rule.spec, types, lambda body: _write_op(body, rule, aspect)
        )

    def _function(
        self,
        key: object,
        name: str,
        spec: HelperSpec | OpSpec,
        parameters: Mapping[str, str],
        write: Callable[["_Body"], None],
    ) -> str:
        if key in self._by_key:
            known = self._by_key[key]
            known.is_recursive |= known.body is None
            return known.name
        function = self._by_key[key] = _Function(self._names.new(cpp.camel_case(name)))
        function.doc = spec.doc if isinstance(spec, HelperSpec) else ""
        lazy: set[str] = set()
        while function.body is None:
            body = _Body(self, spec, parameters, lazy)
            try:
                write(body)
                function.parameters, function.body = body.parameters, body.root.statements
            except _DeclaredTwice as twice:
                lazy.add(twice.name)
        text = (spec.location, name, render(joined(function.body, Break.HARD)))
        if text in self._by_text and not function.is_recursive:
            self._by_key[key] = self._by_text[text]
        else:
            self._by_text[text] = function
            self._written.append(function)
        return self._by_key[key].name


class _DeclaredTwice(Exception):
    """A let is needed outside the block that has it. The function is then written again, with that let lazy."""

    def __init__(self, name: str) -> None:
        self.name = name


class _Body:
    """One function while it is written. A let is declared where it is first used, as only then it checks."""

    def __init__(
        self, functions: Functions, spec: HelperSpec | OpSpec, parameters: Mapping[str, str], lazy: set[str]
    ) -> None:
        self.registry, self.spec = functions.registry, spec
        self.group, self.helper, self.op = functions.group, functions.helper, functions.op
        kinds = dict(parameters)
        if isinstance(spec, OpSpec):
            kinds |= dict.fromkeys(spec.types, "dtype")
            kinds |= {name: "list[int]" if size.length else "int" for name, size in spec.sizes.items()}
            kinds |= {name: "list[tensor]" if one.is_list else "tensor" for name, one in spec.outputs.items()}
        self.types = BodyCheck(functions.types, kinds, spec)
        self._names = cpp.Names(["recursion"])
        self.own = {name: self._names.new(cpp.snake_case(name)) for name in [*kinds, *spec.let]}
        self.parameters = [self.own[name] for name in parameters]
        self.root = Block(declared={name: Code(self.own[name]) for name in parameters})
        self.used: set[str] = set()
        self._lazy, self._begun = lazy, set[str]()
        self._variables: set[str] = set()

    def temporary(self, stem: str) -> str:
        while (name := self._names.new(cpp.snake_case(stem))) in self._variables:
            pass
        return name

    def variable(self, name: str, outer: Sequence[str]) -> str:
        names = self._names.copy()
        while (free := names.new(cpp.snake_case(name))) in outer:
            pass
        self._variables.add(free)
        return free

    def name(self, name: str, block: Block) -> Code | None:
        self.used.add(name)
        if (found := block.find(name)) or name not in self.spec.let:
            return found
        if name in self._begun:
            raise _DeclaredTwice(name)
        self._begun.add(name)
        source, own = self.spec.let[name], self.own[name]
        if self._is_total(source.tree):
            block = self.root
        elif name in self._lazy or block.is_operand:
            body = Writer(self, source, Block(self.root))
            self._write_return(body, source.tree)
            function = braced("[&]() -> Value", body.block.statements, may_be_flat=True)
            self.root.statements.append([f"const Lazy {own}(", function, ");"])
            self.root.declared[name] = Code(f"{own}()")
            return self.root.declared[name]
        self.declare(name, Writer(self, source, block).code(source.tree).doc, block)
        return block.declared[name]

    def declare(self, name: str, value: Doc, block: Block) -> None:
        block.statements.append(declaration(self.own[name], value))
        block.declared[name] = Code(self.own[name])

    def _is_total(self, tree: Tree) -> bool:
        """Whether it has a value in every call, and checks nothing."""
        if isinstance(tree, syntax.NameExpr):
            let = self.spec.let.get(tree.name)
            return self._is_total(let.tree) if let else True
        if isinstance(tree, syntax.FieldExpr) and isinstance(tree.owner, syntax.NameExpr):
            given = self.spec.inputs.get(tree.owner.name) if isinstance(self.spec, OpSpec) else None
            return given is not None and not given.optional and tree.name != "value"
        is_plain = isinstance(tree, syntax.ConstExpr | syntax.ListExpr)
        return is_plain and all(map(self._is_total, syntax.children(tree)))

    def writer(self, source: Source) -> Writer:
        return Writer(self, source, self.root)

    def check(self, check: CheckSpec) -> None:
        write_check(self.writer(check.sources()[0]), check)

    def give(self, result: Source | None) -> None:
        if result is None:
            self.root.statements.append("return None();")
        else:
            self._write_return(self.writer(result), result.tree)

    def _write_return(self, writer: Writer, tree: Tree) -> None:
        while isinstance(tree, syntax.IfExpr):
            test, arm = writer.condition(tree.test), writer.inside(is_operand=False)
            self._write_return(arm, tree.then)
            writer.block.statements.append(braced(["if (", test.doc, ")"], arm.block.statements))
            tree = tree.otherwise
        writer.block.statements.append(_returning(writer.code(tree).doc))


def _returning(value: Doc) -> Doc:
    return Group(["return ", value, ";"])


def _refuse_parameters(rule: Rule) -> None:
    for parameter in rule.signature.parameters:
        reason = None
        if not isinstance(parameter, Input):
            if (
                any(word in parameter.type for word in ("graph", "tensor", "type"))
                and "dtype" not in parameter.type
            ):
                reason = (
                    f"the attribute {parameter.name} is a {parameter.type}, which no op of Paddle's can take"
                )
        elif "tensor" not in parameter.kinds:
            reason = (
                f"the input {parameter.name} is a {parameter.kinds[0]}, and an InferMeta takes only tensors"
            )
        elif parameter.default is REQUIRED and parameter.dtypes.isdisjoint(cpp.PADDLE_DTYPES):
            reason = f"Paddle has none of the dtypes of the input {parameter.name}"
        if reason:
            part = rule.spec.inputs.get(parameter.name) or rule.spec.attrs[parameter.name]
            raise UnsupportedError("{}:{}:{}: {}".format(*part.location.place(), reason))


def _write_op(body: _Body, rule: Rule, aspect: Aspect | None) -> None:
    spec, statements = rule.spec, body.root.statements
    spare = _write_dtype_checks(body, rule, aspect)
    for attribute in rule.signature.attributes:
        if attribute.choices is not None and (
            aspect is None or (aspect == "dtype") == (attribute.type == "dtype")
        ):
            name, choices = (
                body.own[attribute.local],
                constant(attribute.choices, attribute.type == "dtype").doc,
            )
            test = [f"{name}.IsNone() || " * (attribute.default is None), call("In(", [name, choices])]
            shown = ", ".join(map(str, attribute.choices))
            message: list[str | list[Doc]] = [f"{attribute.name} is ", [name], f", not one of [{shown}]"]
            statements.append(enforce("EQ", [test, "true"], "ValueError", message))
    for check in spec.require:
        if aspect is None or _bears_on(rule, check, aspect):
            body.check(check)
    for name, size in spec.sizes.items():
        body.declare(name, "Unknown()" if aspect == "dtype" else _data_size(body, size), body.root)
        spare[name] = statements[-1]
    for name, output in spec.outputs.items():
        value = _output(body, rule, output, aspect)
        if len(spec.outputs) == 1 and not aspect:
            statements.append(_returning(value))
        else:
            body.declare(name, value, body.root)
    results: list[Doc] = [f"{body.own[name]}{f'.{aspect}()' if aspect else ''}" for name in spec.outputs]
    if len(results) != 1 or aspect:
        statements.append(_returning(list_of(results).doc))
    unused = [statement for name, statement in spare.items() if name not in body.used]
    statements[:] = [one for one in statements if not any(one is other for other in unused)]


def _bears_on(rule: Rule, part: CheckSpec | OutputSpec, aspect: Aspect) -> bool:
    """Whether a check, or the other aspect of an output, reaches a check of this one. Attributes count as shapes."""
    dependence = Dependence.of_op(rule)
    if isinstance(part, CheckSpec):
        dependence.of_check(part)
    else:
        dependence.of_output(part, "dtype" if aspect == "shape" else "shape")
    return any((found.aspects or {"shape"}) == {aspect} for found in dependence.checks)


def _write_dtype_checks(body: _Body, rule: Rule, aspect: Aspect | None) -> dict[str, Doc]:
    """Gives the declarations that check nothing, and so are of no use if their names are not."""
    inputs, statements, spare = rule.signature.inputs, body.root.statements, {}
    for parameter in inputs if aspect != "shape" else ():
        if not parameter.dtypes.issuperset(cpp.PADDLE_DTYPES):
            names = rule.spec.inputs[parameter.name].type
            names = rule.spec.types[parameter.variable].members if parameter.variable else names
            is_group = len(names) == 1 and len(parameter.dtypes) > 1
            allowed = body.group(
                names[0] * is_group, rule.registry.input_dtypes(rule.spec, rule.spec.inputs[parameter.name])
            )
            checked = [cpp.string(parameter.name), body.own[parameter.local], allowed.doc]
            statements.append([call("CheckDtype(", checked), ";"])
    for variable in rule.spec.types:
        tied = [parameter for parameter in inputs if parameter.variable == variable]
        is_alone = len(tied) == 1 and not tied[0].is_list and tied[0].default is REQUIRED
        pairs = [f"{{{cpp.string(one.name)}, {body.own[one.local]}}}" for one in tied]
        shared = f"{body.own[tied[0].local]}.dtype()" if is_alone else call("SharedDtype({", pairs, "})")
        body.declare(variable, shared, body.root)
        if is_alone or not tied or aspect == "shape":
            spare[variable] = statements[-1]
    return spare


def _data_size(body: _Body, size: SizeSpec) -> Doc:
    ends = [body.writer(end).code(end.tree).doc if end else "0" for end in (size.min, size.max)]
    one = call("DataSize(", ends[: 2 if size.max else 1 if size.min else 0])
    if size.length is None:
        return one
    count = body.writer(size.length).code(size.length.tree).doc
    return call("Each(", [["Range(", count, ")"], braced("[&](const Value&)", [_returning(one)], True)])


def _output(body: _Body, rule: Rule, output: OutputSpec, aspect: Aspect | None) -> Doc:
    """The parts of an output are one expression, though each was read from a text of its own."""
    source = output.like or output.shape
    assert source is not None
    tree = source.tree
    if output.shape is not None and output.dtype is not None:
        if (name := output.dtype.one_line) in BITS and name not in cpp.PADDLE_DTYPES:
            body.writer(output.dtype).refuse(output.dtype.tree, f"Paddle has no dtype {name}")
        unknown = syntax.NameExpr(0, "unknown")
        only = aspect if aspect and not _bears_on(rule, output, aspect) else None
        parts = unknown if only == "dtype" else tree, unknown if only == "shape" else output.dtype.tree
        tree = syntax.CallExpr(0, "tensor", parts, ())
        if output.each is not None:
            tree = syntax.EachExpr(0, tree, output.each.clauses)
    if output.when is not None and aspect is None:
        tree = syntax.IfExpr(0, output.when.tree, tree, syntax.ConstExpr(0, None))
    return body.writer(source).code(tree).doc
