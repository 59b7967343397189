"""Generates the kernel of a fused launch.

A thread takes a vector of neighbouring elements at a time. With no reduction, it takes them from the last kept axis.
In a reduction, some threads of a block, its *lanes*, share a row and walk it once for each stage of reductions.
*Along* rows, the lanes are neighbours and the vector lies in the last folded axis. *Across* rows, neighbouring
threads have neighbouring rows, and the vector lies in the last kept axis. Either way a warp reads adjacent memory.
"""

import re
from collections.abc import Iterable
from math import prod
from typing import NamedTuple

import numpy as np

from infermeta.runtime.planning.layout import Shape
from infermeta.runtime.planning.plan import Fused
from infermeta.runtime.planning.views import Scalar, identity
from infermeta.support.dtypes import BITS, FLOATS, numpy_dtype
from infermeta_numba.gpu.machine import Kernel
from infermeta_numba.gpu.source import Operand, Source, from_bits, with_axis
from infermeta_numba.gpu.workspace import Workspace
from infermeta_numba.shared.formulas import COMBINERS, bits_of, computed_as, require_dtype, statements

_PRODUCT = re.compile(r"= ([\w* ]+) \* (\w+)$")


class Layout(NamedTuple):
    across: bool
    vector: int
    lanes: int


def combine(code: Source, total: str, term: str, function: str, dtype: str) -> None:
    code.add(*statements(total, COMBINERS[function], (total, term), dtype, dtype))


def start_total(code: Source, total: str, function: str, dtype: str) -> None:
    code.add(f"{total} = {computed_as(dtype)}({identity(function, dtype)})")


def _unfused(lines: list[str], dtype: str) -> list[str]:
    """Keeps the compiler from fusing a float product into the sum that reads it.

    A row's maximum of `x * scale` would then differ from the same product in `x * scale - maximum`.
    """
    if dtype not in FLOATS:
        return lines
    return [_PRODUCT.sub(rf"= product_{computed_as(dtype)}(\1, \2)", line) for line in lines]


def _scalar_word(value: Scalar, dtype: str) -> int:
    require_dtype(dtype)
    with np.errstate(all="ignore"):
        return int(np.array(value).astype(numpy_dtype(dtype)).view(f"int{BITS[dtype]}"))


def fused_kernel(fused: Fused, layout: Layout, space: Workspace) -> Kernel:
    writer = _Writer(fused, layout, space)
    if any(writer.stage):
        writer.rows()
    else:
        writer.elements()
    return writer.code.kernel(prod(writer.kept) * layout.lanes)


class _Writer:
    """Element `e` of node `k` is named `v{k}_{e}`. A node that is the same all along the vector has only the first."""

    def __init__(self, fused: Fused, layout: Layout, space: Workspace) -> None:
        self.code, self.layout, self.nodes = Source(space), layout, fused.body.nodes
        rank = len(fused.kept)
        axis = rank - 1 if layout.across else rank + len(fused.folded) - 1
        shape = with_axis(fused.kept + fused.folded, axis, lambda size: size // layout.vector)
        self.kept, self.folded = shape[:rank], shape[rank:]
        # A body that only moves elements serves all dtypes of one width.
        moves = all(node.kind in ("load", "scalar") for node in self.nodes)
        held_as = bits_of if moves else str
        self.row_walks: dict[str, Shape] = {}
        self.item_walks: dict[str, Shape] = {}
        operands = []
        for number, view in enumerate(fused.loads + fused.stores):
            name, strides = f"x{number}", with_axis(view.strides, axis, lambda by: by * layout.vector)
            operands.append(
                self.code.operand(name, view._replace(dtype=held_as(view.dtype)), axis, layout.vector)
            )
            self.row_walks[name] = strides[:rank]
            if any(strides[rank:]):
                self.item_walks[name] = strides[rank:]
        self.loads = operands[: len(fused.loads)]
        self.stores = list(zip(operands[len(fused.loads) :], fused.body.results, strict=True))
        self.scalars: dict[int, str] = {}
        self.copies: list[int] = []
        self.varies: list[bool] = []
        self.stage: list[int] = []
        for number, (kind, _, dtype, arguments) in enumerate(self.nodes):
            if kind == "scalar":
                word = self.code.word(f"scalar{number}", _scalar_word(fused.scalars[arguments[0]], dtype))
                self.scalars[number] = from_bits(word, held_as(dtype))
            self._note(kind, arguments)

    def _note(self, kind: str, arguments: tuple[int, ...]) -> None:
        """How the next node differs along the vector and along the row, and how many reductions come before it."""
        copies, varies, stage = 1, False, 0
        if kind == "load":
            operand = self.loads[arguments[0]]
            copies, varies = operand.length, operand.name in self.item_walks
        elif kind == "map":
            copies, varies = max(self.copies[k] for k in arguments), any(self.varies[k] for k in arguments)
            stage = max(self.stage[k] for k in arguments)
        elif kind == "reduce":
            copies, stage = self.layout.vector if self.layout.across else 1, self.stage[arguments[0]] + 1
        self.copies.append(copies)
        self.varies.append(varies)
        self.stage.append(stage)

    def elements(self) -> None:
        with self.code.each("row", self.kept, self.row_walks):
            self._compute([node for _, node in self.stores], set())
            self._store(self.stores)

    def rows(self) -> None:
        code, lanes, block = self.code, self.layout.lanes, self.code.space.geometry.block
        height = block // lanes
        # The lanes of a row differ in the bits of their numbers from `first_gap` up to below `end_gap`.
        first_gap, end_gap, row_gap = (height, block, 1) if self.layout.across else (1, lanes, lanes)
        numbers = {"rows": prod(self.kept), "items": prod(self.folded), "lanes": lanes, "height": height}
        numbers |= {"first_gap": first_gap, "end_gap": end_gap}
        numbers |= {"lane_shift": first_gap.bit_length() - 1, "row_shift": row_gap.bit_length() - 1}
        for name, value in numbers.items():
            code.number(name, value)
        code.shared_bytes = 8 * block
        code.add("thread = INDEX(cuda.threadIdx.x)", "lane = INDEX(thread >> lane_shift & lanes - 1)")
        # A thread past the last row has no items, but still takes its part in shuffles and barriers.
        with code.counting("first", "cuda.blockIdx.x * height", "rows", "cuda.gridDim.x * height"):
            code.add("row = INDEX(first + (thread >> row_shift & height - 1))", "live = row < rows")
            code.add("row = select(live, row, first)", "end = select(live, items, INDEX(0))")
            code.locate("row", self.kept, self.row_walks)
            known: set[int] = set()
            for stage in range(max(self.stage) + 1):
                here = [k for k in range(len(self.nodes)) if self.stage[k] == stage]
                self._compute([k for k in here if not self.varies[k]], known)
                self._walk_row(stage, known)
            if per_row := [store for store in self.stores if store[0].name not in self.item_walks]:
                with code.block("if live & (lane == 0)"):
                    self._store(per_row)

    def _walk_row(self, stage: int, known: set[int]) -> None:
        code, nodes = self.code, self.nodes
        folds = [k for k, node in enumerate(nodes) if node.kind == "reduce" and self.stage[k] == stage + 1]
        stores = [(x, k) for x, k in self.stores if x.name in self.item_walks and self.stage[k] == stage]
        if not folds and not stores:
            return
        totals = [(total, nodes[k].function, nodes[k].dtype) for k in folds for total in self._names(k)]
        for total in totals:
            start_total(code, *total)
        with code.counting("item", "lane", "end", "lanes"):
            code.locate("item", self.folded, self.item_walks)
            self._compute([nodes[k].arguments[0] for k in folds] + [k for _, k in stores], set(known))
            for k in folds:
                for each in range(self.layout.vector):
                    term = self._name(nodes[k].arguments[0], each)
                    combine(code, self._name(k, each), term, nodes[k].function, nodes[k].dtype)
            self._store(stores)
        if folds:
            self._join_lanes(totals)
        known.update(folds)

    def _join_lanes(self, totals: list[tuple[str, str, str]]) -> None:
        """Leaves the row's totals in all its lanes: by shuffles within a warp, and shared memory between warps."""
        code = self.code
        code.add("gap = first_gap")
        with code.block(f"while (gap < end_gap) & (gap < {code.space.geometry.warp})"):
            for total, function, dtype in totals:
                carrier = carrier_of(dtype)
                code.add(f"{total}_other = {computed_as(dtype)}(shuffle_{carrier}({carrier}({total}), gap))")
                combine(code, total, f"{total}_other", function, dtype)
            code.add("gap = INDEX(gap * 2)")
        with code.block("if gap < end_gap"):
            code.add("lowest = INDEX(thread & ~(end_gap - gap))")
            for total, function, dtype in totals:
                carrier = carrier_of(dtype)
                code.add(f"store_shared_{carrier}(thread, {carrier}({total}))", "barrier()")
                start_total(code, total, function, dtype)
                with code.counting("peer", "0", "end_gap", "gap"):
                    code.add(
                        f"{total}_other = {computed_as(dtype)}(load_shared_{carrier}(INDEX(lowest + peer)))"
                    )
                    combine(code, total, f"{total}_other", function, dtype)
                code.add("barrier()")

    def _name(self, node: int, element: int) -> str:
        return f"v{node}_{element % self.copies[node]}"

    def _names(self, node: int) -> list[str]:
        return [self._name(node, each) for each in range(self.copies[node])]

    def _offset(self, operand: Operand) -> str:
        name = operand.name
        return f"INDEX({name}_row + {name}_item)" if name in self.item_walks else f"{name}_row"

    def _store(self, stores: list[tuple[Operand, int]]) -> None:
        for operand, node in stores:
            values = [self._name(node, each) for each in range(operand.length)]
            self.code.store(operand, self._offset(operand), values)

    def _compute(self, wanted: Iterable[int], known: set[int]) -> None:
        """Writes what `wanted` needs beyond the `known` nodes. Loads come first, so that they overlap."""
        needed = set(wanted) - known
        for k in range(max(needed, default=0), -1, -1):
            if k in needed and self.nodes[k].kind == "map":
                needed.update(set(self.nodes[k].arguments) - known)
        known |= needed
        for k in sorted(needed, key=lambda k: (self.nodes[k].kind == "map", k)):
            kind, function, dtype, arguments = self.nodes[k]
            if kind == "load":
                operand = self.loads[arguments[0]]
                self.code.load(self._names(k), operand, self._offset(operand))
            elif kind == "scalar":
                self.code.add(f"{self._name(k, 0)} = {self.scalars[k]}")
            else:
                source = self.nodes[arguments[-1]].dtype
                for each, target in enumerate(self._names(k)):
                    operands = [self._name(argument, each) for argument in arguments]
                    self.code.add(*_unfused(statements(target, function, operands, source, dtype), source))


def carrier_of(dtype: str) -> str:
    """The type of 32 or 64 bits in which a total goes from thread to thread."""
    return "int32" if BITS[dtype] < 32 and computed_as(dtype) != "float32" else computed_as(dtype)
