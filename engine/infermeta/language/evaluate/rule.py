"""Ops, compiled. A rule is one op at one version: the only source of its checks, metas, result and gradients.

Rules call one another by name, so each knows the registry that compiled it.
"""

from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import cast

from infermeta.language.evaluate import fields
from infermeta.language.evaluate.arguments import frame_of
from infermeta.language.evaluate.checks import Helper, compile_check
from infermeta.language.evaluate.compiler import Scope
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame
from infermeta.language.evaluate.guards import Complaint, OpenIndex, Site
from infermeta.language.evaluate.operators import every, relation, some, unary
from infermeta.language.evaluate.outputs import Inferred, Output
from infermeta.language.evaluate.signature import Signature
from infermeta.language.evaluate.state import Remembered
from infermeta.language.evaluate.tensor import Arguments, has_complex, leaves, meta_of
from infermeta.language.registry.definitions import NEWEST, Definitions
from infermeta.language.syntax.limits import FUEL, MAX_CALL_DEPTH, MAX_LIST
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import DomainSpec, OpSpec, SizeSpec, backward_name
from infermeta.language.syntax.tree import CallExpr, Source, nodes
from infermeta.meta import Meta
from infermeta.support.errors import InputError, RuleFault, did_you_mean
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown


class Rule:
    def __init__(self, registry: "Registry", name: str, spec: OpSpec) -> None:
        self.registry, self.name, self.spec = registry, name, spec
        self.signature = Signature(registry, name, spec)
        self.output_names = list(spec.outputs)
        self.kernel = spec.kernel
        self.runs = registry.can_run(name, spec)
        self.user_kernels = registry.kernels().get((name, spec.since), {})
        self.holds_graph = any(attribute.type == "graph" for attribute in self.signature.attributes)
        given = frozenset([*[parameter.local for parameter in self.signature.parameters], *spec.types])
        results = frozenset([*spec.sizes, *spec.outputs, *[f"{name}_grad" for name in spec.outputs]])
        self.scope = Scope(registry, given | results, spec.let, results - given)
        self._operand_names = [parameter.name for parameter in self.signature.inputs]
        self._codes: dict[int, tuple[Code, Source]] = {}

    def __repr__(self) -> str:
        return f"Rule({self.name})"

    @cached_property
    def checks(self) -> list[Code]:
        """One for each entry of `require`."""
        return [compile_check(self.scope, check) for check in self.spec.require]

    @cached_property
    def outputs(self) -> list[Output]:
        return [Output(self.scope, name, part) for name, part in self.spec.outputs.items()]

    def is_list_output(self, name: str) -> bool:
        return self.spec.outputs[name].is_list

    def evaluate(self, frame: Frame, source: Source | None) -> object:
        """One of the spec's expressions, such as `spec.compute["out"]`. None where there is none."""
        if source is None:
            return None
        # Hashing a source would walk its tree. It is kept beside its code, so that its id stays its own.
        if id(source) not in self._codes:
            self._codes[id(source)] = self.scope.code(source), source
        return self._codes[id(source)][0](frame)

    def compute_for(self, operands: object) -> Mapping[str, Source]:
        """The `compute` of a call with these inputs and results. With complex ones it may be the kernel's."""
        if self.kernel is not None and self.kernel.complex is not None and has_complex(operands):
            return {self.output_names[0]: self.kernel.complex}
        return self.spec.compute

    def grad_for(self, operands: object) -> Mapping[str, Source]:
        """A `grad` beside a `compute` is for real numbers. For complex ones it can only say that there is none."""
        if has_complex(operands) and self.compute_for(operands):
            return {name: source for name, source in self.spec.grad.items() if source.text == "None"}
        return self.spec.grad

    def forward_call(self, frame: Frame) -> tuple["Rule", Arguments]:
        """The call of the forward op that this call of a gradient op belongs to."""
        assert self.spec.gradient is not None
        source = self.spec.let["forward_results"]
        call = next(node for node in nodes(source.tree) if isinstance(node, CallExpr))
        forward = self.registry.rule(call.name)
        taken = [self.scope.code(source._replace(tree=operand))(frame) for operand in call.arguments]
        return forward, forward.signature.bind(taken, {})

    def site(self, context: Context, arguments: Arguments) -> Site:
        return Site(self.name, context.node, tuple(zip(self._operand_names, arguments, strict=False)))

    def frame(self, context: Context, arguments: Arguments) -> Frame:
        frame = frame_of(self.signature, context, arguments)
        return frame if context.frame_hook is None else cast(Frame, context.frame_hook(self, frame))

    def validate(self, frame: Frame) -> None:
        for check in self.checks:
            check(frame)
        self.validate_indexes(frame)

    def validate_indexes(self, frame: Frame) -> None:
        for name, domain in self.spec.data.items():
            if not domain.indexes:
                continue
            index = meta_of(frame[self.signature.parameters[self.signature.positions[name]].local])
            if not self.check_index(frame, name, domain, index):
                frame[CONTEXT].strategy.pass_over_index(partial(self._open_index, frame, name, domain))

    def infer(self, context: Context, arguments: Arguments, nested: bool = False) -> tuple[Inferred, ...]:
        """One entry for each output. A nested call's refusals and guards are those of the op that made it."""
        key = (self, arguments)
        known = context.branch.memo.get(key)
        if type(known) is Remembered:
            context.notes += known.notes
            return cast("tuple[Inferred, ...]", known.result)
        if context.depth >= MAX_CALL_DEPTH:
            raise RuleFault(f"ops call one another more than {MAX_CALL_DEPTH} deep, at {self.name}")
        outer_site, uses, skipped, noted = (
            context.site,
            context.identity_uses,
            context.skipped,
            len(context.notes),
        )
        if not nested:
            context.site, context.fuel = self.site(context, arguments), FUEL
            context.facts.refill()
        context.depth += 1
        try:
            frame = self.frame(context, arguments)
            self.validate(frame)
            results = self.results(frame)
        except RuleFault:
            # What failed may rely on a check that could not be made.
            if context.skipped == skipped:
                raise
            results = tuple([output.unknown() for output in self.outputs])
        finally:
            context.site = outer_site
            context.depth -= 1
        if context.identity_uses == uses and not self.holds_graph:
            context.branch.memo[key] = Remembered(results, context.notes[noted:])
        return results

    def results(self, frame: Frame) -> tuple[Inferred, ...]:
        for name, size in self.spec.sizes.items():
            frame[name] = self._data_size(frame, name, size)
        results = []
        for output in self.outputs:
            frame[output.name] = result = output.infer(frame)
            results.append(result)
        return tuple(results)

    def _data_size(self, frame: Frame, name: str, size: SizeSpec) -> Size | tuple[Size, ...] | Unknown:
        least, greatest = self.evaluate(frame, size.min), self.evaluate(frame, size.max)
        least, greatest = (
            0 if least is None or least is UNKNOWN else least,
            None if greatest is UNKNOWN else greatest,
        )
        if not isinstance(least, int | Dim) or not isinstance(greatest, int | Dim | None):
            raise RuleFault(f"the bounds of {name} must be sizes", place=size.location.place)
        context = frame[CONTEXT]
        if size.length is None:
            return context.data_size(name, least, greatest, lambda: self.evaluate(frame, size.source))

        def counted(at: int) -> object:
            tensors = self.evaluate(frame, size.source)
            return tensors[at] if type(tensors) is tuple and at < len(tensors) else None

        try:
            length = context.strategy.integer(self.evaluate(frame, size.length))
        except Undetermined:
            return UNKNOWN
        if length > MAX_LIST:
            raise RuleFault(f"{name} would be a list of {length} sizes", place=size.location.place)
        return tuple(
            [context.data_size(f"{name}_{at}", least, greatest, partial(counted, at)) for at in range(length)]
        )

    def _open_index(self, frame: Frame, name: str, domain: DomainSpec) -> OpenIndex:
        operands = self.signature.operands
        sizes, least = self.evaluate(frame, domain.indexes), self.evaluate(frame, domain.min)
        return OpenIndex(self.name, operands.index(name) if name in operands else None, sizes, least)

    def check_index(self, frame: Frame, name: str, domain: DomainSpec, index: object) -> bool:
        """Checks an index's range before any run. False where its least and greatest element are not known."""
        context = frame[CONTEXT]
        if not isinstance(index, Meta) or index.shape is None or 0 in index.shape:
            return True
        if not (index.value or index.extremes or index.columns):
            return False
        sizes, least = self.evaluate(frame, domain.indexes), self.evaluate(frame, domain.min)
        pairs = fields.columns(context, index) if type(sizes) is tuple else (fields.extremes(context, index),)
        if isinstance(pairs, Unknown) or sizes is None:
            return sizes is None
        empty = [relation(context, "==", dim, 0) for dim in index.shape]
        for size, pair in zip(sizes if type(sizes) is tuple else (sizes,), pairs, strict=False):
            if not isinstance(pair, Unknown) and size is not UNKNOWN:
                low = relation(
                    context, ">=", pair[0], unary(context, "neg", size) if least is None else least
                )
                fits = some([*empty, every([low, relation(context, "<", pair[1], size)])])
                message = (f"{name} runs from ", pair[0], " to ", pair[1], ", but the axis has size ", size)
                context.strategy.require(fits, partial(Complaint, "index-range", "IndexError", message))
        return UNKNOWN not in pairs and not leaves(sizes, Unknown)


class Registry(Definitions):
    """Definitions, each compiled on first use."""

    def __init__(self) -> None:
        super().__init__()
        self._forget_compiled()

    def _changed(self) -> None:
        super()._changed()
        self._forget_compiled()

    def _forget_compiled(self) -> None:
        self._found: dict[tuple[str, int | None], Rule | None] = {}
        # All the versions and aliases that have one spec share its rule.
        self._rules: dict[int, Rule] = {}
        self._roles: dict[str, Rule] = {}
        self._helpers: dict[Location, Helper] = {}

    def helper(self, name: str, file: str) -> Helper | None:
        spec = self.helper_spec(name, file)
        if spec is None:
            return None
        if spec.location not in self._helpers:
            self._helpers[spec.location] = Helper(self, name, spec)
        return self._helpers[spec.location]

    def role(self, role: str) -> Rule:
        """The op that stands for an operator, or for a job that the engine has."""
        if role not in self._roles:
            self._roles[role] = self.rule(self.op_of_role(role))
        return self._roles[role]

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

    def called(self, name: str, keywords: Collection[str]) -> Rule:
        """The rule for a call that names all of its arguments. Those of a gradient op may be its backward op's."""
        rule = self.rule(name)
        if rule.spec.gradient is None or rule.signature.accepts(keywords):
            return rule
        other = self.find(backward_name(name))
        return other if other is not None and other.signature.accepts(keywords) else rule

    def find(self, name: str, version: int | None = None) -> Rule | None:
        key = (name, version)
        if key not in self._found:
            found = self.resolve(name, NEWEST if version is None else version)
            self._found[key] = None if found is None else self._compiled(*found)
        return self._found[key]

    def _compiled(self, name: str, spec: OpSpec) -> Rule:
        if id(spec) not in self._rules:
            self._rules[id(spec)] = Rule(self, name, spec)
        return self._rules[id(spec)]


# What the public functions use, and what `load_rules` adds to.
DEFAULT = Registry()
