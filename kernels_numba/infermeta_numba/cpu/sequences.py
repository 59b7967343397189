"""Kernels that go along one axis in order: iota, scan and argsort."""

from functools import cache

from infermeta.runtime.planning.layout import merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.fused_source import start_of, total_dtype
from infermeta_numba.cpu.jobs import Job, at_least_two, cut, over_grid, position, without_axis
from infermeta_numba.cpu.source import Source
from infermeta_numba.cpu.workspace import Workspace
from infermeta_numba.shared.formulas import COMBINERS, computed_as, require_dtype, statements

_COLUMNS = "for column in range(columns)"


@cache
def _iota_source(dtype: str) -> str:
    require_dtype(dtype)
    code = Source({"out": dtype, "first": "uint8"})
    with code.rows(["out"]), code.block(_COLUMNS):
        code.store("out", "column", f"{computed_as(dtype)}(first_start + column)")
    return code.text()


def iota_jobs(call: Call, space: Workspace) -> list[Job]:
    grid, operands = over_grid(call.output.shape, [call.output, position((1,))])
    chunks, threads = cut(grid, 2)
    return [Job(_iota_source(call.output.dtype), grid, chunks, operands, (), threads)]


def _along_axis(call: Call, source: str, cost: float, scratch_words: int) -> list[Job]:
    """A job whose columns are the whole of the axis."""
    views, axis, shape = [call.inputs[0], call.output], call.attrs["axis"], call.output.shape
    rows, walks = merge_axes(without_axis(shape, axis, 1), [view.strides for view in views])
    walks = [(*walk, view.strides[axis]) for walk, view in zip(walks, views, strict=True)]
    grid, operands = at_least_two((*rows, shape[axis]), views, walks)
    chunks, threads = cut(grid, cost, whole_rows=True)
    return [Job(source, grid, chunks, operands, (), threads, 8 * scratch_words * shape[axis])]


@cache
def _scan_source(function: str, dtype: str) -> str:
    require_dtype(dtype)
    code, total = Source({"x": dtype, "out": dtype}), total_dtype(function, dtype)
    with code.rows():
        code.add(f"total = {start_of(function, dtype, computed_as(total))}")
        with code.block(_COLUMNS):
            code.add(f"term = {computed_as(total)}({code.load('x', 'column * x_column')})")
            code.add(*statements("total", COMBINERS[function], ("total", "term"), total, total))
            code.store("out", "column * out_column", f"{computed_as(dtype)}(total)")
    return code.text()


def scan_jobs(call: Call, space: Workspace) -> list[Job]:
    return _along_axis(call, _scan_source(call.attrs["function"], call.output.dtype), 8, 0)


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


def argsort_jobs(call: Call, space: Workspace) -> list[Job]:
    (job,) = _along_axis(call, _argsort_source(call.inputs[0].dtype), 200, 4)
    return [job._replace(parameters=(-int(call.attrs["descending"]),))]
