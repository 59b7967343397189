"""Generates the kernel of a fused body.

The innermost loop is over `columns`. With no reduction, that is the last kept axis. A reduction *along rows*
makes it the last folded axis, and walks a row once for each stage of reductions. A reduction *across rows*
keeps it as the last kept axis, and adds whole rows into a row of totals. One *in lanes* does so for a vector
or two of totals at a time, through all its stages.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from infermeta.planner.launches import Body
from infermeta.support.dtypes import FLOATS
from infermeta_numba.cpu.source import Source
from infermeta_numba.shared.analysis import needed, reductions, stages_of, varying
from infermeta_numba.shared.formulas import MATH, computed_as, decoded, encoded, statements, stored_as
from infermeta_numba.shared.native.loader import vector_bytes
from infermeta_numba.shared.snippets import combining, start_of

# A float32 sum is moved into a float64 total this often, which bounds its error whatever its length.
SUM_BLOCK = 1024
_SHORT_BODY = 12
# The vectors that go through a long formula together. AVX has too few registers for more.
_INTERLEAVED = 2 if vector_bytes() == 32 else 4
# The rows that a reduction in lanes takes together.
LANES = min(2 * vector_bytes() // 4, 16)

_POLYNOMIALS = ("exp", "expm1", "log", "log1p", "sin", "cos", "erf", "tanh", "atan2", "sigmoid")
_CHEAP = ("floor", "ceil", "trunc")
COSTLY = frozenset((*MATH, "sigmoid", "power", "rsqrt", "remainder", "floor_divide")).difference(_CHEAP)


class Walk(NamedTuple):
    """How a kernel walks one operand. `stride`, over the columns, is 0, 1, 2 or None for any."""

    stride: int | None
    within_row: bool


def total_dtype(function: str, dtype: str) -> str:
    return "float64" if function == "sum" and dtype in FLOATS else dtype


@lru_cache(maxsize=4096)
def fused_source(
    body: Body, walks: tuple[Walk, ...], loops: int, across: bool, tuned: bool
) -> tuple[str, int]:
    """The source, and the rows of 8-byte scratch that it needs.

    Operands are the nodes that are read, in order, and then the stores. `loops` counts the folded axes other than the
    columns: the parameters are, for each, its size and every operand's stride.
    """
    writer = _Writer(body, walks, loops, tuned)
    if not tuned and not any(node.kind == "reduce" for node in body.nodes):
        writer.one_element()
        return writer.code.text_for_one_element(), 0
    with writer.code.rows():
        writer.across_rows() if across else writer.along_rows()
    return writer.code.text(), len(writer.kept_rows)


@lru_cache(maxsize=4096)
def source_in_lanes(body: Body, walks: tuple[Walk, ...]) -> tuple[str, int]:
    """The kernel's rows are the folded axis. Also how many values it keeps, each in 8 bytes a lane and a row."""
    writer = _LaneWriter(body, walks, 0, True)
    writer.in_lanes()
    return writer.code.text(), len(writer.places)


class _Writer:
    def __init__(self, body: Body, walks: tuple[Walk, ...], loops: int, tuned: bool) -> None:
        self.body, self.nodes, self.tuned = body, body.nodes, tuned
        self.walks = {f"x{number}": walk for number, walk in enumerate(walks)}
        self.loops = [f"for j{loop} in range(size{loop})" for loop in range(loops)]
        parameters = [
            f"{name}{loop}" for loop in range(loops) for name in ("size", *(x + "_by" for x in self.walks))
        ]
        names = list(self.walks)
        loads = [number for number, node in enumerate(body.nodes) if node.is_read]
        dtypes = ["uint8" if body.nodes[k].kind == "position" else body.nodes[k].dtype for k in loads]
        dtypes += [body.nodes[k].dtype for k in body.results]
        self.code = Source(dict(zip(names, dtypes, strict=True)), parameters, tuned)
        self.operands = dict(zip(loads, names, strict=False))
        self.stores = list(zip(names[-len(body.results) :], body.results, strict=True))
        self.kept_rows: dict[int, str] = {}
        self.varies = varying(
            body.nodes, [k for k, name in self.operands.items() if self.walks[name].within_row]
        )
        self.stage = stages_of(body)

    def one_element(self) -> None:
        self._compute([node for _, node in self.stores], set(), lambda name: "0")
        for name, node in self.stores:
            self.code.store(name, "0", f"v{node}")

    def along_rows(self) -> None:
        self._stages()
        for name, node in self.stores:
            if not self.walks[name].within_row:
                self.code.store(name, "0", f"v{node}")

    def _stages(self) -> None:
        known: set[int] = set()
        within = [(name, node) for name, node in self.stores if self.walks[name].within_row]
        last = max(self.stage)
        stages = [
            (
                reductions(self.body, stage + 1),
                [(name, node) for name, node in within if self.stage[node] == stage],
            )
            for stage in range(last + 1)
        ]
        wanted = [
            [self.nodes[k].arguments[0] for k in folds] + [k for _, k in stores] for folds, stores in stages
        ]
        for stage, (folds, stores) in enumerate(stages):
            self._once(
                [k for k in range(len(self.nodes)) if not self.varies[k] and self.stage[k] == stage], known
            )
            if folds or stores:
                later = needed(self.nodes, chain(*wanted[stage + 1 :]), known, self.kept_rows)
                self._walk_row(folds, stores, wanted[stage], known, later)
                known.update(folds)

    def _once(self, nodes: list[int], known: set[int]) -> None:
        """Computes what is the same throughout a row."""
        self._compute(nodes, known, lambda name: "0")

    def _walk_row(
        self,
        folds: list[int],
        stores: list[tuple[str, int]],
        wanted: list[int],
        known: set[int],
        later: set[int],
    ) -> None:
        code = self.code
        sums = [k for k in folds if self.nodes[k].function == "sum" and self.nodes[k].dtype in FLOATS]
        blocked = [k for k in sums if self.tuned and self.nodes[k].dtype != "float64"]
        extremes = [
            k for k in folds if self.nodes[k].function in ("max", "min") and self.nodes[k].dtype in FLOATS
        ]
        code.add(*(f"total{k} = {self._start(k)}" for k in folds), *(f"nans{k} = int32(0)" for k in extremes))
        blocks = [f"for first in range(0, columns, {SUM_BLOCK})"] if blocked else []
        first, end = ("first", f"min(first + {SUM_BLOCK}, columns)") if blocked else ("0", "columns")
        kept_before = self.kept_rows
        with code.block(*self.loops, *blocks):
            code.add(*(f"part{k} = float32(0)" for k in blocked))
            for span, hint in self._spans(first, end, wanted, known, bool(folds)):
                self.kept_rows = dict(kept_before)
                with code.block(f"for column in range({span})"):
                    computed = self._compute(wanted, set(known), self._index)
                    for k in folds:
                        self._fold(k, k in sums, k in blocked, k in extremes)
                    for name, node in stores:
                        code.store(name, self._index(name), f"v{node}")
                    for k in computed:
                        if k in later and self.nodes[k].function in COSTLY and not self.loops:
                            self._keep(k, self.nodes[k].dtype, f"v{k}")
                    code.add(hint)
            code.add(*(f"total{k} += float64(part{k})" for k in blocked))
        code.add(*(f"v{k} = {computed_as(self.nodes[k].dtype)}(total{k})" for k in folds))
        code.add(
            *(f"v{k} = select(nans{k} != 0, {computed_as(self.nodes[k].dtype)}(nan), v{k})" for k in extremes)
        )

    def _fold(self, k: int, is_sum: bool, is_blocked: bool, is_extreme: bool) -> None:
        term = f"v{self.nodes[k].arguments[0]}"
        if is_sum:
            total = f"part{k}" if is_blocked else f"total{k}"
            self.code.add(f"{total} = add_in_any_order({total}, {term})")
        elif is_extreme:
            self.code.add(f"total{k} = {self.nodes[k].function}_of_numbers(total{k}, {term})")
            self.code.add(f"nans{k} = int32(nans{k} | int32({term} != {term}))")
        else:
            self._combine(k, term)

    def _spans(
        self, first: str, end: str, wanted: list[int], known: set[int], reduces: bool
    ) -> list[tuple[str, str]]:
        """The range of each loop over some columns, and its hint to LLVM.

        Whole vectors have a loop of their own where the mask would count, and the body is cheap to compile twice.
        """
        nodes = [
            self.nodes[k]
            for k in needed(self.nodes, wanted, known, self.kept_rows)
            if k not in self.kept_rows
        ]
        is_long = any(node.function in _POLYNOMIALS and node.dtype != "float64" for node in nodes)
        if not self.tuned:
            return [(f"{first}, {end}", "")]
        # A short reduction waits on its own total, unless LLVM is left to keep several.
        if not self._masks() or (reduces and not is_long):
            return [(f"{first}, {end}", f"interleave({_INTERLEAVED})" if is_long else "")]
        if len(nodes) > _SHORT_BODY or (not reduces and any(node.function in COSTLY for node in nodes)):
            return [(f"{first}, {end}", "mask_tail()")]
        return [(f"{first}, {end} & -16", "one_vector(16)"), (f"{end} & -16, {end}", "mask_tail()")]

    def _masks(self) -> bool:
        return vector_bytes() == 64 and all(walk.stride in (0, 1) for walk in self.walks.values())

    def across_rows(self) -> None:
        code, folds = self.code, reductions(self.body, 1)
        columns = "for column in range(columns)"
        within = [(name, node) for name, node in self.stores if self.walks[name].within_row]
        with code.block(columns):
            for k in folds:
                self._keep(k, self._total_dtype(k), self._start(k))
        with code.block(*self.loops, columns):
            self._compute(
                [self.nodes[k].arguments[0] for k in folds] + [k for _, k in within], set(), self._index
            )
            for k in folds:
                code.add(f"total{k} = {self.kept_rows[k]}")
                self._combine(k, f"{computed_as(self._total_dtype(k))}(v{self.nodes[k].arguments[0]})")
                self._keep(k, self._total_dtype(k), f"total{k}")
            for name, node in within:
                code.store(name, self._index(name), f"v{node}")
            code.add("mask_tail()" if self.tuned and self._masks() else "")
        rest = [store for store in self.stores if store not in within]
        with code.block(columns):
            code.add(*(f"v{k} = {computed_as(self.nodes[k].dtype)}({self.kept_rows[k]})" for k in folds))
            self._compute([node for _, node in rest], set(folds), self._column)
            for name, node in rest:
                code.store(name, self._column(name), f"v{node}")

    def _total_dtype(self, fold: int) -> str:
        return total_dtype(self.nodes[fold].function, self.nodes[fold].dtype)

    def _start(self, fold: int) -> str:
        node = self.nodes[fold]
        return start_of(node.function, node.dtype, self._total_dtype(fold))

    def _combine(self, fold: int, term: str) -> None:
        total, dtype = f"total{fold}", self._total_dtype(fold)
        self.code.add(*combining(total, self.nodes[fold].function, total, term, dtype))

    def _keep(self, node: int, dtype: str, value: str) -> None:
        """Saves a value in a row of scratch, from which `kept_rows[node]` reads it back."""
        dtype = "bool" if dtype == "bool" else computed_as(dtype)
        number = list(self.kept_rows).index(node) if node in self.kept_rows else len(self.kept_rows)
        place = f"_{stored_as(dtype)}_kept{node}(scratch + {8 * number} * columns, column"
        self.kept_rows[node] = decoded(f"load{place})", dtype)
        self.code.add(f"store{place}, {encoded(value, dtype)})")

    def _column(self, name: str) -> str:
        return {0: "0", 1: "column", 2: "2 * column", None: f"column * {name}_column"}[
            self.walks[name].stride
        ]

    def _index(self, name: str) -> str:
        loops = range(len(self.loops)) if self.walks[name].within_row else ()
        return " + ".join([*(f"j{loop} * {name}_by{loop}" for loop in loops), self._column(name)])

    def _compute(self, wanted: Iterable[int], known: set[int], index: Callable[[str], str]) -> list[int]:
        """Writes what `wanted` needs beyond the `known` nodes, and returns the maps among that."""
        computed = []
        for k in sorted(needed(self.nodes, wanted, known, self.kept_rows)):
            node = self.nodes[k]
            known.add(k)
            if node.kind == "position":
                self.code.add(f"v{k} = {self.operands[k]} + {index(self.operands[k])}")
            elif k in self.operands:
                self.code.add(f"v{k} = {self.code.load(self.operands[k], index(self.operands[k]))}")
            elif k in self.kept_rows:
                self.code.add(f"v{k} = {self.kept_rows[k]}")
            elif node.function == "sigmoid" and computed_as(node.dtype) == "float32":
                self.code.add(f"v{k} = sigmoid(v{node.arguments[0]})")
                computed.append(k)
            else:
                operands, source = (
                    [f"v{each}" for each in node.arguments],
                    self.nodes[node.arguments[-1]].dtype,
                )
                self.code.add(*statements(f"v{k}", node.function, operands, source, node.dtype))
                computed.append(k)
        return computed


class _LaneWriter(_Writer):
    """Every statement stands in a loop over the lanes, which LLVM makes a vector or two of.

    What lasts from one such loop to the next goes through scratch, from which LLVM takes it into registers again.
    """

    def in_lanes(self) -> None:
        self.places: dict[str, int] = {}
        self.code.add(*(f"{name} = {name}_start" for name in self.walks))
        with self.code.block(f"for first in range(0, columns, {LANES})"):
            self._stages()
            if once := [(name, node) for name, node in self.stores if not self.walks[name].within_row]:
                with self._for_lanes():
                    self._compute([node for _, node in once], set(), self._index)
                    for name, node in once:
                        self.code.store(name, self._index(name), f"v{node}")

    @contextmanager
    def _for_lanes(self) -> Iterator[None]:
        with self.code.block(f"for lane in range({LANES})"):
            yield
            self.code.add(f"one_vector({LANES})")

    def _place(self, name: str, dtype: str, index: str) -> str:
        number = self.places.setdefault(name, len(self.places))
        start = f"scratch + {8 * LANES * number} * (rows + 1)"
        return f"_{stored_as(dtype)}_{name}({start}, {index}"

    def _save(self, name: str, dtype: str, value: str, index: str = "lane") -> str:
        """Gives the expression that reads it back."""
        dtype = "bool" if dtype == "bool" else computed_as(dtype)
        place = self._place(name, dtype, index)
        self.code.add(f"store{place}, {encoded(value, dtype)})")
        return decoded(f"load{place})", dtype)

    def _index(self, name: str) -> str:
        column = {0: "0", 1: "first + lane", None: f"(first + lane) * {name}_column"}[self.walks[name].stride]
        return f"row * {name}_row + {column}" if self.walks[name].within_row else column

    def _once(self, nodes: list[int], known: set[int]) -> None:
        if maps := [k for k in nodes if self.nodes[k].kind == "map"]:
            with self._for_lanes():
                self._compute(maps, set(), self._index)
                for k in maps:
                    self.kept_rows[k] = self._save(f"once{k}", self.nodes[k].dtype, f"v{k}")

    def _walk_row(
        self,
        folds: list[int],
        stores: list[tuple[str, int]],
        wanted: list[int],
        known: set[int],
        later: set[int],
    ) -> None:
        code, nodes = self.code, self.nodes
        starts = {k: start_of(nodes[k].function, nodes[k].dtype) for k in folds}
        if folds:
            with self._for_lanes():
                totals = {k: self._save(f"total{k}", nodes[k].dtype, starts[k]) for k in folds}
        with code.block("for row in range(rows)"), self._for_lanes():
            computed = self._compute(wanted, set(), self._index)
            for k in folds:
                code.add(f"total{k} = {totals[k]}")
                code.add(
                    *combining(
                        f"total{k}",
                        nodes[k].function,
                        f"total{k}",
                        f"v{nodes[k].arguments[0]}",
                        nodes[k].dtype,
                    )
                )
                self._save(f"total{k}", nodes[k].dtype, f"total{k}")
            for name, node in stores:
                code.store(name, self._index(name), f"v{node}")
            for k in computed:
                if k in later and nodes[k].function in COSTLY:
                    self.kept_rows[k] = self._save(
                        f"kept{k}", nodes[k].dtype, f"v{k}", f"row * {LANES} + lane"
                    )
        self.kept_rows.update({k: totals[k] for k in folds})
