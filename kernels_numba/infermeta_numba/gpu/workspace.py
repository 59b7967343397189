"""The memory of a plan as kernels address it, with the temporaries that the backend adds."""

from math import gcd, prod

from infermeta.runtime.planning.layout import Shape, View, row_major
from infermeta.runtime.planning.memory import ALIGNMENT, aligned
from infermeta.runtime.planning.plan import Call, Plan
from infermeta.support.dtypes import BITS
from infermeta_numba.gpu.machine import Base, Machine

WIDEST_ACCESS = 16
_FIRST_TEMPORARY = 1 << 62


def width_of(dtype: str) -> int:
    return BITS[dtype] // 8


class Workspace:
    """The bases of a call are its inputs, its outputs, its arena and its fault flag."""

    def __init__(self, plan: Plan, machine: Machine, inputs_aligned: bool) -> None:
        self.tuned, self.machine, self.geometry = plan.tuned, machine, machine.geometry
        self._arena = Base(len(plan.inputs) + len(plan.outputs))
        self.flag = Base(self._arena.number + 1)
        self.arena_bytes = self._planned_bytes = self._temporary_end = plan.arena_bytes
        # The calls that may raise the flag. It holds a place in this list, counted from 1, and the index.
        self.indexing: list[Call] = []
        self._unaligned = range(0 if inputs_aligned else len(plan.inputs))
        self._places: dict[int, tuple[int | Base, int]] = {}
        for buffer, (region, position) in plan.places.items():
            if region == "constant":
                self._places[buffer] = (plan.constants[position].address, 0)
            elif region == "arena":
                self._places[buffer] = (self._arena, position)
            else:
                self._places[buffer] = (Base(position + len(plan.inputs) * (region == "output")), 0)

    def place(self, view: View) -> tuple[int | Base, int]:
        """The address of the view's first element, as a base and a number of bytes."""
        base, offset = self._places[view.buffer]
        return base, offset + view.offset * width_of(view.dtype)

    def moves_whole(self, view: View, axis: int, count: int) -> bool:
        """Whether one aligned access takes any `count` elements that start at a multiple of it along `axis`."""
        base, offset = self.place(view)
        if isinstance(base, Base):
            base = width_of(view.dtype) if base.number in self._unaligned else ALIGNMENT
        others = gcd(*view.strides[:axis], *view.strides[axis + 1 :])
        starts_aligned = gcd(base, offset) % (count * width_of(view.dtype)) == 0
        return view.strides[axis] == 1 and others % count == 0 and starts_aligned

    def vector_length(self, views: list[View], axis: int, size: int, most: int = WIDEST_ACCESS) -> int:
        """How many neighbours along `axis`, which has `size` elements, a thread should take at a time."""
        moving = [view for view in views if view.strides[axis]] if self.tuned and size > 1 else []
        count = WIDEST_ACCESS // max((width_of(view.dtype) for view in moving), default=WIDEST_ACCESS)
        while count > 1 and (
            count > most or size % count or not any(self.moves_whole(view, axis, count) for view in moving)
        ):
            count //= 2
        return count

    def temporary(self, shape: Shape, dtype: str) -> View:
        """A dense buffer that lasts until `next_launch`."""
        buffer = _FIRST_TEMPORARY + len(self._places)
        self._places[buffer] = (self._arena, self._temporary_end)
        self._temporary_end += aligned(prod(shape) * width_of(dtype))
        self.arena_bytes = max(self.arena_bytes, self._temporary_end)
        return View(buffer, dtype, shape, row_major(shape))

    def next_launch(self) -> None:
        self._temporary_end = self._planned_bytes
