"""infermeta test"""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

from infermeta.cli.arguments import add_draw_options
from infermeta.cli.output import complain, plain, print_json, styled, table
from infermeta.report.costs import counted
from infermeta.runtime.devices import require_device
from infermeta.support.errors import InputError
from infermeta.testing.registered import Finding, KernelTest, Outcome
from infermeta.testing.worker import Registered, Worker

_MOST_LINES, _MOST_ELEMENTS = 16, 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a Python file that calls register_kernel")
    parser.add_argument("ops", nargs="*", metavar="OP", help="by default all that it has kernels for")
    parser.add_argument("--device", help="test only the kernels for this one, such as cpu")
    add_draw_options(parser, "calls to draw for each kernel")
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="relative and absolute (default 3e-2, 1e-4 or 1e-9 for 16, 32 or 64 bits)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=60.0,
        metavar="S",
        help="seconds for one call, its compiling included (default 60)",
    )


def execute(arguments: argparse.Namespace) -> int:
    _require_usable(arguments)
    outcomes = []
    with Worker(arguments.file, arguments.rules, arguments.timeout) as worker:
        for kernel in _chosen(worker, arguments):
            outcomes.append(_tested(worker, kernel, arguments))
            if arguments.format == "text":
                print("\n".join(_as_text(outcomes[-1])), flush=True)
    if arguments.format == "json":
        print_json({"kernels": [asdict(outcome) for outcome in outcomes], "seed": arguments.seed})
    if any(outcome.findings for outcome in outcomes):
        return 1
    if untested := [outcome for outcome in outcomes if not outcome.calls]:
        complain(f"{counted(len(untested), 'kernel')} got no call: {', '.join(map(_label, untested))}")
        return 2
    return 0


def _require_usable(arguments: argparse.Namespace) -> None:
    if arguments.count < 1:
        raise InputError(f"--count is 1 or more, not {arguments.count}")
    if not 0 < arguments.timeout <= 86_400:
        raise InputError(f"--timeout is above 0 and at most a day, not {arguments.timeout:g}")
    if arguments.tolerance is not None and not 0 <= arguments.tolerance < 1:
        raise InputError(f"--tolerance is at least 0 and below 1, not {arguments.tolerance:g}")
    if arguments.device is not None:
        require_device(arguments.device)
    if not os.path.isfile(arguments.file):
        raise InputError(f"{arguments.file}: there is no such file")
    if arguments.file.lower().endswith((".yaml", ".yml")):
        raise InputError(
            f"{arguments.file}: give the Python file of the kernels here, and rules with --rules"
        )


def _chosen(worker: Worker, arguments: argparse.Namespace) -> list[Registered]:
    where = f" on {arguments.device}" if arguments.device else ""
    kernels = [kernel for kernel in worker.kernels if arguments.device in (None, kernel.device)]
    if not kernels:
        raise InputError(f"{arguments.file} registers no kernel{where} when it is imported")
    chosen: list[Registered] = []
    for op in arguments.ops:
        rule = worker.registry.rule(op)
        found = [k for k in kernels if k.op == rule.name and ("@" not in op or k.version == rule.spec.since)]
        if not found:
            known = ", ".join(dict.fromkeys(kernel.op for kernel in kernels))
            raise InputError(f"{arguments.file} registers no kernel for {op}{where}, only for {known}")
        chosen += found
    return list(dict.fromkeys(chosen)) or kernels


def _tested(worker: Worker, kernel: Registered, arguments: argparse.Namespace) -> Outcome:
    try:
        offer = worker.offer(kernel)
    except InputError as error:
        return Outcome(kernel.op, kernel.device, left_out=str(error))
    test = KernelTest(worker.registry, kernel, offer, partial(worker.call, kernel), arguments.tolerance)
    return test.run(arguments.count, arguments.seed)


def _label(outcome: Outcome) -> str:
    return plain(f"{outcome.op} on {outcome.device}{' (simulated)' if outcome.simulated else ''}")


def _as_text(outcome: Outcome) -> Iterator[str]:
    label = _label(outcome)
    if not outcome.calls:
        yield f"{label}: not tested: {plain(outcome.left_out)}"
        return
    for finding in outcome.findings:
        first, *rest = [line for line in finding.message.splitlines() if line.strip()] or [""]
        yield f"{label}: {styled(f'[{finding.kind}]', 'red')} {plain(first)}"
        yield from (f"  | {plain(line)}" for line in rest[:_MOST_LINES])
        yield from table(_call_rows(finding))
    failed = sum(finding.calls for finding in outcome.findings)
    calls = f"{counted(outcome.calls, 'call')} in {', '.join(outcome.dtypes)}"
    yield f"{label}: fails {failed} of {calls}" if failed else f"{label}: passes {calls}"
    if outcome.compared < outcome.calls:
        which = f" in {counted(outcome.calls - outcome.compared, 'call')}" if outcome.compared else ""
        yield f"  values were not compared{which}: {plain(outcome.left_out)}"


def _call_rows(finding: Finding) -> Iterator[Sequence[object]]:
    for name, given in finding.counterexample.items():
        data = finding.data.get(name)
        if isinstance(data, tuple) and isinstance(given, list):
            for at, pair in enumerate(zip(given, data, strict=True)):
                yield f"{name}[{at}]", _with_elements(*pair)
        else:
            yield name, _with_elements(given, data)


def _with_elements(given: object, elements: object) -> str:
    if not isinstance(elements, list) or not elements or "=" in str(given):
        return str(given)
    shown = [*map(str, elements[:_MOST_ELEMENTS]), *["..."] * (len(elements) > _MOST_ELEMENTS)]
    return f"{given} = [{', '.join(shown)}]"
