"""Strategies for calls of an op, with their data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from infermeta.explore.calls import Drawer, OpCall
from infermeta.explore.data import draw_data
from infermeta.explore.forms import DTYPES, RUNNABLE
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import AnyMeta, Meta
from infermeta.support.dtypes import dtype_names
from infermeta.support.errors import InputError
from infermeta.support.extras import install_advice

if TYPE_CHECKING:
    from hypothesis import strategies
    from hypothesis.vendor.pretty import RepresentationPrinter


@dataclass(frozen=True, slots=True)
class Case:
    """One call of an op. It has the metas of its `outputs`, or else the id of the check that it `breaks`.

    `arguments` holds NumPy arrays and attributes by name, in the op's order, with None for an absent one. `given`
    is the same call as an example would write it.
    """

    op: str
    arguments: dict[str, Any]
    given: dict[str, object]
    outputs: list[AnyMeta | None] | None
    breaks: str | None

    def __repr__(self) -> str:
        return f"Case({self.op}, {self.given})"

    def _repr_pretty_(self, printer: "RepresentationPrinter", _: bool) -> None:
        printer.text(repr(self))


def valid_calls(op: str, *, dtypes: Iterable[object] | None = None) -> "strategies.SearchStrategy[Case]":
    """Small calls that the op's rule accepts, with data in its domains. `dtypes` limits those of the tensors."""
    drawer, fits = _drawer_for(op, dtypes)
    return _cases(op, lambda random: drawer.valid(random, fits))


def invalid_calls(op: str, check: str | None = None) -> "strategies.SearchStrategy[Case]":
    """Small calls that the check of that id is the first to refuse. With no id, any check of the op."""
    drawer, _ = _drawer_for(op, None)
    checks = drawer.checks() if check is None else [check]
    if not checks:
        raise InputError(f"no call was found that {op} refuses")
    drawer.invalid(Random(0), checks[0])
    return _cases(op, lambda random: drawer.invalid(random, random.choice(checks)))


def breakable_checks(op: str) -> list[str]:
    return _drawer_for(op, None)[0].checks()


def _drawer_for(op: str, dtypes: Iterable[object] | None) -> tuple[Drawer, Callable[[OpCall], bool]]:
    if dtypes is None:
        return _drawer(DEFAULT.rule(op), tuple([name for name in DTYPES if name in RUNNABLE])), lambda _: True
    names = dtype_names(dtypes)
    return _drawer(DEFAULT.rule(op), names), lambda call: all(
        m.dtype in names for m in leaves(call.arguments, Meta)
    )


@lru_cache(maxsize=32)
def _drawer(rule: Rule, dtypes: tuple[str, ...]) -> Drawer:
    return Drawer(rule, dtypes)


def _cases(op: str, draw_call: Callable[[Random], OpCall]) -> "strategies.SearchStrategy[Case]":
    try:
        from hypothesis import strategies
    except ImportError as error:
        raise ImportError(f"infermeta.testing needs Hypothesis; {install_advice('testing')}") from error

    def case(random: Random) -> Case:
        call = draw_call(random)
        values = draw_data(call.rule, call.arguments, np.random.default_rng(random.getrandbits(32)))
        named = {
            parameter.name: list(value) if type(value) is tuple else value
            for parameter, value in zip(call.rule.signature.parameters, values, strict=True)
        }
        return Case(op, named, call.given, call.outputs, call.breaks)

    return strategies.randoms(use_true_random=False).map(case)
