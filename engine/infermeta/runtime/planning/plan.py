"""What a backend is given to run: launches in order, over buffers whose places are settled.

No launch has an empty output. None writes a buffer that it reads, but a scatter updates its output.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from infermeta.runtime.planning.layout import Shape, View
from infermeta.runtime.program import Origin, Slot
from infermeta.support.errors import RuleIndexError

POISON = 0xFF


class Node(NamedTuple):
    """One value of a fused kernel.

    load     the element of `Fused.loads[arguments[0]]`
    scalar   `Fused.scalars[arguments[0]]`
    map      `function` of the earlier nodes `arguments`
    reduce   `function` (sum, prod, max, min) of the earlier node `arguments[0]` over all the folded axes
    """

    kind: Literal["load", "scalar", "map", "reduce"]
    function: str
    dtype: str
    arguments: tuple[int, ...]


class Body(NamedTuple):
    """What a fused kernel computes. It holds no size, rank or scalar, so it can key the compiled code."""

    nodes: tuple[Node, ...]
    results: tuple[int, ...]


class Fused(NamedTuple):
    """Elementwise work and reductions over the axes `kept + folded`, which every view has as its shape.

    Axes are merged and none has size 0 or 1, so either part may have no axis. A row is one point of `kept`.
    `folded` has axes if, and only if, there is a reduce node. Node `body.results[k]` goes to `stores[k]`:
    once per row if that view's folded strides are 0, else once per element. With no reduction, a store may
    have a kept stride of 0: the value is then the same all along that axis. A later node may combine a row's
    reduction with its elements again, as softmax does.

    Fills, copies, concat and pad all arrive in this form.
    """

    body: Body
    kept: Shape
    folded: Shape
    loads: tuple[View, ...]
    scalars: tuple[bool | int | float, ...]
    stores: tuple[View, ...]


class Call(NamedTuple):
    """An iota, matmul, gather, scatter, scan, argsort or conv, as `runtime.program` defines it.

    The output is dense and row-major. Inputs have any strides, and are already broadcast, with strides of 0.
    Those of matmul and conv are not empty. A scatter's inputs are index and updates: its output already holds
    x.
    """

    kind: str
    inputs: tuple[View, ...]
    output: View
    attrs: Mapping[str, Any]
    origin: Origin


Launch = Fused | Call


class Place(NamedTuple):
    """`position` numbers the input, constant or output. In the arena it is a byte offset, aligned to 256."""

    region: Literal["input", "constant", "output", "arena"]
    position: int


@dataclass(frozen=True, slots=True)
class Plan:
    """A call allocates the outputs, takes `arena_bytes` that no running call has, and runs the launches.

    If `tuned` is false, the work is too small to pay for compiling: each fused body has at most one map
    or reduce, and the backend should use kernels that many programs share. If `poisoned`, the outputs and the
    arena are first filled with the byte POISON.
    """

    inputs: tuple[Slot, ...]
    constants: tuple[Any, ...]
    outputs: tuple[Slot, ...]
    places: Mapping[int, Place]
    arena_bytes: int
    launches: tuple[Launch, ...]
    tuned: bool
    poisoned: bool


def views_of(launch: Launch) -> tuple[View, ...]:
    return launch.loads + launch.stores if isinstance(launch, Fused) else (*launch.inputs, launch.output)


def index_error(call: Call, index: int) -> RuleIndexError:
    """The error of a gather or scatter that met `index`."""
    size = (call.inputs[0] if call.kind == "gather" else call.output).shape[call.attrs["axis"]]
    reason = call.attrs.get("fault") or f"index {index} is out of range for an axis of size {size}"
    return RuleIndexError(call.origin.op, "index-range", reason, node=call.origin.node)
