"""infermeta check"""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import infermeta
from infermeta.cli.arguments import add_model, refuse_to_overwrite
from infermeta.cli.model_options import add_input_options, checked, nearest_to_pins
from infermeta.cli.output import plain, print_json, remark, sections, styled, table
from infermeta.formats.recognise import find_model
from infermeta.graph.costs import Costs, costs_of
from infermeta.graph.report import Report, meta_json
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import AnyMeta, Meta, meta_text
from infermeta.report.costs import counted
from infermeta.report.selection import find_value, select, why
from infermeta.report.summary import Summary, summarise, verdict
from infermeta.support.errors import InputError

FORMATS = ("text", "json", "sarif")
_MAX_ELEMENTS_SHOWN = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_input_options(parser)
    add = parser.add_argument
    add("--strict", action="store_true", help="end with status 1 for a warning or a partial check too")
    add("--grad", type=int, default=0, metavar="N", help="check the backward graph of order N")
    add("--values", metavar="PATTERN", help="list the values whose names match: 'attention', '*'")
    add("--why", metavar="VALUE", help="trace where each dim of a value came from")
    add("--html", metavar="REPORT.html", help="write the report as a page that works offline")
    add("-o", "--output", metavar="OUT.onnx", help="write the ONNX model with its shapes filled in")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.output and arguments.grad:
        raise InputError("-o writes the model's own shapes, so it does not go with --grad")
    refuse_to_overwrite(arguments.html, arguments.model)
    graph = infermeta.load(arguments.model)
    report = checked(graph, arguments, arguments.grad)
    pins = None if report.ok or arguments.grad else nearest_to_pins(graph, arguments)
    hints = [] if pins is None else pins.texts
    chosen = None if arguments.values is None else select(report, arguments.values)
    traced = None if arguments.why is None else find_value(report, arguments.why)
    costs = costs_of(DEFAULT, report) if report.ok else None
    _write_files(arguments, report, costs, hints)
    if arguments.format == "json":
        refused = [] if pins is None else list(map(asdict, pins.refusals))
        print_json(_as_json(report, costs, chosen, traced) | {"refused": refused})
    elif arguments.format == "sarif":
        from infermeta.report.alerts import report_sarif

        file = str(find_model(Path(arguments.model)))
        print_json(report_sarif(infermeta.__version__, file, report, hints))
    elif chosen is None and traced is None:
        print("\n".join(_summary_lines(summarise(report, costs), _colour(report))))
        for text in hints:
            print(styled("hint:", "bold"), plain(text))
    else:
        lines = table([(name, _with_elements(report.values[name])) for name in chosen or ()], indent="")
        print("\n".join([*lines, *(() if traced is None else _why_lines(report, traced))]))
        if report.diagnostics or not report.complete:
            remark(f"{verdict(report)}; check without --values and --why to read more")
    if arguments.output and not report.ok:
        remark(f"{arguments.output} was not written, as the model has errors")
    is_clean = report.complete and not report.diagnostics
    return 0 if (is_clean if arguments.strict else report.ok) else 1


def _write_files(
    arguments: argparse.Namespace, report: Report, costs: Costs | None, hints: list[str]
) -> None:
    if arguments.output and report.ok:
        from infermeta.formats.onnx.writer import write_shapes

        write_shapes(arguments.model, arguments.output, report.values)
    if arguments.html is not None:
        from infermeta.report.page import write_page
        from infermeta.report.page_data import page_data

        # An example shows that there are sizes to solve for.
        ranges = infermeta.solve(report).ranges() if report.ok and report.example else {}
        write_page(
            arguments.html, page_data(Path(arguments.model).name, DEFAULT, report, costs, ranges, hints)
        )


def _as_json(
    report: Report, costs: Costs | None, chosen: list[str] | None, traced: str | None
) -> dict[str, object]:
    content = {**report.to_json(), "costs": costs and costs.to_json(report.example)}
    if chosen is not None:
        content["values"] = {name: meta_json(report.values[name]) for name in chosen}
    if traced is not None:
        content["why"] = {"value": traced, "axes": why(report, traced)}
    return content


def _colour(report: Report) -> str:
    return "red" if not report.ok else "green" if report.complete else "yellow"


def _summary_lines(summary: Summary, colour: str) -> Iterator[str]:
    yield styled(summary.verdict, colour)
    yield from sections(summary.sections)
    for severity, message, notes in summary.diagnostics:
        yield f"{styled(f'{severity}:', 'red' if severity == 'error' else 'yellow')} {plain(message)}"
        yield from (f"  {plain(note)}" for note in notes)
    if not summary.is_whole:
        yield styled("This is a summary; --format json and --html hold everything.", "dim")


def _with_elements(meta: AnyMeta) -> str:
    if isinstance(meta, Meta) and len(meta.value or ()) <= _MAX_ELEMENTS_SHOWN:
        return meta_text(meta)
    return str(meta)


def _why_lines(report: Report, name: str) -> Iterator[str]:
    yield f"{styled(name, 'bold')}  {plain(report.values[name])}"
    rows = []
    for axis in why(report, name):
        for at, step in enumerate(axis["steps"]):
            passed = f", unchanged through {counted(len(step['through']), 'node')}" * bool(step["through"])
            rows.append(("" if at else f"axis {axis['axis']}", step["size"], f"from {step['from']}{passed}"))
    yield from table(rows) or ["  it has no dims to trace"]
