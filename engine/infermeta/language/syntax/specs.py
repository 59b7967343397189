"""What a rule file states, with its expressions parsed. docs/rules.md explains each key.

A field has the name of its key, but for those that Python reserves: `for` is `each`, `else` is `message`, `raise`
is `error`, `return` is `result`, `from` is `source`, `as` is `alias` and `list` is `is_list`.
"""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from infermeta.language.syntax.places import Location
from infermeta.language.syntax.tree import Source


def _stated(*sources: Source | None) -> list[Source]:
    return [source for source in sources if source is not None]


class DtypesSpec(NamedTuple):
    """Dtypes, and names of groups of them."""

    location: Location
    members: tuple[str, ...]


class InputSpec(NamedTuple):
    location: Location
    type: tuple[str, ...]
    optional: bool = False
    is_list: bool = False
    kinds: tuple[str, ...] = ("tensor",)
    alias: str | None = None
    also: str | None = None
    scratch: bool = False


class AttributeSpec(NamedTuple):
    """`default` and `choices` are as YAML gave them."""

    location: Location
    type: str
    required: bool
    default: object
    choices: list[object] | None
    alias: str | None
    operand: tuple[str, ...]
    ranks: tuple[int, ...]
    counts_outputs: bool


class CheckSpec(NamedTuple):
    """It has a `use`, or an `id` and a `that`."""

    location: Location
    id: str | None = None
    use: Source | None = None
    each: Source | None = None
    when: Source | None = None
    that: Source | None = None
    error: str | None = None
    message: Source | None = None

    def sources(self) -> list[Source]:
        """The message is left out, as it decides nothing."""
        return _stated(self.use, self.each, self.when, self.that)


class DomainSpec(NamedTuple):
    location: Location
    indexes: Source | None
    min: Source | None
    max: Source | None
    above: Source | None
    below: Source | None
    nonzero: Source | None
    distinct: Source | None
    offsets: Source | None
    adds_up_to: Source | None
    sorted: Source | None
    symmetric: Source | None
    positive_definite: Source | None
    well_conditioned: Source | None

    def sources(self) -> list[Source]:
        return _stated(*self[1:])


class SizeSpec(NamedTuple):
    """With a `length`, it is a list of so many sizes."""

    location: Location
    length: Source | None
    min: Source | None
    max: Source | None
    source: Source | None

    def sources(self) -> list[Source]:
        return _stated(self.length, self.min, self.max, self.source)


class OutputSpec(NamedTuple):
    """It has a `like`, or a `shape` and a `dtype`. `like_list` is the key `list`, where that is stated."""

    location: Location
    when: Source | None = None
    each: Source | None = None
    like: Source | None = None
    like_list: bool | None = None
    shape: Source | None = None
    dtype: Source | None = None
    value: Source | None = None
    extremes: Source | None = None
    columns: Source | None = None
    picks_from: tuple[str, ...] = ()

    @property
    def is_list(self) -> bool:
        return self.each is not None or bool(self.like_list)

    def sources(self) -> list[Source]:
        return _stated(
            self.when, self.each, self.like, self.shape, self.dtype, self.value, self.extremes, self.columns
        )


class KernelSpec(NamedTuple):
    kind: str
    function: str | None
    complex: Source | None
    along: Source | None = None


class ExampleSpec(NamedTuple):
    location: Location
    given: Mapping[str, object]
    gives: list[str | None] | None
    breaks: str | None
    version: int | None


class SilenceSpec(NamedTuple):
    location: Location
    code: str
    check: str | None


def sources_of(parts: Iterable[CheckSpec | DomainSpec | SizeSpec | OutputSpec | None]) -> list[Source]:
    return [source for part in parts if part is not None for source in part.sources()]


class HelperSpec(NamedTuple):
    location: Location
    parameters: tuple[str, ...]
    doc: str
    let: Mapping[str, Source]
    require: tuple[CheckSpec, ...]
    result: Source | None
    silence: tuple[SilenceSpec, ...]

    def sources(self) -> list[Source]:
        """Those that a call runs. They may use the lets."""
        return sources_of(self.require) + _stated(self.result)


class OpDefinition(NamedTuple):
    """An op, a template or a variant, as it is written. In a mapping, None takes an inherited entry away.

    `stated` are the keys that it has, for a null too replaces what is inherited.
    """

    location: Location
    dialect: str
    stated: frozenset[str]
    doc: str
    since: int
    until: int | None
    types: Mapping[str, DtypesSpec | None]
    inputs: Mapping[str, InputSpec | None]
    attrs: Mapping[str, AttributeSpec | None]
    operands: tuple[str, ...]
    stored_scalars: tuple[str, ...]
    let: Mapping[str, Source | None]
    require: tuple[CheckSpec, ...]
    drop: tuple[str, ...]
    data: Mapping[str, DomainSpec | None]
    sizes: Mapping[str, SizeSpec | None]
    outputs: Mapping[str, OutputSpec | None]
    kernel: KernelSpec | None
    compute: Mapping[str, Source | None]
    grad: Mapping[str, Source | None]
    flops: Source | None
    silence: tuple[SilenceSpec, ...]
    extends: str | None = None
    aliases: tuple[str, ...] = ()
    variants: tuple["OpDefinition", ...] = ()
    gradient_of: str | None = None
    takes: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    examples: tuple[ExampleSpec, ...] = ()

    def sources(self) -> list[Source]:
        return _sources_of_op(self)


class GradientSpec(NamedTuple):
    """What a gradient op calls each parameter of its forward op, and the cotangent of each of its outputs."""

    forward: str
    parameter_names: Mapping[str, str]
    seed_names: Mapping[str, str]


class OpSpec(NamedTuple):
    """An op at one version, with all that it inherits. `gradient` is set where it is derived from another op."""

    location: Location
    dialect: str
    doc: str = ""
    since: int = 1
    until: int | None = None
    types: Mapping[str, DtypesSpec] = MappingProxyType({})
    inputs: Mapping[str, InputSpec] = MappingProxyType({})
    attrs: Mapping[str, AttributeSpec] = MappingProxyType({})
    operands: tuple[str, ...] = ()
    stored_scalars: tuple[str, ...] = ()
    let: Mapping[str, Source] = MappingProxyType({})
    require: tuple[CheckSpec, ...] = ()
    drop: tuple[str, ...] = ()
    data: Mapping[str, DomainSpec] = MappingProxyType({})
    sizes: Mapping[str, SizeSpec] = MappingProxyType({})
    outputs: Mapping[str, OutputSpec] = MappingProxyType({})
    kernel: KernelSpec | None = None
    compute: Mapping[str, Source] = MappingProxyType({})
    grad: Mapping[str, Source] = MappingProxyType({})
    flops: Source | None = None
    silence: tuple[SilenceSpec, ...] = ()
    aliases: tuple[str, ...] = ()
    gradient_of: str | None = None
    takes: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    examples: tuple[ExampleSpec, ...] = ()
    gradient: GradientSpec | None = None

    @property
    def runs(self) -> bool:
        """An op whose every output has a `value`, such as a tensor's shape, needs no `compute`."""
        outputs = self.outputs.values()
        return bool(self.kernel or self.compute) or (bool(outputs) and all(one.value for one in outputs))

    def sources(self) -> list[Source]:
        """Those that a call, its result or its gradients run. They may use the lets."""
        return _sources_of_op(self)

    def variable_of(self, part: InputSpec) -> str | None:
        """The entry of `types` that ties the input's dtype to that of others."""
        return part.type[0] if len(part.type) == 1 and part.type[0] in self.types else None

    def contract_sources(self) -> list[Source]:
        return sources_of([*self.require, *self.outputs.values()])


def _sources_of_op(op: OpDefinition | OpSpec) -> list[Source]:
    parts = sources_of([*op.require, *op.data.values(), *op.sizes.values(), *op.outputs.values()])
    of_kernel = (op.kernel.complex, op.kernel.along) if op.kernel else ()
    return parts + _stated(*of_kernel, *op.compute.values(), *op.grad.values())


class FileSpec(NamedTuple):
    """The definitions of one file, or of all the files of a shipped dialect."""

    dialect: str
    roles: Mapping[str, str]
    dtypes: Mapping[str, DtypesSpec]
    helpers: Mapping[str, HelperSpec]
    templates: Mapping[str, OpDefinition]
    ops: Mapping[str, OpDefinition]
    # The op that each alias stands for.
    aliases: Mapping[str, str]
    # Gradient ops as a saved program has them, by their names there.
    backward: Mapping[str, OpDefinition]

    def op_names(self) -> list[str]:
        return [f"{self.dialect}.{name}" for name in self.ops]

    def owners(self) -> list[HelperSpec | OpDefinition]:
        return [*self.helpers.values(), *self.templates.values(), *self.ops.values(), *self.backward.values()]


def backward_name(gradient_op: str) -> str:
    """The name of the op that an entry of `backward` defines."""
    return f"{gradient_op.removesuffix('_grad')}_backward"


def with_variants(owner: HelperSpec | OpDefinition) -> list[HelperSpec | OpDefinition]:
    return [owner, *owner.variants] if isinstance(owner, OpDefinition) else [owner]
