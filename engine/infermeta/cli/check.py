"""infermeta check"""

import argparse

import infermeta
from infermeta.cli.output import plain, print_json, styled, table
from infermeta.errors import InputError
from infermeta.graph.report import Report
from infermeta.meta import Meta, parse_meta


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX model, a Paddle program or a YAML graph")
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="NAME=[DIMS]",
        help="pin or name an input's dims: 'x=[1,3,h,w]'",
    )
    parser.add_argument(
        "--assume", action="append", default=[], metavar="FACT", help="add a fact: 'seq <= 128'"
    )
    parser.add_argument(
        "--allow-empty", action="store_true", help="do not assume that input dims are at least 1"
    )
    parser.add_argument(
        "--grad", type=int, default=0, metavar="N", help="check the backward graph of order N"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT.onnx", help="write the ONNX model with its shapes filled in"
    )


def execute(arguments: argparse.Namespace) -> int:
    if arguments.output and arguments.grad:
        raise InputError("-o writes the model's own shapes, so it does not go with --grad")
    report = infermeta.check(
        infermeta.load(arguments.model),
        inputs=dict(map(_read_input, arguments.input)),
        assume=arguments.assume,
        allow_empty=arguments.allow_empty,
        grad=arguments.grad,
    )
    if arguments.output and report.ok:
        from infermeta.formats.onnx_writer import write_shapes

        write_shapes(arguments.model, arguments.output, report.values)
    if arguments.format == "json":
        print_json(report.to_json())
    else:
        print("\n".join(_lines(report)))
    return 0 if report.ok else 1


def _read_input(text: str) -> tuple[str, Meta]:
    name, equals, given = text.partition("=")
    if not equals or "[" not in given:
        raise InputError(f"--input {text}: write it like 'x=[1,3,h,w]'")
    return name.strip(), parse_meta(f"?{given}" if given.lstrip().startswith("[") else given)


def _lines(report: Report) -> list[str]:
    lines = [styled("ok", "green") if report.ok else styled(f"{len(report.errors)} errors", "red")]
    sections: dict[str, list[tuple[object, object]]] = {
        "inputs": list(report.inputs.items()),
        "outputs": [(name, report.values[name]) for name in report.outputs],
        "contract": [(guard, f"{guard.node} [{guard.check}]") for guard in report.constraints],
    }
    for title, rows in sections.items():
        lines += [styled(title, "bold"), *table(rows)] if rows else []
    for diagnostic in report.diagnostics:
        lines += [
            plain(f"{diagnostic.severity}: {diagnostic.message}"),
            *[plain(f"  {note}") for note in diagnostic.notes],
        ]
    return lines
