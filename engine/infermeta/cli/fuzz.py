"""infermeta fuzz"""

import argparse
import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from infermeta.cli.arguments import add_draw_options
from infermeta.cli.output import complain, plain, print_json, styled
from infermeta.fuzz.framework import Framework
from infermeta.fuzz.fuzzer import Finding, Outcome, fuzz_op
from infermeta.fuzz.isolation import SECONDS, Isolated
from infermeta.fuzz.paddle_custom import PaddleCustom
from infermeta.fuzz.paddle_ops import Paddle
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.lint.findings import infer_command
from infermeta.support.errors import InputError
from infermeta.support.progress import with_progress

_FRAMEWORKS = ("paddle", "onnxruntime")


class _Summary(TypedDict):
    framework: str
    version: str
    static: bool
    seed: int
    ops: list[str]
    calls: int
    no_kernel: int
    imprecise: dict[str, int]
    skipped: dict[str, str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ops", nargs="*", metavar="OP", help="an op or a dialect; by default all that the framework runs"
    )
    parser.add_argument("--against", required=True, choices=_FRAMEWORKS, help="the framework")
    parser.add_argument(
        "--static", action="store_true", help="call only Paddle's InferMeta, with some dims at -1"
    )
    parser.add_argument(
        "--library",
        type=Path,
        metavar="PATH",
        help="call the Paddle custom ops in this shared library; an OP may then be RULE=NAME",
    )
    parser.add_argument(
        "--scripts",
        type=Path,
        metavar="FOLDER",
        help="write each finding's script to this new or empty folder",
    )
    add_draw_options(parser, "valid calls for each op")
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
    framework, folder, as_text = _framework(arguments), arguments.scripts, arguments.format == "text"
    if folder is not None and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"--scripts needs a new or empty folder, and {folder} is neither")
    if arguments.library is None:
        # A misspelt op is reported before the framework takes seconds to load.
        framework.full_names(DEFAULT, arguments.ops)
    outcomes: list[Outcome] = []
    findings: list[dict[str, object]] = []
    with Isolated(framework, arguments.timeout) as child:
        for op in with_progress(child.framework.full_names(DEFAULT, arguments.ops), "fuzzing"):
            outcomes.append(fuzz_op(DEFAULT, child, op, arguments.count, arguments.seed))
            for finding in outcomes[-1].findings:
                path = folder and _save(finding, folder, len(findings) + 1)
                findings.append({**asdict(finding), "script_path": path})
                if as_text:
                    print(_as_text(finding, path, arguments.rules), end="\n\n", flush=True)
    summary: _Summary = {
        "framework": framework.name,
        "version": child.framework.version,
        "static": framework.static,
        "seed": arguments.seed,
        "ops": [outcome.op for outcome in outcomes if not outcome.skipped],
        "calls": sum(outcome.calls for outcome in outcomes),
        "no_kernel": sum(outcome.no_kernel for outcome in outcomes),
        "imprecise": {outcome.op: outcome.imprecise for outcome in outcomes if outcome.imprecise},
        "skipped": {outcome.op: outcome.skipped for outcome in outcomes if outcome.skipped},
    }
    if as_text:
        print("\n".join(_summary(len(findings), summary)), flush=True)
    else:
        print_json({"findings": findings, "summary": summary})
    if not summary["calls"]:
        complain("no call was made, so nothing was compared")
        return 2
    return int(bool(findings))


def _framework(arguments: argparse.Namespace) -> Framework[Any]:
    if arguments.against == "onnxruntime":
        if arguments.static or arguments.library:
            raise InputError(f"--{'static' if arguments.static else 'library'} needs --against paddle")
        from infermeta.fuzz.onnx_nodes import OnnxRuntime

        return OnnxRuntime()
    if arguments.library is not None:
        return PaddleCustom(arguments.library, arguments.static)
    return Paddle(arguments.static)


def _save(finding: Finding, folder: Path, number: int) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (re.sub(r"\W", "_", f"{number:03} {finding.op} {finding.kind}") + ".py")
    with path.open("x", encoding="utf-8") as file:
        file.write(f"{finding.script}\n")
    return str(path)


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def _as_text(finding: Finding, path: str | None, rules: list[str]) -> str:
    label = styled(finding.kind + (f" [{finding.check}]" if finding.check else ""), "red")
    head = f"{plain(finding.op)}: {label}: {plain(finding.message)} ({_counted(finding.calls, 'call')})"
    command = infer_command(finding.op, finding.counterexample, rules)
    script = [f"    {plain(line)}".rstrip() for line in finding.script.split("\n")]
    shown = script if path is None else [f"  $ python {plain(shlex.quote(path))}"]
    return "\n".join([head, f"  $ {plain(command)}", *shown])


def _summary(findings: int, summary: _Summary) -> list[str]:
    lines = [f"{plain(op)} was skipped: {plain(reason)}" for op, reason in summary["skipped"].items()]
    lines.append(
        f"{_counted(findings, 'finding')} in {_counted(summary['calls'], 'call')} of "
        f"{_counted(len(summary['ops']), 'op')}, against {'the InferMeta of ' * summary['static']}"
        f"{summary['framework']} {summary['version']} "
        f"with seed {summary['seed']}"
    )
    if summary["no_kernel"]:
        lines.append(
            f"it has no kernel for the dtype or opset of {_counted(summary['no_kernel'], 'other call')}"
        )
    if summary["imprecise"]:
        lines.append(
            f"it gives -1 for a size that the rule knows in {plain(', '.join(summary['imprecise']))}"
        )
    return lines
