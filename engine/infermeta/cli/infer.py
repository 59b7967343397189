"""infermeta infer"""

import argparse

from infermeta.cli.arguments import add_op
from infermeta.cli.output import plain, print_json, styled, table
from infermeta.cli.refusals import refusal_json
from infermeta.cli.typed_call import read_call
from infermeta.graph.report import guard_json, meta_json
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.infer import infer_call, read_arguments, write_argument
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import AnyMeta, Meta
from infermeta.support.errors import RuleError
from infermeta.symbolic.dims import symbols_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_op(parser)
    parser.add_argument(
        "arguments", nargs="*", metavar="[NAME=]VALUE", help="x='float32[-1,n]' axis=1 perm=[1,0]"
    )


def execute(arguments: argparse.Namespace) -> int:
    rule, context = DEFAULT.rule(arguments.op), Context(DEFAULT)
    try:
        result = infer_call(rule, read_arguments(rule, read_call(rule, arguments.arguments)), context)
    except RuleError as error:
        refusal = refusal_json(error, rule, arguments.format)
        print_json({"outputs": None, "guards": [], "error": refusal})
        return 1
    if arguments.format == "json":
        outputs = [meta and meta_json(meta) for meta in result.outputs]
        print_json(
            {"outputs": outputs, "guards": [guard_json(guard) for guard in result.guards], "error": None}
        )
        return 0
    names = rule.output_names if len(rule.output_names) == len(result.outputs) else range(len(result.outputs))
    texts = [_output_text(meta, context) for meta in result.outputs]
    print("\n".join(table(zip(names, texts, strict=True), indent="")))
    for guard in result.guards:
        print(f"{styled('if', 'bold')} {plain(guard)}  {styled(f'[{guard.check}]', 'dim')}")
    return 0


def _output_text(meta: AnyMeta | None, context: Context) -> object:
    """Elements that are only names for unknown data tell a reader nothing."""
    if isinstance(meta, Meta) and all(symbols_of(one) & context.facts.from_data for one in meta.value or ()):
        return str(meta)
    return write_argument(meta)
