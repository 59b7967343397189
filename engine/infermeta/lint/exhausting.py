"""Walks every form of call that a rule has, to show that something never happens."""

from infermeta.explore.forms import BEYOND, Forms
from infermeta.explore.paths import Walk
from infermeta.explore.probing import contract_of
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute
from infermeta.lint.settings import only_compared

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
    parsed = not words.isdisjoint(("split", "replace"))
    all_typings = not typed or len(forms.typings(_MAX_TYPINGS + 1)) <= _MAX_TYPINGS
    return walk, walk.proved_level() == BEYOND and all_typings and not parsed and _settings_covered(
        walk, read
    )


def _settings_covered(walk: Walk, read: set[int]) -> bool:
    """Floats and words are tried on both sides of each constant. Lists of them have no end."""
    forms, rule = walk.forms, walk.forms.rule
    settings = [
        (parameter.local, parameter.type)
        for at in read & forms.stand_ins.keys()
        if isinstance(parameter := forms.parameters[at], Attribute) and parameter.type != "dtype"
    ]
    reals = sum(kind != "str" for _, kind in settings)
    if any(kind.startswith("list") for _, kind in settings) or (reals and not forms.has_every_order(reals)):
        return False
    reaches_outputs = any(run.refusal is None for run in walk.runs)
    spec = rule.spec if reaches_outputs else contract_of(rule, len(rule.spec.require)).spec
    return only_compared(
        rule.registry, spec, spec.contract_sources(), frozenset(name for name, _ in settings)
    )
