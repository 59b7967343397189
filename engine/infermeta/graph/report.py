"""What a check finds out about a graph."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from infermeta.graph.model import Graph
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.state import DataSize
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.unknown import Unknown


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """The code of an error is the id of the check that failed. `notes` say where the sizes came from."""

    severity: Literal["error", "warning"]
    code: str
    node: str | None
    values: list[str]
    message: str
    op: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Unchecked:
    """Something that was passed over, with all the nodes at which it was."""

    reason: str
    message: str
    nodes: list[str]
    op: str | None = None
    check: str | None = None


@dataclass(frozen=True, slots=True)
class Granted:
    """What is taken for granted of sizes that pass through a dtype which cannot hold them all."""

    condition: Condition
    dtype: str
    nodes: list[str]


@dataclass(slots=True)
class Report:
    """The shapes hold for all input sizes that meet the `assumptions` and the `constraints`.

    `data_sizes` are the other names that shapes may mention, and `data_constraints` what a run asks of them.
    `example` holds valid sizes for the input dims, or is None if none were found. Unless the report is `complete`,
    sizes that meet the contract may still fail at something `unchecked`.
    """

    inputs: dict[str, AnyMeta]
    outputs: list[str]
    values: dict[str, AnyMeta]
    assumptions: list[Condition]
    constraints: list[Guard]
    diagnostics: list[Diagnostic]
    data_sizes: list[DataSize]
    data_constraints: list[Guard]
    example: dict[str, int] | None
    # What was checked, which for a gradient is the backward graph.
    graph: Graph = field(repr=False, compare=False)
    dims: list[str]
    # What each node asked, in order, before the contract merged it. The first that fails is where a run stops.
    guards: list[Guard] = field(default_factory=list, repr=False, compare=False)
    unchecked: list[Unchecked] = field(default_factory=list)
    # Those that are on the input dims alone are among the assumptions too.
    taken_for_granted: list[Granted] = field(default_factory=list)
    # For the costs: the sub-graphs that a run can get through, and by node and name what each rule's `sizes` were.
    walked: set[object] = field(default_factory=set, repr=False, compare=False)
    rule_sizes: dict[tuple[str | None, str], Size | Unknown] = field(
        default_factory=dict, repr=False, compare=False
    )

    @property
    def complete(self) -> bool:
        """Whether every op and every check was examined."""
        return not self.unchecked

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    @property
    def ok(self) -> bool:
        return not self.errors

    def to_json(self) -> dict[str, object]:
        return {
            "complete": self.complete,
            "unchecked": [
                {"node": next(iter(entry.nodes), None), **asdict(entry)} for entry in self.unchecked
            ],
            "inputs": {name: meta_json(meta) for name, meta in self.inputs.items()},
            "defaults": {name: meta_json(meta) for name, meta in self.graph.defaults.items()},
            "outputs": self.outputs,
            "values": {name: meta_json(meta) for name, meta in self.values.items()},
            "assumptions": [str(condition) for condition in self.assumptions],
            "taken_for_granted": [
                {"expr": str(one.condition), "dtype": one.dtype, "nodes": one.nodes}
                for one in self.taken_for_granted
            ],
            "constraints": [guard_json(guard) for guard in self.constraints],
            "example": self.example,
            "data_sizes": {
                size.name: {
                    "min": size_json(size.least),
                    "max": size_json(size.greatest),
                    "node": size.site.node,
                    "from_data": size.from_data,
                }
                for size in self.data_sizes
            },
            "data_constraints": [guard_json(guard) for guard in self.data_constraints],
            "diagnostics": [
                {
                    name: getattr(diagnostic, name)
                    for name in ("severity", "code", "node", "op", "values", "message", "notes")
                }
                for diagnostic in self.diagnostics
            ],
        }


def size_json(size: Size | None) -> int | str | None:
    return str(size) if isinstance(size, Dim) else size


def guard_json(guard: Guard) -> dict[str, object]:
    return {
        "expr": str(guard),
        "node": guard.node,
        "op": guard.op,
        "check": guard.check,
        "nodes": guard.nodes,
    }


def meta_json(meta: AnyMeta) -> dict[str, object]:
    """A container has no shape or dtype of its own. In an `element`, null is a dim that varies."""
    if isinstance(meta, Meta):
        shape = None if meta.shape is None else [None if dim == -1 else size_json(dim) for dim in meta.shape]
        return {"dtype": meta.dtype, "shape": shape}
    bare: dict[str, object] = {"dtype": None, "shape": None, "kind": meta.kind}
    if isinstance(meta, MapMeta):
        one = {**bare, "keys": meta_json(meta.keys), "value_dtype": meta.values.dtype}
        if meta.length is None:
            return one
        return {**bare, "kind": "sequence", "length": size_json(meta.length), "element": one}
    if isinstance(meta, OptionalMeta):
        return {**bare, "content": meta_json(meta.content)}
    return {**bare, "length": size_json(meta.length), "element": meta_json(meta.element)}
