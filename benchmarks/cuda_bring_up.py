"""Tests and times the CUDA backend within 8 minutes: python benchmarks/cuda_bring_up.py [FOLDER]

It installs nothing and needs no network, and infermeta itself is taken from this clone. The most basic step comes
first. One that fails or runs out of time does not stop the next. FOLDER gets `log.txt`, and `table.md` for the docs.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TextIO

ROOT = Path(__file__).resolve().parents[1]
SECONDS = 465
_VERSIONS = """
import importlib.metadata, sys
print(sys.version)
for each in importlib.metadata.distributions():
    if each.name.startswith(("nv", "cuda", "num", "torch")):
        print(each.name, each.version)
"""


class Step(NamedTuple):
    """It gets its `share` of the time that is left, out of the shares of the steps that are left."""

    title: str
    share: int
    command: Sequence[str]
    is_benchmark: bool = False
    is_optional: bool = False


def steps(jobs: int) -> list[Step]:
    python, hardware, kernels = sys.executable, "tests/cuda/test_hardware.py", "tests/cuda/test_kernels.py"
    pytest = [python, "-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider"]
    parallel = [*pytest, "-n", str(jobs)] if jobs > 1 else pytest
    # NVIDIA's bindings ask the driver for functions that it may lack, which is no fault.
    sanitizer = [
        "compute-sanitizer",
        "--target-processes",
        "all",
        "--error-exitcode",
        "1",
        "--report-api-errors",
        "no",
    ]
    programs = [*pytest, kernels, "-k", "test_program and tuned"]
    return [
        Step("the machine", 10, ["nvidia-smi"], is_optional=True),
        Step("the packages", 10, [python, "-c", _VERSIONS]),
        Step("copies, launches and graphs", 40, [*pytest, hardware, "-k", "not at_scale"]),
        Step(
            "every kernel", 100, [*parallel, kernels, "tests/cuda/test_user_kernels.py::test_on_the_device"]
        ),
        Step("large arrays", 50, [*parallel, hardware, "-k", "at_scale"]),
        Step("memcheck", 30, [*sanitizer, "--tool", "memcheck", *programs], is_optional=True),
        Step("racecheck", 30, [*sanitizer, "--tool", "racecheck", *programs], is_optional=True),
        Step("decoder", 50, [python, "benchmarks/cuda_decoder.py"], is_benchmark=True),
        Step("products", 40, [python, "benchmarks/cuda_ops.py", "products"], is_benchmark=True),
        Step("ops bound by memory", 130, [python, "benchmarks/cuda_ops.py", "memory"], is_benchmark=True),
    ]


def from_the_clone(site: Path) -> dict[str, str]:
    """An environment that finds the packages here, and their entry points in `site`."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (metadata := site / "infermeta-0.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: infermeta\nVersion: {project['project']['version']}\n")
    backends = project["project"]["entry-points"]["infermeta.backends"]
    lines = ["[infermeta.backends]", *(f"{name} = {target}" for name, target in backends.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    folders = [*((ROOT / package).parent for package in packages), ROOT / "tests", site]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")])),
        "PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/local/cuda/bin"]),
        "PYTHONUNBUFFERED": "1",
        "INFERMETA_REQUIRE_GPU": "1",
    }


def outcome_of(step: Step, seconds: float, environment: Mapping[str, str], log: TextIO) -> str:
    if not shutil.which(step.command[0], path=environment["PATH"]):
        return "not installed"
    child = subprocess.Popen(
        step.command,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        cwd=ROOT,
        env=environment,
        process_group=0,
    )
    try:
        return "failed" if child.wait(max(seconds - 3, 0)) else "passed"
    except subprocess.TimeoutExpired:
        # pytest answers this with the failures so far.
        os.killpg(child.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(2)
        return "out of time"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def run(all_steps: Sequence[Step], folder: Path, seconds: float, environment: Mapping[str, str]) -> bool:
    """Whether all passed. Both files are up to date after each step."""
    end, summary, tables, passed = (
        time.monotonic() + seconds,
        ["| step | outcome | seconds |", "|---|---|---|"],
        [],
        True,
    )
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log.txt").open("w+", errors="replace") as log:
        for number, step in enumerate(all_steps):
            print(f"\n==== {step.title}", file=log, flush=True)
            started, first = time.monotonic(), log.tell()
            allowed = (end - started) * step.share / sum(each.share for each in all_steps[number:])
            outcome = outcome_of(step, allowed, environment, log)
            passed &= outcome == "passed" or (step.is_optional and outcome == "not installed")
            summary.append(f"| {step.title} | {outcome} | {time.monotonic() - started:.0f} |")
            log.seek(first)
            lines = log.read().splitlines()
            if step.is_benchmark:
                tables += ["", *(line for line in lines if line.startswith(("|", "On ")) or not line)]
            print(summary[-1], flush=True)
            print(summary[-1], file=log, flush=True)
            (folder / "table.md").write_text("\n".join(summary + tables) + "\n")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("cuda-results"))
    parser.add_argument(
        "--jobs", type=int, default=min(os.cpu_count() or 1, 12), help="processes that run tests"
    )
    parser.add_argument("--stand-in", action="store_true", help="rehearse at toy sizes, with no GPU")
    options = parser.parse_args()
    with TemporaryDirectory() as site:
        environment = from_the_clone(Path(site)) | ({"INFERMETA_STAND_IN": "1"} if options.stand_in else {})
        passed = run(steps(options.jobs), options.folder, SECONDS, environment)
    print(f"{'passed' if passed else 'failed'}; see log.txt and table.md in {options.folder}")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
