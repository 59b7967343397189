"""A report cut down to one screen, however large the model is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from infermeta.graph.costs import Costs, greatest_at
from infermeta.graph.model import all_nodes
from infermeta.graph.report import Diagnostic, Granted, Report, Unchecked
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.state import DataSize
from infermeta.meta import AnyMeta, symbols_of_shapes
from infermeta.report.costs import abbreviated, counted, short_formula, step_formula
from infermeta.symbolic.dims import Size, symbols_of

Row = tuple[str, ...]

_MAX_PORTS = 5
_MAX_CONTRACT = 6
_MAX_DATA = 3
_MAX_ERRORS = 3
_MAX_WARNINGS = 2
_MAX_NOTES = 4
_NAMES_WIDTH = 24
_LINE_WIDTH = 100
_FORMULA_WIDTH = 160
_MESSAGE_WIDTH = 400


class Summary(NamedTuple):
    """`diagnostics` hold a severity, a message and notes. `is_whole` is false when anything was left out."""

    verdict: str
    sections: dict[str, list[Row]]
    diagnostics: list[tuple[str, str, list[str]]]
    is_whole: bool


def verdict(report: Report) -> str:
    errors = len(report.errors)
    warnings = len(report.diagnostics) - errors
    parts = [counted(errors, "error") if errors else "ok" if report.complete else "partial"]
    parts += [counted(warnings, "warning")] * bool(warnings)
    passed_over = len({node for entry in report.unchecked for node in entry.nodes})
    extent = [counted(len(all_nodes(report.graph)), "node")]
    extent += [f"{passed_over:,} not fully checked"] * bool(passed_over)
    return f"{', '.join(parts)} ({', '.join(extent)})"


def untold(report: Report) -> list[Unchecked]:
    """What was passed over, if no warning tells of it. After an error, most of that only follows from it."""
    warned = {diagnostic.code for diagnostic in report.diagnostics}
    return [entry for entry in report.unchecked if entry.reason not in warned] if report.ok else []


def summarise(report: Report, costs: Costs | None) -> Summary:
    cutter = _Cutter()
    outputs = {name: report.values[name] for name in report.outputs}
    granted = {one.condition for one in report.taken_for_granted}
    sections = {
        "inputs": cutter.ports(report.inputs),
        "defaults": [(*row, "as stored; --input frees one") for row in cutter.line(report.graph.defaults)],
        "outputs": cutter.ports(outputs),
        "assumes": cutter.line(str(one) for one in report.assumptions if one not in granted)
        + cutter.granted(report.taken_for_granted),
        "contract": cutter.rows([cutter.guard(guard) for guard in report.constraints], _MAX_CONTRACT),
    }
    if report.ok:
        no_condition = "any sizes" if report.complete else "none found in what was checked"
        sections["contract"] = sections["contract"] or [(no_condition,)] * bool(report.dims)
        example = [f"{name} = {size}" for name, size in (report.example or {}).items()]
        sections["example"] = cutter.line(example) if report.example is not None else [("none found",)]
        sizes = visible_data_sizes(report)
        for title, from_data in (("from data", True), ("no formula", False)):
            rows = [cutter.data_size(size) for size in sizes if size.from_data == from_data]
            sections[title] = cutter.rows(rows, _MAX_DATA)
        sections["data needs"] = cutter.rows(list(map(cutter.guard, report.data_constraints)), _MAX_DATA)
    sections["unchecked"] = cutter.rows(list(map(cutter.unchecked, untold(report))), _MAX_DATA)
    if costs is not None:
        sections["parameters"] = [(f"{costs.parameters:,}",)]
        more = "at least " * bool(costs.uncounted)
        sections["FLOPs"] = [(more + cutter.figure([costs.flops], report, ""),)]
        if costs.peak_bytes and costs.optimizer_bytes is not None:
            sections["step bytes"] = [
                ("parameters", abbreviated(costs.weight_bytes - costs.optimizer_bytes, "B")),
                ("optimizer state", abbreviated(costs.optimizer_bytes, "B")),
                ("activations, gradients", more + cutter.figure(costs.peak_bytes, report, "B")),
                ("peak of all", more + cutter.figure(costs.step_bytes, report, "B", step_formula(costs))),
            ]
        elif costs.peak_bytes:
            sections["peak bytes"] = [(more + cutter.figure(costs.peak_bytes, report, "B"),)]
        sections["uncounted"] = cutter.line(costs.uncounted)
    warnings = [diagnostic for diagnostic in report.diagnostics if diagnostic.severity == "warning"]
    diagnostics = cutter.diagnostics(report.errors, _MAX_ERRORS) + cutter.diagnostics(warnings, _MAX_WARNINGS)
    shown = {title: rows for title, rows in sections.items() if rows}
    return Summary(verdict(report), shown, diagnostics, cutter.is_whole)


def visible_data_sizes(report: Report) -> list[DataSize]:
    """Those that a shape or a guard mentions, the outputs' first. The rest name elements on the way to them."""
    if not report.data_sizes:
        return []
    shown = symbols_of_shapes([report.values[name] for name in report.outputs])
    used = symbols_of_shapes(report.values.values()).union(
        *[g.condition.symbols for g in report.data_constraints]
    )
    if report.walked:
        # The number of a loop's turns, which the costs mention.
        used = used.union(*map(symbols_of, report.rule_sizes.values()))
    return sorted((s for s in report.data_sizes if s.name in used), key=lambda size: size.name not in shown)


def bounds_text(size: DataSize) -> str:
    low = "" if size.least is None else f"{size.least} <= "
    high = "" if size.greatest is None else f" <= {size.greatest}"
    return low + size.name + high


class _Cutter:
    """Shortens things, and remembers whether it had to."""

    def __init__(self) -> None:
        self.is_whole = True

    def text(self, text: object, width: int) -> str:
        whole = str(text)
        if len(whole) <= width:
            return whole
        self.is_whole = False
        return f"{whole[: width * 2 // 3]} ... {whole[-(width // 3) :]}"

    def listing(self, items: Sequence[str], width: int) -> str:
        count, used = 1, len(items[0])
        while count < len(items) and (used := used + 2 + len(items[count])) <= width:
            count += 1
        self.is_whole &= count == len(items)
        more = f" and {len(items) - count:,} more" if count < len(items) else ""
        return self.text(", ".join(items[:count]), _LINE_WIDTH) + more

    def line(self, items: Iterable[str]) -> list[Row]:
        listed = list(items)
        return [(self.listing(listed, _LINE_WIDTH),)] if listed else []

    def rows(self, rows: list[Row], limit: int) -> list[Row]:
        if len(rows) <= limit:
            return rows
        self.is_whole = False
        return [*rows[: limit - 1], (f"and {len(rows) - limit + 1:,} more",)]

    def ports(self, metas: Mapping[str, AnyMeta]) -> list[Row]:
        """Where there are many, those of one shape share a row."""
        groups: dict[object, list[str]] = {}
        for name, meta in metas.items():
            groups.setdefault(name if len(metas) <= _MAX_PORTS else str(meta), []).append(name)
        listed = list(groups.values())
        shown = listed if len(listed) <= _MAX_PORTS else listed[: _MAX_PORTS - 1]
        rows: list[Row] = [
            (self.listing(names, _NAMES_WIDTH), self.text(metas[names[0]], _FORMULA_WIDTH)) for names in shown
        ]
        rest = len(metas) - sum(map(len, shown))
        self.is_whole &= not rest
        return rows + [(f"and {rest:,} more",)] * bool(rest)

    def guard(self, guard: Guard) -> Row:
        place = f"{self.text(guard.node, _LINE_WIDTH)} [{guard.check}]"
        others = len(guard.nodes) - 1
        return self.text(guard, _FORMULA_WIDTH), place + f" and {others:,} more" * (others > 0)

    def granted(self, limits: list[Granted]) -> list[Row]:
        by_dtype: dict[str, list[str]] = {}
        for limit in limits:
            by_dtype.setdefault(limit.dtype, []).append(str(limit.condition))
        return [
            (f"{self.listing(texts, _LINE_WIDTH)}  (to fit in {dtype})",) for dtype, texts in by_dtype.items()
        ]

    def unchecked(self, entry: Unchecked) -> Row:
        place = f"{self.listing(entry.nodes, _NAMES_WIDTH)}: " if entry.nodes else ""
        return (place + self.text(entry.message, _FORMULA_WIDTH),)

    def data_size(self, size: DataSize) -> Row:
        bounds = self.text(bounds_text(size), _FORMULA_WIDTH)
        return (bounds, f"{size.site.node} ({size.site.op})") if size.site.node else (bounds,)

    def figure(self, sizes: list[Size], report: Report, unit: str, formula: str = "") -> str:
        value = greatest_at(sizes, report.example)
        if all(isinstance(size, int) for size in sizes):
            return abbreviated(value or 0, unit)
        at_example = "" if value is None else f"  ({abbreviated(value, unit)} at the example)"
        return self.text(formula or short_formula(sizes), _FORMULA_WIDTH) + at_example

    def diagnostics(self, diagnostics: list[Diagnostic], limit: int) -> list[tuple[str, str, list[str]]]:
        """One stands for all that fail the same check of the same op, as in the layers of a model."""
        kinds: dict[object, list[Diagnostic]] = {}
        for diagnostic in diagnostics:
            key = id(diagnostic) if len(diagnostics) <= limit else (diagnostic.op, diagnostic.code)
            kinds.setdefault(key, []).append(diagnostic)
        shown = []
        for first, *alike in list(kinds.values())[:limit]:
            notes = first.notes if len(kinds) == 1 else first.notes[: _MAX_NOTES - bool(alike)]
            self.is_whole &= notes == first.notes and not alike
            notes = [self.text(note, 2 * _LINE_WIDTH) for note in notes]
            if alike:
                notes.append(f"likewise at {self.listing([str(one.node) for one in alike], _LINE_WIDTH)}")
            shown.append((str(first.severity), self.text(first.message, _MESSAGE_WIDTH), notes))
        if rest := [one for kind in list(kinds.values())[limit:] for one in kind]:
            self.is_whole = False
            nodes = self.listing([one.node or one.code for one in rest], _LINE_WIDTH)
            shown.append((rest[0].severity, f"{len(rest):,} more, at {nodes}", []))
        return shown
