"""infermeta diff"""

import argparse
from importlib import import_module
from pathlib import Path

from infermeta.cli.model_options import add_input_options
from infermeta.formats.recognise import about, find_model, is_model_and_no_rules
from infermeta.support.errors import InputError

_FOR_MODELS = ("input", "value", "assume", "allow_empty", "at")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD", help="a model; or a rule file, or a folder of them")
    add("new", metavar="NEW", help="the same, after the change")
    add("--strict", action="store_true", help="end with status 1 for what could not be compared too")
    add_input_options(parser)
    add("--at", action="append", default=[], metavar="DIM=SIZE", help="sizes of the old model for the costs")


def execute(arguments: argparse.Namespace) -> int:
    paths = [Path(arguments.old), Path(arguments.new)]
    models = [path for path in paths if is_model_and_no_rules(path)]
    if len(models) == 1:
        other = paths[1 - paths.index(models[0])]
        if not other.exists():
            with about(other):
                find_model(other)
        raise InputError(
            f"{models[0]} is taken for a model, and {other} is none; give two models, or rules twice"
        )
    if not models and (given := [name for name in _FOR_MODELS if getattr(arguments, name)]):
        raise InputError(f"--{given[0].replace('_', '-')} is for models, and these are rules")
    status: int = import_module(f"infermeta.cli.diff_{'models' if models else 'rules'}").execute(arguments)
    return status
