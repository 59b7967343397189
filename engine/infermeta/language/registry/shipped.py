"""The shipped dialects, parsed once and then read from a cache on disk.

A cached dialect loads without YAML or pydantic, and each op stays packed until it is asked for.
"""

import marshal
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

import infermeta_rules
from infermeta.language.registry.packing import PackedSpecs, pack
from infermeta.language.syntax.places import problem_at
from infermeta.language.syntax.specs import DtypesSpec, FileSpec, HelperSpec, OpDefinition
from infermeta.support.disk_cache import read_entry, write_entry

ROOT = os.path.dirname(infermeta_rules.__file__)
# A folder like a dialect's, but with no ops.
COMMON = "common"
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
# All that the cached form depends on.
_PARSER_FILES = (
    "language/syntax/limits.py",
    "language/syntax/parser.py",
    "language/syntax/places.py",
    "language/syntax/reader.py",
    "language/syntax/schema.py",
    "language/syntax/specs.py",
    "language/syntax/tree.py",
    "language/registry/packing.py",
    "language/registry/shipped.py",
    "support/yaml_document.py",
)
_SECTIONS = ("dtypes", "helpers", "templates", "ops", "backward")
# A file as it is cached: its roles and its aliases, then the packed specs of each section.
_Cached = tuple[dict[str, str], dict[str, str], dict[str, dict[str, bytes]]]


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
def load_dialect(dialect: str) -> FileSpec:
    entry = f"rules-{dialect}-{zlib.crc32(os.fsencode(ROOT)):08x}-{marshal.version}.bin"
    parser = tuple([_stamp(os.path.join(_PACKAGE, name)) for name in _PARSER_FILES])
    stored: dict[object, _Cached] = {}
    with suppress(ValueError, EOFError, TypeError):
        stored = marshal.loads(read_entry(entry) or b"")
    keys = [(file, _stamp(file), parser) for file in files_of(dialect)]
    files = {key: stored.get(key) or _packed(key[0]) for key in keys}
    if files.keys() != stored.keys():
        write_entry(entry, marshal.dumps(files))
    contents = files.values()
    return FileSpec(
        dialect,
        roles={role: op for roles, _, _ in contents for role, op in roles.items()},
        dtypes=PackedSpecs(_merged("dtypes", contents)),
        helpers=PackedSpecs(_merged("helpers", contents)),
        templates=PackedSpecs(_merged("templates", contents)),
        ops=PackedSpecs(_merged("ops", contents)),
        aliases={alias: op for _, aliases, _ in contents for alias, op in aliases.items()},
        backward=PackedSpecs(_merged("backward", contents)),
    )


def visible(dialect: str) -> Iterator[FileSpec]:
    """Where a shipped file of the dialect looks for a name. It never sees another dialect."""
    return (load_dialect(among) for among in (dialect, COMMON, "prim") if among in dialects())


def released(dialect: str, name: str) -> Iterator[FileSpec]:
    """Where a user's file looks for a name at the turn of one of the first dialects."""
    if name in infermeta_rules.MOVED_TO_COMMON.get(dialect, ()):
        yield load_dialect(COMMON)
    yield load_dialect(dialect)


def _stamp(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_mtime_ns, status.st_size


def _packed(file: str) -> _Cached:
    from infermeta.language.syntax.reader import read_rule_file

    content = read_rule_file(file)
    sections = {name: pack(getattr(content, name)) for name in _SECTIONS}
    return dict(content.roles), dict(content.aliases), sections


def _merged(section: str, files: Iterable[_Cached]) -> dict[str, bytes]:
    whole: dict[str, bytes] = {}
    for _, _, sections in files:
        if twice := whole.keys() & sections[section].keys():
            name = min(twice)
            first, second = (
                PackedSpecs[DtypesSpec | HelperSpec | OpDefinition](packed)[name].location
                for packed in (whole, sections[section])
            )
            raise problem_at("schema", f"{name} is already defined at {first.place()}", second)
        whole.update(sections[section])
    return whole


def is_shipped(file: str) -> bool:
    return file.startswith(ROOT + os.sep)
