"""`dead-branch`: an arm of a conditional that no call takes.

One in a helper, a template or several versions is dead only if it is so for every rule that has it.
"""

from collections.abc import Callable, Mapping

from infermeta.explore.forms import Forms
from infermeta.explore.paths import Walk
from infermeta.explore.points import Point
from infermeta.explore.probing import Run
from infermeta.language.evaluate.calls import FORMS
from infermeta.language.evaluate.context import Arm
from infermeta.language.evaluate.rule import Rule
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.tree import IfExpr, nodes
from infermeta.lint.exhausting import SCOPE, exhaust
from infermeta.lint.findings import Finding, is_silenced
from infermeta.lint.readers import Reader, roots_of
from infermeta.lint.slicing import SliceProbe, Slicer

# A walk knows every rank and size, so it never takes the arms for what is not known; nor all turns of a loop.
_NOT_WALKED = frozenset(("known", "fixed", "tracked", *FORMS))


def untaken_arms(
    reader: Reader, taken: set[Arm], rules: Mapping[str, Rule], can_judge: Callable[[Location], bool]
) -> list[tuple[Arm, list[str]]]:
    """The arms that no walk took though it took the other, each with the labels of the rules that have it."""
    untaken = sorted(
        {(location, at, not way) for location, at, way in taken if can_judge(location)} - taken, key=str
    )
    users: dict[Location, list[str]] = {location: [] for location, _, _ in untaken}
    for label, rule in rules.items() if users else ():
        for location in {source.location for _, source in reader.reached(rule.spec, roots_of(rule.spec))}:
            users.get(location, []).append(label)
    return [(arm, users[arm[0]]) for arm in untaken]


def check_arm(arm: Arm, users: Mapping[str, Rule], budget: int) -> Finding | None:
    """A finding only where it is proved, with so much work for each of the rules."""
    finding = None
    for label, rule in users.items():
        finding = _finding(arm, label, rule)
        if finding is None or not _is_dead(arm, rule, budget):
            return None
    return finding


def _finding(arm: Arm, label: str, rule: Rule) -> Finding | None:
    """None if it is silenced, or if the conditional is one that the engine made and no file holds."""
    location, at, way = arm
    for body, source in Reader(rule.registry).reached(rule.spec, roots_of(rule.spec)):
        for tree in nodes(source.tree) if source.location == location and len(location.keys) > 2 else ():
            if isinstance(tree, IfExpr) and tree.test.at == at:
                message = f"no call takes this arm: its `if` {'never' if way else 'always'} holds, {SCOPE}"
                place = source.place((tree.then if way else tree.otherwise).at)
                finding = Finding("dead-branch", message, place, label, subject=str(location.keys[-1]))
                return None if is_silenced(finding, (body, rule.spec)) else finding
    return None


def _is_dead(arm: Arm, rule: Rule, budget: int) -> bool:
    sliced = None if rule.holds_graph else Slicer(rule, *arm[:2]).sliced()
    if sliced is None:
        return False
    forms = Forms(sliced, more_ranks=True)
    if not _NOT_WALKED.isdisjoint(forms.mentions.words):
        return False
    # Lists of three tensors and more are tried only with a few ranks.
    if "short lists of tensors" in forms.stand_ins.values() and max(forms.mentions.counts, default=0) >= 2:
        return False
    doubts: list[Run] = []

    def follow(point: Point, symbolic: bool = True) -> Run:
        run = SliceProbe(sliced, point, symbolic).follow()
        if arm in run.arms or run.fault or run.obstacle:
            doubts.append(run)
        return run

    walk, complete = exhaust(sliced, budget, Walk(sliced, forms, follow), lambda: bool(doubts))
    return complete and not doubts and any(run.outputs is not None for run in walk.runs)
