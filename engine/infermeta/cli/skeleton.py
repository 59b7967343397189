"""infermeta skeleton"""

import argparse
import os
import re
import sys

from infermeta.cli.declarations import SOURCE_HELP, declarations
from infermeta.cli.output import print_json, remark
from infermeta.generate.skeleton import skeleton_of
from infermeta.support.errors import InputError
from infermeta.support.files import output_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "op", help="its name there, such as scatter or Squeeze@11; mine.scatter picks the dialect"
    )
    parser.add_argument("--from", dest="source", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write this new file, and list what is left to do"
    )


def execute(arguments: argparse.Namespace) -> int:
    declared = declarations(arguments.source).declaration(arguments.op)
    dialect = arguments.op.partition("@")[0].rpartition(".")[0] or declared.dialect
    if not re.fullmatch("[a-z][a-z0-9_]*", dialect):
        raise InputError(f"{dialect} cannot name a dialect; use lower-case letters, digits and _")
    skeleton = skeleton_of(declared, dialect)
    if arguments.output:
        if os.path.isfile(arguments.output):
            raise InputError(
                f"{arguments.output} is there already, and a skeleton would replace what it holds"
            )
        with output_file(arguments.output) as stream:
            stream.write(skeleton.text.encode())
    if arguments.format == "json":
        print_json({"op": f"{dialect}.{declared.name}", "text": skeleton.text, "todo": skeleton.todo})
    elif arguments.output:
        for task in skeleton.todo:
            remark(f"to do: {task}")
    else:
        sys.stdout.write(skeleton.text)
    return 0
