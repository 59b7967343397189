"""The expressions of a rule file, parsed. `at` is a node's offset into the text of its expression.

Nodes are named tuples, which cost a check far less to define than dataclasses. So `==` does not tell one class
from another: to ask whether two trees say the same, compare them `without_offsets`.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from infermeta.language.syntax.places import Location, Place

Literal = bool | int | float | str | None
# What a loop assigns to: a name, or several targets.
Target = str | tuple["Target", ...]


class ConstExpr(NamedTuple):
    at: int
    value: Literal


class NameExpr(NamedTuple):
    at: int
    name: str


class FieldExpr(NamedTuple):
    at: int
    owner: "Tree"
    name: str


class ListExpr(NamedTuple):
    at: int
    items: tuple["Tree", ...]


class StarExpr(NamedTuple):
    """`*items`, in a list."""

    at: int
    items: "Tree"


class IndexExpr(NamedTuple):
    at: int
    owner: "Tree"
    position: "Tree"


class SliceExpr(NamedTuple):
    """`ends` are the start, the stop and the step."""

    at: int
    owner: "Tree"
    ends: tuple["Tree | None", ...]


class UnaryExpr(NamedTuple):
    """The sign is neg, not or ~."""

    at: int
    sign: str
    operand: "Tree"


class BinaryExpr(NamedTuple):
    at: int
    sign: str
    left: "Tree"
    right: "Tree"


class CompareExpr(NamedTuple):
    """A chain such as `0 <= axis < rank`, with one sign between each two operands."""

    at: int
    signs: tuple[str, ...]
    operands: tuple["Tree", ...]


class LogicExpr(NamedTuple):
    """The sign is `and` or `or`."""

    at: int
    sign: str
    parts: tuple["Tree", ...]


class IfExpr(NamedTuple):
    at: int
    test: "Tree"
    then: "Tree"
    otherwise: "Tree"


class CallExpr(NamedTuple):
    at: int
    name: str
    arguments: tuple["Tree", ...]
    keywords: tuple[tuple[str, "Tree"], ...]

    @property
    def calls_op(self) -> bool:
        """Else it calls a builtin or a helper."""
        return "." in self.name


class Clause(NamedTuple):
    """`for target in iterable if condition`"""

    target: Target
    iterable: "Tree"
    conditions: tuple["Tree", ...]


class EachExpr(NamedTuple):
    """A list comprehension."""

    at: int
    element: "Tree"
    clauses: tuple[Clause, ...]


class ForExpr(NamedTuple):
    """The `for` of a check or an output."""

    at: int
    clauses: tuple[Clause, ...]


class MessageExpr(NamedTuple):
    """The `else` of a check: its text, and the fields in it."""

    at: int
    parts: tuple["str | Tree", ...]


Tree = (
    ConstExpr | NameExpr | FieldExpr | ListExpr | StarExpr | IndexExpr | SliceExpr | UnaryExpr | BinaryExpr
    | CompareExpr | LogicExpr | IfExpr | CallExpr | EachExpr | ForExpr | MessageExpr
)  # fmt: skip


class Source(NamedTuple):
    """An expression, with the text that it was read from."""

    tree: Tree
    text: str
    location: Location

    @property
    def clauses(self) -> tuple[Clause, ...]:
        """Those of a `for`."""
        return self.tree.clauses if isinstance(self.tree, ForExpr) else ()

    @property
    def one_line(self) -> str:
        return " ".join(self.text.split())

    def place(self, offset: int = 0) -> Place:
        return self.location.place_in_text(offset)


def children(tree: Tree) -> list[Tree]:
    """The nodes right below a node, in the order of its fields."""
    return _nodes_among(tree)


def _nodes_among(parts: tuple[object, ...]) -> list[Tree]:
    found: list[Tree] = []
    for part in parts:
        if isinstance(part, tuple):
            found += [part] if isinstance(part, Tree) else _nodes_among(part)
    return found


def nodes(*trees: Tree) -> Iterator[Tree]:
    """The trees and all that are below them, parents first."""
    for tree in trees:
        yield tree
        yield from nodes(*children(tree))


def without_offsets(tree: Tree | tuple[Tree, ...], names: dict[str, int] | None = None) -> Hashable:
    """Equal for two trees that say the same. With `names`, their names may differ: they are numbered in order."""

    def bare(part: object) -> Hashable:
        if not isinstance(part, tuple):
            return repr(part)
        if names is not None and isinstance(part, NameExpr):
            return "NameExpr", names.setdefault(part.name, len(names))
        if names is not None and isinstance(part, EachExpr):
            # A loop's variables show in where they are used.
            return "EachExpr", bare((part.element, *[(c.iterable, c.conditions) for c in part.clauses]))
        return (type(part).__name__, bare(part[1:])) if isinstance(part, Tree) else tuple(map(bare, part))

    return bare(tree)
