"""The ops of the IR. A size is a formula over symbols, which the inputs' shapes and some of the ops bind.

A value or a symbol is defined once in its block, and is seen by what follows there, nested blocks included. The
body of a gradient repeats the ops of the forward body, so two blocks that do not nest may define the same ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from infermeta.graph.model import Constant
from infermeta.language.evaluate.guards import Complaint, Site, refusal, show
from infermeta.support.errors import REFUSALS, InfermetaError, RuleFault, RuleIndexError, UnsupportedError
from infermeta.symbolic.conditions import Truth
from infermeta.symbolic.dims import Size
from infermeta.symbolic.reals import Scalar
from infermeta.symbolic.spans import Spans

Sizes = tuple[Size, ...]
# What a check may raise beside the refusals of rules.
UNSUPPORTED, RULE_FAULT = "UnsupportedError", "RuleFault"
# The rows before each block of a MatMul's quantised levels.
BLOCK_HEADER = 2


@dataclass(eq=False, slots=True)
class Value:
    """`source` names the node or the op that it comes from, for messages."""

    shape: Sizes
    dtype: str
    source: str = ""


class Origin(NamedTuple):
    """The op that the user called, and its node, if it is in a graph. `reason` replaces the usual message."""

    op: str
    node: str | None
    reason: str = ""

    def index_error(self, index: int, size: int) -> RuleIndexError:
        reason = self.reason or f"index {index} is out of range for an axis of size {size}"
        return RuleIndexError(self.op, "index-range", reason, node=self.node)


# Ops that compute one tensor


@dataclass(eq=False, slots=True)
class Primitive:
    out: Value


@dataclass(eq=False, slots=True)
class Weight(Primitive):
    constant: Constant


@dataclass(eq=False, slots=True)
class Fill(Primitive):
    """Every element is `value`. A symbolic one is never a 16-bit float, and is an integer if the dtype is."""

    value: Scalar


@dataclass(eq=False, slots=True)
class Iota(Primitive):
    """The int64s 0, 1, 2 and so on."""


@dataclass(eq=False, slots=True)
class Map(Primitive):
    """A formula of each element. The operands broadcast as in NumPy."""

    function: str
    operands: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class Reshape(Primitive):
    x: Value


@dataclass(eq=False, slots=True)
class AsStrided(Primitive):
    """Output axis k walks axis `axes[k]` of x by `steps[k]`, from the position `starts`.

    An axis of -1 walks nothing. Several may walk one axis of x, which makes sliding windows.
    """

    x: Value
    axes: tuple[int, ...]
    steps: Sizes
    starts: Sizes


@dataclass(eq=False, slots=True)
class Concat(Primitive):
    parts: tuple[Value, ...]
    axis: int


@dataclass(eq=False, slots=True)
class Pad(Primitive):
    """Along axis k, element i of x lands at `starts[k] + i * steps[k]`. The rest is the 0-D filler."""

    x: Value
    filler: Value
    starts: Sizes
    steps: Sizes


@dataclass(eq=False, slots=True)
class Reduce(Primitive):
    """Folds `axes` to size 1 by sum, prod, max or min. Over nothing that gives its identity; NaN is passed on.

    Each of the `open_axes` undoes a broadcast that may or may not be one: it is folded if the output's size is 1.
    """

    function: str
    x: Value
    axes: tuple[int, ...]
    open_axes: tuple[int, ...] = ()


@dataclass(eq=False, slots=True)
class MatMul(Primitive):
    """Of the output's rank, which is at least 2. Batch axes broadcast.

    With a `pack` above 1, each int32 of y holds so many rows, with the first in its lowest bits. If the result is
    int32, they are 2 int16s and x is int16, or 4 int8s and x is uint8. If it is float32, they are unsigned levels, in
    blocks of equal length. A block starts with a row of the bits of float32 scales and one of zero points, and a level
    stands for `(level - zero point) * scale`. With no pack, the y of a float32 result may be a 16-bit float.
    """

    x: Value
    y: Value
    pack: int = 1


@dataclass(eq=False, slots=True)
class Gather(Primitive):
    """out[o, j, i] = x[o, index[o, j, i], i] along `axis`. The other axes broadcast.

    A negative index counts from the end. One that is out of range is an error, even if the output is empty.
    """

    x: Value
    index: Value
    axis: int
    origin: Origin


@dataclass(eq=False, slots=True)
class Scatter(Primitive):
    """x, with updates[o, j, i] merged into out[o, index[o, j, i], i] by assign, sum, prod, max or min.

    With assign the greatest j wins. The index broadcasts to the updates, and is read as that of a gather.
    """

    function: str
    x: Value
    index: Value
    updates: Value
    axis: int
    origin: Origin


@dataclass(eq=False, slots=True)
class Scan(Primitive):
    """The running sum, prod, max or min, each element included."""

    function: str
    x: Value
    axis: int


@dataclass(eq=False, slots=True)
class ArgSort(Primitive):
    """The int64 positions that sort `axis`, stably, with NaN as the greatest."""

    x: Value
    axis: int
    descending: bool


@dataclass(eq=False, slots=True)
class Conv(Primitive):
    """x is [batch, channels, *space], with zeros before and after, and weight [filters, channels / groups, *taps].

    `pack` is as for an int32 MatMul, along the channels.
    """

    x: Value
    weight: Value
    strides: Sizes
    dilations: Sizes
    before: Sizes
    after: Sizes
    groups: Size
    pack: int = 1


# Ops on sizes


@dataclass(eq=False, slots=True)
class Check:
    """A guard. The site names its node, and the complaint its check."""

    condition: Truth
    site: Site
    complaint: Complaint

    def error(self, sizes: Mapping[str, int]) -> InfermetaError:
        if self.complaint.error in REFUSALS:
            return refusal(self.site, self.complaint, sizes)
        message = "".join(show(part, sizes) for part in self.complaint.parts)
        return (
            UnsupportedError(message)
            if self.complaint.error == UNSUPPORTED
            else RuleFault(message, self.complaint.check)
        )


class AssumptionFailed(Exception):
    """The call needs another specialization of its function."""


@dataclass(eq=False, slots=True)
class Assume:
    """The function is specialized to this condition, as a rank or a branch in Python hangs on it."""

    condition: Truth
    # Whether it only keeps sizes small enough for a dtype that they pass through, as nearly all are.
    is_limit: bool = False

    def error(self, sizes: Mapping[str, int]) -> AssumptionFailed:
        return AssumptionFailed()


@dataclass(eq=False, slots=True)
class Let:
    """Names a formula, so that those built on it stay short."""

    symbol: str
    size: Size


@dataclass(eq=False, slots=True)
class Read:
    """Binds a symbol to each element of an int64 tensor, or to the bits of each element of a float64 one."""

    x: Value
    symbols: tuple[str, ...]


# Control flow


@dataclass(eq=False, slots=True)
class Block:
    """It hands `results` and `sizes` to the op that holds it."""

    ops: list["Op"] = field(default_factory=list)
    results: tuple[Value, ...] = ()
    sizes: Sizes = ()


@dataclass(eq=False, slots=True)
class If:
    """`outputs` and `symbols` take the results and the sizes of the block that runs."""

    condition: Truth
    then: Block
    otherwise: Block
    outputs: tuple[Value, ...]
    symbols: tuple[str, ...]


class CarriedValue(NamedTuple):
    """`inside` is `first` in the first turn, and later what the turn before gave. `last` is seen after the loop."""

    first: Value
    inside: Value
    last: Value


class CarriedSize(NamedTuple):
    first: Size
    inside: str
    last: str


@dataclass(eq=False, slots=True)
class Loop:
    """Runs the body for each `turn` below `limit`, or until a Break. `count` is bound to the turns that ended.

    The body's results are the next carried values, then one item for each of the `stacked` outputs, which have
    one axis more in front. Its sizes are the next carried sizes.
    """

    turn: str
    limit: Size
    count: str
    carried: tuple[CarriedValue, ...]
    sizes: tuple[CarriedSize, ...]
    body: Block
    stacked: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class Break:
    """Stands in a loop's own block. Where the condition holds, the turn is dropped and the loop ends."""

    condition: Truth


class BatchAxis(NamedTuple):
    """An axis whose slices a kernel treats one by one: where each input has it, if at all, and each output."""

    inputs: tuple[int | None, ...]
    outputs: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Extern:
    """Calls `kernel(*inputs, *outputs)` on dense arrays of the device. It fills the outputs, and keeps no array."""

    name: str
    kernel: Callable[..., object]
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    batch_axes: tuple[BatchAxis, ...] = ()


Op = Primitive | Check | Assume | Let | Read | If | Loop | Break | Extern


@dataclass(eq=False, slots=True)
class Function:
    """Each dim of an input is a number or a symbol, and the caller sees to it that the arrays fit them.

    `ranges` has every symbol, oldest first, with the values that it may take.
    """

    inputs: tuple[Value, ...]
    body: Block
    ranges: dict[str, Spans]
