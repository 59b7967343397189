"""infermeta infer"""

import argparse
import re
from typing import Any

from infermeta.cli.output import plain, print_json, styled, table
from infermeta.errors import InputError, RuleError
from infermeta.graph.report import guard_json, meta_json
from infermeta.language.calling import infer_call, read_arguments, write_argument
from infermeta.language.registry import DEFAULT
from infermeta.language.signature import ARGUMENTS

_TOKEN = re.compile(
    r"""\s*(?:'([^']*)'|"([^"]*)"|([\[\](),])|((?:\w+\(.*?\)|[\w?]+\s*\[[^\]]*\](?:\s*=\s*\[[^\]]*\])?|[^\[\](),]+)))"""
)
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", help="such as paddle.scatter, or onnx.Squeeze@11 for an older opset")
    parser.add_argument(
        "arguments", nargs="*", metavar="NAME=VALUE", help="x='float32[-1,n]' axis=1 perm=[1,0]"
    )


def execute(arguments: argparse.Namespace) -> int:
    rule = DEFAULT.rule(arguments.op)
    texts = {attribute.name for attribute in rule.signature.attributes if attribute.type == "str"}
    given = {}
    for argument in arguments.arguments:
        name, equals, text = argument.partition("=")
        if not equals:
            raise InputError(f"{argument}: write an argument as NAME=VALUE")
        given[name] = text if name in texts and text != "None" else read_value(text)
    try:
        result = infer_call(rule, read_arguments(rule, given))
    except RuleError as error:
        if error.check == ARGUMENTS:
            raise InputError(str(error)) from None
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


def read_value(text: str) -> Any:
    """Numbers, words and tensors, alone or in nested lists, with or without quotes."""
    nesting: list[list[Any]] = [[]]
    position = 0
    while text[position:].strip():
        match = _TOKEN.match(text, position)
        if match is None or (match[3] in ("]", ")") and len(nesting) == 1) or len(nesting) > 8:
            raise InputError(f"cannot read {text}")
        position = match.end()
        if match[3] in ("[", "("):
            nesting.append([])
        elif match[3] in ("]", ")"):
            closed = nesting.pop()
            nesting[-1].append(closed)
        elif match[3] is None:
            nesting[-1].append(_word(match[4].strip()) if match[4] else match[1] or match[2] or "")
    if len(nesting) != 1 or not nesting[0]:
        raise InputError(f"cannot read {text!r}")
    return nesting[0][0] if len(nesting[0]) == 1 else nesting[0]


def _word(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
