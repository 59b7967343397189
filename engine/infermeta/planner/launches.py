"""The work of one kernel, or of a few, on views of buffers. The ops of `ir.ops` say what each kind computes.

Any size may be 0. No launch writes a buffer that it reads, but a scatter updates its output. The output of all but
a fused launch is dense and row-major, though a device may ask for a convolution's channels last. The inputs have any
strides, and are already broadcast.
"""

from collections.abc import Callable
from math import inf
from typing import Any, Generic, Literal, NamedTuple, cast

from infermeta.ir.ops import Origin
from infermeta.planner.layout import N, View
from infermeta.planner.words import Number, Word
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES
from infermeta.symbolic.reals import Scalar


class Node(NamedTuple):
    """One value of a fused kernel.

    load      the element of `loads[arguments[0]]`
    position  likewise, of a view of POSITIONS
    scalar    `scalars[arguments[0]]`
    map       `function` of the earlier nodes `arguments`
    reduce    `function` (sum, prod, max, min) of the earlier node `arguments[0]` over all the folded axes
    """

    kind: Literal["load", "position", "scalar", "map", "reduce"]
    function: str
    dtype: str
    arguments: tuple[int, ...]

    @property
    def is_read(self) -> bool:
        return self.kind not in ("map", "reduce")


class Body(NamedTuple):
    """What a fused kernel computes. It holds no size, rank or scalar, so it can key the compiled code."""

    nodes: tuple[Node, ...]
    results: tuple[int, ...]


class Element(NamedTuple):
    """A number in a dtype. In a variant, a formula has become a word that holds the element's bytes."""

    value: Scalar | Word
    dtype: str


class Fused(NamedTuple, Generic[N]):
    """Elementwise work and reductions over the axes `kept + folded`, which every view has as its shape.

    A row is one point of `kept`. Node `body.results[k]` goes to `stores[k]`: once per row if that view's folded
    strides are 0, else once per element. A later node may combine a row's reduction with its elements again, as
    softmax does. Fills, copies, concat and pad all arrive in this form.
    """

    body: Body
    kept: tuple[N, ...]
    folded: tuple[N, ...]
    loads: tuple[View[N], ...]
    scalars: tuple[Element, ...]
    stores: tuple[View[N], ...]


class OpenFused(NamedTuple, Generic[N]):
    """A fused launch that undoes broadcasts, so that only the call knows which axes are folded.

    Each store has a shape of its own. A reduce node folds the axes on which that differs from `space`, and no other
    node reads it.
    """

    body: Body
    space: tuple[N, ...]
    loads: tuple[View[N], ...]
    scalars: tuple[Element, ...]
    stores: tuple[View[N], ...]


class MatMul(NamedTuple, Generic[N]):
    out: View[N]
    x: View[N]
    y: View[N]
    pack: int = 1


class Gather(NamedTuple, Generic[N]):
    """The index is not broadcast yet, as it must be in range even where the output is empty."""

    out: View[N]
    x: View[N]
    indices: View[N]
    axis: int
    origin: Origin


class Scatter(NamedTuple, Generic[N]):
    """The output already holds x. The index is not broadcast yet."""

    out: View[N]
    indices: View[N]
    updates: View[N]
    function: str
    axis: int
    origin: Origin


class Scan(NamedTuple, Generic[N]):
    out: View[N]
    x: View[N]
    function: str
    axis: int


class ArgSort(NamedTuple, Generic[N]):
    out: View[N]
    x: View[N]
    axis: int
    descending: bool


class Conv(NamedTuple, Generic[N]):
    out: View[N]
    x: View[N]
    weight: View[N]
    strides: tuple[N, ...]
    dilations: tuple[N, ...]
    before: tuple[N, ...]
    after: tuple[N, ...]
    groups: N
    pack: int = 1


Part = MatMul[N] | Conv[N] | Fused[N]


class Chain(NamedTuple, Generic[N]):
    """Launches each of which alone reads what the one before writes, element for element. That has no memory.

    It is a product or a convolution and its epilogue, an elementwise launch. Or it is attention: a product, a launch
    that folds its rows, a product with that on the left, and maybe an epilogue. All have the same axes before their
    last.
    """

    parts: tuple[Part[N], ...]


Unfused = MatMul[N] | Gather[N] | Scatter[N] | Scan[N] | ArgSort[N] | Conv[N]
Launch = Fused[N] | OpenFused[N] | Unfused[N] | Chain[N]


def written_by(launch: Launch[N]) -> tuple[View[N], ...]:
    if isinstance(launch, Chain):
        return written_by(launch.parts[-1])
    return launch.stores if isinstance(launch, Fused | OpenFused) else (launch.out,)


def views_of(launch: Launch[N]) -> tuple[View[N], ...]:
    """What it writes comes first."""
    if isinstance(launch, Chain):
        links = [written_by(part)[0].buffer for part in launch.parts[:-1]]
        return tuple(
            [view for part in launch.parts[::-1] for view in views_of(part) if view.buffer not in links]
        )
    if isinstance(launch, Fused | OpenFused):
        return launch.stores + launch.loads
    return tuple([part for part in launch if isinstance(part, View)])


def identity(function: str, dtype: str) -> int | float:
    """What a reduction of nothing gives."""
    if function in ("sum", "prod"):
        return int(function == "prod")
    lowest, highest = (-inf, inf) if dtype in FLOATS else INTEGER_RANGES.get(dtype, (0, 1))
    return lowest if function == "max" else highest


def with_numbers(
    launch: Launch[N], number: Callable[[N], Number], element: Callable[[Element], Element]
) -> Launch[Number]:
    """The launch with each of its sizes, strides, offsets and scalars changed."""

    def changed(part: Any) -> Any:
        if isinstance(part, View):
            return View(
                part.buffer, part.dtype, changed(part.shape), changed(part.strides), number(part.offset)
            )
        if isinstance(part, Element):
            return element(part)
        if isinstance(part, MatMul | Conv | Fused):
            return with_numbers(part, number, element)
        if type(part) is tuple:
            return tuple(map(changed, part))
        return part if isinstance(part, int | str | Body | Origin) else number(part)

    result: Launch[Number] = cast(Any, launch)._make(map(changed, launch))
    return result
