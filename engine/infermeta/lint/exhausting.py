"""Walks every form of call that a rule has, to show that something never happens."""

from infermeta.explore.forms import BEYOND, Forms
from infermeta.explore.paths import Walk
from infermeta.language.evaluate.rule import Rule

BUDGET = 40_000
_MAX_TYPINGS = 48
SCOPE = f"for any sizes, at ranks up to {BEYOND} and around the rule's own numbers"


def exhaust(rule: Rule, budget: int = BUDGET) -> tuple[Walk, bool]:
    """The walk, and whether it covers all that could change the rule's answer."""
    forms = Forms(rule)
    words, walk = forms.mentions.words, Walk(rule, forms).start()
    typed = not words.isdisjoint(("dtype", *rule.spec.types)) or any("." in word for word in words)
    if typed:
        walk.try_typings(_MAX_TYPINGS)
    walk.explore(budget)
    read = {at for run in walk.runs for at in run.parameters_used()}
    kinds = {getattr(forms.parameters[at], "type", "") for at in read}
    # A single float or word is tried on both sides of every constant. Lists of them, and parsed text, have no end.
    endless = any(kind.startswith("list") and kind != "list[int]" for kind in kinds)
    parsed = not words.isdisjoint(("split", "replace"))
    all_typings = not typed or len(forms.typings(_MAX_TYPINGS + 1)) <= _MAX_TYPINGS
    return walk, walk.proved_level() == BEYOND and all_typings and not endless and not parsed
