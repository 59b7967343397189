"""Checks that the parts of each op and helper in a file fit together, before any of it runs."""

import keyword
from collections.abc import Collection, Iterable

from infermeta.language.evaluate.builtins import BUILTINS, YIELDING
from infermeta.language.evaluate.calls import RESERVED_FORMS
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.signature import convert
from infermeta.language.syntax.limits import MAX_CALL_DEPTH
from infermeta.language.syntax.places import Location, Problem, RuleFileError
from infermeta.language.syntax.specs import (
    FileSpec,
    HelperSpec,
    InputSpec,
    OpDefinition,
    OpSpec,
    OutputSpec,
    backward_name,
)
from infermeta.language.syntax.tree import Source
from infermeta.language.typing.types import NUMBERS, fits, named
from infermeta.language.typing.typing_rules import Typer
from infermeta.support.errors import InputError, did_you_mean

_DOMAIN_FIELDS = {
    "indexes": "any",
    **dict.fromkeys(("min", "max", "above", "below", "offsets", "adds_up_to"), "number"),
    **dict.fromkeys(("nonzero", "distinct", "sorted"), "bool"),
    **dict.fromkeys(("symmetric", "positive_definite", "well_conditioned"), "bool"),
}
_OUTPUT_FIELDS = {
    "shape": "list[int]",
    "dtype": "dtype",
    "value": "list[any]",
    "extremes": "list[int]",
    "columns": "list[list[int]]",
}


def check_file(registry: Registry, content: FileSpec) -> list[Problem]:
    """The file's content must be in the registry already."""
    file = FileCheck(registry)
    for name, helper in content.helpers.items():
        if (name in BUILTINS and name not in YIELDING) or name in RESERVED_FORMS:
            file.report_at("schema", f"{name} is a builtin; give the helper another name", helper.location)
        BodyCheck(file, dict.fromkeys(helper.parameters, "any"), helper).check_helper(helper)
    backward = {backward_name(name): op for name, op in content.backward.items()}
    for name, op in {**backward, **content.ops}.items():
        file.op = f"{content.dialect}.{name}"
        try:
            if file.defaults_fit(op):
                for version in registry.versions(file.op) or [1]:
                    if (rule := registry.find(file.op, version)) is not None:
                        _check_rule(file, rule)
        except RuleFileError as error:
            file.problems += [
                Problem(problem.code, problem.message, problem.place, file.op) for problem in error.problems
            ]
        except InputError:
            file.report_at(
                "type", "an attribute that this op takes over has a default of the wrong type", op.location
            )
    return list(dict.fromkeys(file.problems))


class FileCheck:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.problems: list[Problem] = []
        self.op: str | None = None
        self._helper_types: dict[object, tuple[str, str | None]] = {}
        self._depth = 0

    def report(self, code: str, message: str, source: Source, offset: int = 0) -> None:
        self.problems.append(Problem(code, message, source.place(offset), self.op))

    def report_at(self, code: str, message: str, location: Location, *keys: str) -> None:
        self.problems.append(Problem(code, message, location.place(*keys), self.op))

    def defaults_fit(self, op: OpDefinition) -> bool:
        before = len(self.problems)
        for body in (op, *op.variants):
            for name, part in body.attrs.items():
                if part is not None:
                    self._check_fit(name, part.location, "default", part.type, part.default)
                    self._check_fit(name, part.location, "choices", f"list[{part.type}]", part.choices)
        return len(self.problems) == before

    def _check_fit(self, name: str, location: Location, key: str, kind: str, value: object) -> None:
        try:
            if value is not None:
                convert(kind, value)
        except InputError:
            self.report_at("type", f"the {key} of {name} must be {named(kind)}", location, key)

    def helper_type(self, name: str, helper: HelperSpec, kinds: dict[str, str]) -> tuple[str, str | None]:
        """The type of a helper's result for these arguments, and what goes wrong in it only for them."""
        key = (helper.location.file, name, tuple(sorted(kinds.items())))
        if key not in self._helper_types and self._depth < MAX_CALL_DEPTH // 4:
            self._helper_types[key] = "any", None
            outer, self.problems, self._depth = self.problems, [], self._depth + 1
            BodyCheck(self, dict.fromkeys(kinds, "any"), helper).check_helper(helper)
            regardless, self.problems = {problem.place for problem in self.problems}, []
            result = BodyCheck(
                self, {k: "any" if kind == "none" else kind for k, kind in kinds.items()}, helper
            ).check_helper(helper)
            trouble = [problem.message for problem in self.problems if problem.place not in regardless]
            self.problems, self._depth = outer, self._depth - 1
            self._helper_types[key] = result, trouble[0] if trouble else None
        return self._helper_types.get(key, ("any", None))


class BodyCheck:
    """The names of one op or helper, with their types."""

    def __init__(self, file: FileCheck, names: dict[str, str], spec: HelperSpec | OpSpec) -> None:
        self.file, self.names, self.spec = file, names, spec
        self.lets, self.registry = spec.let, file.registry
        self._let_types: dict[str, str | None] = {}

    def type_of(self, name: str) -> str | None:
        if name not in self.lets:
            return self.names.get(name)
        if name not in self._let_types:
            self._let_types[name] = None
            self._let_types[name] = self.typer(self.lets[name]).type(self.lets[name].tree)
        elif self._let_types[name] is None:
            self.file.report("type", f"{name} is defined in terms of itself", self.lets[name])
        return self._let_types[name] or "any"

    def known_names(self) -> list[str]:
        return [*self.names, *self.lets]

    def report(self, code: str, message: str, source: Source, offset: int = 0) -> None:
        self.file.report(code, message, source, offset)

    def helper_type(self, name: str, helper: HelperSpec, kinds: dict[str, str]) -> tuple[str, str | None]:
        return self.file.helper_type(name, helper, kinds)

    def typer(self, source: Source, variables: dict[str, str] | None = None) -> Typer:
        return Typer(self, source, variables or {})

    def expect(
        self, source: Source | None, wanted: str, what: str, variables: dict[str, str] | None = None
    ) -> str:
        return "none" if source is None else self.typer(source, variables).expect(source.tree, wanted, what)

    def variables(self, each: Source | None) -> dict[str, str]:
        return self.typer(each).looping(each.clauses).variables if each else {}

    def check_requirements(self) -> None:
        seen = set()
        for check in self.spec.require:
            variables = self.variables(check.each)
            if check.id is not None and check.id in seen:
                self.file.report_at("schema", f"two checks have the id {check.id}", check.location, "id")
            seen.add(check.id)
            if check.when:
                self.typer(check.when, variables).condition(check.when.tree)
            if check.that:
                kind = self.typer(check.that, variables).condition(check.that.tree)
                if kind not in ("bool", "any"):
                    self.file.report("type", f"a check must be a bool, not {named(kind)}", check.that)
            self.expect(check.use, "any", "use", variables)
            self.expect(check.message, "any", "else", variables)

    def check_lets(self) -> None:
        for name, source in self.lets.items():
            if name in self.names:
                self.file.report("schema", f"{name} is already the name of something else here", source)
            self.type_of(name)

    def check_helper(self, helper: HelperSpec) -> str:
        self.check_requirements()
        self.check_lets()
        return self.expect(helper.result, "any", "the result")


def _check_rule(file: FileCheck, rule: Rule) -> None:
    spec, signature = rule.spec, rule.signature
    names = dict.fromkeys(spec.types, "dtype")
    for parameter in signature.parameters:
        part = spec.inputs.get(parameter.name) or spec.attrs[parameter.name]
        if parameter.local in names:
            file.report_at("schema", f"the name {parameter.local} is used twice", part.location)
        if keyword.iskeyword(parameter.local):
            message = f"Python reserves the word {parameter.local}; add `as: another_name`"
            file.report_at("schema", message, part.location)
        names[parameter.local] = _tensor_type(part.is_list) if isinstance(part, InputSpec) else part.type
    body = BodyCheck(file, names, spec)
    _check_references(file, rule)
    # The later parts of a rule see more names, and a let sees those of the part that first uses it.
    body.check_requirements()
    for domain in spec.data.values():
        for key, wanted in _DOMAIN_FIELDS.items():
            body.expect(getattr(domain, key), wanted, key)
    for name, size in spec.sizes.items():
        body.expect(size.min, "int", f"the min of {name}")
        body.expect(size.max, "int", f"the max of {name}")
        body.expect(size.length, "int", f"the length of {name}")
        body.expect(size.source, "list[tensor]" if size.length else "tensor", f"the from of {name}")
        names[name] = "list[int]" if size.length else "int"
    for name, output in spec.outputs.items():
        _check_output(body, name, output)
        for given in [given for given in output.picks_from if given not in spec.inputs]:
            body.file.report_at(
                "unknown-name", f"{name} picks from {given}, which is no input", output.location
            )
    body.expect(spec.flops, "int", "flops")
    if spec.kernel is not None:
        body.expect(spec.kernel.complex, "tensor", "the kernel's complex")
        body.expect(spec.kernel.along, "list[list[int]]", "the kernel's along")
    for name, source in spec.compute.items():
        body.expect(source, names.get(name, "any"), f"the compute of {name}")
    names.update({f"{name}_grad": names[name] for name in rule.output_names if f"{name}_grad" not in names})
    for name, source in spec.grad.items():
        kind = body.expect(source, "any", name)
        wanted = _tensor_type(name in spec.inputs and spec.inputs[name].is_list)
        if not fits(kind, wanted) and kind not in ("none", *NUMBERS):
            file.report("type", f"the gradient of {name} must be {named(wanted)}, not {named(kind)}", source)
    body.check_lets()


def _tensor_type(is_list: bool) -> str:
    return "list[tensor]" if is_list else "tensor"


def _check_output(body: BodyCheck, name: str, part: OutputSpec) -> None:
    kind = _tensor_type(part.is_list)
    if name in body.names:
        body.file.report_at("schema", f"the name {name} is used twice", part.location)
    if part.when:
        body.typer(part.when).condition(part.when.tree)
    body.expect(part.like, kind, f"what {name} is like")
    variables = body.variables(part.each)
    for field, wanted in _OUTPUT_FIELDS.items():
        if field == "value":
            body.names[name], variables = kind, {**variables, name: "tensor"}
        body.expect(getattr(part, field), wanted, f"the {field} of {name}", variables)


def _check_references(file: FileCheck, rule: Rule) -> None:
    spec, parameters = rule.spec, rule.signature.positions

    def check(names: Iterable[str], known: Collection[str], what: str, location: Location) -> None:
        for name in names:
            if name not in known:
                file.report_at(
                    "unknown-name", f"there is no {what} {name}{did_you_mean(name, known)}", location, name
                )

    definition = file.registry.definition(rule.name)
    if not spec.outputs and not (definition and "outputs" in definition.stated):
        file.report_at("schema", "the key `outputs` is missing", spec.location)
    check(spec.compute, spec.outputs, "output", spec.location.below("compute"))
    check(spec.grad, spec.inputs, "input", spec.location.below("grad"))
    check(spec.data, parameters, "input or attribute", spec.location.below("data"))
    check(spec.operands, parameters, "input or attribute", spec.location.below("operands"))
    check(spec.stored_scalars, rule.signature.operands, "operand", spec.location.below("stored_scalars"))
    for example in spec.examples:
        if example.version is None and rule is file.registry.find(rule.name):
            check(example.given, parameters, "input or attribute", example.location.below("given"))
