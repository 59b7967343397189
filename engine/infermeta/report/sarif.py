"""Writes SARIF 2.1.0, with the fields that GitHub's code scanning also asks for. `check` and `lint` share it."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote


class Kind(NamedTuple):
    """What SARIF calls a rule."""

    meaning: str
    remedy: str


class Result(NamedTuple):
    """`identity` and `occurrence` stay the same from one run to the next, so that an alert is not raised twice."""

    code: str
    level: str
    message: str
    file: str
    identity: str
    occurrence: int = 1
    line: int = 1
    column: int = 1
    # One past the last character.
    end_column: int = 2
    node: str | None = None


def sarif_log(version: str, kinds: Mapping[str, Kind], results: Sequence[Result]) -> dict[str, object]:
    rules = [
        {
            "id": code,
            "shortDescription": {"text": meaning},
            "fullDescription": {"text": f"{meaning} {remedy}"},
            "help": {"text": remedy},
        }
        for code, (meaning, remedy) in kinds.items()
    ]
    tool = {"driver": {"name": "infermeta", "version": version, "rules": rules}}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": tool, "results": [_result(one, list(kinds).index(one.code)) for one in results]}],
    }


def _result(result: Result, rule_index: int) -> dict[str, object]:
    path, here = Path(result.file).absolute(), Path.cwd()
    relative = path.relative_to(here).as_posix() if path.is_relative_to(here) else None
    uri = path.as_uri() if relative is None else quote(relative, errors="surrogateescape")
    region = {
        "startLine": result.line,
        "startColumn": result.column,
        "endLine": result.line,
        "endColumn": result.end_column,
    }
    location: dict[str, object] = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    if result.node is not None:
        location["logicalLocations"] = [{"name": result.node}]
    digest = blake2b(result.identity.encode(errors="backslashreplace"), digest_size=8).hexdigest()
    return {
        "ruleId": result.code,
        "ruleIndex": rule_index,
        "level": result.level,
        "message": {"text": result.message},
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{result.occurrence}"},
    }
