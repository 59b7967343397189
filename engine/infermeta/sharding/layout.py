"""How the tensors that the parts hold make up the tensor of the whole call."""

from dataclasses import dataclass
from typing import NamedTuple

from infermeta.symbolic.dims import Size
from infermeta.symbolic.reals import Scalar


class Unshardable(Exception):
    """It is not proved that the parts make up the whole."""


class Positions(NamedTuple):
    """Integers that count elements. In part r, each is `outer + inner`, where the whole has
    `parts * outer + inner + r * shift`.

    `inner` lies between `low` and `high`. `outer` is a sum of the `strides`, each taken 0 or more times.
    """

    low: Size
    high: Size
    shift: Size = 0
    strides: tuple[Size, ...] = ()


@dataclass(frozen=True, slots=True)
class Layout:
    """The whole is `parts ** power` times the parts, once they are joined along `axis` or merged by `fold`.

    With neither, all parts are alike. A mean is a sum with a power of -1. A power of None says that only `positions`
    tells how the numbers relate.
    """

    axis: int | None = None
    # The axis is dealt out to the parts in turn, so many elements at a time: a reshape may have joined it to an axis in
    # front. None where nothing changes along the axis, so that any block will do.
    block: Size | None = None
    fold: str | None = None
    power: int | None = 0
    # What every element of every part is.
    constant: Scalar | None = None
    positions: Positions | None = None
    # Whether each element of each part is 0 or 1.
    is_flag: bool = False

    @property
    def is_exact(self) -> bool:
        """Whether a part holds the very numbers of the whole."""
        return self.fold is None and self.power == 0

    def is_all(self, number: int) -> bool:
        return self.constant == number and self.is_exact
