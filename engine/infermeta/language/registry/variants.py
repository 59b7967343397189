"""How an op takes over from the one it extends, and a variant from the version before it."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from infermeta.language.syntax.specs import CheckSpec, OpDefinition, OpSpec

_Entry = TypeVar("_Entry")
_REPLACED = (
    "doc",
    "until",
    "operands",
    "stored_scalars",
    "drop",
    "kernel",
    "flops",
    "gradient_of",
    "takes",
    "gives",
)


def overlay(base: OpSpec, changes: OpDefinition | OpSpec, stated: Collection[str]) -> OpSpec:
    """Mappings merge by key and checks by id. Anything else is replaced, if it is among the `stated` keys."""
    return base._replace(
        types=_merged(base.types, changes.types),
        inputs=_merged(base.inputs, changes.inputs),
        attrs=_merged(base.attrs, changes.attrs),
        let=_merged(base.let, changes.let),
        require=_merged_checks(base.require, changes),
        data=_merged(base.data, changes.data),
        sizes=_merged(base.sizes, changes.sizes),
        outputs=_merged(base.outputs, changes.outputs),
        compute=_merged(base.compute, changes.compute),
        grad=_merged(base.grad, changes.grad),
        silence=base.silence + changes.silence,
        **{key: getattr(changes, key) for key in _REPLACED if key in stated},
    )


def _merged(base: Mapping[str, _Entry], changes: Mapping[str, _Entry | None]) -> Mapping[str, _Entry]:
    if not changes:
        return base
    return {name: entry for name, entry in {**base, **changes}.items() if entry is not None}


def _merged_checks(base: tuple[CheckSpec, ...], changes: OpDefinition | OpSpec) -> tuple[CheckSpec, ...]:
    checks = [check for check in base if check.id not in changes.drop]
    places = {check.id: at for at, check in enumerate(checks) if check.id is not None}
    for check in changes.require:
        if check.id in places:
            checks[places.pop(check.id)] = check
        else:
            checks.append(check)
    return tuple(checks)


def at_version(lineage: list[OpDefinition], version: int) -> OpSpec:
    """An op from one of its `versions` on. `lineage` runs from the farthest ancestor to the op itself.

    Each ancestor is brought up to the version before its heir's changes are laid over it.
    """
    own = lineage[-1]
    result = OpSpec(own.location, own.dialect, since=version, aliases=own.aliases, examples=own.examples)
    for definition in lineage:
        for changes in (definition, *[one for one in definition.variants if one.since <= version]):
            result = overlay(result, changes, changes.stated)
    return result


def versions(lineage: list[OpDefinition]) -> list[int]:
    """The versions at which the op starts or changes."""
    first = next((definition.since for definition in reversed(lineage) if "since" in definition.stated), 1)
    later = {variant.since for definition in lineage for variant in definition.variants}
    return [first, *sorted(version for version in later if version > first)]
