"""Writes the op reference and the JSON Schemas from the rules and the pydantic models. `make docs` runs it."""

import json
from pathlib import Path

from pydantic import BaseModel

from infermeta.formats.yaml.schema import GraphFile
from infermeta.language.evaluate.rule import Registry
from infermeta.language.syntax.schema import RuleFile
from infermeta.report.reference import summary

ROOT = Path(__file__).parent.parent
NOTICE = "<!-- Generated from the rules by `make docs`. -->"


def generated_files() -> dict[str, str]:
    """The text of each, by its path in the repository."""
    registry = Registry()
    ops = {
        dialect: [summary(registry, name) for name in registry.names("ops", dialect)]
        for dialect in registry.dialects()
    }
    return {
        "docs/ops/README.md": _index(ops),
        **{f"docs/ops/{dialect}.md": _page(dialect, listed) for dialect, listed in ops.items()},
        "schemas/rules.schema.json": _schema(RuleFile, "infermeta rule file"),
        "schemas/graph.schema.json": _schema(GraphFile, "infermeta graph"),
    }


def _schema(model: type[BaseModel], title: str) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps({**dialect, **model.model_json_schema(), "title": title}, indent=1) + "\n"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (head, *rows)]
    return "".join(f"| {line} |\n" for line in (lines[0], " | ".join(["---"] * len(head)), *lines[1:]))


def _index(ops: dict[str, list[dict]]) -> str:
    rows = [
        [f"[{dialect}]({dialect}.md)", str(len(listed)), str(sum(op["runs"] for op in listed))]
        for dialect, listed in ops.items()
    ]
    text = (
        "Every op can be checked. One that runs also has gradients, and the ops `NAME_grad` and `NAME_double_grad`.\n"
        "`infermeta explain OP` prints an op's dtypes, checks, outputs and examples."
    )
    return f"{NOTICE}\n# Ops\n\n{text}\n\n{_table(['dialect', 'ops', 'that run'], rows)}"


def _page(dialect: str, ops: list[dict]) -> str:
    has_versions = any(op["versions"] != [1] for op in ops)
    rows = [
        [
            f"`{op['signature'].removeprefix(f'{dialect}.')}`",
            op["doc"] + (f" Also `{'`, `'.join(op['aliases'])}`." if op["aliases"] else ""),
            *[", ".join(map(str, op["versions"]))] * has_versions,
            "yes" if op["runs"] else "no",
        ]
        for op in ops
    ]
    text = f"`infermeta explain {dialect}.NAME` has the detail."
    text += " The versions are those at which the rule starts or changes." * has_versions
    head = ["op", "what it does", *["versions"] * has_versions, "runs"]
    return f"{NOTICE}\n# The {dialect} dialect\n\n{text}\n\n{_table(head, rows)}"


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, "utf-8")
