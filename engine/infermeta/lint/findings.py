"""What lint reports."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from infermeta.explore.examination import Proof
from infermeta.language.syntax.places import Place, Problem
from infermeta.language.syntax.specs import HelperSpec, OpDefinition, OpSpec

CODES = {
    "schema": "The file is malformed.",
    "unknown-name": "A name is not defined.",
    "type": "An expression or an argument has a wrong type.",
    "partial": "The rule itself fails on an input that its checks let through.",
    "negative-dim": "The rule gives a size below 0.",
    "compute-rejects": "The rule accepts an input that its compute cannot take.",
    "compute-meta": "The compute gives another shape or dtype than the outputs state, or leaves one out.",
    "grad-rejects": "The rule accepts an input that its grad cannot take.",
    "grad-meta": "A gradient cannot be summed to its input's shape.",
    "grad-value": "A gradient disagrees with finite differences.",
    "never-fires": "The checks before this one make it dead.",
    "never-holds": "The rule accepts nothing.",
    "dead-branch": "No call takes this arm of a conditional.",
    "unused": "Nothing reads this let, so it is never evaluated.",
    "duplicate": "The same logic stands twice, or repeats a shipped helper.",
    "example": "The rule contradicts one of its examples.",
    "unexamined": "No call of the rule could be followed, so nothing is known of it.",
}
REMEDIES = {
    "schema": "Write the key or the value as the message says.",
    "unknown-name": "Correct the name, or load the file that defines it.",
    "type": "Give the expression the type that its place asks for.",
    "partial": "Add a check that refuses the call, before the expression that fails on it.",
    "negative-dim": "Add a check that refuses the call, or hold the size at 0.",
    "compute-rejects": "Add a check that refuses the call, or make the compute take it.",
    "compute-meta": "Correct the outputs or the compute, so that they agree on the call.",
    "grad-rejects": "Make the grad take every call that the checks let through.",
    "grad-meta": "Give the gradient the input's shape, or one that it broadcasts to.",
    "grad-value": "Correct the grad, or remove it to get the gradient of the compute.",
    "never-fires": "Remove the check, or correct it or those before it.",
    "never-holds": "Correct the checks that contradict one another.",
    "dead-branch": "Remove the arm, or correct its condition or the checks that rule it out.",
    "unused": "Remove the let; or, if it is there for its checks, add a `use` of it to `require`.",
    "duplicate": "Call the shipped helper; or move the logic into a helper, and call that in both places.",
    "example": "Correct the rule, or the example.",
    "unexamined": "Add an example that the rule accepts, or silence this with a reason.",
}
_WARNINGS = ("dead-branch", "unused", "duplicate")


@dataclass(frozen=True, slots=True)
class Finding:
    """`op` ends in @VERSION unless the newest is meant. `subject` is what the `check` of a silence names."""

    code: str
    message: str
    place: Place
    op: str | None = None
    counterexample: dict[str, object] | None = None
    subject: str | None = None

    @classmethod
    def of(cls, problem: Problem) -> "Finding":
        return cls(problem.code, problem.message, problem.place, problem.op)

    @property
    def severity(self) -> str:
        return "warning" if self.code in _WARNINGS else "error"


def is_silenced(finding: Finding, owners: Iterable[HelperSpec | OpDefinition | OpSpec | None]) -> bool:
    silences = [silence for owner in owners if owner for silence in owner.silence]
    return any(s.code == finding.code and s.check in (None, finding.subject) for s in silences)


def source_lines(file: str) -> list[str]:
    """None of them if the file cannot be read."""
    try:
        return [line.rstrip() for line in Path(file).read_text("utf-8-sig", "replace").split("\n")]
    except OSError:
        return []


def infer_command(op: str, given: dict[str, object], rules: Iterable[str] = ()) -> str:
    """The command line that makes the call."""
    words = [f"{name}={shlex.quote(_written(value))}" for name, value in given.items()]
    return " ".join(
        ["infermeta infer", shlex.quote(op), *words, *[f"--rules {shlex.quote(path)}" for path in rules]]
    )


def _written(value: object) -> str:
    return f"[{', '.join(map(_written, value))}]" if isinstance(value, list) else str(value)


@dataclass(slots=True)
class Coverage:
    """How far the ops were examined: each is proved, searched or unexamined."""

    # The rank up to which every call was decided, whatever its sizes, dtypes and attributes.
    proved: dict[str, int] = field(default_factory=dict)
    searched: list[str] = field(default_factory=list)
    # Why no call of the op could be tried.
    unexamined: dict[str, str] = field(default_factory=dict)
    # Those among the searched for which a proof holds that leaves something out.
    proved_in_part: dict[str, Proof] = field(default_factory=dict)
