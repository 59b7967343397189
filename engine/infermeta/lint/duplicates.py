"""`duplicate`: the same logic twice, where a helper would do. Names may differ."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from infermeta.language.syntax.places import Place
from infermeta.language.syntax.specs import FileSpec, HelperSpec, OpDefinition, sources_of, with_variants
from infermeta.language.syntax.tree import Source, Tree, nodes, without_offsets
from infermeta.lint.findings import Finding, is_silenced

# Anything shorter reads better in place than under a name.
MIN_NODES = 24
_CHECKS_IN_A_ROW = 3


class _Piece(NamedTuple):
    trees: tuple[Tree, ...]
    source: Source
    owner: HelperSpec | OpDefinition
    op: str | None


def check_duplicates(contents: Iterable[FileSpec]) -> Iterator[Finding]:
    alike: dict[Hashable, list[_Piece]] = {}
    for content in contents:
        for owner in content.owners():
            section, name = owner.location.keys
            op = f"{content.dialect}.{name}" if section == "ops" else None
            for trees, source in _pieces(owner):
                alike.setdefault(without_offsets(trees, {}), []).append(_Piece(trees, source, owner, op))
    reported: set[int] = set()
    for first, *others in sorted(alike.values(), key=lambda pieces: -len(list(nodes(*pieces[0].trees)))):
        for piece in others:
            # A variant has to restate the whole of an expression to change a part of it.
            restated = piece.owner is first.owner and "variants" in piece.source.location.keys
            if not restated and reported.isdisjoint(map(id, piece.trees)):
                reported.update(map(id, nodes(*piece.trees)))
                message = f"the same logic stands at {_place(first)}; give it a name in `helpers` or `let`"
                finding = Finding("duplicate", message, _place(piece), piece.op)
                if not is_silenced(finding, (piece.owner, first.owner)):
                    yield finding


def _place(piece: _Piece) -> Place:
    return piece.source.place(piece.trees[0].at)


def _pieces(owner: HelperSpec | OpDefinition) -> Iterator[tuple[tuple[Tree, ...], Source]]:
    """Each part of an expression, and each row of checks, that is long enough."""
    for body in with_variants(owner):
        found: list[tuple[tuple[Tree, ...], Source]] = [
            ((tree,), source)
            for source in [*filter(None, body.let.values()), *body.sources()]
            for tree in nodes(source.tree)
        ]
        checks = [check for check in body.require if check.that]
        for start in range(len(checks) - _CHECKS_IN_A_ROW + 1):
            row = sources_of(checks[start : start + _CHECKS_IN_A_ROW])
            found.append((tuple([source.tree for source in row]), row[0]))
        yield from ((trees, source) for trees, source in found if len(list(nodes(*trees))) >= MIN_NODES)
