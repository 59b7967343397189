"""The backward pass of a graph, to any order, as a graph like any other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from infermeta.autodiff.pullback import RecordedSteps, pullback_form
from infermeta.autodiff.reverse import Gradients, filled, gradients
from infermeta.graph.checker import check_graph
from infermeta.graph.inputs import Pinned
from infermeta.graph.model import Constant, Graph, Node, port_names
from infermeta.graph.report import Report
from infermeta.graph.sub_graphs import free_names, with_free_names
from infermeta.ir.branches import NeedsSpecializing
from infermeta.ir.log import Applied, Entry, Recorded, from_outside
from infermeta.ir.recorder import Recorder, Target
from infermeta.language.evaluate.context import Context, LoopForm
from infermeta.language.evaluate.deciding import Deciding
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments, Container, Tensor, leaves, map_leaves, meta_of
from infermeta.meta import CONTAINER_METAS, Element, Meta, raw_meta
from infermeta.support.dtypes import INEXACT, Array
from infermeta.support.errors import InfermetaError, RuleFault, UnsupportedError
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.unknown import UNKNOWN, Undetermined

# The operation of a log's entry for a node that holds a sub-graph, and for the gradients of one.
_CONTROL_FLOW = object()


class _OneWay(Deciding):
    """While a gradient is spelt out, it gives up where the ops would depend on the sizes."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self._recorder = recorder
        self.is_spelling = False

    def _give_up(self) -> None:
        if self.is_spelling and not self._recorder.applying and not self.state.tracking:
            raise NeedsSpecializing

    def certain(self, truth: Verdict) -> bool:
        if not isinstance(self.decide(truth), bool):
            self._give_up()
        return super().certain(truth)

    def number(self, value: object) -> object:
        try:
            return super().number(value)
        except Undetermined:
            self._give_up()
            raise

    def under(
        self, condition: Verdict, action: Callable[[], object], met: list[Guard] | None = None
    ) -> object:
        entries = len(self._recorder.log)
        result = super().under(condition, action, met)
        if len(self._recorder.log) > entries or leaves(result):
            self._give_up()
        return result

    def either(
        self, condition: Verdict, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> object:
        result = super().either(condition, then, otherwise)
        if result is UNKNOWN:
            self._give_up()
        return result


class _Steps(RecordedSteps):
    def back(self, entry: Entry, cotangents: Gradients, active: Sequence[int]) -> Gradients:
        if not isinstance(entry, Applied) or entry.operation is not _CONTROL_FLOW:
            return super().back(entry, cotangents, active)
        # The backward pass of its sub-graphs has been checked with the node. Here only the metas matter.
        inputs, self.recorder.node = entry.inputs(), f"{(entry.node or '').removesuffix('/grad')}/grad"
        made = tuple([self.role("full_like", inputs[at], 0) for at in active])
        self.recorder.log.append(entry._replace(arguments=(*inputs, *cotangents), results=made))
        return made


class GraphBuilder(Target):
    """Makes a node of each op. A node that holds a sub-graph stays one."""

    names_unknowns = True

    def __init__(self, registry: Registry, order: int) -> None:
        self.recorder = Recorder(registry, self, pullback_form)
        self.recorder.strategy = self._strategy = _OneWay(self.recorder)
        self.graph, self._order = Graph("", {}, [], []), order
        # What the backward passes of sub-graphs ask of the sizes, and what they could not do.
        self.inner_guards: list[Guard] = []
        self._inner_errors: list[InfermetaError] = []
        self._metas: dict[str, Meta] = {}
        self._node_counts: dict[str, int] = {}

    def value(self, name: str, meta: Meta) -> Recorded:
        self._metas[name] = meta
        return self.recorder.tensor(meta, name)

    def new_input(self, name: str, meta: Meta) -> Recorded:
        self.graph.inputs[name] = meta
        return self.value(name, meta)

    def constant(self, constant: Constant) -> Recorded:
        name = f"constant:{len(self._metas)}"
        self.graph.constants[name] = constant
        return self.value(name, constant.meta)

    def name_of(self, tensor: Recorded) -> str:
        if tensor.data is None:
            tensor.data = self.constant(Constant(tensor.meta, _no_data)).data
        return str(tensor.data)

    def read(self, tensor: Recorded, count: int) -> tuple[Element, ...]:
        return Context.unknown_elements(self.recorder, tensor.meta, (UNKNOWN,) * count)

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        """The same data gives the same size, to the forward op and to its gradient."""
        recorder = self.recorder
        tensor = None if recorder.rules and recorder.rules[-1].holds_graph else count()
        key = "size", tensor.data if isinstance(tensor, Recorded) and tensor.data else object()
        return recorder.branch.once(key, lambda: Context.data_size(recorder, name, least, greatest, count))

    def entropy(self) -> Recorded:
        return self.recorder.literal(raw_meta((), "int64", (0,)))

    def loop(self, form: LoopForm) -> object:
        self._strategy.certain(UNKNOWN)
        return UNKNOWN

    def backward_step(
        self, spelt_out: Callable[[], Arguments], as_one_op: Callable[[], Arguments]
    ) -> Arguments:
        """Spelt out in other ops where one way of doing so serves all sizes, and else as the op's gradient op."""
        recorder, memo = self.recorder, self.recorder.branch.memo
        if self._strategy.is_spelling:
            return spelt_out()
        nodes, entries, known = len(self.graph.nodes), len(recorder.log), len(memo)
        recorder.facts.push(True)
        self._strategy.is_spelling, found = True, None
        try:
            with suppress(UnsupportedError, NeedsSpecializing):
                found = spelt_out()
        finally:
            self._strategy.is_spelling = False
        if found is not None:
            recorder.facts.keep()
            return found
        recorder.facts.pop()
        del self.graph.nodes[nodes:], recorder.log[entries:]
        recorder.branch.memo = dict(islice(memo.items(), known))
        return as_one_op()

    def record(self, rule: Rule, frame: Frame, arguments: Arguments, metas: Arguments) -> Arguments:
        node = self.recorder.node
        if any(meta is UNKNOWN for meta in metas) or any(
            tensor.meta.shape is None for tensor in leaves(arguments)
        ):
            raise UnsupportedError(f"{node}: a backward pass needs the ranks around {rule.name} to be known")
        if leaves((arguments, metas), (Container, *CONTAINER_METAS)):
            return self._around_containers(rule, frame, metas)
        stem = node or rule.name
        count = self._node_counts[stem] = self._node_counts.get(stem, 0) + 1
        name, first = stem if count == 1 else f"{stem}.{count}", len(self._metas)
        results = map_leaves(lambda meta: self.value(f"{name}:{len(self._metas) - first}", meta), metas, Meta)
        signature = rule.signature
        given = {
            parameter.name: argument
            for parameter, argument in zip(signature.parameters, arguments, strict=True)
        }
        operands = [given[name] if name in rule.spec.inputs else None for name in signature.operands]
        attrs = {
            a.name: self._attribute(frame[a.local])
            for a in signature.attributes
            if frame[a.local] is not None
        }
        inputs, outputs = map_leaves(self.name_of, (tuple(operands), results))
        self.graph.nodes.append(Node(rule.name, name, inputs, outputs, attrs, rule.spec.since))  # type: ignore[arg-type]
        return results

    def _around_containers(self, rule: Rule, frame: Frame, metas: Arguments) -> Arguments:
        """No node takes or gives one, so its tensors are followed through the op's compute."""
        if rule.spec.compute and not rule.holds_graph:
            with suppress(RuleFault, NeedsSpecializing):
                return self.recorder.computed(rule, frame, metas)
        elif not rule.spec.compute and all(isinstance(meta, Meta) and meta.value for meta in metas):
            return map_leaves(self.recorder.literal, metas, Meta)
        raise UnsupportedError(
            f"{self.recorder.node}: a backward pass follows a sequence or an optional only outside sub-graphs, "
            "and where its items and positions are known"
        )

    def _attribute(self, value: object) -> object:
        if isinstance(value, Graph):
            return with_free_names(
                value, {name: self.name_of(tensor) for name, tensor in self._free(value).items()}
            )
        return Constant(value.meta, _no_data) if isinstance(value, Tensor) else value

    def _free(self, graph: Graph) -> dict[str, Recorded]:
        values = {name: self.recorder.scope[name] for name in free_names(graph)}
        return {name: value for name, value in values.items() if isinstance(value, Recorded)}

    # Control flow

    def control_flow(self, rule: Rule, arguments: Arguments) -> Arguments:
        recorder, graph = self.recorder, self.graph
        nodes, entries, guards = len(graph.nodes), len(recorder.log), len(recorder.guards)
        inputs, memo = dict(graph.inputs), dict(recorder.branch.memo)

        def as_one_node(frame: Frame) -> Arguments:
            metas = meta_of(rule.results(frame))
            if self._inner_errors:
                raise self._inner_errors[0]
            del graph.nodes[nodes:], recorder.log[entries:]
            graph.inputs, recorder.branch.memo = inputs, memo
            self.inner_guards += recorder.guards[guards:]
            return self.record(rule, frame, arguments, metas)

        results = recorder.within(rule, arguments, as_one_node)
        free = [tensor for each in leaves(arguments, Graph) for tensor in self._free(each).values()]
        recorder.log.append(Applied(_CONTROL_FLOW, (*arguments, *free), results, recorder.node))
        return results

    def sub_graph(self, run: Callable[[Arguments], Arguments], arguments: Arguments) -> Arguments:
        """Takes the backward pass of any turn, or of an arm, under the facts that hold there."""
        recorder, start = self.recorder, len(self.recorder.log)
        node, given = recorder.node, recorder.settled(arguments)
        outputs = run(map_leaves(lambda meta: self.value(f"turn:{len(self._metas)}", meta), given, Meta))
        results = {str(at): tensor for at, tensor in enumerate(leaves(outputs))}
        primals = {
            str(at): tensor for at, tensor in enumerate(from_outside(recorder.log[start:], leaves(outputs)))
        }
        rules, recorder.rules = recorder.rules, []
        try:
            self.differentiated(results, primals, start)
        except InfermetaError as error:
            # An arm's own errors are taken to mean that it is not reached.
            self._inner_errors.append(error)
        recorder.node, recorder.rules = node, rules
        return meta_of(outputs)

    def differentiated(
        self, results: Mapping[str, Tensor], primals: Mapping[str, Tensor], start: int = 0
    ) -> Mapping[str, Tensor]:
        """Each order takes one more cotangent for every float result of the order before that has a gradient."""
        recorder = self.recorder
        wanted = {name: tensor for name, tensor in primals.items() if tensor.meta.dtype in INEXACT}
        tensors = list(wanted.values())
        for level in range(1, self._order + 1):
            log = recorder.log[start:]
            reached = {id(tensor) for tensor in tensors}
            for entry in log:
                if any(id(tensor) in reached for tensor in entry.inputs()):
                    reached.update(id(tensor) for tensor in entry.outputs() if tensor.meta.dtype in INEXACT)
            seeds = [
                (result, self.new_input(f"{name}@SEED", raw_meta(result.meta.shape, result.meta.dtype)))
                for name, result in results.items()
                if id(result) in reached
            ]
            found = filled(recorder.role, gradients(_Steps(recorder), log, seeds, tensors), tensors)
            results = {
                f"{name}@GRAD{level if level > 1 else ''}": each
                for name, each in zip(wanted, found, strict=True)
            }
        return results

    def finished(self, outputs: Mapping[str, Tensor]) -> Graph:
        """Each output gets its name from a node that copies it."""
        copy, own = self.recorder.registry.role("identity").name, self.recorder.own
        self.graph.nodes += [
            Node(copy, name, (self.name_of(own(tensor)),), (name,)) for name, tensor in outputs.items()
        ]
        sizes: dict[str, dict[int, str]] = {}
        unnamed = set(self.recorder.facts.from_data)
        defined = {name for node in self.graph.nodes for name in port_names(node.outputs)}
        for name, meta in self._metas.items():
            for axis, dim in enumerate((meta.shape or ()) if name in defined else ()):
                if isinstance(dim, Dim) and str(dim) in unnamed:
                    unnamed.remove(str(dim))
                    sizes.setdefault(name, {})[axis] = str(dim)
        sizes[""] = dict(enumerate(unnamed))
        return replace(self.graph, outputs=list(outputs), named_sizes=sizes)


def _no_data() -> Array:
    raise UnsupportedError("a backward graph is built to be checked, and holds no data")


def backward_graph(
    registry: Registry, graph: Graph, forward: Report, order: int
) -> tuple[Graph, list[Guard]]:
    """It gives the gradients of the float inputs and weights. The guards are those of its sub-graphs' gradients."""
    for diagnostic in forward.diagnostics:
        if diagnostic.code == "no-rule":
            raise UnsupportedError(
                f"{diagnostic.node}: a backward pass needs a rule for {diagnostic.op}; add one with --rules"
            )
    builder = GraphBuilder(registry, order)
    recorder = builder.recorder
    for name in forward.dims:
        recorder.facts.declare(name)
    for condition in [*forward.assumptions, *[guard.condition for guard in forward.constraints]]:
        recorder.facts.assume(condition)
    primals: dict[str, Tensor] = {}
    for name, meta in forward.inputs.items():
        if not isinstance(meta, Meta):
            raise UnsupportedError(f"a backward pass cannot go through the {meta.kind} input {name}")
        if meta.shape is None:
            raise UnsupportedError(f"a backward pass needs the rank of the input {name}; set it with --input")
        primals[name] = builder.new_input(name, meta)
    for name, constant in graph.constants.items():
        # A single known number is a setting, such as a scale or an epsilon.
        if len(constant.meta.value or ()) != 1 and constant.meta.dtype in INEXACT:
            builder.graph.constants[name] = constant
            primals[name] = builder.value(name, constant.meta)
    recorder.walk(graph, primals)
    results = {
        name if tensor is value else f"{name}/{at}": tensor
        for name in graph.outputs
        for value in [recorder.value_of(name)]
        for at, tensor in enumerate(leaves(value))
    }
    return replace(
        builder.finished(builder.differentiated(results, primals)), name=graph.name
    ), builder.inner_guards


def check_backward(
    registry: Registry,
    graph: Graph,
    order: int,
    inputs: Mapping[str, Pinned] | None,
    assume: Iterable[str],
    allow_empty: bool,
) -> Report:
    """The report on the backward graph, or on the forward graph if that has errors."""
    forward = check_graph(registry, graph, inputs, assume, allow_empty)
    if not forward.ok or not order:
        return forward
    built, inner_guards = backward_graph(registry, forward.graph, forward, order)
    report = check_graph(registry, built, None, forward.assumptions, allow_empty=True)
    on_inputs = {
        guard.condition: guard for guard in inner_guards if guard.condition.symbols <= set(forward.dims)
    }
    stated = {guard.condition for guard in report.constraints}
    report.constraints.extend(guard for condition, guard in on_inputs.items() if condition not in stated)
    # To the backward graph, what the forward one took for granted is just an assumption.
    report.taken_for_granted[:0] = forward.taken_for_granted
    listed = {(entry.reason, entry.op, entry.check) for entry in report.unchecked}
    report.unchecked += [one for one in forward.unchecked if (one.reason, one.op, one.check) not in listed]
    return report
