"""An op's contract as plain data, for `explain`, `ops` and the reference pages."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from infermeta.language.evaluate.infer import write_argument
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.signature import REQUIRED, Attribute, Input
from infermeta.language.syntax.specs import (
    CheckSpec,
    DomainSpec,
    ExampleSpec,
    HelperSpec,
    OpSpec,
    OutputSpec,
    SizeSpec,
    sources_of,
)
from infermeta.language.syntax.tree import CallExpr, NameExpr, Source, nodes
from infermeta.support.dtypes import BITS, GROUPS

# The key in a rule file, for each field of a spec that has another name.
_KEYS = {"each": "for", "error": "raise", "message": "else", "source": "from", "like_list": "list"}


# A check, an output or an example, under the keys of a rule file.
Written = dict[str, object]
# It is written as a call, since `return` is a reserved word.
HelperText = TypedDict(
    "HelperText", {"doc": str, "let": dict[str, str], "require": list[Written], "return": str}, total=False
)


class OpSummary(TypedDict):
    name: str
    signature: str
    doc: str
    versions: list[int]
    aliases: list[str]
    runs: bool


class OpContract(OpSummary):
    source: str
    types: dict[str, str]
    inputs: dict[str, str]
    attrs: dict[str, str]
    operands: list[str]
    let: dict[str, str]
    require: list[Written]
    data: dict[str, Written]
    sizes: dict[str, Written]
    outputs: dict[str, Written]
    compute: dict[str, str]
    grad: dict[str, str]
    flops: str | None
    helpers: dict[str, HelperText]
    examples: list[Written]


def summary(registry: Registry, name: str) -> OpSummary:
    rule = registry.rule(name)
    return {
        "name": name,
        "signature": signature_text(rule),
        "doc": " ".join(rule.spec.doc.split()),
        "versions": registry.versions(name),
        "aliases": list(rule.spec.aliases),
        "runs": rule.runs,
    }


def contract_of(registry: Registry, name: str) -> OpContract:
    """`name` may carry a version. `helpers` are all those that the checks and outputs rely on."""
    rule = registry.rule(name)
    spec, signature = rule.spec, rule.signature
    helpers: dict[str, HelperSpec] = {}
    _collect_helpers(
        registry,
        spec,
        [*_with_messages(spec.require), *sources_of([*spec.outputs.values(), *spec.sizes.values()])],
        helpers,
        set(),
    )
    return {
        **summary(registry, rule.name),
        "signature": signature_text(rule),
        "source": str(spec.location.place()),
        "types": {variable: dtypes_text(dtypes) for variable, dtypes in signature.types.items()},
        "inputs": {parameter.name: _input_text(parameter) for parameter in signature.inputs},
        "attrs": {parameter.name: _attribute_text(parameter) for parameter in signature.attributes},
        "operands": signature.operands,
        "let": _lines(spec.let),
        "require": [_as_written(check) for check in spec.require],
        "data": {name: _as_written(part) for name, part in spec.data.items()},
        "sizes": {name: _as_written(part) for name, part in spec.sizes.items()},
        "outputs": {name: _as_written(part) for name, part in spec.outputs.items()},
        "compute": _lines(spec.compute),
        "grad": _lines(spec.grad),
        "flops": spec.flops.one_line if spec.flops else None,
        "helpers": {key: _helper_text(helper) for key, helper in helpers.items()},
        "examples": [_as_written(example) for example in spec.examples],
    }


def dtypes_text(dtypes: Iterable[str]) -> str:
    """The dtypes, with the name of a group for each that is there in full."""
    rest, named = set(dtypes), []
    for group in sorted(GROUPS, key=lambda group: -len(GROUPS[group])):
        if rest.issuperset(GROUPS[group]):
            named.append(group)
            rest -= set(GROUPS[group])
    return ", ".join([*named, *[dtype for dtype in BITS if dtype in rest]])


def signature_text(rule: Rule) -> str:
    parameters = [
        parameter.name
        if parameter.default is REQUIRED
        else f"{parameter.name}={write_argument(parameter.default)!r}"
        for parameter in rule.signature.parameters
    ]
    return f"{rule.name}({', '.join(parameters)}) -> {', '.join(rule.output_names)}"


def _input_text(parameter: Input) -> str:
    kinds = "" if list(parameter.kinds) == ["tensor"] else f"{' or '.join(parameter.kinds)} of "
    text = f"{'list of ' * parameter.is_list}{kinds}{parameter.variable or dtypes_text(parameter.dtypes)}"
    return text if parameter.default is REQUIRED else f"{text} (optional)"


def _attribute_text(attribute: Attribute) -> str:
    choices = f", one of {', '.join(map(str, attribute.choices))}" if attribute.choices else ""
    return f"{attribute.type}{choices}"


def _lines(sources: Mapping[str, Source]) -> dict[str, str]:
    return {name: source.one_line for name, source in sources.items()}


def _as_written(part: CheckSpec | DomainSpec | SizeSpec | OutputSpec | ExampleSpec) -> Written:
    return {
        _KEYS.get(name, name): value.one_line if isinstance(value, Source) else value
        for name, value in part._asdict().items()
        if value is not None and name != "location"
    }


def _helper_text(helper: HelperSpec) -> HelperText:
    text: HelperText = {}
    if helper.doc:
        text["doc"] = helper.doc
    if helper.let:
        text["let"] = _lines(helper.let)
    if helper.require:
        text["require"] = [_as_written(check) for check in helper.require]
    if helper.result:
        text["return"] = helper.result.one_line
    return text


def _with_messages(checks: Iterable[CheckSpec]) -> list[Source]:
    return [source for check in checks for source in (*check.sources(), check.message) if source]


def _collect_helpers(
    registry: Registry,
    owner: HelperSpec | OpSpec,
    sources: Iterable[Source],
    found: dict[str, HelperSpec],
    seen_lets: set[str],
) -> None:
    for source in sources:
        for node in nodes(source.tree):
            if isinstance(node, NameExpr) and node.name in owner.let and node.name not in seen_lets:
                seen_lets.add(node.name)
                _collect_helpers(registry, owner, [owner.let[node.name]], found, seen_lets)
            elif isinstance(node, CallExpr) and (
                helper := registry.helper_spec(node.name, source.location.file)
            ):
                key = f"{node.name}({', '.join(helper.parameters)})"
                if key not in found:
                    found[key] = helper
                    used = [*_with_messages(helper.require), *filter(None, [helper.result])]
                    _collect_helpers(registry, helper, used, found, set())
