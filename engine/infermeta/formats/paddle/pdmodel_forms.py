"""Chooses today's op for an old one, and gives it its attributes, by the table in pdmodel_ops.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path

from infermeta.formats.paddle.pdmodel_file import OldOp
from infermeta.formats.paddle.weights import DTYPES
from infermeta.graph.model import AttributeValue
from infermeta.meta import Meta
from infermeta.support.yaml_document import Data, read_yaml


@dataclass(slots=True)
class Form:
    """One way to call today's op for an old one. The head of the table says what each field means."""

    op: str
    inputs: list[str]
    outputs: list[str]
    attrs: dict[str, str]
    presets: dict[str, AttributeValue]
    fed: dict[str, list[str]]
    when: dict[str, list[AttributeValue]]
    first: "Form | None"
    aligned: bool
    # The input slots that it uses.
    slots: set[str]
    # The old attributes that it takes, tests or ignores.
    named: set[str]


@cache
def _table() -> Data:
    return read_yaml(Path(__file__).with_name("pdmodel_ops.yaml")).data


@cache
def forms() -> dict[str, list[Form]]:
    table = _table()
    entries = {
        **{old: {"keep": keep} for old, keep in table["unchanged"].items()},
        **{old: {"op": new, "inputs": ["X", "Y"], "aligned": True} for old, new in table["binary"].items()},
        **table["ops"],
    }
    return {
        old: [_form(form, old) for form in (entry if isinstance(entry, list) else [entry])]
        for old, entry in entries.items()
    }


def choose_form(op: OldOp) -> Form | None:
    given = {slot for slot, names in op.inputs.items() if names}
    choices = forms().get(op.type, ())
    others = [name for name in op.attrs if not any(name in form.named for form in choices)]
    if not all(_has_no_effect(name, op.attrs[name]) for name in others):
        return None
    for form in choices:
        conditions = [(op.attrs[name], allowed) for name, allowed in form.when.items() if name in op.attrs]
        if given <= form.slots and all(value in allowed for value, allowed in conditions):
            return form
    return None


def _has_no_effect(name: str, value: AttributeValue) -> bool:
    unset = _unset_values(name)
    return unset is None or value in unset


@lru_cache(maxsize=1024)
def _unset_values(name: str) -> list[AttributeValue] | None:
    """None where any value will do."""
    if any(fnmatchcase(name, pattern) for group in _table()["harmless"] for pattern in group):
        return None
    listed = (values for pattern, values in _table()["unset"].items() if fnmatchcase(name, pattern))
    return list(map(_frozen, next(listed, ()))) or [0, "", ()]


def attributes(form: Form, op: OldOp, declared: Mapping[str, Meta]) -> dict[str, AttributeValue]:
    attrs = dict(form.presets)
    for name, sources in form.attrs.items():
        found = [
            value for source in sources.split("|") if (value := _source(source, op, declared)) is not None
        ]
        if found:
            attrs[name] = next((value for value in found if value != ()), ())
    # Before there was a choice, a layout was left open, and meant this one.
    if attrs.get("data_format") == "AnyLayout":
        attrs["data_format"] = "NCHW"
    return attrs


def _form(entry: dict[str, Data], old: str) -> Form:
    attrs = {name: name for name in entry.get("keep", ())} | entry.get("attrs", {})
    # An attribute that is fed may also hold a variable, which is a slot of the old attribute's name.
    fed = {name: [*slots, attrs[name]] for name, slots in entry.get("fed", {}).items()}
    inputs = entry.get("inputs", ["X"])
    first = _form(entry["first"], old) if "first" in entry else None
    slots = {slot.removesuffix("*") for group in (inputs, *fed.values()) for slot in group}
    named = {source.split()[-1] for sources in attrs.values() for source in sources.split("|")}
    named |= {*entry.get("when", ()), *entry.get("ignore", ()), *(["axis"] if entry.get("aligned") else [])}
    return Form(
        op=entry.get("op", old),
        inputs=inputs,
        outputs=entry.get("outputs", ["Out"]),
        attrs=attrs,
        presets={name: _frozen(value) for name, value in entry.get("set", {}).items()},
        fed=fed,
        when={name: list(map(_frozen, allowed)) for name, allowed in entry.get("when", {}).items()},
        first=first,
        aligned=entry.get("aligned", False),
        slots=slots | first.slots if first else slots,
        named=named | first.named if first else named,
    )


def _source(source: str, op: OldOp, declared: Mapping[str, Meta]) -> "AttributeValue | None":
    *conversion, name = source.split()
    if conversion == ["declared"]:
        return declared[op.outputs[name][0]].dtype
    value = op.attrs.get(name)
    if not conversion or value is None:
        return value
    if conversion == ["dtype"]:
        return DTYPES.get(value) if isinstance(value, int) else None
    if conversion == ["pair"]:
        return value, value
    if not isinstance(value, str):
        raise TypeError(f"{name} is not text")
    if value == "":
        return None
    # A float cannot hold every int64.
    return int(value) if value.removeprefix("-").isdigit() and abs(int(value)) > 1 << 53 else float(value)


def _frozen(value: "AttributeValue | list[AttributeValue]") -> AttributeValue:
    return tuple(value) if isinstance(value, list) else value
