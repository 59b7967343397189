"""infermeta generate"""

import argparse
import os
import re
import sys
from pathlib import Path

from infermeta.cli.arguments import refuse_to_overwrite
from infermeta.cli.output import print_json, remark
from infermeta.generate import custom_op, phi
from infermeta.generate.header import Target, header_text, support_text
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.language.loading import rule_files
from infermeta.support.errors import InputError
from infermeta.support.files import output_file

_HEADERS: dict[str, Target] = {"phi": phi, "custom-op": custom_op}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ops", nargs="+", metavar="OP", help="such as paddle.scatter")
    parser.add_argument(
        "--to",
        required=True,
        choices=[*_HEADERS, "pytest"],
        help="a header with each op's InferMeta, one with a custom op's InferShape and InferDtype, or a file of tests",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write this file, and print nothing")
    parser.add_argument(
        "--support", metavar="FILE", help="put the code that all headers share into this file, and include it"
    )
    parser.add_argument(
        "--against", choices=("infermeta", "paddle"), help="what the tests call (default infermeta)"
    )
    parser.add_argument(
        "--module", metavar="NAME", help="the tests call the Paddle custom ops of this Python module"
    )
    parser.add_argument("--seed", type=int, help="the same seed draws the same tests (default 0)")


def execute(arguments: argparse.Namespace) -> int:
    rules = [DEFAULT.rule(name) for name in arguments.ops]
    for path in (arguments.output, arguments.support):
        refuse_to_overwrite(path, *map(str, rule_files(arguments.rules)))
    for flag in ("support",) if arguments.to == "pytest" else ("against", "module", "seed"):
        if getattr(arguments, flag) is not None:
            raise InputError(f"--{flag} does not go with --to {arguments.to}")
    text = (_tests if arguments.to == "pytest" else _header)(rules, arguments)
    if arguments.output:
        _write(arguments.output, text)
    if arguments.format == "json":
        print_json({"ops": [rule.name for rule in rules], "text": text})
    elif not arguments.output:
        sys.stdout.write(text)
    return 0


def _tests(rules: list[Rule], arguments: argparse.Namespace) -> str:
    from infermeta.generate.pytest_file import Subject, pytest_text

    if arguments.module and arguments.against == "infermeta":
        raise InputError("--module names custom ops of Paddle's, so it does not go with --against infermeta")
    # The tests find the rule files from where they lie themselves.
    folder = os.path.dirname(os.path.abspath(arguments.output)) if arguments.output else None
    files = [
        Path(os.path.relpath(path, folder) if folder else os.path.abspath(path)).as_posix()
        for path in arguments.rules
    ]
    subject = Subject(bool(arguments.module) or arguments.against == "paddle", arguments.module, files)
    tests = pytest_text(rules, subject, arguments.seed or 0)
    for check in tests.untested:
        remark(f"no call was found that breaks {check}, so it has no test")
    return tests.text


def _header(rules: list[Rule], arguments: argparse.Namespace) -> str:
    target = _HEADERS[arguments.to]
    text = header_text(rules, target, _include(arguments.support, arguments.output))
    if arguments.support:
        _write(arguments.support, f"#pragma once\n\n{support_text(*_HEADERS.values())}")
    for rule in rules if target is custom_op else ():
        for check in custom_op.left_out(rule):
            remark(f"{rule.name} [{check}] is left to the kernel: it needs both a shape and a dtype")
    return text


def _include(support: str | None, output: str | None) -> str | None:
    if support is None:
        return None
    if output and os.path.realpath(support) == os.path.realpath(output):
        raise InputError(f"{output} cannot be both the output and the support file")
    path = Path(os.path.relpath(support, os.path.dirname(output or "") or ".")).as_posix()
    if re.search(r'["\\\x00-\x1f]', path):
        raise InputError(f"C++ cannot include a file with the name {path}")
    return path


def _write(path: str, text: str) -> None:
    with output_file(path) as stream:
        stream.write(text.encode(errors="replace"))
