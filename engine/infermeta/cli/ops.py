"""infermeta ops"""

import argparse
from collections import Counter

from infermeta.cli.output import print_json, table
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.report.costs import counted
from infermeta.report.reference import summary
from infermeta.support.errors import InputError, did_you_mean
from infermeta.support.patterns import matching

_DOC_WIDTH = 70


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pattern", nargs="?", default="", help="a dialect, a part of a name, or 'onnx.Reduce*'"
    )


def execute(arguments: argparse.Namespace) -> int:
    pattern, names = arguments.pattern.lower(), DEFAULT.names("ops")
    chosen = matching(f"{pattern}.*" if pattern in DEFAULT.dialects() else pattern, names)
    ops = [summary(DEFAULT, name) for name in chosen]
    if not ops:
        known = [*names, *DEFAULT.dialects(), *[name.partition(".")[2] for name in names]]
        raise InputError(f"no op matches {arguments.pattern}{did_you_mean(pattern, known)}")
    if arguments.format == "json":
        print_json({"ops": ops})
        return 0
    rows = [(op["name"], "check, run" if op["runs"] else "check", _shortened(op["doc"])) for op in ops]
    counts = Counter(op["name"].partition(".")[0] for op in ops)
    runnable = Counter(op["name"].partition(".")[0] for op in ops if op["runs"])
    print("\n".join(table(rows, indent="")), end="\n\n")
    print(
        "; ".join(
            f"{dialect}: {counted(count, 'op')}, {runnable[dialect]} can be run"
            for dialect, count in counts.items()
        )
    )
    return 0


def _shortened(doc: str) -> str:
    return doc if len(doc) <= _DOC_WIDTH else f"{doc[:_DOC_WIDTH].rpartition(' ')[0]} ..."
