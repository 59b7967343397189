"""Kernels that go along one axis in order: scan and argsort."""

from functools import cache

from infermeta.planner.launches import ArgSort, Scan
from infermeta.planner.layout import merge_axes
from infermeta.planner.words import Number
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.fused_source import total_dtype
from infermeta_numba.cpu.jobs import Job, at_least_two, cut
from infermeta_numba.cpu.source import Source
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.formulas import computed_as, require_dtype
from infermeta_numba.shared.snippets import combining, start_of
from infermeta_numba.shared.workspace import Workspace

_COLUMNS = "for column in range(columns)"


def _along_axis(launch: Scan[Number] | ArgSort[Number], source: str, cost: int, space: Workspace) -> Job:
    """A job whose columns are the whole of the axis."""
    views, axis, shape = [launch.x, launch.out], launch.axis, launch.out.shape
    rows, walks = merge_axes(with_axis(shape, axis, 1), [view.strides for view in views])
    walks = [(*walk, view.strides[axis]) for walk, view in zip(walks, views, strict=True)]
    grid, operands = at_least_two((*rows, shape[axis]), views, walks)
    chunks, work = cut(grid, cost, space, whole_rows=True)
    return Job(source, grid, chunks, operands, (), work)


@cache
def _scan_source(function: str, dtype: str) -> str:
    require_dtype(dtype)
    code, total = Source({"x": dtype, "out": dtype}), total_dtype(function, dtype)
    with code.rows():
        code.add(f"total = {start_of(function, dtype, total)}")
        with code.block(_COLUMNS):
            code.add(f"term = {computed_as(total)}({code.load('x', 'column * x_column')})")
            code.add(*combining("total", function, "total", "term", total))
            code.store("out", "column * out_column", f"{computed_as(dtype)}(total)")
    return code.text()


def scan_jobs(launch: Scan[Number], space: Workspace) -> list[Job]:
    return [_along_axis(launch, _scan_source(launch.function, launch.out.dtype), 32, space)]


def _order_key(code: Source, dtype: str) -> str:
    """An int64 that sorts as the element does."""
    code.add(f"value = {code.load('x', 'column * x_column')}")
    if dtype not in FLOATS:
        return "int64(value) ^ (-1 << 63)" if dtype == "uint64" else "int64(value)"
    code.add("bits = double_bits(float64(value) + 0.0)")
    return "select(value != value, (1 << 63) - 1, bits ^ ((bits >> 63) & ((1 << 63) - 1)))"


@cache
def _argsort_source(dtype: str) -> str:
    require_dtype(dtype)
    code = Source({"x": dtype, "out": "int64"}, ("flip",))
    with code.rows():
        with code.block(_COLUMNS):
            key = _order_key(code, dtype)
            code.add(f"store_int64_pairs(scratch, 2 * column, ({key}) ^ flip)")
            code.add("store_int64_pairs(scratch, 2 * column + 1, column)")
        code.add("pairs, spare, run = scratch, scratch + 16 * columns, 1")
        with code.block("while run < columns"):
            with code.block("for pair in range((columns + run * 2 - 1) // (run * 2))"):
                code.add(
                    "first = pair * run * 2",
                    "middle, end = min(first + run, columns), min(first + run * 2, columns)",
                )
                code.add("left, right = first, middle")
                with code.block("for place in range(first, end)"):
                    code.add(
                        "low = load_int64_pairs(pairs, 2 * left)",
                        "high = load_int64_pairs(pairs, 2 * min(right, end - 1))",
                        "takes_right = (left == middle) | ((right < end) & (high < low))",
                        "taken = select(takes_right, right, left)",
                        "store_int64_pairs(spare, 2 * place, select(takes_right, high, low))",
                        "store_int64_pairs(spare, 2 * place + 1, load_int64_pairs(pairs, 2 * taken + 1))",
                        "left, right = left + 1 - int64(takes_right), right + int64(takes_right)",
                    )
            code.add("pairs, spare, run = spare, pairs, run * 2")
        with code.block(_COLUMNS):
            code.store("out", "column * out_column", "load_int64_pairs(pairs, 2 * column + 1)")
    return code.text()


def argsort_jobs(launch: ArgSort[Number], space: Workspace) -> list[Job]:
    job = _along_axis(launch, _argsort_source(launch.x.dtype), 800, space)
    return [job._replace(parameters=(-int(launch.descending),), scratch_bytes=32 * job.grid[-1])]
