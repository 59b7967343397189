"""infermeta lint"""

import argparse

from infermeta.cli.output import plain, print_json
from infermeta.language import shipped
from infermeta.language.loading import examine_files, rule_files
from infermeta.language.registry import DEFAULT
from infermeta.lint.examples import check_examples


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="rule files or folders; by default the shipped rules"
    )


def execute(arguments: argparse.Namespace) -> int:
    registry = DEFAULT.copy()
    contents, problems = examine_files(registry, rule_files(arguments.paths or [shipped.ROOT]))
    faulty = {problem.op for problem in problems}
    for content in contents.values():
        for op in (f"{content['dialect']}.{name}" for name in content["ops"]):
            problems += [] if op in faulty else check_examples(registry, op)
    if arguments.format == "json":
        findings = [
            {
                "code": p.code,
                "severity": "error",
                "op": p.op,
                "file": p.place.file,
                "line": p.place.line,
                "message": p.message,
                "counterexample": None,
            }
            for p in problems
        ]
        print_json({"findings": findings})
    else:
        print("\n".join(map(plain, problems)) or "no findings")
    return 1 if problems else 0
