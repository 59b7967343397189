"""Gather and scatter. Where one index serves a whole row, the row is moved by a vector loop."""

from functools import cache

from infermeta.planner.launches import Gather, Scatter
from infermeta.planner.layout import View, merge_axes
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, plain, product, smaller, where
from infermeta_numba.cpu.jobs import Job, at_least_two, cut, over_grid, position, threads_for
from infermeta_numba.cpu.source import Source
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.formulas import bits_of
from infermeta_numba.shared.snippets import OUT_OF_RANGE, combining, index_lines
from infermeta_numba.shared.workspace import Workspace

_COLUMNS = "for column in range(columns)"
# Rows are at random places. In a table too big for the caches, their starts are fetched some rows ahead.
_CACHED_BYTES = 4 << 20
_ROWS_AHEAD = 8
_PREFETCHED_BYTES = 512
# A bad index is reported in the scratch space, with the size of its axis.
_FAULT_BYTES = 16
_COST_IN_ROWS, _COST_ALONE = 4, 16


def _read_index(code: Source, index: str) -> None:
    code.add(*index_lines(code.load("index", index)))
    with code.block(f"if {OUT_OF_RANGE}"):
        code.add(
            "store_int64_fault(scratch, 0, given)", "store_int64_fault(scratch, 1, size)", "return scratch"
        )


def _read_ahead(code: Source) -> None:
    code.add(f"ahead = int64({code.load('index', f'min({_ROWS_AHEAD}, rows - 1 - row) * index_row')})")


def _prefetch_row(code: Source, operand: str, index: str) -> None:
    with code.block("for line in range(lines)"):
        code.add(f"prefetch({operand} + {index} * {code.width(operand)} + 64 * line)")


def _lines_to_prefetch(table: View[Number], columns: Number) -> Number:
    width = width_of(table.dtype)
    lines = smaller(columns * width, _PREFETCHED_BYTES) // 64 + 1
    return where(product([*table.shape, width]) > _CACHED_BYTES, lines, 0)


@cache
def _gather_source(dtype: str, index: str, by_rows: bool, tuned: bool) -> str:
    code = Source({"x": dtype, "index": index, "out": dtype}, ("size", "stride", "lines"), tuned)
    width = code.width("x")
    with code.rows():
        if by_rows:
            _read_index(code, "0")
            _read_ahead(code)
            _prefetch_row(code, "x", "ahead * stride")
            code.add(f"copy_bytes(x + at * stride * {width}, out, columns * {width})")
        else:
            with code.block(_COLUMNS):
                _read_index(code, "column * index_column")
                code.store("out", "column * out_column", code.load("x", "at * stride + column * x_column"))
    return code.text()


def gather_jobs(launch: Gather[Number], space: Workspace) -> list[Job]:
    out, x, index, axis, _ = launch
    grid, operands = over_grid(out.shape, [x._replace(strides=with_axis(x.strides, axis, 0)), index, out])
    by_rows = space.tuned and [view.strides[-1] for view in operands] == [1, 0, 1]
    source = _gather_source(bits_of(x.dtype), index.dtype, by_rows, space.tuned)
    chunks, work = cut(grid, _COST_IN_ROWS if by_rows else _COST_ALONE, space)
    parameters = (x.shape[axis], x.strides[axis], _lines_to_prefetch(x, grid[-1]) if by_rows else 0)
    return [Job(source, grid, chunks, operands, parameters, work, _FAULT_BYTES)]


@cache
def _scatter_source(function: str, dtype: str, index: str, row_stride: int | None) -> str:
    """Each thread reads every index, and makes the updates that land in its own `share` of the output.

    If one index serves a row, `row_stride` is the stride of the updates along it, 0 or 1.
    """
    operands = {"out": dtype, "index": index, "updates": dtype, "owner": "uint8"}
    code = Source(operands, ("size", "stride", "share", "lines"), row_stride is not None)
    code.add("first = owner_start * share")

    def merge(target: str, source: str) -> None:
        code.add(f"value = {code.load('updates', source)}")
        if function != "assign":
            code.add(f"before = {code.load('out', target)}")
            code.add(*combining("value", function, "before", "value", dtype))
        code.store("out", target, "value")

    with code.rows(("out", "index", "updates")):
        if row_stride is not None:
            _read_index(code, "0")
            _read_ahead(code)
            with code.block("if lines", "if uint64(ahead - first) < uint64(share)"):
                _prefetch_row(code, "out", "ahead * stride")
                _prefetch_row(code, "updates", f"{_ROWS_AHEAD} * updates_row")
            with code.block("if uint64(at - first) < uint64(share)", _COLUMNS):
                merge("at * stride + column", "column" if row_stride else "0")
        else:
            with code.block(_COLUMNS):
                _read_index(code, "column * index_column")
                with code.block("if uint64(at - first) < uint64(share)"):
                    merge("at * stride + column * out_column", "column * updates_column")
    return code.text()


def scatter_jobs(launch: Scatter[Number], space: Workspace) -> list[Job]:
    out, index, updates, function, axis, _ = launch
    shape = updates.shape
    views = [out._replace(strides=with_axis(out.strides, axis, 0)), index, updates]
    # One task must make all the updates of an element, in order, so `axis` is the kernel's rows or columns.
    before, outer = merge_axes(shape[:axis], [view.strides[:axis] for view in views])
    after, inner = merge_axes(shape[axis + 1 :], [view.strides[axis + 1 :] for view in views])
    walks = [
        a + b[:-1] + (view.strides[axis],) + b[-1:] for view, a, b in zip(views, outer, inner, strict=True)
    ]
    grid, operands = at_least_two(before + after[:-1] + (shape[axis],) + after[-1:], views, walks)
    is_dense = space.tuned and [view.strides[-1] for view in operands[:2]] == [1, 0]
    row_stride = plain(operands[2].strides[-1], (1, 0)) if is_dense else None
    chunks = grid[-2:]
    work = product([*grid, _COST_ALONE if row_stride is None else _COST_IN_ROWS])
    if not after:
        chunks = cut(grid, _COST_ALONE, space, whole_rows=True)[0][-2:]
    threads = threads_for(work)
    owners = 1 if row_stride is None else where(product(grid[:-1]) // chunks[0] < threads, threads, 1)
    operands = [view._replace(strides=(0, *view.strides)) for view in operands]
    operands.append(position((1,) + (0,) * len(grid)))
    dtype = bits_of(out.dtype) if function == "assign" else out.dtype
    source = _scatter_source(function, dtype, index.dtype, row_stride)
    share, lines = ceil_div(out.shape[axis], owners), _lines_to_prefetch(out, grid[-1])
    parameters = out.shape[axis], out.strides[axis], share, lines
    return [Job(source, (owners, *grid), chunks, operands, parameters, work, _FAULT_BYTES)]
