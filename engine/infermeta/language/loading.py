"""Adds users' rule files to a registry, once they are known to be well formed and well typed."""

import os
from collections.abc import Iterable
from pathlib import Path

from infermeta.language.evaluate.rule import Registry
from infermeta.language.syntax.places import Problem, RuleFileError
from infermeta.language.syntax.reader import read_rule_file
from infermeta.language.syntax.specs import FileSpec
from infermeta.language.typing.typecheck import check_file
from infermeta.support.errors import InputError


def rule_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files themselves, and the YAML files anywhere below the folders."""
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
        found = (
            sorted(p for p in path.rglob("*") if p.suffix.lower() in (".yaml", ".yml"))
            if path.is_dir()
            else [path]
        )
        if not found:
            raise InputError(f"{path}: the folder holds no .yaml file")
        files += found
    return list(dict.fromkeys(file.absolute() for file in files))


def examine_files(registry: Registry, files: Iterable[Path]) -> tuple[dict[str, FileSpec], list[Problem]]:
    """Adds every well-formed file, well typed or not. Gives their contents, and the problems of all."""
    contents, problems = {}, []
    for file in files:
        try:
            contents[str(file)] = read_rule_file(file)
        except RuleFileError as error:
            problems += error.problems
    for name, content in contents.items():
        registry.add(content, name)
    for content in contents.values():
        problems += check_file(registry, content)
    return contents, sorted(set(problems), key=lambda problem: (problem.place, problem.message))


def load_files(registry: Registry, paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """All of the files are added, or none. Gives the names of their ops."""
    contents, problems = examine_files(registry.copy(), rule_files(paths))
    if problems:
        raise RuleFileError(problems)
    for name, content in contents.items():
        registry.add(content, name)
    return [op for content in contents.values() for op in content.op_names()]
