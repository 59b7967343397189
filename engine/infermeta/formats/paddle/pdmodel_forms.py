"""Chooses today's op for an old one, and gives it its attributes, by the table in pdmodel_ops.yaml."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from infermeta.formats.paddle.pdmodel_file import OldOp
from infermeta.formats.paddle.weights import DTYPES
from infermeta.meta import Meta
from infermeta.support.yaml_document import read_yaml

Form = dict[str, Any]

_DEFAULTS: Form = {
    "inputs": ["X"],
    "outputs": ["Out"],
    "keep": [],
    "attrs": {},
    "set": {},
    "fed": {},
    "when": {},
}


@cache
def forms() -> dict[str, list[Form]]:
    table = read_yaml(Path(__file__).with_name("pdmodel_ops.yaml")).data
    entries = {
        **{old: {"keep": keep} for old, keep in table["unchanged"].items()},
        **{old: {"op": new, "inputs": ["X", "Y"], "aligned": True} for old, new in table["binary"].items()},
        **table["ops"],
    }
    return {
        old: [_filled(form, old) for form in (entry if isinstance(entry, list) else [entry])]
        for old, entry in entries.items()
    }


def choose_form(op: OldOp) -> Form | None:
    given = {slot for slot, names in op.inputs.items() if names}
    for form in forms().get(op.type, ()):
        conditions = [(op.attrs[name], allowed) for name, allowed in form["when"].items() if name in op.attrs]
        if given <= form["slots"] and all(value in map(_frozen, allowed) for value, allowed in conditions):
            return form
    return None


def attributes(form: Form, op: OldOp, declared: Mapping[str, Meta]) -> dict[str, Any]:
    attrs = {name: _frozen(value) for name, value in form["set"].items()}
    for name, sources in form["attrs"].items():
        found = [
            value for source in sources.split("|") if (value := _source(source, op, declared)) is not None
        ]
        if found:
            attrs[name] = next((value for value in found if value != ()), ())
    # Before there was a choice, a layout was left open, and meant this one.
    if attrs.get("data_format") == "AnyLayout":
        attrs["data_format"] = "NCHW"
    return attrs


def _filled(form: Form, old: str) -> Form:
    form = _DEFAULTS | {"op": old} | form
    form["attrs"] = {name: name for name in form["keep"]} | form["attrs"]
    # An attribute that is fed may also hold a variable, which is a slot of the old attribute's name.
    form["fed"] = {name: [*slots, form["attrs"][name]] for name, slots in form["fed"].items()}
    slots = [*form["inputs"], *(slot for slots in form["fed"].values() for slot in slots)]
    form["slots"] = {slot.removesuffix("*") for slot in slots}
    if "first" in form:
        form["first"] = _filled(form["first"], old)
        form["slots"] |= form["first"]["slots"]
    return form


def _source(source: str, op: OldOp, declared: Mapping[str, Meta]) -> Any:
    *conversion, name = source.split()
    if conversion == ["declared"]:
        return declared[op.outputs[name][0]].dtype
    value = op.attrs.get(name)
    if not conversion or value is None:
        return value
    if conversion == ["dtype"]:
        return DTYPES.get(value)
    if conversion == ["pair"]:
        return value, value
    if value == "":
        return None
    # A float cannot hold every int64.
    return int(value) if value.removeprefix("-").isdigit() and abs(int(value)) > 1 << 53 else float(value)


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
