"""Findings as SARIF 2.1.0, with the fields that GitHub's code scanning also asks for."""

from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote

import infermeta
from infermeta.lint.findings import CODES, REMEDIES, Finding, source_lines


def to_sarif(findings: list[Finding], command: Callable[[Finding], str | None]) -> dict[str, object]:
    """`command` gives the command that reproduces a finding, if there is one."""
    driver = {"name": "infermeta", "version": infermeta.__version__, "rules": list(map(_rule, CODES))}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [_result(f, command(f)) for f in findings]}],
    }


def _rule(code: str) -> dict[str, object]:
    meaning, remedy = CODES[code], REMEDIES[code]
    return {
        "id": code,
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": f"{meaning} {remedy}"},
        "help": {"text": remedy},
    }


def _result(finding: Finding, command: str | None) -> dict[str, object]:
    file, line, column = finding.place
    path, here = Path(file).absolute(), Path.cwd()
    uri = quote(path.relative_to(here).as_posix()) if path.is_relative_to(here) else path.as_uri()
    lines = source_lines(file)
    text = "".join(lines[line - 1 : line])
    # The end is one past the last character.
    region = {
        "startLine": line,
        "startColumn": column,
        "endLine": line,
        "endColumn": max(len(text), column) + 1,
    }
    # It stays the same when lines are added above, so that an alert is not raised twice.
    fingerprint = f"{blake2b(text.encode(), digest_size=8).hexdigest()}:{lines[: line - 1].count(text) + 1}"
    return {
        "ruleId": finding.code,
        "ruleIndex": list(CODES).index(finding.code),
        "level": finding.severity,
        "message": {"text": finding.message if command is None else f"{finding.message}\n{command}"},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
