"""A function of arrays that is traced on its first call, and again only when a call outgrows its traces."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import Meta
from infermeta.runtime.backend import Backend
from infermeta.runtime.trace import Outgrown, Trace, new_draw
from infermeta.runtime.tracer import Tracer, shape_like
from infermeta.symbolic.conditions import at_most

MAX_TRACES = 32
Rebuild = Callable[[Sequence[Any]], Any]

# Rules compile their parts on first use, and numba compiles one kernel at a time anyway.
_TRACING = threading.RLock()


class Planned:
    """`body` takes a tracer and one tensor for each of the metas, whose dims may be symbols."""

    def __init__(
        self,
        registry: Registry,
        backend: Backend,
        metas: Sequence[Meta],
        body: Callable[[Tracer, list[Any]], Any],
        weights: dict[Any, Any] | None = None,
    ) -> None:
        self._registry, self._backend, self._metas, self._body = registry, backend, metas, body
        self._weights = {} if weights is None else weights
        self._traces: list[tuple[Trace, Rebuild]] = []
        self._generation = registry.generation

    def __call__(self, sizes: Mapping[str, int], arrays: Sequence[Any]) -> Any:
        """The body's results, with arrays for its tensors."""
        new_draw()
        if self._generation != self._registry.generation:
            self._traces, self._generation = [], self._registry.generation
        for trace, rebuild in self._traces:
            try:
                return rebuild(trace.bind(sizes)(*arrays))
            except Outgrown:
                continue
        while True:
            trace, rebuild = self._trace(sizes, arrays)
            try:
                return rebuild(trace.bind(sizes)(*arrays))
            except Outgrown:
                # Only a path that hangs on a random draw can outgrow the trace that was just made for it.
                if not trace.draws:
                    raise

    def direct(self, sizes: Mapping[str, int]) -> Callable[..., list[Any]] | None:
        """The bare function of the arrays at sizes that were just run, if no data can send it another way."""
        for trace, _ in self._traces:
            try:
                return None if trace.reads_data or trace.draws else trace.bind(sizes)
            except Outgrown:
                continue
        return None

    def _trace(self, sizes: Mapping[str, int], arrays: Sequence[Any]) -> tuple[Trace, Rebuild]:
        with _TRACING:
            tracer = Tracer(self._registry, self._backend, sizes, self._weights)
            for size in [tracer.facts.declare(name) for name in sizes]:
                # Formulas are much shorter for sizes that are not 0; an empty input gets a trace of its own.
                tracer.decide(at_most(1, size))
            results = self._body(
                tracer, [tracer.new_input(*pair) for pair in zip(self._metas, arrays, strict=True)]
            )
            made = tracer.finish(leaves(results)), shape_like(results)
            self._traces = [made, *self._traces[: MAX_TRACES - 1]]
            return made
