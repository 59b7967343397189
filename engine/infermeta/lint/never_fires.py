"""`never-fires`: a check that those before it make dead.

A check of a helper, of a template or of several versions is dead only if it is so for every rule that has it.
"""

from collections.abc import Iterator

from infermeta.explore.mentions import Mentions
from infermeta.explore.probing import contract_of
from infermeta.language.evaluate.rule import Rule
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import CheckSpec, HelperSpec, OpSpec
from infermeta.lint.exhausting import SCOPE, exhaust
from infermeta.lint.findings import Finding, is_silenced


def checks_of(rule: Rule) -> Iterator[tuple[CheckSpec, HelperSpec | OpSpec]]:
    """Each check that is written in the rule or in a helper that it uses, with its owner."""
    owners: list[HelperSpec | OpSpec] = [rule.spec, *Mentions(rule).helpers.values()]
    for owner in owners:
        for check in owner.require:
            if check.that and check.location.keys[-2] == "require":
                yield check, owner


def check_alive(key: Location, users: dict[str, Rule]) -> Finding | None:
    """A finding only where it is proved."""
    finding = None
    for label, rule in users.items():
        check, owner = next(pair for pair in checks_of(rule) if pair[0].location == key)
        message = f"no call breaks the check {check.id}, {SCOPE}"
        finding = finding or Finding(
            "never-fires", message, key.below("that").place_in_text(0), label, subject=check.id
        )
        if is_silenced(finding, (owner, rule.spec)) or rule.holds_graph:
            return None
        if owner is rule.spec:
            walk, complete = exhaust(contract_of(rule, rule.spec.require.index(check) + 1))
        elif owner in Mentions(contract_of(rule)).helpers.values():
            walk, complete = exhaust(contract_of(rule))
        else:
            return None
        if not complete or not walk.cannot_fire(key) or all(run.outputs is None for run in walk.runs):
            return None
    return finding
