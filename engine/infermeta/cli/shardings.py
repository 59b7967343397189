"""infermeta shardings"""

import argparse
from collections.abc import Mapping, Sequence

from infermeta.cli.arguments import add_op
from infermeta.cli.output import print_json, remark, styled, table
from infermeta.cli.refusals import refusal_json
from infermeta.cli.typed_call import read_call
from infermeta.language.evaluate.infer import read_arguments, write_argument
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import shape_text
from infermeta.sharding.search import Found, Sharding, derive
from infermeta.support.errors import InputError, RuleError

# Without --parts, a sharding is tried on these.
_USUAL_PARTS = range(2, 9)


def configure(parser: argparse.ArgumentParser) -> None:
    add_op(parser)
    parser.add_argument(
        "arguments", nargs="*", metavar="[NAME=]VALUE", help="x='float32[n,4]' axis=1 perm=[1,0]"
    )
    parser.add_argument("--parts", type=int, metavar="N", help="list only those that fit so many parts")


def execute(arguments: argparse.Namespace) -> int:
    rule, wanted = DEFAULT.rule(arguments.op), arguments.parts
    if wanted is not None and wanted < 2:
        raise InputError(f"--parts takes a number of 2 or more, not {wanted}")
    given = read_call(rule, arguments.arguments)
    try:
        found, output_names, left_out = derive(rule, read_arguments(rule, given), given)
    except RuleError as error:
        refusal = refusal_json(error, rule, arguments.format)
        print_json({"shardings": None, "complete": True, "unchecked": [], "error": refusal})
        return 1
    rows = [(each.sharding, parts) for each in found if (parts := _fitting(each, wanted))]
    if arguments.format == "json":
        listed = [_json(*row) for row in rows]
        print_json({"shardings": listed, "complete": not left_out, "unchecked": left_out, "error": None})
        return 0
    if rows:
        heading, *lines = table(_cells(rows, output_names), indent="")
        print(styled(heading, "bold"), *lines, sep="\n")
    else:
        print(f"no way to cut this call{f' in {wanted}' if wanted else ''} is proved")
    for reason in left_out:
        remark(f"some may be missing: {reason}")
    return 0


def _fitting(found: Found, wanted: int | None) -> list[int]:
    tried = [wanted] if wanted else sorted({*_USUAL_PARTS, found.parts})
    return [parts for parts in tried if found.sharding.fits(parts)]


def _json(sharding: Sharding, fitting: Sequence[int]) -> dict[str, object]:
    def attributes(parts: int) -> dict[str, object]:
        return {
            name: write_argument(tuple(value) if isinstance(value, list) else value)
            for name, value in sharding.local_attrs(parts).items()
        }

    fits = [{"parts": parts, "local_attrs": attributes(parts)} for parts in fitting]
    return {"inputs": sharding.inputs, "outputs": sharding.outputs, "fits": fits}


def _cells(rows: Sequence[tuple[Sharding, Sequence[int]]], output_names: Sequence[str]) -> list[list[object]]:
    cells: list[list[object]] = [[*rows[0][0].inputs, "", *output_names, "parts"]]
    for sharding, fitting in rows:
        changed = _attributes_text(sharding.local_attrs(fitting[0]))
        note = f"in {fitting[0]}: {changed}" if changed else ""
        counts = ", ".join(map(str, fitting))
        cells.append([*map(_text, sharding.inputs.values()), "->", *sharding.outputs, counts, note])
    return cells


def _attributes_text(attributes: Mapping[str, object]) -> str:
    return " ".join(f"{name}={_text(value)}" for name, value in attributes.items())


def _text(value: object) -> str:
    return shape_text(value) if isinstance(value, list) else str(value)
