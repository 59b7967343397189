"""infermeta diff, on two models"""

import argparse
from collections.abc import Mapping
from dataclasses import asdict

import infermeta
from infermeta.cli.model_options import checked, sizes_at
from infermeta.cli.output import plain, print_json, sections, styled
from infermeta.diff.models import ModelDifference, diff_models
from infermeta.graph.costs import Costs, greatest_at
from infermeta.graph.report import Report
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.report.costs import abbreviated, short_formula
from infermeta.report.summary import Row
from infermeta.solving.wording import sizes_text
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import Size

_TITLES = {"refused": "now refuses ", "accepted": "now accepts ", "broken": "the new model has errors: "}


def execute(arguments: argparse.Namespace) -> int:
    old, new, at = _checked(arguments.old, arguments), _checked(arguments.new, arguments), sizes_at(arguments)
    if at and old.ok and (refused := infermeta.solve(old).refusals(at)):
        raise InputError(f"--at: the old model refuses {refused[0].dim} {refused[0].size}")
    difference = diff_models(DEFAULT, old, new, at)
    costs = (infermeta.costs(old), infermeta.costs(new)) if old.ok and new.ok else None
    examples = difference.examples or ({}, {})
    if arguments.format == "json":
        print_json(
            {
                "changes": list(map(asdict, difference.changes)),
                "complete": not difference.unproved,
                "unproved": difference.unproved,
                "costs": costs
                and {
                    side: {"example": sizes or None, "weight_bytes": one.weight_bytes, **one.to_json(sizes)}
                    for side, one, sizes in zip(("old", "new"), costs, examples, strict=True)
                },
            }
        )
    else:
        for change in difference.changes:
            label = styled("breaking:", "red") if change.breaking else styled("compatible:", "green")
            print(label, plain(_TITLES.get(change.kind, "") + change.message))
        for doubt in difference.unproved:
            print(styled("unproved:", "yellow"), plain(doubt))
        print("\n".join([*sections(_cost_rows(costs, examples) if costs else {}), _verdict(difference)]))
    is_breaking = any(change.breaking for change in difference.changes)
    return int(is_breaking or (arguments.strict and bool(difference.unproved)))


def _checked(path: str, arguments: argparse.Namespace) -> Report:
    graph = infermeta.load(path)
    try:
        return checked(graph, arguments)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _verdict(difference: ModelDifference) -> str:
    breaking = sum(change.breaking for change in difference.changes)
    doubts = f", {len(difference.unproved)} unproved" * bool(difference.unproved)
    if difference.changes:
        return f"{breaking} breaking, {len(difference.changes) - breaking} compatible{doubts}"
    return (
        f"no change found in what was compared{doubts}" if doubts else "the same inputs, outputs and contract"
    )


def _cost_rows(costs: tuple[Costs, Costs], examples: tuple[Mapping[str, int], ...]) -> dict[str, list[Row]]:
    def row(old: list[Size], new: list[Size], unit: str, is_whole: bool = True) -> list[Row]:
        if not old or not new:
            return []
        was, now = (greatest_at(sizes, example) for sizes, example in zip((old, new), examples, strict=True))
        at_least = "" if is_whole else "at least "
        if was is None or now is None:
            return [(f"{at_least}{short_formula(old)} -> {at_least}{short_formula(new)}",)]
        change = f" ({(now - was) / was:+.1%})" if is_whole and was and was != now else ""
        return [(f"{at_least}{abbreviated(was, unit)} -> {at_least}{abbreviated(now, unit)}{change}",)]

    old, new = costs
    is_whole = not old.uncounted and not new.uncounted
    return {
        "parameters": row([old.parameters], [new.parameters], ""),
        "weights": row([old.weight_bytes], [new.weight_bytes], "B"),
        "at": [(sizes_text(examples[0]),)] * bool(examples[0]),
        "FLOPs": row([old.flops], [new.flops], "", is_whole),
        "peak bytes": row(old.peak_bytes, new.peak_bytes, "B", is_whole),
    }
