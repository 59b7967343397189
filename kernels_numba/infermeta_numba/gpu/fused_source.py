"""Generates the kernel of a fused launch.

A thread takes a vector of neighbouring elements at a time. With no reduction, it takes them from the last kept axis.
In a reduction, some threads of a block, its *lanes*, share a row and walk it once for each stage of reductions.
*Along* rows, the lanes are neighbours and the vector lies in the last folded axis. *Across* rows, neighbouring
threads have neighbouring rows, and the vector lies in the last kept axis. Either way a warp reads adjacent memory.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from infermeta.planner.launches import Element, Fused
from infermeta.planner.words import Number, Word, product
from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.gpu.commands import Kernel
from infermeta_numba.gpu.source import Operand, Source, from_bits
from infermeta_numba.gpu.variant import LaunchVariant, between_vectors, in_vectors
from infermeta_numba.shared.analysis import for_any_dtype, needed, reductions, stages_of, varying
from infermeta_numba.shared.formulas import computed_as, statements
from infermeta_numba.shared.snippets import combining, start_of
from infermeta_numba.shared.workspace import Numbers, element_array

_PRODUCT = re.compile(r"= ([\w* ]+) \* (\w+)$")


class Layout(NamedTuple):
    across: bool
    vector: int
    lanes: Number


def combine(code: Source, total: str, term: str, function: str, dtype: str) -> None:
    code.add(*combining(total, function, total, term, dtype))


def start_total(code: Source, total: str, function: str, dtype: str) -> None:
    code.add(f"{total} = {start_of(function, dtype)}")


def _unfused(lines: list[str], dtype: str) -> list[str]:
    """Keeps the compiler from fusing a float product into the sum that reads it.

    A row's maximum of `x * scale` would then differ from the same product in `x * scale - maximum`.
    """
    if dtype not in FLOATS:
        return lines
    return [_PRODUCT.sub(rf"= product_{computed_as(dtype)}(\1, \2)", line) for line in lines]


def _scalar_word(element: Element) -> Number:
    """Its low bits are the element."""
    value, dtype = element
    if isinstance(value, Word):
        return value
    assert isinstance(value, int | float)
    return int(element_array(value, dtype).view(f"int{BITS[dtype]}"))


def fused_kernel(fused: Fused[Number], layout: Layout, variant: LaunchVariant) -> Kernel:
    writer = _Writer(fused, layout, variant)
    if fused.folded:
        writer.rows()
    else:
        writer.elements()
    return writer.code.kernel(product(writer.kept) * layout.lanes)


class _Writer:
    """Element `e` of node `k` is named `v{k}_{e}`. A node that is the same all along the vector has only the first."""

    def __init__(self, fused: Fused[Number], layout: Layout, variant: LaunchVariant) -> None:
        self.code, self.layout, self.body = Source(variant), layout, for_any_dtype(fused.body)
        nodes = self.nodes = self.body.nodes
        rank, vector = len(fused.kept), layout.vector
        axis = rank - 1 if layout.across else rank + len(fused.folded) - 1
        shape = in_vectors(fused.kept + fused.folded, axis, vector)
        self.kept, self.folded = shape[:rank], shape[rank:]
        self.row_walks: dict[str, Numbers] = {}
        self.item_walks: dict[str, Numbers] = {}
        reads = [k for k, node in enumerate(nodes) if node.kind in ("load", "position")]
        views = [*[fused.loads[nodes[k].arguments[0]] for k in reads], *fused.stores]
        operands = []
        for number, (view, k) in enumerate(zip(views, [*reads, *self.body.results], strict=True)):
            name, strides = f"x{number}", between_vectors(view.strides, axis, vector)
            operands.append(self.code.operand(name, view._replace(dtype=nodes[k].dtype), axis, vector))
            self.row_walks[name] = strides[:rank]
            if any(view.strides[rank:]):
                self.item_walks[name] = strides[rank:]
        self.reads = dict(zip(reads, operands, strict=False))
        self.stores = list(zip(operands[len(reads) :], self.body.results, strict=True))
        for k, node in enumerate(nodes):
            if node.kind == "scalar":
                self.code.word(f"scalar{k}", _scalar_word(fused.scalars[node.arguments[0]]))
        self.stage = stages_of(self.body)
        self.varies = varying(nodes, [k for k in reads if self.reads[k].name in self.item_walks])
        vectors = [k for k in reads if self.reads[k].length > 1]
        vectors += [k for k, node in enumerate(nodes) if node.kind == "reduce" and layout.across]
        self.copies = [vector if differs else 1 for differs in varying(nodes, vectors)]

    def elements(self) -> None:
        with self.code.each("row", self.kept, self.row_walks):
            self._compute([node for _, node in self.stores], set())
            self._store(self.stores)

    def rows(self) -> None:
        code, lanes, block = self.code, self.layout.lanes, self.code.variant.geometry.block
        height = block // lanes
        # The lanes of a row differ in the bits of their numbers from `first_gap` up to below `end_gap`.
        first_gap, end_gap, row_gap = (height, block, 1) if self.layout.across else (1, lanes, lanes)
        code.count("rows", product(self.kept))
        code.count("items", product(self.folded))
        numbers = {"lanes": lanes, "height": height, "first_gap": first_gap, "end_gap": end_gap}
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
        folds = reductions(self.body, stage + 1)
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
        with code.block(f"while (gap < end_gap) & (gap < {code.variant.geometry.warp})"):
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
        missing = needed(self.nodes, wanted, known)
        known |= missing
        for k in sorted(missing, key=lambda k: (self.nodes[k].kind == "map", k)):
            kind, function, dtype, arguments = self.nodes[k]
            if k in self.reads:
                read = self.code.load if kind == "load" else self.code.positions
                read(self._names(k), self.reads[k], self._offset(self.reads[k]))
            elif kind == "scalar":
                self.code.add(f"{self._name(k, 0)} = {from_bits(f'scalar{k}', dtype)}")
            else:
                source = self.nodes[arguments[-1]].dtype
                for each, target in enumerate(self._names(k)):
                    operands = [self._name(argument, each) for argument in arguments]
                    self.code.add(*_unfused(statements(target, function, operands, source, dtype), source))


def carrier_of(dtype: str) -> str:
    """The type of 32 or 64 bits in which a total goes from thread to thread."""
    return "int32" if BITS[dtype] < 32 and computed_as(dtype) != "float32" else computed_as(dtype)
