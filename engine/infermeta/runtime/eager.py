"""Runs one operation on arrays. Its plan is kept for the next call with the same signature."""

from typing import Any

from infermeta.autodiff.operations import Operation
from infermeta.autodiff.pullback import Pullback
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.meta import Meta
from infermeta.runtime.arrays import Array, common_backend, data_on
from infermeta.runtime.backend import Backend
from infermeta.runtime.planned import Planned
from infermeta.runtime.trace import remember
from infermeta.runtime.tracer import Tracer

MAX_SIGNATURES = 4096
_plans: dict[object, Planned] = {}


def signature_of(arguments: Any) -> Any:
    """Equal for calls that one plan can serve. 1, 1.0 and True differ, and so do 0.0 and -0.0."""
    if type(arguments) is tuple:
        return tuple([signature_of(argument) for argument in arguments])
    if type(arguments) is Array:
        return arguments.data.shape, arguments.data.dtype.name
    return (repr(arguments),) if isinstance(arguments, float | bool) else arguments


def plan_for(operation: Operation, arguments: tuple[Any, ...], backend: Backend) -> Planned:
    key = operation, backend, signature_of(arguments)
    plan = _plans.get(key)
    if plan is None:
        template = map_leaves(lambda array: array.meta, arguments)

        def body(tracer: Tracer, tensors: list[Any]) -> Any:
            rest = iter(tensors)
            return tracer.apply(operation, map_leaves(lambda _: next(rest), template, Meta))

        plan = remember(
            _plans,
            key,
            Planned(_registry_of(operation), backend, leaves(template, Meta), body),
            MAX_SIGNATURES,
        )
    return plan


def run_now(operation: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    arrays = leaves(arguments, Array)
    backend = common_backend(arrays)
    results = plan_for(operation, arguments, backend)({}, [data_on(backend, array) for array in arrays])
    return _wrapped(backend, results)  # type: ignore[no-any-return]


def _wrapped(backend: Backend, results: Any) -> Any:
    if type(results) is tuple:
        return tuple([_wrapped(backend, result) for result in results])
    return None if results is None else Array(backend, results)


def _registry_of(operation: Operation) -> Registry:
    while isinstance(operation, Pullback):
        operation = operation.forward
    assert isinstance(operation, Rule)
    return operation.registry
