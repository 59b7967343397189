"""Where things stand in rule files, and the problems that point there."""

from typing import NamedTuple, Protocol

from infermeta.support.errors import InputError

Keys = tuple[str | int, ...]


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Locator(Protocol):
    """A YAML document, which knows the line and column of each of its parts."""

    def place(self, keys: Keys, key: bool = False) -> tuple[int, int]: ...
    def place_in(self, keys: Keys, offset: int) -> tuple[int, int]: ...


_documents: dict[str, Locator] = {}


def keep_document(file: str, document: Locator) -> None:
    _documents[file] = document


def _document_of(file: str) -> Locator:
    """Places are worked out only when something is reported; a cached file is read again for that."""
    if file not in _documents:
        from infermeta.support.yaml_document import read_yaml

        keep_document(file, read_yaml(file))
    return _documents[file]


class Location(NamedTuple):
    """A part of a rule file, by the keys that lead to it."""

    file: str
    keys: Keys

    def below(self, *keys: str | int) -> "Location":
        return Location(self.file, (*self.keys, *keys))

    def place(self, *keys: str | int) -> Place:
        """Of its own key, or of one below it."""
        return Place(self.file, *_document_of(self.file).place((*self.keys, *keys), key=True))

    def place_in_text(self, offset: int) -> Place:
        return Place(self.file, *_document_of(self.file).place_in(self.keys, offset))


class Problem(NamedTuple):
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


def problem_at(code: str, message: str, location: Location, *keys: str) -> RuleFileError:
    return RuleFileError([Problem(code, message, location.place(*keys))])
