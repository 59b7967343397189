"""Finds the definitions of ops, helpers and dtype groups by name. A dialect is loaded on first use."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, Self, TypeVar

from infermeta.language.registry import shipped, variants
from infermeta.language.registry.user_kernel import UserKernel
from infermeta.language.syntax.places import RuleFileError, problem_at
from infermeta.language.syntax.specs import (
    DtypesSpec,
    FileSpec,
    HelperSpec,
    InputSpec,
    OpDefinition,
    OpSpec,
    backward_name,
)
from infermeta.support.dtypes import BITS, GROUPS, INEXACT, dtype_name
from infermeta.support.errors import InputError, did_you_mean
from infermeta_rules import FIRST_DIALECTS

NEWEST = 1 << 30
MAX_LINEAGE = 16
_Entry = TypeVar("_Entry")


class Definitions:
    """The shipped rules, under the files that were added. A later file replaces an op of the same name."""

    def __init__(self) -> None:
        self._files: dict[str, FileSpec] = {}
        self._specs: dict[tuple[str, int], OpSpec] = {}
        self._groups: dict[tuple[str, str], tuple[str, ...]] = {}
        self._deriving: list[str] = []
        # By an op's name and first version, and then by device.
        self._kernels: dict[tuple[str, int], Mapping[str, UserKernel]] = {}
        # Whoever keeps something that was made from the rules can tell by this that they have changed.
        self.generation = 0

    def add(self, content: FileSpec, file: str) -> None:
        """Takes what `read_rule_file` gave, unchecked. `loading.load_files` is the checked way."""
        self._files.pop(file, None)
        self._files[file] = content
        self._changed()

    def added_files(self) -> Mapping[str, FileSpec]:
        return self._files

    def forget_files(self) -> None:
        """And the kernels that were registered."""
        if self._files or self._kernels:
            self._files, self._kernels = {}, {}
            self._changed()

    def set_kernel(self, name: str, spec: OpSpec, device: str, kernel: UserKernel | None) -> None:
        """None takes the device's kernel away."""
        others = self._kernels.pop((name, spec.since), {})
        kernels = {key: each for key, each in {**others, device: kernel}.items() if each is not None}
        if kernels:
            self._kernels[name, spec.since] = kernels
        self._changed()

    def kernels(self) -> Mapping[tuple[str, int], Mapping[str, UserKernel]]:
        """By an op's name and first version, and then by device."""
        return self._kernels

    def can_run(self, name: str, spec: OpSpec) -> bool:
        return spec.runs or (name, spec.since) in self._kernels

    def _changed(self) -> None:
        self._specs, self._groups = {}, {}
        self.generation += 1

    def copy(self) -> Self:
        twin = type(self)()
        twin._files = dict(self._files)
        return twin

    def without_kernels(self) -> Self:
        """A copy in which each op is run by its `compute`. One that has only a kernel keeps its gradient ops."""
        twin = self.copy()
        twin._kernels = {key: {} for key in self._kernels}
        return twin

    def _added(self, dialect: str | None) -> list[FileSpec]:
        return [content for content in reversed(self._files.values()) if dialect in (None, content.dialect)]

    def _contents(self, dialect: str | None) -> Iterator[FileSpec]:
        yield from self._added(dialect)
        yield from (shipped.load_dialect(name) for name in shipped.dialects() if dialect in (None, name))

    def _entry(self, section: Callable[[FileSpec], Mapping[str, _Entry]], full_name: str) -> _Entry | None:
        dialect, _, name = full_name.partition(".")
        return next(filter(None, (section(content).get(name) for content in self._contents(dialect))), None)

    def definition(self, name: str) -> OpDefinition | None:
        """An op as it was written. An alias in a user's file hides a shipped op, as an op there does."""
        found = self._entry(lambda content: content.ops, name)
        if found and self._files and shipped.is_shipped(found.location.file):
            dialect, _, bare = name.partition(".")
            if any(bare in content.aliases for content in self._added(dialect)):
                return None
        return found

    def template(self, name: str) -> OpDefinition | None:
        return self._entry(lambda content: content.templates, name)

    def backward_entry(self, name: str) -> OpDefinition | None:
        """How a saved program has the gradient op of that name."""
        return self._entry(lambda content: content.backward, name)

    def op_of_role(self, role: str) -> str:
        """The op that stands for an operator, or for a job that the engine has: it knows none by name."""
        name = self._entry(lambda content: content.roles, f"prim.{role}")
        assert name is not None, f"prim gives no op the role {role}"
        return name

    def helper_spec(self, name: str, file: str) -> HelperSpec | None:
        return self._shared(lambda content: content.helpers, name, file)

    def group(self, name: str, file: str) -> tuple[str, ...] | None:
        """The dtypes of a group that a rule file defines."""
        spec = self._shared(lambda content: content.dtypes, name, file)
        return None if spec is None else self.dtypes(spec)

    def has_group(self, name: str, file: str) -> bool:
        return self._shared(lambda content: content.dtypes, name, file) is not None

    def _shared(
        self, section: Callable[[FileSpec], Mapping[str, _Entry]], name: str, file: str
    ) -> _Entry | None:
        found = (section(content).get(name) for content in self._searched(name, file))
        return next(filter(None, found), None)

    def _searched(self, name: str, file: str) -> Iterator[FileSpec]:
        """Where a helper or a dtype group is sought, in the order that docs/rules.md gives."""
        own = self._files.get(file)
        if own is not None:
            yield own
        if shipped.is_shipped(file):
            # A shipped rule means the same whatever files are loaded.
            yield from shipped.visible(os.path.basename(os.path.dirname(file)))
            return
        home = own.dialect if own else "prim"
        for among in (home, "prim", None):
            yield from self._added(among)
            for dialect in FIRST_DIALECTS:
                if among in (None, dialect):
                    yield from shipped.released(dialect, name)
        yield shipped.load_dialect(shipped.COMMON)
        yield from map(shipped.load_dialect, sorted(shipped.dialects(), key=lambda other: other != home))

    def names(
        self,
        section: Literal["ops", "templates", "aliases", "backward", "helpers", "dtypes"],
        dialect: str | None = None,
    ) -> list[str]:
        """Ops and templates are listed by their full names."""
        prefixed = section in ("ops", "templates", "aliases", "backward")
        return sorted(
            {
                f"{content.dialect}.{name}" if prefixed else name
                for content in self._contents(dialect)
                for name in getattr(content, section)
            }
        )

    def dialects(self) -> list[str]:
        added = {content.dialect for content in self._files.values()}
        return sorted({*shipped.dialects()} - {shipped.COMMON} | added)

    def dtypes(self, spec: DtypesSpec, depth: int = 0) -> tuple[str, ...]:
        """The dtypes that it lists, with its groups spelt out."""
        found: list[str] = []
        # The files of a shipped dialect all see the same groups.
        file = spec.location.file
        folder = os.path.dirname(file) if shipped.is_shipped(file) and file not in self._files else file
        for name in spec.members:
            if name in BITS or name in GROUPS:
                found += GROUPS.get(name, (name,))
            elif (name, folder) in self._groups:
                found += self._groups[name, folder]
            elif depth < MAX_LINEAGE and (
                group := self._shared(lambda content: content.dtypes, name, spec.location.file)
            ):
                found += self._groups.setdefault((name, folder), self.dtypes(group, depth + 1))
            else:
                try:
                    found.append(dtype_name(name))
                except InputError:
                    hint = did_you_mean(name, [*BITS, *GROUPS, *self.names("dtypes")])
                    message = f"{name} is no dtype, group or entry of `types`{hint}"
                    raise problem_at("unknown-name", message, spec.location) from None
        return tuple(dict.fromkeys(found))

    def input_dtypes(self, op: OpSpec, part: InputSpec) -> tuple[str, ...]:
        variable = op.variable_of(part)
        return self.dtypes(op.types[variable] if variable else DtypesSpec(part.location, part.type))

    def versions(self, name: str) -> list[int]:
        """The versions at which the op's rule starts or changes."""
        lineage = self._lineage(name)
        return variants.versions(lineage) if lineage else []

    def _parent(self, name: str, heir: OpDefinition) -> OpDefinition | None:
        dialect, _, bare = name.partition(".")
        if dialect not in FIRST_DIALECTS and dialect in shipped.dialects():
            # A user's file may have had this name first. Each side then keeps to its own.
            is_shipped = shipped.is_shipped(heir.location.file)
            own = [shipped.load_dialect(dialect)] if is_shipped else self._added(dialect)
            sections = [content.templates for content in own] + [content.ops for content in own]
            if found := next(filter(None, (section.get(bare) for section in sections)), None):
                return found
        return self.template(name) or self.definition(name)

    def _lineage(self, name: str) -> list[OpDefinition]:
        return self._with_ancestors(self.definition(name))

    def _with_ancestors(self, found: OpDefinition | None) -> list[OpDefinition]:
        lineage = [found] if found else []
        while lineage and (parent := lineage[0].extends):
            heir = lineage[0]
            parent = parent if "." in parent else f"{heir.dialect}.{parent}"
            found = self._parent(parent, heir)
            if found is None:
                hint = did_you_mean(parent, self.names("templates") + self.names("ops"))
                message = f"there is no template or op {parent}{hint}"
                raise problem_at("unknown-name", message, heir.location, "extends")
            if len(lineage) > MAX_LINEAGE:
                raise problem_at("schema", "`extends` goes round in a circle", heir.location, "extends")
            lineage.insert(0, found)
        return lineage

    def resolve(self, name: str, version: int = NEWEST) -> tuple[str, OpSpec] | None:
        """The op's own name, for `name` may be an alias, and its spec at that version."""
        lineage = self._lineage(name)
        if not lineage:
            original = self._entry(lambda content: content.aliases, name)
            if original:
                return self.resolve(f"{name.partition('.')[0]}.{original}", version)
            if name.endswith("_backward"):
                return self._backward(name)
            if name.endswith("_triple_grad") and self.backward_entry(name):
                return self.resolve(backward_name(name))
            return self._implied(name, version)
        since = max((first for first in variants.versions(lineage) if first <= version), default=None)
        if since is None:
            return None
        spec = self._specs.get((name, since)) or variants.at_version(lineage, since)
        if version != NEWEST and version > (spec.until or NEWEST):
            return None
        if (name, since) not in self._specs:
            self._specs[name, since] = self._derived(name, spec, version) if spec.gradient_of else spec
        return name, self._specs[name, since]

    def _implied(self, name: str, version: int) -> tuple[str, OpSpec] | None:
        """Every op that can be run has NAME_grad and NAME_double_grad, whether or not a file lists them."""
        if not name.endswith("_grad"):
            return None
        found = self.resolve(
            name.replace("_double_grad", "_grad") if name.endswith("_double_grad") else name[:-5], version
        )
        if found is None or not self.can_run(*found):
            return None
        target, forward = found
        declared = OpSpec(forward.location, forward.dialect, since=forward.since, gradient_of=target)
        spec = self._derived(name, declared, version)
        return (name, spec) if spec.outputs and spec.gradient and spec.gradient.seed_names else None

    def _backward(self, name: str) -> tuple[str, OpSpec] | None:
        """An entry of `backward` is an op once its forward op has a rule."""
        saved_as = f"{name.removesuffix('_backward')}_grad"
        written = self.definition(saved_as)
        if written and not shipped.is_shipped(written.location.file):
            return self.resolve(saved_as)
        entry = self.backward_entry(saved_as)
        if entry is None:
            return None
        if (name, 1) not in self._specs:
            declared = variants.at_version(self._with_ancestors(entry), 1)
            declared = declared._replace(gradient_of=declared.gradient_of or _one_order_lower(saved_as))
            if entry.gradient_of is None and self.resolve(declared.gradient_of or "") is None:
                return None
            try:
                self._specs[name, 1] = self._derived_backward(name, declared)
            except RuleFileError:
                # A user's rule for the forward op need not have the names that a shipped entry expects.
                if self._files and shipped.is_shipped(entry.location.file):
                    return None
                raise
        return name, self._specs[name, 1]

    def _derived_backward(self, name: str, declared: OpSpec) -> OpSpec:
        from infermeta.language.registry.backward_ops import BackwardDerivation

        target, forward, floats = self._forward(name, declared, NEWEST)
        root = forward.gradient and self.resolve(forward.gradient.forward)
        derivation = BackwardDerivation(target, forward, floats, declared, root)
        if name.endswith("_triple_backward"):
            derivation.name_by_position()
        spec = derivation.spec()
        return spec if self.can_run(target, forward) else spec._replace(compute={})

    def _derived(self, name: str, declared: OpSpec, version: int) -> OpSpec:
        # It needs the parser, which a check of a forward graph does without.
        from infermeta.language.registry.gradient_ops import Derivation

        return Derivation(*self._forward(name, declared, version), declared).spec()

    def _forward(self, name: str, declared: OpSpec, version: int) -> tuple[str, OpSpec, list[str]]:
        """The name and the spec of a gradient op's forward op, and its inputs that may hold floats."""
        if name in self._deriving:
            raise problem_at(
                "schema", "`gradient_of` goes round in a circle", declared.location, "gradient_of"
            )
        target = declared.gradient_of or ""
        target = target if "." in target else f"{declared.dialect}.{target}"
        self._deriving.append(name)
        try:
            found = self.resolve(target, version)
        finally:
            self._deriving.pop()
        if found is None:
            message = f"there is no op {target}{did_you_mean(target, self.names('ops'))}"
            raise problem_at("unknown-name", message, declared.location, "gradient_of")
        target, forward = found
        floats = [
            key
            for key, part in forward.inputs.items()
            if not set(INEXACT).isdisjoint(self.input_dtypes(forward, part))
        ]
        return target, forward, floats


def _one_order_lower(gradient_op: str) -> str:
    if gradient_op.endswith("_triple_grad"):
        return f"{gradient_op.removesuffix('_triple_grad')}_double_backward"
    return re.sub("_(double|grad)_grad$", "_backward", gradient_op).removesuffix("_grad")
