"""What a kernel needs around it: an operand padded, made dense or given another dtype, and tables of offsets."""

from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.words import Number, all_plain
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.memory import held, offset_table
from infermeta_numba.shared.bodies import Operand, copy
from infermeta_numba.shared.shaping import is_empty, stored_sizes
from infermeta_numba.shared.workspace import Numbers, Workspace


def copy_jobs(source: Operand, target: View[Number], space: Workspace) -> list[Job]:
    return [] if is_empty(target.shape) else fused_jobs(copy(source, target), space)


def dense_copy(view: View[Number], dtype: str, space: Workspace) -> tuple[list[Job], View[Number]]:
    """Axes along which `view` is broadcast stay so."""
    dense = space.temporary(stored_sizes(view), dtype)
    return copy_jobs(view, dense, space), dense._replace(shape=view.shape)


def offsets(shape: Numbers, strides: Numbers, space: Workspace) -> tuple[list[Job], Number]:
    """The address of a table of a view's offsets, and the jobs that fill it, if it depends on the call."""
    if all_plain(shape) and all_plain(strides):
        return [], held(offset_table(shape, strides), space)
    table = space.temporary(shape, "int64")
    return copy_jobs(View(POSITIONS, "int64", shape, strides, 0), table, space), space.address(table)
