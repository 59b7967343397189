"""Tensors that have a meta and no data, and the log of what was done to them. Gradients walk the log backwards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from infermeta.ir.ops import CarriedSize, Op
from infermeta.language.evaluate.state import Branch
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves
from infermeta.meta import Meta, Shape
from infermeta.symbolic.conditions import Condition, Truth
from infermeta.symbolic.dims import Size


class Recorded(Tensor):
    """`data` is the target's name for the elements. It is None where the meta lists them all.

    Each result is an object of its own, even if it shares its data, as a gradient belongs to the object.
    """

    __slots__ = ("_meta", "data", "owner")

    def __init__(self, owner: object, meta: Meta, data: object) -> None:
        self.owner, self._meta, self.data = owner, meta, data

    @property
    def meta(self) -> Meta:
        return self._meta

    @property
    def shape(self) -> Shape:
        assert self._meta.shape is not None
        return self._meta.shape

    @property
    def dtype(self) -> str:
        assert self._meta.dtype is not None
        return self._meta.dtype


class Applied(NamedTuple):
    """An operation of None only copies its one argument. `node` is that of the graph, if there is one."""

    operation: object
    arguments: Arguments
    results: Arguments
    node: str | None = None

    def inputs(self) -> list[Tensor]:
        return leaves(self.arguments)

    def outputs(self) -> list[Tensor]:
        return leaves(self.results)


@dataclass(eq=False, slots=True)
class Region:
    """The ops of one block, with the symbols that they bind, the facts that they rely on, and their log."""

    branch: Branch
    ops: list[Op] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)
    facts: list[Truth] = field(default_factory=list)
    log: list["Entry"] = field(default_factory=list)
    # The regions whose ops this one repeats.
    replayed: list["Region"] = field(default_factory=list)


class Arm(NamedTuple):
    region: Region
    results: Sequence[Recorded]


class Branched(NamedTuple):
    condition: Condition
    arms: tuple[Arm, Arm]
    results: Sequence[Recorded]

    def inputs(self) -> list[Tensor]:
        return _unique(
            tensor for region, results in self.arms for tensor in from_outside(region.log, results)
        )

    def outputs(self) -> list[Tensor]:
        return list(self.results)


class Turn(NamedTuple):
    """A loop's body. It makes `following` and `items` of `state`, and of the `rows` of `tables` at `number`.

    The entries of the log from `start` on are those after the rows were taken. `sizes` are the dims of the state
    that change, and `following_sizes` what they become.
    """

    region: Region
    number: str
    start: int
    state: Sequence[Recorded]
    tables: Sequence[Recorded]
    rows: Sequence[Recorded]
    following: Sequence[Recorded]
    items: Sequence[Recorded]
    sizes: Sequence[CarriedSize]
    following_sizes: Sequence[Size]

    def free(self) -> list[Tensor]:
        """What it reads beside the state and the rows."""
        own = {id(tensor) for tensor in (*self.state, *self.rows)}
        used = from_outside(self.region.log[self.start :], [*self.following, *self.items])
        return [tensor for tensor in used if id(tensor) not in own]


class Looped(NamedTuple):
    turn: Turn
    turns: Size
    first: Sequence[Recorded]
    last: Sequence[Recorded]
    stacks: Sequence[Recorded]

    def inputs(self) -> list[Tensor]:
        return [*self.first, *self.turn.tables, *self.turn.free()]

    def outputs(self) -> list[Tensor]:
        return [*self.last, *self.stacks]


Entry = Applied | Branched | Looped


def from_outside(log: Sequence[Entry], results: Sequence[Tensor]) -> list[Tensor]:
    """The tensors that the entries or the results use, and that no entry makes."""
    made = {id(tensor) for entry in log for tensor in entry.outputs()}
    used = [*[tensor for entry in log for tensor in entry.inputs()], *results]
    return _unique(tensor for tensor in used if id(tensor) not in made)


def _unique(tensors: Iterable[Tensor]) -> list[Tensor]:
    return list({id(tensor): tensor for tensor in tensors}.values())
