"""The kernel of a fused launch that has reductions.

Some threads of a block, its *lanes*, share a row, and take a vector of neighbours at a time. *Along* rows, the lanes
are neighbours and the vector lies in the last folded axis. *Across* rows, neighbouring threads have neighbouring
rows, and the vector lies in the last kept axis. Either way a warp reads adjacent memory.
"""

from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from infermeta.planner.launches import Fused
from infermeta.planner.layout import View
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, product
from infermeta_numba.gpu.body_source import BodyWriter, Run, Values, spread
from infermeta_numba.gpu.commands import Kernel
from infermeta_numba.gpu.source import Source, carrier_of
from infermeta_numba.gpu.variant import LaunchVariant, between_vectors, in_vectors
from infermeta_numba.shared.analysis import reductions, stages_of, varying
from infermeta_numba.shared.formulas import computed_as
from infermeta_numba.shared.snippets import start_of


class Layout(NamedTuple):
    """A lane keeps `held` vectors in registers from stage to stage. If that is 0, each stage reads the row in a loop.

    With a `lead`, rows may start anywhere and have any length. The vectors are then those that are aligned in that
    view, and the elements before and after them go to one lane each.
    """

    across: bool
    vector: int
    lanes: Number
    held: int = 0
    lead: View[Number] | None = None


def rows_kernel(fused: Fused[Number], layout: Layout, variant: LaunchVariant) -> Kernel:
    return _Rows(fused, layout, variant).kernel()


class _Rows:
    """An *item* is a vector of a row, or across rows one of its elements."""

    def __init__(self, fused: Fused[Number], layout: Layout, variant: LaunchVariant) -> None:
        self.code, self.layout = Source(variant), layout
        rank = len(fused.kept)
        axis = rank - 1 if layout.across else rank + len(fused.folded) - 1
        is_whole = layout.lead and partial(self._is_aligned_like, layout.lead)
        writer = self.writer = BodyWriter(self.code, fused, axis, layout.vector, is_whole)
        # With a lead, positions in a row count elements.
        unit = 1 if layout.lead else layout.vector
        shape = in_vectors(fused.kept + fused.folded, axis, unit)
        self.kept, self.folded = shape[:rank], shape[rank:]
        walks = {name: between_vectors(view.strides, axis, unit) for name, view in writer.views.items()}
        self.row_walks = {name: strides[:rank] for name, strides in walks.items()}
        self.item_walks = {
            name: walks[name][rank:] for name, x in writer.views.items() if any(x.strides[rank:])
        }
        self.stages = stages_of(writer.body)
        self.varies = varying(
            writer.nodes, [k for k, name in writer.reads.items() if name in self.item_walks]
        )

    def _first(self, view: View[Number]) -> Number:
        """Its address, in elements."""
        return self.code.variant.space.address(view) // width_of(view.dtype)

    def _is_aligned_like(self, lead: View[Number], view: View[Number]) -> Number:
        gaps = [a - b for a, b in zip(view.strides, lead.strides, strict=True)]
        apart = reduce(or_, gaps, self._first(view) - self._first(lead))
        return (view.strides[-1] == 1) & (apart % self.layout.vector == 0)

    def kernel(self) -> Kernel:
        code, writer, (across, vector, lanes, held, lead) = self.code, self.writer, self.layout
        block = code.variant.geometry.block
        height = block // lanes
        # The lanes of a row differ in the bits of their numbers from `first_gap` up to below `end_gap`.
        first_gap, end_gap, row_gap = (height, block, 1) if across else (1, lanes, lanes)
        code.count("rows", product(self.kept))
        code.count("length", product(self.folded))
        numbers = {"lanes": lanes, "height": height, "first_gap": first_gap, "end_gap": end_gap}
        numbers |= {"lane_shift": first_gap.bit_length() - 1, "row_shift": row_gap.bit_length() - 1}
        for name, value in numbers.items():
            code.number(name, value)
        code.shared_bytes = 8 * block
        code.add("thread = INDEX(cuda.threadIdx.x)", "lane = INDEX(thread >> lane_shift & lanes - 1)")
        # A thread past the last row has no items, but still takes its part in shuffles and barriers.
        with code.counting("first", "cuda.blockIdx.x * height", "rows", "cuda.gridDim.x * height"):
            code.add("row = INDEX(first + (thread >> row_shift & height - 1))", "live = row < rows")
            code.add("row = select(live, row, first)")
            code.locate("row", self.kept, self.row_walks | ({"lead": lead.strides[:-1]} if lead else {}))
            edges = self._edges(lead) if lead else []
            code.add(f"end = select(live, {'vectors' if lead else 'length'}, INDEX(0))")
            turns = [self._turn(turn) for turn in range(held)]
            row = Run(vector if across else 1, {name: [f"{name}_row"] for name in writer.views})
            values: Values = {}
            for stage in range(max(self.stages) + 1):
                once = [k for k, own in enumerate(self.stages) if own == stage and not self.varies[k]]
                writer.compute(once, [row], values)
                self._walk_row(stage, row.length, turns + edges, values)
            if per_row := [name for name in writer.stores if name not in self.item_walks]:
                with code.block("if live & (lane == 0)"):
                    writer.store(per_row, [row], values)
        return code.kernel(product(self.kept) * lanes)

    def _run_at(self, position: str, length: int, live: str | None = None) -> Run:
        self.code.locate(position, self.folded, self.item_walks)
        return Run(
            length, {name: [f"INDEX({name}_row + {name}_{position})"] for name in self.item_walks}, live
        )

    def _item(self, position: str, item: str, live: str | None = None) -> Run:
        vector = self.layout.vector
        self.code.add(f"{position} = {f'mad_INDEX({item}, {vector}, head)' if self.layout.lead else item}")
        return self._run_at(position, vector, live)

    def _turn(self, turn: int) -> Run:
        """Past the end of the row, it reads the first item."""
        item = self.code.let(f"mad_INDEX({turn}, lanes, lane)")
        live = self.code.let(f"{item} < end")
        return self._item(f"item{turn}", f"select({live}, {item}, INDEX(0))", live)

    def _edges(self, lead: View[Number]) -> list[Run]:
        """Sets `head` to the count of elements before the row's `vectors`."""
        code, vector = self.code, self.layout.vector
        code.add(
            f"head = INDEX(-({code.number('lead_first', self._first(lead) % vector)} + lead_row) & {vector - 1})",
            f"vectors = INDEX((length - head) >> {vector.bit_length() - 1})",
            f"edge = select(lane < head, lane, mad_INDEX(vectors, {vector}, lane))",
            "has_edge = live & (edge < length)",
            "edge = select(has_edge, edge, INDEX(0))",
        )
        return [self._run_at("edge", 1, "has_edge")]

    def _walk_row(self, stage: int, width: int, runs: list[Run], values: Values) -> None:
        """A reduction has `width` totals. `runs` are what the lane takes outside any loop."""
        code, writer, nodes = self.code, self.writer, self.writer.nodes
        folds = reductions(writer.body, stage + 1)
        stores = [
            name for name, k in writer.stores.items() if name in self.item_walks and self.stages[k] == stage
        ]
        if not folds and not stores:
            return
        starts = {k: start_of(nodes[k].function, nodes[k].dtype) for k in folds}
        totals = {k: [code.let(starts[k]) for _ in range(width)] for k in folds}

        def take(runs: list[Run], known: Values) -> None:
            writer.compute(
                [nodes[k].arguments[0] for k in folds] + [writer.stores[x] for x in stores], runs, known
            )
            for k in folds:
                for run, terms in spread(known[nodes[k].arguments[0]], runs):
                    for at, term in enumerate(terms):
                        counted = code.let(f"select({run.live}, {term}, {starts[k]})") if run.live else term
                        code.combine(totals[k][at % width], counted, nodes[k].function, nodes[k].dtype)
            writer.store(stores, runs, known)

        if not self.layout.held:
            with code.counting("step", "lane", "end", "lanes"):
                take([self._item("item", "step")], dict(values))
        if runs:
            take(runs, values if self.layout.held else dict(values))
        if folds:
            self._join_lanes(
                [(total, nodes[k].function, nodes[k].dtype) for k in folds for total in totals[k]]
            )
        values.update(totals)

    def _join_lanes(self, totals: list[tuple[str, str, str]]) -> None:
        """Leaves the row's totals in all its lanes: by shuffles within a warp, and shared memory between warps."""
        code = self.code
        code.add("gap = first_gap")
        with code.block(f"while (gap < end_gap) & (gap < {code.variant.geometry.warp})"):
            for total, function, dtype in totals:
                carrier = carrier_of(dtype)
                other = code.let(f"{computed_as(dtype)}(shuffle_{carrier}({carrier}({total}), gap))")
                code.combine(total, other, function, dtype)
            code.add("gap = INDEX(gap * 2)")
        with code.block("if gap < end_gap"):
            code.add("lowest = INDEX(thread & ~(end_gap - gap))")
            for total, function, dtype in totals:
                carrier = carrier_of(dtype)
                code.add(f"store_shared_{carrier}(thread, {carrier}({total}))", "barrier()")
                code.add(f"{total} = {start_of(function, dtype)}")
                with code.counting("peer", "0", "end_gap", "gap"):
                    other = code.let(f"{computed_as(dtype)}(load_shared_{carrier}(INDEX(lowest + peer)))")
                    code.combine(total, other, function, dtype)
                code.add("barrier()")
