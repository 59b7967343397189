"""infermeta lint"""

import argparse
import os
import textwrap
from collections.abc import Iterable
from pathlib import Path

from infermeta.cli.output import plain, print_json, styled
from infermeta.explore.examination import Proof
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.loading import rule_files
from infermeta.language.registry import shipped
from infermeta.lint.findings import Coverage, Finding, infer_command, source_lines
from infermeta.lint.linter import lint_files
from infermeta.lint.sarif import to_sarif
from infermeta.lint.workers import process_count
from infermeta.support.errors import InputError
from infermeta.support.progress import Item, with_progress

FORMATS = ("text", "json", "sarif")
_MAX_NAMED = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="rule files or folders; by default the shipped rules"
    )
    parser.add_argument("--quick", action="store_true", help="only schema, unknown-name, type and example")
    parser.add_argument("--effort", type=int, default=1, metavar="N", help="spend N times as much on each op")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.effort < 1:
        raise InputError(f"--effort is 1 or more, not {arguments.effort}")
    files = rule_files(arguments.paths or [shipped.ROOT])
    report = lint_files(DEFAULT.copy(), files, arguments.quick, arguments.effort, process_count(), _progress)
    added = [path for path in (*arguments.rules, *arguments.paths) if not _is_shipped(path)]

    def command(finding: Finding) -> str | None:
        given = finding.counterexample
        return None if given is None else infer_command(finding.op or "", given, added)

    coverage = report.coverage
    if arguments.format == "sarif":
        print_json(to_sarif(report.findings, command))
    elif arguments.format == "json":
        summary = {
            "proved": coverage.proved,
            "searched": coverage.searched,
            "unexamined": coverage.unexamined,
            "proved_in_part": {
                op: {"rank": rank, "only_for": sorted(only_for)}
                for op, (rank, only_for) in coverage.proved_in_part.items()
            },
        }
        print_json({"findings": [_as_json(finding) for finding in report.findings], "summary": summary})
    else:
        blocks = [_as_text(finding, command(finding)) for finding in report.findings]
        print("\n\n".join([*blocks, "\n".join([_count(report.findings), *_summary(coverage)])]))
    return int(any(finding.severity == "error" for finding in report.findings))


def _is_shipped(path: str) -> bool:
    return Path(path).resolve().is_relative_to(Path(shipped.ROOT).resolve())


def _progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    return with_progress(items, "linting", total)


def _as_json(finding: Finding) -> dict[str, object]:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "op": finding.op,
        "file": finding.place.file,
        "line": finding.place.line,
        "column": finding.place.column,
        "message": finding.message,
        "counterexample": finding.counterexample,
    }


def _as_text(finding: Finding, command: str | None) -> str:
    file, line, column = finding.place
    shown = os.path.relpath(file) if Path(file).is_relative_to(Path.cwd()) else file
    label = styled(f"{finding.severity} [{finding.code}]", "red" if finding.severity == "error" else "yellow")
    lines = [f"{plain(shown)}:{line}:{column}: {label} {plain(finding.message)}"]
    if text := "".join(source_lines(file)[line - 1 : line]):
        margin = " " * len(plain(text[: column - 1]))
        lines += [f"{line:5} | {plain(text)}", f"      | {margin}{styled('^', 'bold')}"]
    return "\n".join(lines + ([f"      $ {plain(command)}"] if command else []))


def _count(findings: list[Finding]) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    counts = (("error", errors), ("warning", len(findings) - errors))
    return ", ".join(f"{n} {word}{'s' * (n > 1)}" for word, n in counts if n) or "no findings"


def _summary(coverage: Coverage) -> list[str]:
    proofs = {op: Proof(rank, frozenset()) for op, rank in coverage.proved.items()} | coverage.proved_in_part
    groups: dict[str, list[str]] = {}
    for op, (rank, only_for) in sorted(
        proofs.items(), key=lambda pair: (len(pair[1].only_for), -pair[1].rank)
    ):
        but = f", but only for {' and '.join(sorted(only_for))}" if only_for else ""
        groups.setdefault(f"shapes proved for all sizes up to rank {rank}{but}", []).append(op)
    groups["only searched"] = [op for op in coverage.searched if op not in proofs]
    groups["not examined"] = list(coverage.unexamined)
    lines = []
    for title, ops in groups.items():
        more = (
            f" and {len(ops) - _MAX_NAMED} more (--format json lists them)" if len(ops) > _MAX_NAMED else ""
        )
        if ops:
            lines += textwrap.wrap(
                plain(f"{title}: {', '.join(ops[:_MAX_NAMED])}{more}"), 110, subsequent_indent="  "
            )
    return lines
