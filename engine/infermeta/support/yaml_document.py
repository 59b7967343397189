"""YAML as people write it, read to plain data with the place of every key and value.

Only true and false are booleans, `1e-5` is a float, and there are no tags, dates or base-60 numbers.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from infermeta.support.errors import InputError

MAX_BYTES = 32 << 20
MAX_NESTING = 64
# How many values the aliases of one file may stand for.
MAX_ALIASED = 100_000

# What a file holds, before a schema has checked it.
Data = Any
Keys = tuple[str | int, ...]
Place = tuple[int, int]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_ODD_SPACE = re.compile("^[ -]*([A-Za-z_]+:)?[\xa0\u2000-\u200b\u202f\u3000]", re.MULTILINE)
_INTEGER = re.compile(r"[-+]?[0-9]{1,60}(_[0-9]{3}){0,9}")
_FLOAT = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ESCAPE = re.compile(r"\\(x..|u.{4}|U.{8}|.?)")
_WORDS: dict[str, float | None] = {
    **dict.fromkeys(("", "~", "null")),
    "true": True,
    "false": False,
    **{f"{sign}.inf": float(f"{sign}inf") for sign in ("", "+", "-")},
    ".nan": float("nan"),
}
_QUOTE_IT = "put the whole value in quotes"


class YamlError(InputError):
    def __init__(self, path: Path, line: int, column: int, message: str) -> None:
        super().__init__(path, line, column, message)
        self.path = path
        self.line = line
        self.column = column
        self.message = message

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.message}"


@dataclass(slots=True)
class _Spot:
    """A value with its 0-based extent. `style` is a quote, a block sign, or [ for a flow collection."""

    value: Data
    start: Place
    end: Place
    style: str = ""
    # By key or by position.
    children: "dict[object, _Spot]" = field(default_factory=dict)
    key: "_Spot | None" = None
    size: int = 1
    depth: int = 0

    @property
    def head(self) -> "_Spot":
        """Its key, if it has one."""
        return self.key or self


class Document:
    """The data of a file. Places are 1-based, and fall back on the nearest ancestor that exists."""

    def __init__(self, path: Path, lines: list[str], root: _Spot) -> None:
        self.path = path
        self.lines = lines
        self.data: Data = root.value
        self._root = root

    def place(self, keys: Keys, key: bool = False) -> Place:
        """Where the content of the value starts, or its key."""
        spot, found = self._find(keys)
        if key or not found:
            spot = spot.head
        if isinstance(spot.value, str):
            return next(self._characters(spot), _one_based(spot.start))
        return _one_based(spot.start)

    def place_in(self, keys: Keys, offset: int) -> Place:
        """Where the character at `offset` of a string stands; past its end, just after the last one."""
        spot, found = self._find(keys)
        if not found or not isinstance(spot.value, str):
            return self.place(keys)
        # Folding changes only the blanks, so the other characters can be counted.
        wanted = len("".join(spot.value[: max(offset, 0)].split()))
        place = _one_based(spot.start)
        total = len("".join(spot.value.split()))
        for count, (line, column) in zip(range(total), self._characters(spot), strict=False):
            if count == wanted:
                return line, column
            place = line, column + 1
        return place

    def comment_after(self, keys: Keys) -> str | None:
        """The comment, with its #, that ends an unquoted value: it may have been meant as a part of it."""
        spot, found = self._find(keys)
        return _comment_after(spot, self.lines) if found else None

    def error(self, keys: Keys, message: str, key: bool = False) -> YamlError:
        return YamlError(self.path, *self.place(keys, key), message)

    def _find(self, keys: Keys) -> tuple[_Spot, bool]:
        spot = self._root
        for key in keys:
            if key not in spot.children:
                return spot, False
            spot = spot.children[key]
        return spot, True

    def _characters(self, spot: _Spot) -> Iterator[Place]:
        """The place of each character of a scalar that is not blank."""
        line, column = spot.start
        if spot.style in ("|", ">"):
            line, column = line + 1, 0
        elif spot.style:
            column += 1
        while (line, column) < spot.end and line < len(self.lines):
            text = self.lines[line]
            if column >= len(text):
                line, column = line + 1, 0
                continue
            width, blank = 1, text[column].isspace()
            if spot.style == '"' and (escape := _ESCAPE.match(text, column)):
                width, blank = len(escape[0]), escape[1] in ("", " ", "n", "t", "r")
            elif spot.style == text[column] == "'":
                width = 2
            if not blank:
                yield line + 1, column + 1
            column += width


def read_yaml(path: str | os.PathLike[str]) -> Document:
    path = Path(path)
    try:
        with open(path, "rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise YamlError(path, 1, 1, f"cannot read the file: {error.strerror or error}") from None
    if len(content) > MAX_BYTES:
        raise YamlError(path, 1, 1, f"the file is over the limit of {MAX_BYTES >> 20} MB")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise YamlError(path, line, 1, "this is not UTF-8 text; save the file as UTF-8") from None
    return _Builder(path, text.replace("\r\n", "\n").replace("\r", "\n")).document()


def _one_based(place: Place) -> Place:
    return place[0] + 1, place[1] + 1


def _comment_after(spot: _Spot, lines: list[str]) -> str | None:
    if spot.style or isinstance(spot.value, dict | list) or spot.end[0] >= len(lines):
        return None
    rest = lines[spot.end[0]][spot.end[1] :].strip()
    return rest if rest.startswith("#") else None


def plain_value(text: str) -> float | str | None:
    """What unquoted text means."""
    if len(text) <= 5 and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text[0] not in "0123456789+-.":
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    """Builds from the parser's events: PyYAML's composer recurses, and its constructor loses places."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = _LINE_BREAK.split(text)
        self.root: _Spot | None = None
        self.last: _Spot | None = None
        self.open: list[tuple[_Spot, str | None]] = []
        self.waiting_keys: list[_Spot | None] = []
        self.anchors: dict[str, _Spot] = {}
        self.aliased = 0

    def document(self) -> Document:
        if found := _UNPRINTABLE.search(self.text):
            raise self._fail_at(found, f"the character U+{ord(found[0]):04X} is not allowed in YAML text")
        if not self.text.isascii() and (found := _ODD_SPACE.search(self.text)):
            raise self._fail_at(found, f"U+{ord(found[0][-1]):04X} is no space to YAML; type a plain one")
        try:
            for event in yaml.parse(self.text, _LOADER):
                self._take(event)
        except yaml.MarkedYAMLError as error:
            raise self._explain(error) from None
        return Document(self.path, self.lines, self.root or _Spot(None, (0, 0), (0, 0)))

    def _take(self, event: Any) -> None:
        start = event.start_mark.line, event.start_mark.column
        end = event.end_mark.line, event.end_mark.column
        kind = type(event)
        if getattr(event, "tag", None):
            raise self._fail(start, f"YAML reads ! as a tag, and tags are not supported; {_QUOTE_IT}")
        if kind is yaml.ScalarEvent:
            spot = _Spot(
                event.value if event.style else plain_value(event.value), start, end, event.style or ""
            )
            if event.anchor:
                spot.start = start[0], self._past_anchor(start, event.anchor)
            comment = _comment_after(spot, self.lines) if isinstance(spot.value, str) else None
            if comment and comment.lstrip("#")[:1].strip():
                raise self._fail(
                    end,
                    f"YAML drops {comment!r} as a comment; if it is one, put a space after the #, "
                    f"and otherwise {_QUOTE_IT}",
                )
            self._add(spot, event.anchor)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            empty = dict if kind is yaml.MappingStartEvent else list
            self._limit_nesting(start, 1)
            self.open.append((_Spot(empty(), start, end, "[" if event.flow_style else ""), event.anchor))
            self.waiting_keys.append(None)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            spot, anchor = self.open.pop()
            self.waiting_keys.pop()
            spot.end = end
            spot.depth += 1
            self._merge(spot)
            self._add(spot, anchor)
        elif kind is yaml.AliasEvent:
            self._add(self._alias(event.anchor, start), None)

    def _past_anchor(self, start: Place, anchor: str) -> int:
        text = self.lines[start[0]]
        return len(text) - len(text[start[1] + len(anchor) + 1 :].lstrip())

    def _limit_nesting(self, start: Place, depth: int) -> None:
        if len(self.open) + depth > MAX_NESTING:
            raise self._fail(start, f"nested deeper than the limit of {MAX_NESTING} levels")

    def _alias(self, anchor: str, start: Place) -> _Spot:
        known = self.anchors.get(anchor)
        if known is None:
            raise self._fail(start, f"*{anchor} refers to no earlier &{anchor}; if it is text, {_QUOTE_IT}")
        self.aliased += known.size
        if self.aliased > MAX_ALIASED:
            raise self._fail(start, f"aliases stand for more than the limit of {MAX_ALIASED} values")
        self._limit_nesting(start, known.depth)
        return _Spot(
            known.value, known.start, known.end, known.style, known.children, None, known.size, known.depth
        )

    def _add(self, spot: _Spot, anchor: str | None) -> None:
        self.last = spot
        if anchor:
            self.anchors[anchor] = spot
        if not self.open:
            if self.root is None or self.root.value is None:
                self.root = spot
            elif spot.value is not None:
                raise self._fail(spot.start, "a second YAML document starts here; give it a file of its own")
            return
        parent, key = self.open[-1][0], self.waiting_keys[-1]
        parent.size += spot.size
        parent.depth = max(parent.depth, spot.depth)
        if isinstance(parent.value, list):
            parent.value.append(spot.value)
            parent.children[len(parent.children)] = spot
        elif key is not None:
            spot.key = key
            parent.value[key.value] = spot.value
            parent.children[key.value] = spot
            self.waiting_keys[-1] = None
        elif isinstance(spot.value, dict | list):
            raise self._fail(spot.start, f"a list or mapping cannot be a key; if it is text, {_QUOTE_IT}")
        elif spot.value in parent.value:
            first = parent.children[spot.value].head.start[0] + 1
            raise self._fail(
                spot.start, f"the key {spot.value} is given twice (first on line {first}); keep one"
            )
        else:
            self.waiting_keys[-1] = spot

    def _merge(self, spot: _Spot) -> None:
        if not isinstance(spot.value, dict) or "<<" not in spot.value or spot.children["<<"].head.style:
            return
        del spot.value["<<"]
        merged = spot.children.pop("<<")
        for source in merged.children.values() if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                raise self._fail(merged.head.start, "<< merges a mapping, or a list of mappings")
            for name, child in source.children.items():
                spot.value.setdefault(name, child.value)
                spot.children.setdefault(name, child)

    def _explain(self, error: yaml.MarkedYAMLError) -> YamlError:
        problem, context = error.problem or "", error.context or ""
        at = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (0, 0)
        begun = (error.context_mark.line, error.context_mark.column) if error.context_mark else at
        text = self.lines[at[0]] if at[0] < len(self.lines) else ""
        sign = text[at[1] : at[1] + 1]
        last = self.last if self.last is not None and self.last.end[0] == at[0] else None
        if "nesting" in problem:
            self._limit_nesting(at, MAX_NESTING + 1)
        if sign == "\t" or "\t" in text[: len(text) - len(text.lstrip())]:
            return self._fail(at, "YAML does not allow a tab here; indent with spaces")
        if text.startswith("```"):
            return self._fail(at, "this is a Markdown fence, not YAML; delete the line")
        if "quoted scalar" in context:
            mend = "write \\\\ for a backslash" if "escape" in problem else "close the quote that opens here"
            return self._fail(begun, f"{problem}; {mend}")
        if "simple key" in context:
            return self._fail(
                begun, "expected `key: value`, with a space after the colon, or more indentation"
            )
        if flow := next((spot for spot, _ in self.open if spot.style), None):
            opener = self.lines[flow.start[0]][flow.start[1] :][:1]
            if last is None or not sign or (sign == ":" and last.start[0] < at[0]):
                return self._fail(flow.start, f"this {opener} is not closed, or a comma is missing after it")
            return self._fail(
                at,
                f"{sign} is not allowed here, since YAML reads the {opener} before it as the start of a "
                f"list or mapping; put the item in quotes, or if it is all one text, {_QUOTE_IT}",
            )
        if last is not None and last.style in ("[", "'", '"') and sign != ":":
            opener = self.lines[last.start[0]][last.start[1] :][:1]
            return self._fail(
                last.start, f"this value starts with {opener} and goes on after its end; {_QUOTE_IT}"
            )
        if "mapping values" in problem:
            above = self.last is not None and self.last.start[0] < at[0]
            other = ", or if this line starts with a key, indent it like its neighbours" if above else ""
            return self._fail(at, f"YAML reads ': ' in unquoted text as the end of a key; {_QUOTE_IT}{other}")
        if "block mapping" in context or "block collection" in context:
            return self._fail(at, f"this does not line up with line {begun[0] + 1}; check the indentation")
        return self._fail(at, f"{problem} {context}".strip() + f"; if this is text, {_QUOTE_IT}")

    def _fail(self, place: Place, message: str) -> YamlError:
        return YamlError(self.path, *_one_based(place), message)

    def _fail_at(self, found: re.Match[str], message: str) -> YamlError:
        before = self.text[: found.end() - 1]
        return self._fail((before.count("\n"), len(before) - before.rfind("\n") - 1), message)
