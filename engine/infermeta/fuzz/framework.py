"""What the fuzzer needs of a framework, and what their adapters share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from re import Pattern
from typing import ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
import yaml
from numpy.typing import NDArray

from infermeta.explore.calls import OpCall
from infermeta.fuzz.scripts import Program
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments
from infermeta.support.errors import InputError


class Result(NamedTuple):
    """A tensor that a framework gave. One that is too large to send, or was only inferred, has no `elements`."""

    shape: tuple[int, ...]
    dtype: str
    elements: NDArray[np.generic] | None


# An output that is there, but of which the framework tells nothing.
UNTOLD = Result((), "?", None)
# What a framework gave for one output: a list for a sequence, and None where it is absent.
Returned: TypeAlias = "Result | list[Returned] | None"
# A call in the form that one framework takes.
Request = TypeVar("Request")


@dataclass(frozen=True, slots=True)
class Quirks:
    """What quirks.yaml says of one framework, by the `short_name` of each op."""

    any_values: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    outputs: Mapping[str, int] = field(default_factory=dict)
    intermediates: Mapping[str, int] = field(default_factory=dict)
    unreachable: Mapping[str, str] = field(default_factory=dict)
    only_static: Mapping[str, str] = field(default_factory=dict)
    static_extras: Mapping[str, Sequence[object]] = field(default_factory=dict)
    placed: Sequence[str] = ()
    fixed: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    sized: Sequence[str] = ()
    float_outputs: Mapping[str, int] = field(default_factory=dict)


class Framework(ABC, Generic[Request]):
    """Only `load` and `run` import the framework, and they are called in the child process."""

    # The name of its package, and of the extra that installs it.
    name: ClassVar[str]
    # Those that it runs. The first is its own.
    dialects: ClassVar[tuple[str, ...]]
    # Those that it can take from NumPy. The first two are drawn most often.
    dtypes: tuple[str, ...]
    # Matches the errors which say only that it has no kernel for a dtype or an opset.
    no_kernel: ClassVar[Pattern[str]]
    # Whether it only infers the results, from metas that may have dims of -1.
    static = False
    # Where it refuses a call by ending the process: matches what it writes to stderr then, with the error as a group.
    uncaught: Pattern[str] | None = None
    version = ""

    @cached_property
    def quirks(self) -> Quirks:
        text = Path(__file__).with_name("quirks.yaml").read_text("utf-8")
        return Quirks(**yaml.safe_load(text).get(self.name, {}))

    def short_name(self, rule: Rule) -> str:
        """An op's name, with its dialect unless that is the framework's own."""
        return rule.name.removeprefix(f"{self.dialects[0]}.")

    def load(self) -> None:
        """Imports the framework, and notes what only that can tell. The parent then gets a copy of this object."""
        self.version = str(import_module(self.name).__version__)

    def full_names(self, registry: Registry, ops: Sequence[str]) -> list[str]:
        """A dialect stands for its ops, and no names for all. An op without a dialect is of the first that has it."""
        dialects = self.dialects
        names: list[str] = []
        for op in ops or dialects:
            if op in dialects:
                names += registry.names("ops", op)
                continue
            options = [op] if "." in op else [f"{dialect}.{op}" for dialect in dialects]
            name = next((name for name in options if registry.find(name.partition("@")[0])), options[0])
            if registry.rule(name).name.partition(".")[0] not in dialects:
                raise InputError(
                    f"{name} is not of the dialect {' or '.join(dialects)}, which {self.name} runs"
                )
            names.append(name)
        return list(dict.fromkeys(names))

    def obstacle(self, rule: Rule) -> str | None:
        """Why no call of the op can be made."""
        return self.quirks.unreachable.get(self.short_name(rule))

    def reason(self, error: str) -> str:
        """The telling part of an error's text."""
        return error.strip().partition("\n")[0]

    @abstractmethod
    def request(self, call: OpCall, data: Arguments) -> Request:
        """What `run` and `program` take. Raises an UnsupportedError if the call cannot be put to the framework."""

    @abstractmethod
    def run(self, request: Request) -> list[Returned]:
        """One entry for each output."""

    @abstractmethod
    def program(self, request: Request) -> Program:
        """What `run` does, with no need of infermeta."""

    def presence_source(self, result: str) -> str:
        """How a program tests that a result is a tensor."""
        return f"isinstance({result}, np.ndarray)"

    def dtype_source(self, dtype: str) -> str:
        """How a program writes the dtype of a result."""
        return f"np.dtype({'object' if dtype == 'string' else dtype!r})"


def bare_name(rule: Rule) -> str:
    return rule.name.partition(".")[2]
