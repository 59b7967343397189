"""What a checked graph costs: parameters, FLOPs and activation memory. docs/checking.md defines each."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from infermeta.graph.meter import Meter
from infermeta.graph.model import Constant, Graph, Node, port_names
from infermeta.graph.peak import peak_candidates
from infermeta.graph.report import Report
from infermeta.graph.sub_graphs import values_read
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import AnyMeta, Meta, static_numel
from infermeta.support.dtypes import BITS
from infermeta.support.gc_pause import collector_paused
from infermeta.symbolic.dims import Monomial, Size, Terms, all_terms, evaluate, from_terms, symbols_of
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# Constants of these dtypes hold shapes, indices and masks.
_NO_WEIGHTS = ("int32", "int64", "bool", "string")


@dataclass(frozen=True, slots=True)
class Costs:
    """The peak is the greatest of `peak_bytes`, which is empty where there were too many terms to follow.

    The figures leave out the nodes in `uncounted`. `weight_bytes` is what all the constants take. Of that, a
    training step has `optimizer_bytes` for its optimizer's state; any other model has None.
    """

    parameters: int
    flops: Size
    peak_bytes: list[Size]
    uncounted: list[str]
    weight_bytes: int
    # The values that take memory: those that the peak counts, and those whose size is not known.
    held: list[str] = field(repr=False)
    unsized: list[str] = field(repr=False)
    optimizer_bytes: int | None = None

    @property
    def step_bytes(self) -> list[Size]:
        """The peak with the constants: all that a training step holds at once."""
        return [peak + self.weight_bytes for peak in self.peak_bytes]

    def to_json(self, example: Mapping[str, int] | None) -> dict[str, object]:
        figures: dict[str, object] = {
            "parameters": self.parameters,
            "flops": _figure([self.flops], example),
            "peak_bytes": _figure(self.peak_bytes, example) if self.peak_bytes else None,
            "uncounted": self.uncounted,
        }
        if self.optimizer_bytes is not None:
            figures["training"] = {
                "parameter_bytes": self.weight_bytes - self.optimizer_bytes,
                "optimizer_bytes": self.optimizer_bytes,
                "step_bytes": _figure(self.step_bytes, example) if self.peak_bytes else None,
            }
        return figures


def _figure(sizes: list[Size], example: Mapping[str, int] | None) -> dict[str, object]:
    return {"expr": greatest_text(list(map(str, sizes))), "at_example": greatest_at(sizes, example)}


def greatest_text(formulas: list[str]) -> str:
    return formulas[0] if len(formulas) == 1 else f"max({', '.join(formulas)})"


def greatest_at(sizes: list[Size], example: Mapping[str, int] | None) -> int | None:
    known = example or {}
    if not all(symbols_of(size) <= known.keys() for size in sizes):
        return None
    return int(max(evaluate(size, known) for size in sizes))


@collector_paused()
def costs_of(registry: Registry, report: Report, keep_inputs: bool = False) -> Costs:
    """With `keep_inputs`, the peak is that of a caller who holds on to the inputs until the run is over."""
    graph, tally = report.graph, _Tally(Meter(registry, report), report)
    tally.hold(graph.inputs)
    flops = tally.flops_of(graph)
    state = [update.after for update in graph.updates.values()]
    kept = tally.buffers([*graph.outputs, *state, *(graph.inputs if keep_inputs else ())])
    steps = [
        (tally.buffers(reads), [n for n in made if n not in tally.owners]) for reads, made in tally.steps
    ]
    peak = peak_candidates(tally.meter.context.facts, tally.held, list(graph.inputs), steps, kept)
    constants = set(_constants(graph))
    # What a training program stores beside its parameters is the optimizer's.
    optimizer = {graph.constants[name] for name in graph.defaults} if graph.updates else set()
    return Costs(
        sum(map(_weight_count, constants - optimizer)),
        flops,
        peak,
        tally.uncounted,
        sum(map(_stored_bytes, constants)),
        list(tally.held),
        tally.unsized,
        sum(map(_stored_bytes, optimizer)) if graph.updates else None,
    )


class _Tally:
    """Goes through the nodes in order, and through each sub-graph at the node that holds it."""

    def __init__(self, meter: Meter, report: Report) -> None:
        self.meter, self.report = meter, report
        self.held: dict[str, Terms] = {}
        # The values that each step reads, and those that it makes.
        self.steps: list[tuple[list[str], list[str]]] = []
        self.uncounted: list[str] = []
        self.unsized: list[str] = []
        # For a value that has no buffer of its own, the one whose buffer it takes over.
        self.owners: dict[str, str] = {}
        updates = report.graph.updates.values()
        self._in_place = {**report.graph.in_place, **{update.after: update.before for update in updates}}
        self._varying = {update.before for update in updates}
        self._stored = self._varying & report.graph.constants.keys()

    def buffers(self, names: list[str]) -> list[str]:
        return [self.owners.get(name, name) for name in names] if self.owners else names

    def hold(self, names: Collection[str]) -> list[str]:
        """Those of the values that take a known number of bytes."""
        self._varying.update(names)
        sized = []
        for name in names:
            if _is_known(meta := self.report.values[name]):
                continue
            if (size := self.meter.bytes_of(meta)) is None:
                self.unsized.append(name)
                continue
            sized.append(name)
            first = self._in_place.get(name, "")
            if self.held.get(first) == size or first in self._stored:
                self.owners[name] = first
            else:
                self.held[name] = size
        return sized

    def flops_of(self, graph: Graph) -> Size:
        values, results = self.report.values, set(self.report.outputs)
        flops: Counter[Size] = Counter()
        for node in graph.nodes:
            reads, made = values_read(node), port_names(node.outputs)
            # What depends on constants alone is worked out once, ahead of any run.
            if self._varying.isdisjoint(reads) and all(
                _is_static(values[n]) and n not in results for n in made
            ):
                continue
            sized = self.hold(made)
            if bodies := [body for body in node.attrs.values() if type(body) is Graph]:
                count = self._around(node, bodies, reads, sized)
            else:
                self.steps.append((reads, sized))
                first = next((name for name in made if not _is_known(values[name])), None)
                count = 0 if first is None else self.meter.flops_of(node) if first in sized else None
            if count is None:
                self.uncounted.append(node.name)
            else:
                flops[count] += 1
        total: Counter[Monomial] = Counter()
        for count, times in flops.items():
            total.update(all_terms(count * times))
        return from_terms(dict(total))

    def _around(self, node: Node, bodies: list[Graph], reads: list[str], sized: list[str]) -> Size | None:
        """A body that takes inputs runs in turns, which fill the node's outputs. A branch hands its own over."""
        in_turns = any(body.inputs for body in bodies)
        self.steps.append(([], sized if in_turns else []))
        inner: dict[object, Size | Unknown] = {body: self._one_run(body, reads) for body in bodies}
        self.steps.append((reads + sized, []) if in_turns else (reads, sized))
        # A sub-graph that was never entered does not run, unless the check gave up on the node.
        is_followed = sized or not self.report.walked.isdisjoint(bodies)
        return self.meter.flops_around(node, inner) if is_followed else None

    def _one_run(self, body: Graph, reads: list[str]) -> Size | Unknown:
        if body not in self.report.walked:
            return 0
        self.steps.append(([], self.hold(body.inputs)))
        flops = self.flops_of(body)
        self.steps.append((body.outputs, []))
        if body.inputs:
            # A size that the body names for itself may be another in each turn.
            outer = [meta for name in reads if type(meta := self.report.values[name]) is Meta]
            sizes = [size for meta in outer for size in (*(meta.shape or ()), *(meta.value or ()))]
            if not symbols_of(flops) <= set(self.report.dims).union(*map(symbols_of, sizes)):
                return UNKNOWN
        return flops


def _is_static(meta: AnyMeta) -> bool:
    return type(meta) is Meta and static_numel(meta) is not None


def _is_known(meta: AnyMeta) -> bool:
    """Whether the shapes fix its elements, so that it is arithmetic on sizes."""
    return type(meta) is Meta and meta.value is not None and UNKNOWN not in meta.value


def _constants(graph: Graph) -> Iterator[Constant]:
    yield from graph.constants.values()
    for node in graph.nodes:
        for value in node.attrs.values():
            if type(value) is Constant:
                yield value
            elif type(value) is Graph:
                yield from _constants(value)


def _stored_bytes(constant: Constant) -> int:
    return ((static_numel(constant.meta) or 0) * BITS.get(constant.meta.dtype or "", 0) + 7) // 8


def _weight_count(constant: Constant) -> int:
    meta = constant.meta
    return (static_numel(meta) or 0) if meta.shape and meta.dtype not in _NO_WEIGHTS else 0
