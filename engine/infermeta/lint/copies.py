"""`duplicate`, for a copy of a shipped helper: under another name, or written out in place."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from infermeta.language.evaluate.rule import Registry
from infermeta.language.registry import shipped
from infermeta.language.syntax.places import Place
from infermeta.language.syntax.specs import CheckSpec, FileSpec, HelperSpec, OpDefinition, with_variants
from infermeta.language.syntax.tree import (
    CallExpr,
    ConstExpr,
    FieldExpr,
    MessageExpr,
    NameExpr,
    Source,
    Tree,
    nodes,
)
from infermeta.lint.findings import Finding, is_silenced
from infermeta.lint.matching import Match

# In place, a helper with fewer nodes than this beside its parameters is as plain as a call of it.
MIN_NODES_IN_PLACE = 4
# It holds the names that stay only for the files of users.
_OLD_NAMES = "old_names.yaml"

_Body = HelperSpec | OpDefinition


class _Shipped(NamedTuple):
    name: str
    helper: HelperSpec
    words: frozenset[str]
    size: int

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.helper.parameters)})"

    @property
    def is_old(self) -> bool:
        return os.path.basename(self.helper.location.file) == _OLD_NAMES


def check_copies(registry: Registry, contents: Iterable[FileSpec]) -> Iterator[Finding]:
    for content in contents:
        for owner in content.owners():
            section, name = owner.location.keys
            op = f"{content.dialect}.{name}" if section == "ops" else None
            for message, place in _copies_in(registry, owner):
                finding = Finding("duplicate", message, place, op)
                if not is_silenced(finding, with_variants(owner)):
                    yield finding


def _copies_in(registry: Registry, owner: _Body) -> Iterator[tuple[str, Place]]:
    # An heir or a variant may put another let in the place of one.
    is_final = isinstance(owner, HelperSpec) or (owner.location.keys[0] == "ops" and not owner.variants)
    lets = {name: source for name, source in owner.let.items() if source and is_final}
    for body in with_variants(owner):
        sources = [*filter(None, body.let.values()), *body.sources()]
        words = _words(sources)
        candidates = [one for one in _shipped() if one.words <= words and _may_use(registry, owner, one)]
        if isinstance(body, HelperSpec):
            original = next((one for one in candidates if _repeats(registry, body, one.helper)), None)
            if original is not None:
                yield f"this repeats the shipped helper {original}; use that", body.location.place()
                return
        parts = [(one, tree) for one in sources for tree in nodes(one.tree) if not isinstance(tree, NameExpr)]
        places: dict[Place, _Shipped] = {}
        for one in candidates:
            if one.size >= MIN_NODES_IN_PLACE and not one.is_old:
                for place in _written_out(Match(registry, one.helper, lets, body.location), one, body, parts):
                    places.setdefault(place, one)
        yield from (
            (f"this is the shipped helper {call}, written out; call that", at) for at, call in places.items()
        )


@cache
def _shipped() -> list[_Shipped]:
    """The best to name come first: those in use, then those that all dialects share, then the longest."""
    found = []
    for dialect in shipped.dialects():
        for name, helper in shipped.load_dialect(dialect).helpers.items():
            sources = [*helper.let.values(), *helper.sources()]
            trees = nodes(*[source.tree for source in sources])
            size = sum(not isinstance(node, NameExpr) for node in trees)
            if not _only_forwards(helper):
                found.append(_Shipped(name, helper, _words(sources) - {name}, size))
    return sorted(found, key=lambda one: (one.is_old, -one.size, one.helper.location))


def _words(sources: Iterable[Source]) -> frozenset[str]:
    """A copy has all those of its original, which rules most helpers out at once."""
    found = nodes(*[source.tree for source in sources])
    return frozenset(
        [
            node.name
            if isinstance(node, CallExpr | FieldExpr)
            else getattr(node, "sign", type(node).__name__)
            for node in found
            if not isinstance(node, NameExpr)
        ]
    )


def _only_forwards(helper: HelperSpec) -> bool:
    """It is another name for a function or an op, and has no logic to copy."""
    if helper.require or helper.let or helper.result is None:
        return not helper.require and helper.result is None
    result, *below = nodes(helper.result.tree)
    return isinstance(result, NameExpr | CallExpr) and all(
        isinstance(node, NameExpr) and node.name in helper.parameters for node in below
    )


def _may_use(registry: Registry, owner: _Body, one: _Shipped) -> bool:
    """Whether the name leads to that helper from the owner, or would once the owner is gone."""
    file, location = owner.location.file, one.helper.location
    if location == owner.location or (shipped.is_shipped(file) and one.is_old):
        return False
    found = registry.helper_spec(one.name, file)
    return found is not None and (
        found.location == location or (found.location == owner.location and not shipped.is_shipped(file))
    )


def _repeats(registry: Registry, copy: HelperSpec, helper: HelperSpec) -> bool:
    match = Match(registry, helper, copy.let, copy.location)
    if len(copy.require) != len(helper.require) or not match.checks(copy.require):
        return False
    if not match.source(helper.result, copy.result):
        return False
    given = {tree.name for tree in match.arguments.values() if isinstance(tree, NameExpr)}
    return len(given) == len(match.arguments) and given <= set(copy.parameters)


def _written_out(
    match: Match, one: _Shipped, body: _Body, parts: Sequence[tuple[Source, Tree]]
) -> Iterator[Place]:
    """Where the helper's checks stand in a row, and its result somewhere. Worded otherwise, they are other checks."""
    helper, ids = one.helper, [check.id for check in one.helper.require]
    # A call evaluates all of its arguments, where a conditional in place would pass some over.
    is_lazy = not one.words.isdisjoint(("IfExpr", "and", "or"))

    def matches(checks: Sequence[CheckSpec], tree: Tree | None) -> bool:
        match.arguments = {}
        if not match.checks(checks) or (helper.result and tree and not match.tree(helper.result.tree, tree)):
            return False
        return (
            bool(ids)
            or not is_lazy
            or all(isinstance(a, NameExpr | ConstExpr) for a in match.arguments.values())
        )

    if not ids:
        yield from (source.place(tree.at) for source, tree in parts if matches((), tree))
    for start in range(len(body.require)) if ids else ():
        row = body.require[start : start + len(ids)]
        is_same = len(row) == len(ids) and all(map(_worded_alike, helper.require, row)) and matches(row, None)
        if is_same and (helper.result is None or any(matches(row, tree) for _, tree in parts)):
            yield row[0].location.place()


def _worded_alike(original: CheckSpec, copy: CheckSpec) -> bool:
    def words(check: CheckSpec) -> list[str]:
        tree = check.message and check.message.tree
        return [part for part in tree.parts if isinstance(part, str)] if isinstance(tree, MessageExpr) else []

    return copy.id == original.id and words(copy) in ([], words(original))
