"""Chooses how a convolution is run."""

from infermeta.planner.launches import Conv, Fused, MatMul
from infermeta.planner.layout import View, permuted, row_major, with_last
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, is_exactly, product
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.depthwise import depthwise_jobs, suits_depthwise
from infermeta_numba.cpu.direct_conv import direct_jobs
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.matmul import blocked_jobs, in_words, matmul_jobs
from infermeta_numba.cpu.windows import is_padded, window_jobs
from infermeta_numba.cpu.winograd import suits_winograd, winograd_jobs
from infermeta_numba.shared.bodies import merged, rearranged
from infermeta_numba.shared.native.loader import vector_bytes
from infermeta_numba.shared.workspace import Workspace

# With fewer points, a pointwise convolution lays its vectors along the filters.
_FEWEST_VECTORS = 8


def conv_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None = None) -> list[Job]:
    out, x, is_grouped = conv.out, conv.x, not is_exactly(conv.groups, 1)
    last = epilogue and rearranged(epilogue, with_last(len(out.shape), 1), len(out.shape))
    if conv.pack != 1 and x.dtype != out.dtype:
        order = with_last(len(x.shape), 1)
        jobs, words = in_words(permuted(x, order), conv.pack, space)
        x = permuted(words, [order.index(axis) for axis in range(len(order))])
        return jobs + conv_jobs(conv._replace(x=x), space, epilogue)
    if not space.tuned:
        return window_jobs(conv, space, last)
    if suits_depthwise(conv, space):
        return depthwise_jobs(conv, space, last)
    is_pointwise = product([*conv.weight.shape[2:], *conv.strides]) == 1 and not is_padded(conv)
    reads_last, writes_last = is_exactly(x.strides[1], 1), is_exactly(out.strides[1], 1)
    if is_pointwise and reads_last and not is_grouped:
        return (matmul_jobs if conv.pack == 1 else blocked_jobs)(_along_filters(conv), space, last)
    if out.dtype not in FLOATS:
        return window_jobs(conv, space, last)
    if is_pointwise and not (reads_last or writes_last) and epilogue is None and _has_long_rows(x):
        return _along_points(conv, space)
    is_direct = (not writes_last if is_grouped else not reads_last) and (
        not is_pointwise or _has_long_rows(x)
    )
    if (
        is_direct
        and not (writes_last and conv.strides[-1] > 2)
        and (jobs := direct_jobs(conv, space, last if writes_last else epilogue))
    ):
        return jobs
    if epilogue is not None and not writes_last:
        space.place(out)
        return conv_jobs(conv, space) + fused_jobs(merged(epilogue), space)
    return (winograd_jobs if suits_winograd(conv, space) else window_jobs)(conv, space, last)


def _has_long_rows(x: View[Number]) -> bool:
    is_long = product(x.shape[2:]) * width_of(x.dtype) >= _FEWEST_VECTORS * vector_bytes()
    return bool(is_long) and x.strides[2:] == row_major(x.shape[2:])


def _along_filters(conv: Conv[Number]) -> MatMul[Number]:
    """A pointwise convolution as the product of the points by the weight."""
    out, x = (permuted(view, with_last(len(view.shape), 1)) for view in (conv.out, conv.x))
    batch, weight = out.shape[:-2], conv.weight
    strides = (0,) * len(batch) + weight.strides[1::-1]
    return MatMul(out, x, weight._replace(shape=batch + weight.shape[1::-1], strides=strides), conv.pack)


def _along_points(conv: Conv[Number], space: Workspace) -> list[Job]:
    """A pointwise convolution as the product of the weight by the points."""
    out, x, weight, groups = conv.out, conv.x, conv.weight, conv.groups
    batch, filters, depth = out.shape[0], out.shape[1] // groups, weight.shape[1]
    points = product(out.shape[2:])
    strides = 0, filters * weight.strides[0], *weight.strides[:2]
    left = weight._replace(shape=(batch, groups, filters, depth), strides=strides)
    right = x._replace(
        shape=(batch, groups, depth, points), strides=(x.strides[0], depth * x.strides[1], x.strides[1], 1)
    )
    shape = batch, groups, filters, points
    return blocked_jobs(MatMul(out._replace(shape=shape, strides=row_major(shape)), left, right), space)
