"""Runs the checks on rule files: first those on their text, then those that walk each op's paths."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from infermeta.explore.examination import Examination, Proof
from infermeta.language.evaluate.context import Arm
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.loading import examine_files
from infermeta.language.registry import shipped
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import FileSpec, OpSpec, backward_name
from infermeta.lint.copies import check_copies
from infermeta.lint.dead_branch import check_arm, untaken_arms
from infermeta.lint.duplicates import check_duplicates
from infermeta.lint.examples import check_examples
from infermeta.lint.faults import check_faults
from infermeta.lint.findings import Coverage, Finding, is_silenced
from infermeta.lint.grad_value import check_gradients
from infermeta.lint.missing_compute import check_outputs_computed
from infermeta.lint.never_fires import check_alive, checks_of
from infermeta.lint.never_holds import check_satisfiable
from infermeta.lint.readers import Reader
from infermeta.lint.silences import check_silences
from infermeta.lint.unused import check_lets
from infermeta.lint.workers import mapper

# In the units of `Walk.work`. Each op gets the first at least, and a few ops share the second.
WORK_PER_OP, WORK_SHARED = 5_000, 36_000
_WORK_PER_GRADIENT_CALL, _WORK_PER_ARM = 1_000, 2_500


@dataclass(slots=True)
class Report:
    findings: list[Finding] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)


@dataclass(slots=True)
class OpReport:
    """All versions of one op. `checks` maps each check that they have to the labels of those versions."""

    findings: list[Finding] = field(default_factory=list)
    proofs: list[Proof | None] = field(default_factory=list)
    unexamined: str | None = None
    checks: dict[Location, list[str]] = field(default_factory=dict)
    fired: set[object] = field(default_factory=set)
    arms: set[Arm] = field(default_factory=set)


Progress = Callable[[Iterable[OpReport], int], Iterable[OpReport]]


def _no_bar(results: Iterable[OpReport], total: int) -> Iterable[OpReport]:
    return results


def lint_files(
    registry: Registry,
    files: Iterable[Path],
    quick: bool = False,
    effort: int = 1,
    processes: int = 1,
    progress: Progress = _no_bar,
) -> Report:
    """Adds the files to the registry. With `quick`, only the text and the examples are checked."""
    contents, problems = examine_files(registry, files)
    report = Report([Finding.of(problem) for problem in problems])
    # An op may use any helper, so a fault outside the ops stops them all.
    faulty = {problem.op for problem in problems}
    names = [name for content in contents.values() for name in content.op_names()]
    ops = [op for op in dict.fromkeys(names) if op not in faulty]
    for content in contents.values():
        report.findings += check_silences(content)
    report.findings += [finding for op in ops for finding in wrong_examples(registry, op)]
    if not quick:
        report.findings += check_duplicates(contents.values())
        sound = [] if None in faulty else ops
        # What a faulty op reads is not known, and it may be the only one to need a let or an arm.
        rules = {} if problems else _all_rules(registry, contents.values())
        if not problems:
            report.findings += check_copies(registry, contents.values())
            specs = [rule.spec for rule in rules.values()]
            report.findings += check_lets(
                Reader(registry), contents.values(), specs, judged_in(set(contents))
            )
        budget = effort * max(WORK_PER_OP, WORK_SHARED // max(len(sound), 1))
        walked = walk_ops(registry, sound, set(contents), budget, processes, progress, rules)
        report = Report(report.findings + walked.findings, walked.coverage)
        report.coverage.unexamined |= {op: "its text has a fault" for op in names if op not in sound}
        _withdraw_proofs(report)
    # The heirs of a template share its faults.
    unique = {(f.code, f.place, f.counterexample is None and f.message): f for f in reversed(report.findings)}
    report.findings = sorted(
        unique.values(), key=lambda finding: (finding.place, finding.code, finding.message)
    )
    return report


def wrong_examples(registry: Registry, op: str) -> list[Finding]:
    found = map(Finding.of, check_examples(registry, op))
    return [finding for finding in found if not is_silenced(finding, [registry.definition(op)])]


def walk_ops(
    registry: Registry,
    ops: list[str],
    files: set[str],
    budget: int,
    processes: int = 1,
    progress: Progress = _no_bar,
    rules: Mapping[str, Rule] | None = None,
) -> Report:
    """The checks that follow calls through well-typed ops.

    A check or an arm is held to be dead only in one of the `files`, and an arm only if all their `rules` are given.
    """
    report, can_judge = Report(), judged_in(files)
    with mapper(registry, processes, len(ops)) as each:
        results = progress(each(examine_op, [(op, budget) for op in ops]), len(ops))
        by_op = dict(zip(ops, results, strict=True))
        _gather(report, by_op)
        report.findings += filter(None, each(_check_alive, _unfired(by_op.values(), can_judge)))
        taken = {arm for result in by_op.values() for arm in result.arms}
        arms = untaken_arms(Reader(registry), taken, rules or {}, can_judge)
        work = budget * max(len(ops), 8) // 16
        report.findings += filter(None, each(_check_arm, _affordable(arms, report.coverage, work)))
    return report


def _affordable(
    arms: list[tuple[Arm, list[str]]], coverage: Coverage, work: int
) -> list[tuple[Arm, list[str], int]]:
    """Shares the work among the arms. If they are too many, it goes to those of the ops that could be proved."""
    if len(arms) * _WORK_PER_ARM > work:
        unproved = {*coverage.searched, *coverage.unexamined} - coverage.proved_in_part.keys()
        arms = [pair for pair in arms if unproved.isdisjoint(label.partition("@")[0] for label in pair[1])]
    return [(arm, labels, max(work // len(arms), _WORK_PER_ARM)) for arm, labels in arms]


def judged_in(files: set[str]) -> Callable[[Location], bool]:
    """Whether all that may use a part is among the files. A shipped helper or template serves other files too."""
    whole = all(file in files for dialect in shipped.dialects() for file in shipped.files_of(dialect))
    return lambda part: (
        part.file in files
        and (whole or part.keys[0] in ("ops", "backward") or not shipped.is_shipped(part.file))
    )


def _all_rules(registry: Registry, contents: Iterable[FileSpec]) -> dict[str, Rule]:
    """By label: each version of each op, and each entry of `backward` that has a forward op."""
    found: dict[str, Rule] = {}
    for content in contents:
        for op in content.op_names():
            found |= versions_of(registry, op)
        names = [f"{content.dialect}.{backward_name(name)}" for name in content.backward]
        found |= {name: rule for name in names if (rule := registry.find(name))}
    return found


def versions_of(registry: Registry, op: str) -> dict[str, Rule]:
    """The op's rules by label, newest first. One that only allows fewer dtypes than a newer one is left out."""
    found: dict[str, Rule] = {}
    for version in reversed(registry.versions(op)):
        rule = registry.find(op, version)
        if rule is not None and not any(_covers(newer, rule) for newer in found.values()):
            found[f"{op}@{version}" if found else op] = rule
    return found


def _logic(spec: OpSpec) -> OpSpec:
    return spec._replace(types={}, inputs={}, doc="", since=1, until=None, silence=(), drop=(), operands=())


def _covers(newer: Rule, older: Rule) -> bool:
    pairs = zip_longest(newer.signature.inputs, older.signature.inputs)
    return _logic(newer.spec) == _logic(older.spec) and all(
        mine and theirs and mine.dtypes >= theirs.dtypes and mine._replace(dtypes=theirs.dtypes) == theirs
        for mine, theirs in pairs
    )


def examine_op(registry: Registry, job: tuple[str, int]) -> OpReport:
    (op, budget), report = job, OpReport()
    for label, rule in versions_of(registry, op).items():
        for check, _ in checks_of(rule):
            report.checks.setdefault(check.location, []).append(label)
        found = _examine(rule, label, budget if label == op else budget // 2, report)
        report.findings += [finding for finding in found if not is_silenced(finding, [rule.spec])]
        if found:
            report.proofs.append(None)
    return report


def _examine(rule: Rule, label: str, work: int, report: OpReport) -> list[Finding]:
    """The findings on one version. How far it was examined goes into the report."""

    def unexamined(reason: str) -> Finding:
        report.unexamined = reason
        return Finding("unexamined", reason, rule.spec.location.place(), label)

    examination = Examination(rule, label, work)
    report.proofs.append(examination.proof(work // 2))
    report.fired |= examination.fired()
    report.arms |= examination.arms()
    found = [*check_faults(examination), *check_outputs_computed(examination)]
    if (obstacle := examination.obstacle()) is None:
        return found or list(check_gradients(examination, work // _WORK_PER_GRADIENT_CALL))
    if not examination.accepted():
        found += filter(None, [check_satisfiable(rule, label)])
    # A finding that names the cause says more.
    last_resort = unexamined(obstacle)
    return found if any(not is_silenced(finding, [rule.spec]) for finding in found) else [last_resort]


def _gather(report: Report, by_op: dict[str, OpReport]) -> None:
    coverage = report.coverage
    for op, result in by_op.items():
        report.findings += result.findings
        proofs = [proof for proof in result.proofs if proof is not None]
        if result.unexamined is not None:
            coverage.unexamined[op] = result.unexamined
        elif not proofs or None in result.proofs:
            coverage.searched.append(op)
        else:
            rank = min(proof.rank for proof in proofs)
            if only_for := frozenset().union(*[proof.only_for for proof in proofs]):
                coverage.searched.append(op)
                coverage.proved_in_part[op] = Proof(rank, only_for)
            else:
                coverage.proved[op] = rank


def _withdraw_proofs(report: Report) -> None:
    """An op with an error of any kind is not called proved."""
    coverage = report.coverage
    for op in [(f.op or "").partition("@")[0] for f in report.findings if f.severity == "error"]:
        coverage.proved_in_part.pop(op, None)
        if coverage.proved.pop(op, None):
            coverage.searched.append(op)


def _unfired(
    results: Iterable[OpReport], can_judge: Callable[[Location], bool]
) -> list[tuple[Location, list[str]]]:
    """The checks that no walk saw fire, with the rules that have them."""
    users: dict[Location, list[str]] = {}
    fired: set[object] = set()
    for result in results:
        fired |= result.fired
        for key, labels in result.checks.items():
            users.setdefault(key, []).extend(labels)
    return [(key, labels) for key, labels in users.items() if key not in fired and can_judge(key)]


def _check_alive(registry: Registry, job: tuple[Location, list[str]]) -> Finding | None:
    key, labels = job
    return check_alive(key, {label: registry.rule(label) for label in labels})


def _check_arm(registry: Registry, job: tuple[Arm, list[str], int]) -> Finding | None:
    arm, labels, budget = job
    return check_arm(arm, {label: registry.rule(label) for label in labels}, budget)
