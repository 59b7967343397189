"""Runs `compute` and `grad` expressions, and whole graphs, on tensors that have metas and no data.

What becomes of each op is left to a target: one lowers it to the IR, another makes it a node of a graph.
"""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from infermeta.graph.binding import node_arguments, node_results
from infermeta.graph.model import Constant, Graph, InMemory, Node
from infermeta.graph.walking import GraphContext
from infermeta.ir.log import Applied, Entry, Recorded
from infermeta.language.evaluate.context import Callee, LoopForm, scalar_meta
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments, Container, Tensor, leaves, map_leaves, meta_of
from infermeta.language.syntax.limits import FUEL, MAX_CALL_DEPTH
from infermeta.meta import CONTAINER_METAS, Element, Meta, raw_meta
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import RuleError, RuleFault, UnsupportedError
from infermeta.symbolic.conditions import below, equal, negate
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.ratios import Limit
from infermeta.symbolic.unknown import UNKNOWN, Unknown

_Result = TypeVar("_Result")
_WITHOUT_DATA = (Meta, Unknown, *CONTAINER_METAS)

# Whoever owns a tensor has a level, and the newest owner among a call's arguments takes the call.
next_level = itertools.count(1).__next__


class Composite(Protocol):
    """An operation that is a Python function over other operations. It must be hashable."""

    @property
    def name(self) -> str: ...

    def expand(self, recorder: "Recorder", arguments: Arguments) -> Arguments: ...


Operation = Rule | Composite


class Target:
    """What becomes of the ops. Its recorder calls it back."""

    recorder: "Recorder"
    # Whether a size may have a name that nothing defines. It may not in what is to be run.
    names_unknowns = False

    def record(self, rule: Rule, frame: Frame, arguments: Arguments, metas: Arguments) -> Arguments:
        """The tensors that an accepted call gives."""
        raise AssertionError("only subclasses are built")

    def constant(self, constant: Constant) -> Recorded:
        raise AssertionError("only subclasses are built")

    def read(self, tensor: Recorded, count: int) -> tuple[Element, ...]:
        """The elements of a small tensor, from its data."""
        raise AssertionError("only subclasses are built")

    def entropy(self) -> Recorded:
        raise AssertionError("only subclasses are built")

    def loop(self, form: LoopForm) -> object:
        raise AssertionError("only subclasses are built")

    def capture(self, tensor: Tensor) -> Recorded:
        """A tensor from outside, as a constant."""
        raise UnsupportedError("a value of another trace cannot be used here")

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        return self.recorder.counted_size(name, least, greatest, count())

    def take_for_granted(self, limits: Sequence[Limit]) -> bool:
        return True

    def has_kernel(self, rule: Rule, tensors: Arguments) -> bool:
        """Whether a call of the op with tensors like these would go to a registered kernel."""
        return False

    def control_flow(self, rule: Rule, arguments: Arguments) -> Arguments:
        """The results of an op that holds a sub-graph."""
        return self.recorder.within(rule, arguments, lambda frame: self.recorder.computed(rule, frame, None))

    def sub_graph(self, run: Callable[[Arguments], Arguments], arguments: Arguments) -> Arguments:
        return run(arguments)

    def backward_step(
        self, spelt_out: Callable[[], Arguments], as_one_op: Callable[[], Arguments]
    ) -> Arguments:
        """The gradients of an op, by one of two ways that give the same."""
        return spelt_out()


class Recorder(GraphContext[object]):
    """`pullback` is the form of that name, which belongs to a layer above."""

    holds_data = True

    def __init__(
        self, registry: Registry, target: Target, pullback: "PullbackForm", facts: Facts | None = None
    ) -> None:
        super().__init__(registry, facts)
        self.target, self._pullback = target, pullback
        self.level = next_level()
        self.log: list[Entry] = []
        # The rules that are being computed, outermost first, since the last sub-graph began.
        self.rules: list[Rule] = []
        # How many ops are being applied, one within the other.
        self.applying = 0
        # The call that the user made, or the node: what a fault in a kernel is laid to.
        self.outermost = self.site
        # A call that drew a random seed is never merged with another.
        self.random_uses = 0
        # Set where a gradient cannot be had of a branch or a loop as it stands.
        self.unrolls = False
        self._by_meta: dict[int, Recorded] = {}
        self._constants: dict[Constant, Recorded] = {}

    # Tensors

    def tensor(self, meta: Meta, data: object) -> Recorded:
        made = Recorded(self, raw_meta(meta.shape, meta.dtype, meta.value, meta.extremes, meta.columns), data)
        self._by_meta[id(made.meta)] = made
        return made

    def copy(self, tensor: Recorded) -> Recorded:
        """The same data, with a gradient of its own."""
        made = self.tensor(tensor.meta, tensor.data)
        self.log.append(Applied(None, (tensor,), (made,)))
        return made

    def own(self, tensor: Tensor) -> Recorded:
        return (
            tensor if isinstance(tensor, Recorded) and tensor.owner is self else self.target.capture(tensor)
        )

    def literal(self, meta: Meta) -> Recorded:
        if meta.value is None or UNKNOWN in meta.value:
            raise UnsupportedError(f"{self.site.op} needs a number that {meta.dtype} cannot hold")
        return self.tensor(meta, None)

    def constant(self, constant: Constant) -> Recorded:
        if constant not in self._constants:
            self._constants[constant] = self.target.constant(constant)
        return self._constants[constant]

    def table(self, meta: Meta, elements: Sequence[object]) -> Recorded:
        with np.errstate(over="ignore"):
            array = np.array(elements, object if meta.dtype == "string" else None)
            array = array.astype(numpy_dtype(str(meta.dtype))).reshape(meta.static_shape)
        return self.constant(Constant(meta, InMemory(array)))

    def entropy(self) -> Recorded:
        self.random_uses += 1
        return self.target.entropy()

    def show(self, value: object) -> str:
        return show(value, self.strategy.sample)

    def _scalar(self, number: object, dtype: str) -> Recorded:
        meta = scalar_meta(number, dtype)
        return self.role("full", (), number, dtype) if UNKNOWN in (meta.value or ()) else self.literal(meta)

    def unknown_elements(self, meta: Meta, known: tuple[Element, ...]) -> tuple[Element, ...]:
        tensor = self._by_meta.get(id(meta))
        if tensor is None and self.target.names_unknowns:
            return super().unknown_elements(meta, known)
        if self.tracking or tensor is None or tensor.data is None:
            return known
        read = self.branch.once(("read", tensor.data), lambda: self.target.read(tensor, len(known)))
        self.identity_uses += 1
        return tuple([new if old is UNKNOWN else old for old, new in zip(known, read, strict=True)])

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        return self.target.data_size(name, least, greatest, count)

    def take_for_granted(self, limits: Sequence[Limit]) -> bool:
        return self.target.take_for_granted(limits)

    def counted_size(self, name: str, least: Size, greatest: Size | None, tensor: object) -> Size:
        """A size that data fixes, from the tensor that holds it."""
        elements = self.elements(tensor.meta) if isinstance(tensor, Tensor) else None
        if not isinstance(elements, tuple) or not isinstance(size := elements[0], int | Dim):
            raise UnsupportedError(f"{self.site.op} cannot be run: its size {name} has no `from`")
        fault = f"{self.site.op}: {name} is ", size, ", outside the bounds that its rule states"
        for low, high in ((least, size), (size, greatest)):
            if high is not None and not self.strategy.rules_out(below(high, low), fault):
                raise RuleFault("".join(map(self.show, fault)))
        return size

    # Operations

    def role(self, role: str, *arguments: object) -> Recorded:
        rule = self.registry.role(role)
        result = self.call(rule, rule.signature.bind(arguments, {}))[0]
        assert isinstance(result, Recorded)
        return result

    def call(self, rule: Callee, arguments: Arguments) -> Arguments:
        assert isinstance(rule, Rule)
        if self.tracking or (leaves(arguments, _WITHOUT_DATA) and _lacks_data(rule, arguments)):
            return super().call(rule, meta_of(arguments))
        return self.apply(rule, rule.signature.lift_scalars(arguments, self._scalar))

    def apply(self, operation: Operation, arguments: Arguments) -> Arguments:
        arguments = map_leaves(self.own, arguments)
        if not isinstance(operation, Rule) or operation.holds_graph:
            # A sub-graph reads outer values that are not among the arguments, so the log must see inside it.
            return self.expand(operation, arguments)
        rule, key = operation, (operation, map_leaves(_identity, arguments, (Tensor, float, bool)))
        known = self.branch.recall(key)
        if not isinstance(known, tuple):
            uses, log, self.log = self.random_uses, self.log, []
            self.applying += 1
            try:
                known = self.within(
                    rule,
                    arguments,
                    lambda frame: self.target.record(rule, frame, arguments, rule.results(frame)),
                )
            finally:
                self.log = log
                self.applying -= 1
            if self.random_uses == uses:
                self.branch.memo[key] = known
        results = map_leaves(lambda tensor: self.tensor(tensor.meta, tensor.data), known)
        self.log.append(Applied(rule, arguments, results, self.node))
        return results

    def expand(self, operation: Operation, arguments: Arguments) -> Arguments:
        """An operation's results from its definition, so that the log has each part."""
        if not isinstance(operation, Rule):
            return operation.expand(self, arguments)
        rule = operation
        if rule.holds_graph:
            return self.target.control_flow(rule, arguments)
        return self.within(rule, arguments, lambda frame: self.computed(rule, frame, rule.results(frame)))

    def within(self, rule: Rule, arguments: Arguments, action: Callable[[Frame], _Result]) -> _Result:
        """The action's result, on the frame of a call that has passed the rule's checks."""
        if len(self.rules) >= MAX_CALL_DEPTH:
            raise RuleFault(f"ops call one another more than {MAX_CALL_DEPTH} deep, at {rule.name}")
        outer = self.site, self.depth, self.outermost
        self.site, self.fuel, self.depth = rule.site(self, arguments), FUEL, 0
        if not self.rules:
            self.outermost = self.site
        self.facts.refill()
        self.rules.append(rule)
        try:
            frame = rule.frame(self, arguments)
            rule.validate(frame)
            return action(frame)
        finally:
            self.site, self.depth, self.outermost = outer
            self.rules.pop()

    def computed(self, rule: Rule, frame: Frame, metas: Arguments | None) -> Arguments:
        """The results of `compute`, held against the metas. An output that has no `compute` is None."""
        results: list[object] = []
        compute = rule.compute_for((*[frame[each.local] for each in rule.signature.inputs], metas))
        for at, name in enumerate(rule.output_names):
            if name not in compute or (metas is not None and metas[at] is None):
                results.append(None)
                continue
            source = compute[name]
            try:
                result = rule.evaluate(frame, source)
            except RuleError as error:
                if rule.holds_graph or error.check == "index-range" or self.strategy.is_verdict(error):
                    raise
                message = f"{rule.name} accepts a call that its compute refuses: {error}"
                raise RuleFault(message, "compute-rejects", source.place()) from error
            if self.target.names_unknowns and leaves(result, Unknown):
                raise UnsupportedError(
                    f"the compute of {rule.name} hangs on elements that only a run can read"
                )
            if metas is not None:
                fault = (
                    f"the compute of {rule.name} gives ",
                    meta_of(result),
                    ", but its rule says ",
                    metas[at],
                )
                if not self.agrees(result, metas[at], fault):
                    raise RuleFault("".join(map(self.show, fault)), "compute-meta", source.place())
            results.append(result)
        return tuple(results)

    def agrees(self, result: object, meta: object, fault: tuple[object, ...] = ()) -> bool:
        """False only where the result certainly does not have the meta."""
        if isinstance(meta, CONTAINER_METAS):
            return isinstance(result, Container) and result.kind == meta.kind
        if type(meta) is tuple:
            if type(result) is not tuple or len(result) != len(meta):
                return False
            return all(self.agrees(*pair, fault) for pair in zip(result, meta, strict=True))
        if not isinstance(result, Tensor) or not isinstance(meta, Meta):
            return meta is UNKNOWN
        if meta.dtype not in (result.meta.dtype, None):
            return False
        # A size that the rule leaves unknown stays open here, and takes the computed one.
        shape = result.meta.shape or ()
        return meta.shape is None or (
            len(meta.shape) == len(shape)
            and all(
                mine == theirs or self.strategy.rules_out(negate(equal(mine, theirs)), fault, "compute-meta")
                for mine, theirs in zip(meta.shape, shape, strict=True)
            )
        )

    def pullback(self, rule: Callee, arguments: Arguments, cotangents: object) -> object:
        assert isinstance(rule, Rule)
        return self._pullback(self, rule, arguments, cotangents)

    def loop(self, form: LoopForm) -> object:
        if self.tracking or leaves((form.limit, form.first, form.tables), _WITHOUT_DATA):
            return UNKNOWN
        return self.target.loop(form)

    # Graphs

    def run_graph(self, graph: object, arguments: Arguments) -> Arguments:
        outer, self.rules = self.rules, []
        try:
            return self.target.sub_graph(partial(super().run_graph, graph), arguments)
        finally:
            self.rules = outer

    def visit(self, graph: Graph, node: Node) -> Iterable[tuple[str, object]]:
        rule = self.registry.rule(node.op, node.version)
        try:
            return node_results(
                rule, node, self.call(rule, node_arguments(rule, node, self.value_of, self.constant))
            )
        except RuleError as error:
            error.node = error.node or node.name
            raise

    def value_of(self, name: str) -> object:
        if self.scope[name] is None:
            raise UnsupportedError(f"{name} cannot be computed: its op gives only its meta")
        return self.scope[name]


PullbackForm = Callable[[Recorder, Rule, Arguments, object], object]


def _lacks_data(rule: Rule, arguments: Arguments) -> bool:
    """An attribute that is a type is a meta in a run too."""
    return any(
        argument is UNKNOWN or (getattr(parameter, "type", "") != "type" and leaves(argument, _WITHOUT_DATA))
        for parameter, argument in zip(rule.signature.parameters, arguments, strict=True)
    )


def _identity(item: object) -> Hashable:
    """What makes two arguments the same. 1, 1.0 and True differ, and so do 0.0 and -0.0."""
    if not isinstance(item, Recorded):
        return repr(item), None
    return (item.data, item.meta.shape) if item.data is not None else (item.meta, repr(item.meta.value))
