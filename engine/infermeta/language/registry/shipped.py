"""The shipped dialects, parsed once and then read from a cache on disk.

A cached dialect loads without YAML or pydantic, and each op stays packed until it is asked for.
"""

import marshal
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import infermeta_rules
from infermeta.language.syntax.tree import Problem, RuleFileError, Spec, place_of_key
from infermeta.support.errors import InputError
from infermeta.support.files import atomic_write, cache_folder

ROOT = os.path.dirname(infermeta_rules.__file__)
# A folder like a dialect's, but with no ops.
COMMON = "common"
SECTIONS = ("ops", "templates", "helpers", "dtypes")
_PARSER_FILES = ("../syntax/parser.py", "../syntax/reader.py", "../syntax/schema.py", "shipped.py")


class Bundle:
    """The definitions of a file or of a dialect: section, then name, then a spec or its packed form."""

    def __init__(self, content: Spec) -> None:
        self.content = content

    def get(self, section: str, name: str) -> Any:
        entry = self.content[section].get(name)
        if isinstance(entry, bytes):
            entry = self.content[section][name] = marshal.loads(entry)
        return entry

    def names(self, section: str) -> list[str]:
        return list(self.content[section])


def with_aliases(content: Spec) -> Spec:
    aliases = {alias: name for name, op in content["ops"].items() for alias in op.get("aliases", ())}
    return {**content, "aliases": aliases}


@cache
def dialects() -> tuple[str, ...]:
    """prim comes first, as the others build on it."""
    found = [
        entry.name for entry in os.scandir(ROOT) if entry.is_dir() and not entry.name.startswith(("_", "."))
    ]
    return tuple(sorted(found, key=lambda name: (name != "prim", name)))


def files_of(dialect: str) -> list[str]:
    return sorted(
        entry.path for entry in os.scandir(os.path.join(ROOT, dialect)) if entry.name.endswith(".yaml")
    )


@cache
def load_dialect(dialect: str) -> Bundle:
    path = cache_folder() / f"rules-{dialect}-{zlib.crc32(os.fsencode(ROOT)):08x}-{marshal.version}.bin"
    parser = tuple([_stamp(os.path.join(os.path.dirname(__file__), name)) for name in _PARSER_FILES])
    stored: dict[Any, Spec] = {}
    with suppress(OSError, ValueError, EOFError, TypeError):
        packed = path.read_bytes()
        if zlib.crc32(packed[4:]) == int.from_bytes(packed[:4]):
            stored = marshal.loads(packed[4:])
    keys = [(file, _stamp(file), parser) for file in files_of(dialect)]
    files = {key: stored.get(key) or _packed(key[0]) for key in keys}
    if files.keys() != stored.keys():
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as stream:
                packed = marshal.dumps(files)
                stream.write(zlib.crc32(packed).to_bytes(4) + packed)
    return Bundle({section: _merged(section, files.values()) for section in (*SECTIONS, "roles", "aliases")})


def visible(dialect: str, section: str, name: str) -> Any:
    """What a name means in a shipped file of the dialect, which never sees another one."""
    for among in (dialect, COMMON, "prim"):
        if among in dialects() and (spec := load_dialect(among).get(section, name)):
            return spec
    return None


def released(dialect: str, section: str, name: str) -> Any:
    """What a user's file finds at a dialect's turn. The turn of `common` comes after all others."""
    if section == "helpers" and name in infermeta_rules.MOVED_TO_COMMON.get(dialect, ()):
        return load_dialect(COMMON).get(section, name)
    return None if dialect == COMMON else load_dialect(dialect).get(section, name)


def _stamp(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_mtime_ns, status.st_size


def _packed(file: str) -> Spec:
    from infermeta.language.syntax.reader import read_rule_file

    content = with_aliases(read_rule_file(file))
    return content | {
        section: {name: marshal.dumps(spec) for name, spec in content[section].items()}
        for section in SECTIONS
    }


def _merged(section: str, files: Iterable[Spec]) -> Spec:
    whole: Spec = {}
    for content in files:
        if section in SECTIONS and (twice := whole.keys() & content[section].keys()):
            name = min(twice)
            specs = marshal.loads(whole[name]), marshal.loads(content[section][name])
            first, second = (place_of_key(spec["file"], spec["keys"]) for spec in specs)
            raise RuleFileError([Problem("schema", f"{name} is already defined at {first}", second)])
        whole.update(content[section])
    return whole
