"""Gather and scatter. Where one index serves a whole row, the row is moved by a vector loop."""

from functools import cache
from math import prod

from infermeta.runtime.planning.layout import View, merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta.support.dtypes import BITS
from infermeta_numba.cpu.jobs import Job, at_least_two, cut, over_grid, position, threads_for, without_axis
from infermeta_numba.cpu.source import Source
from infermeta_numba.cpu.workspace import Workspace
from infermeta_numba.shared.formulas import COMBINERS, bits_of, statements

_COLUMNS = "for column in range(columns)"
# Rows are at random places. In a table too big for the caches, their starts are fetched some rows ahead.
_CACHED_BYTES = 4 << 20
_ROWS_AHEAD = 8
_PREFETCHED_BYTES = 512
# A bad index is reported in the scratch space.
_FAULT_BYTES = 8


def _read_index(code: Source, index: str) -> None:
    code.add(f"given = int64({code.load('index', index)})", "at = select(given < 0, given + size, given)")
    with code.block("if uint64(at) >= uint64(size)"):
        code.add("store_int64_fault(scratch, 0, given)", "return scratch")


def _read_ahead(code: Source) -> None:
    code.add(f"ahead = int64({code.load('index', f'min({_ROWS_AHEAD}, rows - 1 - row) * index_row')})")


def _prefetch_row(code: Source, operand: str, index: str) -> None:
    with code.block("for line in range(lines)"):
        code.add(f"prefetch({operand} + {index} * {code.width(operand)} + 64 * line)")


def _lines_to_prefetch(table: View, columns: int) -> int:
    width = BITS[table.dtype] // 8
    return (
        min(columns * width, _PREFETCHED_BYTES) // 64 + 1 if prod(table.shape) * width > _CACHED_BYTES else 0
    )


@cache
def _gather_source(dtype: str, index: str, by_rows: bool) -> str:
    code = Source({"x": dtype, "index": index, "out": dtype}, ("size", "stride", "lines"), by_rows)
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


def gather_jobs(call: Call, space: Workspace) -> list[Job]:
    (x, index), axis = call.inputs, call.attrs["axis"]
    views = [x._replace(strides=without_axis(x.strides, axis, 0)), index, call.output]
    grid, operands = over_grid(call.output.shape, views)
    by_rows = space.tuned and [view.strides[-1] for view in operands] == [1, 0, 1]
    source = _gather_source(bits_of(x.dtype), index.dtype, by_rows)
    chunks, threads = cut(grid, 1 if by_rows else 4)
    parameters = (x.shape[axis], x.strides[axis], _lines_to_prefetch(x, grid[-1]))
    return [Job(source, grid, chunks, operands, parameters, threads, _FAULT_BYTES)]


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
            code.add(*statements("value", COMBINERS[function], ("before", "value"), dtype, dtype))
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


def scatter_jobs(call: Call, space: Workspace) -> list[Job]:
    (index, updates), out, axis = call.inputs, call.output, call.attrs["axis"]
    function, shape = call.attrs["function"], updates.shape
    views = [out._replace(strides=without_axis(out.strides, axis, 0)), index, updates]
    # One task must make all the updates of an element, in order, so `axis` is the kernel's rows or columns.
    before, outer = merge_axes(shape[:axis], [view.strides[:axis] for view in views])
    after, inner = merge_axes(shape[axis + 1 :], [view.strides[axis + 1 :] for view in views])
    walks = [
        a + b[:-1] + (view.strides[axis],) + b[-1:] for view, a, b in zip(views, outer, inner, strict=True)
    ]
    grid, operands = at_least_two(before + after[:-1] + (shape[axis],) + after[-1:], views, walks)
    by_rows = space.tuned and [view.strides[-1] for view in operands] in ([1, 0, 0], [1, 0, 1])
    threads = threads_for(prod(grid) * (1 if by_rows else 4))
    chunks = cut(grid, 4, whole_rows=True)[0] if not after else grid[-2:]
    tasks = prod(grid[:-1]) // chunks[0]
    owners = threads if by_rows and tasks < threads else 1
    operands = [view._replace(strides=(0, *view.strides)) for view in operands]
    operands.append(position((1,) + (0,) * len(grid)))
    dtype = bits_of(out.dtype) if function == "assign" else out.dtype
    source = _scatter_source(function, dtype, index.dtype, operands[2].strides[-1] if by_rows else None)
    parameters = (
        out.shape[axis],
        out.strides[axis],
        -(-out.shape[axis] // owners),
        _lines_to_prefetch(out, grid[-1]),
    )
    return [Job(source, (owners, *grid), (chunks[0], chunks[1]), operands, parameters, threads, _FAULT_BYTES)]
