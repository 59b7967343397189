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
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.loading import rule_files
from infermeta.support.errors import InputError
from infermeta.support.files import output_file

_HEADERS: dict[str, Target] = {"phi": phi, "custom-op": custom_op}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ops", nargs="+", metavar="OP", help="such as paddle.scatter")
    parser.add_argument(
        "--to",
        required=True,
        choices=[*_HEADERS],
        help="a header with each op's InferMeta, or with a custom op's InferShape and InferDtype",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write this file, and print nothing")
    parser.add_argument(
        "--support", metavar="FILE", help="put the code that all headers share into this file, and include it"
    )


def execute(arguments: argparse.Namespace) -> int:
    rules = [DEFAULT.rule(name) for name in arguments.ops]
    for path in (arguments.output, arguments.support):
        refuse_to_overwrite(path, *map(str, rule_files(arguments.rules)))
    target = _HEADERS[arguments.to]
    text = header_text(rules, target, _include(arguments.support, arguments.output))
    if arguments.support:
        _write(arguments.support, f"#pragma once\n\n{support_text(target)}")
    for rule in rules if target is custom_op else ():
        for check in custom_op.left_out(rule):
            remark(f"{rule.name} [{check}] is left to the kernel: it needs both a shape and a dtype")
    if arguments.output:
        _write(arguments.output, text)
    elif arguments.format == "json":
        print_json({"text": text})
    else:
        sys.stdout.write(text)
    return 0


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
