"""An op's contract as plain data, for `explain`, `ops` and the reference pages."""

from collections.abc import Iterator
from typing import Any

from infermeta.language.evaluate.infer import write_argument
from infermeta.language.evaluate.rule import Rule
from infermeta.language.registry.registry import Registry
from infermeta.language.registry.signature import REQUIRED, Attribute, Input
from infermeta.language.syntax.tree import Source, Spec, Tree, place_of_key
from infermeta.support.dtypes import BITS, GROUPS


def summary(registry: Registry, name: str) -> dict[str, Any]:
    rule = registry.rule(name)
    return {
        "name": name,
        "signature": signature_text(rule),
        "doc": " ".join(rule.spec.get("doc", "").split()),
        "versions": registry.versions(name),
        "aliases": rule.spec.get("aliases", []),
        "runs": rule.runs,
    }


def contract_of(registry: Registry, name: str) -> dict[str, Any]:
    """`name` may carry a version. `helpers` are all those that the checks and outputs rely on."""
    rule = registry.rule(name)
    spec, signature = rule.spec, rule.signature
    helpers: Spec = {}
    _collect_helpers(registry, spec, [spec["require"], spec["outputs"], spec["sizes"]], helpers, set())
    return {
        **summary(registry, rule.name),
        "signature": signature_text(rule),
        "source": str(place_of_key(spec["file"], spec["keys"])),
        "types": {variable: dtypes_text(dtypes) for variable, dtypes in signature.types.items()},
        "inputs": {parameter.name: _input_text(parameter) for parameter in signature.inputs},
        "attrs": {parameter.name: _attribute_text(parameter) for parameter in signature.attributes},
        "operands": signature.operands,
        **{
            key: _texts(spec[key])
            for key in ("let", "require", "data", "sizes", "outputs", "compute", "grad")
        },
        "flops": _texts(spec.get("flops")),
        "helpers": _texts(helpers),
        "examples": _texts(spec.get("examples", [])),
    }


def dtypes_text(dtypes: Any) -> str:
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


def _is_source(value: Any) -> bool:
    return type(value) is tuple and len(value) == 4 and type(value[0]) is tuple and type(value[1]) is str


def _texts(value: Any) -> Any:
    if _is_source(value):
        return " ".join(value[1].split())
    if isinstance(value, dict):
        hidden = ("file", "keys", "dialect", "parameters", "silence") if "keys" in value else ()
        return {key: _texts(item) for key, item in value.items() if key not in hidden}
    return [_texts(item) for item in value] if isinstance(value, list) else value


def _sources(value: Any) -> Iterator[Source]:
    if _is_source(value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sources(item)


def _mentions(tree: Tree) -> Iterator[Tree]:
    if len(tree) > 2 and tree[0] in ("name", "call") and type(tree[1]) is int:
        yield tree
    for part in tree:
        if type(part) is tuple:
            yield from _mentions(part)


def _collect_helpers(registry: Registry, owner: Spec, parts: Any, found: Spec, seen_lets: set[str]) -> None:
    for source in _sources(parts):
        for kind, _, name, *_ in _mentions(source[0]):
            if kind == "name" and name in owner.get("let", ()) and name not in seen_lets:
                seen_lets.add(name)
                _collect_helpers(registry, owner, owner["let"][name], found, seen_lets)
            elif kind == "call" and (helper := registry.shared("helpers", name, source[2])):
                key = f"{name}({', '.join(helper['parameters'])})"
                if key not in found:
                    found[key] = helper
                    _collect_helpers(
                        registry, helper, [helper.get("require"), helper.get("return")], found, set()
                    )
