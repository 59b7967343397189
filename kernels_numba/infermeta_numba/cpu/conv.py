"""Chooses how a convolution is run."""

from infermeta.planner.launches import Conv, Fused, MatMul
from infermeta.planner.layout import View, permuted, row_major, with_last
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, is_exactly, product
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.depthwise import depthwise_jobs, suits_depthwise
from infermeta_numba.cpu.direct_conv import direct_jobs, suits_direct
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.matmul import blocked_jobs, in_words, matmul_jobs
from infermeta_numba.cpu.windows import is_padded, window_jobs
from infermeta_numba.cpu.winograd import suits_winograd, winograd_jobs
from infermeta_numba.cpu.winograd_lines import suits_winograd_lines, winograd_line_jobs
from infermeta_numba.shared.bodies import merged, rearranged
from infermeta_numba.shared.native.loader import vector_bytes
from infermeta_numba.shared.workspace import Workspace

# With fewer points, a pointwise convolution lays its vectors along the filters.
_FEWEST_VECTORS = 8


def conv_jobs(conv: Conv[Number], space: Workspace, epilogue: Fused[Number] | None = None) -> list[Job]:
    out, x, order = conv.out, conv.x, with_last(len(conv.out.shape), 1)
    if x.dtype != out.dtype:
        jobs, words = in_words(permuted(x, order), conv.pack, space)
        x = permuted(words, [order.index(axis) for axis in range(len(order))])
        return jobs + conv_jobs(conv._replace(x=x), space, epilogue)
    by_point = epilogue and rearranged(epilogue, order, len(order))
    if not space.tuned:
        return window_jobs(conv, space, by_point)
    if suits_depthwise(conv, space):
        return depthwise_jobs(conv, space, by_point)
    if _is_last(x) and is_exactly(conv.groups, 1) and _is_pointwise(conv):
        return (matmul_jobs if conv.pack == 1 else blocked_jobs)(_along_filters(conv), space, by_point)
    if _suits_points(conv):
        if epilogue is None and not (_is_last(x) or _is_last(out)) and _is_pointwise(conv):
            return _along_points(conv, space)
        if suits_direct(conv):
            return direct_jobs(conv, space, by_point if _is_last(out) else epilogue)
    if epilogue is not None and not _is_last(out):
        # It would walk a row-major result by its channels.
        space.place(out)
        return conv_jobs(conv, space) + fused_jobs(merged(epilogue), space)
    if suits_winograd_lines(conv, space):
        return winograd_line_jobs(conv, space, by_point)
    return (winograd_jobs if suits_winograd(conv, space) else window_jobs)(conv, space, by_point)


def _is_last(view: View[Number]) -> bool:
    """Whether the plan has its channels last."""
    return is_exactly(view.strides[1], 1)


def _is_pointwise(conv: Conv[Number]) -> bool:
    return bool(product([*conv.weight.shape[2:], *conv.strides]) == 1) and not is_padded(conv)


def _suits_points(conv: Conv[Number]) -> bool:
    """Whether vectors may lie along the points."""
    if conv.out.dtype not in FLOATS or _is_last(conv.x if is_exactly(conv.groups, 1) else conv.out):
        return False
    return (
        _has_long_rows(conv.x) if _is_pointwise(conv) else not (_is_last(conv.out) and conv.strides[-1] > 2)
    )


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
