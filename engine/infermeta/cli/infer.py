"""infermeta infer"""

import argparse

from infermeta.cli.arguments import add_op
from infermeta.cli.output import plain, print_json, styled, table
from infermeta.cli.typed_call import read_call
from infermeta.errors import InputError, RuleError
from infermeta.graph.report import guard_json, meta_json
from infermeta.language.calling import infer_call, read_arguments, write_argument
from infermeta.language.reference import signature_text
from infermeta.language.registry import DEFAULT
from infermeta.language.signature import ARGUMENTS


def configure(parser: argparse.ArgumentParser) -> None:
    add_op(parser)
    parser.add_argument(
        "arguments", nargs="*", metavar="[NAME=]VALUE", help="x='float32[-1,n]' axis=1 perm=[1,0]"
    )


def execute(arguments: argparse.Namespace) -> int:
    rule = DEFAULT.rule(arguments.op)
    try:
        result = infer_call(rule, read_arguments(rule, read_call(rule, arguments.arguments)))
    except RuleError as error:
        if error.check == ARGUMENTS:
            raise InputError(f"{error.reason}\nin {signature_text(rule)}") from None
        if arguments.format == "text":
            raise
        refusal = {"op": error.op, "check": error.check, "message": str(error)}
        print_json({"outputs": None, "guards": [], "error": refusal})
        return 1
    if arguments.format == "json":
        outputs = [meta and meta_json(meta) for meta in result.outputs]
        print_json(
            {"outputs": outputs, "guards": [guard_json(guard) for guard in result.guards], "error": None}
        )
        return 0
    names = rule.output_names if len(rule.output_names) == len(result.outputs) else range(len(result.outputs))
    print("\n".join(table(zip(names, map(write_argument, result.outputs), strict=True), indent="")))
    for guard in result.guards:
        print(f"{styled('if', 'bold')} {plain(guard)}  {styled(f'[{guard.check}]', 'dim')}")
    return 0
