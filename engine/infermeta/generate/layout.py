"""Breaks generated code into lines, by Wadler's method: a group stays on one line if it fits."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias

WIDTH = 80


class Break(Enum):
    """The value is what it prints while its group stays on one line."""

    SOFT = ""
    SPACE = " "
    HARD = "\n"


class Group(NamedTuple):
    """Its own breaks are all taken or none is, and then indent by so much."""

    parts: Sequence["Doc"]
    indent: int = 0


class Indent(NamedTuple):
    parts: Sequence["Doc"]
    indent: int


Doc: TypeAlias = "str | Break | Group | Indent | list[Doc]"


def joined(docs: Iterable[Doc], *separator: Doc) -> list[Doc]:
    return [part for doc in docs for part in (*separator, doc)][len(separator) :]


def call(head: str, arguments: Sequence[Doc], tail: str = ")") -> Doc:
    """The arguments go behind the head, or else together on the next line, or else each on its own."""
    if not arguments:
        return head + tail
    return Group([head, Break.SOFT, Group([*joined(arguments, ",", Break.SPACE), tail])], 4)


def braced(head: Doc, statements: Sequence[Doc], may_be_flat: bool = False) -> list[Doc]:
    gap = Break.SPACE if may_be_flat and len(statements) == 1 else Break.HARD
    return [head, Group([" {", Indent([gap, *joined(statements, Break.HARD)], 2), gap, "}"])]


def render(doc: Doc) -> str:
    lines = [""]
    # What is left to print, last first: each with its indent, and whether its group is on one line.
    stack: list[tuple[Doc, int, bool]] = [(doc, 0, False)]
    while stack:
        part, indent, is_flat = stack.pop()
        if isinstance(part, str):
            lines[-1] += part
        elif isinstance(part, Break):
            if is_flat and part is not Break.HARD:
                lines[-1] += part.value
            else:
                lines.append(" " * indent)
        elif isinstance(part, list):
            stack += [(inner, indent, is_flat) for inner in reversed(part)]
        else:
            if isinstance(part, Group):
                is_flat = is_flat or _fits(part, stack, WIDTH - len(lines[-1]))
            inside = indent if is_flat else indent + part.indent
            stack += [(inner, inside, is_flat) for inner in reversed(part.parts)]
    return "\n".join(line.rstrip() for line in lines)


def _fits(group: Group, rest: list[tuple[Doc, int, bool]], room: int) -> bool:
    """Whether the group, and what follows it up to the next break, has room."""
    pending: list[tuple[Doc, bool]] = [(group, True)]
    following = reversed(rest)
    while room >= 0:
        if not pending:
            if (entry := next(following, None)) is None:
                return True
            pending.append((entry[0], False))
        part, is_own = pending.pop()
        if isinstance(part, str):
            room -= len(part)
        elif isinstance(part, Break):
            if not is_own or part is Break.HARD:
                return not is_own
            room -= len(part.value)
        else:
            pending += [(inner, is_own) for inner in reversed(part if isinstance(part, list) else part.parts)]
    return False
