"""What the fuzzer needs of a framework, and what their adapters share."""

from abc import ABC, abstractmethod
from functools import cached_property
from importlib import import_module
from math import isfinite
from pathlib import Path
from re import Pattern
from typing import Any, ClassVar, NamedTuple

import numpy as np
import yaml

from infermeta.explore.calls import OpCall
from infermeta.language.evaluate.rule import Rule


class Result(NamedTuple):
    """A tensor that a framework gave. One that is too large to send has no `elements`."""

    shape: tuple[int, ...]
    dtype: str
    elements: Any


class Framework(ABC):
    """Only `load` and `run` import the framework, and they are called in the child process."""

    # The name of its package, and of the extra that installs it.
    name: ClassVar[str]
    dialect: ClassVar[str]
    # Those that it can take from NumPy. The first two are drawn most often.
    dtypes: ClassVar[tuple[str, ...]]
    # Matches the errors which say only that it has no kernel for a dtype or an opset.
    no_kernel: ClassVar[Pattern[str]]

    @cached_property
    def quirks(self) -> dict[str, Any]:
        text = Path(__file__).with_name("quirks.yaml").read_text("utf-8")
        return dict(yaml.safe_load(text).get(self.name, {}))

    def quirk(self, kind: str, rule: Rule) -> Any:
        """What quirks.yaml says of the op; None if nothing."""
        entries, name = self.quirks.get(kind, ()), bare_name(rule)
        return entries.get(name) if isinstance(entries, dict) else (name in entries or None)

    def load(self) -> str:
        """Imports the framework and gives its version."""
        return str(import_module(self.name).__version__)

    def reason(self, error: str) -> str:
        """The telling part of an error's text."""
        return error.strip().partition("\n")[0]

    @abstractmethod
    def request(self, call: OpCall, data: tuple[Any, ...]) -> Any:
        """What `run` and `script` take. Raises an UnsupportedError if the call cannot be put to the framework."""

    @abstractmethod
    def run(self, request: Any) -> list[Any]:
        """A Result for each tensor, a list of them for a sequence, and None for an output that is absent."""

    @abstractmethod
    def script(self, request: Any) -> str:
        """A program that does what `run` does, with no need of infermeta."""


def bare_name(rule: Rule) -> str:
    return rule.name.partition(".")[2]


def literal(value: Any) -> str:
    """Python text for plain data and arrays."""
    if isinstance(value, np.ndarray):
        dtype = repr(value.dtype.name)
        if not value.size:
            return f"np.zeros({list(value.shape)}, {dtype})"
        return f"np.array({literal(value.tolist())}, {dtype})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and not isfinite(value):
        return f"float({str(value)!r})"
    return repr(value)
