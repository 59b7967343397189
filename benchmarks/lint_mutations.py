"""Plants the mistakes that people make in the shipped rules, and reports the share that lint catches.

    python benchmarks/lint_mutations.py [--sample 20] [--seed 0] [--max-nodes N] [--kind KIND] [--list]

So many mutants of each kind are drawn. One counts if it is well typed, and lint catches it or some call is found that
it answers differently. It is linted on a few of the ops that use the changed text, with the work that each gets when
all shipped rules are linted. The examples are hidden from lint, and are tried only on what it has missed.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from infermeta.diff.comparing import DIFFERS, REFUSED, compare, other_values
from infermeta.explore.calls import Drawer, OpCall
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.registry import shipped
from infermeta.language.syntax.places import Location, Place
from infermeta.language.syntax.reader import read_rule_file
from infermeta.language.syntax.specs import CheckSpec, FileSpec, OpDefinition, with_variants
from infermeta.language.syntax.tree import (
    BinaryExpr,
    CallExpr,
    CompareExpr,
    ConstExpr,
    FieldExpr,
    IfExpr,
    IndexExpr,
    LogicExpr,
    SliceExpr,
    Source,
    Tree,
    UnaryExpr,
    nodes,
)
from infermeta.language.typing.typecheck import check_file
from infermeta.lint.linter import WORK_PER_OP, versions_of, walk_ops, wrong_examples
from infermeta.lint.readers import Reader, roots_of
from infermeta.lint.unused import check_lets
from infermeta.lint.workers import mapper
from infermeta.support.errors import InputError

MISSING, AXIS, OP_AXIS, LAX, STRICT, EQUAL, EMPTY = KINDS = (
    "a missing check",
    "a wrong axis of a shape",
    "a wrong axis for an op",
    "<= for <",
    "< for <=",
    "<= for ==",
    "a forgotten empty case",
)
SIGNS = {"<": (LAX, "<="), ">": (LAX, ">="), "<=": (STRICT, "<"), ">=": (STRICT, ">"), "==": (EQUAL, "<=")}
TRACKING = ("value", "extremes", "columns")
OPS_PER_MUTANT = 2
DRAWS = 20
read = cache(read_rule_file)


class Mutant(NamedTuple):
    """In the file, `old` becomes `new`; None drops it. The expression at `location` is, or holds, what changed."""

    kind: str
    location: Location
    old: CheckSpec | Tree
    new: Tree | None
    place: Place


class WithoutExamples(Registry):
    """Lint also sets out from a rule's examples, so they are taken away."""

    def definition(self, name: str) -> OpDefinition | None:
        found = super().definition(name)
        return found and found._replace(examples=())


def mutants_in(registry: Registry, file: str) -> Iterator[Mutant]:
    for body in [body for owner in read(file).owners() for body in with_variants(owner)]:
        for check in body.require:
            source = check.that or check.use
            yield Mutant(MISSING, source.location, check, None, source.place())
        for source in [*filter(None, body.let.values()), *body.sources()]:
            key = source.location.keys[-1]
            for node in nodes(source.tree) if key not in TRACKING else ():
                changes = [*other_axes(registry, node), *without_empty_case(node)]
                for kind, new in changes + list(other_signs(node) if key == "that" else ()):
                    yield Mutant(kind, source.location, node, new, source.place(node.at))


def other_signs(node: Tree) -> Iterator[tuple[str, Tree]]:
    for at, sign in enumerate(node.signs if isinstance(node, CompareExpr) else ()):
        if sign in SIGNS:
            kind, other = SIGNS[sign]
            yield kind, node._replace(signs=(*node.signs[:at], other, *node.signs[at + 1 :]))


def other_axes(registry: Registry, node: Tree) -> Iterator[tuple[str, Tree]]:
    """The next axis, in x.shape[k], at the first end of a slice of a shape, and as the `axis` of an op."""

    def plus_one(tree: Tree) -> Tree:
        return BinaryExpr(node.at, "+", tree, ConstExpr(node.at, 1))

    match node:
        case IndexExpr(owner=FieldExpr(name="shape")):
            yield AXIS, node._replace(position=plus_one(node.position))
        case SliceExpr(owner=FieldExpr(name="shape"), ends=(start, stop, step)) if start or stop:
            ends = (plus_one(start), stop, step) if start else (None, plus_one(stop), step)
            yield AXIS, node._replace(ends=ends)
        case CallExpr(calls_op=True, arguments=given):
            at = registry.rule(node.name).signature.positions.get("axis", len(given))
            if at < len(given):
                yield OP_AXIS, node._replace(arguments=(*given[:at], plus_one(given[at]), *given[at + 1 :]))


def says_empty(tree: Tree) -> bool | None:
    """True for a condition that something is empty, False for one that it is not, and None for any other."""
    match tree:
        case CallExpr(name="is_empty"):
            return True
        case UnaryExpr(sign="not") if (inner := says_empty(tree.operand)) is not None:
            return not inner
        case CompareExpr(signs=(sign,), operands=(size, ConstExpr(value=bound))) if is_size(size):
            return {("==", 0): True, (">", 0): False, ("!=", 0): False, (">=", 1): False}.get((sign, bound))
    return None


def is_size(tree: Tree) -> bool:
    return any(isinstance(node, FieldExpr) and node.name in ("shape", "numel") for node in nodes(tree))


def without_empty_case(node: Tree) -> Iterator[tuple[str, Tree]]:
    """A test for emptiness goes as if nothing were ever empty, and a size is no longer held at 0 or 1."""
    match node:
        case IfExpr() if (empty := says_empty(node.test)) is not None:
            yield EMPTY, node.otherwise if empty else node.then
        case LogicExpr(parts=parts):
            for part in parts:
                if says_empty(part) == (node.sign == "or"):
                    yield EMPTY, node._replace(parts=tuple([other for other in parts if other is not part]))
        case CallExpr(name="max", arguments=(size, ConstExpr(value=0 | 1))):
            yield EMPTY, size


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


def users_of_expressions(registry: Registry, max_nodes: int | None) -> dict[Location, list[str]]:
    """For each expression, the labels of the rules that hold it, those of its own file first."""
    users: dict[Location, list[str]] = {}
    reader = Reader(registry)
    for op in registry.names("ops"):
        for label, rule in versions_of(registry, op).items():
            sources = [source for _, source in reader.reached(rule.spec, roots_of(rule.spec))]
            if (
                max_nodes
                and len(list(islice(nodes(*[one.tree for one in sources]), max_nodes + 1))) > max_nodes
            ):
                continue
            for location in dict.fromkeys(source.location for source in sources):
                labels = users.setdefault(location, [])
                labels.insert(0 if location.file == rule.spec.location.file else len(labels), label)
    return users


def behaves_differently(original: Rule, mutated: Rule, may_change_values: bool) -> bool:
    for first, second in ((original, mutated), (mutated, original)):
        examination = compare(first, second, first.name, WORK_PER_OP)
        if any(fault.code in (REFUSED, DIFFERS) for fault, _ in examination.faults()):
            return True
        with suppress(InputError):
            drawer, chance = Drawer(first), random.Random(0)
            for call in (drawer.valid(chance) for _ in range(DRAWS)):
                if OpCall.of(second, call.arguments).outputs != call.outputs:
                    return True
    return may_change_values and any(other_values(examination, original))


def codes_for(content: FileSpec, file: str, op: str) -> list[str]:
    """What lint finds in one op without its examples, errors first."""
    registry = WithoutExamples()
    registry.add(content, file)
    rules = versions_of(registry, op)
    findings = walk_ops(registry, [op], {file}, WORK_PER_OP, rules=rules).findings
    specs = [rule.spec for rule in rules.values()]
    findings += check_lets(Reader(registry), [content], specs, lambda part: part.keys[0] == "ops")
    return [finding.code for finding in findings if finding.code != "unexamined"]


def outcome(original: Registry, job: tuple[Mutant, list[str]]) -> str:
    """The code that catches the mutant; or "ill-typed", "same" or "missed"."""
    (mutant, labels), file = job, job[0].location.file
    content, registry = replaced(read(file), mutant), Registry()
    registry.add(content, file)
    if check_file(registry, content):
        return "ill-typed"
    ops = list(dict.fromkeys(label.partition("@")[0] for label in labels))
    for op in ops:
        found = codes_for(content, file, op)
        if found and (new := Counter(found) - Counter(codes_for(read(file), file, op))):
            return next(iter(new))
    # An example that now fails is itself a call with another answer.
    if any(wrong_examples(registry, op) for op in ops):
        return "example"
    in_a_check = "require" in mutant.location.keys
    differs = any(behaves_differently(original.rule(x), registry.rule(x), not in_a_check) for x in labels)
    return "missed" if differs else "same"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sample", type=int, default=20, help="how many mutants of each kind to try")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-nodes", type=int, help="only ops whose text, with its helpers, is so short")
    parser.add_argument("--kind", action="append", choices=KINDS, help="by default all")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="name each mutant, with what became of it")
    arguments = parser.parse_args()
    registry, kinds = Registry(), arguments.kind or KINDS
    users = users_of_expressions(registry, arguments.max_nodes)
    files = [file for dialect in shipped.dialects() for file in shipped.files_of(dialect)]
    every = [mutant for file in files for mutant in mutants_in(registry, file) if mutant.location in users]
    chosen: list[Mutant] = []
    for kind in kinds:
        alike = [mutant for mutant in every if mutant.kind == kind]
        chosen += random.Random(arguments.seed).sample(alike, min(arguments.sample, len(alike)))
    jobs = [(mutant, users[mutant.location][:OPS_PER_MUTANT]) for mutant in chosen]
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in (*kinds, "all")}
    with mapper(registry, arguments.processes, len(jobs)) as each:
        for (mutant, labels), result in zip(jobs, each(outcome, jobs), strict=True):
            counts[mutant.kind][result] += 1
            counts["all"][result] += 1
            if arguments.list:
                print(f"{mutant.place}: {result}: {mutant.kind} ({labels[0]})", flush=True)
    print(f"{len(chosen)} of {len(every)} mutants, seed {arguments.seed}")
    for kind, results in counts.items():
        changed = results.total() - results["same"] - results["ill-typed"]
        alone = changed - results["missed"] - results["example"]
        print(
            f"{kind:24} of {changed}: {alone} without examples, {alone + results['example']} with them   "
            f"{dict(results.most_common())}"
        )


if __name__ == "__main__":
    main()
