"""A straight-line program of prim ops with known sizes: what lowering gives and the planner takes.

The rules have accepted every step, so nothing below this level checks a shape. Only the range of an index
depends on data. The kinds of step, with their inputs and attributes:

map      inputs, broadcast to the output as in NumPy. `function` names the formula.
fill     no input. Every element is `value`.
iota     no input. The 1-D output is 0, 1, 2, ...
reshape  x. The same elements in row-major order.
view     x. Output axis k walks axis `axes[k]` of x by `steps[k]`, which may be 0 or negative, from the
         position `starts`, which has one entry per axis of x. An axis of -1 walks nothing. Several output
         axes may walk one axis of x, which makes sliding windows.
concat   any number of inputs, joined along `axis`.
pad      x and a 0-D filler. Along axis k, element i of x lands at `starts[k] + i * steps[k]`.
reduce   x, of the output's rank. `function` (sum, prod, max, min) folds each axis whose size differs from
         the output's, which is 1. Over nothing it gives its identity. max and min pass NaN on.
matmul   x and y, of the output's rank, which is at least 2. Batch axes of size 1 are broadcast.
gather   x and index, of the output's rank. out[o, j, i] = x[o, index[o, j, i], i] along `axis`. Axes of
         size 1 in index, and in x apart from `axis`, are broadcast.
scatter  x, index and updates, of one rank. The output is x, with updates[o, j, i] merged into
         out[o, index[o, j, i], i] along `axis` by `function` (assign, sum, prod, max, min). With assign
         the greatest j wins. index is broadcast to updates, which matches x apart from `axis`.
scan     x. The inclusive running `function` (sum, prod, max, min) along `axis`.
argsort  x. The int64 positions that sort `axis`, stably, NaN as the greatest; `descending` or not.
conv     x [batch, channels, *space] and weight [filters, channels / groups, *taps], with `strides`,
         `dilations`, `groups` and the zeros `before` and `after` each space axis. A backend need not offer
         it: the rule's `compute` then stands in.

In gather and scatter a negative index counts from the end, and one out of range is a RuleIndexError.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Slot(NamedTuple):
    shape: tuple[int, ...]
    dtype: str


class Origin(NamedTuple):
    """The op that the user called, or the node of the graph, that a step was lowered from."""

    op: str
    node: str | None


class Step(NamedTuple):
    kind: str
    inputs: tuple[int, ...]
    output: int
    attrs: Mapping[str, Any]
    origin: Origin


@dataclass(frozen=True, slots=True)
class Program:
    """Values are numbered, and each is written once: as an input, as a constant or by a step.

    Constants are arrays on the device. They outlive the program and never change, so whatever is derived
    from one, such as a packed weight, may be shared between programs. An output may be any value, and may
    be listed twice. Steps that no output needs may be present.
    """

    slots: Mapping[int, Slot]
    inputs: tuple[int, ...]
    constants: Mapping[int, Any]
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]
