"""The parsed form of a rule file. It is plain data, so that it can be cached and read back without a parser.

A tree is (kind, offset, *children), where the offset is into the expression's text:

const value | name id | attr tree name | list items | star tree | index tree tree | slice tree low high step
unary op tree | binary op left right | compare ops operands | and parts | or parts | if test then otherwise
call name arguments keywords | each element clauses

`keywords` are (name, tree) pairs. A clause is (target, iterable, conditions); a target is a name or a tuple
of targets. A message is ("text", offset, parts), whose parts are strings and trees, and the `for` of a check
or an output is ("clauses", offset, clauses).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from infermeta.support.errors import InputError

if TYPE_CHECKING:
    from infermeta.support.yaml_document import Document

Tree = tuple[Any, ...]
Keys = tuple[str | int, ...]
# An op, a helper or one of their parts, under the keys of the file. Each expression is a Source.
Spec = dict[str, Any]
# (tree, text, file, keys): a bare tuple, as marshal stores no other kind.
Source = tuple[Tree, str, str, Keys]

_documents: dict[str, "Document"] = {}


def keep_document(document: "Document") -> None:
    _documents[str(document.path)] = document


def document_of(file: str) -> "Document":
    """Places are worked out only when something is reported; a cached file is read again for that."""
    if file not in _documents:
        from infermeta.support.yaml_document import read_yaml

        keep_document(read_yaml(file))
    return _documents[file]


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def place_of_key(file: str, keys: Keys) -> Place:
    return Place(file, *document_of(file).place(keys, key=True))


def place_in(source: Source, offset: int = 0) -> Place:
    _, _, file, keys = source
    return Place(file, *document_of(file).place_in(keys, offset))


@dataclass(frozen=True, slots=True)
class Problem:
    """A fault in the text of a rule file. The code is schema, unknown-name or type."""

    code: str
    message: str
    place: Place
    op: str | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.message} [{self.code}]"


class RuleFileError(InputError):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
