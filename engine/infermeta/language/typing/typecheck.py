"""Checks that the parts of each op and helper in a file fit together, before any of it runs."""

import keyword
from typing import Any

from infermeta.language.evaluate.builtins import BUILTINS
from infermeta.language.evaluate.calls import FORMS
from infermeta.language.evaluate.rule import Rule
from infermeta.language.registry.registry import Registry
from infermeta.language.registry.signature import convert
from infermeta.language.syntax.limits import MAX_CALL_DEPTH
from infermeta.language.syntax.tree import Problem, RuleFileError, Source, Spec, place_in, place_of_key
from infermeta.language.typing.types import NUMBERS, fits, named
from infermeta.language.typing.typing_rules import Typer
from infermeta.support.errors import InputError, did_you_mean

_OUTPUT_FIELDS = {
    "shape": "list[int]",
    "dtype": "dtype",
    "value": "list[any]",
    "extremes": "list[int]",
    "columns": "list[list[int]]",
}


def check_file(registry: Registry, content: Spec) -> list[Problem]:
    """The file's content must be in the registry already."""
    file = FileCheck(registry)
    for name, helper in content["helpers"].items():
        if name in BUILTINS or name in FORMS:
            file.report_at("schema", f"{name} is a builtin; give the helper another name", helper)
        Body(file, dict.fromkeys(helper["parameters"], "any"), helper).check_helper()
    for name, op in content["ops"].items():
        file.op = f"{content['dialect']}.{name}"
        try:
            if file.defaults_fit(op):
                for version in registry.versions(file.op):
                    if (rule := registry.find(file.op, version)) is not None:
                        _check_rule(file, rule)
        except RuleFileError as error:
            file.problems += [
                Problem(problem.code, problem.message, problem.place, file.op) for problem in error.problems
            ]
        except (TypeError, InputError):
            file.report_at("type", "an attribute that this op takes over has a default of the wrong type", op)
    return list(dict.fromkeys(file.problems))


class FileCheck:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.problems: list[Problem] = []
        self.op: str | None = None
        self._helper_types: dict[object, tuple[str, str | None]] = {}
        self._depth = 0

    def report(self, code: str, message: str, source: Source, offset: int = 0) -> None:
        self.problems.append(Problem(code, message, place_in(source, offset), self.op))

    def report_at(self, code: str, message: str, part: Spec, *keys: str) -> None:
        self.problems.append(
            Problem(code, message, place_of_key(part["file"], (*part["keys"], *keys)), self.op)
        )

    def defaults_fit(self, op: Spec) -> bool:
        before = len(self.problems)
        for body in (op, *op.get("variants", ())):
            for name, part in body.get("attrs", {}).items():
                for key, kind in (("default", "{}"), ("choices", "list[{}]")):
                    try:
                        if part and part.get(key) is not None:
                            convert(kind.format(part["type"]), part[key])
                    except (TypeError, InputError):
                        self.report_at(
                            "type",
                            f"the {key} of {name} must be {named(kind.format(part['type']))}",
                            part,
                            key,
                        )
        return len(self.problems) == before

    def helper_type(self, name: str, helper: Spec, kinds: dict[str, str]) -> tuple[str, str | None]:
        """The type of a helper's result for these arguments, and what goes wrong in it only for them."""
        key = (helper["file"], name, tuple(sorted(kinds.items())))
        if key not in self._helper_types and self._depth < MAX_CALL_DEPTH // 4:
            self._helper_types[key] = "any", None
            outer, self.problems, self._depth = self.problems, [], self._depth + 1
            Body(self, dict.fromkeys(kinds, "any"), helper).check_helper()
            regardless, self.problems = {problem.place for problem in self.problems}, []
            result = Body(
                self, {k: "any" if kind == "none" else kind for k, kind in kinds.items()}, helper
            ).check_helper()
            trouble = [problem.message for problem in self.problems if problem.place not in regardless]
            self.problems, self._depth = outer, self._depth - 1
            self._helper_types[key] = result, trouble[0] if trouble else None
        return self._helper_types.get(key, ("any", None))


class Body:
    """The names of one op or helper, with their types."""

    def __init__(self, file: FileCheck, names: dict[str, str], spec: Spec) -> None:
        self.file, self.names, self.spec = file, names, spec
        self.lets: Spec = spec.get("let", {})
        self._let_types: dict[str, str | None] = {}

    def type_of(self, name: str) -> str | None:
        if name not in self.lets:
            return self.names.get(name)
        if name not in self._let_types:
            self._let_types[name] = None
            self._let_types[name] = self.typer(self.lets[name]).type(self.lets[name][0])
        elif self._let_types[name] is None:
            self.file.report("type", f"{name} is defined in terms of itself", self.lets[name])
        return self._let_types[name] or "any"

    def typer(self, source: Source, variables: dict[str, str] | None = None) -> Typer:
        return Typer(self, source, variables or {})

    def expect(
        self, source: Source | None, wanted: str, what: str, variables: dict[str, str] | None = None
    ) -> str:
        return "none" if source is None else self.typer(source, variables).expect(source[0], wanted, what)

    def variables(self, part: Spec) -> dict[str, str]:
        return self.typer(part["for"]).looping(part["for"][0][2]).variables if "for" in part else {}

    def check_requirements(self) -> None:
        seen = set()
        for check in self.spec.get("require", ()):
            variables = self.variables(check)
            if "id" in check and check["id"] in seen:
                self.file.report_at("schema", f"two checks have the id {check['id']}", check, "id")
            seen.add(check.get("id"))
            if "when" in check:
                self.typer(check["when"], variables).condition(check["when"][0])
            if "that" in check:
                kind = self.typer(check["that"], variables).condition(check["that"][0])
                if kind not in ("bool", "any"):
                    self.file.report("type", f"a check must be a bool, not {named(kind)}", check["that"])
            for key in ("use", "else"):
                self.expect(check.get(key), "any", key, variables)

    def check_lets(self) -> None:
        for name, source in self.lets.items():
            if name in self.names:
                self.file.report("schema", f"{name} is already the name of something else here", source)
            self.type_of(name)

    def check_helper(self) -> str:
        self.check_requirements()
        self.check_lets()
        return self.expect(self.spec.get("return"), "any", "the result")


def _check_rule(file: FileCheck, rule: Rule) -> None:
    spec, signature = rule.spec, rule.signature
    names = dict.fromkeys(spec["types"], "dtype")
    for parameter in signature.parameters:
        part = spec["inputs"].get(parameter.name) or spec["attrs"][parameter.name]
        if parameter.local in names:
            file.report_at("schema", f"the name {parameter.local} is used twice", part)
        if keyword.iskeyword(parameter.local):
            file.report_at(
                "schema", f"Python reserves the word {parameter.local}; add `as: another_name`", part
            )
        names[parameter.local] = (
            part["type"] if isinstance(part["type"], str) else _tensor_type(part.get("list"))
        )
    body = Body(file, names, spec)
    _check_references(file, rule)
    # The later parts of a rule see more names, and a let sees those of the part that first uses it.
    body.check_requirements()
    for part in spec["data"].values():
        for key in part.keys() - {"file", "keys"}:
            body.expect(
                part[key],
                "any" if key == "indexes" else "bool" if key in ("nonzero", "distinct") else "number",
                key,
            )
    for name, part in spec["sizes"].items():
        for key, wanted in (("min", "int"), ("max", "int"), ("from", "tensor")):
            body.expect(part.get(key), wanted, f"the {key} of {name}")
        names[name] = "int"
    for output in rule.outputs:
        _check_output(body, output.name, output.spec, _tensor_type(output.is_list))
    body.expect(spec.get("flops"), "int", "flops")
    for name, source in spec["compute"].items():
        body.expect(source, names.get(name, "any"), f"the compute of {name}")
    names.update({f"{name}_grad": names[name] for name in rule.output_names if f"{name}_grad" not in names})
    for name, source in spec["grad"].items():
        kind = body.expect(source, "any", name)
        wanted = _tensor_type(spec["inputs"].get(name, {}).get("list"))
        if not fits(kind, wanted) and kind not in ("none", *NUMBERS):
            file.report("type", f"the gradient of {name} must be {named(wanted)}, not {named(kind)}", source)
    body.check_lets()


def _tensor_type(is_list: Any) -> str:
    return "list[tensor]" if is_list else "tensor"


def _check_output(body: Body, name: str, part: Spec, kind: str) -> None:
    if name in body.names:
        body.file.report_at("schema", f"the name {name} is used twice", part)
    if "when" in part:
        body.typer(part["when"]).condition(part["when"][0])
    body.expect(part.get("like"), kind, f"what {name} is like")
    variables = body.variables(part)
    for field, wanted in _OUTPUT_FIELDS.items():
        if field == "value":
            body.names[name], variables = kind, {**variables, name: "tensor"}
        body.expect(part.get(field), wanted, f"the {field} of {name}", variables)


def _check_references(file: FileCheck, rule: Rule) -> None:
    spec, parameters = rule.spec, rule.signature.positions
    if not spec["outputs"]:
        file.report_at("schema", "the key `outputs` is missing", spec)
    for section, known in (
        ("compute", spec["outputs"]),
        ("grad", spec["inputs"]),
        ("data", parameters),
        ("operands", parameters),
    ):
        for name in spec.get(section) or ():
            if name not in known:
                what = {"compute": "output", "grad": "input"}.get(section, "input or attribute")
                file.report_at(
                    "unknown-name",
                    f"there is no {what} {name}{did_you_mean(name, known)}",
                    spec,
                    section,
                    name,
                )
    for example in spec.get("examples", ()):
        for name in example["given"]:
            if name not in parameters and "version" not in example and rule is file.registry.find(rule.name):
                file.report_at(
                    "unknown-name",
                    f"there is no input or attribute {name}{did_you_mean(name, parameters)}",
                    example,
                    "given",
                    name,
                )
