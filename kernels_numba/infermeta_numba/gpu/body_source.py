"""Writes the lines that compute a fused body, at the points that the kernel around them has chosen for a thread."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from infermeta.planner.launches import Element, Fused
from infermeta.planner.layout import View
from infermeta.planner.words import Number, Word
from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.gpu.source import Operand, Source, from_bits
from infermeta_numba.shared.analysis import for_any_dtype, needed
from infermeta_numba.shared.formulas import computed_as, statements
from infermeta_numba.shared.workspace import element_array

_PRODUCT = re.compile(r"= ([\w* ]+) \* (\w+)$")

# For each node that is known, its variable at each of a thread's points, or a single one if it is the same at all.
Values = dict[int, list[str]]


class Run(NamedTuple):
    """`length` neighbouring points. `offsets` has for each operand that of the first point, or of each.

    They may always be read, but count only if the variable `live` is true.
    """

    length: int
    offsets: Mapping[str, Sequence[str]]
    live: str | None = None


def spread(variables: list[str], runs: Sequence[Run]) -> Iterator[tuple[Run, list[str]]]:
    """Each run, with a node's variables at its points."""
    start = 0
    for run in runs:
        yield run, variables * run.length if len(variables) == 1 else variables[start : start + run.length]
        start += run.length


def _unfused(lines: list[str], dtype: str) -> list[str]:
    """Keeps the compiler from fusing a float product into the sum that reads it.

    A row's maximum of `x * scale` would then differ from the same product in `x * scale - maximum`.
    """
    if dtype not in FLOATS:
        return lines
    return [_PRODUCT.sub(rf"= product_{computed_as(dtype)}(\1, \2)", line) for line in lines]


def _scalar_word(element: Element) -> Number:
    """Its low bits are the element."""
    value, dtype = element
    if isinstance(value, Word):
        return value
    assert isinstance(value, int | float)
    return int(element_array(value, dtype).view(f"int{BITS[dtype]}"))


class BodyWriter:
    """A run lies along `axis`, and has `vector` points or one. `is_whole` is as for `Source.operand`.

    `reads` names the operand of each node that has one, and `stores` gives the node of each that is written.
    """

    def __init__(
        self,
        code: Source,
        fused: Fused[Number],
        axis: int = 0,
        vector: int = 1,
        is_whole: Callable[[View[Number]], Number] | None = None,
    ) -> None:
        self.code, self.body = code, for_any_dtype(fused.body)
        nodes = self.nodes = self.body.nodes
        self.reads = {k: f"x{k}" for k, node in enumerate(nodes) if node.kind in ("load", "position")}
        self.stores = {f"out{at}": k for at, k in enumerate(self.body.results)}
        self.views = {name: fused.loads[nodes[k].arguments[0]] for k, name in self.reads.items()}
        self.views |= zip(self.stores, fused.stores, strict=True)
        dtypes = [nodes[k].dtype for k in (*self.reads, *self.body.results)]
        self._operands = {
            name: code.operand(name, view._replace(dtype=dtype), axis, vector, is_whole)
            for (name, view), dtype in zip(self.views.items(), dtypes, strict=True)
        }
        for k, node in enumerate(nodes):
            if node.kind == "scalar":
                code.word(f"scalar{k}", _scalar_word(fused.scalars[node.arguments[0]]))

    def write_all(self, runs: Sequence[Run], values: Values) -> None:
        """For a body with no reduction."""
        self.compute(self.body.results, runs, values)
        self.store(list(self.stores), runs, values)

    def compute(self, wanted: Iterable[int], runs: Sequence[Run], values: Values) -> None:
        """Adds to `values` what `wanted` needs. Loads come first, so that they overlap."""
        for k in sorted(
            needed(self.nodes, wanted, set(values)), key=lambda k: (self.nodes[k].kind == "map", k)
        ):
            if k in self.reads:
                variables = [variable for run in runs for variable in self._read(k, run)]
            elif self.nodes[k].kind == "scalar":
                variables = [self.code.let(from_bits(f"scalar{k}", self.nodes[k].dtype))]
            else:
                variables = self._mapped(k, values)
            values[k] = variables if len(set(variables)) > 1 else variables[:1]

    def store(self, names: Sequence[str], runs: Sequence[Run], values: Values) -> None:
        for name in names:
            for run, variables in spread(values[self.stores[name]], runs):
                with self.code.block(f"if {run.live}") if run.live else nullcontext():
                    for first, (operand, at) in enumerate(self._accesses(name, run)):
                        self.code.store(operand, at, variables[first : first + operand.length])

    def _accesses(self, name: str, run: Run) -> list[tuple[Operand, str]]:
        operand, offsets = self._operands[name], run.offsets[name]
        return [(operand._replace(length=1) if len(offsets) == run.length else operand, at) for at in offsets]

    def _read(self, k: int, run: Run) -> list[str]:
        read, variables = self.code.load if self.nodes[k].kind == "load" else self.code.positions, []
        for operand, at in self._accesses(self.reads[k], run):
            read(targets := [self.code.fresh() for _ in range(operand.length)], operand, at)
            variables += targets
        return variables * (run.length // len(variables))

    def _mapped(self, k: int, values: Values) -> list[str]:
        _, function, dtype, arguments = self.nodes[k]
        given, source = [values[argument] for argument in arguments], self.nodes[arguments[-1]].dtype
        points = [tuple([each[at % len(each)] for each in given]) for at in range(max(map(len, given)))]
        targets = {operands: self.code.fresh() for operands in dict.fromkeys(points)}
        for operands, target in targets.items():
            self.code.add(*_unfused(statements(target, function, operands, source, dtype), source))
        return [targets[operands] for operands in points]
