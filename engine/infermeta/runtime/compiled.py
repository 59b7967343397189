"""A graph as a function of its input arrays."""

from collections.abc import Mapping
from typing import Any

from infermeta.graph.inputs import admit_inputs
from infermeta.graph.model import Graph
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import Meta, raw_meta
from infermeta.runtime import devices
from infermeta.runtime.arrays import Array, data_on
from infermeta.runtime.planned import Planned
from infermeta.runtime.tracer import Tracer
from infermeta.support.errors import InputError, RuleTypeError, RuleValueError, UnsupportedError, did_you_mean
from infermeta.symbolic.dims import symbol


class CompiledGraph:
    """Call it with a mapping from input names to arrays. It gives the list of outputs, on its device."""

    def __init__(self, registry: Registry, graph: Graph, device: str) -> None:
        if missing := sorted(_ops_that_cannot_run(registry, graph)):
            raise UnsupportedError(
                f"the model cannot be run, as there is no compute for: {', '.join(missing)}"
            )
        declared, _ = admit_inputs(Context(registry), graph.inputs)
        self._inputs = {name: meta for name, meta in declared.items() if isinstance(meta, Meta)}
        if others := [name for name in declared if name not in self._inputs]:
            raise UnsupportedError(
                f"the input {others[0]} is a {declared[others[0]].kind}, which can be checked but not run"
            )
        self._registry, self._graph, self._backend = registry, graph, devices.backend(device)
        self._weights: dict[Any, Any] = {}
        self._plans: dict[tuple[Meta, ...], Planned] = {}

    def __call__(self, inputs: Mapping[str, Any]) -> list[Any]:
        if not isinstance(inputs, Mapping):
            raise InputError(f"give the inputs by name, as a dict with the keys {', '.join(self._inputs)}")
        for name in inputs.keys() - self._inputs.keys():
            hint = did_you_mean(str(name), self._inputs) or f"; it has {', '.join(self._inputs)}"
            raise InputError(f"the model has no input {name}{hint}")
        if missing := [f"{name} ({meta})" for name, meta in self._inputs.items() if name not in inputs]:
            raise InputError(f"the model needs the input {', '.join(missing)}")
        arrays = {name: Array.of(inputs[name]) for name in self._inputs}
        sizes: dict[str, int] = {}
        metas = tuple([self._matched(name, array.meta, sizes) for name, array in arrays.items()])
        if metas not in self._plans:
            self._plans[metas] = Planned(self._registry, self._backend, metas, self._trace, self._weights)
        return list(self._plans[metas](sizes, [data_on(self._backend, array) for array in arrays.values()]))

    def _trace(self, tracer: Tracer, tensors: list[Any]) -> Any:
        return tracer.run_nodes(self._graph, tuple(tensors))

    def _matched(self, name: str, given: Meta, sizes: dict[str, int]) -> Meta:
        """The input's meta for a plan. Its sizes are noted under the names of its dims."""
        declared, actual = self._inputs[name], given.static_shape or ()
        if declared.dtype not in (given.dtype, None):
            raise RuleTypeError("input", "dtype", f"{name} is {given}, but the model takes {declared}")
        shape = declared.shape
        if shape is None:
            shape = tuple(
                [symbol(f"unranked{list(self._inputs).index(name)}_{axis}") for axis in range(len(actual))]
            )
        if len(shape) != len(actual):
            raise RuleValueError("input", "shape", f"{name} is {given}, but the model takes {declared}")
        for dim, size in zip(shape, actual, strict=True):
            wanted = dim if isinstance(dim, int) else sizes.setdefault(str(dim), size)
            if wanted != size:
                where = "" if isinstance(dim, int) else f", where {dim} is {wanted}"
                raise RuleValueError(
                    "input", "shape", f"{name} is {given}, but the model takes {declared}{where}"
                )
        return raw_meta(shape, given.dtype)


def _ops_that_cannot_run(registry: Registry, graph: Graph) -> set[str]:
    found = set()
    for node in graph.nodes:
        rule = registry.find(node.op, node.version)
        if rule is None or not rule.runs:
            found.add(node.op)
        for value in node.attrs.values():
            if isinstance(value, Graph):
                found |= _ops_that_cannot_run(registry, value)
    return found
