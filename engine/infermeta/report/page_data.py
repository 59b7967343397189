"""A report as the plain data that the page's script reads."""

import re
from collections.abc import Mapping, Sequence
from math import inf
from typing import Protocol

from infermeta.graph.costs import Costs
from infermeta.graph.report import Report, guard_json
from infermeta.language.evaluate.guards import Guard, show
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.state import DataSize
from infermeta.language.evaluate.tensor import Tensor
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, shape_text
from infermeta.report.costs import short_formula, step_formula
from infermeta.report.formula_table import FormulaTable
from infermeta.report.page_graph import MAX_ELEMENTS, GraphTable
from infermeta.report.summary import bounds_text, verdict, visible_data_sizes
from infermeta.support.dtypes import BITS
from infermeta.symbolic.conditions import Condition, all_of, at_most
from infermeta.symbolic.dims import Dim, Size, symbol
from infermeta.symbolic.unknown import UNKNOWN

Json = dict[str, object]
# A piece of text, with the position of its formula if typed sizes can turn it into a number.
Part = tuple[str, int | None]


class SolvedDim(Protocol):
    """The contract, solved for one dim. A field is None where the solver gave up."""

    least: int | None
    greatest: int | float | None
    step: int | None
    has_gaps: bool | None
    conditions: list[Condition]


def page_data(
    title: str,
    registry: Registry,
    report: Report,
    costs: Costs | None,
    ranges: Mapping[str, SolvedDim],
    hints: Sequence[str],
) -> Json:
    writer, graph = _Writer(report), GraphTable(registry, report.graph)
    metas: dict[tuple[str, str | None], tuple[int, AnyMeta | None]] = {}
    values = []
    for name in graph.values:
        meta = report.values.get(name)
        key = str(meta), writer.elements(meta)
        values.append([name, metas.setdefault(key, (len(metas), meta))[0]])
    example = report.example or {}
    return {
        "title": title,
        "ok": report.ok,
        "complete": report.complete,
        "verdict": verdict(report),
        "diagnostics": [
            {name: getattr(one, name) for name in ("severity", "node", "op", "values", "message", "notes")}
            for one in report.diagnostics
        ],
        "hints": list(hints),
        "unchecked": [
            {"message": writer.sentence(one.message), "nodes": one.nodes, "op": one.op}
            for one in report.unchecked
        ],
        "dims": [_dim(name, example.get(name), ranges.get(name)) for name in report.dims],
        # These two come first in the table of formulas, since the search for the nearest sizes evaluates it up to them.
        "assumptions": writer.assumptions(),
        "contract": writer.guards(report.constraints),
        "dataSizes": [writer.data_size(size) for size in visible_data_sizes(report) if writer.has(size.name)],
        "dataContract": writer.guards(report.data_constraints),
        "guards": writer.guards(report.guards),
        "costs": costs and writer.costs(costs),
        "metas": [writer.meta(meta) for _, meta in metas.values()],
        "values": values,
        "graphs": graph.graphs,
        "calls": list(graph.calls),
        "nodes": graph.nodes,
        "formulas": writer.formulas.entries,
    }


def _dim(name: str, example: int | None, solved: SolvedDim | None) -> Json:
    def number(size: float | None) -> str | None:
        return None if size is None or size == inf else str(int(size))

    entry: Json = {"name": name, "example": number(example)}
    if solved is None or solved.least is None or solved.greatest is None:
        return entry
    return entry | {
        "least": number(solved.least),
        "greatest": number(solved.greatest),
        "step": number(solved.step or 1),
        "hasGaps": solved.has_gaps,
        "tiedTo": sorted({other for condition in solved.conditions for other in condition.symbols} - {name}),
    }


class _Writer:
    """Writes what mentions sizes, and collects its formulas."""

    def __init__(self, report: Report) -> None:
        self.formulas = FormulaTable()
        self._report = report
        # After an error the check makes up names for what it cannot know. They are no sizes of the model.
        self._made_up = {size.name for size in report.data_sizes if not size.from_data and not report.ok}
        self._dims = frozenset(report.dims)

    def has(self, name: str) -> bool:
        return name not in self._made_up

    def sentence(self, text: str) -> str:
        return re.sub(r"\w+", lambda word: word[0] if self.has(word[0]) else "?", text)

    def _is_made_up(self, item: object) -> bool:
        return isinstance(item, Dim | Condition) and not self._made_up.isdisjoint(item.symbols)

    def _part(self, size: Size) -> Part:
        return ("?", None) if self._is_made_up(size) else (str(size), self.formulas.add(size))

    def _text(self, meta: AnyMeta) -> str:
        if isinstance(meta, OptionalMeta):
            return f"optional({self._text(meta.content)})"
        if isinstance(meta, MapMeta):
            one = f"map({self._text(meta.keys)} to {meta.values.dtype})"
            return one if meta.length is None else f"sequence({one}, length {self._part(meta.length)[0]})"
        if isinstance(meta, SequenceMeta):
            return f"sequence({self._text(meta.element)}, length {self._part(meta.length)[0]})"
        shape = None if meta.shape is None else [self._part(dim)[0] for dim in meta.shape]
        return f"{meta.dtype or '?'}{shape_text(shape)}"

    def meta(self, meta: AnyMeta | None) -> Json:
        """None is for a value in a sub-graph that the check did not go through."""
        if not isinstance(meta, Meta) or meta.shape is None:
            return {"text": "not reached" if meta is None else self._text(meta)}
        return {
            "text": self._text(meta),
            "dims": list(map(self._part, meta.shape)),
            "bits": BITS.get(meta.dtype or ""),
            "elements": self.elements(meta),
        }

    def elements(self, meta: AnyMeta | None) -> str | None:
        """Those of a small tensor, such as a shape, if the input sizes fix them all."""
        if not isinstance(meta, Meta) or not meta.value or len(meta.value) > MAX_ELEMENTS:
            return None
        for one in meta.value:
            if one is UNKNOWN or (isinstance(one, Dim | Condition) and not one.symbols <= self._dims):
                return None
        return shape_text(meta.value) if meta.shape else str(meta.value[0])

    def data_size(self, size: DataSize) -> Json:
        least, greatest = (None if self._is_made_up(end) else end for end in (size.least, size.greatest))
        name = symbol(size.name)
        bounds = all_of([least is None or at_most(least, name), greatest is None or at_most(name, greatest)])
        return {
            "name": size.name,
            "bounds": bounds_text(size._replace(least=least, greatest=greatest)),
            "formula": self.formulas.add(bounds) if isinstance(bounds, Condition) else None,
            "signed": not isinstance(least, int) or least < 0,
            "fromData": size.from_data,
            "node": size.site.node,
            "op": size.site.op,
        }

    def assumptions(self) -> list[Json]:
        not_empty = {at_most(1, symbol(name)): name for name in self._report.dims}
        granted = {one.condition: one for one in self._report.taken_for_granted}
        return [
            {
                "expr": str(one),
                "formula": self.formulas.add(one),
                "names": sorted(one.symbols),
                "notEmpty": not_empty.get(one),
                "dtype": granted[one].dtype if one in granted else None,
                "nodes": granted[one].nodes if one in granted else [],
            }
            for one in dict.fromkeys([*self._report.assumptions, *granted])
            if not self._is_made_up(one)
        ]

    def guards(self, guards: list[Guard]) -> list[Json]:
        return [
            {
                **guard_json(guard),
                "formula": self.formulas.add(guard.condition),
                "names": sorted(guard.condition.symbols),
                "reason": [part for item in guard.complaint.parts for part in self._quoted(item)],
            }
            for guard in guards
            if not self._is_made_up(guard.condition)
        ]

    def _quoted(self, item: object) -> list[Part]:
        """A part of a check's message, as `show` writes it."""
        if isinstance(item, Tensor):
            item = item.meta
        if isinstance(item, Meta) and item.shape is not None:
            return [(item.dtype or "?", None), *self._quoted(item.shape)]
        if isinstance(item, tuple) and len(item) <= MAX_ELEMENTS:
            inner = [part for one in item for part in [(", ", None), *self._quoted(one)]]
            return [("[", None), *inner[1:], ("]", None)]
        return [self._part(item) if isinstance(item, Dim) else (show(item), None)]

    def costs(self, costs: Costs) -> Json:
        def figure(sizes: list[Size]) -> Json:
            return {"expr": short_formula(sizes), "formulas": list(map(self.formulas.add, sizes))}

        return {
            "parameters": str(costs.parameters),
            "flops": figure([costs.flops]),
            "peak": figure(costs.peak_bytes) if costs.peak_bytes else None,
            "training": None
            if costs.optimizer_bytes is None or not costs.peak_bytes
            else {
                "optimizer": figure([costs.optimizer_bytes]),
                "step": figure(costs.step_bytes) | {"expr": step_formula(costs)},
            },
            "uncounted": costs.uncounted,
        }
