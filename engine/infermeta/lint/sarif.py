"""Findings as SARIF results."""

from collections.abc import Callable

import infermeta
from infermeta.lint.findings import CODES, REMEDIES, Finding, source_lines
from infermeta.report.sarif import Kind, Result, sarif_log


def to_sarif(findings: list[Finding], command: Callable[[Finding], str | None]) -> dict[str, object]:
    """`command` gives the command that reproduces a finding, if there is one."""
    kinds = {code: Kind(meaning, REMEDIES[code]) for code, meaning in CODES.items()}
    return sarif_log(infermeta.__version__, kinds, [_result(one, command(one)) for one in findings])


def _result(finding: Finding, command: str | None) -> Result:
    file, line, column = finding.place
    lines = source_lines(file)
    # The line's text, unlike its number, stays the same when lines are added above.
    text = "".join(lines[line - 1 : line])
    message = finding.message if command is None else f"{finding.message}\n{command}"
    occurrence, end = lines[: line - 1].count(text) + 1, max(len(text), column) + 1
    return Result(finding.code, finding.severity, message, file, text, occurrence, line, column, end)
