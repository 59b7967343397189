"""What a change to rule files does to their callers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from infermeta.diff.comparing import (
    ACCEPTED,
    DIFFERS,
    REFUSED,
    Shown,
    compare,
    other_default,
    other_values,
    refused_indexes,
)
from infermeta.diff.operands import refused_operands, signature_changes
from infermeta.explore.examination import Examination
from infermeta.explore.mentions import Mentions
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.loading import load_files
from infermeta.language.syntax.tree import Source, without_offsets

ADDED, REMOVED = "added", "removed"
_BUDGET = 16_000
_NO_BEHAVIOUR = ("location", "doc", "examples", "silence", "message", "aliases", "drop")


@dataclass(frozen=True, slots=True)
class Change:
    op: str
    kind: str
    message: str
    counterexample: dict[str, object] | None = None

    @property
    def breaking(self) -> bool:
        return self.kind not in (ACCEPTED, ADDED)


@dataclass(slots=True)
class Difference:
    changes: list[Change] = field(default_factory=list)
    # Ops whose text changed, with no call found that shows it: the rank up to which their checks and metas are
    # proved the same, or None.
    alike: dict[str, int | None] = field(default_factory=dict)


def diff_rules(base: Registry, old_path: str, new_path: str) -> Difference:
    old, new, result = base.copy(), base.copy(), Difference()
    before, after = (
        _with_aliases(side, load_files(side, [path])) for side, path in ((old, old_path), (new, new_path))
    )
    texts: dict[Rule, object] = {}
    result.changes += [Change(op, REMOVED, "the op is gone") for op in before if op not in after]
    result.changes += [Change(op, ADDED, "the op is new") for op in after if op not in before]
    for op in (op for op in before if op in after):
        for label, first, second in _pairs(old, new, op):
            if first is None or second is None:
                kind, state = (ADDED, "new") if first is None else (REMOVED, "gone")
                result.changes.append(Change(label, kind, f"this version is {state}"))
            elif _text(first, texts) != _text(second, texts):
                _compare(label, first, second, result)
    return result


def _with_aliases(registry: Registry, ops: list[str]) -> list[str]:
    definitions = filter(None, map(registry.definition, ops))
    return ops + [f"{spec.dialect}.{alias}" for spec in definitions for alias in spec.aliases]


def _pairs(old: Registry, new: Registry, op: str) -> Iterator[tuple[str, Rule | None, Rule | None]]:
    """The two rules at each version at which either changes, the newest first."""
    newest = old.rule(op), new.rule(op)
    if op in (newest[0].name, newest[1].name):
        yield op, *newest
    ends = [rule.spec.until + 1 for rule in newest if rule.spec.until]
    for version in sorted({*old.versions(op), *new.versions(op), *ends}, reverse=True):
        if (pair := (old.find(op, version), new.find(op, version))) not in (newest, (None, None)):
            yield f"{op}@{version}", *pair


def _text(rule: Rule, known: dict[Rule, object]) -> object:
    """Equal for two rules that say the same, with all that they use."""
    if rule not in known:
        known[rule] = None
        mentions, registry = Mentions(rule), rule.registry
        words = sorted(mentions.words)
        called = [_text(other, known) for word in words if "." in word and (other := registry.find(word))]
        groups = [group for word in words if (group := registry.group(word, rule.spec.location.file))]
        dtypes: list[object] = [parameter.dtypes for parameter in rule.signature.inputs]
        dtypes += [attribute.operand_dtypes for attribute in rule.signature.attributes]
        known[rule] = (
            _bare([rule.spec, mentions.helpers]),
            list(rule.signature.positions),
            rule.output_names,
            dtypes,
            groups,
            called,
        )
    return known[rule]


def _bare(part: object) -> object:
    """A spec, or any part of one, without what has no bearing on a call."""
    if isinstance(part, Source):
        return without_offsets(part.tree)
    if isinstance(part, Mapping):
        return {key: _bare(item) for key, item in part.items()}
    if fields := getattr(part, "_fields", None):
        return {name: _bare(getattr(part, name)) for name in fields if name not in _NO_BEHAVIOUR}
    return [_bare(item) for item in part] if isinstance(part, list | tuple) else repr(part)


def _compare(label: str, first: Rule, second: Rule, result: Difference) -> None:
    found = list(signature_changes(first, second))
    forward, backward = compare(first, second, label, _BUDGET), compare(second, first, label, _BUDGET)
    found += _refusals(forward, second)
    found += [Shown(ACCEPTED, f"it broke {one.message}", one.given) for one in _refusals(backward, first)]
    found += other_default(forward, second)
    metas = (Shown(DIFFERS, f.message, given) for f, given in forward.faults(DIFFERS))
    found += islice(chain(metas, other_values(forward, second)), 1)
    result.changes += [Change(label, *one) for one in found]
    if not found:
        result.alike[label] = min(forward.proved_rank() or 0, backward.proved_rank() or 0) or None


def _refusals(examination: Examination, second: Rule) -> list[Shown]:
    """One for each check of the second rule that refuses a call which the examined one accepts."""
    faults = list(examination.faults(REFUSED))
    found = [Shown(REFUSED, fault.message, given) for fault, given in faults]
    if all(fault.check != "index-range" for fault, _ in faults):
        found += refused_indexes(examination, second)
    return found + list(refused_operands(examination, second))
