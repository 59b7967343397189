"""infermeta explain"""

import argparse
from collections.abc import Iterable, Iterator

from infermeta.cli.arguments import add_op
from infermeta.cli.output import plain, print_json, styled, table
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.syntax.specs import ExampleSpec
from infermeta.report.reference import OpContract, Written, contract_of

Row = tuple[object, ...]


def configure(parser: argparse.ArgumentParser) -> None:
    add_op(parser)


def execute(arguments: argparse.Namespace) -> int:
    contract = contract_of(DEFAULT, arguments.op)
    if arguments.format == "json":
        print_json(contract)
    else:
        print("\n".join(_lines(contract, DEFAULT.rule(arguments.op).spec.examples)))
    return 0


def _lines(contract: OpContract, examples: Iterable[ExampleSpec]) -> Iterator[str]:
    yield styled(contract["signature"], "bold")
    yield plain(contract["doc"])
    if len(contract["versions"]) > 1:
        yield f"The rule changes at the versions {', '.join(map(str, contract['versions']))}."
    sections: dict[str, list[Row]] = {
        "takes": [*contract["inputs"].items(), *contract["attrs"].items(), *contract["types"].items()],
        "requires": list(_checks(contract["require"])),
        "data": [*_parts(contract["data"]), *_parts(contract["sizes"])],
        "gives": list(_parts(contract["outputs"])),
        "compute": list(contract["compute"].items()) or [("", "a kernel" if contract["runs"] else "none")],
        "grad": list(contract["grad"].items()),
        "flops": [(contract["flops"],)] if contract["flops"] else [],
        "where": list(contract["let"].items()),
    }
    for name, helper in contract["helpers"].items():
        result = [("return", helper["return"])] if "return" in helper else []
        sections[name] = [*helper.get("let", {}).items(), *_checks(helper.get("require", [])), *result]
    sections["examples"] = [_example(example) for example in examples]
    for title, rows in sections.items():
        if rows:
            yield from ("", styled(title, "bold"), *table(rows))
    yield from ("", styled(contract["source"], "dim"))


def _checks(checks: list[Written]) -> Iterator[Row]:
    for check in checks:
        scope = "".join(f"{word} {check[word]}: " for word in ("for", "when") if word in check)
        error = f"  ({check['raise']})" if "raise" in check else ""
        yield check.get("id", ""), f"{scope}{check.get('that') or check['use']}{error}"


def _parts(parts: dict[str, Written]) -> Iterator[Row]:
    for name, part in parts.items():
        for at, (key, text) in enumerate(part.items()):
            yield "" if at else name, f"{key}: {text}"


def _example(example: ExampleSpec) -> Row:
    given = ", ".join(f"{name}={value}" for name, value in example.given.items())
    if example.breaks:
        return f"breaks {example.breaks}", given
    return f"gives {', '.join(map(str, example.gives or ()))}", given
