"""The job of `blocked_product`, which matrix products, convolutions and attention all run."""

from typing import NamedTuple

from infermeta.planner.layout import View
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, is_exactly, larger, smaller, where
from infermeta_numba.cpu.jobs import TASKS_PER_THREAD, Job, even_chunk, threads_for
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.native.loader import entry_point, tile_panels, vector_bytes
from infermeta_numba.shared.workspace import Numbers

# The steps of the depth that are summed in one pass. One panel of so many fits the first-level cache.
_MOST_STEPS = 192 if vector_bytes() == 64 else 512
# A task's rows of the left matrix, its sums and the panels that it packs stay in the second.
MOST_ROWS = 132
_FEWEST_ROWS = 24
_MOST_PANELS = 16


class Left(NamedTuple):
    """Element [m, k] of a task's left matrix is at `rows[m] + depths[k]`, for tables of offsets at those addresses.

    Each row of the grid stands for so many `points`, which are rows of the matrix.
    """

    view: View[Number]
    rows: Number
    depths: Number
    depth: Number
    points: Number = 1


class Right(NamedTuple):
    """`down` is its stride along the depth, or None if it is packed in panels.

    A packed one may have each column `split` over two lanes, and the left matrix then has an offset for each two steps.
    Or it may be narrow, and name its `widening`. The depth is cut only at multiples of `length`.
    """

    view: View[Number]
    down: Number | None = None
    split: int = 1
    widening: str = ""
    length: int = 4


def terms_of(dtype: str, pack: int) -> str:
    """The name of the kernel for sums of this dtype."""
    return {2: "pairs", 4: "quads"}.get(pack, dtype)


def product_job(
    terms: str, grid: Numbers, chunks: Numbers, left: Left, right: Right, out: View[Number]
) -> Job:
    """`terms` names the kernel. The job's work is left for its task to state."""
    panel_row, depth = 2 * vector_bytes(), left.depth // right.split
    block = even_chunk(depth, _MOST_STEPS // right.length * right.length, right.length)
    following = right.view.strides[-3] if len(grid) > 2 else 0
    parameters = (
        *(depth, block, left.depths, left.rows, left.points, out.strides[-2] // left.points),
        *(right.down is None, right.length if right.down is None else right.down, following),
    )
    kernel = f"of_{right.widening}" if right.widening else "split" if right.split > 1 else terms
    source = entry_point(f"product_{kernel}", KERNEL_PARAMETERS, tuned=True)
    panels = (
        tile_panels() * bool(right.widening)
        if right.down is None
        else ceil_div(chunks[-1] * width_of(out.dtype), panel_row)
    )
    return Job(source, grid, chunks, [left.view, right.view, out], parameters, 0, panels * block * panel_row)


def product_work(rows: Number, columns: Number, depth: Number, dtype: str) -> Number:
    """Of one matrix. Reading the right one costs as much as some rows do, and storing a sum as much as some terms."""
    return (rows + 16) * larger(columns, vector_bytes() // width_of(dtype)) * (depth + 16) // 2


def cuts(
    batch: Number, rows: Number, panels: Number, work: Number, most_rows: Number, is_tall: Number
) -> Numbers:
    """Into how many chunks the rows and the panels are cut.

    Every chunk of rows reads the right matrix again, so columns are cut first. But if the product `is_tall`, a thread
    does better to keep to its rows, which the launches before and after give it too.
    """
    threads = threads_for(work)
    if is_exactly(threads, 1):
        return ceil_div(rows, most_rows), ceil_div(panels, _MOST_PANELS)
    wanted = where(threads > 1, ceil_div(threads * (TASKS_PER_THREAD // 2), batch), 1)
    for_threads = smaller(where(is_tall, wanted, ceil_div(wanted, panels)), rows // _FEWEST_ROWS)
    down = larger(ceil_div(rows, most_rows), for_threads)
    down = where(down > threads, ceil_div(down, threads) * threads, down)
    return down, larger(ceil_div(wanted, down), ceil_div(panels, _MOST_PANELS))


def chunk_of_columns(columns: Number, width: int, parts: Number) -> Number:
    return (
        columns
        if isinstance(columns, int) and columns <= width
        else smaller(ceil_div(columns, parts * width) * width, columns)
    )
