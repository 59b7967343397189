"""Chooses how a matrix product or a convolution runs: as a reduction, by cuBLAS, or in tiles."""

from functools import reduce
from typing import NamedTuple

from infermeta.planner.launches import Chain, Conv, Element, Fused, MatMul
from infermeta.planner.layout import View, merge_axes
from infermeta.planner.words import Number, larger, product, where
from infermeta.support.dtypes import FLOATS
from infermeta_numba.gpu.commands import Command, Matrices, Product
from infermeta_numba.gpu.contractions import (
    COLUMNS,
    DEPTH,
    ROWS,
    Contraction,
    as_reduction,
    contraction_of,
)
from infermeta_numba.gpu.fused import fused_commands
from infermeta_numba.gpu.plain_tiles import PlainTiles
from infermeta_numba.gpu.tensor_cores import TensorCoreTiles
from infermeta_numba.gpu.variant import LaunchVariant
from infermeta_numba.shared.bodies import copy
from infermeta_numba.shared.formulas import HALVES

# cuBLAS takes sizes as C ints.
_BLAS_BELOW = 1 << 31
# Few rows are a reduction, which reads y once for every so many of them. It may do that twice, or more often if all
# the readings come to few elements. A graph can update such a kernel, and cannot update a call of cuBLAS.
_TOGETHER, MOST_READINGS, _FEW_ELEMENTS = 4, 8, 1 << 24
# The epilogue is written out, with its parameters, for each of the rows that go together.
_MOST_REPEATED_NODES = 32
# In a deeper product, the epilogue's own pass over the result should cost less than cuBLAS gains on our tiles.
MOST_FUSED_DEPTH = 1024


class _BlasCall(NamedTuple):
    """The batch, rows, depth and columns, and x, y and the output, whose addresses are left open."""

    sizes: tuple[Number, Number, Number, Number]
    operands: list[Matrices]


def product_commands(launch: MatMul[Number] | Conv[Number], variant: LaunchVariant) -> list[Command]:
    padding, launch = _padded(launch, variant)
    contraction = contraction_of(launch)
    commands = _as_reduction(contraction, variant) or _by_blas(contraction, variant)
    return padding + (commands or _in_tiles(contraction, variant))


def chained_commands(chain: Chain[Number], variant: LaunchVariant) -> list[Command]:
    """Of a product and its epilogue. It is empty for a chain whose parts are better run apart."""
    launch, epilogue, *rest = chain.parts
    if rest:
        return []
    assert isinstance(epilogue, Fused) and not isinstance(launch, Fused)
    padding, launch = _padded(launch, variant)
    fused = contraction_of(launch, epilogue)
    if commands := _as_reduction(fused, variant):
        return padding + commands
    is_worth_fusing = _has_tensor_cores(fused, variant) and product(fused.groups[DEPTH]) <= MOST_FUSED_DEPTH
    if is_worth_fusing or not _blas_call(contraction_of(launch), variant):
        return padding + _in_tiles(fused, variant)
    return []


def _padded(
    launch: MatMul[Number] | Conv[Number], variant: LaunchVariant
) -> tuple[list[Command], MatMul[Number] | Conv[Number]]:
    """A convolution's padding takes a copy of x, so that no window reaches past it."""
    if not (isinstance(launch, Conv) and sum(launch.before + launch.after)):
        return [], launch
    x = launch.x
    sizes = [a + size + b for a, size, b in zip(launch.before, x.shape[2:], launch.after, strict=True)]
    padded = variant.space.temporary((*x.shape[:2], *sizes), x.dtype)
    corner = sum([count * stride for count, stride in zip(launch.before, padded.strides[2:], strict=True)])
    commands = fused_commands(copy(Element(0, x.dtype), padded), variant)
    if product(x.shape):
        commands += fused_commands(copy(x, padded._replace(shape=x.shape, offset=corner)), variant)
    return commands, launch._replace(x=padded)


def _by_blas(contraction: Contraction, variant: LaunchVariant) -> list[Command]:
    """For one whose epilogue only stores the sums. It is empty unless cuBLAS can take that."""
    if (call := _blas_call(contraction, variant)) is None:
        return []
    views = contraction.x, contraction.y, contraction.epilogue.stores[0]
    x, y, out = [
        matrices._replace(address=variant.space.address(view))
        for matrices, view in zip(call.operands, views, strict=True)
    ]
    return [Product(FLOATS.index(contraction.x.dtype), *call.sizes, x, y, out)]


def _as_reduction(contraction: Contraction, variant: LaunchVariant) -> list[Command]:
    """Empty unless there are few rows, or few columns."""
    for each in (contraction, contraction.transposed()) if variant.tuned else ():
        batch, rows, columns, depth = each.groups
        divides = len(each.epilogue.body.nodes) <= _MOST_REPEATED_NODES and rows[-1] % _TOGETHER == 0
        readings = product(rows) // where(divides, _TOGETHER, 1)
        is_cheap = (readings <= 2) | (readings * product(batch + columns + depth) <= _FEW_ELEMENTS)
        if is_cheap & (readings <= MOST_READINGS):
            return fused_commands(as_reduction(each, _TOGETHER if divides else 1), variant)
    return []


def _has_tensor_cores(contraction: Contraction, variant: LaunchVariant) -> bool:
    return variant.tuned and variant.geometry.tensor_cores and contraction.x.dtype in HALVES


def _in_tiles(contraction: Contraction, variant: LaunchVariant) -> list[Command]:
    tiles = TensorCoreTiles if _has_tensor_cores(contraction, variant) else PlainTiles
    return [tiles(contraction, variant).kernel()]


def _blas_call(contraction: Contraction, variant: LaunchVariant) -> _BlasCall | None:
    """None unless all other axes than the last of the rows and of the columns make a batch with one stride."""
    _, x, y, epilogue = contraction
    if not (variant.tuned and x.dtype in FLOATS and len(contraction.groups[DEPTH]) == 1):
        return None
    rows, columns, depth = (contraction.axes(group)[-1] for group in (ROWS, COLUMNS, DEPTH))
    views, others = (x, y, epilogue.stores[0]), [axis for axis in range(depth) if axis not in (rows, columns)]
    batch, steps = merge_axes(
        [x.shape[at] for at in others], [[view.strides[at] for at in others] for view in views]
    )
    sizes = product(batch), x.shape[rows], x.shape[depth], x.shape[columns]
    if len(batch) > 1 or reduce(larger, sizes) >= _BLAS_BELOW:
        return None
    axes = (rows, depth), (depth, columns), (rows, columns)
    found = [
        _as_matrices(view, *pair, sum(step)) for view, pair, step in zip(views, axes, steps, strict=True)
    ]
    operands = [matrices for matrices in found if matrices]
    if len(operands) < len(views) or operands[-1].transposed or not variant.machine.has_blas():
        return None
    return _BlasCall(sizes, operands)


def _as_matrices(view: View[Number], down: int, along: int, batch_stride: Number) -> Matrices | None:
    """None unless the rows or the columns are dense, and do not overlap."""
    for outer, inner in ((down, along), (along, down)):
        length = view.shape[inner]
        stride = where(view.shape[outer] > 1, view.strides[outer], length)
        is_dense = (length == 1) | (view.strides[inner] == 1)
        if is_dense & (length <= stride) & (stride < _BLAS_BELOW) & (batch_stride >= 0):
            return Matrices(0, outer == along, stride, batch_stride)
    return None
