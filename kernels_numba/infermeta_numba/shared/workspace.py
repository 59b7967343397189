"""The buffers that a launch's variant sees, with the temporaries that the device adds."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from infermeta.planner import instructions as ins
from infermeta.planner.layout import POSITIONS, View, dense
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, Word, Writer, aligned, product
from infermeta.runtime.backend import Array
from infermeta.support.dtypes import numpy_dtype
from infermeta_numba.shared.formulas import require_dtype

Numbers = tuple[Number, ...]
# A constant of the plan by its position, a dense array of the host, or the kernel that a source defines.
Target = int | NDArray[np.generic] | str
_FIRST_ADDED = 1 << 62


class Workspace:
    """If `tuned`, the work is large enough for kernels of its own.

    `held` lives as long as the program. `links` has what each register that `linked` gave points to.
    """

    def __init__(
        self, writer: Writer, addresses: dict[int, Number], constants: Mapping[int, Array], tuned: bool
    ) -> None:
        self.writer, self.constants, self.tuned = writer, constants, tuned
        self.held: list[object] = []
        # By the operand that stands for each in an instruction.
        self.links: dict[int, Target] = {}
        self.scratch_bytes: Number = 0
        self.addresses = {**addresses, POSITIONS: 0}

    def address(self, view: View[Number]) -> Number:
        """Of the view's first element."""
        return self.addresses[view.buffer] + view.offset * width_of(view.dtype)

    def linked(self, target: Target, address: int = 0) -> Word:
        """The target's address. It stands in no register: each operand is filled in where the variant is placed.

        `address` is what it is here, for guards to go by.
        """
        word = Word(self.writer, self.writer.registers(1), address)
        self.links[self.writer.operand(word)] = target
        return word

    def buffer_at(self, address: Number) -> int:
        buffer = _FIRST_ADDED + len(self.addresses)
        self.addresses[buffer] = address
        return buffer

    def scratch(self, size: Number) -> Number:
        """The address of so many bytes, which last as long as the launch."""
        start, self.scratch_bytes = self.scratch_bytes, self.scratch_bytes + aligned(size)
        return self.writer.compute(ins.BLOCK, ins.SCRATCH_BLOCK) + start

    def place(self, view: View[Number]) -> None:
        """Finds memory for a dense view whose buffer has none."""
        self.addresses[view.buffer] = self.scratch(product([*view.shape, width_of(view.dtype)]))

    def temporary(self, shape: Numbers, dtype: str) -> View[Number]:
        return dense(self.buffer_at(self.scratch(product([*shape, width_of(dtype)]))), dtype, shape)


def element_array(value: bool | int | float, dtype: str) -> NDArray[np.generic]:
    """The number as it stands in memory."""
    return _element_array(repr(value), value, dtype)


@lru_cache(maxsize=1024)
def _element_array(text: str, value: bool | int | float, dtype: str) -> NDArray[np.generic]:
    """`text` tells apart values that are equal, such as 0.0 and -0.0."""
    require_dtype(dtype)
    with np.errstate(all="ignore"):
        return np.array(value).astype(numpy_dtype(dtype))
