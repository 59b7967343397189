"""A graph as a function of its input arrays."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial

from infermeta.autodiff.operations import apply
from infermeta.graph.inputs import admit_inputs
from infermeta.graph.model import Graph, all_nodes, with_defaults_replaced
from infermeta.graph.walking import Scope
from infermeta.ir.printer import function_text
from infermeta.ir.recorder import Recorder
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.guards import Complaint, Site
from infermeta.language.evaluate.rule import DEFAULT, Registry
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves
from infermeta.meta import AnyMeta, Meta, raw_meta
from infermeta.planner.size_program.stopwatch import Stopwatch
from infermeta.runtime import devices
from infermeta.runtime.arrays import ARRAYS, Array, data_on
from infermeta.runtime.backend import Array as DeviceArray
from infermeta.runtime.backend import CachingBackend
from infermeta.runtime.containers import declared_tensors, packed
from infermeta.runtime.functions import CompiledFunction, FunctionTable, Specialization, filled_in
from infermeta.runtime.plan_cache import CachedFunction
from infermeta.runtime.profile import Timing, timings
from infermeta.runtime.proxies import to_tensor, to_user
from infermeta.runtime.shortcut import Shortcut
from infermeta.runtime.state import as_step, step_inputs
from infermeta.support.errors import InputError, RuleTypeError, RuleValueError, UnsupportedError, did_you_mean
from infermeta.symbolic.conditions import equal
from infermeta.symbolic.dims import Size


class _GraphCall:
    """A graph as an operation on its inputs, in their order."""

    def __init__(self, graph: Graph, inputs: Mapping[str, AnyMeta], stopwatch: Stopwatch | None) -> None:
        self.name, self.functions = graph.name, FunctionTable(partial(CompiledFunction, stopwatch=stopwatch))
        self._graph, self._inputs = graph, inputs

    def expand(self, recorder: Recorder, arguments: Arguments) -> Arguments:
        given = dict(zip(self._inputs, arguments, strict=True))
        sizes: dict[Size, Size] = {}
        for name, declared, tensor in _declared(self._inputs, arguments):
            complaint = Complaint(
                "shape", "ValueError", (f"{name} is ", tensor.meta, f", but the model takes {declared}")
            )
            for dim, size in zip(declared.shape or (), tensor.meta.shape or (), strict=False):
                fits = equal(size, dim if isinstance(dim, int) else sizes.setdefault(dim, size))
                recorder.strategy.add_guard(recorder.facts.simplify(fits), Site("input", None, ()), complaint)
        outer, recorder.scope = (recorder.scope, recorder.node), Scope()
        try:
            recorder.walk(self._graph, given)
            return tuple(map(recorder.value_of, self._graph.outputs))
        finally:
            recorder.scope, recorder.node = outer


class CompiledGraph:
    """Call it with a mapping from input names to arrays. It gives the list of outputs, on its device.

    It may be called inside `vjp`, `grad` and `jit`. A pickled one holds its graph, and plans again where it lands.
    """

    def __init__(
        self, registry: Registry, graph: Graph, device: str, stopwatch: Stopwatch | None = None
    ) -> None:
        self._registry, self._graph, self._backend = registry, graph, devices.backend(device)
        if isinstance(self._backend, CachingBackend):
            self._backend.prepare(len(graph.nodes))
        rules = [(node.op, registry.find(node.op, node.version)) for node in all_nodes(graph)]
        if missing := sorted({op for op, rule in rules if rule is None or not rule.runs}):
            raise UnsupportedError(
                f"the model cannot be run, as there is no compute for: {', '.join(missing)}"
            )
        self._inputs, _ = admit_inputs(Context(registry), graph.inputs)
        self._call = _GraphCall(graph, self._inputs, stopwatch)
        is_cached = stopwatch is None and isinstance(self._backend, CachingBackend)
        self._functions = FunctionTable(partial(CachedFunction, graph)) if is_cached else self._call.functions
        self._shortcut: Shortcut | None = None
        self._variants: dict[frozenset[str], CompiledGraph] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self._graph, self._backend.name)

    def __call__(self, inputs: Mapping[str, object]) -> list[DeviceArray]:
        shortcut = self._shortcut
        if shortcut and (arrays := shortcut.arrays_of(inputs, self._registry.generation)) is not None:
            made, results = shortcut.function(arrays)
            return (
                results if all(type(each) is Meta for each in made.results) else self._for_user(made, results)
            )
        return [to_user(result) for result in self.results(inputs)]

    def _for_user(self, made: Specialization, arrays: list[DeviceArray]) -> list[DeviceArray]:
        return [
            to_user(each) for each in filled_in(made.results, [Array(self._backend, each) for each in arrays])
        ]

    def step(
        self, inputs: Mapping[str, object], state: Mapping[str, object] | None = None
    ) -> tuple[list[DeviceArray], dict[str, DeviceArray]]:
        """The outputs, and by name the new value of each stored variable that the program overwrites.

        That is the next step's `state`. A variable that `state` lacks starts as it is stored.
        """
        self._require_names(inputs)
        results = self._stepper(step_inputs(self._graph, inputs, {} if state is None else state))
        count = len(self._graph.outputs)
        return results[:count], dict(zip(self._graph.updates, results[count:], strict=True))

    @cached_property
    def _stepper(self) -> "CompiledGraph":
        return CompiledGraph(self._registry, as_step(self._graph), self._backend.name)

    def results(self, inputs: Mapping[str, object]) -> Arguments:
        """A Tensor or a Container for each output."""
        if self._graph.defaults and (variant := self._taking(inputs)) is not self:
            return variant.results(inputs)
        tensors = self._tensors(inputs)
        if any(type(tensor) is not Array for tensor in leaves(tensors)):
            list(_declared(self._inputs, tensors))
            return apply(self._call, tensors, ARRAYS)
        made, arrays = self._run(tensors, self._functions)
        return filled_in(made.results, [Array(self._backend, array) for array in arrays])

    def plan_text(self, inputs: Mapping[str, object]) -> str:
        """The function that runs these inputs, in the IR. The disk cache has none, so it is recorded for this."""
        variant = self._taking(inputs)
        function = variant._run(variant._tensors(inputs), variant._call.functions)[0].function
        assert function is not None
        return function_text(function)

    def profile(self, inputs: Mapping[str, object], runs: int = 9) -> list[Timing]:
        """Each kernel's median time in so many runs, longest first. The model is planned anew for this."""
        if not isinstance(runs, int) or runs < 1:
            raise InputError(f"runs must be a whole number from 1 on, not {runs!r}")
        graph, stopwatch = self._taking(inputs)._graph, Stopwatch()
        timed = CompiledGraph(self._registry, graph, self._backend.name, stopwatch)
        return timings(graph, lambda: timed.results(inputs), stopwatch, runs)

    def _taking(self, inputs: Mapping[str, object]) -> "CompiledGraph":
        """A default is planned as a weight, so a call that replaces some has plans of its own."""
        given = frozenset(self._graph.defaults.keys() & inputs.keys() if isinstance(inputs, Mapping) else ())
        if not given:
            return self
        if given not in self._variants:
            graph = with_defaults_replaced(self._graph, given)
            self._variants[given] = CompiledGraph(self._registry, graph, self._backend.name)
        return self._variants[given]

    def _run(self, tensors: Arguments, functions: FunctionTable) -> tuple[Specialization, list[DeviceArray]]:
        sizes, declared = dict[str, Size](), _declared(self._inputs, tensors)
        metas = iter([_matched(name, meta, tensor.meta, sizes) for name, meta, tensor in declared])
        signature = map_leaves(lambda _: next(metas), tensors)
        function = functions.get(self._registry, self._call, signature, self._backend)
        arrays = [data_on(self._backend, array) for array in leaves(tensors, Array)]
        if functions is self._functions and all(
            type(each) is Meta for each in (*self._inputs.values(), *signature)
        ):
            self._shortcut = Shortcut(
                function, self._registry.generation, list(self._inputs), leaves(signature, Meta), arrays
            )
        return function(arrays)

    def _require_names(self, inputs: object) -> None:
        if not isinstance(inputs, Mapping):
            raise InputError(f"give the inputs by name, as a dict with the keys {', '.join(self._inputs)}")

    def _tensors(self, inputs: Mapping[str, object]) -> Arguments:
        self._require_names(inputs)
        for name in inputs.keys() - self._inputs.keys():
            hint = (
                did_you_mean(str(name), [*self._inputs, *self._graph.defaults])
                or f"; it has {', '.join(self._inputs)}"
            )
            raise InputError(f"the model has no input {name}{hint}")
        if missing := [
            f"{name} ({meta})"
            for name, meta in self._inputs.items()
            if name not in inputs and meta.kind != "optional"
        ]:
            raise InputError(f"the model needs the input {', '.join(missing)}")
        return tuple([packed(name, meta, inputs.get(name), to_tensor) for name, meta in self._inputs.items()])


def _declared(inputs: Mapping[str, AnyMeta], arguments: Arguments) -> Iterator[tuple[str, Meta, Tensor]]:
    """Each tensor with its meta for a plan, once its rank and its dtype are seen to fit."""
    for at, ((input_name, whole), argument) in enumerate(zip(inputs.items(), arguments, strict=True)):
        for name, declared, tensor in declared_tensors(input_name, whole, argument, f"any{at}"):
            given = tensor.meta
            if declared.dtype not in (given.dtype, None):
                raise RuleTypeError("input", "dtype", f"{name} is {given}, but the model takes {declared}")
            if len(declared.shape or ()) != len(given.shape or ()):
                raise RuleValueError("input", "shape", f"{name} is {given}, but the model takes {declared}")
            yield name, raw_meta(declared.shape, given.dtype), tensor


def _matched(name: str, declared: Meta, given: Meta, sizes: dict[str, Size]) -> Meta:
    """Likewise, once its sizes are. They are noted under the names of its dims."""
    for dim, size in zip(declared.shape or (), given.shape or (), strict=True):
        wanted = dim if isinstance(dim, int) else sizes.setdefault(str(dim), size)
        if wanted != size:
            where = "" if isinstance(dim, int) else f", where {dim} is {wanted}"
            raise RuleValueError(
                "input", "shape", f"{name} is {given}, but the model takes {declared}{where}"
            )
    return declared


def _unpickled(graph: Graph, device: str) -> CompiledGraph:
    return CompiledGraph(DEFAULT, graph, device)
