"""Generates the InferMeta of many ops, builds it against Paddle's wheel, and holds it against the rules.

    python benchmarks/generated_infermeta.py SIGNATURES.json [--count 20] [--seed 0] [--op NAME] [--list]

The keys of the JSON file name the ops. Each gets drawn calls, valid and invalid, as they are and with sizes at -1 or
attributes fed by tensors. An answer is the `same` as the rule's if both give the same dtypes and shapes, or if both
refuse: without -1, with the same class and message. One that says more is `sharper`, and one that says less `weaker`;
either is `wrong` if it fails for one of 40 sets of numbers in place of the -1s. An op passes with none weaker or wrong.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from infermeta.generate import phi
from infermeta.generate.header import header_text
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.support.errors import InputError
from infermeta.support.progress import with_progress

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import generated_code as code

VERDICTS = (code.SAME, code.SHARPER, code.WEAKER, code.WRONG)
# The share of the ops that must pass.
NEEDED = 10 / 11


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("signatures", type=Path)
    parser.add_argument(
        "--count", type=int, default=20, help="valid calls for each op; more follow from them"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--op", action="append", help="only this op")
    parser.add_argument("--list", action="store_true", help="also print the sharper answers")
    arguments = parser.parse_args()
    if (flags := code.wheel_flags()) is None:
        parser.error("this needs paddlepaddle")
    names = arguments.op or list(json.loads(arguments.signatures.read_text("utf-8-sig")))
    rules, trials = [], []
    for name in with_progress(names, "drawing"):
        random = Random(f"{name} {arguments.seed}")
        try:
            rule = DEFAULT.rule(name)
            header_text([rule], phi)
            trials += code.trials(rule, code.drawn_calls(rule, arguments.count, random), random)
            rules.append(rule)
        except InputError as error:
            print(f"{name} is left out: {error}")
    if not rules:
        return 1
    with TemporaryDirectory() as folder:
        judged = code.judged(code.Program(Path(folder), rules, flags), trials, Random(arguments.seed))
    for trial, answer, verdict in judged:
        if verdict in (code.WEAKER, code.WRONG) or (arguments.list and verdict == code.SHARPER):
            print(f"{verdict}: {trial}\n  rule: {trial.expected}\n  C++:  {answer}")
    for is_open, title in ((False, "without -1"), (True, "with -1")):
        part = [(trial, verdict) for trial, _, verdict in judged if trial.is_open == is_open]
        counts = Counter(verdict for _, verdict in part)
        refused = sum(bool(trial.expected.error) for trial, _ in part)
        print(
            f"{title}: {len(part)} calls, {refused} invalid: {', '.join(f'{counts[v]} {v}' for v in VERDICTS)}"
        )
    tried = {trial.rule.name for trial in trials}
    failed = {trial.rule.name for trial, _, verdict in judged if verdict in (code.WEAKER, code.WRONG)}
    inexact = {trial.rule.name for trial, _, verdict in judged if verdict != code.SAME}
    print(
        f"of {len(names)} ops, {len(rules)} build, {len(tried - failed)} pass, "
        f"and {len(tried - inexact)} give only the same answers"
    )
    return int(
        any(verdict == code.WRONG for _, _, verdict in judged) or len(tried - failed) < NEEDED * len(names)
    )


if __name__ == "__main__":
    sys.exit(main())
