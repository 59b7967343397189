"""What the commands of a launch's variant are written for, and which wide accesses its addresses allow.

Sizes are words of the size program here. What bears only on speed is chosen without an `if`, so that sizes share
their variants. An `if` stands only where a kernel's text or the number of launches changes.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from infermeta.planner.launches import Fused
from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number
from infermeta_numba.gpu.machine import Machine
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.workspace import Numbers, Workspace

WIDEST_ACCESS = 16
# A body is written out for each element of a vector, and compile time grows with that.
_MOST_UNROLLED_NODES = 256


class LaunchVariant:
    """`launch` is the number of the launch in its program."""

    def __init__(self, space: Workspace, machine: Machine, launch: int) -> None:
        self.space, self.machine, self.launch = space, machine, launch
        self.tuned, self.geometry = space.tuned, machine.geometry

    def moves_whole(self, view: View[Number], axis: int, count: int) -> Number:
        """Whether one aligned access takes any `count` elements that start at a multiple of it along `axis`."""
        width = width_of(view.dtype)
        starts = self.space.address(view) | reduce(or_, with_axis(view.strides, axis, 0)) * width
        return (view.strides[axis] == 1) & (starts % (count * width) == 0)

    def vector_length(
        self, views: Sequence[View[Number]], axis: int, size: Number, most: int = WIDEST_ACCESS
    ) -> int:
        """How many neighbours along `axis`, which has `size` elements, a thread should take at a time."""
        moving = _moving(views, axis) if self.tuned else []
        count = _longest(moving, most)
        while count > 1 and not (
            (size % count == 0) & reduce(or_, [self.moves_whole(view, axis, count) for view in moving])
        ):
            count //= 2
        return count


def _moving(views: Sequence[View[Number]], axis: int) -> list[View[Number]]:
    return [view for view in views if view.buffer != POSITIONS and view.strides[axis]]


def _longest(moving: Sequence[View[Number]], most: int) -> int:
    count = WIDEST_ACCESS // max([width_of(view.dtype) for view in moving], default=WIDEST_ACCESS)
    return 1 << min(count, most).bit_length() - 1


def longest_vector(fused: Fused[Number], axis: int) -> int:
    """What its dtypes and its body allow along `axis`, whatever the sizes and addresses."""
    most = max(_MOST_UNROLLED_NODES // len(fused.body.nodes), 4)
    return _longest(_moving(fused.loads + fused.stores, axis), most)


def in_vectors(shape: Numbers, axis: int, length: int) -> Numbers:
    """The shape, if a point is a vector of `length` neighbours along `axis`."""
    return shape if length == 1 else with_axis(shape, axis, shape[axis] // length)


def between_vectors(strides: Numbers, axis: int, length: int) -> Numbers:
    return strides if length == 1 else with_axis(strides, axis, strides[axis] * length)
