"""The report as one HTML file. The model's names reach it only as JSON, which the page shows as text."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from string import Template

from infermeta.graph.costs import Costs, values_read
from infermeta.graph.model import all_nodes, port_names
from infermeta.graph.report import Report, guard_json
from infermeta.language.evaluate.guards import Guard
from infermeta.meta import AnyMeta, Meta
from infermeta.report.costs import short_formula
from infermeta.report.formula_table import FormulaTable
from infermeta.report.summary import bounds_text, verdict, visible_data_sizes
from infermeta.support.dtypes import BITS
from infermeta.support.files import output_file
from infermeta.symbolic.dims import Size

_SCRIPTS = ("formulas.js", "elements.js", "layout.js", "drawing.js", "table.js", "page.js")


def write_page(path: str, model: str, report: Report, costs: Costs | None) -> None:
    assets = files("infermeta.report") / "assets"
    style = (assets / "page.css").read_text("utf-8")
    script = "\n".join(['"use strict";', *[(assets / name).read_text("utf-8") for name in _SCRIPTS]])
    # Without a "<", nothing in the data can close its element.
    data = json.dumps(_data(Path(model).name, report, costs), separators=(",", ":")).replace("<", "\\u003c")
    page = Template((assets / "page.html").read_text("utf-8")).substitute(
        style=style, style_hash=_hash(style), script=script, script_hash=_hash(script), data=data
    )
    with output_file(path) as stream:
        stream.write(page.encode())


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _data(title: str, report: Report, costs: Costs | None) -> dict[str, object]:
    formulas = FormulaTable()
    positions = {name: at for at, name in enumerate(report.values)}
    kinds: dict[str, int] = {}
    metas: list[dict[str, object]] = []
    values = []
    for name, meta in report.values.items():
        if kinds.setdefault(text := str(meta), len(metas)) == len(metas):
            metas.append(_meta(formulas, meta))
        values.append([name, kinds[text]])

    def places(names: list[str]) -> list[int]:
        return [positions[name] for name in dict.fromkeys(names) if name in positions]

    def guard(one: Guard) -> dict[str, object]:
        return {**guard_json(one), "formula": formulas.add(one.condition)}

    def figure(sizes: list[Size]) -> dict[str, object] | None:
        return {"expr": short_formula(sizes), "formulas": list(map(formulas.add, sizes))} if sizes else None

    example = report.example or {}
    return {
        "title": title,
        "ok": report.ok,
        "verdict": verdict(report),
        "dims": [{"name": name, "example": str(example.get(name, 1))} for name in report.dims],
        "dataSizes": [
            {"name": size.name, "bounds": bounds_text(size)} for size in visible_data_sizes(report)
        ],
        "assumptions": [{"expr": str(one), "formula": formulas.add(one)} for one in report.assumptions],
        "contract": list(map(guard, report.constraints)),
        "dataContract": list(map(guard, report.data_constraints)),
        "diagnostics": [
            {"severity": one.severity, "node": one.node, "message": one.message, "notes": one.notes}
            for one in report.diagnostics
        ],
        "costs": costs
        and {
            "parameters": str(costs.parameters),
            "flops": figure([costs.flops]),
            "peak": figure(costs.peak_bytes),
            "uncounted": costs.uncounted,
        },
        "inputs": places(list(report.inputs)),
        "outputs": places(report.outputs),
        "metas": metas,
        "values": values,
        "nodes": [
            [node.name, node.op, places(values_read(node)), places(port_names(node.outputs))]
            for node in all_nodes(report.graph)
        ],
        "formulas": formulas.entries,
    }


def _meta(formulas: FormulaTable, meta: AnyMeta) -> dict[str, object]:
    if not isinstance(meta, Meta) or meta.shape is None:
        return {"text": str(meta), "dims": None}
    dims = [[str(dim), formulas.add(dim)] for dim in meta.shape]
    return {"text": str(meta), "dims": dims, "bits": BITS.get(meta.dtype or "")}
