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
from infermeta.explore.calls import Drawer, OpCall
from infermeta.explore.mentions import Mentions
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.registry import shipped
from infermeta.language.syntax.places import Location, Place
from infermeta.language.syntax.reader import read_rule_file
from infermeta.language.syntax.specs import CheckSpec, HelperSpec, sources_of, with_variants
from infermeta.language.syntax.tree import (
    BinaryExpr,
    CompareExpr,
    ConstExpr,
    FieldExpr,
    IndexExpr,
    SliceExpr,
    Source,
    Tree,
    nodes,
)
from infermeta.language.typing.typecheck import check_file
from infermeta.lint.linter import WORK_PER_OP, versions_of, walk_ops, wrong_examples
from infermeta.lint.workers import mapper, process_count
from infermeta.support.errors import InputError

KINDS = ("dropped check", "== to <=", "axis off by one")
TRACKING = ("value", "extremes", "columns")
OPS_PER_MUTANT = 8
DRAWS = 20
read = cache(read_rule_file)


class Mutant(NamedTuple):
    """In the file, `old` becomes `new`; None drops it. The expression at `location` is, or holds, what changed."""

    kind: str
    location: Location
    old: CheckSpec | Tree
    new: Tree | None
    place: Place


def mutants_in(file: str) -> Iterator[Mutant]:
    for body in [body for owner in read(file).owners() for body in with_variants(owner)]:
        for check in body.require:
            source = check.that or check.use
            yield Mutant(KINDS[0], source.location, check, None, source.place())
            for node in nodes(check.that.tree) if check.that else ():
                for at, sign in enumerate(node.signs if isinstance(node, CompareExpr) else ()):
                    if sign == "==":
                        new = node._replace(signs=(*node.signs[:at], "<=", *node.signs[at + 1 :]))
                        yield Mutant(KINDS[1], source.location, node, new, source.place(node.at))
        results = [body.result] if isinstance(body, HelperSpec) else sources_of(body.outputs.values())
        for source in filter(None, [*body.let.values(), *sources_of(body.require), *results]):
            for node in nodes(source.tree) if source.location.keys[-1] not in TRACKING else ():
                if (new := _one_axis_on(node)) is not None:
                    yield Mutant(KINDS[2], source.location, node, new, source.place(node.at))


def _one_axis_on(node: Tree) -> Tree | None:
    """x.shape[k] -> x.shape[k + 1], and the same for the first end of a slice that has one."""

    def plus_one(tree: Tree) -> Tree:
        return BinaryExpr(node.at, "+", tree, ConstExpr(node.at, 1))

    match node:
        case IndexExpr(owner=FieldExpr(name="shape")):
            return node._replace(position=plus_one(node.position))
        case SliceExpr(owner=FieldExpr(name="shape"), ends=(start, stop, step)) if start or stop:
            return node._replace(
                ends=(plus_one(start), stop, step) if start else (None, plus_one(stop), step)
            )
    return None


def replaced(part: Any, mutant: Mutant, inside: bool = False) -> Any:
    if isinstance(part, dict):
        return {key: replaced(item, mutant) for key, item in part.items()}
    if not isinstance(part, tuple):
        return part
    inside = inside or (isinstance(part, Source) and part.location == mutant.location)
    if inside and type(part) is type(mutant.old) and part == mutant.old:
        return mutant.new
    items = [replaced(item, mutant, inside) for item in part if mutant.new or item != mutant.old]
    return tuple(items) if type(part) is tuple else part._make(items)


def users_of_expressions(registry: Registry) -> dict[Location, list[str]]:
    """For each expression, the labels of the rules that hold it, those of its own file first."""
    users: dict[Location, list[str]] = {}
    for op in registry.names("ops"):
        for label, rule in versions_of(registry, op).items():
            owners = [rule.spec, *Mentions(rule).helpers.values()]
            for source in [source for owner in owners for source in (*owner.let.values(), *owner.sources())]:
                labels = users.setdefault(source.location, [])
                if label not in labels:
                    is_own = source.location.file == rule.spec.location.file
                    labels.insert(0 if is_own else len(labels), label)
    return users


def behaves_differently(original: Rule, mutated: Rule) -> bool:
    if original.holds_graph:
        return False
    for first, second in ((original, mutated), (mutated, original)):
        examination = compare(first, second, first.name, WORK_PER_OP)
        if any(fault.code in (REFUSED, DIFFERS) for fault, _ in examination.faults()):
            return True
        drawer, chance = Drawer(first), random.Random(0)
        with suppress(InputError):
            for call in (drawer.valid(chance) for _ in range(DRAWS)):
                if OpCall.of(second, call.arguments).outputs != call.outputs:
                    return True
    return any(other_values(examination, original))


def outcome(original: Registry, job: tuple[Mutant, list[str]]) -> str:
    """The code that catches the mutant; or "ill-typed", "same" or "missed"."""
    mutant, labels = job
    content, registry = replaced(read(mutant.location.file), mutant), Registry()
    registry.add(content, mutant.location.file)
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
    every = [mutant for file in files for mutant in mutants_in(file) if mutant.location in users]
    chosen = random.Random(arguments.seed).sample(every, min(arguments.sample, len(every)))
    jobs = [(mutant, users[mutant.location][:OPS_PER_MUTANT]) for mutant in chosen]
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in (*KINDS, "all")}
    with mapper(registry, process_count(), len(jobs)) as each:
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
