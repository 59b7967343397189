"""A condition that a rule could neither prove nor refute, with the refusal that it turns into when it fails."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from infermeta.language.evaluate.tensor import Container, Tensor
from infermeta.meta import Meta
from infermeta.support.errors import REFUSALS, RuleError
from infermeta.symbolic.algebra import Expression
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Real, symbols_in, value_of

# The check id of a call that does not fit the signature at all.
ARGUMENTS = "arguments"
_MAX_SHOWN = 12


class Complaint(NamedTuple):
    """What a check says. `parts` are its message's text and values, so that sizes can be put in later."""

    check: str
    error: str
    parts: tuple[object, ...]


class Site(NamedTuple):
    """The call that is being inferred. `operands` are (name, value) pairs."""

    op: str
    node: str | None
    operands: tuple[tuple[str, object], ...]


class OpenIndex(NamedTuple):
    """An index whose range is not known: its place among the op's operands, and its `indexes` and `min`."""

    op: str
    operand: int | None
    sizes: object
    least: object


def show(value: object, sizes: Mapping[str, int] | None = None) -> str:
    if isinstance(value, tuple):
        more = ", ..." if len(value) > _MAX_SHOWN else ""
        return f"[{', '.join(show(item, sizes) for item in value[:_MAX_SHOWN])}{more}]"
    if isinstance(value, Tensor | Container):
        value = value.meta
    if isinstance(value, Meta) and value.shape is not None:
        return f"{value.dtype or '?'}{show(value.shape, sizes)}"
    if sizes is not None and isinstance(value, Dim | Condition | Real) and symbols_in(value) <= sizes.keys():
        return str(value_of(value, sizes))
    return str(value)


def refusal(site: Site, complaint: Complaint, sizes: Mapping[str, int] | None = None) -> RuleError:
    reason = "".join(show(part, sizes) for part in complaint.parts)
    operands = ", ".join(
        f"{name}: {show(value, sizes)}" for name, value in site.operands if value is not None
    )
    error = REFUSALS[complaint.error](site.op, complaint.check, reason, operands, site.node)
    error.quoted = tuple([part for part in complaint.parts if not isinstance(part, str)])
    return error


def complaint_of(error: RuleError) -> Complaint:
    kind = next(name for name, error_type in REFUSALS.items() if isinstance(error, error_type))
    return Complaint(error.check, kind, (error.reason,))


@dataclass(frozen=True, slots=True)
class Guard:
    """`str()` is the condition, as a Python expression over the dims."""

    condition: Condition
    site: Site
    complaint: Complaint
    # For a line of a contract: the nodes that ask for it or for a part of it, in the graph's order.
    asked_by: tuple[str, ...] = field(default=(), compare=False)

    @property
    def nodes(self) -> list[str]:
        """Every node that asks for it."""
        return [node for node in dict.fromkeys([*self.asked_by, self.node]) if node is not None]

    @property
    def op(self) -> str:
        return self.site.op

    @property
    def node(self) -> str | None:
        return self.site.node

    @property
    def check(self) -> str:
        return self.complaint.check

    def to_sympy(self) -> Expression:
        return self.condition.to_sympy()

    _sympy_ = to_sympy

    def __str__(self) -> str:
        return str(self.condition)

    def __repr__(self) -> str:
        return f"Guard({self}, check={self.check!r})"
