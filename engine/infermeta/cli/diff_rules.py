"""infermeta diff, on two versions of some rules"""

import argparse

from infermeta.cli.output import plain, print_json, styled
from infermeta.diff.changes import Change, diff_rules
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.lint.findings import infer_command

_TITLES = {"refused": "now refuses", "accepted": "now accepts", "differs": "another result"}


def execute(arguments: argparse.Namespace) -> int:
    difference = diff_rules(DEFAULT, arguments.old, arguments.new)
    breaking = sum(change.breaking for change in difference.changes)
    status = int(breaking > 0 or (arguments.strict and None in difference.alike.values()))
    if arguments.format == "json":
        keys = ("op", "kind", "breaking", "message", "counterexample")
        changes = [{key: getattr(change, key) for key in keys} for change in difference.changes]
        print_json({"changes": changes, "alike": difference.alike})
        return status
    for change in difference.changes:
        print(_as_text(change, [*arguments.rules, arguments.new]))
    for op, rank in difference.alike.items():
        extent = (
            "" if rank is None else f"; its checks and metas are the same for all sizes up to rank {rank}"
        )
        print(plain(f"{op}: rewritten, and no call was found that shows it{extent}"))
    others = len(difference.changes) - breaking
    print(
        f"{breaking} breaking, {others} compatible" if difference.changes else "no change in behaviour found"
    )
    return status


def _as_text(change: Change, rules: list[str]) -> str:
    label = styled("breaking", "red") if change.breaking else styled("compatible", "green")
    head = f"{plain(change.op)}: {label}: {_TITLES.get(change.kind, change.kind)}: {plain(change.message)}"
    given = change.counterexample
    return head if given is None else f"{head}\n  $ {plain(infer_command(change.op, given, rules))}"
