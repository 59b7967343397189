"""Follows the indices that are worked out from iotas.

A part counts from 0 where the whole goes on counting, so their numbers differ. As indices they may still name the same
elements. That is how the gradient of a window or a slice finds its places in a flat tensor.
"""

from collections.abc import Sequence

from infermeta.ir import ops
from infermeta.sharding.layout import Layout, Positions
from infermeta.sharding.sizes import Sizes
from infermeta.symbolic.conditions import all_of, at_most, below
from infermeta.symbolic.dims import Dim, Size


def positions_of(op: ops.Primitive, operands: Sequence[Layout], sizes: Sizes) -> Positions | None:
    if op.out.dtype != "int64":
        return None
    known = [found for each in operands if (found := each.positions or _of_constant(each, sizes))]
    if len(known) < len(operands):
        return None
    match op:
        case ops.Reshape() | ops.AsStrided():
            return known[0]
        case ops.Map(function="add"):
            x, y = known
            return Positions(x.low + y.low, x.high + y.high, x.shift + y.shift, x.strides + y.strides)
        case ops.Map(function="multiply"):
            return _times(known[0], operands[1], sizes) or _times(known[1], operands[0], sizes)
    return None


def _natural(layout: Layout, sizes: Sizes) -> Size | None:
    number = layout.constant
    return number if isinstance(number, int | Dim) and sizes.proves(at_most(0, number)) else None


def _of_constant(layout: Layout, sizes: Sizes) -> Positions | None:
    return _times(Positions(1, 1), layout, sizes)


def _times(x: Positions, factor: Layout, sizes: Sizes) -> Positions | None:
    by = _natural(factor, sizes)
    if by is not None and factor.is_exact:
        return Positions(x.low * by, x.high * by, x.shift * by, tuple([stride * by for stride in x.strides]))
    if by is not None and (factor.fold, factor.power, x.shift, x.strides) == (None, 1, 0, ()):
        return Positions(0, 0, 0, (by,))
    return None


def own_block(index: Layout, x: Layout, length: Size, sizes: Sizes) -> Size | None:
    """The block of a cut axis of x, if each part's index names in its part what the whole's names in the whole."""
    found = index.positions
    if found is None or sizes.quotient(length, found.shift) is None:
        return None
    block = found.shift
    is_inside = sizes.proves(all_of([at_most(0, found.low), below(found.high, block)]))
    is_aligned = all(sizes.quotient(stride, block) is not None for stride in found.strides)
    return (
        block if is_inside and is_aligned and (x.block is None or sizes.are_equal(x.block, block)) else None
    )
