"""What lint reports."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from infermeta.language.syntax.places import Place, Problem
from infermeta.language.syntax.specs import HelperSpec, OpDefinition, OpSpec

CODES = {
    "schema": "The file is malformed.",
    "unknown-name": "A name is not defined.",
    "type": "An expression or an argument has a wrong type.",
    "partial": "The rule itself fails on an input that its checks let through.",
    "negative-dim": "The rule gives a size below 0.",
    "compute-rejects": "The rule accepts an input that its compute cannot take.",
    "compute-meta": "The compute gives another shape or dtype than the outputs state.",
    "grad-rejects": "The rule accepts an input that its grad cannot take.",
    "grad-meta": "A gradient cannot be summed to its input's shape.",
    "grad-value": "A gradient disagrees with finite differences.",
    "never-fires": "The checks before this one make it dead.",
    "never-holds": "The rule accepts nothing.",
    "duplicate": "The same logic stands twice, where a helper would do.",
    "example": "The rule contradicts one of its examples.",
}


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
        return "warning" if self.code == "duplicate" else "error"


def is_silenced(finding: Finding, owners: Iterable[HelperSpec | OpDefinition | OpSpec | None]) -> bool:
    silences = [silence for owner in owners if owner for silence in owner.silence]
    return any(s.code == finding.code and s.check in (None, finding.subject) for s in silences)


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
    """How far the ops were examined: each is in one of the three."""

    # The rank up to which every call was decided, whatever its sizes.
    proved: dict[str, int] = field(default_factory=dict)
    searched: list[str] = field(default_factory=list)
    # Why no call of the op could be tried.
    unexamined: dict[str, str] = field(default_factory=dict)
