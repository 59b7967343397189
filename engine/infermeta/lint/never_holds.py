"""`never-holds`: a rule that accepts nothing."""

from infermeta.explore.probing import contract_of
from infermeta.language.evaluate.rule import Rule
from infermeta.lint.exhausting import SCOPE, exhaust
from infermeta.lint.findings import Finding


def check_satisfiable(rule: Rule, label: str) -> Finding | None:
    """A finding only where it is proved. It points to the last check that any call gets to."""
    if rule.holds_graph:
        return None
    walk, complete = exhaust(contract_of(rule))
    if not complete or any(run.refusal is None for run in walk.runs):
        return None
    last = [check for check in rule.spec.require if check.location in walk.fired][-1:]
    where = last[0] if last else rule.spec
    ids = ", ".join(sorted({str(run.refusal) for run in walk.runs}))
    message = f"{label} accepts no call, {SCOPE}: each breaks one of {ids}"
    return Finding("never-holds", message, where.location.place(), label)
