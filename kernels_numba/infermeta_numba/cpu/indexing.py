"""Gather and scatter. Where one index serves a whole row, the row is moved by a vector loop."""

from functools import cache
from math import prod

from infermeta.runtime.planning.layout import merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta_numba.cpu.jobs import Job, at_least_two, cut, over_grid, position, threads_for, without_axis
from infermeta_numba.cpu.source import Source
from infermeta_numba.cpu.workspace import Workspace
from infermeta_numba.formulas import COMBINERS, bits_of, statements

_COLUMNS = "for column in range(columns)"
# Rows are at random places, so the processor is told of them this many rows ahead.
_AHEAD = 8
_PREFETCHED_BYTES = 512
# A bad index is reported in the scratch space.
_FAULT_BYTES = 8


def _read_index(code: Source, index: str) -> None:
    code.add(f"given = int64({code.load('index', index)})", "at = select(given < 0, given + size, given)")
    with code.block("if uint64(at) >= uint64(size)"):
        code.add("store_int64_fault(scratch, 0, given)", "return scratch")


def _read_ahead(code: Source) -> None:
    code.add(f"ahead = int64({code.load('index', f'min({_AHEAD}, rows - 1 - row) * index_row')})")


def _prefetch_row(code: Source, operand: str, index: str) -> None:
    width = code.width(operand)
    with code.block(f"for line in range(0, min(columns * {width}, {_PREFETCHED_BYTES}) + 63, 64)"):
        code.add(f"prefetch({operand} + {index} * {width} + line)")


@cache
def _gather_source(dtype: str, index: str, by_rows: bool) -> str:
    code = Source({"x": dtype, "index": index, "out": dtype}, ("size", "stride"), by_rows)
    with code.rows():
        if by_rows:
            _read_index(code, "0")
            _read_ahead(code)
            _prefetch_row(code, "x", "ahead * stride")
            with code.block(_COLUMNS):
                code.store("out", "column", code.load("x", "at * stride + column"))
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
    return [Job(source, grid, chunks, operands, (x.shape[axis], x.strides[axis]), threads, _FAULT_BYTES)]


@cache
def _scatter_source(function: str, dtype: str, index: str, by_rows: bool) -> str:
    """Each thread reads every index, and makes the updates that land in its own `share` of the output."""
    operands = {"out": dtype, "index": index, "updates": dtype, "owner": "uint8"}
    code = Source(operands, ("size", "stride", "share"), by_rows)
    code.add("first = owner_start * share")

    def merge(target: str, source: str) -> None:
        code.add(f"value = {code.load('updates', source)}")
        if function != "assign":
            code.add(f"before = {code.load('out', target)}")
            code.add(*statements("value", COMBINERS[function], ("before", "value"), dtype, dtype))
        code.store("out", target, "value")

    with code.rows(("out", "index", "updates")):
        if by_rows:
            _read_index(code, "0")
            _read_ahead(code)
            with code.block("if uint64(ahead - first) < uint64(share)"):
                _prefetch_row(code, "out", "ahead * stride")
                _prefetch_row(code, "updates", f"{_AHEAD} * updates_row")
            with code.block("if uint64(at - first) < uint64(share)", _COLUMNS):
                merge("at * stride + column", "column * updates_column")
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
    by_rows = space.tuned and [view.strides[-1] for view in operands[:2]] == [1, 0]
    threads = threads_for(prod(grid) * (1 if by_rows else 4))
    chunks = cut(grid, 4, whole_rows=True)[0] if not after else grid[-2:]
    tasks = prod(grid[:-1]) // chunks[0]
    owners = threads if by_rows and tasks < threads else 1
    operands = [view._replace(strides=(0, *view.strides)) for view in operands]
    operands.append(position((1,) + (0,) * len(grid)))
    dtype = bits_of(out.dtype) if function == "assign" else out.dtype
    source = _scatter_source(function, dtype, index.dtype, by_rows)
    parameters = (out.shape[axis], out.strides[axis], -(-out.shape[axis] // owners))
    return [Job(source, (owners, *grid), (chunks[0], chunks[1]), operands, parameters, threads, _FAULT_BYTES)]
