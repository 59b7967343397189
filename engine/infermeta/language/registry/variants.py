"""How an op takes over from the one it extends, and a variant from the version before it."""

from infermeta.language.syntax.tree import Spec

_MAPPINGS = ("types", "inputs", "attrs", "let", "data", "sizes", "outputs", "compute", "grad")
_OWN = ("aliases", "examples", "variants", "extends")
EMPTY: Spec = {**{section: {} for section in _MAPPINGS}, "require": [], "silence": []}


def overlay(base: Spec, changes: Spec) -> Spec:
    """Mappings merge by key and checks by id; anything else is replaced."""
    result = {**base, **changes}
    for section in _MAPPINGS:
        if section in changes:
            entries = {**base[section], **changes[section]}
            result[section] = {name: entry for name, entry in entries.items() if entry is not None}
    if "require" in changes or "drop" in changes:
        dropped = changes.get("drop", ())
        checks = [check for check in base["require"] if check.get("id") not in dropped]
        places = {check["id"]: at for at, check in enumerate(checks) if "id" in check}
        for check in changes.get("require", ()):
            if check.get("id") in places:
                checks[places.pop(check["id"])] = check
            else:
                checks.append(check)
        result["require"] = checks
    if "silence" in changes:
        result["silence"] = base["silence"] + changes["silence"]
    return result


def at_version(lineage: list[Spec], version: int) -> Spec:
    """An op at one version. `lineage` runs from the farthest ancestor to the op itself.

    Each ancestor is brought up to the version before its heir's changes are laid over it.
    """
    result = EMPTY
    for spec in lineage:
        result = overlay({key: value for key, value in result.items() if key not in _OWN}, spec)
        for variant in spec.get("variants", ()):
            if variant["since"] <= version:
                result = overlay(result, variant)
    return {**result, "file": lineage[-1]["file"], "keys": lineage[-1]["keys"]}


def versions(lineage: list[Spec]) -> list[int]:
    """The versions at which the op starts or changes."""
    first = next((spec["since"] for spec in reversed(lineage) if "since" in spec), 1)
    later = {variant["since"] for spec in lineage for variant in spec.get("variants", ())}
    return [first, *sorted(version for version in later if version > first)]
