"""Copies that a kernel needs around it: to pad an operand, to make its rows dense, or to change its dtype."""

from collections.abc import Callable

from infermeta.runtime.planning.layout import Shape, View, merge_axes
from infermeta.runtime.planning.plan import Body, Fused, Node
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.workspace import Workspace
from infermeta_numba.shared.formulas import HALVES


def copy_jobs(source: View, target: View, space: Workspace) -> list[Job]:
    if 0 in source.shape:
        return []
    nodes = [Node("load", "", source.dtype, (0,))]
    if source.dtype != target.dtype:
        nodes.append(Node("map", "cast", target.dtype, (0,)))
    kept, (reads, writes) = merge_axes(source.shape, [source.strides, target.strides])
    load, store = source._replace(shape=kept, strides=reads), target._replace(shape=kept, strides=writes)
    return fused_jobs(Fused(Body(tuple(nodes), (len(nodes) - 1,)), kept, (), (load,), (), (store,)), space)


def zero_jobs(target: View, space: Workspace) -> list[Job]:
    zero = space.scalar(0, target.dtype, len(target.shape))
    return copy_jobs(zero._replace(shape=target.shape), target, space)


def stored_sizes(view: View) -> Shape:
    """The shape, with 1 for each axis along which the view is broadcast."""
    return tuple([size if stride else 1 for size, stride in zip(view.shape, view.strides, strict=True)])


def dense_copy(view: View, dtype: str, space: Workspace) -> tuple[list[Job], View]:
    """Axes along which `view` is broadcast stay so."""
    copy = space.temporary(stored_sizes(view), dtype)
    return copy_jobs(view._replace(shape=copy.shape), copy, space), copy._replace(shape=view.shape)


def in_wide_floats(out: View, space: Workspace, jobs_for: Callable[[View], list[Job]]) -> list[Job]:
    """Has `jobs_for` write `out`, by way of float32 if that holds 16-bit floats."""
    if out.dtype not in HALVES:
        return jobs_for(out)
    wide = space.temporary(out.shape, "float32")
    return jobs_for(wide) + copy_jobs(wide, out, space)
