"""Turns a program into a function of its input arrays."""

from functools import lru_cache
from math import prod

from infermeta.runtime.backend import Array, Backend, Executable
from infermeta.runtime.planning.constants import fold_constants
from infermeta.runtime.planning.planner import make_plan, without_dead_steps
from infermeta.runtime.program import Program
from infermeta.support.errors import UnsupportedError

_LAYOUTS_KEPT = 16
# No memory holds a result this large, and a kernel that fuses it away would seem to hang.
MAX_ELEMENTS = 1 << 39


def _refuse_huge_results(program: Program) -> None:
    for step in program.steps:
        shape = program.slots[step.output].shape
        if prod(shape) > MAX_ELEMENTS:
            op, node = step.origin
            raise UnsupportedError(
                f"{node or op} would make a tensor of the shape {list(shape)}, "
                f"but a run takes at most {MAX_ELEMENTS:,} elements in one"
            )


def build(program: Program, backend: Backend) -> Executable:
    """The function takes arrays of `backend`, with the shapes and dtypes of the inputs and any strides.

    It never writes an input, and its outputs share memory with nothing. Several threads may call it at once.
    """

    def load(
        part: Program, strides: tuple[tuple[int, ...] | None, ...], other: Executable | None
    ) -> Executable:
        layouts = dict(zip(part.inputs, strides, strict=True))
        layouts.update((value, backend.strides(array)) for value, array in part.constants.items())
        return backend.load(make_plan(part, layouts), other)

    needed = without_dead_steps(program)
    _refuse_huge_results(needed)
    folded = fold_constants(needed, lambda part: load(part, (), None)())

    @lru_cache(maxsize=_LAYOUTS_KEPT)
    def for_strides(strides: tuple[tuple[int, ...] | None, ...]) -> Executable:
        return load(folded, strides, None)

    def strided(*inputs: Array) -> list[Array]:
        arrays = [backend.adopt(array) for array in inputs]
        return for_strides(tuple(map(backend.strides, arrays)))(*arrays)

    return load(folded, (None,) * len(program.inputs), strided)
