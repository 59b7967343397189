"""`compute-meta`, for an output that a `compute` leaves out."""

from collections.abc import Iterator
from dataclasses import replace

from infermeta.explore.calls import given_of
from infermeta.explore.examination import Examination
from infermeta.explore.shrinking import size_of
from infermeta.explore.solving import Solver
from infermeta.lint.findings import Finding


def check_outputs_computed(examination: Examination) -> Iterator[Finding]:
    """An output whose `when` no call meets needs none."""
    rule = examination.rule
    for at, (name, output) in enumerate(rule.spec.outputs.items()):
        if not rule.spec.compute or name in rule.spec.compute:
            continue
        runs = [run for run in examination.accepted() if run.outputs and run.outputs[at] is not None]
        if runs:
            run = min(runs, key=lambda run: size_of(run.point))
            point = replace(run.point, numbers=Solver().least(run.conditions(), run.point.numbers))
            message = f"the compute of {rule.name} leaves its output {name} out, so a run cannot give that"
            given = given_of(rule, point.arguments())
            yield Finding("compute-meta", message, output.location.place(), examination.label, given, name)
