"""`duplicate`: the same logic twice, where a helper would do. Names may differ."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from infermeta.explore.mentions import is_node, nodes, sources
from infermeta.language.syntax.tree import Source, Spec, Tree, place_in
from infermeta.lint.findings import Finding, is_silenced

# Anything shorter reads better in place than under a name.
MIN_NODES = 24
_CHECKS_IN_A_ROW = 3
_PARTS = ("let", "require", "data", "sizes", "outputs", "compute", "grad", "return")


class _Piece(NamedTuple):
    trees: tuple[Tree, ...]
    source: Source
    owner: Spec
    op: str | None


def check_duplicates(contents: Iterable[Spec]) -> Iterator[Finding]:
    alike: dict[Any, list[_Piece]] = {}
    for content in contents:
        for section in ("helpers", "templates", "ops"):
            for name, owner in content[section].items():
                op = f"{content['dialect']}.{name}" if section == "ops" else None
                for trees, source in _pieces(owner):
                    alike.setdefault(without_offsets(trees, {}), []).append(_Piece(trees, source, owner, op))
    reported: set[int] = set()
    for first, *others in sorted(alike.values(), key=lambda pieces: -len(list(nodes(pieces[0].trees)))):
        for piece in others:
            # A variant has to restate the whole of an expression to change a part of it.
            restated = piece.owner is first.owner and "variants" in piece.source[3]
            if not restated and reported.isdisjoint(map(id, piece.trees)):
                reported.update(map(id, nodes(piece.trees)))
                message = f"the same logic stands at {_place(first)}; give it a name in `helpers` or `let`"
                finding = Finding("duplicate", message, _place(piece), piece.op)
                if not is_silenced(finding, (piece.owner, first.owner)):
                    yield finding


def _place(piece: _Piece) -> Any:
    return place_in(piece.source, piece.trees[0][1])


def _pieces(owner: Spec) -> Iterator[tuple[tuple[Tree, ...], Source]]:
    """Each part of an expression, and each row of checks, that is long enough."""
    for body in (owner, *owner.get("variants", ())):
        found: list[tuple[tuple[Tree, ...], Source]] = [
            ((tree,), s) for part in _PARTS for s in sources(body.get(part)) for tree in nodes(s[0])
        ]
        checks = [check for check in body.get("require", ()) if "that" in check]
        for start in range(len(checks) - _CHECKS_IN_A_ROW + 1):
            row = list(sources(checks[start : start + _CHECKS_IN_A_ROW]))
            found.append((tuple([source[0] for source in row]), row[0]))
        yield from ((trees, source) for trees, source in found if len(list(nodes(trees))) >= MIN_NODES)


def without_offsets(tree: Any, names: dict[str, int] | None = None) -> Any:
    """Equal for two trees that say the same. With `names`, their names may differ: they are numbered in order."""
    if not is_node(tree):
        return tuple([without_offsets(child, names) for child in tree]) if type(tree) is tuple else repr(tree)
    if names is not None and tree[0] == "name":
        return "name", names.setdefault(tree[2], len(names))
    if names is not None and tree[0] == "each":
        # A loop's variables show in where they are used.
        return "each", without_offsets((tree[2], *[clause[1:] for clause in tree[3]]), names)
    return tree[0], without_offsets(tree[2:], names)
