"""The public functions. Each imports what it needs when it is called, so that a check never loads the runtime,
nor a run the checker.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from infermeta.formats.load import load as load
from infermeta.graph.model import Graph
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.support.errors import InputError, did_you_mean
from infermeta.support.gc_pause import collector_paused

if TYPE_CHECKING:
    from infermeta.graph.costs import Costs
    from infermeta.graph.report import Report
    from infermeta.language.evaluate.infer import Inference
    from infermeta.sharding.search import Sharding
    from infermeta.solving.solution import Solution

MAX_GRAD_ORDER = 8


def infer(op: str, /, *positional: Any, **named: Any) -> "Inference":
    """The output metas and the guards of one op, from its inputs (Metas, arrays or tensors) and its attributes."""
    from infermeta.language.evaluate.infer import infer_call, with_metas

    rule = DEFAULT.rule(op) if positional else DEFAULT.called(op, named)
    return infer_call(rule, with_metas(rule, rule.signature.bind(positional, named)))


def shardings(op: str, /, *positional: Any, **named: Any) -> list["Sharding"]:
    """The ways to cut a call's inputs over one mesh axis, and what its outputs then are. It is called like `infer`."""
    from infermeta.sharding.search import derive

    rule = DEFAULT.rule(op) if positional else DEFAULT.called(op, named)
    derived = derive(rule, rule.signature.bind(positional, named), named)
    for reason in derived.left_out:
        warnings.warn(f"some shardings may be missing: {reason}", stacklevel=2)
    return [each.sharding for each in derived.found]


def check(
    graph: Graph,
    *,
    inputs: Mapping[str, Any] | None = None,
    values: Mapping[str, Any] | None = None,
    assume: Any = (),
    allow_empty: bool = False,
    grad: int = 0,
) -> "Report":
    """The meta of every value, the input contract, and the errors.

    `inputs` gives inputs a shape or a Meta and `values` their elements, each by a name or a pattern. `assume` adds
    facts such as "seq <= 128" (or sympy's), and `allow_empty` drops the assumption that input dims are at least 1.
    With `grad`, the backward graph of that order is checked.
    """
    from infermeta.graph.checker import check_graph
    from infermeta.graph.pinning import chosen_inputs

    assume = [assume] if isinstance(assume, str) or not isinstance(assume, Iterable) else list(assume)
    if not 0 <= grad <= MAX_GRAD_ORDER:
        raise InputError(f"the order of a gradient is between 0 and {MAX_GRAD_ORDER}, not {grad}")
    if inputs or values:
        inputs = chosen_inputs(_graph(graph), inputs or {}, values or {})
    if not grad:
        return check_graph(DEFAULT, _graph(graph), inputs, assume, allow_empty)
    from infermeta.autodiff.backward import check_backward

    return check_backward(DEFAULT, _graph(graph), grad, inputs, assume, allow_empty)


def costs(report: "Report") -> "Costs":
    """The parameters, FLOPs and memory of a model that passed its check, as formulas in its dims."""
    from infermeta.graph.costs import costs_of

    return costs_of(DEFAULT, _passed(report))


def solve(report: "Report") -> "Solution":
    """Answers about a model that passed its check: `ranges`, `refusals`, `fit`, `profile` and `elements`."""
    from infermeta.solving.solution import Solution

    return Solution(DEFAULT, _passed(report))


def _passed(given: object) -> "Report":
    from infermeta.graph.report import Report

    if not isinstance(given, Report):
        raise InputError(f"expected a report, as infermeta.check gives, not a {type(given).__name__}")
    if not given.ok:
        raise InputError(f"the model has errors: {given.errors[0].message}")
    return given


class Model(Protocol):
    """What `compile` gives."""

    def __call__(self, inputs: Mapping[str, Any]) -> list[Any]: ...

    def step(
        self, inputs: Mapping[str, Any], state: Mapping[str, Any] | None = None
    ) -> tuple[list[Any], dict[str, Any]]: ...


@collector_paused()
def compile(graph: Graph, device: str = "cpu") -> Model:
    """A function from the graph's inputs, by name, to the list of its outputs. Its `step` runs a training program."""
    from infermeta.runtime.compiled import CompiledGraph

    return CompiledGraph(DEFAULT, _graph(graph), device)


def _graph(given: object) -> Graph:
    if not isinstance(given, Graph):
        raise InputError(f"expected a graph, as infermeta.load gives, not a {type(given).__name__}")
    return given


def load_rules(*paths: str | os.PathLike[str]) -> list[str]:
    """Adds the ops and helpers of rule files, or of folders of them. Gives the names of the ops."""
    from infermeta.language.loading import load_files

    return load_files(DEFAULT, paths)


def register_kernel(
    op: str,
    kernel: Callable[..., object] | None,
    device: str = "cpu",
    *,
    dtypes: Iterable[object] | None = None,
) -> None:
    """Runs the op by `kernel(*inputs, *attributes, *outputs)`, once its rule has passed the call and sized the outputs.

    It replaces the kernel that the op had on that device, and None takes that away. A call with a tensor that is of
    none of the `dtypes` is left to the rule's `compute`.
    """
    from infermeta.runtime import registration

    registration.register_kernel(DEFAULT, op, kernel, device, dtypes)


def vjp(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """The function's result, and a function from a cotangent like it to one gradient for each argument."""
    from infermeta.runtime import transforms

    return transforms.vjp(function, *arguments)


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """The gradient of a function that gives a 0-D float, by the argument or arguments at `argnums`."""
    from infermeta.runtime import transforms

    return transforms.grad(function, argnums)


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, traced once with symbolic dims, checked and fused."""
    from infermeta.runtime import transforms

    return transforms.jit(function)


def to_device(array: Any, device: str) -> Any:
    """The array on "cpu" or "cuda". It is copied only if it is on the other."""
    from infermeta.runtime import devices

    return devices.to_device(array, device)


def to_numpy(array: Any) -> Any:
    """The array as NumPy's. It is copied only if it is on another device."""
    from infermeta.runtime import proxies

    return proxies.to_numpy(array)


class _Dialect:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, op: str) -> Callable[..., Any]:
        from infermeta.runtime.dispatch import op_function

        try:
            function = op_function(DEFAULT, f"{self.__name__}.{op}")
        except InputError as error:
            raise AttributeError(str(error)) from None
        setattr(self, op, function)
        return function

    def __dir__(self) -> list[str]:
        return [name.partition(".")[2] for name in DEFAULT.names("ops", self.__name__)]


class _Ops:
    """Every op as a function of arrays: `ops.paddle.scatter(x, index, updates, overwrite=False)`."""

    def __getattr__(self, dialect: str) -> Any:
        if dialect not in DEFAULT.dialects():
            raise AttributeError(f"there is no dialect {dialect}{did_you_mean(dialect, DEFAULT.dialects())}")
        setattr(self, dialect, _Dialect(dialect))
        return getattr(self, dialect)

    def __dir__(self) -> list[str]:
        return DEFAULT.dialects()


ops = _Ops()
