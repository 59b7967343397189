"""One rule file to specs: validated against the schema, with its expressions parsed."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from infermeta.language.syntax import schema
from infermeta.language.syntax.parser import ParseError, parse, parse_clauses, parse_message, parse_signature
from infermeta.language.syntax.places import Keys, Location, Place, Problem, RuleFileError, keep_document
from infermeta.language.syntax.specs import (
    AttributeSpec,
    CheckSpec,
    DomainSpec,
    DtypesSpec,
    ExampleSpec,
    FileSpec,
    HelperSpec,
    InputSpec,
    KernelSpec,
    OpDefinition,
    OutputSpec,
    SilenceSpec,
    SizeSpec,
)
from infermeta.language.syntax.tree import ConstExpr, Source, Tree
from infermeta.support.errors import did_you_mean
from infermeta.support.yaml_document import Document, YamlError, read_yaml

_Written = TypeVar("_Written")
_Read = TypeVar("_Read")
_SECTIONS: dict[object, type[BaseModel]] = {
    "ops": schema.Op, "templates": schema.Op, "variants": schema.Variant, "helpers": schema.Helper,
    "inputs": schema.Input, "attrs": schema.Attribute, "require": schema.Check, "data": schema.Domain,
    "sizes": schema.DataSize, "outputs": schema.Output, "examples": schema.Example, "silence": schema.Silence,
    "backward": schema.BackwardOp,
}  # fmt: skip


def read_rule_file(path: str | os.PathLike[str]) -> FileSpec:
    """Raises a RuleFileError with every fault of form that the file has."""
    try:
        document = read_yaml(path)
    except YamlError as error:
        raise RuleFileError(
            [Problem("schema", error.message, Place(str(error.path), error.line, error.column))]
        ) from None
    keep_document(str(document.path), document)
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

    def read(self) -> FileSpec:
        file, top = self.validated(), Location(self.file, ())
        dtypes = {name: _dtypes(members, top.below("dtypes", name)) for name, members in file.dtypes.items()}
        ops = {name: self.op(op, top.below("ops", name)) for name, op in file.ops.items()}
        templates = {name: self.op(op, top.below("templates", name)) for name, op in file.templates.items()}
        backward = {name: self.op(op, top.below("backward", name)) for name, op in file.backward.items()}
        helpers: dict[str, HelperSpec] = {}
        for signature, helper in file.helpers.items():
            at = top.below("helpers", signature)
            try:
                name, parameters = parse_signature(signature)
                if name in helpers:
                    raise ParseError(f"the helper {name} is defined twice", 0)
            except ParseError as error:
                self.complain(at.keys, str(error), self.document.place(at.keys, key=True))
                continue
            helpers[name] = self.helper(helper, parameters, at)
        if self.problems:
            raise RuleFileError(self.problems)
        aliases = {alias: name for name, op in ops.items() for alias in op.aliases}
        return FileSpec(self.dialect, file.roles, dtypes, helpers, templates, ops, aliases, backward)

    def validated(self) -> schema.RuleFile:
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
                return schema.RuleFile.model_validate(data)
            except ValidationError as error:
                for keys, message, at_key in _explained(error):
                    self.complain(keys, message, self.document.place(keys, key=at_key))
        raise RuleFileError(self.problems)

    def source(self, text: str, at: Location, parser: Callable[[str], Tree] = parse) -> Source:
        try:
            return Source(parser(text), text, at)
        except ParseError as error:
            comment = self.document.comment_after(at.keys)
            hint = f"; YAML took `{comment}` for a comment, so quote the whole value" if comment else ""
            self.complain(at.keys, f"{error}{hint}", self.document.place_in(at.keys, error.offset))
            # The file is refused. This only lets the rest of it be read.
            return Source(ConstExpr(0, None), text, at)

    def field(
        self, part: schema.Part, name: str, at: Location, parser: Callable[[str], Tree] = parse
    ) -> Source | None:
        """The expression in a field of the schema, if the file states one."""
        if name not in part.model_fields_set:
            return None
        return self.source(getattr(part, name), at.below(type(part).model_fields[name].alias or name), parser)

    def checks(self, checks: list[schema.Check], at: Location) -> tuple[CheckSpec, ...]:
        return tuple([self.check(check, at.below("require", number)) for number, check in enumerate(checks)])

    def check(self, check: schema.Check, at: Location) -> CheckSpec:
        return CheckSpec(
            at,
            check.id,
            self.field(check, "use", at),
            self.field(check, "each", at, parse_clauses),
            self.field(check, "when", at),
            self.field(check, "that", at),
            check.error if "error" in check.model_fields_set else None,
            self.field(check, "message", at, parse_message),
        )

    def domain(self, domain: schema.Domain, at: Location) -> DomainSpec:
        return DomainSpec(at, **{name: self.field(domain, name, at) for name in schema.Domain.model_fields})

    def kernel(self, body: schema.Kernel, at: Location) -> KernelSpec:
        return KernelSpec(
            body.kind, body.function, self.field(body, "complex", at), self.field(body, "along", at)
        )

    def size(self, size: schema.DataSize, at: Location) -> SizeSpec:
        return SizeSpec(at, **{name: self.field(size, name, at) for name in schema.DataSize.model_fields})

    def output(self, output: schema.Output, at: Location) -> OutputSpec:
        return OutputSpec(
            at,
            self.field(output, "when", at),
            self.field(output, "each", at, parse_clauses),
            self.field(output, "like", at),
            output.many if "many" in output.model_fields_set else None,
            picks_from=tuple(output.picks_from),
            **{
                name: self.field(output, name, at)
                for name in ("shape", "dtype", "value", "extremes", "columns")
            },
        )

    def helper(self, helper: schema.Helper, parameters: tuple[str, ...], at: Location) -> HelperSpec:
        return HelperSpec(
            at,
            parameters,
            helper.doc,
            {name: self.source(text, at.below("let", name)) for name, text in helper.let.items()},
            self.checks(helper.require, at),
            self.field(helper, "result", at),
            _silences(helper.silence, at),
        )

    def body(self, body: schema.Variant, at: Location) -> OpDefinition:
        return OpDefinition(
            at,
            self.dialect,
            stated=frozenset(body.model_fields_set),
            doc=body.doc,
            since=body.since,
            until=body.until,
            types=_entries(body.types, at.below("types"), _dtypes),
            inputs=_entries(body.inputs, at.below("inputs"), _input),
            attrs=_entries(body.attrs, at.below("attrs"), _attribute),
            operands=tuple(body.operands or ()),
            stored_scalars=tuple(body.stored_scalars),
            let=_entries(body.let, at.below("let"), self.source),
            require=self.checks(body.require, at),
            drop=tuple(body.drop),
            data=_entries(body.data, at.below("data"), self.domain),
            sizes=_entries(body.sizes, at.below("sizes"), self.size),
            outputs=_entries(body.outputs, at.below("outputs"), self.output),
            kernel=None if body.kernel is None else self.kernel(body.kernel, at.below("kernel")),
            compute=_entries(body.compute, at.below("compute"), self.source),
            grad=_entries(body.grad, at.below("grad"), self.source),
            flops=self.field(body, "flops", at),
            silence=_silences(body.silence, at),
        )

    def op(self, op: schema.Op, at: Location) -> OpDefinition:
        examples = [
            ExampleSpec(at.below("examples", number), one.given, one.gives, one.breaks, one.version)
            for number, one in enumerate(op.examples)
        ]
        return self.body(op, at)._replace(
            extends=op.extends,
            aliases=tuple(op.aliases),
            variants=tuple([self.body(one, at.below("variants", n)) for n, one in enumerate(op.variants)]),
            gradient_of=op.gradient_of,
            takes=tuple(op.takes or ()),
            gives=tuple(op.gives or ()),
            examples=tuple(examples),
        )


def _entries(
    section: Mapping[str, _Written | None], at: Location, read: Callable[[_Written, Location], _Read]
) -> dict[str, _Read | None]:
    return {name: None if entry is None else read(entry, at.below(name)) for name, entry in section.items()}


def _dtypes(members: list[str], at: Location) -> DtypesSpec:
    return DtypesSpec(at, tuple(members))


def _input(given: schema.Input, at: Location) -> InputSpec:
    return InputSpec(
        at,
        tuple(given.type),
        given.optional,
        given.many,
        tuple(given.kinds),
        given.alias,
        given.also,
        given.scratch,
    )


def _attribute(given: schema.Attribute, at: Location) -> AttributeSpec:
    required, operand = "default" not in given.model_fields_set, tuple(given.operand or ())
    return AttributeSpec(
        at,
        given.type,
        required,
        given.default,
        given.choices,
        given.alias,
        operand,
        tuple(given.ranks),
        given.counts_outputs,
    )


def _silences(silences: list[schema.Silence], at: Location) -> tuple[SilenceSpec, ...]:
    return tuple([SilenceSpec(at.below("silence", n), one.code, one.check) for n, one in enumerate(silences)])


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
