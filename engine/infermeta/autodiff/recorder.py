"""Runs `compute` and `grad` expressions, and whole graphs, on tensors that have metas and no data.

What becomes of each op is left to a subclass: one lowers it to kernels, another makes it a node of a graph.
"""

from collections.abc import Callable, Mapping
from typing import Any

from infermeta.autodiff.operations import Operation, Owned, apply, next_level
from infermeta.autodiff.tape import Tape, Taped, paired
from infermeta.graph.binding import node_arguments, node_results
from infermeta.graph.inference import Scope
from infermeta.graph.model import Constant, Graph
from infermeta.language.evaluate.context import Callee, Context, scalar_meta
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.operators import compare
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.sampled import SampledContext
from infermeta.language.evaluate.tensor import Tensor, leaves, map_leaves
from infermeta.language.syntax.limits import FUEL, MAX_CALL_DEPTH
from infermeta.meta import Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES
from infermeta.support.errors import RuleError, RuleFault, UnsupportedError
from infermeta.symbolic.conditions import at_most, equal
from infermeta.symbolic.dims import Size
from infermeta.symbolic.unknown import UNKNOWN, Unknown


class Recorded(Owned):
    """`number` names its data. It is None while the meta's elements are all there is to the tensor."""

    __slots__ = ("_meta", "number")

    def __init__(self, recorder: "Recorder", meta: Meta, number: int | None) -> None:
        self.owner, self._meta, self.number = recorder, meta, number

    @property
    def meta(self) -> Meta:
        return self._meta


class Recorder(SampledContext):
    registry: Registry

    def __init__(self, registry: Registry, sample: Mapping[str, int]) -> None:
        super().__init__(registry, sample)
        self.level = next_level()
        self.scope = Scope[Any]()
        self._by_meta: dict[int, Recorded] = {}
        self._applied: dict[object, tuple[Any, ...]] = {}
        self._read: dict[int, tuple[Any, ...]] = {}
        self._constants: dict[Constant, Recorded] = {}
        self._active = 0
        # The call that the user made, or the node: what a fault in a kernel is laid to.
        self.outermost = self.site
        # A call that drew a random seed is never merged with another.
        self.random_uses = 0

    # What a subclass supplies

    def record(
        self, rule: Rule, frame: Frame, arguments: tuple[Any, ...], metas: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        """The tensors that an accepted call gives."""
        raise AssertionError("only subclasses are built")

    def record_constant(self, constant: Constant) -> Recorded:
        raise AssertionError("only subclasses are built")

    def read(self, tensor: Recorded, count: int) -> tuple[Any, ...]:
        """The elements of a small tensor, from its data."""
        raise AssertionError("only subclasses are built")

    def capture(self, tensor: Tensor) -> Recorded:
        """A tensor from outside, as a constant."""
        raise UnsupportedError("a value of another trace cannot be used here")

    def backward_step(self, spelt_out: Callable[[], Any], as_one_op: Callable[[], Any]) -> Any:
        """The gradients of an op, by one of two ways that give the same."""
        return spelt_out()

    # Tensors

    def tensor(self, meta: Meta, number: int | None) -> Recorded:
        made = Recorded(
            self, raw_meta(meta.shape, meta.dtype, meta.value, meta.extremes, meta.columns), number
        )
        self._by_meta[id(made.meta)] = made
        return made

    def literal(self, meta: Meta) -> Any:
        if meta.value is None or UNKNOWN in meta.value:
            raise UnsupportedError(f"{self.site.op} needs a number that {meta.dtype} cannot hold")
        return self.tensor(meta, None)

    def constant(self, constant: Constant) -> Recorded:
        if constant not in self._constants:
            self._constants[constant] = self.record_constant(constant)
        return self._constants[constant]

    def show(self, value: Any) -> str:
        return show(value, self.sample)

    def _scalar(self, number: Any, dtype: str) -> Any:
        meta = scalar_meta(number, dtype)
        return self.role("full", (), number, dtype) if UNKNOWN in (meta.value or ()) else self.literal(meta)

    def unknown_elements(self, meta: Meta, partial: tuple[Any, ...]) -> Any:
        tensor = self._by_meta.get(id(meta))
        if self.tracking or tensor is None or tensor.number is None:
            return partial
        if tensor.number not in self._read:
            self._read[tensor.number] = self.read(tensor, len(partial))
        self.identity_uses += 1
        return tuple(
            [
                new if old is UNKNOWN else old
                for old, new in zip(partial, self._read[tensor.number], strict=True)
            ]
        )

    def named_element(self, dtype: str | None, value: Any) -> Any:
        """A symbol for an integer that was read from data, and has this value now."""
        if dtype != "bool" and dtype not in INTEGER_RANGES:
            return value
        size = self.fresh("flag", 0, 1) if dtype == "bool" else self.fresh("value", None)
        self.sample[str(size)] = int(value)
        return equal(size, 1) if dtype == "bool" else size

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], Any]) -> Size:
        tensor = count()
        if not isinstance(tensor, Tensor):
            raise UnsupportedError(f"{self.site.op} cannot be run: its size {name} has no `from`")
        size: Size = self.elements(tensor.meta)[0]
        for low, high in ((least, size), (size, greatest)):
            if high is not None and self.decide(at_most(low, high)) is False:
                raise RuleFault(
                    f"{self.site.op}: {name} is {self.show(size)}, outside the bounds that its rule states"
                )
        return size

    # Operations

    def role(self, role: str, *arguments: Any) -> Any:
        rule = self.registry.role(role)
        return self.call(rule, rule.signature.bind(arguments, {}))[0]

    def call(self, rule: Callee, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        assert isinstance(rule, Rule)
        if self.tracking or leaves(arguments, (Meta, Unknown)):
            return Context.call(self, rule, map_leaves(lambda tensor: tensor.meta, arguments))
        arguments = rule.signature.lift_scalars(arguments, self._scalar)
        if rule.holds_graph:
            # A sub-graph reads outer values that are not among the arguments, so a tape must see inside it.
            return self._within(rule, arguments, lambda frame: self.computed(rule, frame, None))
        return apply(rule, arguments, self)

    def apply(self, operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        arguments = map_leaves(
            lambda tensor: tensor if tensor.owner is self else self.capture(tensor), arguments
        )
        if not isinstance(operation, Rule):
            return operation.expand(self, arguments)
        rule, key = operation, (operation, map_leaves(_identity, arguments, (Tensor, float, bool)))
        if key not in self._applied:
            uses = self.random_uses
            results = self._within(
                rule, arguments, lambda frame: self.record(rule, frame, arguments, rule.results(frame))
            )
            if self.random_uses != uses:
                return results
            self._applied[key] = results
        return self._applied[key]

    def _within(
        self, rule: Rule, arguments: tuple[Any, ...], action: Callable[[Frame], tuple[Any, ...]]
    ) -> tuple[Any, ...]:
        if self._active >= MAX_CALL_DEPTH:
            raise RuleFault(f"ops call one another more than {MAX_CALL_DEPTH} deep, at {rule.name}")
        outer = self.site, self.depth
        self.site, self.fuel, self.depth, self._active = rule.site(self, arguments), FUEL, 0, self._active + 1
        if self._active == 1:
            self.outermost = self.site
            self.facts.refill()
        try:
            frame = rule.frame(self, arguments)
            rule.validate(frame)
            return action(frame)
        finally:
            (self.site, self.depth), self._active = outer, self._active - 1

    def expand(self, operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """An operation's results from its definition, where a tape can see each part."""
        if not isinstance(operation, Rule):
            return operation.expand(self, arguments)
        rule = operation
        results: tuple[Any, ...] = self._within(
            rule, arguments, lambda frame: self.computed(rule, frame, rule.results(frame))
        )
        return results

    def computed(self, rule: Rule, frame: Frame, metas: tuple[Any, ...] | None) -> tuple[Any, ...]:
        """The results of `compute`, held against the metas. An output that has no `compute` is None."""
        results: list[Any] = []
        for at, name in enumerate(rule.output_names):
            if name not in rule.spec.compute or (metas is not None and metas[at] is None):
                results.append(None)
                continue
            source = rule.spec.compute[name]
            try:
                result = rule.evaluate(frame, source)
            except RuleError as error:
                if rule.holds_graph or error.check == "index-range":
                    raise
                raise RuleFault(
                    f"{rule.name} accepts a call that its compute refuses: {error}",
                    "compute-rejects",
                    source.place(),
                ) from error
            if metas is not None and not self._agrees(result, metas[at]):
                given, stated = self.show(result), self.show(metas[at])
                message = f"the compute of {rule.name} gives {given}, but its rule says {stated}"
                raise RuleFault(message, "compute-meta", source.place())
            results.append(result)
        return tuple(results)

    def _agrees(self, result: Any, meta: Any) -> bool:
        if isinstance(meta, SequenceMeta | OptionalMeta):
            raise UnsupportedError(f"{self.site.op} gives a {meta.kind}, which can be checked but not run")
        if type(meta) is tuple:
            return type(result) is tuple and len(result) == len(meta) and all(map(self._agrees, result, meta))
        if not isinstance(result, Tensor) or meta is UNKNOWN:
            return meta is UNKNOWN
        if meta.dtype not in (result.meta.dtype, None):
            return False
        # A size that the rule leaves unknown stays open here, and takes the computed one.
        return meta.shape is None or (
            len(meta.shape) == len(result.meta.shape or ())
            and all(
                mine == theirs or self.decide(compare(self, "==", mine, theirs)) is not False
                for mine, theirs in zip(meta.shape, result.meta.shape or (), strict=True)
            )
        )

    def pullback(self, rule: Callee, arguments: tuple[Any, ...], cotangents: tuple[Any, ...]) -> Any:
        tape, count = Tape(self.registry, self), len(rule.signature.inputs)
        inputs = map_leaves(tape.watch, arguments[:count])
        results = self.call(rule, inputs + arguments[count:])
        gradients = iter(tape.filled_gradients(paired(results, cotangents), leaves(inputs, Taped)))
        return map_leaves(lambda tensor: next(gradients) if tensor.meta.dtype in FLOATS else None, inputs)

    # Graphs

    def run_graph(self, graph: Graph, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(arguments) != len(graph.inputs):
            raise self.misfit(f"its sub-graph takes {len(graph.inputs)} inputs, not {len(arguments)}")
        outer = self.scope, self.node, self._active
        self.scope, self._active = Scope(self.scope), 0
        try:
            return self.run_nodes(graph, arguments)
        finally:
            self.scope, self.node, self._active = outer

    def run_nodes(
        self, graph: Graph, arguments: tuple[Any, ...], weights: Mapping[str, Any] | None = None
    ) -> tuple[Any, ...]:
        """`weights` stand in for constants of the graph."""
        scope = self.scope
        scope.update(
            {name: self.constant(constant) for name, constant in graph.constants.items()}, **(weights or {})
        )
        scope.update(zip(graph.inputs, arguments, strict=True))

        def value_of(name: str) -> Any:
            if scope[name] is None:
                raise UnsupportedError(f"{name} cannot be computed: its op gives only its meta")
            return scope[name]

        for node in graph.nodes:
            self.node = node.name
            rule = self.registry.rule(node.op, node.version)
            try:
                scope.update(
                    node_results(
                        rule, node, self.call(rule, node_arguments(rule, node, value_of, self.constant))
                    )
                )
            except RuleError as error:
                error.node = error.node or node.name
                raise
        return tuple([value_of(name) for name in graph.outputs])


def _identity(item: Any) -> object:
    """What makes two arguments the same. 1, 1.0 and True differ, and so do 0.0 and -0.0."""
    if not isinstance(item, Recorded):
        return repr(item), None
    return (item.number, item.meta.shape) if item.number is not None else (item.meta, repr(item.meta.value))
