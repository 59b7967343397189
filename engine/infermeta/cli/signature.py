"""infermeta signature"""

import argparse

from infermeta.cli.declarations import SOURCE_HELP, declarations
from infermeta.cli.output import plain, print_json, styled
from infermeta.generate.declaration import Declaration
from infermeta.generate.signatures import differences
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.language.registry import shipped
from infermeta.language.syntax.specs import backward_name
from infermeta.report.costs import counted
from infermeta.support.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ops", nargs="*", metavar="OP", help="by default each declared op that has a rule")
    parser.add_argument("--against", required=True, metavar="SOURCE", help=SOURCE_HELP)


def execute(arguments: argparse.Namespace) -> int:
    source = declarations(arguments.against)
    ops, without_rule = list(dict.fromkeys(arguments.ops)), []
    for name in () if ops else source.names():
        # A rule of the user's is compared in whichever dialect it is.
        bare = name.partition(".")[2]
        own = [f"{dialect}.{bare}" for dialect in DEFAULT.dialects() if dialect not in shipped.dialects()]
        found = [one for one in (*own, name) if DEFAULT.find(one)]
        ops += found[:1]
        without_rule += [] if found else [name]
    if not ops:
        raise InputError(f"no op of {arguments.against} has a rule; add yours with --rules")
    rows = []
    for op in ops:
        rule = DEFAULT.rule(op)
        declared = source.declaration(op)
        rows += [(op, difference) for difference in differences(_as_declared(rule, declared), declared)]
    if arguments.format == "json":
        listed = [{"op": op, **difference._asdict()} for op, difference in rows]
        print_json({"differences": listed, "ops": ops, "without_rule": without_rule})
        return int(bool(rows))
    for op, difference in rows:
        print(f"{plain(op)}: {styled(f'[{difference.kind}]', 'red')} {plain(difference.message)}")
    rest = f"; {counted(len(without_rule), 'declared op')} without a rule" if without_rule else ""
    print(
        f"{counted(len(rows), 'difference') if rows else 'no differences'} in {counted(len(ops), 'op')}{rest}"
    )
    return int(bool(rows))


def _as_declared(rule: Rule, declared: Declaration) -> Rule:
    """A gradient op of Paddle's has the operands of the backward op."""
    backward = (
        DEFAULT.find(backward_name(rule.name))
        if declared.is_backward and rule.name.endswith("_grad")
        else None
    )
    return backward or rule
