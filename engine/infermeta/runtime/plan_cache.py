"""A model's function whose specializations are kept on disk, with their variants and their weights.

A call that adds to them saves them, and goes on with what it has saved. So the weights are mapped from the cache in
the first process too, and those that only packing has read leave its memory.
"""

import pickle
from collections.abc import Sequence

from infermeta.graph.model import Graph
from infermeta.ir.recorder import Operation
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import Arguments
from infermeta.runtime.backend import Array, CachingBackend
from infermeta.runtime.functions import CompiledFunction, Specialization, writing
from infermeta.runtime.pickling import dumps, loads
from infermeta.runtime.plan_files import PlanFiles, size_limit
from infermeta.runtime.plan_key import plan_key
from infermeta.support.errors import InputError
from infermeta.support.gc_pause import collector_paused


class CachedFunction(CompiledFunction):
    """`operation` is the call of `graph`."""

    _backend: CachingBackend

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        generation: int,
        operation: Operation,
        signature: Arguments,
        backend: CachingBackend,
    ) -> None:
        super().__init__(registry, generation, operation, signature, backend)
        self._graph = graph
        with writing, collector_paused():
            key = self._key() if size_limit() else None
            self._files = None if key is None else PlanFiles(key)
            if self._files and (stored := self._files.load()):
                self.specializations = loads(*stored)

    def _key(self) -> str | None:
        try:
            return plan_key(self._registry, self._graph, self._signature, self._backend)
        except (InputError, OSError):
            # Planning names a weight that cannot be read, if it needs it.
            return None

    def __call__(self, arrays: Sequence[Array]) -> tuple[Specialization, list[Array]]:
        before = self._backend.variants_written()
        made, results = super().__call__(arrays)
        if self._files and (made.function is not None or self._backend.variants_written() != before):
            with writing, collector_paused():
                if self._files and not self._saved(self._files):
                    self._files = None
        return made, results

    def _saved(self, files: PlanFiles) -> bool:
        specializations = self.specializations
        try:
            pickled = dumps([each._replace(function=None) for each in specializations])
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError, InputError):
            return False
        # The model's files may have changed between the key and the reading of the weights.
        if any(each.function is not None for each in specializations) and self._key() != files.key:
            return False
        if stored := files.save(*pickled):
            self.specializations = loads(*stored)
        return stored is not None
