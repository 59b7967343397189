"""What stands for a sub-graph where there is no model: in an example, on the command line, and in lint."""

from dataclasses import dataclass, replace

from infermeta.language.evaluate.tensor import Arguments, map_leaves, meta_of
from infermeta.meta import AnyMeta


@dataclass(frozen=True, slots=True)
class PassedOn:
    """An output that is the input at this position, as it was given."""

    position: int


@dataclass(frozen=True, slots=True)
class GraphStub:
    """It declares its inputs and takes any that are as many. Each output is a PassedOn, or the same at each run."""

    declared: tuple[AnyMeta, ...]
    outputs: tuple[object, ...]
    # Whether a run gives tensors, as in `compute`, and not their metas.
    holds_data: bool = False

    kind = "graph"
    nodes = ()

    @property
    def inputs(self) -> dict[str, AnyMeta]:
        return {f"input{at}": meta for at, meta in enumerate(self.declared)}

    def results(self, arguments: Arguments) -> Arguments:
        found = tuple([arguments[one.position] if type(one) is PassedOn else one for one in self.outputs])
        return found if self.holds_data else meta_of(found)


def without_data(arguments: Arguments) -> Arguments:
    """A call as the checker sees it, with a meta for each tensor, those of its stubs too."""
    return map_leaves(
        lambda stub: GraphStub(stub.declared, meta_of(stub.outputs)), meta_of(arguments), GraphStub
    )


def with_data(arguments: Arguments) -> Arguments:
    return map_leaves(lambda stub: replace(stub, holds_data=True), arguments, GraphStub)
