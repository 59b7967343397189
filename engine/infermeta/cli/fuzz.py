"""infermeta fuzz"""

import argparse
from dataclasses import asdict
from importlib import import_module
from typing import TypedDict

from infermeta.cli.output import plain, print_json, styled
from infermeta.fuzz.fuzzer import Finding, full_names, fuzz_op
from infermeta.fuzz.isolation import SECONDS, Isolated
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.lint.findings import infer_command
from infermeta.support.errors import InputError
from infermeta.support.progress import with_progress

_FRAMEWORKS = {"paddle": ("paddle_ops", "Paddle"), "onnxruntime": ("onnx_nodes", "OnnxRuntime")}


class _Summary(TypedDict):
    framework: str
    version: str
    seed: int
    ops: list[str]
    calls: int
    no_kernel: int
    skipped: dict[str, str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ops", nargs="*", metavar="OP", help="an op or a dialect; by default all that the framework runs"
    )
    parser.add_argument("--against", required=True, choices=_FRAMEWORKS, help="the framework")
    parser.add_argument("--seed", type=int, default=0, help="the same seed draws the same calls (default 0)")
    parser.add_argument(
        "--count",
        type=int,
        default=50,
        metavar="N",
        help="valid calls for each op; more follow from them (default 50)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=SECONDS,
        metavar="S",
        help=f"seconds for one call (default {SECONDS:g})",
    )


def execute(arguments: argparse.Namespace) -> int:
    if arguments.count < 1:
        raise InputError(f"--count is 1 or more, not {arguments.count}")
    if not 0 < arguments.timeout <= 86_400:
        raise InputError(f"--timeout is above 0 and at most a day, not {arguments.timeout:g}")
    module, name = _FRAMEWORKS[arguments.against]
    framework = getattr(import_module(f"infermeta.fuzz.{module}"), name)()
    ops, outcomes = full_names(DEFAULT, framework, arguments.ops), []
    with Isolated(framework, arguments.timeout) as child:
        for op in with_progress(ops, "fuzzing"):
            outcomes.append(fuzz_op(DEFAULT, child, op, arguments.count, arguments.seed))
            for finding in outcomes[-1].findings if arguments.format == "text" else ():
                print(_as_text(finding, arguments.rules), end="\n\n", flush=True)
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    summary: _Summary = {
        "framework": framework.name,
        "version": child.version,
        "seed": arguments.seed,
        "ops": [outcome.op for outcome in outcomes if not outcome.skipped],
        "calls": sum(outcome.calls for outcome in outcomes),
        "no_kernel": sum(outcome.no_kernel for outcome in outcomes),
        "skipped": {outcome.op: outcome.skipped for outcome in outcomes if outcome.skipped},
    }
    if arguments.format == "json":
        print_json({"findings": [asdict(finding) for finding in findings], "summary": summary})
    else:
        print("\n".join(_summary(len(findings), summary)))
    return int(bool(findings))


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def _as_text(finding: Finding, rules: list[str]) -> str:
    label = styled(finding.kind + (f" [{finding.check}]" if finding.check else ""), "red")
    head = f"{plain(finding.op)}: {label}: {plain(finding.message)} ({_counted(finding.calls, 'call')})"
    command = infer_command(finding.op, finding.counterexample, rules)
    script = [f"    {plain(line)}".rstrip() for line in finding.script.split("\n")]
    return "\n".join([head, f"  $ {plain(command)}", *script])


def _summary(findings: int, summary: _Summary) -> list[str]:
    lines = [f"{plain(op)} was skipped: {plain(reason)}" for op, reason in summary["skipped"].items()]
    lines.append(
        f"{_counted(findings, 'finding')} in {_counted(summary['calls'], 'call')} of "
        f"{_counted(len(summary['ops']), 'op')}, against {summary['framework']} {summary['version']} "
        f"with seed {summary['seed']}"
    )
    if summary["no_kernel"]:
        lines.append(
            f"it has no kernel for the dtype or opset of {_counted(summary['no_kernel'], 'other call')}"
        )
    return lines
