"""What the planner gives: stages in order, over buffers whose places are settled. It holds no size and no address."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from infermeta.graph.model import Constant
from infermeta.ir import ops
from infermeta.ir.ops import Sizes
from infermeta.planner.launches import Launch
from infermeta.planner.layout import View
from infermeta.symbolic.conditions import Truth
from infermeta.symbolic.dims import Size


class Preferences(NamedTuple):
    """What a device asks of its plans: chains of launches, and convolutions with their channels last."""

    chains: bool = False
    channels_last: bool = False


class Allocation(NamedTuple):
    """With `keeps`, the buffer grows and what it holds stays."""

    buffer: int
    dtype: str
    shape: Sizes
    keeps: bool = False


@dataclass(slots=True)
class Segment:
    """Work whose sizes are all known when it starts. Its checks come first, then its allocations and launches.

    `allocations` are of the outputs, and of the buffers that outlast the segment. The others share the slots of the
    arena: those of one slot are never in use together, so it is as large as the largest. `sources` has,
    for each launch, the nodes whose work it does.
    """

    checks: list[ops.Check | ops.Assume | ops.Let] = field(default_factory=list)
    allocations: list[Allocation] = field(default_factory=list)
    slots: list[list[Allocation]] = field(default_factory=list)
    launches: list[Launch[Size]] = field(default_factory=list)
    sources: list[tuple[str, ...]] = field(default_factory=list)


class Read(NamedTuple):
    """Of a dense view."""

    view: View[Size]
    symbols: tuple[str, ...]


class Assign(NamedTuple):
    """All the sizes are worked out before any symbol changes."""

    symbols: tuple[str, ...]
    sizes: Sizes


class Swap(NamedTuple):
    first: int
    second: int


class Break(NamedTuple):
    condition: Truth


class Branch(NamedTuple):
    condition: Truth
    then: list["Stage"]
    otherwise: list["Stage"]


class Repeat(NamedTuple):
    """Until one of the body's own stages breaks."""

    body: list["Stage"]


class Extern(NamedTuple):
    """Of dense views: the inputs, then the outputs."""

    op: ops.Extern
    views: tuple[View[Size], ...]


Stage = Segment | Read | Assign | Swap | Break | Branch | Repeat | Extern


class Place(NamedTuple):
    """`position` numbers the input, constant or output, the block, or the slot in its segment's arena."""

    region: Literal["input", "constant", "output", "block", "arena", "nowhere"]
    position: int


@dataclass(frozen=True, slots=True)
class Plan:
    """The inputs' strides are those of dense arrays or, if it is `strided`, symbols that the call binds.

    If `tuned`, the work is large at any size, so all of it is worth kernels of its own.
    """

    inputs: tuple[View[Size], ...]
    strided: bool
    constants: tuple[Constant, ...]
    output_dtypes: tuple[str, ...]
    places: Mapping[int, Place]
    stages: list[Stage]
    tuned: bool


def nested(stage: Stage) -> tuple[list[Stage], ...]:
    if isinstance(stage, Branch):
        return stage.then, stage.otherwise
    return (stage.body,) if isinstance(stage, Repeat) else ()


def all_stages(stages: list[Stage]) -> list[Stage]:
    return [
        each
        for stage in stages
        for each in (stage, *[s for inner in nested(stage) for s in all_stages(inner)])
    ]
