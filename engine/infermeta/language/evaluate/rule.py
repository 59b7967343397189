"""One op at one version, compiled: the only source of its checks, its metas, its result and its gradients."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from infermeta.language.evaluate import fields
from infermeta.language.evaluate.checks import compile_check
from infermeta.language.evaluate.compiler import Scope
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame
from infermeta.language.evaluate.guards import Complaint, Site
from infermeta.language.evaluate.operators import compare, every, some
from infermeta.language.evaluate.outputs import Output
from infermeta.language.evaluate.tensor import meta_of
from infermeta.language.registry.signature import Signature
from infermeta.language.syntax.limits import FUEL, MAX_CALL_DEPTH
from infermeta.language.syntax.tree import Spec
from infermeta.support.errors import RuleFault
from infermeta.symbolic.unknown import UNKNOWN

if TYPE_CHECKING:
    from infermeta.language.registry.registry import Registry


class Rule:
    def __init__(self, registry: "Registry", name: str, spec: Spec) -> None:
        self.registry, self.name, self.spec = registry, name, spec
        self.signature = Signature(registry, name, spec)
        self.output_names: list[str] = list(spec["outputs"])
        self.kernel: Spec | None = spec.get("kernel")
        self.holds_graph = any(attribute.type == "graph" for attribute in self.signature.attributes)
        names = [parameter.local for parameter in self.signature.parameters]
        names += [*spec["types"], *spec["sizes"], *self.output_names]
        self.scope = Scope(
            registry, frozenset(names + [f"{name}_grad" for name in self.output_names]), spec["let"]
        )
        self._operand_names = [parameter.name for parameter in self.signature.inputs]
        self._codes: dict[tuple[str, ...], Code] = {}

    def __repr__(self) -> str:
        return f"Rule({self.name})"

    @property
    def runs(self) -> bool:
        """An op whose every output has a `value`, such as a tensor's shape, needs no `compute`."""
        outputs = self.spec["outputs"].values()
        return bool(self.kernel or self.spec["compute"]) or all("value" in output for output in outputs)

    @cached_property
    def _checks(self) -> list[Code]:
        return [compile_check(self.scope, check) for check in self.spec["require"]]

    @cached_property
    def outputs(self) -> list[Output]:
        return [Output(self.scope, name, part) for name, part in self.spec["outputs"].items()]

    def is_list_output(self, name: str) -> bool:
        return self.outputs[self.output_names.index(name)].is_list

    def evaluate(self, frame: Frame, *keys: str) -> Any:
        """The expression at those keys, such as ("compute", "out") or ("data", "x", "min"); None if it has none."""
        if keys not in self._codes:
            source: Any = self.spec
            for key in keys:
                source = source and source.get(key)
            self._codes[keys] = self.scope.code(source) if source else lambda _: None
        return self._codes[keys](frame)

    def site(self, context: Context, arguments: tuple[Any, ...]) -> Site:
        return Site(self.name, context.node, tuple(zip(self._operand_names, arguments, strict=False)))

    def frame(self, context: Context, arguments: tuple[Any, ...]) -> Frame:
        frame = self.signature.frame(context, arguments)
        frame[CONTEXT] = context
        return frame

    def validate(self, frame: Frame) -> None:
        for check in self._checks:
            check(frame)
        for name, domain in self.spec["data"].items():
            if "indexes" in domain:
                self._check_indexes(frame, name)

    def infer(self, context: Context, arguments: tuple[Any, ...], nested: bool = False) -> tuple[Any, ...]:
        """One entry for each output. A nested call's refusals and guards are those of the op that made it."""
        key = (self, arguments)
        known: tuple[Any, ...] | None = context.branch.memo.get(key)
        if known is not None:
            return known
        if context.depth >= MAX_CALL_DEPTH:
            raise RuleFault(f"ops call one another more than {MAX_CALL_DEPTH} deep, at {self.name}")
        outer_site, uses, skipped = context.site, context.identity_uses, context.skipped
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
            context.branch.memo[key] = results
        return results

    def results(self, frame: Frame) -> tuple[Any, ...]:
        for name in self.spec["sizes"]:
            frame[name] = self._data_size(frame, name)
        for output in self.outputs:
            frame[output.name] = output.infer(frame)
        return tuple([frame[name] for name in self.output_names])

    def _data_size(self, frame: Frame, name: str) -> Any:
        least, greatest = (self.evaluate(frame, "sizes", name, end) for end in ("min", "max"))
        least, greatest = (
            0 if least is None or least is UNKNOWN else least,
            None if greatest is UNKNOWN else greatest,
        )
        return frame[CONTEXT].data_size(
            name, least, greatest, lambda: self.evaluate(frame, "sizes", name, "from")
        )

    def _check_indexes(self, frame: Frame, name: str) -> None:
        """Where the least and greatest element of an index are known, its range is checked before any run."""
        context: Context = frame[CONTEXT]
        index = meta_of(frame[self.signature.parameters[self.signature.positions[name]].local])
        if (
            index is None
            or index is UNKNOWN
            or index.shape is None
            or not (index.value or index.extremes or index.columns)
        ):
            return
        sizes, least = (self.evaluate(frame, "data", name, key) for key in ("indexes", "min"))
        pairs = fields.columns(context, index) if type(sizes) is tuple else (fields.extremes(context, index),)
        if pairs is UNKNOWN or sizes is None:
            return
        empty = [compare(context, "==", dim, 0) for dim in index.shape]
        for size, pair in zip(sizes if type(sizes) is tuple else (sizes,), pairs, strict=False):
            if pair is not UNKNOWN and size is not UNKNOWN:
                low = compare(context, ">=", pair[0], -size if least is None else least)
                fits = some([*empty, every([low, compare(context, "<", pair[1], size)])])
                message = (f"{name} runs from ", pair[0], " to ", pair[1], ", but the axis has size ", size)
                context.require(fits, lambda parts=message: Complaint("index-range", "IndexError", parts))  # type: ignore[misc]
