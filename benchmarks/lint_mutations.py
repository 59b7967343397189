"""Plants small faults in the shipped rules, and reports the share that lint catches.

    python benchmarks/lint_mutations.py [--sample 200] [--seed 0] [--list]

A mutant counts if it is well typed and changes behaviour: some call is found, by drawing or by the walk behind
`infermeta diff`, that it answers differently. It is linted on a few of the ops that use the changed text, with the
work that each gets when all shipped rules are linted.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from infermeta.diff.comparing import DIFFERS, REFUSED, compare, other_values
from infermeta.explore.calls import Call, Drawer
from infermeta.explore.mentions import Mentions, is_node, nodes, sources
from infermeta.language.evaluate.rule import Rule
from infermeta.language.registry import shipped
from infermeta.language.registry.registry import Registry
from infermeta.language.syntax.reader import read_rule_file
from infermeta.language.syntax.tree import Place, place_in
from infermeta.language.typing.typecheck import check_file
from infermeta.lint.linter import WORK_PER_OP, versions_of, walk_ops, wrong_examples
from infermeta.lint.workers import mapper, usable_cores
from infermeta.support.errors import InputError

KINDS = ("dropped check", "== to <=", "axis off by one")
OPS_PER_MUTANT = 8
DRAWS = 20
read = cache(read_rule_file)


class Mutant(NamedTuple):
    """In the file, `old` becomes `new`; None drops it. The expression at `keys` is, or is part of, what changed."""

    kind: str
    file: str
    keys: tuple[Any, ...]
    old: Any
    new: Any
    place: Place


def mutants_in(file: str) -> Iterator[Mutant]:
    content = read(file)
    for owner in [
        owner for section in ("helpers", "templates", "ops") for owner in content[section].values()
    ]:
        for body in (owner, *owner.get("variants", ())):
            for check in body.get("require", ()):
                source = check.get("that") or check["use"]
                yield Mutant(KINDS[0], file, source[3], check, None, place_in(source))
                for node in nodes(check.get("that", [()])[0]):
                    for at in (
                        [at for at, sign in enumerate(node[2]) if sign == "=="]
                        if node[0] == "compare"
                        else ()
                    ):
                        new = (*node[:2], (*node[2][:at], "<=", *node[2][at + 1 :]), node[3])
                        yield Mutant(KINDS[1], file, source[3], node, new, place_in(source, node[1]))
            for source in sources([body.get(part) for part in ("let", "require", "outputs", "return")]):
                for node in nodes(source[0]) if source[3][-1] not in ("value", "extremes", "columns") else ():
                    if (new := _one_axis_on(node)) is not None:
                        yield Mutant(KINDS[2], file, source[3], node, new, place_in(source, node[1]))


def _one_axis_on(node: Any) -> Any:
    """x.shape[k] -> x.shape[k + 1], and the same for the first end of a slice that has one."""
    if node[0] not in ("index", "slice") or node[2][0] != "attr" or node[2][3] != "shape":
        return None
    at = next((at for at in range(3, min(len(node), 5)) if node[at] is not None), None)
    return at and (*node[:at], ("binary", node[1], "+", node[at], ("const", node[1], 1)), *node[at + 1 :])


def replaced(part: Any, mutant: Mutant, inside: bool = False) -> Any:
    if isinstance(part, dict):
        return {key: replaced(item, mutant) for key, item in part.items()}
    if isinstance(part, list):
        return [replaced(item, mutant) for item in part if item != mutant.old]
    if type(part) is not tuple or not (inside or part[-1:] == (mutant.keys,)):
        return part
    return (
        mutant.new
        if is_node(part) and part == mutant.old
        else tuple(replaced(item, mutant, True) for item in part)
    )


def users_of_expressions(registry: Registry) -> dict[tuple[str, Any], list[str]]:
    """For each expression, the labels of the rules that hold it, those of its own file first."""
    users: dict[tuple[str, Any], list[str]] = {}
    for op in registry.names("ops"):
        for label, rule in versions_of(registry, op).items():
            for source in sources([rule.spec, Mentions(rule).helpers]):
                labels = users.setdefault((source[2], source[3]), [])
                if label not in labels:
                    labels.insert(0 if source[2] == rule.spec["file"] else len(labels), label)
    return users


def behaves_differently(original: Rule, mutated: Rule) -> bool:
    if original.holds_graph:
        return False
    for first, second in ((original, mutated), (mutated, original)):
        examination = compare(first, second, first.name, WORK_PER_OP)
        if any(finding.code in (REFUSED, DIFFERS) for finding in examination.findings()):
            return True
        drawer, chance = Drawer(first), random.Random(0)
        with suppress(InputError):
            for call in (drawer.valid(chance) for _ in range(DRAWS)):
                if Call.of(second, call.arguments).outputs != call.outputs:
                    return True
    return any(other_values(examination, original))


def outcome(original: Registry, job: tuple[Mutant, list[str]]) -> str:
    """The code that catches the mutant; or "ill-typed", "same" or "missed"."""
    mutant, labels = job
    content, registry = replaced(read(mutant.file), mutant), Registry()
    registry.add(content, mutant.file)
    if check_file(registry, content):
        return "ill-typed"
    ops = list(dict.fromkeys(label.partition("@")[0] for label in labels))
    # An example that now fails is itself a call with another answer.
    if any(wrong_examples(registry, op) for op in ops):
        return "example"
    for op in ops:
        findings = walk_ops(registry, [op], set(), WORK_PER_OP).findings
        if findings and not walk_ops(original, [op], set(), WORK_PER_OP).findings:
            return findings[0].code
    return (
        "missed" if any(behaves_differently(original.rule(x), registry.rule(x)) for x in labels) else "same"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sample", type=int, default=200, help="how many mutants to try")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="name each mutant that lint missed")
    arguments = parser.parse_args()
    registry = Registry()
    users = users_of_expressions(registry)
    files = [file for dialect in shipped.dialects() for file in shipped.files_of(dialect)]
    every = [mutant for file in files for mutant in mutants_in(file) if (file, mutant.keys) in users]
    chosen = random.Random(arguments.seed).sample(every, min(arguments.sample, len(every)))
    jobs = [(mutant, users[mutant.file, mutant.keys][:OPS_PER_MUTANT]) for mutant in chosen]
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in (*KINDS, "all")}
    with mapper(registry, usable_cores(), len(jobs)) as each:
        for (mutant, labels), result in zip(jobs, each(outcome, jobs), strict=True):
            counts[mutant.kind][result] += 1
            counts["all"][result] += 1
            if result == "missed" and arguments.list:
                print(f"{mutant.place}: {mutant.kind} ({labels[0]})", flush=True)
    print(f"{len(chosen)} of {len(every)} mutants, seed {arguments.seed}")
    for kind, results in counts.items():
        changed = results.total() - results["same"] - results["ill-typed"]
        caught = changed - results["missed"]
        print(
            f"{kind:16} caught {caught}/{changed} = {caught / max(changed, 1):.1%}   {dict(results.most_common())}"
        )


if __name__ == "__main__":
    main()
