"""One rule file to plain data: validated against the schema, with its expressions parsed."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from infermeta.language.syntax import schema
from infermeta.language.syntax.parser import ParseError, parse, parse_clauses, parse_message, parse_signature
from infermeta.language.syntax.tree import Keys, Place, Problem, RuleFileError, Spec, Tree, keep_document
from infermeta.support.errors import did_you_mean
from infermeta.support.yaml_document import Document, YamlError, read_yaml

_NOT_EXPRESSIONS = ("id", "raise", "list")
_PARSERS: dict[str, Callable[[str], Tree]] = {"for": parse_clauses, "else": parse_message}
_SECTIONS: dict[object, type[BaseModel]] = {
    "ops": schema.Op, "templates": schema.Op, "variants": schema.Body, "helpers": schema.Helper,
    "inputs": schema.Input, "attrs": schema.Attribute, "require": schema.Check, "data": schema.Domain,
    "sizes": schema.DataSize, "outputs": schema.Output, "examples": schema.Example, "silence": schema.Silence,
}  # fmt: skip


def read_rule_file(path: str | os.PathLike[str]) -> Spec:
    """Raises a RuleFileError with every fault of form that the file has."""
    try:
        document = read_yaml(path)
    except YamlError as error:
        raise RuleFileError(
            [Problem("schema", error.message, Place(str(error.path), error.line, error.column))]
        ) from None
    keep_document(document)
    return _FileReader(document).read()


class _FileReader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.file = str(document.path)
        self.problems: list[Problem] = []
        self.dialect = ""

    def complain(self, keys: Keys, message: str, spot: tuple[int, int]) -> None:
        op = f"{self.dialect}.{keys[1]}" if self.dialect and len(keys) > 1 and keys[0] == "ops" else None
        self.problems.append(Problem("schema", message, Place(self.file, *spot), op))

    def read(self) -> Spec:
        content = self.validated()
        result: Spec = {"dialect": self.dialect, "roles": content.get("roles", {}), "helpers": {}}
        result["dtypes"] = {
            name: {"type": members, **self.origin(("dtypes", name))}
            for name, members in content.get("dtypes", {}).items()
        }
        for section in ("ops", "templates"):
            result[section] = {
                name: self.body(op, (section, name)) for name, op in content.get(section, {}).items()
            }
        for signature, helper in content.get("helpers", {}).items():
            keys = ("helpers", signature)
            try:
                name, parameters = parse_signature(signature)
                if name in result["helpers"]:
                    raise ParseError(f"the helper {name} is defined twice", 0)
            except ParseError as error:
                self.complain(keys, str(error), self.document.place(keys, key=True))
                continue
            result["helpers"][name] = {**self.body(helper, keys), "parameters": parameters}
        if self.problems:
            raise RuleFileError(self.problems)
        return result

    def validated(self) -> Spec:
        data = self.document.data
        if not isinstance(data, dict):
            self.complain((), "a rule file is a mapping that starts with `format: 1` and `dialect:`", (1, 1))
        elif type(data.get("format")) is int and data["format"] > schema.FORMAT:
            message = (
                f"format {data['format']} needs a newer infermeta; this one reads format {schema.FORMAT}"
            )
            self.complain((), message, self.document.place(("format",)))
        else:
            self.dialect = str(data.get("dialect", ""))
            try:
                return schema.RuleFile.model_validate(data).model_dump(by_alias=True, exclude_unset=True)
            except ValidationError as error:
                for keys, message, at_key in _explained(error):
                    self.complain(keys, message, self.document.place(keys, key=at_key))
        raise RuleFileError(self.problems)

    def origin(self, keys: Keys) -> Spec:
        return {"file": self.file, "keys": keys}

    def source(self, text: str | None, keys: Keys, parser: Callable[[str], Tree] = parse) -> Any:
        if text is None:
            return None
        try:
            return parser(text), text, self.file, keys
        except ParseError as error:
            comment = self.document.comment_after(keys)
            hint = f"; YAML took `{comment}` for a comment, so quote the whole value" if comment else ""
            self.complain(keys, f"{error}{hint}", self.document.place_in(keys, error.offset))
            return None

    def part(self, part: Spec | None, keys: Keys) -> Spec | None:
        """A check, an output, a domain or a size: nearly all its keys hold expressions."""
        if part is None:
            return None
        parsed = {
            key: value
            if key in _NOT_EXPRESSIONS
            else self.source(value, (*keys, key), _PARSERS.get(key, parse))
            for key, value in part.items()
        }
        return {**parsed, **self.origin(keys)}

    def body(self, body: Spec, keys: Keys) -> Spec:
        result = {**body, **self.origin(keys), "dialect": self.dialect}
        for section in body.keys() & {"let", "compute", "grad"}:
            result[section] = {
                name: self.source(text, (*keys, section, name)) for name, text in body[section].items()
            }
        for section in body.keys() & {"data", "sizes", "outputs"}:
            result[section] = {
                name: self.part(part, (*keys, section, name)) for name, part in body[section].items()
            }
        for section in body.keys() & {"inputs", "attrs"}:
            result[section] = {
                name: part and {**part, **self.origin((*keys, section, name))}
                for name, part in body[section].items()
            }
        if "types" in body:
            result["types"] = {
                name: None if members is None else {"type": members, **self.origin((*keys, "types", name))}
                for name, members in body["types"].items()
            }
        for section, read in (("require", self.part), ("variants", self.body)):
            if section in body:
                result[section] = [read(item, (*keys, section, at)) for at, item in enumerate(body[section])]
        if "examples" in body:
            result["examples"] = [
                {**example, **self.origin((*keys, "examples", at))}
                for at, example in enumerate(body["examples"])
            ]
        for key in body.keys() & {"return", "flops"}:
            result[key] = self.source(body[key], (*keys, key))
        return result


def _explained(error: ValidationError) -> Iterator[tuple[Keys, str, bool]]:
    """The keys, a message, and whether the key rather than the value is at fault."""
    for fault in error.errors():
        keys = tuple(key for key in fault["loc"] if key != "[key]")
        last = keys[-1] if keys else "the file"
        if fault["type"] == "extra_forbidden":
            model = _SECTIONS.get(keys[-3], schema.Kernel) if len(keys) > 2 else schema.RuleFile
            known = [field.alias or name for name, field in model.model_fields.items()]
            hint = did_you_mean(str(last), known)
            if fault["input"] is None and not hint:
                hint = "; inside { }, a comma ends a value, so quote an expression that holds one"
            yield keys, f"unknown key `{last}`{hint}", True
        elif fault["type"] == "missing":
            yield keys, f"the key `{last}` is missing", True
        elif fault["type"] == "value_error":
            yield keys, fault["msg"].removeprefix("Value error, "), False
        elif fault["type"] == "string_pattern_mismatch":
            what = (
                "an attribute type, such as int, float, bool, str, dtype or list[int]"
                if last == "type"
                else "a valid name"
            )
            yield keys, f"`{fault['input']}` is not {what}", "[key]" in fault["loc"]
        elif fault["type"] in ("model_type", "dict_type"):
            yield keys, f"`{last}` must be a mapping", False
        else:
            yield keys, f"`{last}`: {fault['msg'].replace('Input should', 'it must')}", False
