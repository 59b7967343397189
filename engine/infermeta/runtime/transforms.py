"""`vjp`, `grad` and `jit`: functions of functions. Arguments and results may nest in tuples, lists and dicts."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from infermeta.autodiff.tape import Tape
from infermeta.ir.recorder import Recorder
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves
from infermeta.runtime.arrays import ARRAYS, Array, tracing
from infermeta.runtime.functions import FunctionTable
from infermeta.runtime.proxies import TracedSize, Value, innermost, to_tensor, to_user
from infermeta.support.dtypes import COMPLEX, FLOATS
from infermeta.support.errors import InputError, RuleTypeError, RuleValueError

_LEAF = object()


class _Nesting(threading.local):
    depth = 0


_nesting = _Nesting()


@contextmanager
def _transforming() -> Iterator[None]:
    _nesting.depth += 1
    try:
        yield
    finally:
        _nesting.depth -= 1


def flatten(value: Any, found: list[Any], numbers_are_arrays: bool = False) -> Any:
    """Puts the arrays into `found`, and gives a hashable outline of the rest."""
    if isinstance(value, list | tuple):
        return type(value), tuple([flatten(item, found, numbers_are_arrays) for item in value])
    if isinstance(value, dict):
        return dict, tuple([(key, flatten(item, found, numbers_are_arrays)) for key, item in value.items()])
    if isinstance(value, TracedSize):
        value = int(value)
    is_array = isinstance(value, Value) or (
        hasattr(value, "shape") and not isinstance(value, type) and hasattr(value, "dtype")
    )
    if is_array or (numbers_are_arrays and isinstance(value, int | float | complex)):
        found.append(value)
        return _LEAF
    return None, value, repr(value) if isinstance(value, int | float | complex) else None


def unflatten(outline: Any, arrays: Iterator[Any]) -> Any:
    if outline is _LEAF:
        return next(arrays)
    kind, content = outline[:2]
    if kind is dict:
        return {key: unflatten(item, arrays) for key, item in content}
    if kind is None:
        return content
    items = [unflatten(item, arrays) for item in content]
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def vjp(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    given: list[Any] = []
    outline = flatten(arguments, given, numbers_are_arrays=True)
    tape = Tape(DEFAULT, ARRAYS)
    watched = [tape.watch(to_tensor(array)) for array in given]
    with _transforming():
        returned = function(*unflatten(outline, map(to_user, watched)))
    made: list[Any] = []
    result_outline = flatten(returned, made, numbers_are_arrays=True)
    results = [to_tensor(array) for array in made]

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        seeds: list[Any] = []
        flatten(_in_order_of(result_outline, cotangent), seeds, numbers_are_arrays=True)
        if len(seeds) != len(results):
            raise RuleValueError("vjp", "cotangent", f"{len(seeds)} cotangents for {len(results)} results")
        pairs = [
            (result, _cotangent(tape, result, seed))
            for result, seed in zip(results, seeds, strict=True)
            if tape.owns(result)
        ]
        return unflatten(outline, map(to_user, tape.filled_gradients(pairs, watched)))  # type: ignore[no-any-return]

    return unflatten(result_outline, (to_user(tape.unwrap(result)) for result in results)), pullback


def _in_order_of(outline: Any, cotangent: Any) -> Any:
    """The cotangent with the keys of each dict in the order that the result has them."""
    if outline is _LEAF or outline[0] is None:
        return cotangent
    kind, content = outline
    if kind is dict and isinstance(cotangent, dict):
        parts = dict(content)
        if parts.keys() != cotangent.keys():
            reason = f"a cotangent has the keys {list(cotangent)}, but its result has {list(parts)}"
            raise RuleValueError("vjp", "cotangent", reason)
        return [_in_order_of(part, cotangent[key]) for key, part in parts.items()]
    if kind is not dict and isinstance(cotangent, list | tuple) and len(cotangent) == len(content):
        return list(map(_in_order_of, content, cotangent))
    return cotangent


def _cotangent(tape: Tape, result: Tensor, seed: Any) -> Tensor:
    if type(seed) in (int, float):
        return tape.role("full_like", tape.unwrap(result), seed)
    if type(seed) is complex and result.meta.dtype in COMPLEX:
        number = Array.of(np.array(seed, result.meta.dtype))
        return tape.role("+", tape.role("full_like", tape.unwrap(result), 0), number)
    tensor = to_tensor(seed)
    reason = f"a cotangent is {tensor.meta}, but its result is {result.meta}"
    if tensor.meta.dtype != result.meta.dtype:
        raise RuleTypeError("vjp", "cotangent", reason)
    if Value(tensor).shape != Value(result).shape:
        raise RuleValueError("vjp", "cotangent", reason)
    return tensor


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    chosen = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function)
    def gradient(*arguments: Any, **named: Any) -> Any:
        if not all(-len(arguments) <= at < len(arguments) for at in chosen):
            raise InputError(f"argnums is {argnums}, but the call has {len(arguments)} positional arguments")

        def partial(*values: Any) -> Any:
            whole = list(arguments)
            for at, value in zip(chosen, values, strict=True):
                whole[at] = value
            return function(*whole, **named)

        result, pullback = vjp(partial, *[arguments[at] for at in chosen])
        meta = to_tensor(result).meta if hasattr(result, "shape") else None
        if meta is None or meta.shape != () or meta.dtype not in FLOATS:
            raise InputError(
                f"grad needs a function that gives one 0-D float, not {meta or type(result).__name__}; see vjp"
            )
        return pullback(1.0)[0] if isinstance(argnums, int) else pullback(1.0)

    return gradient


class _JitCall:
    """A Python function as an operation. Its first argument is the outline of the function's own."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.name, self.functions = getattr(function, "__name__", "a jit function"), FunctionTable()
        self._function = function

    def expand(self, recorder: Recorder, arguments: Arguments) -> Arguments:
        outline = cast(_Whole, arguments[0]).outline
        positional, named = unflatten(outline, map(Value, leaves(arguments)))
        made: list[object] = []
        outer, tracing.recorder = tracing.recorder, recorder
        try:
            with _transforming():
                result_outline = flatten(self._function(*positional, **named), made)
        finally:
            tracing.recorder = outer
        return _Whole(result_outline), *[innermost(to_tensor(array)) for array in made]


@dataclass(frozen=True, slots=True)
class _Whole:
    """Keeps an outline from being taken apart with the arguments around it."""

    outline: object


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    operation = _JitCall(function)

    @functools.wraps(function)
    def compiled(*arguments: object, **named: object) -> object:
        given: list[object] = []
        outline = _Whole(flatten((arguments, named), given))
        # Inside another transform, that one must see each op.
        if _nesting.depth or any(isinstance(array, Value) for array in given):
            return function(*arguments, **named)
        try:
            hash(outline)
        except TypeError:
            raise InputError(
                "an argument of a jit function must be an array, or hashable, or a list or dict of those"
            ) from None
        whole, *results = ARRAYS.apply(operation, (outline, *map(Array.of, given)))
        return unflatten(cast(_Whole, whole).outline, map(to_user, results))

    return compiled
