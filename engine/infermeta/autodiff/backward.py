"""The backward pass of a graph, to any order, as a graph like any other."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from infermeta.autodiff.operations import Operation
from infermeta.autodiff.recorder import Recorded, Recorder
from infermeta.autodiff.tape import Tape
from infermeta.graph.checker import check_graph
from infermeta.graph.model import Constant, Graph, Node, port_names
from infermeta.graph.report import Diagnostic, Report
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Tensor, leaves, map_leaves
from infermeta.meta import Meta, raw_meta
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import UnsupportedError
from infermeta.symbolic.conditions import Condition, all_of, parts_of
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.unknown import UNKNOWN


class GraphBuilder(Recorder):
    """Makes a node of each op. Having no data, it takes a flag for false and a count for 1."""

    def __init__(self, registry: Registry, sample: Mapping[str, int]) -> None:
        super().__init__(registry, sample)
        self.graph = Graph("", {}, [], [])
        self.names: list[str] = []
        self._metas: list[Meta] = []
        self._node_counts: dict[str, int] = {}
        self._follows_sample = True
        self._is_trying = False

    def covers(self, value: Dim | Condition) -> bool:
        return self._follows_sample and super().covers(value)

    def fresh(self, stem: str, least: Size | None = 0, greatest: Size | None = None) -> Dim:
        size = super().fresh(stem, least, greatest)
        self.sample[str(size)] = int(max(self.facts.span(size)[0], 1))
        return size

    def apply(self, operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if not isinstance(operation, Rule) or operation.spec.sizes:
            return super().apply(operation, arguments)
        # To become a node an op needs only its metas, which hold for all sizes.
        outer, self._follows_sample = self._follows_sample, False
        try:
            return super().apply(operation, arguments)
        finally:
            self._follows_sample = outer

    def backward_step(self, spelt_out: Callable[[], Any], as_one_op: Callable[[], Any]) -> Any:
        """Spelt out in other ops where one way of doing so serves all sizes, and else as the op's gradient op."""
        if self._is_trying:
            return spelt_out()
        marks = len(self.path), len(self.graph.nodes), len(self._applied)
        self.facts.push(True)
        self._is_trying, gradients = True, None
        with suppress(UnsupportedError):
            gradients = spelt_out()
        self._is_trying = False
        if gradients is not None and all(isinstance(step, Guard) for step in self.path[marks[0] :]):
            self.facts.keep()
            return gradients
        self.facts.pop()
        del self.path[marks[0] :], self.graph.nodes[marks[1] :]
        self._applied = dict(islice(self._applied.items(), marks[2]))
        self.branch.memo.clear()
        return as_one_op()

    def value(self, name: str, meta: Meta) -> Recorded:
        self.names.append(name)
        self._metas.append(meta)
        return self.tensor(meta, len(self.names) - 1)

    def new_input(self, name: str, meta: Meta) -> Recorded:
        self.graph.inputs[name] = meta
        return self.value(name, meta)

    def record_constant(self, constant: Constant) -> Recorded:
        name = f"constant:{len(self.names)}"
        self.graph.constants[name] = constant
        return self.value(name, constant.meta)

    def name_of(self, tensor: Recorded) -> str:
        if tensor.number is None:
            tensor.number = self.record_constant(Constant(tensor.meta, _no_data)).number
        return self.names[tensor.number or 0]

    def read(self, tensor: Recorded, count: int) -> tuple[Any, ...]:
        dtype = tensor.meta.dtype
        return tuple(
            [UNKNOWN if dtype in FLOATS else self.named_element(dtype, dtype != "bool") for _ in range(count)]
        )

    def entropy(self) -> Any:
        return self.literal(raw_meta((), "int64", (0,)))

    def record(
        self, rule: Rule, frame: Frame, arguments: tuple[Any, ...], metas: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        if any(meta is UNKNOWN for meta in metas) or any(
            tensor.meta.shape is None for tensor in leaves(arguments)
        ):
            raise UnsupportedError(
                f"{self.node}: a backward pass needs the ranks around {rule.name} to be known"
            )
        stem = self.node or rule.name
        count = self._node_counts[stem] = self._node_counts.get(stem, 0) + 1
        name, first = stem if count == 1 else f"{stem}.{count}", len(self.names)
        results: tuple[Any, ...] = map_leaves(
            lambda meta: self.value(f"{name}:{len(self.names) - first}", meta), metas, Meta
        )
        signature = rule.signature
        given = {
            parameter.name: argument
            for parameter, argument in zip(signature.parameters, arguments, strict=True)
        }
        operands = [given[name] if name in rule.spec.inputs else None for name in signature.operands]
        attrs: dict[str, Any] = {
            a.name: frame[a.local]
            for a in signature.attributes
            if frame[a.local] is not None and not a.counts_outputs
        }
        attrs = {
            key: Constant(value.meta, _no_data) if isinstance(value, Tensor) else value
            for key, value in attrs.items()
        }
        inputs, outputs = map_leaves(self.name_of, (tuple(operands), results))
        self.graph.nodes.append(Node(rule.name, name, inputs, outputs, attrs, rule.spec.since))
        return results

    def finished(self, outputs: Mapping[str, Recorded]) -> Graph:
        """Each output gets its name from a node that copies it."""
        copy = self.registry.role("identity").name
        self.graph.nodes += [
            Node(copy, name, (self.name_of(tensor),), (name,)) for name, tensor in outputs.items()
        ]
        sizes: dict[str, dict[int, str]] = {}
        unnamed = set(self.facts.from_data)
        defined = {name for node in self.graph.nodes for name in port_names(node.outputs)}
        for name, meta in zip(self.names, self._metas, strict=True):
            for axis, dim in enumerate((meta.shape or ()) if name in defined else ()):
                if isinstance(dim, Dim) and str(dim) in unnamed:
                    unnamed.remove(str(dim))
                    sizes.setdefault(name, {})[axis] = str(dim)
        sizes[""] = dict(enumerate(unnamed))
        return replace(self.graph, outputs=list(outputs), named_sizes=sizes)


def _no_data() -> Any:
    raise UnsupportedError("a backward graph is built to be checked, and holds no data")


def backward_graph(
    registry: Registry, graph: Graph, forward: Report, order: int
) -> tuple[Graph, list[Condition]]:
    """The graph, and what had to be assumed of the sizes to build it.

    Each order takes one more cotangent for every float result of the order before, and gives the gradients of the
    graph's float inputs and weights.
    """
    builder = GraphBuilder(registry, forward.example or {})
    for name in forward.example or ():
        builder.facts.declare(name)
    for condition in [*forward.assumptions, *[guard.condition for guard in forward.constraints]]:
        builder.facts.assume(condition)
    if not all(isinstance(meta, Meta) and meta.shape is not None for meta in forward.inputs.values()):
        raise UnsupportedError(
            "a backward pass needs inputs that are tensors of known rank; set them with --input"
        )
    primals: dict[str, Any] = {name: builder.new_input(name, meta) for name, meta in forward.inputs.items()}  # type: ignore[arg-type]
    for name, constant in graph.constants.items():
        # A single known number is a setting, such as a scale or an epsilon.
        if len(constant.meta.value or ()) != 1 and constant.meta.dtype in FLOATS:
            builder.graph.constants[name] = constant
            primals[name] = builder.value(name, constant.meta)

    def gradients(level: int, values: dict[str, Any]) -> dict[str, Any]:
        if level == 0:
            weights = {name: values[name] for name in values.keys() - graph.inputs.keys()}
            outputs = builder.run_nodes(graph, tuple([values[name] for name in graph.inputs]), weights)
            return dict(zip(graph.outputs, outputs, strict=True))
        tape = Tape(registry, builder)
        watched = {name: tape.watch(value) for name, value in values.items()}
        results = {
            name: result for name, result in gradients(level - 1, watched).items() if tape.owns(result)
        }
        seeds = [
            (result, builder.new_input(f"{name}@SEED", raw_meta(result.meta.shape, result.meta.dtype)))
            for name, result in results.items()
        ]
        wanted = {
            f"{name}@GRAD{level if level > 1 else ''}": value
            for name, value in watched.items()
            if tape.owns(value)
        }
        return dict(zip(wanted, tape.filled_gradients(seeds, list(wanted.values())), strict=True))

    built = builder.finished(gradients(order, primals))
    return replace(built, name=graph.name), [step for step in builder.path if isinstance(step, Condition)]


def check_backward(
    registry: Registry,
    graph: Graph,
    order: int,
    inputs: Mapping[str, Any] | None,
    assume: Iterable[str],
    allow_empty: bool,
) -> Report:
    """The report on the backward graph, or on the forward graph if that has errors."""
    forward = check_graph(registry, graph, inputs, assume, allow_empty)
    if not forward.ok or not order:
        return forward
    if forward.example is None:
        raise UnsupportedError(
            "no valid input sizes were found to build the backward pass for; give some with --input"
        )
    built, taken = backward_graph(registry, graph, forward, order)
    on_inputs = [condition for condition in taken if condition.symbols <= forward.example.keys()]
    merged = parts_of(whole, True) if isinstance(whole := all_of(on_inputs), Condition) else ()
    report = check_graph(registry, built, None, [*forward.assumptions, *merged], allow_empty=True)
    if len(on_inputs) < len(taken):
        message = "the backward graph follows one of the paths that the data can take"
        report.diagnostics.append(Diagnostic("warning", "one-path", None, [], message))
    return report
