"""The memory that a run needs, and the greatest sizes that fit a budget."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf

from infermeta.graph.costs import costs_of
from infermeta.graph.meter import Meter, facts_of
from infermeta.graph.report import Report
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import AnyMeta, Meta, raw_meta
from infermeta.solving.boxes import greatest_within
from infermeta.solving.size_set import HUGE, MAX_DIMS, Point, SizeSet, Undecided
from infermeta.symbolic.conditions import at_most
from infermeta.symbolic.dims import Size, evaluate, from_terms, symbol, symbols_of
from infermeta.symbolic.spans import End
from infermeta.symbolic.substitution import size_with


@dataclass(frozen=True, slots=True)
class Use:
    """The bytes of a run at some sizes. The total includes the inputs and outputs, such as a decoder's cache."""

    sizes: Point
    total: int
    inputs_and_outputs: int


@dataclass(frozen=True, slots=True)
class Limit:
    """`greatest` is inf where there is no limit. It is None if nothing fits, or if the search was not `decided`."""

    greatest: End | None
    use: Use | None
    decided: bool = True


@dataclass(frozen=True, slots=True)
class Fit:
    """`smallest` is the run with each open dim as small as it can be.

    The values that are `left_out` have no known size, so a run needs more than is stated. Those that are `at_worst`
    have a size that the data fixes, and count at their greatest.
    """

    budget: int
    weight_bytes: int
    smallest: Use
    limits: dict[str, Limit]
    left_out: list[str]
    at_worst: list[str]

    @property
    def fits(self) -> bool:
        return self.smallest.total <= self.budget or any(limit.use for limit in self.limits.values())


class Memory:
    """The weights, and the peak of the activations for a caller who holds on to the inputs."""

    def __init__(self, registry: Registry, report: Report) -> None:
        worst = _at_worst(report)
        costs, meter = costs_of(registry, worst, keep_inputs=True), Meter(registry, worst)
        if not costs.peak_bytes:
            raise Undecided
        self._weights, self._left_out = costs.weight_bytes, costs.unsized
        self._totals = [peak + costs.weight_bytes for peak in costs.peak_bytes]
        ports = dict.fromkeys([*report.inputs, *report.outputs])
        self._ports = [
            from_terms(dict(meter.bytes_of(worst.values[name]) or {})) for name in ports if name in costs.held
        ]
        self._at_worst = [name for name in costs.held if worst.values[name] is not report.values[name]]

    def use(self, sizes: Point) -> Use:
        total = max(evaluate(total, sizes) for total in self._totals)
        return Use(sizes, total, sum(evaluate(size, sizes) for size in self._ports))

    def fit(self, sizes: SizeSet, budget: int, held: Mapping[str, int]) -> Fit:
        """Some sizes of the set must go with those that are held."""
        rest, totals = sizes.at(held), [size_with(total, held) for total in self._totals]
        if len(rest.names) > MAX_DIMS:
            raise Undecided

        def use(found: Point) -> Use:
            return self.use({name: held[name] if name in held else found[name] for name in sizes.names})

        def limit(name: str) -> Limit:
            try:
                found = greatest_within(rest, name, totals, budget)
            except Undecided:
                return Limit(None, None, decided=False)
            if found is None:
                return Limit(None, None)
            return Limit(inf if found[name] == HUGE else found[name], use(found))

        limits = {name: limit(name) for name in rest.names}
        return Fit(budget, self._weights, use(rest.smallest() or {}), limits, self._left_out, self._at_worst)


def _at_worst(report: Report) -> Report:
    """Each size that the data fixes at its greatest. A value for which none is proved loses its shape."""
    facts, dims = facts_of(report), frozenset(report.dims)
    greatest: dict[str, Size] = {}
    for size in report.data_sizes:
        if size.greatest is not None:
            greatest[size.name] = size_with(size.greatest, greatest)
            facts.assume(at_most(symbol(size.name), size.greatest))

    def bounded(meta: AnyMeta) -> AnyMeta:
        if type(meta) is not Meta or all(symbols_of(dim) <= dims for dim in meta.shape or ()):
            return meta
        shape = tuple([size_with(dim, greatest) for dim in meta.shape or ()])
        is_proved = all(
            symbols_of(bound) <= dims and facts.simplify(at_most(dim, bound)) is True
            for dim, bound in zip(meta.shape or (), shape, strict=True)
        )
        return raw_meta(shape if is_proved else None, meta.dtype)

    return replace(report, values={name: bounded(meta) for name, meta in report.values.items()})
