"""What the fuzzer needs of a framework, and what their adapters share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from math import isfinite
from pathlib import Path
from re import Pattern
from typing import ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
import yaml
from numpy.typing import NDArray

from infermeta.explore.calls import OpCall
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments


class Result(NamedTuple):
    """A tensor that a framework gave. One that is too large to send has no `elements`."""

    shape: tuple[int, ...]
    dtype: str
    elements: NDArray[np.generic] | None


# What a framework gave for one output: a list for a sequence, and None where it is absent.
Returned: TypeAlias = "Result | list[Returned] | None"
# A call in the form that one framework takes.
Request = TypeVar("Request")


@dataclass(frozen=True, slots=True)
class Quirks:
    """What quirks.yaml says of one framework, by the `short_name` of each op."""

    any_values: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    outputs: Mapping[str, int] = field(default_factory=dict)
    unreachable: Mapping[str, str] = field(default_factory=dict)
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
    dtypes: ClassVar[tuple[str, ...]]
    # Matches the errors which say only that it has no kernel for a dtype or an opset.
    no_kernel: ClassVar[Pattern[str]]

    @cached_property
    def quirks(self) -> Quirks:
        text = Path(__file__).with_name("quirks.yaml").read_text("utf-8")
        return Quirks(**yaml.safe_load(text).get(self.name, {}))

    def short_name(self, rule: Rule) -> str:
        """An op's name, with its dialect unless that is the framework's own."""
        return rule.name.removeprefix(f"{self.dialects[0]}.")

    def load(self) -> str:
        """Imports the framework and gives its version."""
        return str(import_module(self.name).__version__)

    def reason(self, error: str) -> str:
        """The telling part of an error's text."""
        return error.strip().partition("\n")[0]

    @abstractmethod
    def request(self, call: OpCall, data: Arguments) -> Request:
        """What `run` and `script` take. Raises an UnsupportedError if the call cannot be put to the framework."""

    @abstractmethod
    def run(self, request: Request) -> list[Returned]:
        """One entry for each output."""

    @abstractmethod
    def script(self, request: Request) -> str:
        """A program that does what `run` does, with no need of infermeta."""


def bare_name(rule: Rule) -> str:
    return rule.name.partition(".")[2]


def literal(value: object) -> str:
    """Python text for plain data and arrays."""
    if isinstance(value, np.ndarray):
        dtype = repr(value.dtype.name)
        if not value.size:
            return f"np.zeros({list(value.shape)}, {dtype})"
        return f"np.array({literal(value.tolist())}, {dtype})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, float) and not isfinite(value):
        return f"float({str(value)!r})"
    return repr(value)
