"""Finds ops, helpers and dtype groups by name. A dialect is loaded, and a rule compiled, on first use."""

import os
from collections.abc import Iterator
from typing import Any

from infermeta.language.evaluate.checks import Helper
from infermeta.language.evaluate.rule import Rule
from infermeta.language.registry import shipped, variants
from infermeta.language.registry.shipped import Bundle
from infermeta.language.syntax.tree import Problem, RuleFileError, Spec, place_of_key
from infermeta.support.dtypes import BITS, GROUPS, dtype_name
from infermeta.support.errors import InputError, did_you_mean

NEWEST = 1 << 30
MAX_LINEAGE = 16


class Registry:
    """The shipped rules, under the files that were added. A later file replaces an op of the same name."""

    def __init__(self) -> None:
        self._files: dict[str, Bundle] = {}
        self._found: dict[object, Any] = {}
        self._deriving: list[str] = []
        # Whoever keeps something that was made from the rules can tell by this that they have changed.
        self.generation = 0

    def add(self, content: Spec, file: str) -> None:
        """Takes what `read_rule_file` gave, unchecked. `loading.load_files` is the checked way."""
        self._files.pop(file, None)
        self._files[file] = Bundle(shipped.with_aliases(content))
        self._changed()

    def forget_files(self) -> None:
        if self._files:
            self._files = {}
            self._changed()

    def _changed(self) -> None:
        self._found = {}
        self.generation += 1

    def copy(self) -> "Registry":
        twin = Registry()
        twin._files = dict(self._files)
        return twin

    def _bundles(self, dialect: str | None) -> Iterator[tuple[str, Bundle]]:
        for bundle in reversed(self._files.values()):
            if dialect in (None, bundle.content["dialect"]):
                yield bundle.content["dialect"], bundle
        for name in shipped.dialects():
            if dialect in (None, name):
                yield name, shipped.load_dialect(name)

    def definition(self, section: str, full_name: str) -> Any:
        """An op or a template as it was written."""
        dialect, _, name = full_name.partition(".")
        return next(
            (spec for _, bundle in self._bundles(dialect) if (spec := bundle.get(section, name))), None
        )

    def shared(self, section: str, name: str, file: str) -> Any:
        """A helper or a dtype group. docs/rules.md gives the order of the search."""
        own = self._files.get(file)
        if own is not None and (spec := own.get(section, name)):
            return spec
        if file.startswith(shipped.ROOT + os.sep):
            # A shipped rule means the same whatever files are loaded.
            return shipped.visible(os.path.basename(os.path.dirname(file)), section, name)
        for among in (own.content["dialect"] if own else "prim", "prim", None):
            for dialect, bundle in self._bundles(among):
                added = bundle in self._files.values()
                if spec := (bundle.get(section, name) if added else shipped.released(dialect, section, name)):
                    return spec
        return shipped.load_dialect(shipped.COMMON).get(section, name)

    def names(self, section: str, dialect: str | None = None) -> list[str]:
        """Ops and templates are listed by their full names."""
        prefixed = section in ("ops", "templates", "aliases")
        return sorted(
            {
                f"{owner}.{name}" if prefixed else name
                for owner, bundle in self._bundles(dialect)
                for name in bundle.names(section)
            }
        )

    def dialects(self) -> list[str]:
        added = {bundle.content["dialect"] for bundle in self._files.values()}
        return sorted({*shipped.dialects()} - {shipped.COMMON} | added)

    def helper(self, name: str, file: str) -> Helper | None:
        spec = self.shared("helpers", name, file)
        if spec is None:
            return None
        key = ("helper", spec["file"], name)
        if key not in self._found:
            self._found[key] = Helper(self, name, spec)
        helper: Helper = self._found[key]
        return helper

    def dtypes(self, part: Spec, depth: int = 0) -> tuple[str, ...]:
        """The dtypes that the `type` of a part lists, with its groups spelt out."""
        found: list[str] = []
        for name in part["type"]:
            if name in BITS or name in GROUPS:
                found += GROUPS.get(name, (name,))
            elif depth < MAX_LINEAGE and (group := self.shared("dtypes", name, part["file"])):
                found += self.dtypes(group, depth + 1)
            else:
                try:
                    found.append(dtype_name(name))
                except InputError:
                    hint = did_you_mean(name, [*BITS, *GROUPS, *self.names("dtypes")])
                    raise _problem(
                        "unknown-name", f"{name} is no dtype, group or entry of `types`{hint}", part
                    ) from None
        return tuple(dict.fromkeys(found))

    def role(self, role: str) -> Rule:
        """The op that stands for an operator, or for a job that the engine has: it knows none by name."""
        key = ("role", role)
        if key not in self._found:
            name = next(name for _, bundle in self._bundles("prim") if (name := bundle.get("roles", role)))
            self._found[key] = self.rule(name)
        rule: Rule = self._found[key]
        return rule

    def rule(self, name: str, version: int | None = None) -> Rule:
        """`name` may end in @VERSION. Raises an InputError where there is no such op."""
        bare, _, suffix = name.partition("@")
        if suffix and not (suffix.isascii() and suffix.isdigit()):
            raise InputError(f"{name}: the version after @ must be a number")
        version = int(suffix) if suffix else version
        rule = self.find(bare, version)
        if rule is not None:
            return rule
        if version is not None and (known := self.versions(bare)):
            raise InputError(f"{bare} has no rule for version {version}; its rule starts at {known[0]}")
        names = self.names("ops")
        full = [other for other in names if other.partition(".")[2] == bare]
        raise InputError(f"there is no op {bare}{did_you_mean(full[0] if full else bare, names)}")

    def find(self, name: str, version: int | None = None) -> Rule | None:
        key = (name, version)
        if key not in self._found:
            self._found[key] = self._build(name, NEWEST if version is None else version)
        rule: Rule | None = self._found[key]
        return rule

    def versions(self, name: str) -> list[int]:
        """The versions at which the op's rule starts or changes."""
        lineage = self._lineage(name)
        return variants.versions(lineage) if lineage else []

    def _lineage(self, name: str) -> list[Spec]:
        spec = self.definition("ops", name)
        lineage = [spec] if spec else []
        while lineage and (parent := lineage[0].get("extends")):
            heir = lineage[0]
            parent = parent if "." in parent else f"{heir['dialect']}.{parent}"
            spec = self.definition("templates", parent) or self.definition("ops", parent)
            if spec is None:
                hint = did_you_mean(parent, self.names("templates") + self.names("ops"))
                raise _problem("unknown-name", f"there is no template or op {parent}{hint}", heir, "extends")
            if len(lineage) > MAX_LINEAGE:
                raise _problem("schema", "`extends` goes round in a circle", heir, "extends")
            lineage.insert(0, spec)
        return lineage

    def _build(self, name: str, version: int) -> Rule | None:
        lineage = self._lineage(name)
        if not lineage:
            original = self.definition("aliases", name)
            return (
                self.find(f"{name.partition('.')[0]}.{original}", version)
                if original
                else self._implied(name, version)
            )
        since = max((first for first in variants.versions(lineage) if first <= version), default=None)
        if since is None:
            return None
        spec = variants.at_version(lineage, since)
        if version != NEWEST and version > (spec.get("until") or NEWEST):
            return None
        key = ("rule", name, since)
        if key not in self._found:
            spec["since"] = since
            self._found[key] = Rule(
                self, name, self._derived(name, spec, version) if spec.get("gradient_of") else spec
            )
        rule: Rule = self._found[key]
        return rule

    def _implied(self, name: str, version: int) -> Rule | None:
        """Every op that can be run has NAME_grad and NAME_double_grad, whether or not a file lists them."""
        if not name.endswith("_grad"):
            return None
        forward = self.find(
            name.replace("_double_grad", "_grad") if name.endswith("_double_grad") else name[:-5], version
        )
        if forward is None or not forward.runs:
            return None
        origin = {key: forward.spec[key] for key in ("file", "keys", "dialect")}
        spec = self._derived(
            name, {**origin, "gradient_of": forward.name, "since": forward.spec["since"]}, version
        )
        return Rule(self, name, spec) if spec["outputs"] and spec["cotangents"] else None

    def _derived(self, name: str, spec: Spec, version: int) -> Spec:
        from infermeta.language.registry.gradient_ops import derive

        if name in self._deriving:
            raise _problem("schema", "`gradient_of` goes round in a circle", spec, "gradient_of")
        target = (
            spec["gradient_of"] if "." in spec["gradient_of"] else f"{spec['dialect']}.{spec['gradient_of']}"
        )
        self._deriving.append(name)
        try:
            forward = self.find(target, version)
        finally:
            self._deriving.pop()
        if forward is None:
            hint = did_you_mean(target, self.names("ops"))
            raise _problem("unknown-name", f"there is no op {target}{hint}", spec, "gradient_of")
        return derive(forward, spec)


def _problem(code: str, message: str, spec: Spec, *keys: str) -> RuleFileError:
    return RuleFileError([Problem(code, message, place_of_key(spec["file"], (*spec["keys"], *keys)))])


# What the public functions use, and what `load_rules` adds to.
DEFAULT = Registry()
