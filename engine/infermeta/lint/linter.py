"""Runs the checks on rule files: first those on their text, then those that walk each op's paths."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from infermeta.explore.examination import Examination
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.loading import examine_files
from infermeta.language.registry import shipped
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import OpSpec
from infermeta.lint.duplicates import check_duplicates
from infermeta.lint.examples import check_examples
from infermeta.lint.faults import check_faults
from infermeta.lint.findings import Coverage, Finding, is_silenced
from infermeta.lint.grad_value import check_gradients
from infermeta.lint.never_fires import check_alive, checks_of
from infermeta.lint.never_holds import check_satisfiable
from infermeta.lint.silences import check_silences
from infermeta.lint.workers import mapper
from infermeta.support.errors import UnsupportedError

# In the units of `Walk.work`. Each op gets the first at least, and a few ops share the second.
WORK_PER_OP, WORK_SHARED = 5_000, 36_000
_WORK_PER_GRADIENT_CALL = 1_000


@dataclass(slots=True)
class Report:
    findings: list[Finding] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)


@dataclass(slots=True)
class OpReport:
    """All versions of one op. `checks` maps each check that they have to the labels of those versions."""

    findings: list[Finding] = field(default_factory=list)
    ranks: list[int | None] = field(default_factory=list)
    unexamined: str | None = None
    checks: dict[Location, list[str]] = field(default_factory=dict)
    fired: set[object] = field(default_factory=set)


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
        budget = effort * max(WORK_PER_OP, WORK_SHARED // max(len(sound), 1))
        walked = walk_ops(registry, sound, set(contents), budget, processes, progress)
        report = Report(report.findings + walked.findings, walked.coverage)
        report.coverage.unexamined |= {op: "its text has a fault" for op in names if op not in sound}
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
) -> Report:
    """The checks that follow calls through well-typed ops. A check is held to be dead only in one of the `files`."""
    report = Report()
    with mapper(registry, processes, len(ops)) as each:
        results = progress(each(examine_op, [(op, budget) for op in ops]), len(ops))
        by_op = dict(zip(ops, results, strict=True))
        _gather(report, by_op)
        report.findings += filter(None, each(_check_alive, _unfired(by_op.values(), files)))
    return report


def versions_of(registry: Registry, op: str) -> dict[str, Rule]:
    """The op's rules by label, newest first. One that only allows fewer dtypes than a newer one is left out."""
    found: dict[str, Rule] = {}
    for version in reversed(registry.versions(op)):
        rule = registry.find(op, version)
        if rule is not None and not any(_covers(newer, rule) for newer in found.values()):
            found[f"{op}@{version}" if found else op] = rule
    return found


def _logic(spec: OpSpec) -> OpSpec:
    return spec._replace(types={}, doc="", since=1, until=None, silence=(), drop=(), operands=())


def _covers(newer: Rule, older: Rule) -> bool:
    pairs = zip(newer.signature.inputs, older.signature.inputs, strict=False)
    return _logic(newer.spec) == _logic(older.spec) and all(
        mine.dtypes >= theirs.dtypes for mine, theirs in pairs
    )


def examine_op(registry: Registry, job: tuple[str, int]) -> OpReport:
    (op, budget), report = job, OpReport()
    for label, rule in versions_of(registry, op).items():
        for check, _ in checks_of(rule):
            report.checks.setdefault(check.location, []).append(label)
        work = budget if label == op else budget // 2
        try:
            examination = Examination(rule, label, work)
        except UnsupportedError as error:
            report.unexamined = str(error)
            continue
        found = list(check_faults(examination))
        if not examination.accepted():
            report.unexamined = f"no call was found that {label} accepts"
            found += filter(None, [check_satisfiable(rule, label)])
        elif not found:
            found += check_gradients(examination, work // _WORK_PER_GRADIENT_CALL)
        report.findings += [finding for finding in found if not is_silenced(finding, [rule.spec])]
        report.ranks.append(None if found else examination.proved_rank())
        report.fired |= examination.fired()
    return report


def _gather(report: Report, by_op: dict[str, OpReport]) -> None:
    for op, result in by_op.items():
        report.findings += result.findings
        if result.unexamined is not None:
            report.coverage.unexamined[op] = result.unexamined
        elif None in result.ranks or not result.ranks:
            report.coverage.searched.append(op)
        else:
            report.coverage.proved[op] = min(filter(None, result.ranks))


def _unfired(results: Iterable[OpReport], files: set[str]) -> list[tuple[Location, list[str]]]:
    """The checks of these files that no walk saw fire, with the rules that have them."""
    users: dict[Location, list[str]] = {}
    fired: set[object] = set()
    for result in results:
        fired |= result.fired
        for key, labels in result.checks.items():
            users.setdefault(key, []).extend(labels)
    # A shipped helper or template may be needed by an op in another file.
    whole = all(file in files for dialect in shipped.dialects() for file in shipped.files_of(dialect))
    return [
        (key, labels)
        for key, labels in users.items()
        if key not in fired and key.file in files
        if whole or key.keys[0] == "ops" or not key.file.startswith(shipped.ROOT + os.sep)
    ]


def _check_alive(registry: Registry, job: tuple[Location, list[str]]) -> Finding | None:
    key, labels = job
    return check_alive(key, {label: registry.rule(label) for label in labels})
