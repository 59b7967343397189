"""Findings as SARIF 2.1.0, which code review tools read."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import infermeta
from infermeta.lint.findings import CODES, Finding


def to_sarif(findings: list[Finding], command: Callable[[Finding], str | None]) -> dict[str, object]:
    """`command` gives the command that reproduces a finding, if there is one."""
    rules = [{"id": code, "shortDescription": {"text": text}} for code, text in CODES.items()]
    driver = {"name": "infermeta", "version": infermeta.__version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [_result(f, command(f)) for f in findings]}],
    }


def _result(finding: Finding, command: str | None) -> dict[str, object]:
    path, here = Path(finding.place.file).absolute(), Path.cwd()
    uri = quote(path.relative_to(here).as_posix()) if path.is_relative_to(here) else path.as_uri()
    region = {"startLine": finding.place.line, "startColumn": finding.place.column}
    return {
        "ruleId": finding.code,
        "ruleIndex": list(CODES).index(finding.code),
        "level": finding.severity,
        "message": {"text": finding.message if command is None else f"{finding.message}\n{command}"},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }
