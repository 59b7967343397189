"""Walks every form of call that a rule has, to show that something never happens."""

from collections.abc import Callable

from infermeta.explore.forms import BEYOND, Forms
from infermeta.explore.mentions import Mentions
from infermeta.explore.paths import Walk
from infermeta.explore.probing import contract_of
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute
from infermeta.language.syntax.specs import OpSpec
from infermeta.language.syntax.tree import FieldExpr, NameExpr, Tree
from infermeta.lint.settings import only_compared

BUDGET = 40_000
_MAX_TYPINGS = 48
_WORK_PER_LOOK = 200
SCOPE = f"for any sizes, at ranks up to {BEYOND} and around the rule's own numbers"


def exhaust(
    rule: Rule, budget: int = BUDGET, walk: Walk | None = None, is_refuted: Callable[[], bool] = lambda: False
) -> tuple[Walk, bool]:
    """The walk, and whether it covers all that could change the rule's answer. It stops once it cannot."""
    walk = (walk or Walk(rule, Forms(rule))).start()
    forms, typed = walk.forms, _reads_dtypes(rule)
    if typed and not is_refuted():
        walk.try_typings(_MAX_TYPINGS)
    parsed = not forms.mentions.words.isdisjoint(("split", "replace"))
    if parsed or (typed and len(forms.typings(_MAX_TYPINGS + 1)) > _MAX_TYPINGS):
        return walk, False
    end = walk.work + budget
    while walk.work < end and walk.may_yet_end() and not is_refuted():
        walk.explore(min(end - walk.work, _WORK_PER_LOOK))
    read = {at for run in walk.runs for at in run.parameters_used()}
    return walk, walk.proved_level() == BEYOND and _settings_covered(walk, read)


def _reads_dtypes(rule: Rule) -> bool:
    """An output that only takes a dtype over decides nothing by it."""
    spec = rule.spec
    outputs = {
        name: output._replace(dtype=None)
        if output.dtype and _is_taken_over(output.dtype.tree, spec)
        else output
        for name, output in spec.outputs.items()
    }
    words = Mentions(Rule(rule.registry, rule.name, spec._replace(outputs=outputs))).words
    return not words.isdisjoint(("dtype", *spec.types)) or any("." in word for word in words)


def _is_taken_over(dtype: Tree, spec: OpSpec) -> bool:
    source = dtype.owner if isinstance(dtype, FieldExpr) else dtype
    return isinstance(source, NameExpr) and source.name not in spec.let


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
        rule.registry,
        spec,
        [*spec.contract_sources(), *spec.compute.values()],
        frozenset(name for name, _ in settings),
    )
